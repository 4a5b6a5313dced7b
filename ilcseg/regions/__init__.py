"""From scores on a grid to results that follow the image's edges."""
