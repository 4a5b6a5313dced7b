"""Turns the `segment` artifact into metrics.json and report.html."""

import json
from pathlib import Path

import yaml

from ilcseg.evaluation.html import Example, render_report
from ilcseg.evaluation.metrics import Metrics
from ilcseg.evaluation.predictions import held_out, read_prediction
from ilcseg.evaluation.tally import Tally
from ilcseg.pipeline.ownership import write_files
from ilcseg.pipeline.workspace import Workspace


def evaluate(workspace: Workspace) -> Metrics:
    artifact = workspace.read("segment")
    dataset = workspace.dataset
    metrics = Metrics(Tally.from_arrays(artifact.arrays), dataset.legend.names, dataset.description)

    def read_example(index: int) -> Example:
        pair = held_out(dataset)[index]
        return Example(pair.name, *dataset.read(pair), read_prediction(artifact.arrays, index))

    config = workspace.config.model_dump(mode="json")
    # Most of this section's keys belong to other layouts.
    config["data"] = workspace.config.data.model_dump(mode="json", exclude_defaults=True)
    report = render_report(
        metrics,
        dataset.legend,
        read_example,
        yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True),
        artifact.meta["model"],
        workspace.seconds(),
    )
    figures = json.dumps(metrics.as_json(), indent=2, allow_nan=False) + "\n"
    # A file name that is not UTF-8 must not cost the whole report.
    contents = (text.encode(errors="replace") for text in (figures, report))
    write_files(dict(zip(result_paths(workspace.folder), contents, strict=True)))
    return metrics


def result_paths(folder: Path) -> list[Path]:
    return [folder / "metrics.json", folder / "report.html"]
