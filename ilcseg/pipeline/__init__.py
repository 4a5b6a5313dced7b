"""The stages, the work folder that they share, and `run`."""
