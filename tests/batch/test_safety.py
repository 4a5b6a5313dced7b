"""Nothing is lost, and nothing out of date passes for a result."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.batch import images


def correct(mask: str) -> bytes:
    with Image.open(mask) as image:
        image.putpixel((0, 0), (image.getpixel((0, 0)) + 1) % 5)
        image.save(mask)
    return Path(mask).read_bytes()


@pytest.mark.parametrize(
    ("names", "arguments"),
    [
        (["in/a.jpg", "in/a.png"], ["in"]),
        (["one/a.jpg", "two/a.jpg"], ["one", "two"]),
        (["in/a.jpg", "in/a.sizes.jpg"], ["in", "--figures"]),
    ],
)
def test_shared_outputs_are_found_before_work_starts(cli, files, model, names, arguments):
    files.photos(*names)
    done = cli("segment", model, *arguments, "-o", "out", "--overwrite")
    assert (done.code, Path("out").exists()) == (2, False)
    assert f"{names[0]} and {names[1]} would share" in done.err


def test_a_file_given_twice_is_one_input(cli, files, model):
    files.photos("in/a.jpg")
    assert "1 segmented" in cli("segment", model, "in", "in/a.jpg", "in/", "-o", "out").out


@pytest.mark.parametrize("out", ["in", "link", "in/sub", "in/sub/.."])
def test_no_input_is_overwritten(cli, files, model, out):
    files.photos("in/a.png", "in/sub/a.png")
    Path("link").symlink_to("in")
    before = files.contents("in")
    done = cli("segment", model, "in", "-o", out, "--overwrite")
    assert (done.code, "a.png is among the inputs" in done.err) == (2, True)
    assert files.contents("in") == before


def test_no_training_mask_is_overwritten(cli, files, tiny_project):
    Path("data/masks/007.png").rename("linked.png")
    Path("data/masks/007.png").symlink_to("../../linked.png")
    ilcseg.train("fast.yaml").save("model.h5")
    files.photos("new/other.jpg", "nested/masks/000.jpg", "linked.jpg")
    before = files.contents(".")
    for given, out in [
        ("data/images", "data/masks"),
        ("data/images", "data/images"),
        ("new", "data/masks"),
        ("nested", "data"),
        ("linked.jpg", "."),
    ]:
        done = cli("segment", "model.h5", given, "-o", out, "--overwrite")
        assert (done.code, "training" in done.err) == (2, True)
    assert files.contents(".") == before
    assert cli("segment", "model.h5", "data/images", "-o", "data/results").code == 0


def test_a_foreign_file_is_replaced_only_on_request(cli, files, model):
    files.photos("in/a.jpg", "in/b.jpg", "out/a.png")
    theirs = Path("out/a.png").read_bytes()
    done = cli("segment", model, "in", "-o", "out")
    assert (done.code, "out/a.png was not written by ilcseg" in done.err) == (1, True)
    assert (Path("out/a.png").read_bytes(), Path("out/b.png").exists()) == (theirs, True)
    assert (
        "1 segmented, 1 up to date" in cli("segment", model, "in", "-o", "out", "--overwrite").out
    )
    assert files.mask("out/a.png").ndim == 2


def test_an_edited_mask_is_replaced_only_on_request(cli, files, model, model_of):
    files.photos("in/a.jpg", "in/b.jpg")
    cli("segment", model, "in", "-o", "out")
    original, corrected = Path("out/a.png").read_bytes(), correct("out/a.png")

    same = cli("segment", model, "in", "-o", "out", "--areas")
    assert (same.code, "kept out/a.png" in same.err) == (0, True)
    assert [row["status"] for row in files.rows("out/areas.csv")] == ["edited", "ok"]
    other = cli("segment", model_of("scenes"), "in", "-o", "out")
    assert (other.code, "out/a.png was edited" in other.err) == (1, True)
    assert Path("out/a.png").read_bytes() == corrected

    assert cli("segment", model, "in", "-o", "out", "--overwrite").code == 0
    assert Path("out/a.png").read_bytes() == original


def test_an_edited_table_stops_the_batch_before_it_starts(cli, files, model):
    files.photos("in/a.jpg")
    cli("segment", model, "in", "-o", "out", "--areas")
    table = Path("out/areas.csv")
    table.write_bytes(edited := table.read_bytes().replace(b",ok,", b",no,"))
    os.utime(table, (1e9, 1e9))
    files.photos("in/b.jpg")
    done = cli("segment", model, "in", "-o", "out", "--areas")
    assert (done.code, table.read_bytes(), Path("out/b.png").exists()) == (2, edited, False)


def test_a_file_saved_during_the_work_is_kept(cli, files, model, monkeypatch):
    def render(*arguments, real=images.render):
        Path("out/a.png").write_text("mine")
        return real(*arguments)

    files.photos("a.jpg")
    monkeypatch.setattr(images, "render", render)
    assert cli("segment", model, "a.jpg", "-o", "out").code == 1
    assert Path("out/a.png").read_text() == "mine"


@pytest.mark.parametrize("meanwhile", ["", "moved", "deleted"])
def test_the_result_for_another_image_of_that_name_is_kept(cli, files, model, meanwhile):
    files.photos("monday/a.bmp", "tuesday/a.bmp")
    cli("segment", model, "monday", "-o", "out")
    before = files.contents("out")
    if meanwhile:
        Path("monday").rename("archive") if meanwhile == "moved" else shutil.rmtree("monday")
    done = cli("segment", model, "tuesday", "-o", "out")
    assert (done.code, "monday/a.bmp" in done.err, files.contents("out")) == (1, True, before)
    assert cli("segment", model, "tuesday", "-o", "out", "--overwrite").code == 0
    assert files.contents("out") != before


def test_a_link_that_leads_elsewhere_now_is_another_path(cli, files, model):
    files.photos("monday/a.jpg", "tuesday/a.jpg")
    for day, code in (("monday", 0), ("tuesday", 1)):
        Path("latest").symlink_to(day)
        assert cli("segment", model, "latest", "-o", "out").code == code
        Path("latest").unlink()


def test_a_result_follows_its_image(cli, files, model, model_of):
    files.photos("card/a.jpg")
    cli("segment", model, "card", "-o", "out")
    shutil.copytree("card", "archive")
    shutil.rmtree("card")
    assert "1 up to date" in cli("segment", model, "archive", "-o", "out").out
    files.photos("card/a.jpg", first_seed=1)
    assert "is the result for" in cli("segment", model, "card", "-o", "out").err
    Path("archive").rename("again")
    assert "1 segmented" in cli("segment", model_of("scenes"), "again", "-o", "out").out


def test_the_frames_of_another_video_of_that_name_are_kept(cli, files, film, model):
    Path("one").mkdir()
    film("one/a.mp4", 3)
    cli("segment", model, "one/a.mp4", "-o", "out")
    before = files.times("out")
    shutil.rmtree("one")
    film("a.mp4", 4)
    assert (cli("segment", model, "a.mp4", "-o", "out").code, files.times("out")) == (1, before)


@pytest.mark.parametrize("emptied", [True, False])
def test_a_new_image_under_an_old_outputs_name_is_an_input(cli, files, model, emptied):
    files.photos("inbox/a.jpg", "inbox/b.jpg")
    cli("segment", model, "inbox", "-o", "inbox", "--overlays")
    correct("inbox/b.png")
    for name in ("a.jpg", "b.jpg", "b.overlay.jpg") if emptied else ("a.jpg",):
        Path("inbox", name).unlink()
    files.photos("inbox/a.png", "inbox/a.overlay.jpg", first_seed=5)
    assert cli("segment", model, "inbox", "-o", "out").code == 0
    assert set(files.contents("out")) - {"b.png"} == {"a.png", "a.overlay.png"}
    assert Path("out/b.png").exists() != emptied
    done = cli("segment", model, "inbox", "-o", "inbox", "--overwrite")
    assert (done.code, "a.png is among the inputs" in done.err) == (2, True)


def test_a_folder_of_the_first_release_carries_on(cli, files, film, model):
    files.photos("in/a.jpg", "other/a.jpg", "more/b.jpg")
    film("v.mp4", 3)
    command = ("segment", model, "in", "v.mp4", "-o", "out", "--areas", "--every", 2)
    cli(*command)
    ledger, lines = Path("out/.ilcseg/ledger.jsonl"), []
    for name, origin, file, figures, _ in map(json.loads, ledger.read_text().splitlines()):
        version = origin[2] + "/2" * (name == "v.areas.csv")
        figures = figures and [*figures[:2], *figures[2]]
        lines.append(json.dumps([name, [*origin[:2], version], file, figures]) + "\n")
    ledger.write_text("".join(lines))
    before = files.contents("out")

    assert "0 segmented, 2 up to date" in cli(*command).out
    assert files.contents("out") == before
    shutil.rmtree("in")
    assert cli("segment", model, "other", "-o", "out").code == 1
    assert cli("segment", model, "more", "-o", "out", "--areas").code == 0
    assert [row["file"] for row in files.rows("out/areas.csv")] == ["in/a.jpg", "more/b.jpg"]


def test_only_what_changed_is_done_again(cli, files, any_model):
    def run(*options) -> str:
        return cli("segment", any_model, "in", "-o", "out", "--areas", *options).out

    files.photos("in/a.bmp", "in/b.bmp", "in/c.bmp")
    run()
    first, times = files.contents("out"), files.times("out")
    assert "0 segmented, 3 up to date" in run()
    assert (files.contents("out"), files.times("out")) == (first, times)
    assert "3 segmented" in run("--overlays")
    assert files.times("out") == times

    # The new image has the size and the date of the old one.
    old = Path("in/a.bmp").stat()
    shutil.copyfile("in/b.bmp", "in/a.bmp")
    os.utime("in/a.bmp", ns=(old.st_atime_ns, old.st_mtime_ns))
    Path("out/c.png").unlink()
    assert "2 segmented, 1 up to date" in run()
    now, rows = files.contents("out"), files.rows("out/areas.csv")
    assert now["a.png"] == first["b.png"] != first["a.png"]
    assert (now["c.png"], rows[0]["sky"]) == (first["c.png"], rows[1]["sky"])


def test_another_model_or_setting_segments_again(cli, files, model, model_of):
    files.photos("in/a.png", "in/b.png")
    cli("segment", model, "in", "-o", "out", "--overlays")
    done = cli("segment", model_of("scenes"), "in", "-o", "out")
    assert "2 segmented" in done.out
    assert "or an earlier input, such as out/a.overlay.jpg" in done.err
    labels = ilcseg.load(model_of("scenes")).segment(files.picture()).labels
    np.testing.assert_array_equal(files.mask("out/a.png"), labels)
    done = cli("segment", model_of("scenes"), "in", "-o", "out", "--set", "regions.min_area=0.3")
    assert "2 segmented" in done.out
    assert not np.array_equal(files.mask("out/a.png"), labels)


def test_an_overlay_of_the_earlier_image_is_pointed_out(cli, files, model):
    files.photos("a.jpg")
    cli("segment", model, "a.jpg", "-o", "out", "--overlays")
    assert "warning" not in cli("segment", model, "a.jpg", "-o", "out").err
    files.photos("a.jpg", first_seed=1)
    assert "such as out/a.overlay.jpg" in cli("segment", model, "a.jpg", "-o", "out").err


def test_moved_inputs_and_copied_results_are_up_to_date(cli, files, model):
    files.photos("in/a.jpg")
    cli("segment", model, "in", "-o", "out")
    Path("in").rename("moved")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    done = cli("segment", model, "moved", "-o", "copy")
    assert ("1 up to date" in done.out, done.err) == (True, "")
