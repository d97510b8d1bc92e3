"""The training loss, and the F-measure that it approximates."""

import torch
from torch import Tensor
from torch.nn import functional

from training.batches import Batch
from training.network import Network, compute_inputs

DICE_WEIGHT = 0.5
DICE_SMOOTHING = 500  # in pixels; bounds the gradient on a blank crop
POLARITY_WEIGHT = 0.1


def compute_f_measures(black: Tensor, label: Tensor, smoothing: float = 1) -> Tensor:
    """Return each crop's F-measure; it is differentiable in `black`."""
    overlap, total = (t.sum((1, 2, 3)) for t in (black * label, black + label))
    return (2 * overlap + smoothing) / (total + smoothing)


def compute_loss(network: Network, batch: Batch) -> Tensor:
    """Return the pixels' cross-entropy and Dice loss, plus the cells' cross-entropy."""
    inputs = compute_inputs(batch.grey)
    with torch.autocast("cuda", torch.bfloat16, enabled=batch.grey.is_cuda):
        logits, cell_logits = network(*inputs)
    cross_entropy = functional.binary_cross_entropy_with_logits
    pixel_loss = cross_entropy(logits, batch.label, reduction="none").mean((1, 2, 3))
    dice_loss = 1 - compute_f_measures(logits.sigmoid(), batch.label, DICE_SMOOTHING)
    crop_loss = (pixel_loss + DICE_WEIGHT * dice_loss) * batch.weight
    cell_loss = cross_entropy(cell_logits, batch.text_cells)
    return crop_loss.mean() + POLARITY_WEIGHT * cell_loss
