"""Models that earlier releases wrote. Never make them again: convert them as they are read."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.io.artifacts import FORMAT_VERSION
from ilcseg.methods import METHODS

FROZEN = Path(__file__).parent / "frozen"


@pytest.mark.parametrize(
    "path", sorted(FROZEN.glob("*/*.h5")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_frozen_model_gives_the_labels_that_it_gave(path):
    expected = np.asarray(Image.open(path.with_suffix(".png")))
    labels = ilcseg.load(path).segment(ilcseg.read_image(path.with_name("image.png"))).labels
    assert len(np.unique(expected)) >= 3
    assert (labels == expected).mean() >= 0.995


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_format_has_a_model_of_each_preset(version):
    paths = (FROZEN / f"format-{version}").glob("*.h5")
    assert {ilcseg.load(path).config.preset for path in paths} == set(METHODS)
