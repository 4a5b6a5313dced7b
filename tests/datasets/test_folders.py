"""The `folders` layout under hand-written configs. The tests of `init` cover the rest."""

import pickle

import numpy as np
import pytest
from PIL import Image

from ilcseg.datasets import open_dataset
from ilcseg.datasets.synthetic import LEGEND, generate, scene
from ilcseg.errors import InputError
from ilcseg.methods import load_config

LABELS = [{"name": name} for name in LEGEND.names]


def load(root, **keys):
    config = load_config({"data": {"layout": "folders", "labels": LABELS, **keys}}, data=root)
    return open_dataset(config.data)


@pytest.fixture
def root(tmp_path):
    generate(tmp_path, 10, (48, 64))
    return tmp_path


def test_generated_scenes_are_seeded_varied_and_have_every_class():
    first, again, other = (scene((96, 128), np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first[0], again[0])
    assert (first[1] != other[1]).mean() > 0.1
    assert np.unique(first[1]).tolist() == list(LEGEND.values)


def test_names_alone_are_enough(root):
    dataset = pickle.loads(pickle.dumps(load(root)))
    assert [sample.name for sample in dataset.test] == ["000", "005"]
    expected = scene((48, 64), np.random.default_rng([0, 5]))[1]
    assert np.array_equal(dataset.read(dataset.test[1])[1], expected)


def test_a_value_outside_the_config_is_named(root):
    with pytest.raises(InputError, match=r"001\.png: unknown value 4 at x="):
        load(root, labels=LABELS[:4])


def test_a_class_that_no_training_mask_has_is_named(root, caplog):
    dataset = load(root, labels=[*LABELS, {"name": "boat"}])
    assert "No training mask has the class 'boat'" in caplog.text
    assert "'boat'" in dataset.description
    assert "No training mask" not in load(root).description


def test_transparent_pixels_are_left_out_with_the_background(root):
    painted = np.zeros((48, 64, 4), np.uint8)
    painted[:10], painted[10:20] = (255, 0, 0, 255), (0, 0, 255, 255)
    for path in root.glob("masks/*.png"):
        Image.fromarray(painted).save(path)
    labels = [{"name": "red", "colour": "#ff0000"}, {"name": "blue", "colour": "#0000ff"}]
    dataset = load(root, labels=labels, mask_kind="colour", ignore=["#000000"])
    assert dataset.read(dataset.test[0])[1][[0, 10, 20], 0].tolist() == [0, 1, -1]


def test_a_folder_may_start_with_a_tilde(root):
    (root / "masks").rename(root / "~masks")
    assert len(load(root, masks="~masks").train) == 8


def test_an_empty_test_image_is_named_on_opening(root):
    (root / "images/005.jpg").write_bytes(b"")
    with pytest.raises(InputError, match=r"005\.jpg: the file is empty"):
        load(root)


def test_white_is_found_when_the_config_has_none(root):
    (root / "images/001.jpg").unlink()
    Image.fromarray(np.full((48, 64), 3000, np.uint16)).save(root / "images/001.png")
    assert load(root).profile.white == 4095


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"labels": [*LABELS, {"name": "sky"}]}, "'sky' is given twice"),
        ({"ignore": [1]}, "1 is given twice"),
        ({"ignore": ["#ff0000"]}, "for colour masks"),
        ({"mask_kind": "colour"}, "needs a `colour`"),
        ({"folds": 3, "test_list": "a.txt"}, "only one of"),
        ({"test_images": "a"}, "go together"),
        ({"layout": "voc2007"}, "for the layout folders"),
        ({"holdout_by": "subfolder"}, "no two subfolders"),
        ({"labels": []}, "at least two"),
    ],
)
def test_keys_that_contradict_each_other(root, keys, message):
    with pytest.raises(InputError, match=message):
        load(root, **keys)
