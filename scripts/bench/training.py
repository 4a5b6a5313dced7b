"""Sections that time training."""

import time
from collections.abc import Iterator

import yaml

from bench.probe import Probe, backbone
from bench.processes import ILCSEG, measure_command
from bench.results import Ratio, ratio_table
from bench.setup import FAST, Setup
from ilcseg.datasets import open_dataset
from ilcseg.executor import Executor
from ilcseg.io.artifacts import read_header
from ilcseg.reports.table import Table

_STAGES = ("extract", "codebook", "train", "cascade", "segment")


def training(setup: Setup) -> Iterator[str]:
    config = setup.config(FAST)
    path = setup.scratch / "config.yaml"
    path.write_text(yaml.safe_dump(config.model_dump(mode="json")), encoding="utf-8")
    rows, stages = [], {}
    # The run on two jobs goes first, and leaves nothing to compile for the one that is compared.
    for jobs in (2, 1):
        folder = setup.scratch / f"jobs-{jobs}"
        usage = measure_command(*ILCSEG, "run", path, "--workdir", folder, "--jobs", jobs)
        stages = read_header(folder / "segment.h5").meta["stage_seconds"]
        rows.append([str(jobs), *_cells(stages), f"{usage.seconds:.1f}", f"{usage.megabytes:.0f}"])
    header = ["jobs", *_STAGES, "whole command", "peak MB"]
    yield Table(header, rows).markdown(f"Seconds for ilcseg run {FAST}", [])

    backbone()
    with Executor(1) as executor:
        start = time.perf_counter()
        Probe(open_dataset(config.data), executor)
        theirs = time.perf_counter() - start
    ours = sum(stages.values()) - stages["segment"]
    yield ratio_table(
        "Training on Stanford, on one thread",
        [Ratio(f"probe / {FAST}", theirs, ours, "s", 1, 2)],
        "Both times include reading the images and labels, and neither includes saving.",
    )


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
