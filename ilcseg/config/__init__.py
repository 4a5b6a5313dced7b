"""Reading and checking configs, and the `data` section that all methods share."""
