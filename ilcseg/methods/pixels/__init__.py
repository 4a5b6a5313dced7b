"""From probabilities on a grid to results for each pixel."""
