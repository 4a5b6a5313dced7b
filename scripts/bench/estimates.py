"""Sections on the calibrated areas, and on teaching."""

import json
from collections.abc import Iterator

import numpy as np

from bench.setup import FAST, Setup, spread_subset
from ilcseg.datasets import open_dataset
from ilcseg.evaluation.table import Table, percent
from ilcseg.io.artifacts import read_header
from ilcseg.methods import with_values
from ilcseg.pipeline.run import run
from ilcseg.pipeline.workspace import Workspace

_LABELLED = 20


def areas(setup: Setup) -> Iterator[str]:
    rows = []
    for name in setup.models:
        model = setup.model_path(name)
        figures = json.loads(model.with_name("metrics.json").read_text(encoding="utf-8"))
        true, estimated, errors = (
            np.array([*figures[key].values()], float)
            for key in ("area_true", "area_estimated", "area_error")
        )
        bias, seconds = np.abs(estimated - true), read_header(model).meta["stage_seconds"]
        close = np.count_nonzero(bias <= np.maximum(true / 10, 0.005))
        shares = np.nanmax(bias), np.nanmean(errors), seconds["calibrate"] / sum(seconds.values())
        rows.append([name, f"{close} of {np.isfinite(true).sum()}", *map(percent, shares)])
    header = ["model", "close classes", "largest bias", "error for an image", "of training time"]
    note = "In percent. A class is close within a tenth of its true area, or half a point."
    yield Table(header, rows).markdown("Areas over the test split", [note])


def teaching(setup: Setup) -> Iterator[str]:
    config = setup.config(FAST)
    dataset = open_dataset(config.data)
    taught = with_values(config, {"data.unlabelled": dataset.train[0].image.parent})
    few = spread_subset(dataset, _LABELLED)
    workspace = Workspace(taught, setup.scratch / "teaching", setup.executor, dataset=few)
    figures = run(workspace).as_json()["teaching"]
    rows = [[name, percent(figures[name]["mean_iou"])] for name in ("plain", "teacher", "student")]
    yield Table(["model", "mean IoU"], rows).markdown(
        f"Teaching on Stanford, from {_LABELLED} labelled images and {figures['images']} others",
        [f"All three took {workspace.seconds()['teach']:.0f} s."],
    )
