"""What a reader takes away: the wheel and the README's example."""

import os
import re
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from book.editions import ROOT


@pytest.fixture(scope="session")
def run_installed(tmp_path_factory):
    """Run a program outside the checkout, against the unpacked wheel."""
    directory = tmp_path_factory.mktemp("installed")
    (wheel,) = WheelBuilder(str(ROOT)).build(
        directory=str(directory), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(directory / "packages")
    environment = os.environ | {"PYTHONPATH": str(directory / "packages")}

    def run(program):
        guard = "import meanfield_mrf; assert 'packages' in meanfield_mrf.__file__\n"
        command = [sys.executable, "-c", guard + program]
        process = subprocess.run(
            command,
            cwd=directory,
            env=environment,
            capture_output=True,
            encoding="utf-8",
        )
        assert process.returncode == 0 and not process.stderr, process.stderr
        return process.stdout

    return run


def read_readme_examples():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", readme, re.S)


def test_the_readme_example_cleans_a_file(run_installed):
    _, example = read_readme_examples()
    photograph = ROOT / "data" / "photographs" / "page.png"
    setup = f"import shutil; shutil.copy({str(photograph)!r}, 'photograph.png')\n"
    check = "print(Image.open('clean.png').histogram()[0] / result.image.size)"
    assert 0.05 < float(run_installed(setup + example + check)) < 0.2


def test_the_readme_example_prints_what_it_says(run_installed):
    example, _ = read_readme_examples()
    expected_output = re.findall(r"^print\(.*  # (.*)", example, re.M)
    assert expected_output
    assert run_installed(example).splitlines() == expected_output


def test_the_module_imports_only_numpy(run_installed):
    heavy = "{'scipy', 'matplotlib', 'PIL', 'sklearn'}"
    assert run_installed(f"import sys; print({heavy} & set(sys.modules))") == "set()\n"
