"""`ilcseg.fit`."""

import numpy as np
import pytest

import ilcseg
from ilcseg import fit

QUICK = {
    "features.working_size": 160,
    "features.augment": 0,
    "classifier.min_steps": 200,
    "data.calibrate_areas": False,
}
TRUTH = np.zeros((3, 40, 48), np.uint8)
for place, mask in enumerate(TRUTH):
    mask[5:25, 5 + 4 * place : 25 + 4 * place], mask[30:] = 1, 2
OBJECT = TRUTH % 2
IMAGES = np.random.default_rng(0).normal(-20, 0.3, (3, 40, 48, 5))
IMAGES[..., 3] += 3 * TRUTH


def test_a_model_learns_from_arrays_and_segments_them(tmp_path):
    model = fit(IMAGES, TRUTH, classes=["soil", "leaf", "pot"], overrides=QUICK, jobs=1)
    model.save(tmp_path / "model.h5")
    model = ilcseg.load(tmp_path / "model.h5")
    assert (model.classes, model.config.working_size) == (("soil", "leaf", "pot"), 160)
    assert (model.segment(IMAGES[0]).labels == TRUTH[0]).mean() > 0.9


@pytest.fixture
def taught(monkeypatch):
    """The classes and the labels that training would get."""

    def stop(job, digests):
        raise StopIteration(job.classes, np.array([s.labels() for s in job.samples]))

    def run(images, masks, **options):
        with pytest.raises(StopIteration) as stopped:
            fit(images, masks, jobs=1, **options)
        return stopped.value.args

    monkeypatch.setattr("ilcseg.survey.arrays.fit_job", stop)
    return run


SIGNED = TRUTH.astype(int)


@pytest.mark.parametrize(
    ("masks", "options", "names", "labels"),
    [
        (list(TRUTH), {}, "background class_1 class_2", TRUTH),
        (OBJECT > 0, {}, "background object", OBJECT),
        (OBJECT * 255, {}, "background object", OBJECT),
        (OBJECT * 255, {"classes": ("a", "b")}, "a b", OBJECT),
        ([OBJECT[0] * 255, *OBJECT[1:]], {"classes": ("a", "b")}, "a b", OBJECT),
        (TRUTH - np.uint8(1), {}, "background object", SIGNED - 1),
        (SIGNED - 1.0, {"classes": ["a", "b"]}, "a b", SIGNED - 1),
        (TRUTH, {"ignore": 0, "classes": ["a", "b"]}, "a b", SIGNED - 1),
        (TRUTH, {"ignore": [0], "classes": ["-", "a", "b"]}, "a b", SIGNED - 1),
        (TRUTH * 7, {"classes": {14: "c", 0: "a", 7: "b"}}, "a b c", TRUTH),
        (OBJECT * 2, {"classes": ["a", "b", "c"]}, "a b c", OBJECT * 2),
        (np.array([0, 1, 255])[TRUTH], {"ignore": None}, "background class_1 class_255", TRUTH),
    ],
)
def test_values_become_classes(taught, masks, options, names, labels):
    classes, found = taught(IMAGES, masks, **options)
    assert classes == tuple(names.split())
    assert np.array_equal(found, labels)


def test_one_image_needs_no_list_and_its_nodata_is_unlabelled(taught):
    image = IMAGES[0, ..., 3].copy()
    image[:3] = np.nan
    assert np.array_equal(taught(image, TRUTH[0])[1][0], np.where(np.isnan(image), -1, SIGNED[0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": "photos/"}, "images: give a list of numpy arrays"),
        ({"masks": []}, "masks: give a list"),
        ({"masks": TRUTH[:2]}, "3 images and 2 masks"),
        ({"images": IMAGES.transpose(0, 3, 1, 2)}, "with any bands last"),
        ({"images": [IMAGES[0, ..., :2], *IMAGES[1:]]}, r"images\[0\]: has 2 bands"),
        ({"images": IMAGES.astype(complex)}, "not real numbers"),
        ({"masks": TRUTH / 2}, "not whole numbers"),
        ({"masks": TRUTH * 0}, "single class"),
        ({"classes": "abc"}, "classes: give two names"),
        ({"classes": 3}, "classes: give two names"),
        ({"classes": ["a", "a", "b"]}, "each once"),
        ({"classes": ["a", "b"]}, "value 2 has no name"),
        ({"ignore": "none"}, "ignore: give"),
        ({"preset": "quick"}, "`preset` should be one of"),
        ({"preset": "ilc"}, "bands"),
        ({"overrides": ["a=1"]}, "overrides: give a dict"),
        ({"overrides": {"features.size": 1}}, "features.size"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ilcseg.InputError, match=message):
        fit(**{"images": IMAGES, "masks": TRUTH, "jobs": 1} | arguments)


@pytest.mark.parametrize("channels", [1, 3])
def test_one_mask_with_channels_is_not_a_stack_of_rows(taught, channels):
    mask = np.repeat(TRUTH[0, ..., None], channels, axis=2)
    assert np.array_equal(taught(IMAGES[0, ..., :3], mask)[1], TRUTH[:1])
