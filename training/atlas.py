"""Pages packed into one texture, from which a batch of crops is sampled at once.

A page is three planes: the ink's opacity, the paper without ink, and the label.
Its grey level is paper * (1 - opacity).
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from training.fields import (
    blur_planes,
    sample_axes,
    sample_bernoulli,
    sample_log_uniform,
    sample_uniform,
)

ATLAS_WIDTH = 16384


def load_page(path: Path) -> Tensor:
    """Return the planes of the scan at `path`, labelled by NAME_gt.png (ink is 0)."""
    grey, truth = (
        torch.tensor(np.array(Image.open(name).convert("L")))[None, None] / 255
        for name in (path, path.with_stem(f"{path.stem}_gt"))
    )
    grey /= grey.max()
    label = (truth < 0.5).float()
    is_paper = 1 - functional.max_pool2d(label, 7, 1, 3)
    # Normalised convolution fills in the paper under the ink, from coarse to fine.
    filled = (grey * is_paper).sum() / is_paper.sum()
    for sigma in (16, 4):
        sigmas = torch.full((1, 1, 1, 1), sigma)
        total = blur_planes(grey * is_paper, sigmas, 2 * sigma)
        filled = (total + 0.02 * filled) / (
            blur_planes(is_paper, sigmas, 2 * sigma) + 0.02
        )
    paper = torch.where(is_paper > 0, grey, torch.maximum(filled, grey)).clamp(min=1e-3)
    return torch.cat([1 - grey / paper, paper, label], 1)[0]


class Atlas:
    """Pages with their sampling weights."""

    def __init__(self, pages: list[Tensor], weights: list[float]) -> None:
        boxes = []
        top = left = bottom = 0
        for page in pages:
            rows, columns = page.shape[1:]
            if left + columns > ATLAS_WIDTH:
                top, left = bottom, 0
            boxes.append((top, left, rows, columns))
            left, bottom = left + columns, max(bottom, top + rows)
        self.texture = torch.zeros(1, 3, bottom, ATLAS_WIDTH)
        for page, (top, left, rows, columns) in zip(pages, boxes, strict=True):
            self.texture[0, :, top : top + rows, left : left + columns] = page
        self.boxes = torch.tensor(boxes).float()
        self.cumulative_weights = torch.tensor(weights).cumsum(0) / sum(weights)
        contrasts = [(page[0] * page[2]).sum() / (page[2].sum() + 1) for page in pages]
        self.contrasts = torch.stack(contrasts).clamp(min=0.1).to(self.texture.device)

    def sample_crops(
        self, count: int, shape: tuple[int, int], resampled_fraction: float
    ) -> tuple[Tensor, Tensor]:
        """Return crops (count, 3, rows, columns) and their pages' mean ink opacity."""
        like = torch.empty(count, 1, *shape)
        indices = torch.searchsorted(self.cumulative_weights[:-1], torch.rand(count))
        boxes = self.boxes[indices].T[..., None, None, None]
        is_resampled = sample_bernoulli(like, resampled_fraction)
        straight, rotated = sample_axes(like, 0), sample_axes(like, 0.2)
        zoom = sample_log_uniform(like, 0.38, 1.5)
        y, x = (
            torch.where(is_resampled, b * zoom * sample_uniform(like, 0.85, 1.15), a)
            for a, b in zip(straight, rotated, strict=True)
        )
        is_transposed = sample_bernoulli(like, 0.12)
        coordinates = []
        for axis, offsets in enumerate(
            (torch.where(is_transposed, x, y), torch.where(is_transposed, y, x))
        ):
            last = boxes[2 + axis] - 1
            slack = (last / 2 - 0.8 * offsets.amax((2, 3), keepdim=True)).clamp(min=0)
            centre = (last / 2 + slack * sample_uniform(like, -1, 1)).round()
            # Mirroring is rare, because a reversed slant is evidence of bleed-through.
            offsets = torch.where(sample_bernoulli(like, 0.05), -offsets, offsets)
            # Repeat a page smaller than the crop: reflection would mirror its text.
            positions = (centre + offsets) % last
            extent = self.texture.shape[2 + axis] - 1
            coordinates.append((boxes[axis] + positions) * (2 / extent) - 1)
        grid = torch.stack(coordinates[::-1], -1).reshape(1, -1, shape[1], 2)
        crops = functional.grid_sample(self.texture, grid, align_corners=True)
        crops = crops.reshape(3, count, *shape).transpose(0, 1)
        return crops, self.contrasts[indices].reshape(-1, 1, 1, 1)


def compute_page_weight(page: Tensor) -> float:
    """Return a sampling weight that grows with the marks that are not ink."""
    opacity, paper, label = functional.avg_pool2d(page, 2)
    local_mean = functional.avg_pool2d(paper[None], 15, 1, 7, count_include_pad=False)
    ink_opacity = (opacity * label).sum() / label.sum()
    return float(((paper / local_mean).std() / ink_opacity).clamp(0.03, 0.15))


def build_scan_atlas(pages: list[Tensor]) -> Atlas:
    """Return an atlas of `pages` and of their copies reduced 2 and 3 times."""
    scale_weights = {1: 0.72, 2: 0.21, 3: 0.07}
    page_weights = [compute_page_weight(page) for page in pages]
    return Atlas(
        [functional.avg_pool2d(p, factor) for factor in scale_weights for p in pages],
        [a * b for a in scale_weights.values() for b in page_weights],
    )
