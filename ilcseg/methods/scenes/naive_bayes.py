"""Gaussian naive Bayes on region signatures (Bouachir et al., section III)."""

import numpy as np

from ilcseg.arrays import Array, Arrays

# For a feature that is constant over all training regions, which then favours no class.
_LEAST_VARIANCE = 1e-12


def fit_naive_bayes(signatures: Array, labels: Array, variance_floor: float) -> Arrays:
    """`means` and `variances`, (classes, features), for the labels that occur, in their order.

    No variance is below `variance_floor` times that feature's variance over all classes.
    """
    members = [signatures[labels == label] for label in np.unique(labels)]
    floor = np.maximum(variance_floor * signatures.var(axis=0), _LEAST_VARIANCE)
    return {
        "means": np.stack([rows.mean(axis=0) for rows in members]),
        "variances": np.stack([np.maximum(rows.var(axis=0), floor) for rows in members]),
    }


def log_joint(signatures: Array, means: Array, variances: Array, priors: Array) -> Array:
    """The logarithm of equation 3, (regions, classes), with equation 4 as each density."""
    squared = [
        (signatures - mean) ** 2 @ (1 / variance)
        for mean, variance in zip(means, variances, strict=True)
    ]
    log_scales = np.log(2 * np.pi * variances).sum(axis=1)
    return np.asarray(np.log(priors) - (np.column_stack(squared) + log_scales) / 2)
