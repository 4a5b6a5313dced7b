"""Accuracy from a few training images, with whole masks and with simulated scribbles.

Each figure is the mean over random draws of the training images, on the whole test split.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from bench.draws import DrawsParser
from bench.peer import score
from bench.probe import Probe, backbone
from bench.scribbles import WIDTH, scribble

from ilcseg.arrays import VOID, Array
from ilcseg.datasets import open_dataset
from ilcseg.datasets.dataset import Dataset
from ilcseg.evaluation.table import Table
from ilcseg.methods.protocol import Config, Segmentation
from ilcseg.pipeline.fit import fit
from ilcseg.runtime.executor import Executor

Learner = Callable[[Dataset], Callable[[Array], Segmentation]]


def draw(whole: Dataset, count: int, scribbled: bool, seed: int) -> tuple[Dataset, float]:
    """A smaller training set, and the share of its pixels that are labelled."""
    rng = np.random.default_rng(seed)
    train = tuple(whole.train[n] for n in sorted(rng.permutation(len(whole.train))[:count]))
    labels = {sample: whole.read_labels(sample) for sample in train}
    if scribbled:
        labels = {sample: scribble(mask, rng) for sample, mask in labels.items()}
    share = float(np.mean([(mask != VOID).mean() for mask in labels.values()]))
    return replace(whole, train=train, read_labels=labels.__getitem__, read_regions=None), share


def rows(config: Config, arguments: argparse.Namespace, executor: Executor) -> Iterator[list[str]]:
    whole = open_dataset(config.data)
    learners: dict[str, Learner] = {"ilcseg": lambda data: fit(config, data, executor).predict}
    if arguments.probe:
        backbone()
        learners[Probe.name] = lambda data: Probe(data, executor).segment
    for scribbled, count, name in product((False, True), arguments.counts, learners):
        trials = []
        for seed in range(arguments.draws):
            dataset, share = draw(whole, count, scribbled, seed)
            start = time.perf_counter()
            segment = learners[name](dataset)
            seconds = time.perf_counter() - start
            metrics = score(segment, whole, executor)
            trials.append(
                [100 * share, 100 * metrics.pixel_accuracy, 100 * metrics.mean_iou, seconds]
            )
        labelled, accuracy, iou, times = np.transpose(trials)
        yield [
            name,
            "scribbles" if scribbled else "whole masks",
            str(len(dataset.train)),
            f"{labelled.mean():.1f}",
            *(f"{v.mean():.1f} ({v.min():.1f} to {v.max():.1f})" for v in (accuracy, iou)),
            f"{np.median(times):.1f}",
        ]


def report(config: Config, arguments: argparse.Namespace, executor: Executor) -> str:
    body = list(rows(config, arguments, executor))
    header = ["method", "labels", "images", "% labelled", "pixel accuracy", "mean IoU", "seconds"]
    notes = [
        f"Means and ranges over {arguments.draws} random draws, and the median time to train on "
        f"{executor.jobs} threads. Scribbles are simulated: a straight stroke {WIDTH} pixels wide "
        "between two random points in each sizeable patch of a class.",
        open_dataset(config.data).description,
    ]
    return Table(header, body, names=2).markdown("Accuracy from few labels, in percent", notes)


def main() -> None:
    parser = DrawsParser(__doc__, draws=3)
    add = parser.add_argument
    add("--counts", type=int, nargs="+", default=[5, 20, 100], help="default: 5 20 100")
    add("--probe", action="store_true", help="train the ResNet-18 probe on the same labels too")
    parser.run(report)


if __name__ == "__main__":
    main()
