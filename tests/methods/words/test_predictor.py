import numpy as np
import pytest

import ilcseg
from ilcseg.datasets.synthetic import generate
from ilcseg.methods.words import predictor

NATIVE = {"features.working_size": None}


@pytest.fixture(scope="module", params=["ilc", "fast"])
def model(request, tiny_original):
    return ilcseg.train(tiny_original / f"{request.param}.yaml", overrides=NATIVE)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    generate(folder, 6, size=(150, 200), seed=5)
    return [ilcseg.read_image(path) for path in sorted((folder / "images").iterdir())]


def rebuilt(model, changes=None, **arrays):
    config = ilcseg.methods.with_values(model.config, changes or {})
    return model.changed(config, arrays=model.arrays | arrays)


def test_labels_are_the_argmax_of_probabilities_that_sum_to_one(model, photos):
    result = model.segment(photos[0], scale="native")
    assert result.probabilities.shape == (150, 200, 5)
    np.testing.assert_allclose(result.probabilities.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_array_equal(result.labels, result.probabilities.argmax(axis=2))


def test_rows_are_counted_as_in_a_slice(model, photos):
    result = model.segment(photos[0], scale="native")
    for top, bottom in [(31, 47), (-60, 150), (-60, -2), (-900, 3), (140, 900), (9, 2)]:
        rows = result.probability_rows(top, bottom)
        np.testing.assert_array_equal(rows, result.probabilities[top:bottom])


def test_balancing_changes_the_labels_but_not_the_areas(model, photos):
    plain, balanced = (
        rebuilt(model, {"regions.balance": b}).predictor.predict(photos[1]) for b in (0, 1.5)
    )
    assert (plain.labels != balanced.labels).mean() > 0.03
    shares = np.bincount(plain.labels.ravel(), minlength=5) / plain.labels.size
    np.testing.assert_array_equal(plain.areas, shares)
    np.testing.assert_allclose(balanced.areas, shares, atol=0.005)


def test_tiles_give_the_labels_of_the_whole_image(model, photos, monkeypatch):
    rng = np.random.default_rng(0)
    mosaic = np.vstack(
        [np.hstack([photos[n] for n in rng.integers(6, size=15)]) for _ in range(19)]
    )
    mosaic = np.ascontiguousarray(mosaic[:2833, :2977])
    whole = model.segment(mosaic, scale="native").labels
    monkeypatch.setattr(predictor, "TILE_PIXELS", 2400**2)
    assert len(model.predictor.windows(mosaic.shape, 2400**2)) >= 4
    same = (model.segment(mosaic, scale="native").labels == whole).mean()
    assert same >= (0.999 if model.config.preset == "fast" else 0.99)


@pytest.mark.parametrize("shape", [(10_000, 10_000), (3, 9_000_000), (4001, 3999), (3000, 4000)])
def test_tiles_cover_the_image_once_and_stay_small(shape, model):
    config, kept = model.config, 0
    for rows, columns in model.predictor.windows(shape, predictor.TILE_PIXELS):
        read = (rows.read.stop - rows.read.start) * (columns.read.stop - columns.read.start)
        assert read <= 1.1 * predictor.TILE_PIXELS
        assert all(
            rows.read.start % s == columns.read.start % s == 0 for s in config.features.steps
        )
        kept += (rows.kept.stop - rows.kept.start) * (columns.kept.stop - columns.kept.start)
    assert kept == shape[0] * shape[1]


def test_every_array_is_checked(model):
    # The digests are a set of any size, and the calibration has tests of its own.
    own = {n: a for n, a in model.arrays.items() if not n.startswith(("areas/", "trained_on"))}
    for name, array in own.items():
        with pytest.raises((ValueError, LookupError)):
            rebuilt(model, **{name: array[:-1]})
        if array.dtype.kind == "f" and "thresholds" not in name:
            with pytest.raises(ValueError):
                rebuilt(model, **{name: array * np.nan})


def test_a_result_does_not_change_with_the_callers_array(model, photos):
    frame = photos[0].copy()
    result = model.segment(frame, scale="native")
    frame[:] = photos[1]
    np.testing.assert_array_equal(
        result.probabilities, model.segment(photos[0], scale="native").probabilities
    )


def test_a_scale_takes_the_place_of_the_working_size(model, photos):
    sized = rebuilt(model, {"features.working_size": 100}).predictor
    np.testing.assert_array_equal(
        sized.predict(photos[0]).labels, sized.predict(photos[0], scale=0.5).labels
    )
    assert sized.reduce(photos[0], scale=1).pixels.shape == photos[0].shape
