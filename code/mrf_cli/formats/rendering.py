"""Adapt a page to a format, appending a notice for each property that is lost."""

import numpy as np
from PIL import Image

from mrf_cli.cleaning import Mask, Pixels
from mrf_cli.errors import CommandError
from mrf_cli.formats import JPEG, PDF, TIFF, Format
from mrf_cli.formats.colours import convert_swatch
from mrf_cli.page import Metadata, Page, Resolution


def fit_swatch(page: Page, target: Format) -> Image.Image:
    swatch, is_exact = convert_swatch(page.swatch, target, page.deep_levels)
    notices = page.metadata.notices
    if not is_exact:
        notices.append("the output's format changes the two colours or their opacity")
    if target is JPEG:
        notices.append("JPEG blurs the two levels slightly; PNG would keep them")
    return swatch


def fit_dpi(metadata: Metadata, target: Format) -> Resolution | None:
    """Return the DPI if `target` can store it; report any scale that it cannot."""
    notices, dpi = metadata.notices, metadata.dpi
    if target is not TIFF:
        x, y = metadata.unitless_resolution or (1, 1)
        if x != y and target is not PDF:
            notices.append("its pixels are not square, which only TIFF and PDF keep")
        for standard in metadata.scale_tags:
            notices.append(f"its {standard} scale tags are kept only in TIFF output")
    if dpi and not 1 <= min(dpi) <= max(dpi) <= target.max_dpi:
        notices.append(
            f"the output's format cannot keep the DPI ({dpi[0]:.5g} x {dpi[1]:.5g})"
        )
        return None
    return dpi


def fill_levels(is_light: Mask, levels: Pixels) -> Pixels:
    """Return an array with `levels[1]` where `is_light`, and `levels[0]` elsewhere."""
    if levels.dtype == bool and levels[0] != levels[1]:  # several times faster
        return is_light if levels[1] else ~is_light
    condition = is_light if levels.ndim == 1 else is_light[..., np.newaxis]
    return np.asarray(np.where(condition, levels[1], levels[0]))


def render_image(page: Page, target: Format) -> Image.Image:
    if max(page.is_light.shape) > target.max_side:
        raise CommandError(
            f"{target.name} holds at most {target.max_side} pixels a side"
        )
    swatch = fit_swatch(page, target)
    mask = Image.fromarray(page.is_light)
    if swatch.mode == "1" and swatch.tobytes() == b"\x40":  # black, then white
        mask.info = swatch.info
        return mask
    dark, light = (
        swatch.resize(mask.size, Image.Resampling.NEAREST, (x, 0, x + 1, 1))
        for x in (0, 1)
    )
    dark.paste(light, mask=mask)
    return dark
