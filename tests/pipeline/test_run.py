import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.io import artifacts
from ilcseg.methods import load_config
from ilcseg.methods.ilc.config import IlcConfig
from ilcseg.pipeline import workspace
from ilcseg.pipeline.run import update
from ilcseg.pipeline.workspace import Workspace
from ilcseg.runtime.executor import Executor

pytestmark = pytest.mark.usefixtures("tiny_project")

WORK = Path("work/ilc")
ALL = ["extract", "codebook", "train", "cascade", "model", "segment"]


@pytest.fixture
def written(monkeypatch):
    """The kinds of the artifacts that workspaces write, in order."""
    kinds = []

    def write(path, kind, *rest):
        kinds.append(kind)
        return artifacts.write_artifact(path, kind, *rest)

    monkeypatch.setattr(workspace, "write_artifact", write)
    return kinds


@pytest.fixture
def run(cli, written):
    def made_by_run(*options, config="ilc.yaml"):
        written.clear()
        outcome = cli("run", config, *options)
        assert outcome.code == 0, outcome.err
        return list(written)

    return made_by_run


def file_of(kind):
    (path,) = WORK.glob(f"{kind}*.h5")
    return path


def flip_a_weight(path):
    largest = max(artifacts.read_artifact(path).arrays.values(), key=lambda array: array.nbytes)
    content = bytearray(path.read_bytes())
    content[content.index(largest.tobytes()) + largest.nbytes // 2] ^= 1
    path.write_bytes(content)


def assert_one_error(outcome, *parts):
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    for part in parts:
        assert part in outcome.err


@pytest.mark.parametrize("preset", ["ilc", "fast", "scenes"])
def test_stages_alone_and_run_and_python_agree_for_any_jobs(cli, preset):
    config = f"{preset}.yaml"
    for stage in ("extract", "codebook", "train", "cascade", "segment", "evaluate"):
        alone = cli(stage, config, "--workdir", "alone", "--jobs", 1)
        assert alone.code == 0, alone.err
    chained = cli("run", config, "--workdir", "chained", "--jobs", 3)
    assert (chained.code, chained.out) == (0, alone.out)
    assert "water" in chained.out
    metrics = [json.loads(Path(name, "metrics.json").read_text()) for name in ("alone", "chained")]
    assert metrics[0] == metrics[1]
    models = [ilcseg.load("alone/model.h5"), ilcseg.load("chained/model.h5"), ilcseg.train(config)]
    assert len({model.fingerprint for model in models}) == 1
    for path in Path("alone").glob("*.h5"):
        assert f"kind: {path.stem.split('-')[0]}\n" in cli("info", path).out


@pytest.mark.parametrize(
    ("change", "first"),
    [
        ("seed=1", "extract"),
        ("features.wavelet=0.3", "extract"),
        ("data.ignore=[255]", "extract"),
        ("codebook.words=200", "codebook"),
        ("classifier.cost=3", "train"),
        ("cascade.max_levels=2", "cascade"),
        ("regions.bandwidth=9", "model"),
    ],
)
def test_a_changed_value_redoes_only_what_depends_on_it(run, change, first):
    assert run() == ALL
    assert run("--set", change) == ALL[ALL.index(first) :]


def test_regions_feed_the_region_predictors_training(run):
    run(config="scenes.yaml")
    assert run("--set", "regions.scale=80", config="scenes.yaml")[0] == "extract"


def test_only_the_contents_of_the_data_count(run):
    run()
    shutil.copytree("data", "moved", copy_function=shutil.copyfile)
    shutil.rmtree("data")
    options = ("--data", "moved", "--jobs", 1)
    assert run(*options) == []
    dataset = ilcseg.datasets.open_dataset(load_config("ilc.yaml", data="moved").data)
    for path, expected in ((dataset.test[0].image, ["segment"]), (dataset.train[0].masks[0], ALL)):
        with Image.open(path) as image:
            image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(path)
        assert run(*options) == expected


def test_a_new_algorithm_version_makes_its_stage_stale(run, monkeypatch):
    run()
    steps = IlcConfig.steps

    def newer(config):
        return [replace(s, version=1000) if s.stage == "train" else s for s in steps(config)]

    monkeypatch.setattr(IlcConfig, "steps", newer)
    assert run() == ALL[2:]


def test_caches_can_be_deleted(run):
    run()
    for kind in ALL[:4]:
        file_of(kind).unlink()
    assert run() == []
    with Executor(1) as executor:
        assert set(ALL[:4]) <= set(Workspace(load_config("ilc.yaml"), WORK, executor).seconds())


def test_run_reads_nothing_that_it_has_just_made(run, monkeypatch):
    monkeypatch.delattr(workspace, "read_artifact")
    assert run() == ALL


def test_a_stage_names_the_command_for_a_missing_stale_or_damaged_input(cli, run):
    assert_one_error(cli("codebook", "ilc.yaml"), "extract-ihog.h5", "`ilcseg extract`")
    assert_one_error(cli("evaluate", "ilc.yaml"), "segment.h5", "`ilcseg segment`")
    run()
    stale = cli("train", "ilc.yaml", "--set", "codebook.words=99")
    assert_one_error(stale, "codebook-ihog-erf.h5 is stale", "`ilcseg codebook`")
    flip_a_weight(file_of("codebook"))
    assert_one_error(cli("train", "ilc.yaml"), "is damaged", "`ilcseg codebook`")
    assert run("--set", "classifier.cost=3") == ALL[1:]
    flip_a_weight(file_of("model"))
    assert run("--set", "classifier.cost=3") == ["model"]


def test_missing_data_is_named_before_any_folder_is_made(cli):
    assert_one_error(cli("run", "ilc.yaml", "--data", "elsewhere"), "elsewhere", "--data")
    assert not Path("work").exists()


def test_only_the_last_stage_writes_the_model(cli):
    for stage in ("extract", "codebook", "train"):
        outcome = cli(stage, "ilc.yaml")
    assert "`ilcseg cascade`" in outcome.err
    assert not (WORK / "model.h5").exists()

    linear = ("--set", "cascade.enabled=false")
    assert cli("train", "ilc.yaml", *linear).out == f"{WORK / 'model.h5'}\n"
    idle = cli("cascade", "ilc.yaml", *linear)
    assert idle.code == 0
    assert "nothing to do" in idle.err
    assert_one_error(cli("segment", "ilc.yaml"), "model.h5 is stale", "`ilcseg cascade`")


def test_no_model_is_lost(cli, run):
    earlier = WORK / "earlier-models"
    run()
    first = (WORK / "model.h5").read_bytes()
    outcome = cli("run", "ilc.yaml", "--set", "seed=1")
    (kept,) = earlier.iterdir()
    assert kept.read_bytes() == first
    assert str(kept) in outcome.err

    run("--set", "seed=1", "--set", "regions.bandwidth=9")  # The same training.
    assert list(earlier.iterdir()) == [kept]

    (WORK / "model.h5").write_text("somebody's file")
    run("--set", "seed=1")
    assert {path.read_bytes() for path in earlier.iterdir()} == {first, b"somebody's file"}


def test_a_model_saved_over_runs_own_is_kept(run):
    run()
    own = ilcseg.load(WORK / "model.h5")
    renamed = type(own.legend)(tuple("abcde"), own.legend.values, own.legend.colours)
    own.changed(legend=renamed).save(WORK / "model.h5")
    assert run() == ["model"]
    (kept,) = (WORK / "earlier-models").iterdir()
    assert ilcseg.load(kept).classes == tuple("abcde")


def test_workspaces_that_share_a_cache_make_each_file_once(written):
    def train(bins):
        config = load_config("ilc.yaml", {"classifier.bins": bins, "cascade.enabled": False})
        update(Workspace(config, Path(str(bins)), executor, cache=Path("cache")), "model")

    with Executor(1) as executor, ThreadPoolExecutor(2) as pool:
        list(pool.map(train, [(1, 1), (2, 2)]))
    assert sorted(written) == ["codebook", "extract", "model", "model", "train", "train"]


def test_training_from_python(written, tiny_project):
    before = set(tiny_project.rglob("*"))
    values = load_config("ilc.yaml").model_dump(mode="json")
    model = ilcseg.train(values, data="data", overrides={"seed": 2}, jobs=1)
    assert set(tiny_project.rglob("*")) == before
    for _ in range(2):
        stored = ilcseg.train("ilc.yaml", overrides={"seed": 2}, workdir="work")
    assert written == ALL[:-1]
    rgb = ilcseg.read_image("data/images/000.jpg")
    np.testing.assert_array_equal(model.segment(rgb).labels, stored.segment(rgb).labels)
