"""From samples to the word maps that a classifier learns from."""
