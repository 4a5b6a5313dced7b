"""The pixel step: a small network that sharpens a coarse result, and finds thin structures."""
