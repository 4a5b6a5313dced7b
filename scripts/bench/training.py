"""Sections that time training."""

import shutil
import time
from collections.abc import Iterator
from statistics import median

import yaml

from bench.probe import Probe, backbone
from bench.processes import ILCSEG, Usage, measure_command
from bench.results import Ratio, ratio_table
from bench.setup import FAST, Setup
from ilcseg.datasets import open_dataset
from ilcseg.evaluation.table import Table
from ilcseg.io.artifacts import read_header
from ilcseg.runtime.executor import Executor

_STAGES = ("extract", "codebook", "train", "cascade", "calibrate", "segment")
_TURNS = 3


def training(setup: Setup) -> Iterator[str]:
    config = setup.config(FAST)
    path = setup.scratch / "config.yaml"
    path.write_text(yaml.safe_dump(config.model_dump(mode="json")), encoding="utf-8")
    folder = setup.scratch / "training"

    def run(jobs: int) -> tuple[Usage, dict[str, float]]:
        usage = measure_command(*ILCSEG, "run", path, "--workdir", folder, "--jobs", jobs)
        stages = read_header(folder / "segment.h5").meta["stage_seconds"]
        shutil.rmtree(folder)
        return usage, stages

    def train_probe() -> float:
        with Executor(1) as executor:
            start = time.perf_counter()
            Probe(open_dataset(config.data), executor, working_size=config.working_size)
            return time.perf_counter() - start

    backbone()
    # The run on two jobs goes first, and leaves nothing to compile for those that are compared.
    two = run(2)
    # In turns, so that a busy spell slows both alike.
    ones, theirs = zip(*((run(1), train_probe()) for _ in range(_TURNS)), strict=True)
    one = sorted(ones, key=lambda measured: _training_seconds(measured[1]))[_TURNS // 2]
    rows = [
        [jobs, *_cells(stages), f"{usage.seconds:.1f}", f"{usage.megabytes:.0f}"]
        for jobs, (usage, stages) in (("1", one), ("2", two))
    ]
    header = ["jobs", *_STAGES, "whole command", "peak MB"]
    yield Table(header, rows).markdown(f"Seconds for ilcseg run {FAST}", [])
    yield ratio_table(
        "Training on Stanford, on one thread",
        [Ratio(f"probe / {FAST}", median(theirs), _training_seconds(one[1]), "s", 2, 4)],
        f"Medians of {_TURNS} turns. Both include reading the images and labels, and not saving.",
    )


def _training_seconds(stages: dict[str, float]) -> float:
    return sum(stages.values()) - stages["segment"]


def stages(setup: Setup) -> Iterator[str]:
    rows = []
    for name in setup.models:
        model = setup.model_path(name)
        last = next(path for path in (model.with_name("segment.h5"), model) if path.exists())
        rows.append([name, *_cells(read_header(last).meta["stage_seconds"])])
    note = "These are the times that the stages recorded when they ran, on the cores they had."
    yield Table(["model", *_STAGES], rows).markdown("Seconds for each stage", [note])


def _cells(seconds: dict[str, float]) -> list[str]:
    return [f"{seconds[stage]:.1f}" if stage in seconds else "" for stage in _STAGES]
