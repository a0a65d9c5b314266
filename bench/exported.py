"""Exports small networks with both of PyTorch's exporters, and checks each against ONNX Runtime.

Their weights are random, so nothing is downloaded.
"""

import argparse
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

import fluorite
from models import onnxruntime_any_shape, worst_error

TOLERANCE = 1e-4


class Detector(nn.Module):
    """One-stage, on two scales, with its decoding and suppression."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 4, 4), nn.SiLU(), nn.MaxPool2d(3, 2, 1))
        self.down = nn.Sequential(nn.Conv2d(16, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.SiLU())
        self.head = nn.Conv2d(16, 4 + 5, 1)

    def decode(self, features: Tensor, stride: int) -> Tensor:
        y = (8 * self.head(features)).permute(0, 2, 3, 1).sigmoid()
        rows, columns = (torch.arange(extent, dtype=torch.float32) for extent in y.shape[1:3])
        grid = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)
        y[..., 0:2] = (y[..., 0:2] + grid) * stride
        y[..., 2:4] = y[..., 2:4] ** 2 * 8 * stride
        return y.flatten(0, 2)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.stem(x)
        rows = torch.cat([self.decode(fine, 8), self.decode(self.down(fine), 16)])
        scores, labels = rows[:, 4:].max(1)
        scores, best = scores.topk(20)
        rows, labels = rows[best], labels[best]
        boxes = torch.cat([rows[:, :2] - rows[:, 2:4], rows[:, :2] + rows[:, 2:4]], 1)
        sure = scores > 0.9
        kept = torchvision.ops.nms(boxes[sure], scores[sure], 0.3)
        return boxes[sure][kept], scores[sure][kept], labels[sure][kept]


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.Hardswish(), nn.AvgPool2d(2))
        self.wide = nn.Conv2d(16, 16, 3, padding=6, dilation=6, groups=16)
        self.head = nn.Conv2d(32, 7, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.stem(x)
        whole = functional.interpolate(functional.adaptive_avg_pool2d(y, 1), y.shape[2:])
        logits = self.head(torch.cat([self.wide(y), whole], 1))
        return functional.interpolate(logits, x.shape[2:], mode="bilinear").softmax(1)


class VolumeUNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.middle, self.last = (
            nn.Sequential(nn.Conv3d(a, b, 3, padding=1), nn.InstanceNorm3d(b), nn.PReLU())
            for a, b in [(1, 8), (8, 16), (16, 3)]
        )
        self.up = nn.ConvTranspose3d(16, 8, 2, 2)

    def forward(self, x: Tensor) -> Tensor:
        skip = self.first(x)
        y = self.up(self.middle(functional.max_pool3d(skip, 2)))
        margins = [n for k in (4, 3, 2) for n in (0, skip.shape[k] - y.shape[k])]
        return self.last(torch.cat([skip, functional.pad(y, margins)], 1))


class ImageDecoder(nn.Module):
    """A variational autoencoder's."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(4, 32, 3, padding=1), nn.GroupNorm(8, 32), nn.SiLU())
        self.project = nn.Linear(32, 96)
        self.last = nn.Sequential(
            nn.Upsample(scale_factor=2), nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.first(x)
        query, key, value = self.project(y.flatten(2).transpose(1, 2))[:, None].chunk(3, -1)
        seen = functional.scaled_dot_product_attention(query, key, value)
        return self.last(y + seen[:, 0].transpose(1, 2).reshape(y.shape))


class AudioDecoder(nn.Module):
    """A codec's."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.utils.parametrizations.weight_norm(nn.Conv1d(8, 32, 7))
        self.up = nn.ConvTranspose1d(32, 16, 10, 5)
        self.alpha = nn.Parameter(torch.rand(16, 1) + 0.5)
        self.last = nn.Conv1d(16, 1, 3, padding=9, dilation=9)

    def forward(self, x: Tensor) -> Tensor:
        y = self.up(functional.elu(self.first(functional.pad(x, (6, 0), "reflect"))))[..., :-5]
        return self.last(y + (self.alpha * y).sin() ** 2 / self.alpha).tanh()


@dataclass(frozen=True)
class Network:
    build: Callable[[], nn.Module]
    shapes: Sequence[tuple[int, ...]]  # Those axes are symbolic on which they differ.


NETWORKS = {
    "detector": Network(Detector, [(1, 3, 64, 96), (1, 3, 161, 75)]),
    "segmenter": Network(Segmenter, [(2, 3, 64, 48), (1, 3, 37, 101)]),
    "volume_unet": Network(VolumeUNet, [(2, 1, 8, 12, 16), (1, 1, 7, 21, 10)]),
    "image_decoder": Network(ImageDecoder, [(2, 4, 6, 8), (1, 4, 13, 5)]),
    "audio_decoder": Network(AudioDecoder, [(2, 8, 20), (1, 8, 133)]),
}


def export(network: Network, path: Path, dynamo: bool) -> None:
    torch.manual_seed(0)
    module, example = network.build().eval(), (torch.randn(network.shapes[0]),)
    free = [
        k for k, extents in enumerate(zip(*network.shapes, strict=True)) if len(set(extents)) > 1
    ]
    shapes: dict[str, object]
    if dynamo:
        shapes = {"dynamic_shapes": [dict.fromkeys(free, torch.export.Dim.DYNAMIC)]}
    else:
        shapes = {"dynamic_axes": {"x": {k: f"axis{k}" for k in free}}}
    torch.onnx.export(
        module, example, path, input_names=["x"], dynamo=dynamo, verbose=False, **shapes
    )


def check(network: Network, path: Path, target: str) -> bool:
    start = time.perf_counter()
    library = fluorite.compile(path, target)
    seconds = time.perf_counter() - start
    reference, random = onnxruntime_any_shape(path, 1), np.random.default_rng(0)
    cases = [{"x": random.standard_normal(shape, np.float32)} for shape in network.shapes]
    error = np.max([worst_error(library.run(feeds), reference(feeds)) for feeds in cases])
    print(f"{path.stem:28}compiled in {seconds:4.1f} s, error {error:.0e}", flush=True)
    return bool(error <= TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench exported", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="regex on the name")
    parser.add_argument("--target", default="host")
    parser.add_argument("--models", type=Path, help="keep the exports here, and reuse them")
    options = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.models or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name, network in NETWORKS.items():
            for exporter in ("torchscript", "dynamo"):
                path = folder / f"{name}_{exporter}.onnx"
                if not re.search(options.pattern, path.stem):
                    continue
                if not path.exists():
                    export(network, path, exporter == "dynamo")
                try:
                    results.append(check(network, path, options.target))
                except fluorite.Error as error:
                    print(f"{path.stem:28}FAILED {error}", flush=True)
                    results.append(False)
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
