"""Progress, closed streams, start-up and memory."""

import io
import os
import subprocess
import sys
import tracemalloc

import numpy as np
from cli_helpers import (
    NOISY,
    assert_refused,
    assert_restored_pages,
    make_image,
    make_letter,
    make_masks,
    read_pixels,
    save_pages,
)

import meanfield_mrf


def test_long_work_shows_progress_on_stderr(run_command, monkeypatch):
    monkeypatch.setattr("mrf_cli.console.LONG_RUN_PIXELS", NOISY.size)
    save_pages("in.tif", 2)
    assert run_command("in.tif", "-o", "out.tif").err == [
        f"meanfield-mrf: [1/1] cleaning in.tif, page {page} of 2" for page in (1, 2)
    ]


def test_memory_does_not_grow_with_the_pages(run_command):
    page = make_image(mask=make_letter(200, 200))
    peaks = []
    for count in (2, 2, 8):  # the first run pays for imports
        page.save("in.tif", save_all=True, append_images=[page] * (count - 1))
        tracemalloc.start()
        run_command("in.tif", "-o", "out.tif", "--force")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + page.width * page.height


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "mrf_cli", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "usage: meanfield-mrf" in process.stdout
    assert not any(name in process.stderr for name in ("numpy", "PIL", "matplotlib"))


def test_a_terminal_gets_a_bar_instead_of_progress_lines(run_command, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("mrf_cli.console.LONG_RUN_PIXELS", 1)
    monkeypatch.setattr(sys, "stderr", terminal)
    save_pages("in.tif")
    assert len(run_command("in.tif", "-o", "out.tif").out) == 3
    assert "0/3" in terminal.getvalue() and "3/3" in terminal.getvalue()
    assert "cleaning" not in terminal.getvalue()


def test_an_unwritable_stdout_gets_one_line(run_command, monkeypatch):
    save_pages("in.tif")
    with os.fdopen(os.open("in.tif", os.O_RDONLY), "w") as read_only:
        monkeypatch.setattr(sys, "stdout", read_only)
        assert_refused(run_command("in.tif", "-o", "out.tif"), "stdout", code=0)
    assert_restored_pages("out.tif", make_masks(3))


def test_a_closed_stdout_gets_one_line_and_a_png_needs_no_other_library(tmp_path):
    make_image().save(tmp_path / "in.png")
    script = (
        "import sys; from mrf_cli.main import main; code = main(sys.argv[1:]);"
        "print(*sys.modules, file=open('modules', 'w')); sys.exit(code)"
    )
    command = ["sh", "-c", 'exec "$@" >&- <&-', "sh", sys.executable, "-c", script]
    process = subprocess.run(
        [*command, "in.png", "-o", "out.png"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    (line,) = process.stderr.splitlines()
    assert "stdout is closed" in line
    assert np.array_equal(
        read_pixels(tmp_path / "out.png"), meanfield_mrf.restore(NOISY).image
    )
    slow_imports = {
        "matplotlib",
        "pikepdf",
        "tifffile",
        "tqdm",
        "multiprocessing",
        "mrf_documents",
    }
    assert not slow_imports & set((tmp_path / "modules").read_text().split())
