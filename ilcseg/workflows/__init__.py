"""What combines stages or uses a model."""
