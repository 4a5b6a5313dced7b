"""L2-regularised logistic regression on explicit features, by LIBLINEAR."""

import numpy as np
from liblinear import liblinearutil
from scipy.sparse import csr_matrix

from ilcseg.arrays import Array


def fit_logistic(
    features: csr_matrix,
    positive: Array,
    cost: float,
    positive_weight: float = 1.0,
    tolerance: float = 0.01,
) -> tuple[Array, float]:
    """The weights and bias that minimise ½‖w‖² + cost · Σ loss. The bias is not penalised.

    Both kinds of sample must be present.
    """
    problem = liblinearutil.problem(np.where(positive, 1.0, -1.0), features)
    options = f"-s 0 -c {cost!r} -w1 {positive_weight!r} -e {tolerance!r} -B 1 -R -q"
    weights, bias = liblinearutil.train(problem, options).get_decfun()
    return np.asarray(weights), float(bias)
