"""Segments files, folders and videos into an output folder."""
