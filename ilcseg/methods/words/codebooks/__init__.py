"""Quantizers, from descriptors to visual words."""
