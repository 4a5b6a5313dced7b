"""The papers' tables, in their layouts, with our figures filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import yaml

from ilcseg.evaluation.metrics import Metrics, ratio
from ilcseg.papers.comparison import Comparison, Line

DESCRIPTORS = ("surf", "ihog", "isc")
CODEBOOKS = ("hkm", "erf")
BINS = ("nobins", "bins")
CLASSIFIERS = ("linear", "cascade")


class Row(NamedTuple):
    """One of the 24 set-ups of Aldavert et al.'s Tables 1 and 2."""

    descriptor: str
    codebook: str
    bins: str
    classifier: str

    @property
    def name(self) -> str:
        return "-".join(self)


@dataclass(frozen=True)
class Outcome:
    metrics: Metrics
    #: The predictor's summary.
    model: Mapping[str, Any]


@dataclass(frozen=True)
class Costs:
    """Our times, under the keys of published.yaml."""

    table3: Mapping[str, Mapping[str, float]]
    training_seconds: Mapping[str, Mapping[str, float]]
    segmenting_milliseconds: Mapping[str, float]
    #: The predictor's summary for each descriptor and codebook.
    models: Mapping[tuple[str, str], Mapping[str, Any]]


@cache
def published() -> dict[str, Any]:
    return dict(yaml.safe_load(files("ilcseg.papers").joinpath("published.yaml").read_bytes()))


def table1(outcomes: Mapping[Row, Outcome], notes: Sequence[str]) -> Comparison:
    paper = published()["table1"]
    lines = []
    for codebook, descriptor in ((c, d) for c in CODEBOOKS for d in DESCRIPTORS):
        rows = [Row(descriptor, codebook, bins, kind) for bins in BINS for kind in CLASSIFIERS]
        done = [outcomes.get(row) for row in rows]
        if not any(done):
            continue
        ours = [
            _percent(outcome.metrics, "precision_at_eer", name) if outcome else None
            for outcome in done
            for name in paper["classes"]
        ]
        facts = {
            "words": _words(next(filter(None, done)).model),
            "cascade levels": _levels(done[1].model) if done[1] else "",
            "bins cascade levels": _levels(done[3].model) if done[3] else "",
        }
        theirs = [figure for row in rows for figure in paper["rows"][row.name]]
        names = {"descriptor": descriptor.upper(), "codebook": codebook.upper()}
        lines.append(Line(names, ours, theirs, facts))
    columns = [
        f"{bins}{kind} {name}"
        for bins in ("", "bins ")
        for kind in CLASSIFIERS
        for name in paper["classes"]
    ]
    title = "Table 1. Precision at equal error rate on GRAZ-02, in percent"
    caveat = "The paper's figures are from the full original edition."
    return Comparison("table1", title, columns, lines, [*notes, caveat])


def table2(outcomes: Mapping[Row, Outcome], notes: Sequence[str]) -> Comparison:
    paper = published()["table2"]
    lines = []
    for name, theirs in paper["rows"].items():
        row = Row(*name.split("-"))
        if row not in outcomes:
            continue
        metrics, model = outcomes[row].metrics, outcomes[row].model
        names = {
            "descriptor": row.descriptor.upper(),
            "codebook": row.codebook.upper(),
            "bins": "yes" if row.bins == "bins" else "no",
            "classifier": row.classifier,
        }
        ours = [
            *(_percent(metrics, "recall", c) for c in paper["classes"]),
            100 * metrics.class_mean,
        ]
        lines.append(Line(names, ours, theirs, {"words": _words(model), "levels": _levels(model)}))
    title = "Table 2. Recall of each class on VOC2007, in percent"
    return Comparison("table2", title, [*paper["classes"], "mean"], lines, notes)


def table3(costs: Costs, notes: Sequence[str]) -> list[Comparison]:
    """Table 3, then the training and the segmenting costs of section 4.4."""
    paper = published()
    notes = [*notes, "The paper's times are from a 2.6 GHz Core Duo P9600."]
    quantizing = [
        Line(
            {"codebook": codebook.upper()},
            [costs.table3[codebook][descriptor] for descriptor in DESCRIPTORS],
            [paper["table3"][codebook][descriptor] for descriptor in DESCRIPTORS],
            {f"{d.upper()} words": _words(costs.models[d, codebook]) for d in DESCRIPTORS},
        )
        for codebook in CODEBOOKS
    ]
    stages = {"codebook": "building it", "linear": "linear, a class", "cascade": "cascade, a class"}
    training = [
        Line(
            {"codebook": codebook.upper()},
            [costs.training_seconds[stage][codebook] for stage in stages],
            [paper["training_seconds"][stage][codebook] for stage in stages],
            {f"{d.upper()} levels": _levels(costs.models[d, codebook]) for d in DESCRIPTORS},
        )
        for codebook in CODEBOOKS
    ]
    steps = {
        "regions": "regions",
        "classification": "classification",
        "fusion": "fusion",
        "further_class": "each further class",
        "small_image": "21 classes at 300×213",
    }
    segmenting = Line(
        {},
        [costs.segmenting_milliseconds[step] for step in steps],
        [paper["segmenting_milliseconds"][step] for step in steps],
    )
    return [
        Comparison(
            "table3",
            "Table 3. Milliseconds to extract and quantize a 640×480 image, on one thread",
            [descriptor.upper() for descriptor in DESCRIPTORS],
            quantizing,
            notes,
        ),
        Comparison(
            "table3-training",
            "Section 4.4. Seconds to train, as the mean over the three descriptors",
            list(stages.values()),
            training,
            [
                "Our times are those that the stages recorded, on the threads they had. The "
                "codebook's includes sampling descriptors and quantizing every training image. "
                "Classes train together, so a class's time is its share, and the cascade's "
                "includes the first level. Where the paper gives a range, this shows its middle.",
                *notes,
            ],
        ),
        Comparison(
            "table3-segmenting",
            "Section 4.4. Milliseconds for the other steps of the full scheme, on one thread",
            list(steps.values()),
            [segmenting],
            [
                "The model is IHOG with ERF. Our classification and fusion are for all its "
                "classes, and the paper's for one. To time 21 classes, its own are repeated.",
                *notes,
            ],
        ),
    ]


def scenes_table(metrics: Metrics, colour: bool, notes: Sequence[str]) -> Comparison:
    """Bouachir et al.'s Table I, or with colour their Table II."""
    paper = published()["scenes"]
    order = [metrics.classes.index(name) for name in paper["classes"]]
    counts = metrics.tally.region_confusion[np.ix_(order, order)]
    ours = 100 * ratio(counts, counts.sum(axis=1, keepdims=True))
    theirs = paper["with_colour" if colour else "without_colour"]
    lines = [
        Line({"true class": name}, ours[k].tolist(), theirs[k], {"regions": str(counts[k].sum())})
        for k, name in enumerate(paper["classes"])
    ]
    number, signature = ("II", "with") if colour else ("I", "without")
    summary = (
        f"The diagonal averages {100 * metrics.region_class_mean:.1f}; the paper's, on Make3D, "
        f"averages {np.diagonal(theirs).mean():.1f}{'' if colour else ', though its text says 72'}."
        f" An image has {metrics.regions_per_image:.1f} regions on average."
    )
    title = f"Table {number}. Regions by true and predicted class, {signature} colour, in percent"
    return Comparison(f"table{number}", title, paper["classes"], lines, [summary, *notes])


def _percent(metrics: Metrics, figure: str, name: str) -> float:
    by_name = dict(zip(metrics.classes, metrics.by_class()[figure], strict=True))
    return 100 * float(by_name.get(name, np.nan))


def _words(model: Mapping[str, Any]) -> str:
    return str(model["words"])


def _levels(model: Mapping[str, Any]) -> str:
    return f"{model['levels']:.1f}"
