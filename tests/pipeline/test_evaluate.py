"""The stages `segment` and `evaluate`, which are only seen through each other."""

import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix

import ilcseg
from ilcseg.arrays import VOID
from ilcseg.datasets import open_dataset
from ilcseg.evaluation.predictions import read_prediction
from ilcseg.io.artifacts import read_artifact
from ilcseg.methods import load_config
from ilcseg.pipeline import segment as stage

pytestmark = pytest.mark.usefixtures("tiny_project")

WORK = Path("work/scenes")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


def figures():
    return json.loads((WORK / "metrics.json").read_text())


def test_the_figures_are_those_of_the_saved_model(cli):
    outcome = cli("run", "scenes.yaml")
    model = ilcseg.load(WORK / "model.h5")
    dataset = open_dataset(load_config("scenes.yaml").data)
    stored = read_artifact(WORK / "segment.h5").arrays
    expected = 0
    for index, sample in enumerate(dataset.test):
        rgb, truth = dataset.read(sample)
        labels = model.segment(rgb).labels
        assert np.array_equal(read_prediction(stored, index), labels)
        known = truth != VOID
        expected += confusion_matrix(truth[known], labels[known], labels=range(5))
    assert figures()["confusion"] == expected.tolist()
    assert f"pixel accuracy {100 * expected.trace() / expected.sum():.1f}," in outcome.out
    assert f"{figures()['regions_per_image']:.1f} regions" in outcome.out


def test_each_fold_is_scored_by_a_model_that_never_saw_it(cli, monkeypatch):
    fitted, fit = [], stage.fit

    def spy(config, dataset, executor):
        fitted.append(dataset)
        return fit(config, dataset, executor)

    monkeypatch.setattr(stage, "fit", spy)
    config = Path("scenes.yaml")
    config.write_text(config.read_text().replace("holdout: 0.25", "folds: 3"))
    assert cli("run", config).code == 0
    assert len(fitted) == 3
    for dataset in fitted:
        assert len(dataset.train) + len(dataset.test) == len({*dataset.train, *dataset.test}) == 8
    assert figures()["images"] == 8
    assert np.sum(figures()["confusion"]) == 8 * 72 * 96


def test_the_report_stands_alone_and_keeps_names_as_text(cli):
    name = "<i>sky</i> & $x$"
    config = Path("scenes.yaml")
    config.write_text(config.read_text().replace("name: sky", f"name: '{name}'"))
    Path("data/masks/labelmap.txt").unlink()
    assert cli("run", config).code == 0
    page = Page(WORK / "report.html")
    assert name in page.texts
    assert not {"i", "script"} & set(page.tags)
    assert page.tags.count("img") == 3 * figures()["images"]
    assert all(address.startswith("data:") for address in page.addresses)
    present = [value for value in figures()["precision_at_eer"].values() if value is not None]
    dots = re.findall(r'<circle cx="([\d.]+)"', (WORK / "report.html").read_text(encoding="utf-8"))
    assert list(map(float, dots)) == pytest.approx(100 * np.array(present), abs=0.051)


def test_evaluate_alone_names_the_stage_that_it_needs(cli):
    outcome = cli("evaluate", "scenes.yaml")
    assert outcome.code == 2
    assert "ilcseg segment" in outcome.err


def test_any_model_is_scored_on_any_images_and_knows_those_it_learned(cli):
    cli("run", "scenes.yaml")
    model, before = WORK / "model.h5", (WORK / "model.h5").read_bytes()
    for path in sorted(Path("data/images").iterdir()):
        Image.open(path).save(path.with_suffix(".png"))
        path.unlink()
    outcome = cli("evaluate", model, "data/images", "data/masks", "-o", "out")
    assert "trained on 6 of these 8 images" in outcome.out, outcome.err
    assert json.loads(Path("out/metrics.json").read_text())["trained_on"] == 6
    rows = Path("out/per-image.csv").read_text().splitlines()
    assert set((WORK / "per-image.csv").read_text().splitlines()) < set(rows)
    assert model.read_bytes() == before

    Path("out/report.html").write_text("mine")
    assert cli("evaluate", model, "data/images", "data/masks", "-o", "out").code == 2
    assert "IMAGES LABELS -o OUT" in cli("evaluate", model).err


def test_the_delivered_model_learns_the_held_out_images_after_they_are_scored(cli):
    before = cli("run", "scenes.yaml", "--set", "data.learn_holdout=false"), figures()
    assert len(ilcseg.load(WORK / "model.h5").arrays["trained_on"]) == 6
    after = cli("run", "scenes.yaml", "--set", "data.learn_holdout=true"), figures()
    model = ilcseg.load(WORK / "model.h5")
    assert len(model.arrays["trained_on"]) == 8
    assert after[1]["confusion"] == before[1]["confusion"]
    assert ["from before" in each[0].out for each in (before, after)] == [False, True]
    again = ilcseg.train("scenes.yaml", overrides={"data.learn_holdout": True})
    assert again.fingerprint == model.fingerprint


def test_copies_that_are_left_out_are_counted(cli):
    shutil.copytree("data", "data/test", ignore=shutil.ignore_patterns("00[3-7].*"))
    Path("data/images/000.jpg").unlink()
    config = Path("scenes.yaml")
    folders = "test_images: test/images\n  test_masks: test/masks"
    config.write_text(config.read_text().replace("holdout: 0.25", folders))
    assert "copies of training images: 2" in cli("run", config).out
    assert (figures()["images"], figures()["copies_left_out"]) == (1, 2)
