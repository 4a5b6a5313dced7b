"""Images, masks and HDF5 artifacts."""
