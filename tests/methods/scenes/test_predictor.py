"""The region predictor and its trainer, on generated landscapes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from ilcseg.arrays import VOID
from ilcseg.datasets import open_dataset
from ilcseg.datasets.synthetic import LEGEND, generate, scene
from ilcseg.errors import InputError
from ilcseg.methods import config_from_dict, load_config, with_values
from ilcseg.methods.scenes.predictor import ScenesPredictor
from ilcseg.pipeline.fit import fit
from ilcseg.runtime.executor import Executor

SIZE = (96, 128)
RGB, TRUTH = scene(SIZE, np.random.default_rng(99))
PAPER = {
    "features.histograms": False,
    "features.position": False,
    "features.context": False,
    "classifier.kind": "naive_bayes",
    "classifier.balanced": False,
    "regions.train_on": "labelled",
}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    generate(folder, 10, SIZE)
    labels = [{"name": name} for name in LEGEND.names]
    data = {"layout": "folders", "root": str(folder), "labels": labels}
    base = config_from_dict({"preset": "scenes", "data": data, "features": {"working_size": 128}})

    def train(values=None, relabel=lambda labels: labels, jobs=1, **changes):
        config = with_values(base, values or {})
        dataset = open_dataset(config.data)
        read = dataset.read_labels
        dataset = replace(dataset, read_labels=lambda sample: relabel(read(sample)), **changes)
        with Executor(jobs) as executor:
            return fit(config, dataset, executor)

    return train


@pytest.fixture(scope="module", params=[{}, PAPER], ids=["best", "paper"])
def model(request, train):
    return train(request.param)


def accuracy(model, truth=TRUTH):
    return (model.segment(RGB).labels == truth).mean()


def test_it_labels_whole_regions_of_a_new_scene(model):
    result = model.segment(RGB)
    assert accuracy(model) > (0.85 if model.config.features.context else 0.5)
    np.testing.assert_array_equal(result.labels, result.probabilities.argmax(axis=2))
    np.testing.assert_array_equal(result.probability_rows(7, 30), result.probabilities[7:30])
    for region in range(result.regions.max() + 1):
        assert len(np.unique(result.labels[result.regions == region])) == 1


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2000, 3), (1, 9), (2, 2), (50, 70)])
@pytest.mark.parametrize("fill", [0, 255, None])
def test_odd_images_give_a_mask_of_their_size(model, shape, fill):
    rgb = cv2.resize(RGB, shape[::-1]) if fill is None else np.full((*shape, 3), fill, np.uint8)
    result = model.segment(rgb)
    assert result.labels.shape == result.regions.shape == shape
    np.testing.assert_allclose(result.probabilities.sum(axis=2), 1, atol=1e-5)
    assert result.areas.sum() == pytest.approx(1)


def test_a_large_photo_gives_the_enlarged_result(model):
    large = model.segment(RGB.repeat(5, axis=0).repeat(5, axis=1))
    expected = model.segment(RGB).labels.repeat(5, axis=0).repeat(5, axis=1)
    np.testing.assert_array_equal(large.labels, expected)


def test_native_scale_has_a_lower_limit(train, monkeypatch):
    model = train({"features.working_size": None})
    assert accuracy(model) > 0.85
    with pytest.raises(InputError, match="5 megapixels"):
        model.segment(np.zeros((2001, 2500, 3), np.uint8))
    monkeypatch.setattr(type(model.config.features), "max_pixels", 1000)
    with pytest.raises(InputError, match="working_size"):
        train({"features.working_size": None})


def test_areas_are_free_of_balancing(train):
    rgb = cv2.resize(RGB, (301, 203))
    balanced, plain = (
        train({"classifier.balanced": b}).predictor.predict(rgb) for b in (True, False)
    )
    assert not np.allclose(balanced.probabilities, plain.probabilities)
    expected = plain.probabilities.mean(axis=(0, 1), dtype=float)
    np.testing.assert_allclose(balanced.areas, expected, atol=1e-6)


def test_any_number_of_jobs_gives_the_same_model(train):
    assert train(jobs=1).fingerprint == train(jobs=3).fingerprint


def test_it_learns_two_classes_from_scribbles(train):
    def scribble(labels):
        strokes = np.full_like(labels, VOID)
        strokes[:, 20::40] = labels[:, 20::40] != 0
        return strokes

    legend = replace(LEGEND, names=("sky", "land"), values=(0, 1), colours=LEGEND.colours[:2])
    model = train({"features.working_size": 64}, scribble, legend=legend)
    assert accuracy(model, TRUTH != 0) > 0.93


def test_drawn_regions_take_the_place_of_connected_ones(train):
    halves = np.indices(SIZE)[0] // 48 * 7 - 1
    model = train(PAPER, read_regions=lambda sample: halves)
    assert model.predictor.summary()["training regions"] == 2 * 8


def test_a_class_without_regions_is_named_and_never_given(train, caplog):
    model = train(relabel=lambda labels: np.where(labels == 1, VOID, labels))
    assert "'grass'" in caplog.text
    assert model.segment(RGB).probabilities[..., 1].max() == 0
    assert (model.segment(RGB).labels[TRUTH == 2] == 2).mean() > 0.7


@pytest.mark.parametrize("label", [0, VOID])
def test_fewer_than_two_classes_are_refused(train, label):
    with pytest.raises(InputError, match="two classes"):
        train(relabel=lambda labels: np.full_like(labels, label))


def test_damaged_arrays_are_refused(model):
    own = {n: a for n, a in model.arrays.items() if not n.startswith(("areas/", "trained_on"))}
    for name, array in own.items():
        wrong = [array[:-1], array[None], array.astype(np.complex64)]
        if name != "centres":
            wrong.append(np.full_like(array, np.nan if array.dtype.kind == "f" else -1))
        if name == "examples/labels":
            wrong.append(array + 1)
        for damaged in wrong:
            with pytest.raises(ValueError, match="the array"):
                ScenesPredictor(model.config, model.classes, model.arrays | {name: damaged})


@pytest.mark.parametrize("layout", ["make3d", "stanford"])
def test_the_papers_config_runs_on_both_layouts(layout, tmp_path, cli):
    root = tmp_path / {"make3d": "cvpr10Data", "stanford": "iccv09Data"}[layout]
    generate(root, 5, (48, 64))
    (root / "labels").mkdir()
    for mask in (root / "masks").glob("*.png"):
        classes = np.array([0, 3, 2, 1, 5])[np.asarray(Image.open(mask))]
        np.savetxt(root / "labels" / f"{mask.stem}.regions.txt", classes, "%d")
    if layout == "make3d":
        (root / "trainList.txt").write_text("000\n001\n002\n")
        (root / "evalList.txt").write_text("003\n004\n")
    outcome = cli("run", "scenes", "--data", root, "--workdir", tmp_path / "work")
    assert outcome.code == 0, outcome.err
    assert layout in outcome.out.lower()


def test_both_shipped_configs_use_the_same_regions():
    paper, best = (load_config(name).regions for name in ("scenes", "scenes-best"))
    assert paper.model_copy(update={"train_on": "automatic"}) == best
