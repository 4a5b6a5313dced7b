"""Semantic segmentation on a CPU with the Integral Linear Classifier."""
