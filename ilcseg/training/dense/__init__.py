"""Training the dense predictor, one module for each stage."""

from ilcseg.training.dense.cascading import cascade
from ilcseg.training.dense.coding import codebook
from ilcseg.training.dense.extracting import extract
from ilcseg.training.dense.fitting import train

__all__ = ["cascade", "codebook", "extract", "train"]
