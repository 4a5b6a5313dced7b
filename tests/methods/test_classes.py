import numpy as np
import pytest

import ilcseg


def with_classes(count):
    """The five classes that the masks have come last."""
    labels = [{"name": f"class {n}", "value": count - 1 - n} for n in range(count)]
    return {"data.labels": labels}


def test_the_last_of_256_classes_can_be_given(tiny_original):
    model = ilcseg.train(tiny_original / "fast.yaml", overrides=with_classes(256))
    result = model.segment(ilcseg.read_image(min((tiny_original / "data/images").iterdir())))
    np.testing.assert_array_equal(result.labels, result.probabilities.argmax(axis=2))
    assert (result.labels == 255).any()


@pytest.mark.parametrize("preset", ["fast", "ilc", "scenes"])
def test_more_classes_than_labels_hold_are_refused(tiny_original, preset):
    with pytest.raises(ilcseg.InputError, match=r"257 classes.*256 at most"):
        ilcseg.train(tiny_original / f"{preset}.yaml", overrides=with_classes(257))
