"""What follows from a segmentation: objects, outlines, and the model's doubt.

Labels here are (H, W) class indices: uint8, or int16 with VOID where the image has no data.
"""
