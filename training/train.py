"""Train the network: python -m training.train DATA_DIRECTORY FONT_DIRECTORY."""

import argparse
import json
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training.atlas import Atlas, build_scan_atlas, load_page
from training.batches import MIXED_LAYOUTS, SMALL_LAYOUTS, Batch, Layout, stream_batches
from training.network import Design, Network, compute_inputs, export_weights
from training.objective import compute_loss
from training.optimizer import Muon
from training.typesetting import generate_page
from training.validation import build_validation_sets, score_network

ROOT = Path(__file__).parents[1]
WEIGHTS_PATH = ROOT / "code" / "mrf_documents" / "weights.npz"
REFERENCE_PATH = ROOT / "tests" / "documents" / "reference.npz"
REPORT_INTERVAL = 100  # in steps
WARMUP_STEP_COUNT = 50
DECAY_FRACTION = 0.8  # of the steps, over which the learning rate falls to 0
SMALL_CROP_FRACTION = 0.5  # of the steps, at the start


def parse_arguments() -> argparse.Namespace:
    """Return the command line; the defaults are the recipe of README.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="directory of NAME.png and NAME_gt.png")
    add("fonts", type=Path, help="directory of .ttf and .otf files")
    add("--output", type=Path, default=WEIGHTS_PATH)
    add("--reference", type=Path, default=REFERENCE_PATH, help="outputs for the tests")
    add("--seed", type=int, default=0)
    add("--steps", type=int, default=35000)
    add("--learning-rate", type=float, default=4e-3)
    add("--weight-decay", type=float, default=0.05)
    add("--generated-pages", type=int, default=300)
    add("--batch-multiplier", type=int, default=1, help="scales the crops per batch")
    add("--reuse-count", type=int, default=4, help="steps that use each batch")
    add("--design", type=json.loads, default={}, help="fields of Design, as JSON")
    add("--validate", metavar="GLOB", help="hold out and score the matching scans")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    return parser.parse_args()


def generate_pages(font_directory: Path, count: int, seed: int) -> list[Tensor]:
    """Return `count` generated pages, on the host."""
    font_paths = sorted(font_directory.rglob("*.[ot]tf"), key=lambda path: path.name)
    if not font_paths:
        raise SystemExit(f"no .ttf or .otf file in {font_directory}")
    with ProcessPoolExecutor() as pool:
        seeds = [(seed, index) for index in range(count)]
        pages = pool.map(partial(generate_page, font_paths), seeds)
        return [torch.from_numpy(page) for page in pages]


def write_reference(network: Network, pages: list[Tensor], path: Path) -> None:
    """Store a shaded, noisy crop of the densest page, with the network's logits."""
    page = max(pages, key=lambda planes: planes[2, :136, :200].sum())
    opacity = page[None, :1, :136, :200].to(torch.get_default_device())
    grey = (1 - 0.8 * opacity) * torch.linspace(0.5, 1, 200)
    grey += 0.03 * torch.rand_like(grey)
    levels = (255 * grey / grey.max()).round()
    with torch.no_grad():
        logits, _ = network(*compute_inputs(levels / 255))
    image, logits = levels[0, 0].byte().cpu(), logits[0, 0].half().cpu()
    np.savez_compressed(path, image=image.numpy(), logits=logits.numpy())


def build_optimizers(
    network: Network, learning_rate: float, weight_decay: float
) -> list[torch.optim.Optimizer]:
    """Return Muon for the hidden kernels, and AdamW for the other parameters."""
    kernels: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in network.named_parameters():
        is_hidden_kernel = parameter.ndim == 4 and "head" not in name
        (kernels if is_hidden_kernel else others).append(parameter)
    return [
        Muon(kernels, learning_rate, weight_decay),
        torch.optim.AdamW(others, learning_rate, (0.9, 0.98), fused=True),
    ]


def fit_network(
    network: Network,
    build_stream: Callable[[list[Layout]], Iterator[Batch]],
    step_count: int,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Take `step_count` steps, with a warm-up and a linear decay."""
    optimizers = build_optimizers(network, learning_rate, weight_decay)
    batches = build_stream(SMALL_LAYOUTS)
    for step in range(1, step_count + 1):
        if step == round(SMALL_CROP_FRACTION * step_count):
            # On small crops the deep levels always see the padding, and come to rely
            # on it. Two large crops are too few for batch statistics, so freeze those.
            batches = build_stream(MIXED_LAYOUTS)
            network.eval()
        loss = compute_loss(network, next(batches))
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        decay = (1 - step / step_count) / DECAY_FRACTION
        factor = min(step / WARMUP_STEP_COUNT, 1, decay)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate * factor
            optimizer.step()
        if step % REPORT_INTERVAL == 0:
            print(f"step {step} of {step_count}: loss {loss:.3f}", flush=True)


def seed_generators(seed: int) -> None:
    """Seed the generators of the host and the device."""
    random.seed(seed)
    torch.manual_seed(seed)


def main() -> None:
    """Train the network, and write its weights and the tests' reference outputs."""
    options = parse_arguments()
    paths = sorted(p for p in options.data.glob("*.png") if not p.stem.endswith("_gt"))
    validation_paths = [
        p for p in paths if options.validate and p.match(options.validate)
    ]
    if options.validate and not validation_paths:
        raise SystemExit(f"no scan in {options.data} matches {options.validate!r}")
    if len(paths) == len(validation_paths):
        raise SystemExit(f"no .png file to train on in {options.data}")
    printed = generate_pages(options.fonts, options.generated_pages, options.seed)
    torch.set_default_device(options.device)
    torch.set_flush_denormal(True)  # denormal numbers are slow on a CPU
    generated = Atlas(printed, [1] * len(printed))
    scans = build_scan_atlas([load_page(p) for p in paths if p not in validation_paths])

    seed_generators(options.seed)
    network = Network(Design(**options.design)).to(memory_format=torch.channels_last)
    build_stream = partial(
        stream_batches,
        scans,
        generated,
        batch_multiplier=options.batch_multiplier,
        reuse_count=options.reuse_count,
    )
    fit_network(
        network,
        build_stream,
        options.steps,
        options.learning_rate,
        options.weight_decay,
    )
    network.eval()
    np.savez(options.output, allow_pickle=False, **export_weights(network))
    write_reference(network, printed, options.reference)
    if validation_paths:
        seed_generators(0)  # every design gets the same damage
        sets = build_validation_sets(
            [load_page(p) for p in validation_paths], generated
        )
        print(json.dumps(score_network(network, sets)))


if __name__ == "__main__":
    main()
