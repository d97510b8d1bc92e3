"""Measure `binarize_page` beside its peers. docs/restoration.md gives the method.

python benchmarks/documents.py contest DIRECTORY  NAME.png against NAME_gt.png
python benchmarks/documents.py generated          pages with exact ground truth
python benchmarks/documents.py ocr                Tesseract's character errors
python benchmarks/documents.py speed              time and memory on one core
"""

import argparse
import csv
import io
import os
import subprocess
import time
import tracemalloc
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import doxapy
import numpy as np
from documents_pages import KINDS, Mask, generate_page
from numpy.typing import NDArray
from peers import solve_graph_cut
from PIL import Image
from rapidfuzz.distance import Levenshtein
from threadpoolctl import threadpool_limits

from meanfield_mrf import compute_f_measure
from mrf_documents import binarize_page, compute_unary_field

type Pixels = NDArray[np.uint8]

DOXAPY_NAMES = (
    *("Otsu", "Bernsen", "Niblack", "Sauvola", "Wolf", "NICK", "Su", "TRSingh"),
    *("Bataineh", "ISauvola", "Wan", "Gatos", "AdOtsu", "Phansalkar", "Wellner"),
    *("Bradley", "Feng", "XDoG"),
)
OCR_KINDS = ("hard shadow", "highlighter", "stains", "bleed-through", "faded ink")
PAGES_PER_KIND = 8
TIMING_ROUND_COUNT = 5


def convert_to_grey(image: Pixels) -> Pixels:
    return np.array(Image.fromarray(image).convert("L"))


def run_doxapy(name: str, image: Pixels) -> Mask:
    """Return the black pixels of doxapy's algorithm `name`, at its default settings."""
    algorithm = doxapy.Binarization.Algorithms[name.upper()]
    return np.asarray(doxapy.to_binary(algorithm, convert_to_grey(image)) == 0)


METHODS: dict[str, Callable[[Pixels], Mask]] = {
    **{name: partial(run_doxapy, name) for name in DOXAPY_NAMES},
    "network": lambda image: compute_unary_field(image) > 0,
    "binarize_page": lambda image: binarize_page(image).image == 0,
}


def print_row(label: str, cells: Iterable[object]) -> None:
    """Print one row of a Markdown table."""
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join([label, *texts]), "|", flush=True)


def measure_contest(directory: Path, output_path: Path | None) -> None:
    """Print each method's mean F-measure, and write each page's to `output_path`."""
    truth_paths = sorted(directory.glob("*_gt.png"))
    if not truth_paths:
        raise SystemExit(f"no NAME_gt.png file in {directory}")
    scores: dict[str, dict[str, float]] = {name: {} for name in METHODS}
    for path in truth_paths:
        page = path.stem.removesuffix("_gt")
        image = np.array(Image.open(path.with_stem(page)).convert("L"))
        truth = np.array(Image.open(path).convert("L")) < 128
        for name, method in METHODS.items():
            scores[name][page] = compute_f_measure(method(image), truth)
    print_row("method", ["mean F-measure", "worst page"])
    for name, by_page in scores.items():
        values = list(by_page.values())
        print_row(name, [np.mean(values), min(values)])
    if output_path is not None:
        with output_path.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["method", "page", "f_measure"])
            for name, by_page in scores.items():
                writer.writerows(
                    (name, page, f"{f:.2f}") for page, f in by_page.items()
                )


def measure_generated() -> None:
    """Print the mean F-measure on each kind of generated page."""
    names = ("Otsu", "Sauvola", "ISauvola", "binarize_page")
    print_row("page", [*names, "its worst page"])
    for kind in KINDS:
        pages = [generate_page(kind, seed) for seed in range(PAGES_PER_KIND)]
        scores = [
            [compute_f_measure(METHODS[name](page.image), page.truth) for page in pages]
            for name in names
        ]
        print_row(kind, [*np.mean(scores, axis=1), min(scores[-1])])


def recognize_text(image: Pixels | Mask) -> str:
    """Return Tesseract's reading of one block of text, with single spaces."""
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG")
    result = subprocess.run(
        ["tesseract", "stdin", "stdout", "--psm", "6"],
        input=buffer.getvalue(),
        capture_output=True,
        check=True,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
    return " ".join(result.stdout.decode().split())


def measure_ocr() -> None:
    """Print Tesseract's character errors on each kind of degraded page."""
    names = ("Otsu", "Sauvola", "binarize_page")
    print_row("page", ["characters", "raw page", *names])
    totals = np.zeros(len(names) + 2, int)
    for kind in OCR_KINDS:
        counts = np.zeros_like(totals)
        for seed in range(PAGES_PER_KIND):
            page = generate_page(kind, seed)
            versions = [page.image, *(~METHODS[name](page.image) for name in names)]
            errors = [
                Levenshtein.distance(recognize_text(v), page.text) for v in versions
            ]
            counts += [len(page.text), *errors]
        print_row(kind, counts)
        totals += counts
    print_row("all", totals)


def build_large_page(side: int) -> tuple[Pixels, Mask]:
    """Return a square of stained pages, and its ground truth."""
    page = generate_page("stains", 0)
    padding = [(0, side - length) for length in page.truth.shape]
    return np.pad(page.image, padding, "wrap"), np.pad(page.truth, padding, "wrap")


def time_task(task: Callable[[], object]) -> float:
    start = time.process_time()
    task()
    return time.process_time() - start


def measure_speed() -> None:
    """Print the best processor time at 4 megapixels, and the growth to 40."""
    image, truth = build_large_page(2000)
    is_flipped = np.random.default_rng(0).random(truth.shape) < 0.1
    spins = np.where(truth ^ is_flipped, 1.0, -1.0)
    tasks: dict[str, Callable[[], object]] = {
        "PyMaxflow": partial(solve_graph_cut, spins, 1.0, 1.1),
        **{
            n: partial(METHODS[n], image)
            for n in ("ISauvola", "Gatos", "binarize_page")
        },
    }
    rounds = [[time_task(t) for t in tasks.values()] for _ in range(TIMING_ROUND_COUNT)]
    best_times = np.min(rounds, axis=0).tolist()
    print_row("4 megapixels", ["seconds", "speed over PyMaxflow's"])
    for name, seconds in zip(tasks, best_times, strict=True):
        print_row(name, [f"{seconds:.2f}", f"{best_times[0] / seconds:.2f}"])
    print_row("binarize_page", ["seconds", "peak MB"])
    for side in (2000, 6325):
        task = partial(binarize_page, build_large_page(side)[0])
        seconds = min(time_task(task) for _ in range(2))
        tracemalloc.start()
        task()
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(
            f"{side**2 / 1e6:.0f} megapixels", [f"{seconds:.2f}", peak_bytes // 10**6]
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    contest = commands.add_parser("contest")
    contest.add_argument("directory", type=Path)
    contest.add_argument("--csv", type=Path, dest="output_path", help="scores by page")
    contest.set_defaults(run=measure_contest)
    commands.add_parser("generated").set_defaults(run=measure_generated)
    commands.add_parser("ocr").set_defaults(run=measure_ocr)
    commands.add_parser("speed").set_defaults(run=measure_speed)
    arguments = vars(parser.parse_args())
    with threadpool_limits(1):
        arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
