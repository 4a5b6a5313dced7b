"""Logistic regression on region signatures, each class against the rest.

It works on square roots: a signature is mostly histograms, and the root evens out their noise.
"""

import numpy as np
from scipy.sparse import csr_matrix

from ilcseg.arrays import Array, Arrays

_TOLERANCE = 0.001


def fit_one_against_rest(signatures: Array, labels: Array, cost: float) -> Arrays:
    """`weights` (classes, features) and `biases`, for the labels that occur, in their order."""
    # Prediction has no need of liblinear, so it does not wait for the import.
    from ilcseg.methods.liblinear import fit_logistic

    roots = np.sqrt(signatures)
    # Centring leaves the optimum where it is, and the solver reaches it in far fewer steps.
    centre = roots.mean(axis=0)
    roots -= centre
    features = csr_matrix(roots)
    # One class at a time, as each takes its own copy of the features, at 16 bytes a value.
    fits = [
        fit_logistic(features, labels == label, cost, tolerance=_TOLERANCE)
        for label in np.unique(labels)
    ]
    weights, biases = map(np.array, zip(*fits, strict=True))
    return {"weights": weights, "biases": biases - weights @ centre}


def log_posterior(signatures: Array, weights: Array, biases: Array) -> Array:
    """(regions, classes): the logarithm of each class's probability against the rest."""
    return np.asarray(-np.logaddexp(0, -(np.sqrt(signatures) @ weights.T + biases)))
