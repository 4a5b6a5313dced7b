"""Writes the figures and the report: of the `segment` artifact, or of any model on any images."""

import json
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml

from ilcseg.arrays import Arrays
from ilcseg.datasets.copies import pixel_digests
from ilcseg.datasets.dataset import Dataset
from ilcseg.evaluation.by_image import image_table
from ilcseg.evaluation.html import Example, render_report
from ilcseg.evaluation.metrics import Metrics
from ilcseg.evaluation.predictions import held_out, read_prediction
from ilcseg.evaluation.tally import Tally
from ilcseg.io.locks import lock_folder
from ilcseg.io.rasters import Raster
from ilcseg.io.rasters.scale import Choice, Scale
from ilcseg.methods.protocol import Config
from ilcseg.model import Model
from ilcseg.pipeline.fit import TRAINED_ON, as_numbers
from ilcseg.pipeline.ownership import check_free, write_files
from ilcseg.pipeline.scoring import score
from ilcseg.pipeline.workspace import Workspace
from ilcseg.runtime.executor import Executor

log = logging.getLogger("ilcseg")


def result_paths(folder: Path) -> list[Path]:
    return [folder / name for name in ("metrics.json", "per-image.csv", "report.html")]


def evaluate(workspace: Workspace) -> Metrics:
    artifact, dataset = workspace.read("segment"), workspace.dataset
    remarks = list(artifact.meta.get("remarks", ()))
    if dataset.copies:
        remarks.append(f"Test images left out, as copies of training images: {dataset.copies}.")
    if dataset.final:
        remarks.append(
            "The figures come from before the delivered model went on to learn from the held-out "
            "labels too."
        )
    facts = {"copies_left_out": dataset.copies, **artifact.meta.get("facts", {})}
    tally = Tally.from_arrays(artifact.arrays)
    metrics = Metrics(tally, dataset.legend.names, dataset.description, remarks, facts)
    about = workspace.config, artifact.meta["model"], workspace.seconds()
    _write(workspace.folder, metrics, artifact.arrays, dataset, *about)
    return metrics


def evaluate_model(
    model: Model,
    dataset: Dataset,
    folder: Path,
    executor: Executor,
    scale: Choice | None = None,
    force: bool = False,
) -> Metrics:
    """Score a finished model on the data set's test split."""

    def scaling(model: Model, rasters: Sequence[Raster]) -> Scale:
        if (chosen := model.scale_for(rasters, scale)).reason:
            log.info("%s: %s", rasters[0].name, chosen.reason)
        return chosen

    files = list(dict.fromkeys(pair.image for pair in dataset.test))
    check_free(result_paths(folder))
    executor.threads(lambda path: model.check(model.profile.open(path), force), files)
    start = time.perf_counter()
    arrays = score([(model, dataset.test)], dataset, scaling, executor)
    seconds = {"segment": time.perf_counter() - start}

    if TRAINED_ON in model.arrays:
        digests = as_numbers(pixel_digests(files, executor.threads))
        known = int(np.isin(digests, model.arrays[TRAINED_ON]).sum())
        remark = f"The model was trained on {known} of these {len(files)} images"
        remark += ", so the figures overstate its accuracy on new ones." if known else "."
    else:
        known = None
        remark = "The model does not record its training images, so it may have seen these."
    tally = Tally.from_arrays(arrays)
    metrics = Metrics(tally, model.classes, dataset.description, [remark], {"trained_on": known})
    with lock_folder(folder):
        _write(folder, metrics, arrays, dataset, model.config, model.predictor.summary(), seconds)
    return metrics


def _write(
    folder: Path,
    metrics: Metrics,
    arrays: Arrays,
    dataset: Dataset,
    config: Config,
    summary: Mapping[str, object],
    seconds: Mapping[str, float],
) -> None:
    pairs, profile = held_out(dataset)[: metrics.images], dataset.profile

    def read_example(index: int) -> Example:
        pair = pairs[index]
        valid = profile.valid(profile.open(pair.image), pair.window, pair.plane)
        return Example(pair.name, *dataset.read(pair), read_prediction(arrays, index), valid)

    settings = config.model_dump(mode="json")
    # Most of this section's keys belong to other layouts.
    settings["data"] = config.data.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True)
    by_image = image_table(metrics, [pair.name for pair in pairs])
    texts = (
        json.dumps(metrics.as_json(), indent=2, allow_nan=False) + "\n",
        by_image.csv(),
        render_report(metrics, dataset.legend, by_image, read_example, text, summary, seconds),
    )
    # A file name that is not UTF-8 must not cost the whole report.
    contents = (text.encode(errors="replace") for text in texts)
    write_files(dict(zip(result_paths(folder), contents, strict=True)))
