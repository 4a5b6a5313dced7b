"""Our extension of `ilc`, with colour, context and joint training."""
