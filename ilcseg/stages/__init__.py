"""One module for each stage: config in, artifact out."""
