"""The small U-Net peer: trained in torch, and run on ONNX Runtime."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from bench.probe import Logits
from ilcseg.arrays import VOID, Array
from ilcseg.datasets.dataset import Dataset
from ilcseg.methods.accurate.graph import Graph
from ilcseg.runtime.executor import Executor

_WIDTHS = (16, 32, 64, 128)
_STEPS, _CROPS, _SIDE, _PEAK_RATE, _LIGHT = 600, 8, 96, 0.005, 0.2
_COARSEST = 2 ** (len(_WIDTHS) - 1)


def _level(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        *(
            layer
            for channels in (inputs, width)
            for layer in (
                nn.Conv2d(channels, width, 3, padding=1, bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(inplace=True),
            )
        )
    )


class _Network(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_level(*pair) for pair in pairwise((3, *_WIDTHS)))
        self.up = nn.ModuleList(_level(a + b, b) for a, b in pairwise(_WIDTHS[::-1]))
        self.scores = nn.Conv2d(_WIDTHS[0], classes, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for level in self.down:
            skips.append(x := level(nn.functional.max_pool2d(x, 2) if skips else x))
        for level, skip in zip(self.up, skips[-2::-1], strict=True):
            x = level(torch.cat([nn.functional.interpolate(x, scale_factor=2), skip], 1))
        return self.scores(x)

    def exported(self) -> Callable[[Sequence[Array]], Array]:
        """The same on ONNX Runtime, which folds each normalisation into its convolution."""
        graph, x, skips = Graph({"pixels": np.float32}), "pixels", []

        def through(level: nn.Sequential, x: str) -> str:
            for convolution, norm in zip(level[::3], level[1::3], strict=True):
                x = graph.add("Conv", x, *_arrays(convolution.weight), pads=[1] * 4)
                statistics = _arrays(norm.weight, norm.bias, norm.running_mean, norm.running_var)
                x = graph.add("Relu", graph.add("BatchNormalization", x, *statistics))
            return x

        for level in self.down:
            x = graph.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]) if skips else x
            skips.append(x := through(level, x))
        doubling = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        for level, skip in zip(self.up, skips[-2::-1], strict=True):
            x = graph.add("Resize", x, "", np.float32([1, 1, 2, 2]), **doubling)
            x = through(level, graph.add("Concat", x, skip, axis=1))
        return graph.compile(graph.add("Conv", x, *_arrays(self.scores.weight, self.scores.bias)))


def _arrays(*tensors: torch.Tensor) -> list[Array]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def _crop(rgb: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Around a labelled pixel, which scribbles have few of."""
    if min(labels.shape) < _SIDE:
        beyond = [(0, max(_SIDE - side, 0)) for side in labels.shape]
        rgb, labels = np.pad(rgb, [*beyond, (0, 0)]), np.pad(labels, beyond, constant_values=VOID)
    while labels[centre := tuple(rng.integers(labels.shape))] == VOID:
        pass
    corner = np.clip(centre - rng.integers(_SIDE, size=2), 0, np.subtract(labels.shape, _SIDE))
    box = tuple(slice(start, start + _SIDE) for start in corner)
    turns, mirror = rng.integers(4), rng.choice([-1, 1])
    rgb, labels = (np.rot90(each[box], turns)[:, ::mirror] for each in (rgb, labels))
    return rgb * np.float32(np.exp(rng.uniform(-_LIGHT, _LIGHT))), labels


class UNet:
    name = "small U-Net"

    def __init__(self, dataset: Dataset, executor: Executor, balance: float = 0.25) -> None:
        torch.set_num_threads(executor.jobs)
        torch.manual_seed(0)
        rng, classes = np.random.default_rng(0), len(dataset.legend.names)
        pairs = [pair for pair in map(dataset.read, dataset.train) if (pair[1] != VOID).any()]
        pixels = np.vstack([rgb[::8, ::8].reshape(-1, 3) for rgb, _ in pairs]).astype(np.float32)
        self._mean, self._spread = pixels.mean(axis=0), pixels.std(axis=0)
        counts = sum(np.bincount(mask[mask != VOID], minlength=classes) for _, mask in pairs)
        weights = torch.tensor(np.maximum(counts, 1) ** -float(balance), dtype=torch.float32)

        network = _Network(classes).to(memory_format=torch.channels_last)
        optimizer = torch.optim.AdamW(network.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _PEAK_RATE, _STEPS)
        for _ in executor.progress(range(_STEPS), "U-Net", _STEPS):
            crops = [_crop(*pairs[n], rng) for n in rng.integers(len(pairs), size=_CROPS)]
            rgb, labels = map(np.stack, zip(*crops, strict=True))
            scores = network(torch.from_numpy(self._planes(rgb)))
            truth = torch.from_numpy(labels).long()
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores, truth, weights, ignore_index=VOID).backward()
            optimizer.step()
            schedule.step()
        torch.set_num_threads(1)  # Or another peer would be timed on all of them.
        self._run = network.exported()

    def _planes(self, rgb: Array) -> Array:
        return ((rgb - self._mean) / self._spread).transpose(0, 3, 1, 2)

    def segment(self, rgb: Array) -> Logits:
        height, width, _ = rgb.shape
        whole = np.pad(rgb, ((0, -height % _COARSEST), (0, -width % _COARSEST), (0, 0)), "edge")
        scores = self._run([np.ascontiguousarray(self._planes(whole[None]))])
        return Logits(scores[0, :, :height, :width], (width, height))
