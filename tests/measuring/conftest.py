import cv2
import numpy as np
import pytest


@pytest.fixture
def random_mask():
    """Blobs of three classes, from noise (blur 0) to smooth ones, with some VOID if asked."""

    def make(seed, blur, void=False, shape=(61, 83)):
        noise = np.random.default_rng(seed).random((*shape, 4), np.float32)
        scores = cv2.GaussianBlur(noise, (0, 0), blur) if blur else noise
        if void:
            return (scores.argmax(axis=2) - 1).astype(np.int16)
        return scores[..., :3].argmax(axis=2).astype(np.uint8)

    return make
