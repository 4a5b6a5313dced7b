"""The two ways from an image to labels: dense windows, or whole regions."""
