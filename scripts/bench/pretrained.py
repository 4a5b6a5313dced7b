"""The section that sets `accurate` beside the DINOv2 probe."""

import time
from collections.abc import Iterator

import numpy as np

from bench.dinov2 import Dinov2Probe, in_whole_patches, tokens
from bench.peer import SAMPLES
from bench.results import Ratio, ratio_table, side_by_side
from bench.setup import PEER_IMAGES, Setup, spread_subset
from ilcseg.arrays import Array
from ilcseg.datasets import open_dataset
from ilcseg.methods import load_config
from ilcseg.methods.accurate import weights
from ilcseg.methods.accurate.network import Network
from ilcseg.pipeline.fit import fit
from ilcseg.runtime.executor import Executor

# So that a part of a set costs its share of the whole.
_IN_PROPORTION = {"features.augment": 0, "classifier.min_steps": 1}
_LEAST_COSINE = 0.98


def dinov2(setup: Setup) -> Iterator[str]:
    config = load_config("voc2007-accurate", _IN_PROPORTION, setup.data)
    dataset = spread_subset(open_dataset(config.data), PEER_IMAGES)
    images = [sample.image() for sample in dataset.samples(dataset.test[: setup.image_count])]
    contestants = {
        "probe": Dinov2Probe(dataset, setup.executor).segment,
        "accurate": fit(config, dataset, setup.executor).segment,
    }
    times = side_by_side(contestants, images)
    yield ratio_table(
        "The accurate preset against the DINOv2 probe in torch, on one thread",
        [Ratio("probe / accurate, a VOC2007 image", *times.values(), "ms", 3, 5), _training(setup)],
        f"The probe works at 448 pixels, and accurate at {config.working_size}. At one size, the "
        f"mean cosine of our int8 tokens with transformers' is {_agreement(images[:3]):.3f}.",
    )


def _training(setup: Setup) -> Ratio:
    config = load_config("stanford-accurate", _IN_PROPORTION, setup.stanford)
    whole = open_dataset(config.data)
    part = spread_subset(whole, setup.training_images)
    with Executor(1) as executor:
        start = time.perf_counter()
        Dinov2Probe(part, executor, samples=SAMPLES * len(part.train) // len(whole.train))
        middle = time.perf_counter()
        fit(config, part, executor)
        end = time.perf_counter()
    name = f"probe / accurate, training on {len(part.train)} Stanford images"
    return Ratio(name, middle - start, end - middle, "s", 2, 4)


def _agreement(images: list[Array]) -> float:
    network, cosines = Network(weights.quantize(weights.pretrained(), 12), (12,)), []
    for rgb in (in_whole_patches(image, 392) for image in images):
        ours, theirs = network.tokens(rgb), tokens(rgb)
        lengths = np.linalg.norm(ours, axis=2) * np.linalg.norm(theirs, axis=2)
        cosines.append(np.mean(np.vecdot(ours, theirs) / lengths))
    if min(cosines) < _LEAST_COSINE:
        raise AssertionError(f"our tokens are not transformers': the cosines are {cosines}")
    return float(np.mean(cosines))
