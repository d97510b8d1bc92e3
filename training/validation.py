"""Scores on held-out scans: as they are, resized, and with damage added."""

import torch
from torch import Tensor
from torch.nn import functional

from mrf_documents.preprocessing import CELL_SIZE
from training.atlas import Atlas, build_scan_atlas
from training.batches import sample_batch
from training.network import Network, compute_inputs
from training.objective import compute_f_measures

# Pairs of grey images and labels, by the name of the condition.
type ValidationSets = dict[str, list[tuple[Tensor, Tensor]]]

SCALES = {"as is": 1.0, "reduced": 0.4, "enlarged": 2.0}
DAMAGED_BATCH_COUNT = 16
DAMAGED_SHAPE = (512, 768)
MIN_INK_FRACTION = 0.01  # the F-measure of a nearly blank crop is noise


def resize_page(page: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """Return the grey level and the label of `page`, resized and cut to whole cells."""
    opacity, paper, label = page[None].split(1, 1)
    planes = functional.interpolate(
        torch.cat([paper * (1 - opacity), label], 1),
        scale_factor=scale,
        mode="bilinear",
        antialias=True,
    )
    rows, columns = (side - side % CELL_SIZE for side in planes.shape[2:])
    grey, coverage = planes[..., :rows, :columns].split(1, 1)
    return grey / grey.max(), (coverage > 0.5).float()


def build_validation_sets(pages: list[Tensor], generated: Atlas) -> ValidationSets:
    """Return the images of each condition."""
    sets = {
        name: [resize_page(page, scale) for page in pages]
        for name, scale in SCALES.items()
    }
    scans = build_scan_atlas(pages)
    sets["damaged"] = []
    for _ in range(DAMAGED_BATCH_COUNT):
        batch = sample_batch(scans, generated, (8, 1), DAMAGED_SHAPE)
        has_ink = batch.label.mean((1, 2, 3)) > MIN_INK_FRACTION
        is_scored = has_ink & (batch.weight > 0)
        is_scored[-1] = False  # the generated crop
        sets["damaged"].append((batch.grey[is_scored], batch.label[is_scored]))
    return sets


@torch.no_grad()  # type: ignore[untyped-decorator]
def score_network(network: Network, sets: ValidationSets) -> dict[str, float]:
    """Return the mean F-measure in each condition, in percent."""
    scores = {}
    for name, pairs in sets.items():
        f_measures = [
            compute_f_measures((network(*compute_inputs(grey))[0] > 0).float(), label)
            for grey, label in pairs
        ]
        scores[name] = round(100 * float(torch.cat(f_measures).mean()), 2)
    return scores
