"""Aldavert et al.'s Integral Linear Classifier."""
