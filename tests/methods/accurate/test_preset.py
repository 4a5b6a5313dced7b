import multiprocessing
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

import ilcseg
from ilcseg import InputError
from ilcseg.arrays import VOID
from ilcseg.datasets.synthetic import LEGEND, scene
from ilcseg.imaging.tiling import Place
from ilcseg.methods import config_from_dict, with_values
from ilcseg.methods.accurate.network import Network
from ilcseg.methods.advice.trials import advised
from ilcseg.methods.protocol import Job, train
from ilcseg.runtime.executor import Executor
from ilcseg.runtime.forks import map_forked
from ilcseg.samples import ArraySample

pytestmark = pytest.mark.usefixtures("tiny_weights")

CONFIG = config_from_dict(
    {
        "preset": "accurate",
        "data": {"layout": "folders"},
        "features": {"working_size": None, "layers": [1, 2], "augment": 0.3, "upright": True},
        "classifier": {"min_steps": 150, "hidden": 32},
    }
)


def samples(count=8, shape=(90, 120), seed=0):
    rng = np.random.default_rng(seed)
    scenes = (scene(shape, rng) for _ in range(count))
    return [ArraySample("scene", rgb, labels.astype(np.int16)) for rgb, labels in scenes]


def trained(given, config=CONFIG, jobs=1, scheduler=None):
    with Executor(jobs, scheduler) as executor:
        return train(Job(config, given, LEGEND.names, executor))


def accuracy(arrays, unseen):
    predictor = CONFIG.predictor(LEGEND.names, arrays)
    return np.mean([predictor.predict(each.pixels).labels == each.truth for each in unseen])


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[n], second[n]) for n in first)


@pytest.fixture(scope="module")
def arrays(tiny_weights):
    return trained(samples())


@pytest.fixture(scope="module")
def predictor(arrays):
    return CONFIG.predictor(LEGEND.names, arrays)


def test_it_learns(arrays):
    assert accuracy(arrays, samples(seed=1)) > 0.85


def test_it_learns_from_strokes_one_pixel_wide():
    strokes = np.arange(90)[:, None] % 14 == 0
    given = [replace(each, truth=np.where(strokes, each.truth, VOID)) for each in samples()]
    assert accuracy(trained(given), samples(seed=1)) > 0.8


def test_a_mask_of_one_class_does_not_teach_that_the_others_are_absent():
    given = [
        replace(each, truth=each.truth * (each.truth == 1 + n % 4), marks=1 + n % 4)
        for n, each in enumerate(samples(16))
    ]
    predictor = CONFIG.predictor(LEGEND.names, trained(given))
    found = [predictor.predict(each.pixels).labels[each.truth == 1] for each in samples(seed=1)]
    assert (np.concatenate(found) == 1).mean() > 0.8


def test_it_learns_from_a_further_band():
    def hidden_in_bands(each):
        noise = np.random.default_rng(each.truth.sum()).integers(0, 256, (90, 120, 3))
        bands = 100 + 50 * (each.truth[..., None] >> np.arange(3) & 1)
        return replace(each, pixels=np.dstack([noise, bands]).astype(np.uint8))

    arrays = trained(list(map(hidden_in_bands, samples())))
    assert accuracy(arrays, map(hidden_in_bands, samples(seed=1))) > 0.8
    with pytest.raises(InputError, match="learned from 6 channels"):
        accuracy(arrays, samples(1))


def lined(seed):
    """Lines of two pixels, which no cell can follow."""
    rng = np.random.default_rng(seed)
    labels = np.zeros((96, 96), np.int16)
    for start, end in rng.integers(0, 96, (5, 2, 2)).tolist():
        cv2.line(labels, start, end, 1)
    labels = np.maximum(labels, np.roll(labels, 1, axis=0))
    rgb = rng.normal(150 - 70 * labels[..., None], 12, (96, 96, 3)).astype(np.uint8)
    return ArraySample("lines", rgb, labels)


def test_advice_turns_on_the_pixel_step_which_finds_thin_lines():
    with Executor(1) as executor:
        job = Job(CONFIG, [lined(seed) for seed in range(4)], ("background", "line"), executor)
        config = advised(CONFIG, CONFIG.advise(job, False))
        config = with_values(config, {"detail.steps": 150})
        predictor = config.predictor(job.classes, train(replace(job, config=config)))
    found, truth = predictor.predict(lined(9).pixels).labels == 1, lined(9).truth == 1
    assert (found & truth).sum() > 0.9 * (found | truth).sum()


def test_a_trial_runs_no_network_and_learns_only_from_the_kept_images(monkeypatch):
    given = samples(4)
    given[3].truth[...] = 4
    given[:3] = [replace(each, truth=np.minimum(each.truth, 3)) for each in given[:3]]
    with Executor(1) as executor:
        job, made = Job(CONFIG, given, LEGEND.names, executor), {}
        for step in CONFIG.steps():
            made[step.stage] = step.function(job, made)
        monkeypatch.setattr(Network, "tokens", None)
        for kept, share in (([0, 1, 2], 0), ([3], 1)):
            labels = CONFIG.trial(job, made, kept).predict(given[3].pixels).labels
            assert (labels == 4).mean() == share


def test_unlabelled_images_are_refused():
    with pytest.raises(InputError, match="no labelled pixel"):
        trained([replace(each, truth=np.full_like(each.truth, VOID)) for each in samples(2)])


def test_a_large_set_is_sampled_and_keeps_its_rare_class():
    given = [replace(each, truth=np.minimum(each.truth, 1)) for each in samples(40, (28, 28))]
    given[17].truth[:4, :4] = 4
    config = with_values(CONFIG, {"features.budget": 10 * 28 * 28 / 1e6 - 1e-6})
    with Executor(1) as executor:
        extracted = config.steps()[0].function(Job(config, given, LEGEND.names, executor), {})
    assert len(extracted["views"]) == 10
    assert 17 in extracted["views"][:, 0]


def test_jobs_do_not_change_the_model(arrays):
    assert same(trained(samples(), jobs=3), arrays)


def test_dask_does_not_change_the_model(arrays):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert same(trained(samples(), scheduler=cluster.scheduler_address), arrays)


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (15, 8), (533, 29)])
def test_any_shape_gets_labels_that_follow_its_probabilities(predictor, shape):
    result = predictor.predict(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))
    assert result.labels.shape == shape
    assert np.allclose(result.probabilities.sum(axis=2), 1, atol=1e-4)
    assert (result.probabilities.argmax(axis=2) == result.labels).mean() > 0.999


def test_a_scale_stands_for_the_working_size(arrays, predictor):
    (large,) = samples(1, (180, 240))
    sized = with_values(CONFIG, {"features.working_size": 120}).predictor(LEGEND.names, arrays)
    assert np.array_equal(
        predictor.predict(large.pixels, 0.5).labels, sized.predict(large.pixels).labels
    )


def test_windows_add_up_to_the_scene(predictor):
    rgb = np.vstack([np.hstack([each.pixels for each in samples(12, seed=n)]) for n in range(14)])
    joined, windows = np.zeros(rgb.shape[:2], np.uint8), predictor.windows(rgb.shape, 300_000)
    for rows, columns in windows:
        place = Place(rows.read.start, columns.read.start, *rgb.shape[:2])
        found = predictor.predict(rgb[rows.read, columns.read].copy(), None, place).labels
        joined[rows.kept, columns.kept] = found[rows.own_cells(1), columns.own_cells(1)]
    assert len(windows) >= 4
    assert (joined == predictor.predict(rgb).labels).mean() > 0.9999


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks_share_a_predictor(predictor):
    pictures = [each.pixels for each in samples(7, (40, 50), 2)]

    def segment(index):
        return predictor.predict(pictures[index]).probabilities

    alone = list(map(segment, range(7)))
    with Executor(3) as executor:
        assert np.array_equal(executor.threads(segment, range(7)), alone)
    if "fork" in multiprocessing.get_all_start_methods():
        assert np.array_equal(list(map_forked(segment, range(7), 2)), alone)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("network/mix/matrix", lambda array: array + np.int8(20)),
        ("network/widen/scales", lambda array: array * np.nan),
        ("network/positions", lambda array: array[1:]),
        ("network/attend/matrix", lambda array: array[:1]),
        ("layers/hidden", lambda array: array[:-4]),
        ("layers/smoothed", lambda array: array[:, 1:]),
        ("frequencies", lambda array: array - 1),
    ],
)
def test_unsound_arrays_are_refused(arrays, name, spoil):
    with pytest.raises(ValueError):
        CONFIG.predictor(LEGEND.names, arrays | {name: spoil(arrays[name])})


def test_from_init_to_a_model_that_needs_no_weights_file(tiny_project, cli, monkeypatch):
    given = "data/images", "data/masks", "--holdout", 0.25, "--working-size", 98
    assert cli("init", *given, "-o", "mine.yaml", "--preset", "accurate").code == 0
    for stage in ("extract", "train", "segment", "evaluate"):
        assert cli(stage, "mine.yaml", "--set", "classifier.min_steps=40").code == 0
    monkeypatch.setenv("ILCSEG_WEIGHTS", "missing")
    (path,) = tiny_project.rglob("model.h5")
    assert cli("info", path).code == cli("segment", path, "data/images", "-o", "out").code == 0
    model, (unseen,) = ilcseg.load(path), samples(1, (72, 96), 1)
    labels = pickle.loads(pickle.dumps(model)).segment(unseen.pixels).labels
    assert np.array_equal(labels, model.segment(unseen.pixels).labels)
