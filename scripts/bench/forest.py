"""Random forests on each pixel's filter responses: scikit-image's recipe, and ilastik's."""

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

from bench.filters import filter_bank
from bench.peer import SAMPLES, PeerSegmentation, sample_features, sample_weights
from ilcseg.arrays import Array
from ilcseg.datasets.dataset import Dataset
from ilcseg.runtime.executor import Executor


def _describe(rgb: Array) -> Array:
    features = multiscale_basic_features(
        rgb, edges=False, sigma_min=1, sigma_max=16, workers=1, channel_axis=-1
    )
    return np.asarray(features)


class Forest:
    name = "scikit-image forest"
    describe = staticmethod(_describe)
    samples, tree_samples, trees, depth = SAMPLES, 50_000, 50, 10

    def __init__(self, dataset: Dataset, executor: Executor, balance: float = 0) -> None:
        features, labels = sample_features(dataset, self.describe, executor, self.samples)
        self.n_classes = len(dataset.legend.names)
        self.forest = RandomForestClassifier(
            self.trees,
            max_depth=self.depth,
            max_samples=min(self.tree_samples, len(labels)),
            random_state=0,
            n_jobs=executor.jobs,
        )
        self.forest.fit(features, labels, sample_weights(labels, balance))
        self.forest.set_params(n_jobs=1)

    def segment(self, rgb: Array) -> "Votes":
        features = self.describe(rgb)
        votes = self.forest.predict_proba(features.reshape(-1, features.shape[2]))
        return Votes(votes.reshape(*rgb.shape[:2], -1), self.forest.classes_, self.n_classes)


class FilterForest(Forest):
    name = "filter forest"
    describe = staticmethod(filter_bank)
    samples, tree_samples, trees, depth = 100_000, 25_000, 100, None


class Votes(PeerSegmentation):
    def __init__(self, votes: Array, learned: Array, n_classes: int) -> None:
        self._votes, self._learned, self._n_classes = votes, learned, n_classes
        self.labels = learned.astype(np.uint8)[votes.argmax(axis=2)]

    def probability_rows(self, top: int, bottom: int) -> Array:
        votes = self._votes[top:bottom]
        rows = np.zeros((*votes.shape[:2], self._n_classes), np.float32)
        rows[..., self._learned] = votes
        return rows
