"""Kinds of damage. Each function changes a batch of crops in place."""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from training.fields import (
    blur_planes,
    sample_axes,
    sample_bernoulli,
    sample_box_depth,
    sample_field,
    sample_fractal,
    sample_log_uniform,
    sample_uniform,
)


@dataclass
class Crops:
    """A batch of crops, whose grey level is paper * (1 - opacity).

    Attributes
    ----------
    text
        1 on dark text, -1 on light text and 0 elsewhere.
    label
        1 where the result must be black.
    contrast
        The typical opacity of each crop's ink.
    verso
        The ink on the other side of the sheet, with a typical value of 1.
    marks
        The darkening of another scan's paper, over that scan's ink opacity.
    """

    opacity: Tensor
    paper: Tensor
    text: Tensor
    label: Tensor
    contrast: Tensor
    verso: Tensor
    marks: Tensor

    def flatten_ink(self) -> Tensor:
        """Merge the ink into the paper, and return the grey level."""
        self.paper = self.paper * (1 - self.opacity)
        self.opacity = torch.zeros_like(self.opacity)
        return self.paper


def erase_ink(crops: Crops) -> None:
    """Leave a blank or sparse page."""
    like = crops.paper
    keep_mask = (sample_box_depth(like, -0.3, 1) > 0) & sample_bernoulli(like, 0.7)
    for plane in (crops.opacity, crops.text, crops.label):
        plane *= keep_mask


def add_stamp(crops: Crops) -> None:
    """Overprint a magnified part of the text in light ink, which is labelled black."""
    like = crops.paper
    y, x = sample_axes(like, 0.4)
    rows, columns = like.shape[2:]
    zoom = sample_uniform(like, 1.5, 3.5)
    grid = torch.cat([2 * x / columns, 2 * y / rows], 1) / zoom
    magnified = functional.grid_sample(
        crops.opacity / crops.contrast, grid.permute(0, 2, 3, 1), align_corners=True
    )
    coverage = ((magnified - sample_uniform(like, 0.25, 0.5)) * zoom + 0.5).clamp(0, 1)
    coverage *= (magnified > 0.1) & (sample_box_depth(like, 0.1, 1.2) > 0)
    transmittance = 1 - coverage * sample_uniform(like, 0.25, 0.65)
    crops.opacity = 1 - (1 - crops.opacity) * transmittance
    crops.label = torch.maximum(crops.label, (coverage > 0.5).float())
    crops.text = crops.label.clone()


def change_contrast(crops: Crops) -> None:
    """Make all the ink lighter or darker."""
    exponent = sample_log_uniform(crops.paper, 0.4, 2)
    exponent = torch.maximum(exponent, (0.15 / crops.contrast).clamp(max=1))
    crops.opacity = 1 - (1 - crops.opacity).clamp(min=0.01) ** exponent
    crops.contrast = 1 - (1 - crops.contrast) ** exponent


def fade_ink(crops: Crops) -> None:
    """Fade the ink in patches, and make it flake."""
    like = crops.paper
    patches = torch.sigmoid(3 * sample_fractal(like, random.choice([25, 60, 150])) - 1)
    max_loss = (1 - 0.12 / crops.contrast).clamp(0, 0.7)
    flakes = (
        torch.sigmoid(3 * sample_field(like, 2.5) - 2)
        * sample_uniform(like, -0.6, 0.6).relu()
    )
    crops.opacity *= (1 - patches * max_loss * sample_uniform(like, 0.4, 1)) * (
        1 - flakes
    )


def add_bleed_through(crops: Crops) -> None:
    """Show the verso's ink, blurred, mottled and weaker than the recto's."""
    like = crops.paper
    sigma = sample_log_uniform(like, 0.6, 3.5)
    verso = blur_planes(crops.verso.clamp(max=1.15), sigma, 8)
    mottle = (
        1
        + 0.2 * sample_field(like, 60)
        + sample_uniform(like, 0, 0.25) * sample_field(like, 4)
    )
    strength = sample_uniform(like, 0.3, 1) * (0.5 + 0.15 * sigma).clamp(max=0.85)
    crops.paper *= 1 - (verso * mottle * strength * crops.contrast).clamp(0, 0.75)


def add_real_marks(crops: Crops) -> None:
    """Transfer another scan's stains, texture and bleed-through."""
    strength = crops.contrast * sample_uniform(crops.paper, 0.5, 1.2)
    crops.paper *= 1 - (crops.marks * strength).clamp(-0.3, 0.7)


def add_ink_halo(crops: Crops) -> None:
    """Let the ink diffuse into the paper around each stroke."""
    halo = blur_planes(crops.opacity, sample_uniform(crops.paper, 2, 6), 12)
    crops.paper *= 1 - halo * sample_uniform(halo, 0.2, 0.7)


def add_stains(crops: Crops) -> None:
    """Add blots with soft or hard edges and tide lines."""
    like = crops.paper
    depth = sample_fractal(like, random.choice([50, 100, 200])) - sample_uniform(
        like, 0, 1.3
    )
    stain = torch.sigmoid(depth * sample_log_uniform(like, 2, 60))
    tide_line = torch.exp(-depth.abs() * 10) * sample_uniform(like, -0.5, 0.7).relu()
    stain *= (1 + tide_line) * (1 + 0.12 * sample_field(like, 12))
    crops.paper *= 1 - (stain * sample_uniform(like, 0.1, 0.6)).clamp(0, 0.75)


def add_foxing(crops: Crops) -> None:
    """Add small spots, weaker than the ink."""
    like = crops.paper
    field = sample_fractal(like, random.choice([16, 24, 40])) + 0.5 * sample_field(
        like, 5
    )
    spots = torch.sigmoid(
        (field - sample_uniform(like, 1.6, 2.8)) * sample_uniform(like, 3, 10)
    )
    crops.paper *= 1 - spots * crops.contrast * sample_uniform(like, 0.2, 0.8)


def add_fibres(crops: Crops) -> None:
    """Add the crossed fibres and mottle of papyrus, laid paper or parchment."""
    like = crops.paper
    texture = torch.zeros_like(like)
    for scales in ((2.5, 50), (8, 120), (50, 2.5), (120, 8), (3, 3), (14, 14)):
        texture += sample_field(like, *scales) * sample_uniform(like, -0.3, 1).relu()
    y, x = sample_axes(like, 0.15)
    rows, columns = like.shape[2:]
    grid = torch.cat([x / columns * 2, (y + 3 * sample_field(like, 80)) / rows * 2], 1)
    texture = functional.grid_sample(
        texture, grid.permute(0, 2, 3, 1), padding_mode="reflection", align_corners=True
    )
    amplitude = sample_uniform(like, 0.05, 0.3) * crops.contrast.clamp(max=0.7)
    crops.paper *= torch.exp(amplitude * texture) * sample_uniform(like, 0.5, 0.95)


def add_creases(crops: Crops) -> None:
    """Add folds, cracks and faint ruling."""
    like = crops.paper
    y, x = sample_axes(like, 0.1)
    distance = torch.where(sample_bernoulli(like, 0.5), x, y) + sample_uniform(
        like, -200, 200
    )
    distance += sample_fractal(like, 120) * sample_uniform(like, -4, 10).relu()
    is_ruling = sample_bernoulli(like, 0.3)
    period = torch.where(
        is_ruling, sample_uniform(like, 25, 90), sample_uniform(like, 200, 900)
    )
    width = torch.where(is_ruling, 1.0, sample_log_uniform(like, 0.8, 9))
    line = torch.exp(-(((distance % period - period / 2) / width) ** 2))
    strength = sample_uniform(like, 0.15, 0.8) * torch.where(is_ruling, 0.5, 1.0)
    line *= 1 + 0.35 * sample_field(like, 20)
    crops.paper *= 1 - (line * strength * crops.contrast).clamp(0, 0.8)


def add_highlights(crops: Crops) -> None:
    """Add highlighter bands and tinted boxes."""
    like = crops.paper
    y, x = sample_axes(like, 0.05)
    mask = torch.zeros_like(like)
    for _ in range(2):
        row_depth = (
            sample_log_uniform(like, 7, 90)
            - (y + sample_uniform(like, -170, 170)).abs()
        )
        column_depth = (
            sample_log_uniform(like, 30, 500)
            - (x + sample_uniform(like, -120, 120)).abs()
        )
        mask = torch.maximum(mask, torch.minimum(row_depth, column_depth).clamp(0, 1))
    crops.paper *= 1 - mask * sample_uniform(like, 0.08, 0.6)


def add_solid_area(crops: Crops) -> None:
    """Add a solid area of ink, with or without light type."""
    like = crops.paper
    y, x = sample_axes(like, 0)
    # Only an area with type may reach the edge: without type it is a surround.
    reaches_edge = sample_bernoulli(like, 0.25)
    depth = torch.where(
        sample_bernoulli(like, 0.3),
        sample_box_depth(like, 0.6, 0.9),
        sample_box_depth(like, -0.1, 0.9),
    )
    radius = sample_uniform(like, 0.05, 0.43) * min(like.shape[2:])
    disc = radius - torch.hypot(y, x * sample_uniform(like, 1, 1.5))
    depth = torch.where(sample_bernoulli(like, 0.15), disc, depth)
    depth = torch.where(reaches_edge, sample_box_depth(like, 0.1, 2), depth)
    type_mask = (sample_box_depth(like, -0.1, 1.3) > 0) & sample_bernoulli(like, 0.8)
    type_mask = (type_mask | reaches_edge) & (depth > sample_uniform(like, 3, 20))
    light_text = crops.text * type_mask
    has_type = light_text.mean((2, 3), keepdim=True) > 0.004
    coverage = (depth + 0.5).clamp(0, 1) * (has_type | ~reaches_edge)
    peak = crops.opacity.amax((2, 3), keepdim=True).clamp(min=0.65)
    solid = peak - crops.opacity * type_mask
    crops.opacity = torch.lerp(crops.opacity, solid, coverage)
    crops.label = torch.where(coverage > 0.5, 1 - light_text, crops.label)
    crops.text = torch.where(coverage > 0.5, -light_text, crops.text)


def add_shadow(crops: Crops) -> None:
    """Add a shadow with a hard or soft edge."""
    like = crops.paper
    y, x = sample_axes(like, math.pi)
    depth = torch.where(sample_bernoulli(like, 0.5), x, y) + sample_uniform(
        like, -150, 150
    )
    band = sample_uniform(like, 25, 120) - depth.abs()
    depth = torch.where(
        sample_bernoulli(like, 0.3), band, depth * sample_uniform(like, -1, 1).sign()
    )
    depth = torch.where(
        sample_bernoulli(like, 0.15), sample_box_depth(like, 0.2, 1.4), depth
    )
    depth += sample_field(like, 150) * sample_uniform(like, -60, 60).relu()
    shadow = torch.sigmoid(depth / sample_log_uniform(like, 0.2, 25))
    crops.paper *= 1 - shadow * sample_uniform(like, 0.2, 0.75)


def add_surround(crops: Crops, torn_rate: float = 0.4, light_rate: float = 0.4) -> None:
    """Put the sheet on a dark or light ground, with a straight or torn edge."""
    like = crops.paper
    depth = torch.where(
        sample_bernoulli(like, 0.3),
        sample_box_depth(like, 0.8, 1.05),
        sample_box_depth(like, 0, 1.9),
    )
    is_torn = sample_bernoulli(like, torn_rate)
    is_light = sample_bernoulli(like, light_rate)
    depth += sample_fractal(like, 70) * is_torn * sample_log_uniform(like, 2, 35)
    holes = 15 * (sample_uniform(like, 0.9, 2) - sample_fractal(like, 45))
    depth = torch.where(is_torn & is_light, torch.minimum(depth, holes), depth)
    coverage = torch.sigmoid(depth / sample_log_uniform(like, 0.2, 2))

    margin = sample_uniform(like, -10, 40).relu()
    crops.opacity *= depth > margin
    rim = torch.exp(-depth.abs() / sample_log_uniform(like, 1, 30))
    sheet = crops.flatten_ink() * (1 - rim * sample_uniform(like, -0.4, 0.7).relu())
    sheet *= torch.where(is_light, sample_uniform(like, 0.45, 1), 1.0)
    level = torch.where(
        is_light, sample_uniform(like, 0.7, 1.1), sample_uniform(like, -0.03, 0.7) ** 2
    )
    texture = sample_fractal(like, 40) + sample_field(like, 2)
    ground = level + texture * sample_uniform(like, -0.02, 0.03).relu()
    ground *= 1 - rim * sample_uniform(like, -0.6, 0.6).relu()
    # The edges of the book's other leaves are stripes parallel to the sheet's edge.
    phase = depth / sample_log_uniform(like, 0.7, 4) + 0.7 * sample_field(like, 50)
    stripes = 1 + (phase.sin() + (phase * 0.37).sin()) * sample_uniform(like, 0.05, 0.3)
    leaves = stripes * like.mean((2, 3), keepdim=True) * sample_uniform(like, 0.4, 0.9)
    is_leaf = ~is_torn & (-depth < sample_uniform(like, -60, 70))
    crops.paper = torch.lerp(torch.where(is_leaf, leaves, ground), sheet, coverage)
    for plane in (crops.text, crops.label):
        plane *= depth > margin


def simulate_papyrus(crops: Crops) -> None:
    """Add flaking, dense fibres, short cracks and a torn edge on a light ground."""
    like = crops.paper
    flakes = torch.sigmoid(3 * sample_field(like, 3, random.choice([3, 12])) - 2)
    crops.opacity *= 1 - flakes * sample_uniform(like, 0, 0.6)
    for _ in range(2):
        add_fibres(crops)
    crops.paper /= crops.paper.mean((2, 3), keepdim=True) / 0.75
    for scales in ((3, 45), (45, 3)):
        field = sample_field(like, *scales) + 0.5 * sample_field(like, 15)
        cracks = torch.sigmoid(5 * (field - sample_uniform(like, 1.8, 3)))
        crops.paper *= 1 - cracks * crops.contrast * sample_uniform(like, 0.3, 0.9)
    add_surround(crops, torn_rate=1, light_rate=0.9)


def add_white_border(crops: Crops) -> None:
    """Darken the sheet, and frame it with a scanner's white lid."""
    like = crops.paper
    depth = sample_box_depth(like, 0.55, 1.02)
    has_ink = depth > sample_uniform(like, 0, 30)
    for plane in (crops.opacity, crops.text, crops.label):
        plane *= has_ink
    sheet = like * sample_uniform(like, 0.42, 0.9)
    crops.paper = torch.lerp(torch.ones_like(like), sheet, depth.clamp(0, 1))


def change_exposure(crops: Crops) -> None:
    """Change the gain and the gamma, light the page unevenly, and add flare."""
    grey = crops.flatten_ink().clamp(min=0)
    lighting = torch.exp(
        sample_field(grey, 300) * sample_uniform(grey, -0.15, 0.25).relu()
    )
    gain = 1.12 - 0.75 * sample_uniform(grey) ** 2
    flare = sample_uniform(grey, -0.3, 0.3).relu()
    grey = grey ** sample_log_uniform(grey, 0.7, 1.45) * lighting.clamp(max=1.15)
    crops.paper = gain * (flare + (1 - flare) * grey)


def change_focus(crops: Crops) -> None:
    """Blur, or sharpen with an unsharp mask."""
    grey = crops.flatten_ink()
    # Thin strokes get less blur, which would make their labels unrecoverable.
    area = crops.label.sum((2, 3), keepdim=True)
    perimeter = crops.label.diff().abs().sum((2, 3), keepdim=True) + 1
    sigma = sample_uniform(grey, 0.4, 1) * (0.4 + 0.4 * area / perimeter).clamp(max=1.8)
    amount = torch.where(
        sample_bernoulli(grey, 0.2), -sample_uniform(grey, 0.3, 1.2), 1.0
    )
    crops.paper = torch.lerp(grey, blur_planes(grey, sigma), amount)


def add_grain(crops: Crops) -> None:
    """Add white or correlated noise, at most a fraction of the ink's contrast."""
    grey = crops.flatten_ink()
    noise = blur_planes(torch.randn_like(grey), sample_log_uniform(grey, 0.15, 1), 2)
    noise /= noise.std((2, 3), keepdim=True)
    limit = 0.2 * crops.contrast * grey.mean((2, 3), keepdim=True).clamp(min=0.3)
    crops.paper = grey + noise * limit * sample_log_uniform(grey, 0.05, 0.9)


def compress_jpeg(crops: Crops) -> None:
    """Quantise the cosine transform of each 8 x 8 block."""
    grey = crops.flatten_ink().clamp(0, 1)
    count, _, rows, columns = grey.shape
    k = torch.arange(8)
    basis = functional.normalize(torch.cos(math.pi * k[:, None] * (k + 0.5) / 8))
    blocks = grey.reshape(count, rows // 8, 8, columns // 8, 8)
    coefficients = torch.einsum("uy,niyjx,vx->nijuv", basis, blocks, basis)
    steps = (
        (10 + 8 * (k[:, None] + k))
        / 255
        * sample_log_uniform(grey, 0.1, 0.9)[..., None]
    )
    coefficients = (coefficients / steps).round() * steps
    blocks = torch.einsum("uy,nijuv,vx->niyjx", basis, coefficients, basis)
    crops.paper = blocks.reshape(grey.shape)
