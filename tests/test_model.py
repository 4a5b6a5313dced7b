import io
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import ilcseg
from ilcseg import InputError
from ilcseg.io.artifacts import read_artifact, write_artifact
from ilcseg.methods import with_values


@pytest.fixture(scope="module", params=["ilc", "fast", "scenes"])
def model(request, tiny_original):
    return ilcseg.train(tiny_original / f"{request.param}.yaml")


@pytest.fixture(scope="module")
def rgb(tiny_original):
    return ilcseg.read_image(tiny_original / "data/images/000.jpg")


def test_a_saved_or_pickled_model_is_the_same_model(model, rgb, tmp_path):
    model.save(str(tmp_path / "model.h5"))
    expected = model.segment(rgb)
    assert expected.labels.shape == rgb.shape[:2]
    assert len(np.unique(expected.labels)) > 1
    for copy in (ilcseg.load(tmp_path / "model.h5"), pickle.loads(pickle.dumps(model))):
        assert copy.classes == ("sky", "grass", "water", "tree", "house")
        assert (copy.legend, copy.config) == (model.legend, model.config)
        assert copy.fingerprint == model.fingerprint
        np.testing.assert_array_equal(copy.segment(rgb).probabilities, expected.probabilities)


def test_a_model_needs_neither_its_data_nor_its_file(tiny_project, rgb):
    trained = ilcseg.train("ilc.yaml", workdir="work")
    shutil.rmtree("data")
    loaded = ilcseg.load("work/model.h5")
    shutil.rmtree("work")
    np.testing.assert_array_equal(loaded.segment(rgb).labels, trained.segment(rgb).labels)


def test_readers_share_a_file_that_another_holds_open(model, rgb, tmp_path):
    path = tmp_path / "model.h5"
    model.save(path)
    with h5py.File(path), ThreadPoolExecutor(4) as pool:
        for labels in pool.map(lambda _: ilcseg.load(path).segment(rgb).labels, range(4)):
            np.testing.assert_array_equal(labels, model.segment(rgb).labels)


def test_the_fingerprint_follows_all_that_changes_results(model):
    def fingerprint(changes, **profile):
        config = with_values(model.config, changes)
        return ilcseg.Model(
            config, model.legend, replace(model.profile, **profile), model.arrays
        ).fingerprint

    assert fingerprint({"data.root": "moved"}) == model.fingerprint
    key = "regions.scale" if model.config.preset == "scenes" else "regions.balance"
    assert len({model.fingerprint, fingerprint({key: 0.9}), fingerprint({}, white=4095)}) == 3


def test_any_layout_in_memory_and_either_depth_gives_the_same(model, rgb):
    frozen = rgb.copy()
    frozen.flags.writeable = False
    forms = [
        frozen,
        np.asfortranarray(rgb),
        rgb[..., ::-1].copy()[..., ::-1],
        np.dstack([rgb, rgb])[..., :3],
        rgb.astype(np.float32),
        rgb.astype(">i8"),
        rgb * np.uint16(257),
        np.asfortranarray(rgb * np.uint16(257)),
    ]
    for form in forms:
        np.testing.assert_array_equal(model.segment(form).labels, model.segment(rgb).labels)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("photo.jpg", "read_image"),
        (np.zeros(8, np.uint8), r"not \(8,\)"),
        (np.zeros((8, 8, 4), np.uint8), "has 4 bands"),
        (np.zeros((3, 8, 8), np.uint8), "height, width, 3"),
        (np.zeros((0, 8, 3), np.uint8), r"not \(0, 8, 3\)"),
        (np.zeros((8, 8, 3), complex), "not real numbers"),
        (np.linspace(0, 1, 192).reshape(8, 8, 3), "other units"),
        (np.arange(9000, 9192).reshape(8, 8, 3), "other units"),
        (np.broadcast_to(np.uint8(0), (100_000, 100_000, 3)), "megapixels"),
    ],
)
def test_other_input_is_refused(model, image, expected):
    with pytest.raises(InputError, match=expected):
        model.segment(image)


def test_unsound_arrays_under_right_checksums_give_a_message(model, tmp_path):
    path = tmp_path / "model.h5"
    model.save(path)
    saved = read_artifact(path)
    largest = max(saved.arrays, key=lambda name: saved.arrays[name].size)
    without = {name: array for name, array in saved.arrays.items() if name != largest}
    for arrays, meta in [
        (without, saved.meta),
        (without | {largest: saved.arrays[largest].ravel()[:3]}, saved.meta),
        (without | {largest: np.array(0)}, saved.meta),
        (saved.arrays, {}),
        (saved.arrays, saved.meta | {"legend": saved.meta["legend"] | {"values": [0]}}),
    ]:
        write_artifact(path, "model", "", model.config, arrays, meta)
        with pytest.raises(InputError, match=r"model\.h5 is not a sound model"):
            ilcseg.load(path)


def test_a_pickle_names_nothing_of_ours_but_one_function(model):
    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    named = set()
    Recording(io.BytesIO(pickle.dumps(model))).load()
    assert {name for name in named if not name.startswith("numpy")} == {"ilcseg.model._unpickled"}


def test_a_stored_models_fingerprint_stays_as_its_release_had_it():
    frozen = Path(__file__).parent / "frozen/format-1"
    assert ilcseg.load(frozen / "fast.h5").fingerprint == "8e391288ec83a97d"
    assert ilcseg.load(frozen / "scenes.h5").fingerprint == "1ad873e9c884bc53"
