"""How each kind of predictor is learned from a data set."""
