"""The stage `teach`: a teacher labels more images, and the config's own method learns from them.

The teacher, the student and the plain model, which has the given labels alone, each have an
ordinary work folder under teaching/. So each resumes, and has its own report.
"""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ilcseg.arrays import under
from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.evaluation.metrics import Metrics, counted, resampled
from ilcseg.evaluation.table import percent
from ilcseg.methods import config_from_dict, with_values
from ilcseg.methods.protocol import Config
from ilcseg.pipeline.fit import delivered, fit, job_for
from ilcseg.pipeline.labelling import label
from ilcseg.pipeline.ownership import check_free
from ilcseg.pipeline.run import run, update
from ilcseg.pipeline.segment import without
from ilcseg.pipeline.taught import TaughtPair, TaughtReader
from ilcseg.pipeline.workspace import Workspace

log = logging.getLogger("ilcseg")

_TEACHER = "accurate"
# The student is clearly worse if its mean IoU is lower by this much, and lower in this share of
# the draws of the held-out images.
_MARGIN, _CERTAINTY = 0.01, 0.9


def teach(workspace: Workspace) -> Path:
    check_free(map(workspace.path, ("teach", "model")))
    start, whole, executor = time.perf_counter(), workspace.dataset, workspace.executor
    split = without(whole, whole.folds[0]) if whole.folds else replace(whole, final=())
    untaught = workspace.config.data.model_copy(update={"unlabelled": None, "teacher": None})
    config = workspace.config.model_copy(update={"data": untaught})
    folder = workspace.folder.resolve() / "teaching"

    def part(name: str, settings: Config, dataset: Dataset) -> Workspace:
        log.info("the %s model, in %s", name, workspace.folder / "teaching" / name)
        return Workspace(settings, folder / name, executor, dataset=dataset)

    teacher = part("teacher", _teacher_config(workspace, config, split), split)
    with teacher.lock():
        update(teacher, "model")
    taught = label(teacher.model(), split, workspace.unlabelled, folder / "labels", executor)
    chosen = part("student", config, _with_taught(split, taught))
    figures, remarks = {"student": run(chosen)}, []
    if split.test != split.train:
        plain = part("plain", config, split)
        figures = {"plain": run(plain), "teacher": run(teacher)} | figures
        if _clearly_worse(figures["student"], figures["plain"]):
            chosen = plain
        remarks = _comparison(figures, chosen is plain, bool(whole.folds))

    model, is_student = chosen.model(), chosen.folder.name == "student"
    if (final := delivered(whole)).train != split.train:
        log.info("the delivered model, which learns from the held-out labels too")
        model = fit(config, _with_taught(final, taught) if is_student else final, executor)
    scores = chosen.read("segment")
    teaching = {
        "images": len(taught),
        "delivered": chosen.folder.name,
        **{name: _overall(each) for name, each in figures.items()},
    }
    meta = {
        "model": model.predictor.summary(),
        "remarks": [f"A teacher labelled {counted(len(taught), 'image')}.", *remarks],
        "facts": {"teaching": teaching},
    }
    arrays = under("model", model.arrays) | under("segment", scores.arrays)
    workspace.write("teach", arrays, {"segment": meta, "seconds": time.perf_counter() - start})
    return workspace.publish()


def _teacher_config(workspace: Workspace, config: Config, split: Dataset) -> Config:
    """As given, or else with the settings that `init` would choose."""
    given = workspace.config.data.teacher
    data = config.data.model_dump() | {"calibrate_areas": False}
    values = {"preset": _TEACHER, "seed": config.seed, **(given or {}), "data": data}
    teacher = config_from_dict(values, {(): "data.teacher"})
    if given:
        return teacher
    if is_native := config.working_size is None:
        teacher = with_values(teacher, {"features.working_size": None})
    for advice in teacher.advise(job_for(teacher, split, workspace.executor), is_native):
        teacher = with_values(teacher, {f"{advice.section}.{k}": v for k, v in advice.keys.items()})
    return teacher


def _with_taught(dataset: Dataset, taught: Mapping[Pair, TaughtPair]) -> Dataset:
    train = (*(pair for pair in dataset.train if pair not in taught), *taught.values())
    reader = TaughtReader(dataset.read_labels)
    return replace(dataset, train=train, read_labels=reader, read_regions=None)


def _clearly_worse(student: Metrics, plain: Metrics) -> bool:
    lower = resampled(student.counts)["mean_iou"] < resampled(plain.counts)["mean_iou"]
    return student.mean_iou < plain.mean_iou - _MARGIN and bool(np.mean(lower) >= _CERTAINTY)


def _overall(metrics: Metrics) -> dict[str, float | None]:
    figures = metrics.as_json()
    return {name: figures[name] for name in metrics.overall()}


def _comparison(figures: Mapping[str, Metrics], is_plain: bool, has_folds: bool) -> list[str]:
    plain, teacher, student = (percent(each.mean_iou) for each in figures.values())
    return [
        f"On the same held-out images{' (the first fold)' * has_folds}, the mean IoU is {plain} "
        f"for the plain model, {teacher} for the teacher and {student} for the student.",
        "The student is clearly worse, so the plain model is delivered."
        if is_plain
        else "The student is delivered.",
    ]
