"""The network of `mrf_documents` in PyTorch, and its export to NumPy."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from mrf_documents.preprocessing import (
    BLOCK_SIZE,
    CELL_SIZE,
    DEVIATION_RADIUS,
    LOG_OFFSET,
    MEAN_RADIUS,
    MIN_DEVIATION,
)


@dataclass(frozen=True)
class Design:
    """Channel counts (widths) and numbers of 3 x 3 layers (depths)."""

    fine_width: int = 16
    middle_width: int = 32
    block_width: int = 32
    middle_depth: int = 1
    fine_encoder_depth: int = 1
    context_widths: tuple[int, ...] = (48, 56, 56, 56, 56)


def apply_box_filter(values: Tensor, radius: int) -> Tensor:
    """Return the mean over a square window of `radius`, with edge padding."""
    size = 2 * radius + 1
    padded = functional.pad(values, (radius,) * 4, mode="replicate")
    return functional.avg_pool2d(
        functional.avg_pool2d(padded, (1, size), 1), (size, 1), 1
    )


def compute_inputs(grey: Tensor) -> tuple[Tensor, Tensor]:
    """Return the pixel and cell inputs of `mrf_documents.preprocessing.PageInputs`."""
    log_grey = torch.log(grey + LOG_OFFSET)
    means = functional.avg_pool2d(log_grey, BLOCK_SIZE)
    squares = functional.avg_pool2d(log_grey**2, BLOCK_SIZE)
    local_mean = apply_box_filter(means, MEAN_RADIUS)
    variance = squares - means**2 + (means - local_mean) ** 2
    variance = apply_box_filter(variance, DEVIATION_RADIUS)
    deviation = torch.sqrt(variance + MIN_DEVIATION**2)
    contrast = log_grey - functional.interpolate(local_mean, scale_factor=BLOCK_SIZE)
    contrast /= functional.interpolate(deviation, scale_factor=BLOCK_SIZE)

    cells = functional.avg_pool2d(grey, CELL_SIZE)
    paths = [cells.cummax(axis).values for axis in (2, 3)]
    paths += [cells.flip(axis).cummax(axis).values.flip(axis) for axis in (2, 3)]
    barrier = torch.stack(paths).amin(0)
    log_deviation = functional.avg_pool2d(deviation, CELL_SIZE // BLOCK_SIZE).log()
    cell_inputs = [4 * barrier - 2, 4 * (barrier - cells), log_deviation + 2]
    return torch.cat([4 * grey - 2, contrast], 1), torch.cat(cell_inputs, 1)


def build_layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    """Return a convolution of `size` sites of `stride` pixels, normalised and ReLU."""
    return nn.Sequential(
        nn.Conv2d(
            inputs, outputs, size * stride, stride, size // 2 * stride, bias=False
        ),
        nn.BatchNorm2d(outputs, momentum=0.02),
        nn.ReLU(inplace=True),
    )


def build_stack(width: int, depth: int, *first_layers: nn.Module) -> nn.Module:
    """Return `first_layers`, then `depth` layers of `width` channels."""
    return nn.Sequential(
        *first_layers, *(build_layer(width, width) for _ in range(depth))
    )


def unshuffle_pixels(inputs: Tensor, stride: int) -> Tensor:
    """Fold patches of side `stride` into the channels, in channels-last layout."""
    sites = functional.pixel_unshuffle(inputs, stride)
    return sites.contiguous(memory_format=torch.channels_last)


class Network(nn.Module):  # type: ignore[misc]
    """Maps grey pages in [0, 1] to pixel logits and to cell logits of polarity."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        fine, middle = design.fine_width, design.middle_width
        widths = design.context_widths
        block = design.block_width
        self.block_embedding = nn.Sequential(build_layer(2 * BLOCK_SIZE**2, block, 1))
        self.cell_embedding = nn.Sequential(build_layer(4 * block + 3, widths[0], 1))
        self.encoders = nn.ModuleList([build_stack(widths[0], 1)])
        self.upsamplers, self.decoders = nn.ModuleList(), nn.ModuleList()
        for level, (upper, lower) in enumerate(pairwise(widths), 1):
            depth = 2 if level == len(widths) - 1 else 1
            self.encoders.append(
                build_stack(lower, depth, build_layer(upper, lower, 1, 2))
            )
            self.upsamplers.append(nn.ConvTranspose2d(lower, upper, 2, 2))
            self.decoders.append(build_stack(upper, 1))
        self.polarity_head = nn.Conv2d(widths[0], 2, 1)
        self.fine_encoder = build_stack(
            fine, design.fine_encoder_depth - 1, build_layer(8, fine)
        )
        self.middle_encoder = nn.Sequential(build_layer(fine, middle, 1, 2))
        self.context_upsampler = nn.ConvTranspose2d(widths[0], middle, 2, 2)
        self.middle_decoder = build_stack(middle, design.middle_depth)
        self.middle_upsampler = nn.ConvTranspose2d(middle, fine, 2, 2)
        self.fine_decoder = build_stack(fine, 1)
        self.logit_head = nn.Conv2d(fine, 4, 1)

    def compute_context(self, features: Tensor, level: int = 0) -> Tensor:
        """Apply the context U-Net from `level` down."""
        features = self.encoders[level](features)
        if level == len(self.decoders):
            return features
        rows, columns = features.shape[2:]
        padded = functional.pad(features, (0, columns % 2, 0, rows % 2))
        coarse = self.upsamplers[level](self.compute_context(padded, level + 1))
        return self.decoders[level](features + coarse[..., :rows, :columns])

    def forward(
        self, pixel_inputs: Tensor, cell_inputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        blocks = self.block_embedding(unshuffle_pixels(pixel_inputs, BLOCK_SIZE))
        # NumPy's fold_sites orders the channels by row, column and input channel.
        folded = [blocks[..., row::2, column::2] for row in (0, 1) for column in (0, 1)]
        cells = torch.cat([*folded, cell_inputs.to(blocks.dtype)], 1)
        cells = cells.contiguous(memory_format=torch.channels_last)
        context = self.compute_context(self.cell_embedding(cells))
        fine = self.fine_encoder(unshuffle_pixels(pixel_inputs, 2))
        middle = self.middle_encoder(fine) + self.context_upsampler(context)
        fine = fine + self.middle_upsampler(self.middle_decoder(middle))
        logits = functional.pixel_shuffle(self.logit_head(self.fine_decoder(fine)), 2)
        return logits.float(), self.polarity_head(context).float()


def export_weights(network: Network) -> dict[str, NDArray[Any]]:
    """Return float16 kernels (size, size, inputs, outputs) and biases by layer."""
    arrays = {}
    modules = dict(network.named_modules())
    for name, module in modules.items():
        if isinstance(module, nn.ConvTranspose2d):
            kernel = module.weight.permute(0, 2, 3, 1).flatten(1)[None, None]
            bias = module.bias.repeat(4)
        elif isinstance(module, nn.Conv2d):
            if module.bias is None:
                name = name.removesuffix(".0")
                module = nn.utils.fuse_conv_bn_eval(module, modules[name][1])
            kernel, bias = module.weight.permute(2, 3, 1, 0), module.bias
            if module.stride == (2, 2):
                kernel = kernel.flatten(0, 2)[None, None]
        else:
            continue
        for suffix, values in (("kernel", kernel), ("bias", bias)):
            array = values.detach().cpu().numpy()
            arrays[f"{name}.{suffix}"] = np.ascontiguousarray(array, np.float16)
    return arrays
