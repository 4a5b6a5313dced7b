from dataclasses import dataclass

import numpy as np
import pytest

from ilcseg.methods import load_config
from ilcseg.methods.areas import held_out
from ilcseg.methods.protocol import Job
from ilcseg.runtime.executor import Executor


@dataclass
class Halves:
    """Dark on the left and bright on the right, with these labels."""

    seed: int
    sides: tuple[int, int]
    name, marks, shape = "halves", None, (48, 48)

    def image(self):
        noise = np.random.default_rng(self.seed).integers(60, size=(48, 48, 3))
        return (noise + np.repeat([0, 190], 24)[:, None]).astype(np.uint8)

    def labels(self):
        return np.tile(np.repeat(self.sides, 24), (48, 1)).astype(np.int16)


def trained(count, held_sides, classes="ab"):
    """The steps' arrays, and the trial's probabilities for a new image."""
    values = {"features": {"working_size": 48, "augment": 1}, "codebook": {"words": 640}}
    config = load_config(values | {"data": {"layout": "stanford"}}, {})
    held, made = held_out(count), {}
    samples = [Halves(n, held_sides if n in held else (0, 1)) for n in range(count)]
    with Executor(1) as executor:
        job = Job(config, samples, tuple(classes), executor)
        for step in config.steps():
            made[step.stage] = step.function(job, made)
        trial = config.trial(job, made, np.setdiff1d(np.arange(count), held).tolist())
    result = trial.predict(Halves(99, (0, 1)).image())
    found = result.probability_rows(0, 48) / result.gains
    return made, found / found.sum(axis=2, keepdims=True)


@pytest.mark.parametrize("count", [6, 15])
def test_the_trial_learns_nothing_from_the_labels_that_judge_it(count):
    (made, found), (misled, same) = trained(count, (0, 1)), trained(count, (1, 0))
    assert not np.array_equal(made["train"]["weights"], misled["train"]["weights"])
    np.testing.assert_allclose(found, same, atol=1e-5)
    assert (found.argmax(axis=2) == Halves(99, (0, 1)).labels()).mean() > 0.9


def test_the_codebook_learns_a_class_that_only_the_held_out_images_have():
    made, _ = trained(15, (0, 2), "abc")
    assert set(made["extract"]["sample/labels"]) == {0, 1, 2}
