"""Teaching, with the small `fast` config as its own teacher."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import ilcseg
from ilcseg.datasets import open_dataset
from ilcseg.datasets.copies import pixel_digest
from ilcseg.datasets.synthetic import generate
from ilcseg.errors import InputError
from ilcseg.methods import load_config
from ilcseg.pipeline import labelling

WORK = Path("work/fast")
TEACHER = "{preset: fast, features: {working_size: 64, augment: 0.4}}"


@pytest.fixture(autouse=True)
def project(tiny_project):
    generate(Path("more"), 5, size=(72, 96), seed=1)
    keys = f"  unlabelled: ../more/images\n  teacher: {TEACHER}\n  calibrate_areas: false\n"
    edit("  holdout", f"{keys}  holdout")


def edit(old, new):
    Path("fast.yaml").write_text(Path("fast.yaml").read_text().replace(old, new))


def teaching():
    return json.loads((WORK / "metrics.json").read_text())["teaching"]


def learned(folder, path):
    return (
        int(pixel_digest(path), 16)
        in ilcseg.load(folder / "model.h5").arrays["trained_on"].tolist()
    )


def test_no_scored_image_nor_its_copy_is_learned_and_all_three_are_reported(cli):
    scored = open_dataset(load_config("fast.yaml").data).test[0].image
    Image.open(scored).save("more/images/copy.png")
    shutil.copy("more/images/000.jpg", "more/images/twice.jpg")
    Path("more/images/broken.jpg").write_text("no image")
    outcome = cli("run", "fast.yaml")
    assert outcome.code == 0, outcome.err
    assert "broken.jpg" in outcome.err
    assert teaching()["images"] == 5
    for name in ("plain", "teacher", "student"):
        assert not learned(WORK / "teaching" / name, scored)
        assert learned(WORK / "teaching" / name, Path("more/images/001.jpg")) == (name == "student")
        figure = f"{100 * teaching()[name]['mean_iou']:.1f} for the {name}"
        assert figure in outcome.out
        assert figure in (WORK / "report.html").read_text(encoding="utf-8")
    assert cli("run", "fast.yaml").err == "model: up to date\nsegment: up to date\n"
    assert ilcseg.train("fast.yaml").fingerprint == ilcseg.load(WORK / "model.h5").fingerprint


def test_labelling_resumes_and_keeps_to_its_limit(cli, monkeypatch):
    done, label = [], labelling._label

    def label_two(shared, pair):
        done.append(pair.name)
        if len(done) == 3:
            raise InputError("interrupted")
        return label(shared, pair)

    monkeypatch.setattr(labelling, "_label", label_two)
    edit("holdout: 0.25", "holdout: 0\n  unlabelled_limit: 4")
    assert cli("teach", "fast.yaml", "--jobs", 1).code == 2
    assert cli("run", "fast.yaml", "--jobs", 1).code == 0
    assert (len(done), len(set(done))) == (5, 4)
    assert set(teaching()) == {"images", "delivered", "student"}


def test_a_student_that_is_clearly_worse_is_not_delivered(cli, monkeypatch):
    wrong = labelling.compress(np.full((72, 96), 5, np.uint8))
    monkeypatch.setattr(labelling, "_label", lambda shared, pair: wrong)
    generate(Path("more"), 30, size=(72, 96), seed=1)
    assert "plain model is delivered" in cli("run", "fast.yaml").out
    assert teaching()["delivered"] == "plain"
    assert not learned(WORK, Path("more/images/001.jpg"))


def test_unlabelled_pixels_are_filled_in_and_one_fold_is_scored(cli):
    path = Path("data/masks/001.png")
    mask = np.array(Image.open(path))
    mask[:, 20:] = 255
    Image.fromarray(mask).save(path)
    edit(
        "holdout: 0.25", "folds: 4\n  ignore: [255]\n  always_train: ['001']\n  unlabelled_limit: 1"
    )
    outcome = cli("run", "fast.yaml")
    assert "the first fold" in outcome.out, outcome.err
    assert teaching()["images"] == 2
    stored = [np.array(Image.open(file)) for file in (WORK / "teaching/labels").rglob("*.png")]
    (filled,) = [each for each in stored if np.array_equal(each[:, :20], mask[:, :20] + 1)]
    assert (filled[:, 20:] > 0).mean() > 0.5
    assert all(learned(WORK, image) for image in Path("data/images").iterdir())


def test_an_image_at_another_scale_is_not_taught(tiny_original):
    teacher = ilcseg.train(tiny_original / "fast.yaml", jobs=1)
    teacher.profile = replace(teacher.profile, pixel_sizes=(1e-6,) * 3, extents=(96e-6,) * 3)
    pixels = ilcseg.read_image("more/images/000.jpg")
    for microns, serves in ((1, True), (3, False), (100, False)):
        size = {"resolution": (1 / microns,) * 2, "metadata": {"unit": "um"}}
        tifffile.imwrite("a.tif", pixels, imagej=True, **size)
        found = labelling._examine(teacher, ("a", Path("a.tif")))
        assert (isinstance(found, tuple), "another scale" in str(found)) == (serves, not serves)


def test_with_nothing_to_teach_on_it_says_so(cli):
    outcome = cli("run", "fast.yaml", "--set", "data.unlabelled=data/images")
    assert outcome.code == 2
    assert "no image but the labelled ones" in outcome.err


def test_a_cluster_gives_the_same_model():
    distributed = pytest.importorskip("distributed")
    edit("holdout: 0.25", "holdout: 0\n  unlabelled_limit: 2")
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        there = ilcseg.train("fast.yaml", workdir="work", scheduler=cluster.scheduler_address)
    assert there.fingerprint == ilcseg.train("fast.yaml").fingerprint
