"""Arithmetic on images and labels that belongs to no method."""
