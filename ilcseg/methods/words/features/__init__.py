"""Descriptors on a grid."""
