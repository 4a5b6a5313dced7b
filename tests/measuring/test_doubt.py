from types import SimpleNamespace

import numpy as np
import pytest

from ilcseg.io.legend import Legend
from ilcseg.measuring.doubt import choose, doubt, look
from ilcseg.measuring.review import card, page
from ilcseg.methods import areas


def test_doubt_is_the_expected_error_of_the_valid_pixels():
    probabilities = np.zeros((96, 10, 2), np.float32)
    probabilities[:48], probabilities[48:] = (0.6, 0.4), (0, 1)
    result = SimpleNamespace(
        gains=1.0,
        labels=probabilities.argmax(axis=2),
        probability_rows=lambda a, b: probabilities[a:b],
    )
    valid = np.zeros((96, 10), bool)
    assert doubt(result) == pytest.approx(0.2)
    assert doubt(result, valid) == 0
    valid[0, 3] = True
    assert doubt(result, valid) == pytest.approx(0.4)
    result.gains = np.array([6.0, 1.0])
    assert doubt(result, valid) == pytest.approx(0.8)


def test_doubt_counts_every_row_but_no_sure_pixel(monkeypatch):
    monkeypatch.setattr(areas, "_BAND_VALUES", 1000)
    rng = np.random.default_rng(0)
    plain, gains = rng.dirichlet([0.2] * 3, (100, 30)), np.array([1.0, 4, 2])
    balanced = (plain * gains / (plain @ gains)[..., None]).astype(np.float32)
    labels, valid = balanced.argmax(axis=2).astype(np.uint8), rng.random((100, 30)) < 0.5
    result = SimpleNamespace(
        gains=gains, labels=labels, probability_rows=lambda a, b: balanced[a:b]
    )
    wrong = 1 - np.take_along_axis(plain, labels[..., None], axis=2)[valid]
    assert doubt(result, valid) == pytest.approx(np.mean(wrong * (wrong > 0.1)))


def test_a_near_copy_of_a_chosen_image_comes_last():
    labels = np.zeros((2, 200), np.uint8)
    looks = [look(np.full((2, 200, 5), grey, np.uint8), labels, 2) for grey in (50, 51, 200, 120)]
    assert choose([0.4, 0.5, 0.3, 0.05], looks) == [1, 2, 3, 0]
    assert choose([0, 0, 0], looks[:1] * 3, 2) == [0, 1]
    assert choose([], []) == []


def test_the_page_keeps_names_as_text():
    legend = Legend(("<b>", "sky"), (0, 1), ((0, 0, 0), (0, 128, 255)))
    picture, labels = np.zeros((700, 900, 4), np.uint8), np.ones((700, 900), np.uint8)
    text = page([card("<script>.jpg", 0.25, picture, labels, legend)], legend, 7)
    assert "<script" not in text and "&lt;script&gt;.jpg" in text and "&lt;b&gt;" in text
    assert text.count("data:image/jpeg") == 2 and "1 of 7" in text and "#0080ff" in text
