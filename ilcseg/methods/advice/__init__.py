"""The settings that `init` chooses, from what the images and their labels show."""
