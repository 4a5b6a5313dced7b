import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.datasets import open_dataset
from ilcseg.datasets.synthetic import generate
from ilcseg.methods import load_config
from ilcseg.methods.ilc import cascading
from ilcseg.methods.words.training.extracting import _fair_chances
from ilcseg.methods.words.training.views import choose_views
from ilcseg.pipeline.fit import job_for
from ilcseg.runtime.executor import Executor


def accuracy(model, dataset):
    pairs = map(dataset.read, dataset.test)
    return np.mean([(model.segment(rgb).labels == truth).mean() for rgb, truth in pairs])


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("ilc", {}),
        ("ilc", {"codebook.kind": "hkm"}),
        ("fast", {}),
        ("fast", {"codebook.shared": True}),
    ],
)
def test_a_seed_gives_the_same_model_for_any_jobs(tiny_original, preset, changes):
    config = tiny_original / f"{preset}.yaml"
    one, three = (ilcseg.train(config, overrides=changes, jobs=jobs) for jobs in (1, 3))
    assert one.fingerprint == three.fingerprint
    other = ilcseg.train(config, overrides=changes | {"seed": 1})
    assert not np.array_equal(other.arrays["weights"], one.arrays["weights"])


@pytest.mark.parametrize(
    "changes",
    [
        {"features.descriptors": ["surf"], "classifier.bins": [1, 1]},
        {"features.descriptors": ["isc"], "codebook.kind": "hkm"},
        {"classifier.solver": "liblinear", "classifier.memory": 0.02},
    ],
)
def test_each_variant_fits_its_training_images(tiny_original, changes):
    model = ilcseg.train(tiny_original / "ilc.yaml", overrides=changes | {"data.holdout": 0})
    dataset = open_dataset(model.config.data)
    assert accuracy(model, dataset) > model.arrays["frequencies"].max() + 0.1


@pytest.mark.parametrize(
    ("key", "extremes", "beyond"),
    [
        ("classifier.cost", [2e-6, 1e12], 1e-50),
        ("classifier.positive_weight", [1e-6, 1e6], 1e30),
        ("classifier.damping", [1e-3, 1e6], 1e200),
        ("classifier.epochs", [1e-3], 1e-320),
        ("features.sizes", [list(range(20, 36))], list(range(20, 125))),
    ],
)
def test_an_extreme_value_trains_a_sound_model_or_is_refused(tiny_original, key, extremes, beyond):
    def train(value):
        changes = {key: value, "features.samples": 100, "cascade.enabled": False}
        return ilcseg.train(tiny_original / "ilc.yaml", overrides=changes)

    for value in extremes:
        assert np.isfinite(train(value).segment(np.zeros((9, 9, 3), np.uint8)).probabilities).all()
    with pytest.raises(ilcseg.InputError, match=key):
        train(beyond)


@pytest.mark.parametrize("scribbles", [False, True])
def test_fast_learns_from_five_images(tiny_project, scribbles):
    generate(tiny_project / "few", 10, size=(120, 160), seed=3)
    changes = {"data.root": "few", "data.holdout": 0.5, "data.ignore": [255]}
    dataset = open_dataset(load_config("fast.yaml", changes).data)
    for sample in dataset.train if scribbles else ():
        labels = dataset.read_labels(sample).astype(np.uint8)
        labels[np.arange(120) % 16 > 1] = 255
        Image.fromarray(labels).save(sample.masks[0])
    for sample in dataset.test:
        Image.fromarray(dataset.read_labels(sample).astype(np.uint8)).save(sample.masks[0])
    changes |= {"features.working_size": 160, "features.augment": 6}
    assert accuracy(ilcseg.train("fast.yaml", overrides=changes), dataset) > 0.85


def test_levels_lose_few_positives_on_images_that_they_did_not_see(tiny_original, monkeypatch):
    config = load_config(tiny_original / "ilc.yaml", {"cascade.min_rejected": 0.02})
    losses, reject = [], cascading._HeldOut.reject

    def watched(self, thresholds):
        before, _ = cascading.count_targets(self._targets[view] for view in self._views)
        negatives = reject(self, thresholds)
        after, _ = cascading.count_targets(self._targets[view] for view in self._views)
        losses.append((1 - after[before > 0] / before[before > 0]).max())
        return negatives

    monkeypatch.setattr(cascading._HeldOut, "reject", watched)
    with Executor(1) as executor:
        job = job_for(config, open_dataset(config.data), executor)
        made = {}
        for step in config.steps():
            made[step.stage] = step.function(job, made)
    linear, arrays = made["train"], made["cascade"]
    assert len(losses) >= 2
    assert 0.04 < max(losses) <= 0.05
    assert 2 <= np.bincount(arrays["owners"]).max() <= config.cascade.max_levels
    np.testing.assert_array_equal(arrays["weights"][..., :5], linear["weights"])
    assert np.isinf(linear["thresholds"]).all()


def test_rare_classes_pass_on_their_quota():
    counts = np.array([10_000, 50, 0, 2000])
    np.testing.assert_allclose(_fair_chances(counts, 1050)[:-1] * counts, [500, 50, 0, 500])
    np.testing.assert_array_equal(_fair_chances(counts, 10**6), [1, 1, 1, 1, 0])


@pytest.mark.parametrize(
    ("working_size", "upright"), [("native", None), (1500, None), (None, True)]
)
def test_a_views_labels_and_place_fit_its_image(working_size, upright):
    changes = {"features.working_size": working_size, "features.upright": upright}
    features = load_config("stanford-fast", changes).features
    labels = np.full((1000, 1500), -1, np.int16)
    labels[750:850, 200:300] = 1
    rgb = np.repeat(np.uint8(labels == 1)[..., None] * 250, 3, axis=2)
    centres = set()
    for view in choose_views(0, 60, labels, features, np.random.default_rng(0)):
        picture = view.of_image(rgb, features.light)
        seen, place = picture.rgb, picture.place
        marked = view.of_labels(labels) == 1
        assert ((seen[..., 0] > seen.max() / 2) == marked).mean() > 0.995
        ys, xs = np.nonzero(marked)
        centre = (place.top + ys.mean()) / place.height, (place.left + xs.mean()) / place.width
        centres.add(tuple(round(100 * share) for share in centre))
    mirrored = {(80, 17), (80, 83)}
    turned = {(20, 17), (20, 83), (17, 20), (17, 80), (83, 20), (83, 80)}
    assert centres == (mirrored if upright or working_size == 1500 else mirrored | turned)


def test_a_class_in_one_half_alone_keeps_its_linear_classifier(tiny_project):
    mask = min((tiny_project / "data/masks").iterdir())
    labels = np.array(Image.open(mask))
    labels[20:50, 30:70] = 5
    Image.fromarray(labels).save(mask)
    changes = {"data.labels": [{"name": name} for name in "abcdef"], "data.holdout": 0}
    arrays = ilcseg.train("ilc.yaml", overrides=changes | {"cascade.min_rejected": 0.02}).arrays
    assert np.isfinite(arrays["thresholds"][:5]).any()
    assert arrays["thresholds"][arrays["owners"] == 5].tolist() == [-np.inf]


@pytest.mark.parametrize("images", [2, 7, 500, 501, 5000])
def test_halves_are_even_and_keep_a_large_set_s_neighbours_together(images):
    half_of = cascading.halves(images, np.random.default_rng(0))
    assert abs(half_of.mean() - 0.5) < 0.1
    assert np.count_nonzero(np.diff(half_of)) < (32 if images > 500 else images)
