import cv2
import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.arrays import VOID
from ilcseg.datasets import open_dataset
from ilcseg.datasets.synthetic import LEGEND, generate, scene
from ilcseg.feedback import Point, update
from ilcseg.methods import config_from_dict
from ilcseg.methods.scenes import training as trainer
from ilcseg.model import Model
from ilcseg.pipeline.fit import fit, job_for
from ilcseg.runtime.executor import Executor

SIZE = (96, 128)
# The camera of this scene mixes up its channels, so the model gets much of it wrong.
RGB, TRUTH = scene(SIZE, np.random.default_rng(99))
RGB = np.ascontiguousarray(RGB[..., [2, 0, 1]])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feedback")
    generate(folder, 10, SIZE)
    labels = [{"name": name} for name in LEGEND.names]
    return {"layout": "folders", "root": str(folder), "labels": labels}


def train(data, kind):
    sections = {"classifier": {"kind": kind}, "regions": {"min_area": 0.002}}
    config = config_from_dict({"preset": "scenes", "data": data} | sections)
    with Executor(1) as executor:
        dataset = open_dataset(config.data)
        job = job_for(config, dataset, executor)
        extracted = trainer.extract(job, {})
        coded = trainer.codebook(job, {"extract": extracted})
        arrays = trainer.train(job, {"extract": extracted, "codebook": coded})
        model = Model(config, dataset.legend, dataset.profile, arrays)
    return model, job, extracted, coded


@pytest.fixture(scope="module", params=["logistic", "naive_bayes"])
def trained(request, data):
    return train(data, request.param)


@pytest.fixture(scope="module")
def model(data):
    return train(data, "logistic")[0]


@pytest.fixture
def give(model, cli, tmp_path, monkeypatch):
    """Runs the command in a folder that holds old.h5 and view.png."""
    monkeypatch.chdir(tmp_path)
    model.save("old.h5")
    Image.fromarray(RGB).save("view.png")
    return lambda *arguments: cli("feedback", "old.h5", "view.png", "-o", "new.h5", *arguments)


def corrections(model):
    """A point in each of the ten largest regions that the model gets wrong."""
    result = model.segment(RGB)
    points = []
    for region in np.argsort(-np.bincount(result.regions.ravel())):
        inside = result.regions == region
        label = np.bincount(TRUTH[inside]).argmax()
        y, x = np.argwhere(inside)[0]
        if result.labels[y, x] != label:
            points.append(Point(int(x), int(y), model.classes[label]))
    return points[:10]


def feedback_labels(model):
    return model.arrays["examples/labels"][model.arrays["examples/trained"][0] :].tolist()


def test_feedback_equals_training_again_with_the_added_regions(trained):
    model, job, extracted, coded = trained
    regions, signatures = model.predictor.signatures(RGB)
    updated, added, labels = model, [], []
    for x, y, label, weight in [(5, 5, 0, 3), (60, 90, 2, 7)]:
        updated = update(updated, RGB, [Point(x, y, model.classes[label])], weight=weight).model
        added += [signatures[regions[y, x]]] * weight
        labels += [label] * weight
    again = trainer.train(
        job,
        {
            "extract": extracted
            | {"labels": np.concatenate([extracted["labels"], np.int16(labels)])},
            "codebook": coded | {"signatures": np.vstack([coded["signatures"], added])},
        },
    )
    retrained = model.changed(arrays=again)
    for name in (name for name in again if not name.startswith("examples/")):
        np.testing.assert_array_equal(updated.arrays[name], again[name])
        assert name == "centres" or not np.array_equal(model.arrays[name], again[name])
    np.testing.assert_array_equal(
        updated.segment(RGB).probabilities, retrained.segment(RGB).probabilities
    )


def test_ten_corrections_improve_another_view(trained):
    model = trained[0]
    points = corrections(model)
    assert len(points) == 10
    # Naive Bayes has one Gaussian for each class, which takes more weight and moves less.
    weight, gain = (30, 0.03) if model.config.classifier.kind == "naive_bayes" else (None, 0.1)
    view = cv2.resize(RGB[6:, 10:], SIZE[::-1])
    truth = cv2.resize(TRUTH[6:, 10:], SIZE[::-1], interpolation=cv2.INTER_NEAREST)
    before, after = (
        (each.segment(view).labels == truth).mean()
        for each in (model, update(model, RGB, points, weight=weight).model)
    )
    assert after > before + gain


def test_later_feedback_on_a_region_replaces_the_earlier(model):
    slip = update(model, RGB, [Point(5, 5, "house")]).model
    mended, direct = (update(m, RGB, [Point(5, 5, "sky")]).model for m in (slip, model))
    assert mended.fingerprint == direct.fingerprint


def test_earlier_feedback_fades_at_the_limit(model, monkeypatch, caplog):
    monkeypatch.setattr(trainer, "MAX_FEEDBACK", 50)
    first = update(model, RGB, [Point(5, 5, "sky")], weight=40).model
    second = update(first, RGB, [Point(60, 90, "water")], weight=30).model
    assert second.arrays["examples/weights"][-3:].tolist() == [1, 20, 30]
    assert "weighs less" in caplog.text


def test_points_fall_on_the_same_regions_of_a_large_photo(model):
    small = cv2.resize(RGB, (320, 240))
    large = small.repeat(3, axis=0).repeat(3, axis=1)
    assert (
        update(model, small, [Point(319, 200, "tree")]).model.fingerprint
        == update(model, large, [Point(959, 601, "tree")]).model.fingerprint
    )


def test_the_command_writes_a_new_model_and_keeps_the_old(give, model, tmp_path):
    old = (tmp_path / "old.h5").read_bytes()
    points = corrections(model)
    outcome = give(*points)
    assert outcome.code == 0, outcome.err
    assert "corrected" in outcome.out
    assert (tmp_path / "old.h5").read_bytes() == old
    assert ilcseg.load("new.h5").fingerprint == update(model, RGB, points).model.fingerprint
    assert "--overwrite" in give(*points).err
    assert give("5,5=sky", "--overwrite").code == 0
    assert "is an input" in give("5,5=sky", "--overwrite", "-o", "old.h5").err


def test_a_partial_mask_in_values_or_colours_marks_its_regions(give, model):
    marks = np.full(SIZE, VOID, np.int16)
    marks[90, 10:100] = 2
    expected = update(model, RGB, marks=marks).model
    assert set(feedback_labels(expected)) == {2}
    painted = np.zeros((*SIZE, 4), np.uint8)
    painted[marks == 2] = (*model.legend.colours[2], 255)
    for mask in (marks.astype(np.uint8), painted):
        Image.fromarray(mask).save("marks.png")
        assert give("--mask", "marks.png", "--overwrite").code == 0
        assert ilcseg.load("new.h5").fingerprint == expected.fingerprint


def test_strokes_on_a_canvas_of_zeros_need_a_word(give):
    mask = np.zeros(SIZE, np.uint8)
    mask[90, 10:100] = 2
    Image.fromarray(mask).save("marks.png")
    assert "--zero" in give("--mask", "marks.png").err
    assert give("--mask", "marks.png", "--zero", "unmarked").code == 0
    assert set(feedback_labels(ilcseg.load("new.h5"))) == {2}
    assert give("--mask", "marks.png", "--zero", "class", "--overwrite").code == 0
    assert 0 in feedback_labels(ilcseg.load("new.h5"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no region is marked"),
        (["5;5=sky"], "not a point"),
        (["5,5=cloud"], "sky, grass"),
        (["5,96=sky"], "outside the image"),
        (["5,5=sky", "5,5=tree"], "one region"),
        (["5,5=sky", "--weight", "999999999999"], "out of range"),
        (["--mask", "small.png"], "its size is 8×8"),
        (["--mask", "blank.png"], "paint with sky 0 or #"),
        (["--mask", "absent.png"], "absent.png"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(give, tmp_path, arguments, message):
    Image.new("L", (8, 8), 1).save("small.png")
    Image.new("L", SIZE[::-1], 255).save("blank.png")
    outcome = give(*arguments)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not (tmp_path / "new.h5").exists()


def test_a_dense_model_is_told_to_train_again(give, data):
    config = config_from_dict({"preset": "fast", "data": data, "features": {"working_size": 64}})
    with Executor(1) as executor:
        fit(config, open_dataset(config.data), executor).save("old.h5")
    outcome = give("5,5=sky")
    assert outcome.code == 2
    assert "ilcseg run" in outcome.err
