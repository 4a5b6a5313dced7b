"""The dense predictor: words on a grid, window scores, then refinement along the image's edges."""

from ilcseg.predictors.dense.predictor import DensePredictor

__all__ = ["DensePredictor"]
