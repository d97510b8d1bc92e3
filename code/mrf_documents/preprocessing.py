"""From the caller's array to the network's inputs.

`training/network.py` computes the same inputs in PyTorch.
"""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meanfield_mrf import Float32Array
from mrf_documents.tiling import Region, downscale_region, list_tiles

MAX_PIXEL_COUNT = 200_000_000
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
# Pillow modes whose arrays hold palette indices, or channels other than R, G and B.
NON_RGB_MODES = "P", "PA", "CMYK", "YCbCr", "LAB", "HSV"
MAX_UNDERSHOOT = 0.5  # of the maximum; resampling and added noise undershoot 0
CELL_SIZE = 8  # stride of the context features, in pixels
BLOCK_SIZE = 4  # stride of the local statistics, in pixels
MEAN_RADIUS = 7  # in blocks
DEVIATION_RADIUS = 23  # in blocks
LOG_OFFSET = 0.1
MIN_DEVIATION = 0.02
CHUNK_SIZE = 512  # side of the tiles of pointwise operations, in pixels


def validate_image(image: ArrayLike) -> NDArray[Any]:
    """Return `image` as a grey or RGB array, or raise ValueError with the cause."""
    if np.ma.is_masked(image):
        raise ValueError("image has masked pixels; fill them first")
    if isinstance(image, str | PathLike):
        raise ValueError(
            "image must hold real numbers, got a path: read it with PIL.Image.open"
        )
    if (mode := getattr(image, "mode", None)) in NON_RGB_MODES:
        raise ValueError(f'image has mode {mode}: pass image.convert("RGB")')
    try:
        pixels = np.asarray(image)
    except ValueError as error:
        raise ValueError(f"image must be a rectangular array: {error}") from None
    if pixels.dtype.kind not in "buif":
        raise ValueError(f"image must hold real numbers, got dtype {pixels.dtype}")
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)):
        raise ValueError(
            "image must have shape (rows, columns) or (rows, columns, 3), with no "
            f"alpha channel (composite it on white), got {pixels.shape}"
        )
    if pixels.size == 0:
        raise ValueError(f"image is empty: its shape is {pixels.shape}")
    rows, columns = pixels.shape[:2]
    if (rows + -rows % CELL_SIZE) * (columns + -columns % CELL_SIZE) > MAX_PIXEL_COUNT:
        raise ValueError(
            f"image of {rows} x {columns} pixels exceeds the limit of "
            f"{MAX_PIXEL_COUNT:,} pixels"
        )
    minimum, maximum = float(pixels.min()), float(pixels.max())
    if not np.isfinite([minimum, maximum]).all():
        raise ValueError("image must be finite, got NaN or infinity")
    if minimum < -MAX_UNDERSHOOT * maximum:
        raise ValueError(
            f"image has negative values down to {minimum:g}; black must be 0"
        )
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def convert_to_grey(pixels: NDArray[Any]) -> Float32Array:
    """Return the luma over its maximum, edge-padded to a multiple of CELL_SIZE."""
    rows, columns = pixels.shape[:2]
    grey = np.zeros((rows + -rows % CELL_SIZE, columns + -columns % CELL_SIZE), "f")
    # Scale before the cast to float32, whose range is narrower than float64's.
    scale = float(pixels.max()) or 1.0
    dtype = np.result_type(pixels.dtype, np.float32)
    for core, _, _ in list_tiles(pixels.shape, CHUNK_SIZE):
        values = np.divide(pixels[core], scale, dtype=dtype)
        grey[core] = values @ LUMA_WEIGHTS if values.ndim == 3 else values
    grey[rows:] = grey[rows - 1]
    grey[:, columns:] = grey[:, columns - 1, None]
    if pixels.dtype.kind in "if":
        np.maximum(grey, 0, out=grey)
    if pixels.ndim == 3:
        grey /= grey.max() or 1
    return grey


def average_blocks(values: Float32Array, size: int) -> Float32Array:
    """Return the mean of each `size` x `size` block."""
    # Sums of strided views are several times faster than a mean over short axes.
    row_sums = sum((values[i::size] for i in range(1, size)), values[::size])
    sums = sum((row_sums[:, i::size] for i in range(1, size)), row_sums[:, ::size])
    return sums / np.float32(size * size)


def apply_box_filter(values: Float32Array, radius: int) -> Float32Array:
    """Return the mean over a square window of `radius`, with edge padding."""
    size = 2 * radius + 1
    for _ in range(2):
        padded = np.pad(values, ((0, 0), (radius + 1, radius)), mode="edge")
        sums = np.cumsum(padded, axis=1, dtype=np.float64)
        values = ((sums[:, size:] - sums[:, :-size]) / size).astype(np.float32).T
    return values


def compute_barrier(cells: Float32Array) -> Float32Array:
    """Return the brightest cell on the darkest straight path to the image's edge.

    It is dark in a surround, which reaches the edge, and as bright as the paper in
    a solid area of ink, however large either is.
    """
    barrier = np.ones_like(cells)
    for axis in (0, 1):
        forward = np.maximum.accumulate(cells, axis)
        backward = np.flip(np.maximum.accumulate(np.flip(cells, axis), axis), axis)
        barrier = np.minimum(barrier, np.minimum(forward, backward))
    return barrier


class PageInputs:
    """The network's inputs for a page in [0, 1], computed region by region.

    Attributes
    ----------
    cell_inputs
        For each cell: the barrier, its excess over the cell's grey level, and the
        logarithm of the local deviation.
    """

    def __init__(self, grey: Float32Array) -> None:
        self.grey = grey
        block_shape = (grey.shape[0] // BLOCK_SIZE, grey.shape[1] // BLOCK_SIZE)
        levels, means, squares = np.empty((3, *block_shape), np.float32)
        for core, _, _ in list_tiles(grey.shape, CHUNK_SIZE):
            blocks = downscale_region(core, BLOCK_SIZE)
            log_grey = np.log(grey[core] + LOG_OFFSET)
            levels[blocks] = average_blocks(grey[core], BLOCK_SIZE)
            means[blocks] = average_blocks(log_grey, BLOCK_SIZE)
            squares[blocks] = average_blocks(log_grey * log_grey, BLOCK_SIZE)
        self.local_mean = apply_box_filter(means, MEAN_RADIUS)
        variance = squares - means**2 + (means - self.local_mean) ** 2
        variance = apply_box_filter(variance, DEVIATION_RADIUS)
        self.deviation = np.sqrt(variance + MIN_DEVIATION**2)
        factor = CELL_SIZE // BLOCK_SIZE
        cells = average_blocks(levels, factor)
        barrier = compute_barrier(cells)
        log_deviation = np.log(average_blocks(self.deviation, factor))
        self.cell_inputs = np.stack(
            [4 * barrier - 2, 4 * (barrier - cells), log_deviation + 2], axis=-1
        )

    def compute_pixel_inputs(self, region: Region, stride: int) -> Float32Array:
        """Return the grey level and the local contrast in `region`.

        Each `stride` x `stride` patch becomes one site, whose channels are ordered
        by input, row and column.
        """
        grey = self.grey[region]
        blocks = downscale_region(region, BLOCK_SIZE)
        rows, columns = grey.shape
        mean, deviation = (
            np.repeat(values[blocks], BLOCK_SIZE, axis=1)[:, None]
            for values in (self.local_mean, self.deviation)
        )
        log_grey = np.log(grey + LOG_OFFSET).reshape(-1, BLOCK_SIZE, columns)
        planes = (4 * grey - 2, (log_grey - mean) / deviation)
        grid_shape = (rows // stride, columns // stride)
        # A site's `stride` adjacent floats move as one item, which is much faster.
        item = np.dtype((np.void, stride * grey.itemsize))
        inputs = np.empty((*grid_shape, len(planes), stride), item)
        for index, plane in enumerate(planes):
            items = plane.view(item).reshape(grid_shape[0], stride, grid_shape[1])
            for row in range(stride):
                inputs[:, :, index, row] = items[:, row]
        return inputs.view(np.float32).reshape(*grid_shape, -1)
