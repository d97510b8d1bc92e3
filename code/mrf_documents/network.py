"""The forward pass of the network that gives the unary field.

The context network is a U-Net from stride 8 to stride 128. It runs once on the whole
page, and separates text from stains, surrounds and bleed-through. The detail network
works at strides 2 and 4, tile by tile, and draws the strokes. Features have shape
(rows, columns, channels). `training/network.py` is the same network in PyTorch.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from meanfield_mrf import Float32Array

DETAIL_HALO = 16  # bounds the detail network's receptive radius, in pixels
SITES_PER_PRODUCT = 2048  # keeps the patches of one product in the cache

# All the heavy arithmetic. The lab rebinds this name to a WebAssembly SIMD product.
multiply_matrices = np.matmul


@cache
def load_weights() -> dict[str, Float32Array]:
    """Return each layer's kernel and bias, with batch normalisation folded in."""
    resource = files("mrf_documents") / "weights.npz"
    with resource.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return {name: archive[name].astype(np.float32) for name in archive.files}


def convolve(features: Float32Array, layer: str, *, relu: bool = True) -> Float32Array:
    """Apply the zero-padded convolution named `layer`, as matrix products."""
    weights = load_weights()
    kernel = weights[f"{layer}.kernel"]
    size, _, input_count, output_count = kernel.shape
    rows, columns, _ = features.shape
    if size > 1:
        padding = (size // 2, size // 2)
        features = np.pad(features, (padding, padding, (0, 0)))
    patches = sliding_window_view(features, (size, size, input_count))
    matrix = kernel.reshape(-1, output_count)
    # Whole rows as operands let NumPy use its long vectorised loops.
    bias = np.tile(weights[f"{layer}.bias"], columns)
    floor = np.full_like(bias, 0 if relu else -np.inf)
    output = np.empty((rows, columns * output_count), np.float32)
    row_step = max(1, SITES_PER_PRODUCT // columns)
    for start in range(0, rows, row_step):
        chunk = np.ascontiguousarray(patches[start : start + row_step])
        product = multiply_matrices(chunk.reshape(-1, len(matrix)), matrix)
        product = product.reshape(len(chunk), -1)
        product += bias
        np.maximum(product, floor, out=output[start : start + row_step])
    return output.reshape(rows, columns, output_count)


def apply_stack(features: Float32Array, stack: str) -> Float32Array:
    """Apply the layers `stack`.0, `stack`.1 and so on."""
    index = 0
    while f"{stack}.{index}.kernel" in load_weights():
        features = convolve(features, f"{stack}.{index}")
        index += 1
    return features


def fold_sites(features: Float32Array) -> Float32Array:
    """Move each 2 x 2 block of sites into the channels, zero-padding odd sides."""
    rows, columns, channels = features.shape
    if rows % 2 or columns % 2:
        features = np.pad(features, ((0, rows % 2), (0, columns % 2), (0, 0)))
    blocks = features.reshape(len(features) // 2, 2, -1, 2 * channels)
    return blocks.swapaxes(1, 2).reshape(len(blocks), -1, 4 * channels)


def unfold_sites(features: Float32Array) -> Float32Array:
    """Invert `fold_sites`, doubling the resolution."""
    rows, columns, _ = features.shape
    blocks = features.reshape(rows, columns, 2, -1)
    return blocks.swapaxes(1, 2).reshape(2 * rows, 2 * columns, -1)


def add_upsampled(fine: Float32Array, coarse: Float32Array, layer: str) -> None:
    """Add to `fine`, in place, the transposed convolution `layer` of `coarse`."""
    upsampled = unfold_sites(convolve(coarse, layer, relu=False))
    fine += upsampled[: fine.shape[0], : fine.shape[1]]


def embed_cells(pixel_inputs: Float32Array, cell_inputs: Float32Array) -> Float32Array:
    """Return features at stride 8 from pixel inputs at stride 4. It needs no halo."""
    features = fold_sites(apply_stack(pixel_inputs, "block_embedding"))
    return apply_stack(np.concatenate([features, cell_inputs], -1), "cell_embedding")


def compute_context(features: Float32Array, level: int = 0) -> Float32Array:
    """Apply the context U-Net from `level` down."""
    features = apply_stack(features, f"encoders.{level}")
    if f"upsamplers.{level}.kernel" not in load_weights():
        return features
    coarse = compute_context(fold_sites(features), level + 1)
    add_upsampled(features, coarse, f"upsamplers.{level}")
    return apply_stack(features, f"decoders.{level}")


def count_text_cells(context: Float32Array) -> tuple[int, int]:
    """Return the numbers of cells that hold dark text and light text."""
    logits = convolve(context, "polarity_head", relu=False)
    return int((logits[..., 0] > 0).sum()), int((logits[..., 1] > 0).sum())


def compute_logits(pixel_inputs: Float32Array, context: Float32Array) -> Float32Array:
    """Return each pixel's log-odds of black, from pixel inputs at stride 2."""
    fine = apply_stack(pixel_inputs, "fine_encoder")
    middle = apply_stack(fold_sites(fine), "middle_encoder")
    add_upsampled(middle, context, "context_upsampler")
    add_upsampled(fine, apply_stack(middle, "middle_decoder"), "middle_upsampler")
    logits = convolve(apply_stack(fine, "fine_decoder"), "logit_head", relu=False)
    # Each pair of adjacent logits moves as one item, which is much faster.
    pairs = np.ascontiguousarray(logits.view(np.uint64).swapaxes(1, 2))
    return pairs.view(np.float32).reshape(2 * len(logits), -1)
