"""What `ilc` and `fast` share: grids, descriptors, codebooks and the integral classifier."""
