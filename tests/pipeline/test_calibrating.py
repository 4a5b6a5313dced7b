from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

import ilcseg
from ilcseg.arrays import VOID
from ilcseg.methods import areas, load_config
from ilcseg.methods.areas import Calibration, divide, held_out
from ilcseg.methods.protocol import Job, Segmentation
from ilcseg.pipeline.calibrating import Seen, calibrate, fit_calibration
from ilcseg.runtime.executor import Executor
from ilcseg.samples import ArraySample


class Timid(Segmentation):
    """Sees the class in the picture's red, through noise, and underrates all but class 0."""

    gains = np.array([1.0, 3, 2])

    def __init__(self, picture):
        noise = np.random.default_rng(picture[0, :, 1]).normal(size=(*picture.shape[:2], 3))
        scores = 3 * np.eye(3)[picture[..., 0]] + noise + [2.5, 0, 0] + np.log(self.gains)
        self._all = softmax(scores, axis=2).astype(np.float32)
        self.labels = self._all.argmax(axis=2)

    def probability_rows(self, top, bottom):
        return self._all[top:bottom]

    def areas_within(self, where):
        return Calibration(np.ones(3), np.zeros(3), 0).shares(self, where)

    predict = classmethod(lambda cls, picture: cls(picture))


def samples(count, shares, seed, marks=None):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        truth = rng.choice(3, (40, 50), p=rng.dirichlet(30 * np.array(shares))).astype(np.int16)
        picture = np.dstack([truth, *rng.integers(256, size=(2, 40, 50))]).astype(np.uint8)
        yield ArraySample("", picture, truth * (truth == marks) if marks else truth, marks)


@pytest.fixture
def calibrated(monkeypatch):
    config = load_config({"data": {"layout": "folders"}})

    def run(training, trusted=None):
        def trial(config, job, made, kept):
            run.kept = kept
            return Timid

        monkeypatch.setattr(type(config), "trial", trial)
        with Executor(1) as executor:
            job = Job(config, training, tuple("abc"), executor)
            trusted = np.ones(len(training), bool) if trusted is None else trusted
            return Calibration.read(calibrate(job, {}, trusted), 3)

    return run


@pytest.mark.parametrize("marks", [(None, None), (1, 2)])
def test_areas_follow_new_images_rather_than_the_training_shares(calibrated, marks):
    training = [s for n, m in enumerate(marks) for s in samples(45, (0.7, 0.2, 0.1), n, m)]
    calibration = calibrated(training)
    assert (calibration.images, len(calibrated.kept)) == (30, 60)
    new = list(samples(30, (0.55, 0.3, 0.15), 9))
    truth = np.mean([np.bincount(s.truth.ravel()) / s.truth.size for s in new], axis=0)
    before = np.mean([Timid(s.pixels).areas for s in new], axis=0)
    after = np.mean([calibration.shares(Timid(s.pixels)) for s in new], axis=0)
    assert before != pytest.approx(truth, rel=0.2)
    assert after == pytest.approx(truth, rel=0.1)
    assert (calibration.errors[1:] < 0.02).all()


def test_strokes_and_a_teachers_labels_are_never_the_truth(calibrated):
    training = list(samples(12, (0.7, 0.2, 0.1), 0))
    assert calibrated(training, np.arange(12) < 6).images == 2
    assert set(calibrated.kept) >= set(range(6, 12))
    for sample in training:
        sample.truth[2:] = VOID
    assert calibrated(training) is None


@pytest.mark.parametrize("stored, power", [(True, 2), (False, 4)])
def test_shares_equal_the_formula_of_the_stored_power(monkeypatch, stored, power):
    monkeypatch.setattr(areas, "_BAND_VALUES", 1000)
    result, factors = Timid(next(samples(1, (0.5, 0.3, 0.2), 0)).pixels), np.array([0.5, 2, 7])
    where = np.random.default_rng(0).random((40, 50)) < 0.3
    parts = (result.probabilities[where] / result.gains * factors) ** power
    expected = (parts / parts.sum(axis=1, keepdims=True)).mean(axis=0)
    arrays = Calibration(factors, factors, 1).arrays()
    if not stored:
        del arrays["areas/power"]
    assert Calibration.read(arrays, 3).shares(result, where) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("power", [2, 4])
def test_dividing_equals_the_formula_for_any_number_of_pixels_and_classes(power):
    rng = np.random.default_rng(power)
    for classes, pixels in product((1, 2, 7, 8, 9, 21, 255), (0, 1, 256, 700)):
        probabilities = rng.dirichlet(np.full(classes, 0.05), pixels).astype(np.float32)
        factors = np.exp(rng.uniform(-4, 4, classes))
        parts = (probabilities * factors) ** power
        expected = (parts / parts.sum(axis=1, keepdims=True)).sum(axis=0)
        assert divide(probabilities, factors, power, None) == pytest.approx(expected, abs=1e-3)


def test_a_third_of_the_images_are_held_out_from_all_over_the_set():
    assert [len(held_out(n)) for n in (0, 2, 3, 20, 300, 10**5)] == [0, 0, 1, 7, 100, 100]
    assert np.bincount(held_out(10**5) // 10**4).min() >= 9


@pytest.mark.parametrize("fault", [{"factors": [1, np.nan]}, {"factors": [1]}, {"power": 3}])
def test_an_unsound_calibration_is_refused(fault):
    values = {"factors": [1, 2], "errors": [0, 0], "images": 1} | fault
    with pytest.raises(ValueError, match="calibration"):
        Calibration.read(Calibration(**values).arrays(), 2)


def test_a_trained_models_areas_are_calibrated_and_free_of_balancing(tiny_project):
    model = ilcseg.train("fast.yaml")
    assert model.calibration.images == 2
    image = ilcseg.read_image("data/images/000.jpg")
    other = model.changed(config=load_config("fast.yaml", {"regions.balance": 1}))
    assert other.segment(image).areas == pytest.approx(model.segment(image).areas, abs=0.01)
    assert ilcseg.train("fast.yaml", overrides={"data.calibrate_areas": False}).calibration is None


def blurred(shares, shifts, luck, rng, sureness=1):
    """An image of these shares, scored with shifts that luck varies from image to image."""
    truth = rng.choice(len(shares), 400, p=shares)
    scores = 3 * np.eye(len(shares))[truth] + rng.normal(size=(400, len(shares))) + shifts
    scores += luck * rng.normal(size=len(shares))
    true = np.bincount(truth, minlength=len(shares)) / 400
    return Seen(softmax(sureness * scores, axis=1).astype(np.float32), true)


@pytest.mark.parametrize(
    "shares, shifts",
    [
        ((0.9, 0.1), (0, -3)),
        ((0.9, 0.1), (0, 2)),  # The rare class is overrated, which is not the usual bias.
        ((0.3, 0.3, 0.2, 0.2), (0, -2.5, 1.5, 0)),
    ],
)
@pytest.mark.parametrize("luck, sureness", [(0.2, 1), (0.4, 5)])
def test_a_plain_bias_of_any_kind_is_corrected(shares, shifts, luck, sureness):
    rng = np.random.default_rng(0)
    seen, new = (
        [blurred(shares, shifts, luck, rng, sureness) for _ in range(200)] for _ in range(2)
    )
    truth, pixels = np.mean([s for _, s in new], axis=0), np.concatenate([p for p, _ in new])
    before, after = np.ones(len(shares)), fit_calibration(seen).factors
    assert divide(pixels, before, 2, None) / len(pixels) != pytest.approx(truth, rel=0.3)
    assert divide(pixels, after, 2, None) / len(pixels) == pytest.approx(truth, rel=0.1)


def test_a_bias_counts_for_less_the_fewer_the_images_and_the_less_they_agree():
    def correction(shifts):
        rng = np.random.default_rng(0)
        seen = [blurred((0.5, 0.5), (0, shift), 0, rng) for shift in shifts]
        return np.diff(np.log(fit_calibration(seen).factors))[0]

    agreed = correction([-2] * 40)
    assert agreed == pytest.approx(2, rel=0.2)
    assert 0 < correction([-2] * 2) < 0.75 * agreed
    assert 0 < correction([-6, 3, -3] * 3) < agreed / 2


def test_a_class_that_no_held_out_image_has_is_neither_judged_nor_silenced():
    rng = np.random.default_rng(0)
    found = fit_calibration([blurred((0.6, 0.4, 0), (0, 0, -1), 0.2, rng) for _ in range(40)])
    assert np.isnan(found.errors).tolist() == [False, False, True]
    assert found.factors[2] > found.factors.max() / 2


def test_probes_stand_for_the_labelled_pixels_alone(calibrated):
    training = list(samples(30, (0.7, 0.2, 0.1), 0))
    whole = calibrated(training)
    for sample in training:  # Where there are no labels, the pictures show class 2.
        for hidden in np.s_[:15], np.s_[25:, 20:]:
            sample.truth[hidden], sample.pixels[hidden][..., 0] = VOID, 2
    assert calibrated(training).factors == pytest.approx(whole.factors, rel=0.1)
