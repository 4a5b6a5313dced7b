"""Table 3, and the other costs of Aldavert et al.'s section 4.4."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from statistics import mean

from ilcseg.arrays import Array
from ilcseg.model import Model
from ilcseg.papers.comparison import Comparison
from ilcseg.papers.grid import map_rows, row_workspace
from ilcseg.papers.layouts import CODEBOOKS, DESCRIPTORS, Costs, Row, table3
from ilcseg.papers.timing import step_milliseconds, timing_images, with_more_classes
from ilcseg.pipeline.run import update
from ilcseg.pipeline.workspace import Workspace

#: The full scheme, with each descriptor and codebook. Table 1 has trained these, if it has run.
TIMED_ROWS = tuple(Row(*pair, "bins", "cascade") for pair in product(DESCRIPTORS, CODEBOOKS))
_BEST_ROW = Row("ihog", "erf", "bins", "cascade")
_IMAGES = 30
_MANY_CLASSES = 21


def measure_costs(base: Workspace, jobs: int | None) -> list[Comparison]:
    # All training ends before any timing begins.
    seconds = map_rows(train_row, base, TIMED_ROWS, jobs)
    images = timing_images(base.dataset, (640, 480), _IMAGES)
    quantizing: dict[str, dict[str, float]] = defaultdict(dict)
    models = {}
    for row in base.executor.progress(TIMED_ROWS, "timing"):
        model = row_workspace(base.config, base.folder, row, base.executor).model()
        steps = step_milliseconds(model, images)
        quantizing[row.codebook][row.descriptor] = steps["words"]
        models[row.descriptor, row.codebook] = model.predictor.summary()
        if row == _BEST_ROW:
            small = timing_images(base.dataset, (300, 213), _IMAGES)
            segmenting = steps | _costs_of_classes(model, steps, images, small)

    def training(*stages: str, share: float = 1) -> dict[str, float]:
        totals = {row: sum(seconds[row][stage] for stage in stages) for row in TIMED_ROWS}
        return {
            codebook: share * mean(totals[row] for row in TIMED_ROWS if row.codebook == codebook)
            for codebook in CODEBOOKS
        }

    objects = len(base.dataset.legend.names) - 1
    training_seconds = {
        "codebook": training("extract", "codebook"),
        "linear": training("train", share=1 / objects),
        "cascade": training("train", "cascade", share=1 / objects),
    }
    notes = [
        f"Times for an image are medians over {len(images)} different test images.",
        base.dataset.description,
    ]
    return table3(Costs(quantizing, training_seconds, segmenting, models), notes)


def train_row(workspace: Workspace) -> dict[str, float]:
    """Bring the model up to date, and give the seconds that its stages took."""
    with workspace.lock():
        update(workspace, "model")
    return workspace.seconds()


def _costs_of_classes(
    model: Model, steps: dict[str, float], images: Sequence[Array], small: Sequence[Array]
) -> dict[str, float]:
    wide = with_more_classes(model, _MANY_CLASSES)
    wide_steps = step_milliseconds(wide, images)
    added = sum(wide_steps[step] - steps[step] for step in ("classification", "fusion"))
    return {
        "further_class": added / (_MANY_CLASSES - len(model.classes)),
        "small_image": sum(step_milliseconds(wide, small).values()),
    }
