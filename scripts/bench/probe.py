"""The ResNet-18 peer: a linear softmax head on a frozen network's features, at stride 8."""

import warnings
from functools import cache

import cv2
import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from bench.peer import SAMPLES, PeerSegmentation, sample_features, sample_weights
from bench.resnet import open_backbone
from ilcseg.arrays import Array
from ilcseg.datasets.dataset import Dataset
from ilcseg.imaging.resizing import resize, working_shape
from ilcseg.runtime.executor import Executor

# Call it before timing the training, which should not include a download.
backbone = cache(open_backbone)

_NEVER = -1e4


class Probe:
    name = "ResNet-18 probe"
    prepare = staticmethod(backbone)

    def __init__(
        self,
        dataset: Dataset,
        executor: Executor,
        balance: float = 0,
        working_size: int | None = None,
        samples: int = SAMPLES,
    ) -> None:
        self.working_size = working_size
        self.prepare()
        features, labels = sample_features(
            dataset, lambda rgb: self.features(rgb).transpose(1, 2, 0), executor, samples
        )
        scaler = StandardScaler(copy=False)
        head = LogisticRegression(C=0.01, tol=1e-3)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            head.fit(scaler.fit_transform(features), labels, sample_weights(labels, balance))
        # With two classes, scikit-learn gives the second one's weights alone.
        learned = head.classes_[-len(head.coef_) :]
        self.weights = np.zeros((len(dataset.legend.names), features.shape[1]), np.float32)
        self.weights[learned] = head.coef_ / scaler.scale_
        self.bias = np.full(len(self.weights), _NEVER, np.float32)
        self.bias[head.classes_] = 0
        self.bias[learned] = head.intercept_ - self.weights[learned] @ scaler.mean_

    def features(self, rgb: Array) -> Array:
        """(channels, rows, columns)."""
        return backbone()([resize(rgb, working_shape(rgb.shape, self.working_size))[None]])[0]

    def segment(self, rgb: Array) -> "Logits":
        features = self.features(rgb)
        logits = self.weights @ features.reshape(len(features), -1) + self.bias[:, None]
        return Logits(logits.reshape(-1, *features.shape[1:]), rgb.shape[1::-1])


class Logits(PeerSegmentation):
    def __init__(self, logits: Array, size: tuple[int, ...]) -> None:
        # Plane by plane is several times faster than numpy's argmax over the classes.
        self._planes = [cv2.resize(plane, size) for plane in logits]
        best = self._planes[0].copy()
        self.labels = np.zeros(best.shape, np.uint8)
        for k, plane in enumerate(self._planes[1:], 1):
            np.maximum(self.labels, (plane > best) * np.uint8(k), out=self.labels)
            np.maximum(best, plane, out=best)

    def probability_rows(self, top: int, bottom: int) -> Array:
        planes = softmax(np.stack([plane[top:bottom] for plane in self._planes]), axis=0)
        return np.ascontiguousarray(planes.transpose(1, 2, 0))
