"""Models that earlier releases wrote. Never make them again: convert them as they are read."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.io.artifacts import FORMAT_VERSION, read_header
from ilcseg.methods import METHODS, config_from_dict
from ilcseg.methods.migration import migrate

FROZEN = Path(__file__).parent / "frozen"
#: The presets that came after a format.
LATER = {1: {"accurate"}}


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
    assert {ilcseg.load(path).config.preset for path in paths} == set(METHODS) - LATER.get(
        version, set()
    )


@pytest.mark.parametrize(("method", "named"), [("fast", "ilc"), ("ilc", "fast")])
def test_the_loss_tells_the_method_of_a_format_1_model(method, named):
    header = read_header(FROZEN / "format-1" / f"{method}.h5")
    mixed = config_from_dict(migrate(header.settings | {"preset": named}, header.format))
    assert mixed == ilcseg.load(FROZEN / "format-1" / f"{method}.h5").config
    assert mixed.preset == method
