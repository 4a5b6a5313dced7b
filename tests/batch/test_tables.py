"""The tables of a whole folder, and the other measurements."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.measure import label, regionprops

import ilcseg

TABLES = [("--areas", "areas.csv"), ("--objects", "objects.csv"), ("--review", "review.csv")]


def named(files, table: str) -> set[str]:
    return {row["file"] for row in files.rows(f"out/{table}")}


def parts(mask) -> list[tuple[int, int]]:
    """The class and size of each 8-connected part."""
    regions = regionprops(label(mask + 1, connectivity=2))
    return sorted((int(mask[tuple(each.coords[0])]), int(each.area)) for each in regions)


@pytest.mark.parametrize(("option", "table"), TABLES)
def test_a_table_has_every_result_of_the_model(cli, files, model, option, table):
    files.photos("one/a.jpg", "one/b.jpg", "two/c.jpg", "three/d.jpg")
    cli("segment", model, "one", "-o", "out", option)
    first = [row for row in files.rows(f"out/{table}") if row["file"] == "one/a.jpg"]
    shutil.rmtree("one")
    Path("out/b.png").unlink()
    assert f"{table} lacks the new results" in cli("segment", model, "two", "-o", "out").err
    done = cli("segment", model, "three", "-o", "out", option)
    assert (done.code, "1 segmented, 0 up to date" in done.out) == (0, True)
    assert named(files, table) == {"one/a.jpg", "two/c.jpg", "three/d.jpg"}
    rows = files.rows(f"out/{table}")
    assert [row for row in rows if row["file"] == "one/a.jpg"] == first
    assert {row.get("status", "ok") for row in rows} == {"ok"}


def test_a_result_that_cannot_be_measured_any_more_says_so(cli, files, model):
    files.photos("one/a.jpg", "two/b.jpg")
    cli("segment", model, "one", "-o", "out", "--areas")
    files.photos("one/a.jpg", first_seed=3)
    cli("segment", model, "one", "-o", "out")
    shutil.rmtree("one")
    assert "have no figures" in cli("segment", model, "two", "-o", "out", "--areas").err
    assert [row["status"] for row in files.rows("out/areas.csv")] == ["unmeasured", "ok"]


def test_a_refused_namesake_leaves_the_first_its_row(cli, files, model):
    files.photos("one/a.jpg", "two/a.jpg")
    for day in ("one", "two"):
        cli("segment", model, day, "-o", "out", "--areas")
    rows = [(row["file"], row["status"]) for row in files.rows("out/areas.csv")]
    assert rows == [("one/a.jpg", "ok"), ("two/a.jpg", "failed")]


@pytest.mark.parametrize(("option", "table"), TABLES)
def test_another_models_rows_go_only_on_request(cli, files, model, model_of, option, table):
    files.photos("one/a.jpg", "two/b.jpg")
    cli("segment", model_of("scenes"), "one", "-o", "out", option)
    before = files.contents("out")
    done = cli("segment", model, "two", "-o", "out", option)
    assert (done.code, "another model's results" in done.err) == (2, True)
    assert files.contents("out") == before
    assert cli("segment", model, "one", "two", "-o", "out", option).code == 0
    assert named(files, table) == {"one/a.jpg", "two/b.jpg"}
    assert cli("segment", model_of("scenes"), "one", "-o", "out", option, "--overwrite").code == 0
    assert named(files, table) == {"one/a.jpg"}


def test_the_estimate_and_the_masks_count_stand_apart(cli, files, model):
    files.photos("a.png")
    done = cli("segment", model, "a.png", "-o", "out", "--areas", "--pixel-size", "0.5 µm")
    assert "areas: " in done.err
    (row,), trained = files.rows("out/areas.csv"), ilcseg.load(model)
    counts = np.bincount(files.mask("out/a.png").ravel(), minlength=5)
    shares = trained.segment(files.picture()).areas
    expected = {"": shares, "_pixels": counts, "_mask_um2": counts / 4, "_um2": shares * 48 * 16}
    for ending, values in expected.items():
        found = [float(row[name + ending]) for name in trained.classes]
        np.testing.assert_allclose(found, values, atol=1e-5)


def test_objects_are_the_masks_parts_and_specks_leave_both(cli, files, model):
    Image.fromarray(files.picture(size=(72, 96))).save("a.png")
    classes, found = ilcseg.load(model).classes, []
    for options in ((), ("--min-size", 400, "--pixel-size", "2mm")):
        done = cli("segment", model, "a.png", "-o", "out", "--objects", "--areas", *options)
        assert "1 segmented" in done.out
        rows, mask = files.rows("out/objects.csv"), files.mask("out/a.png")
        found.append(sorted((classes.index(row["class"]), int(row["pixels"])) for row in rows))
        assert found[-1] == parts(mask)
    assert min(size for _, size in found[0]) < 400 <= min(size for _, size in found[1])
    assert {(row["unit"], float(row["area"]) / int(row["pixels"])) for row in rows} == {("mm", 4)}
    (row,) = files.rows("out/areas.csv")
    shares = np.array([float(row[name]) for name in classes])
    assert shares.sum() == pytest.approx(1)
    assert not any(shares[gone] for gone in {k for k, _ in found[0]} - set(mask.ravel()))


def test_a_videos_objects(cli, files, film, model):
    film("a.mp4", 3)
    assert cli("segment", model, "a.mp4", "-o", "out", "--objects", "--every", 2).code == 0
    rows = files.rows("out/a.objects.csv")
    for frame in "02":
        sizes = sorted(int(row["pixels"]) for row in rows if row["frame"] == frame)
        assert sizes == sorted(size for _, size in parts(files.mask(f"out/a/00000{frame}.png")))


def test_outlines_lead_to_their_image(cli, files, model):
    files.photos("in/sub/a.jpg")
    assert cli("segment", model, "in", "-o", "out", "--shapes").code == 0
    outlines = json.loads(Path("out/sub/a.json").read_text())
    assert Path("out/sub", outlines["imagePath"]).samefile("in/sub/a.jpg")
    assert outlines["shapes"]


def test_the_review_begins_with_the_most_doubtful(cli, files, any_model):
    files.photos("in/a.png", "in/<b>.png", "in/c.png")
    assert cli("segment", any_model, "in", "-o", "out", "--review").code == 0
    doubts = [float(row["doubt"]) for row in files.rows("out/review.csv")]
    assert (len(set(doubts)), doubts) == (3, sorted(doubts, reverse=True))
    page = Path("out/review.html").read_text()
    assert (page.count("data:image/jpeg"), "<b>.png" in page) == (6, False)


def test_nothing_outside_the_field_of_view_is_measured(cli, files, model):
    files.photos("in/a.png", "more/b.png")
    Path("roi").mkdir()
    command = ("segment", model, "in", "-o", "out", "--roi", "roi")
    assert "no mask of its field of view" in cli(*command).err
    labels = ilcseg.load(model).segment(files.picture()).labels
    for width in (20, 40):
        inside = np.indices((48, 64))[1] < width
        Image.fromarray(inside).save("roi/a_fov.png")
        assert "1 segmented" in cli(*command).out
        np.testing.assert_array_equal(files.mask("out/a.png"), np.where(inside, labels, 255))
    cli("segment", model, "more", "-o", "out", "--areas", "--objects")
    row = files.rows("out/areas.csv")[0]
    assert sum(int(row[column]) for column in row if column.endswith("_pixels")) == 48 * 40
    objects = [row for row in files.rows("out/objects.csv") if row["file"] == "in/a.png"]
    assert max(int(row["right"]) for row in objects) == 39
