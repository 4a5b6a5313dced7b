"""Labels of any kind, read in a model's own classes."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ilcseg.arrays import VOID
from ilcseg.errors import InputError
from ilcseg.runtime.executor import Executor
from ilcseg.survey import open_labelled

TRUTH = np.zeros((48, 64), np.uint8)
TRUTH[8:20, 10:30], TRUTH[30:40, 10:30] = 1, 2
COLOURS = np.array([(0, 0, 0), (0, 200, 30), (250, 10, 10)], np.uint8)


@pytest.fixture
def read(project):
    """Reads new labels for a model of the masks given. Only its classes and config matter."""

    def read(trained_on, new, ignore=(), names=None):
        project.pairs([trained_on] * 2)
        if names:
            Path("masks/class_names.txt").write_text("\n".join(names))
        dataset = project.init()
        legend, profile = dataset.legend, dataset.profile
        model = SimpleNamespace(
            config=project.config, legend=legend, classes=legend.names, profile=profile
        )
        project.save("new/a.jpg")
        if isinstance(new, dict):
            shapes = [
                {"label": name, "shape_type": "rectangle", "points": [[10, top], [29, bottom]]}
                for name, (top, bottom) in new.items()
            ]
            Path("new/a.json").write_text(json.dumps({"shapes": shapes}))
        else:
            project.save("new/a.png", new)
        with Executor(1) as executor:
            labelled = open_labelled(Path("new"), Path("new"), model, executor, {}, ignore)
        assert (labelled.legend, labelled.train) == (legend, ())
        return labelled.read(*labelled.test)[1]

    return read


@pytest.mark.parametrize(
    ("trained_on", "new", "expected"),
    [
        (TRUTH, TRUTH // 2 * 2, TRUTH // 2 * 2),
        (TRUTH, 0 * TRUTH, 0 * TRUTH),
        (TRUTH * 7, np.array([255, 7, 14], np.uint8)[TRUTH], np.array([VOID, 1, 2])[TRUTH]),
        (COLOURS[TRUTH], COLOURS[TRUTH // 2 * 2], TRUTH // 2 * 2),
        (COLOURS[TRUTH], TRUTH, TRUTH),
        (TRUTH % 2, TRUTH // 2 * 255, TRUTH // 2),
        (TRUTH % 2 * 255, TRUTH // 2, TRUTH // 2),
        (TRUTH % 2, np.array([0, 1, 255], np.uint8)[TRUTH], np.array([0, 1, VOID])[TRUTH]),
        (TRUTH % 2, {"crack": (8, 19)}, TRUTH % 2),
    ],
)
def test_labels_take_the_models_classes(read, trained_on, new, expected):
    assert np.array_equal(read(trained_on, new), expected)


def test_shapes_go_by_the_models_names(read):
    names = ("background", "cat", "dog")
    assert np.array_equal(read(TRUTH, {"Dog": (30, 39)}, (), names), TRUTH // 2 * 2)
    with pytest.raises(InputError, match="the model has no class 'cow'"):
        read(TRUTH, {"cow": (30, 39)}, (), names)
    assert (read(TRUTH, {"cow": (30, 39)}, ["cow"], names)[TRUTH == 2] == VOID).all()


def test_a_renamed_background_is_still_what_shapes_leave_over(read):
    names = ("soil", "cat", "dog")
    assert np.array_equal(read(TRUTH, {"dog": (30, 39)}, (), names), TRUTH // 2 * 2)


def test_a_value_that_the_model_lacks_is_named(read):
    with pytest.raises(InputError, match=r"a\.png: value 4 is no class of the model"):
        read(TRUTH, TRUTH * 2)
