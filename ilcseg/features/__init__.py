"""Descriptors: arrays in, arrays out."""
