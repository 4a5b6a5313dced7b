"""Whether `--review` finds the images with errors, and whether those teach more than random ones.

A model learns from a few random training images, and reviews the others. It is then trained again
with more images, chosen in each way, and scored on the test split.
"""

import argparse
from dataclasses import replace

import numpy as np
from bench.draws import DrawsParser
from scipy.stats import spearmanr

from ilcseg.arrays import VOID
from ilcseg.datasets import open_dataset
from ilcseg.datasets.dataset import Dataset
from ilcseg.evaluation.table import Table
from ilcseg.measuring.doubt import choose, doubt, look
from ilcseg.methods.protocol import Config
from ilcseg.model import Model
from ilcseg.pipeline.fit import fit
from ilcseg.runtime.executor import Executor
from ilcseg.samples import Sample


def judge(model: Model, sample: Sample) -> tuple[float, float, list[float], np.ndarray]:
    """An image's doubt, error, look and confusion matrix."""
    picture, truth, classes = sample.image(), sample.labels(), len(model.classes)
    result, known = model.predict(picture), truth != VOID
    pairs = truth[known].astype(int) * classes + result.labels[known]
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    error = 1 - confusion.trace() / max(confusion.sum(), 1)
    return doubt(result), error, look(picture, result.labels, classes), confusion


def trial(
    config: Config, whole: Dataset, count: int, seed: int, executor: Executor
) -> dict[str, float]:
    shuffled = [whole.train[n] for n in np.random.default_rng(seed).permutation(len(whole.train))]
    first, pool = shuffled[:count], shuffled[count:]

    def trained(more: list[int]) -> Model:
        return fit(config, replace(whole, train=(*first, *(pool[n] for n in more))), executor)

    judged = executor.map(judge, whole.samples(pool), trained([]))
    doubts, errors, looks, _ = zip(*judged, strict=True)
    figures = {"rank correlation of doubt and error": float(spearmanr(doubts, errors).statistic)}
    for way, more in {"random": [*range(count)], "review": choose(doubts, looks, count)}.items():
        judged = executor.map(judge, whole.samples(whole.test), trained(more))
        confusion = sum(each[-1] for each in judged)
        right = confusion.diagonal()
        unions = confusion.sum(axis=0) + confusion.sum(axis=1) - right
        figures[f"{way}: pixel accuracy"] = 100 * right.sum() / confusion.sum()
        figures[f"{way}: mean IoU"] = 100 * np.mean(right[unions > 0] / unions[unions > 0])
    return figures


def report(config: Config, arguments: argparse.Namespace, executor: Executor) -> str:
    whole, draws = open_dataset(config.data), range(arguments.draws)
    trials = [trial(config, whole, arguments.count, seed, executor) for seed in draws]
    rows = []
    for name in trials[0]:
        values = [figures[name] for figures in trials]
        rows.append([name, *(f"{value:.3g}" for value in (np.mean(values), *values))])
    title = f"{arguments.count} random images, and {arguments.count} more"
    header = ["", "mean", *(f"draw {seed + 1}" for seed in draws)]
    return Table(header, rows).markdown(title, [whole.description])


def main() -> None:
    parser = DrawsParser(__doc__, draws=5)
    add = parser.add_argument
    add("--count", type=int, default=10, help="images at first, and added (default: 10)")
    parser.run(report)


if __name__ == "__main__":
    main()
