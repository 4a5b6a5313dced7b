"""The section that plots accuracy against time, for every preset and peer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from bench.peer import mean_iou, peer_class
from bench.results import side_by_side
from bench.setup import STANFORD_MODELS, Setup
from ilcseg.arrays import Array
from ilcseg.datasets import open_dataset
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.evaluation.table import Table
from ilcseg.imaging.resizing import resize, resize_labels, working_shape

# Each peer's working sizes. The images have 320 pixels.
_SIZES = {
    "probe": (160, 320, 480),
    "dinov2": (224, 448),
    "unet": (80, 160),
    "forest": (40, 80, 160),
    "filters": (40, 80),
}
# The probes scale an image themselves, and enlarge their scores rather than their labels.
_SCALE_THEMSELVES = ("probe", "dinov2")

Labeller = Callable[[Array], Array]


class Point(NamedTuple):
    method: str
    working_size: int | None
    milliseconds: float
    mean_iou: float


@dataclass(frozen=True)
class _Scaled(Dataset):
    size: int = 0

    def read(self, pair: Pair) -> tuple[Array, Array]:
        rgb, labels = super().read(pair)
        shape = working_shape(rgb.shape, self.size)
        return resize(rgb, shape), resize_labels(labels, shape)


def frontier(setup: Setup) -> Iterator[str]:
    dataset = open_dataset(setup.config(STANFORD_MODELS[0]).data)
    labellers = dict([*_presets(setup), *_peers(setup, dataset)])
    images = [sample.image() for sample in dataset.samples(dataset.test[: setup.image_count])]
    times = side_by_side(labellers, images)
    points = [
        Point(*key, times[key], mean_iou(label, dataset, setup.executor))
        for key, label in labellers.items()
    ]
    _plot(points, path := setup.work / "accuracy-time.png")
    rows = [
        [name, str(size or "native"), f"{ms:.1f}", f"{iou:.1f}"] for name, size, ms, iou in points
    ]
    yield Table(["method", "working size", "ms", "mean IoU"], rows).markdown(
        "Accuracy against time on Stanford, on one thread", [f"The plot is {path}."]
    )


def _presets(setup: Setup) -> Iterator[tuple[tuple[str, int | None], Labeller]]:
    for model in map(setup.model, STANFORD_MODELS):
        key = model.config.preset, model.config.working_size
        yield key, lambda rgb, model=model: model.segment(rgb).labels


def _peers(setup: Setup, dataset: Dataset) -> Iterator[tuple[tuple[str, int], Labeller]]:
    for name, sizes in _SIZES.items():
        for size in sizes:
            yield (peer_class(name).name, size), _peer(name, size, dataset, setup)


def _peer(name: str, size: int, dataset: Dataset, setup: Setup) -> Labeller:
    if name in _SCALE_THEMSELVES:
        probe = peer_class(name)(dataset, setup.executor, working_size=size)
        return lambda rgb: probe.segment(rgb).labels
    peer = peer_class(name)(_Scaled(**vars(dataset), size=size), setup.executor)

    def label(rgb: Array) -> Array:
        small = resize(rgb, working_shape(rgb.shape, size))
        return resize_labels(peer.segment(small).labels, rgb.shape[:2])

    return label


def _plot(points: list[Point], path: Path) -> None:
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylabel="Mean IoU on Stanford Background")
    axes.set_xlabel("Milliseconds for an image, on one thread")
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.grid(alpha=0.3)
    axes.margins(0.08)
    for method in dict.fromkeys(point.method for point in points):
        _, sizes, times, ious = zip(*(p for p in points if p.method == method), strict=True)
        is_ours = len(sizes) == 1
        axes.plot(
            times,
            ious,
            "*" if is_ours else ".-",
            markersize=13 if is_ours else 8,
            label=None if is_ours else method,
            color="black" if is_ours else None,
        )
        for size, *place in zip(sizes, times, ious, strict=True):
            style = {"weight": "bold"} if is_ours else {"size": 8}
            axes.annotate(
                method if is_ours else size, place, (7, 4), textcoords="offset points", **style
            )
    figure.legend(title="Peers, at each\nworking size", loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)
