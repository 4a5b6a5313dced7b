"""The preset `accurate`: a small head on a frozen, pretrained vision transformer."""
