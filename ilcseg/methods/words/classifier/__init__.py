"""From visual words to scores, and how their weights are fitted."""
