import cv2
import numpy as np
import pytest
from skimage.segmentation import felzenszwalb

from ilcseg.methods.scenes.felzenszwalb import find_regions


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (60, 81)])
@pytest.mark.parametrize(("scale", "sigma", "min_area"), [(100, 0.8, 0.004), (20, 0, 0.05)])
def test_regions_are_those_of_scikit_image(shape, scale, sigma, min_area):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    rgb = cv2.GaussianBlur(noise, (0, 0), 1.5) // 16 * 16  # Flat parts make ties.
    expected = felzenszwalb(rgb, scale, sigma, round(min_area * shape[0] * shape[1]))
    np.testing.assert_array_equal(find_regions(rgb, scale, sigma, min_area), expected)
