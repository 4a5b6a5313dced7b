from pathlib import Path

import numpy as np
from PIL import Image

import ilcseg


def test_the_demo_learns_and_can_be_repeated(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli("demo")
    assert outcome.code == 0, outcome.err
    assert "generated" in outcome.out
    work = Path("work/demo")
    assert ilcseg.load(work / "model.h5").config.preset == "fast"
    assert (work / "report.html").exists()

    masks = sorted((work / "segmented").glob("[0-9][0-9][0-9].png"))
    assert len(masks) == len(list((work / "segmented").rglob("*.jpg"))) == 8
    for mask in masks:
        with Image.open(mask) as found, Image.open(work / "generated/masks" / mask.name) as truth:
            assert np.mean(np.array(found) == np.array(truth)) > 0.85

    again = cli("demo")
    assert (again.code, again.out) == (0, outcome.out)
    assert "model: up to date" in again.err
