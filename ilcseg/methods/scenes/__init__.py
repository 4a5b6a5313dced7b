"""Bouachir et al.'s bag of words on regions."""
