"""Training batches: crops of scans and of generated pages, with random damage."""

import random
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mrf_documents.preprocessing import CELL_SIZE
from training import damage
from training.atlas import Atlas
from training.damage import Crops
from training.fields import sample_bernoulli, sample_uniform

# The number of scan crops, the number of generated crops, and their shape.
type Layout = tuple[int, int, tuple[int, int]]

# Sides of an odd number of cells exercise the U-Net's padding.
SMALL_LAYOUTS: list[Layout] = [
    (5, 3, (152, 168)),
    (5, 3, (168, 152)),
    (5, 3, (152, 152)),
    (3, 2, (264, 280)),
]
MEDIUM_LAYOUTS: list[Layout] = [
    (4, 2, (152, 168)),
    (2, 1, (264, 280)),
    (3, 2, (216, 200)),
    (1, 1, (392, 456)),
    (4, 2, (184, 168)),
    (2, 1, (296, 264)),
    (3, 2, (200, 232)),
]
MIXED_LAYOUTS: list[Layout] = [
    *MEDIUM_LAYOUTS,
    (1, 1, (520, 392)),
    *MEDIUM_LAYOUTS,
    (1, 1, (584, 552)),
]
POOL_SIZE = 120  # pending uses of the batches of each layout
INVERTED_FRACTION = 0.06
UNDAMAGED_FRACTION = 0.15  # of the scans
# In order of application: the damage, and its rate on scans and on generated pages.
DAMAGE_RATES: list[tuple[Callable[[Crops], None], float, float]] = [
    (damage.erase_ink, 0.08, 0.1),
    (damage.add_stamp, 0, 0.12),
    (damage.add_solid_area, 0, 0.35),
    (damage.change_contrast, 0.4, 0.1),
    (damage.fade_ink, 0.3, 0.1),
    (damage.add_ink_halo, 0.12, 0.04),
    (damage.add_bleed_through, 0.5, 0.25),
    (damage.add_real_marks, 0.3, 0.1),
    (damage.add_stains, 0.3, 0.18),
    (damage.add_foxing, 0.15, 0.08),
    (damage.add_fibres, 0.18, 0.08),
    (damage.add_creases, 0.15, 0.08),
    (damage.add_highlights, 0.03, 0.2),
    (damage.simulate_papyrus, 0.1, 0.04),
    (damage.add_surround, 0.27, 0.2),
    (damage.add_white_border, 0.06, 0.14),
    (damage.add_shadow, 0.05, 0.25),
    (damage.change_exposure, 0.75, 0.5),
    (damage.change_focus, 0.3, 0.5),
    (damage.add_grain, 0.4, 0.75),
    (damage.compress_jpeg, 0.25, 0.2),
]


class Batch(NamedTuple):
    """Grey crops with their targets.

    Attributes
    ----------
    label
        1 where the result must be black.
    text_cells
        Two planes at stride 8: the cells with dark text, and those with light text.
    weight
        0 for an inverted crop, which trains only `text_cells`; otherwise 1.
    """

    grey: Tensor
    label: Tensor
    text_cells: Tensor
    weight: Tensor


def sample_clean_crops(
    scans: Atlas, generated: Atlas, counts: tuple[int, int], shape: tuple[int, int]
) -> Crops:
    """Return `counts` crops of scans and of generated pages, in that order."""
    scan_count, generated_count = counts
    planes, contrast = scans.sample_crops(scan_count, shape, 0.7)
    printed, printed_contrast = generated.sample_crops(generated_count, shape, 0.3)
    others, other_contrast = scans.sample_crops(sum(counts), shape, 0.8)
    ink_strength = 1 - 0.6 * sample_uniform(printed, -0.2, 1).relu() ** 2
    printed[:, :1] *= ink_strength
    has_real_paper = sample_bernoulli(printed, 0.3)
    printed[:, 1:2] = torch.where(has_real_paper, others[scan_count:, 1:2], 1.0)
    opacity, paper, coverage = torch.cat([planes, printed]).split(1, 1)
    contrast = torch.cat([contrast, printed_contrast * ink_strength]).clamp(max=0.95)
    label = (coverage > 0.5).float()
    verso = (others[:, :1] / other_contrast).flip(3)
    # Half of the versos are set in the same type or hand as the recto.
    own_verso = (opacity / contrast).flip(3).roll(random.randrange(10, 150), 2)
    verso = torch.where(sample_bernoulli(verso, 0.5), own_verso, verso)
    other_paper = others[:, 1:2].roll(1, 0)
    marks = 1 - other_paper / other_paper.mean((2, 3), keepdim=True)
    marks /= other_contrast.roll(1, 0)
    return Crops(opacity, paper, label.clone(), label, contrast, verso, marks)


def sample_batch(
    scans: Atlas, generated: Atlas, counts: tuple[int, int], shape: tuple[int, int]
) -> Batch:
    """Return a damaged batch of `counts` crops of scans and of generated pages."""
    crops = sample_clean_crops(scans, generated, counts, shape)
    groups = (
        range(round(UNDAMAGED_FRACTION * counts[0]), counts[0]),
        range(counts[0], sum(counts)),
    )
    for apply_damage, *rates in DAMAGE_RATES:
        selection = [
            index
            for group, rate in zip(groups, rates, strict=True)
            for index in group
            if random.random() < rate
        ]
        if not selection:
            continue
        # A non-blocking copy lets the host run ahead of the device.
        indices = torch.tensor(selection, device="cpu").to(
            crops.paper.device, non_blocking=True
        )
        subset = Crops(**{name: t[indices] for name, t in vars(crops).items()})
        apply_damage(subset)
        for name, values in vars(subset).items():
            getattr(crops, name).index_copy_(0, indices, values)
    grey = crops.flatten_ink().clamp(0, 1)
    is_inverted = sample_bernoulli(grey, INVERTED_FRACTION)
    inverse = 1 - grey
    inverse /= inverse.amax((2, 3), keepdim=True).clamp(min=0.3)
    grey = (torch.where(is_inverted, inverse, grey) * 255).round() / 255
    text = torch.where(is_inverted, -crops.text, crops.text)
    text_cells = functional.max_pool2d(torch.cat([text, -text], 1).relu(), CELL_SIZE)
    return Batch(grey, crops.label, text_cells, (~is_inverted).float().flatten())


def stream_batches(
    scans: Atlas,
    generated: Atlas,
    layouts: list[Layout],
    batch_multiplier: int,
    reuse_count: int,
) -> Iterator[Batch]:
    """Yield each batch `reuse_count` times, at random steps, to amortise its cost."""
    pools: dict[Layout, list[Batch]] = {layout: [] for layout in layouts}
    for layout in cycle(layouts):
        pool = pools[layout]
        if len(pool) < POOL_SIZE:
            scan_count, generated_count, shape = layout
            counts = (batch_multiplier * scan_count, batch_multiplier * generated_count)
            batch = sample_batch(scans, generated, counts, shape)
            pool += [batch] * (reuse_count - 1)
            yield batch
        else:
            yield pool.pop(random.randrange(len(pool)))
