import numpy as np
import pytest
from scipy.special import softmax

import ilcseg
from ilcseg.arrays import VOID
from ilcseg.methods import areas, load_config
from ilcseg.methods.areas import Calibration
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


def test_shares_equal_the_formula(monkeypatch):
    monkeypatch.setattr(areas, "_BAND_VALUES", 1000)
    result, factors = Timid(next(samples(1, (0.5, 0.3, 0.2), 0)).pixels), np.array([0.5, 2, 7])
    where = np.random.default_rng(0).random((40, 50)) < 0.3
    parts = (result.probabilities[where] / result.gains * factors) ** 4
    expected = (parts / parts.sum(axis=1, keepdims=True)).mean(axis=0)
    assert Calibration(factors, factors, 1).shares(result, where) == pytest.approx(expected)


@pytest.mark.parametrize("fault", [{"factors": [1, np.nan]}, {"factors": [1]}])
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


def test_a_bias_within_the_luck_of_the_images_is_left_alone():
    seen = [
        Seen(np.array([[0.9, 0.1]] * 5 + [[0.1, 0.9]] * 5, np.float32), np.array([1 - true, true]))
        for true in (0.3, 0.5, 0.6, 0.8)
    ]
    assert fit_calibration(seen, np.array([0.5, 0.5])).factors.tolist() == [1, 1]
    assert fit_calibration(seen * 40, np.array([0.5, 0.5])).factors[1] > 1
