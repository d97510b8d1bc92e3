"""Generated printed pages with exact ground truth, for benchmarks and tests.

They share no font and no code with the training pages of `mrf_documents`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter, zoom

from meanfield_mrf import Array

type Mask = NDArray[np.bool_]

FONT_DIRECTORY = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONTS = ("DejaVuSerif", "DejaVuSans", "STIXGeneral", "DejaVuSansMono")
SHAPE = (600, 800)
VOCABULARY = """the of and a to in is that for with on as by at from this each page
field mean energy image pixel model noise paper sample method result number value order
between through second letter quickly judge example account window figure whole small
January London Maria Report Table 1925 48 307 12.50 invoice total, however, end."""


@dataclass(frozen=True)
class Page:
    """A degraded page, the pixels that must be black, and its text."""

    image: NDArray[np.uint8]
    truth: Mask
    text: str


def typeset_text(
    font_name: str, size: int, rng: np.random.Generator
) -> tuple[Array, str]:
    """Return the ink coverage of a page of random words, and the words."""
    font = ImageFont.truetype(FONT_DIRECTORY / f"{font_name}.ttf", size)
    canvas = Image.new("L", SHAPE[::-1])
    margin, lines = 50, []
    for top in range(margin, SHAPE[0] - margin - size, round(1.5 * size)):
        words = rng.choice(VOCABULARY.split(), SHAPE[1] // (2 * size)).tolist()
        widths = np.cumsum([font.getlength(f"{word} ") for word in words])
        lines.append(" ".join(words[: np.searchsorted(widths, SHAPE[1] - 2 * margin)]))
        ImageDraw.Draw(canvas).text((margin, top), lines[-1], 255, font)
    return np.asarray(canvas) / 255, " ".join(lines)


def print_ink(coverage: Array, rng: np.random.Generator) -> Array:
    """Return the grey levels of dark ink on light paper."""
    paper, ink = rng.uniform(205, 250), rng.uniform(10, 60)
    return paper + (ink - paper) * coverage


def sample_smooth_noise(scale: int, rng: np.random.Generator) -> Array:
    """Return noise of unit variance, correlated over `scale` pixels."""
    noise = zoom(rng.standard_normal([side // scale + 2 for side in SHAPE]), scale)
    return np.asarray(noise[: SHAPE[0], : SHAPE[1]] / noise.std())


# Each kind maps ink coverage to (grey or RGB levels, coverage of the true black).
type Rendering = tuple[Array, Array]
type Kind = Callable[[Array, np.random.Generator], Rendering]


def render_plain(coverage: Array, rng: np.random.Generator) -> Rendering:
    return print_ink(coverage, rng), coverage


def render_shadow(coverage: Array, rng: np.random.Generator) -> Rendering:
    rows, columns = np.indices(SHAPE)
    angle = rng.uniform(0, 2 * np.pi)
    depth = (rows - 300) * np.sin(angle) + (columns - 400) * np.cos(angle)
    lighting = np.where(depth > rng.uniform(-100, 100), rng.uniform(0.3, 0.55), 1)
    return print_ink(coverage, rng) * lighting, coverage


def render_white_border(coverage: Array, rng: np.random.Generator) -> Rendering:
    width = rng.integers(10, 40)
    sheet = (
        rng.uniform(0.55, 0.8) * print_ink(coverage, rng)[width:-width, width:-width]
    )
    return np.pad(sheet, width, constant_values=255), coverage


def render_highlighter(coverage: Array, rng: np.random.Generator) -> Rendering:
    tint = np.ones((*SHAPE, 3))
    colours = [(1, 1, 0), (0, 1, 0), (1, 0.4, 0.7), (0.3, 0.75, 1)]
    for top, colour in zip(range(60, 540, 120), colours, strict=True):
        left = rng.integers(0, 300)
        tint[top : top + rng.integers(25, 90), left : left + rng.integers(150, 800)] = (
            colour
        )
    return print_ink(coverage, rng)[..., None] * tint, coverage


def render_stamp(coverage: Array, rng: np.random.Generator) -> Rendering:
    canvas = Image.new("L", SHAPE[::-1])
    draw = ImageDraw.Draw(canvas)
    font = ImageFont.truetype(FONT_DIRECTORY / "DejaVuSans-Bold.ttf", 56)
    draw.text((400, 440), "RECEIVED", 255, font, anchor="mm")
    draw.rectangle((220, 390, 580, 490), outline=255, width=5)
    stamp = (
        np.asarray(canvas.rotate(rng.uniform(-15, 15), Image.Resampling.BICUBIC)) / 255
    )
    coverage = coverage * (np.arange(SHAPE[0]) < 400)[:, None]
    colour = rng.choice([(1, 0.55, 0), (0.85, 0.1, 0.1), (0.2, 0.3, 0.85)])
    tint = 1 - stamp[..., None] * (1 - colour)
    return print_ink(coverage, rng)[..., None] * tint, np.maximum(coverage, stamp)


def render_sparse(coverage: Array, rng: np.random.Generator) -> Rendering:
    kept = np.zeros(SHAPE)
    kept[45:80, :250] = coverage[45:80, :250]
    return print_ink(kept, rng) + rng.normal(0, rng.uniform(5, 12), SHAPE), kept


def render_blank(coverage: Array, rng: np.random.Generator) -> Rendering:
    return render_sparse(0 * coverage, rng)


def render_solid_area(coverage: Array, rng: np.random.Generator) -> Rendering:
    top, left = rng.integers(40, 200, 2)
    bottom, right = top + rng.integers(150, 350), left + rng.integers(300, 550)
    black = coverage.copy()
    black[top:bottom, left:right] = 1
    inset = np.s_[top + 40 : top + 120, left + 40 : right - 40]
    black[inset] = 1 - coverage[inset]
    return render_plain(black, rng)


def render_light_on_dark(coverage: Array, rng: np.random.Generator) -> Rendering:
    return render_plain(1 - coverage, rng)


def render_stains(coverage: Array, rng: np.random.Generator) -> Rendering:
    stains = np.clip(2 * sample_smooth_noise(70, rng) - 0.5, 0, 1)
    return print_ink(coverage, rng) * (1 - rng.uniform(0.4, 0.65) * stains), coverage


def render_bleed_through(coverage: Array, rng: np.random.Generator) -> Rendering:
    verso = gaussian_filter(np.roll(coverage[:, ::-1], rng.integers(8, 25), 0), 1.2)
    return print_ink(coverage, rng) * (1 - rng.uniform(0.4, 0.65) * verso), coverage


def render_faded(coverage: Array, rng: np.random.Generator) -> Rendering:
    strength = np.clip(0.55 + 0.25 * sample_smooth_noise(120, rng), 0.25, 1)
    return print_ink(coverage * strength, rng) + rng.normal(0, 8, SHAPE), coverage


KINDS: dict[str, Kind] = {
    "hard shadow": render_shadow,
    "white border": render_white_border,
    "highlighter": render_highlighter,
    "coloured stamp": render_stamp,
    "sparse and grainy": render_sparse,
    "blank and grainy": render_blank,
    "solid area": render_solid_area,
    "10-pixel type": render_plain,
    "light on dark": render_light_on_dark,
    "stains": render_stains,
    "bleed-through": render_bleed_through,
    "faded ink": render_faded,
}


def generate_page(kind: str, seed: int) -> Page:
    """Return a page of `kind`, with the blur and the noise of a scanner."""
    rng = np.random.default_rng([seed, *kind.encode()])
    size = 10 if kind == "10-pixel type" else int(rng.integers(18, 36))
    coverage, text = typeset_text(FONTS[seed % len(FONTS)], size, rng)
    levels, black = KINDS[kind](coverage, rng)
    levels = gaussian_filter(levels, rng.uniform(0.01, 0.03) * size, axes=(0, 1))
    levels += rng.normal(0, rng.uniform(1, 5), levels.shape)
    return Page(levels.round().clip(0, 255).astype(np.uint8), black > 0.5, text)
