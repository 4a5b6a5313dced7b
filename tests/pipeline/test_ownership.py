"""A work folder may be a project's own folder, with files whose names are ours."""

from pathlib import Path

import h5py
import pytest

import ilcseg

pytestmark = pytest.mark.usefixtures("tiny_project")

WORK = Path("proj")
RUN = ("run", "ilc.yaml", "--workdir", WORK)


def users_file(name):
    path = WORK / name
    WORK.mkdir(exist_ok=True)
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["weights"] = [1, 2, 3]
    else:
        path.write_text('{"accuracy": 0.9}')
    return path


@pytest.mark.parametrize(
    "name", ["report.html", "metrics.json", "segment.h5", "model.h5", "codebook-ihog-erf.h5"]
)
def test_run_stops_before_any_work_and_leaves_the_users_file(cli, name):
    path = users_file(name)
    content = path.read_bytes()
    outcome = cli(*RUN)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert str(path) in outcome.err
    assert [*WORK.glob("[!.]*")] == [path]
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "stopped"),
    [
        ("extract-ihog.h5", "extract"),
        ("model.h5", "cascade"),
        ("segment.h5", "segment"),
        ("report.html", "evaluate"),
    ],
)
def test_only_the_stage_that_would_replace_it_stops(cli, name, stopped):
    content = users_file(name).read_bytes()
    for stage in ("extract", "codebook", "train", "cascade", "segment", "evaluate"):
        assert cli(stage, *RUN[1:]).code == (2 if stage == stopped else 0)
        if stage == stopped:
            break
    assert (WORK / name).read_bytes() == content
    assert not (WORK / "metrics.json").exists()


def test_a_folder_or_a_link_in_the_way_stays(cli):
    (WORK / "report.html").mkdir(parents=True)
    assert cli(*RUN).code == 2
    (WORK / "report.html").rmdir()
    (WORK / "report.html").symlink_to("unmounted/report.html")
    assert cli(*RUN).code == 2


def test_our_own_files_are_replaced_until_the_user_changes_them(cli):
    for seed in (0, 1):
        assert cli(*RUN, "--set", f"seed={seed}").code == 0
    assert not (WORK / "earlier-files").exists()

    annotated = (WORK / "report.html").read_bytes() + b"<p>My notes</p>"
    (WORK / "report.html").write_bytes(annotated)
    ilcseg.load(WORK / "model.h5").save(WORK / "segment.h5")
    saved = (WORK / "segment.h5").read_bytes()
    assert cli(*RUN).code == 0
    assert {path.read_bytes() for path in (WORK / "earlier-files").iterdir()} == {annotated, saved}

    users_file("metrics.json")
    assert cli(*RUN).code == 2


def test_a_folder_without_the_list_carries_on_though_an_artifact_is_cut_short(cli):
    assert cli(*RUN).code == 0
    (WORK / ".ilcseg-written").unlink()
    content = (WORK / "segment.h5").read_bytes()
    (WORK / "segment.h5").write_bytes(content[: len(content) // 2])
    assert cli(*RUN, "--set", "seed=1").code == 0
