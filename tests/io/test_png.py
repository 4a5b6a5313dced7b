import io

import cv2
import numpy as np
import pytest
from PIL import Image

from ilcseg.io.png import palette_png


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (700, 501)])
def test_pillow_and_opencv_read_it(shape):
    rng = np.random.default_rng(0)
    indices, palette = rng.integers(0, 256, shape, np.uint8), rng.integers(0, 256, (256, 3), "u1")
    data = palette_png(indices, palette.tobytes())
    Image.open(io.BytesIO(data)).verify()
    np.testing.assert_array_equal(Image.open(io.BytesIO(data)), indices)
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    np.testing.assert_array_equal(bgr[..., ::-1], palette[indices])
