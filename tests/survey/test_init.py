"""Pairing, scale, and the files that `init` writes."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from ilcseg.datasets import open_dataset
from ilcseg.methods import load_config

MASK = np.zeros((48, 64), np.uint8)
MASK[:20, :30] = 1


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a{}.JPG", "masks/a{}.png"),
        ("images/day {0}/é.v{0}.jpg", "masks/day {0}/e\u0301.v{0}_GT.PNG"),
        ("images/{}.jpg", "masks/{}.jpg.png"),
        ("images/{}.jpg", "masks/mask_{}.png"),
        ("images/img{}.png", "masks/label{}.png"),
        ("images/x_{}_leftImg8bit.png", "masks/x_{}_gtFine_labelIds.png"),
        ("images/{}_sat.jpg", "masks/{}.png"),
        ("all/{}.png", "all/{}_mask.png"),
        ("all/{}.jpg", "all/{}.png"),
        ("all/{}_img.png", "all/{}_seg.png"),
        ("all/case{}/image.png", "all/case{}/mask.png"),
        ("all/{}.png", "all/masks/{}.png"),
        ("all/Tile {}/images/part.jpg", "all/Tile {}/masks/part.png"),
        ("all/site{0}/{0}.tif", "all/site{0}/labels/{0}_gt.tif"),
        ("all/JPEGImages/{}.jpg", "all/SegmentationClass/{}.png"),
    ],
)
def test_pairs_go_by_name(project, image, mask):
    for number in (1, 2, 10, 11):
        project.save(image.format(number))
    for number in (1, 10, 11, 12):
        project.save(mask.format(number), MASK)
    folders = (image.split("/")[0], "all/masks" if "all/masks" in mask else mask.split("/")[0])
    found = {(s.image, s.masks[0]) for s in project.init(folders=folders).train}
    assert found == {
        (Path(image.format(n)).resolve(), Path(mask.format(n)).resolve()) for n in (1, 10, 11)
    }
    assert "without a mask, left out (1)" in project.out
    assert "without an image, left out (1)" in project.out


def test_pairs_never_go_by_position(project):
    for number in range(3):
        project.save(f"images/photo_{number}.jpg")
        project.save(f"masks/other_{number}.png", MASK)
    assert "no mask for an image" in project.refused()


@pytest.mark.parametrize(
    ("mask", "options", "expected"),
    [
        ("a.mat", (), "a.mat is in no format that is read"),
        ("instances.json", (), "instances.json is in no format"),
        ("b.png", (), "as in a, with or without a suffix such as _mask, unlike b"),
        ("a_gt_ids.png", ("--mask-suffix", "_ids"), "mean --mask-suffix=_gt_ids?"),
        ("a_gt.png", ("--mask-suffix", "_gt.png"), "mean --mask-suffix=_gt?"),
        ("a_gt.png", ("--mask-suffix", "_mask"), "with the suffix _mask, unlike a_gt"),
    ],
)
def test_with_no_pair_the_cause_is_named(project, mask, options, expected):
    project.save("images/a.jpg")
    project.save(f"masks/{mask}", MASK, format="PNG")
    assert expected in project.refused(*options)


@pytest.mark.parametrize(
    "options",
    [
        ("--holdout", "20"),
        ("--test-images", "more"),
        ("--test-images", "a", "--test-masks", "b", "--test-list", "c"),
        ("--working-size", "big"),
        ("--working-size", "9000"),
        ("--preset", "quick"),
        ("--bands", "0,1"),
        ("--unlabelled", "nowhere"),
    ],
)
def test_a_wrong_option_is_named_before_any_file_is_read(project, options):
    assert project.refused(*options).startswith(f"error: {options[0]}")


def test_labelme_files_that_do_not_pair_are_not_called_another_format(project):
    project.save("all/a.jpg")
    Path("all/b.json").write_text('{"shapes": []}')
    assert project.refused(folders=("all", "all")).endswith("unlike b")


def test_two_masks_of_the_same_thing_need_a_choice(project):
    project.pairs([MASK] * 2, "_cat.png")
    project.pairs([MASK], "_dog.png")
    assert "--mask-suffix" in project.refused()
    assert len(project.init("--mask-suffix", "_cat").train) == 2


def test_two_images_for_a_mask_are_refused(project):
    project.pairs([MASK] * 2)
    project.save("images/1.png")
    assert "1.png: has the same stem" in project.refused()


def test_faulty_files_are_named(project):
    assert "images: no such folder" in project.refused()
    project.pairs([MASK] * 2)
    assert "--ignore red" in project.refused("--ignore", "red")
    assert "holdout" in project.refused("--holdout", "20")
    project.save("masks/1.png", MASK[:40])
    assert "1.png: its size is 64×40" in project.refused()
    project.save("masks/1.png", MASK)
    Path("images/0.jpg").write_bytes(Path("images/0.jpg").read_bytes()[:-20])
    assert "0.jpg: truncated" in project.refused()


@pytest.mark.parametrize(("width", "expected"), [(60, 320), (7, 640), (2, 1024)])
def test_working_size_follows_the_masks_and_not_the_resolution(project, width, expected):
    small = cv2.line(np.zeros((768, 1024), np.uint8), (50, 60), (990, 500), 1, width - 1)
    for scale in (1, 3):
        project.pairs(
            [cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)]
        )
        project.init("--preset", "ilc")
        assert project.config.features.working_size == expected


def test_small_images_keep_their_size_and_the_user_has_the_last_word(project):
    project.pairs([MASK] * 2)
    for options, expected in (
        ((), 64),
        (["--working-size=native"], None),
        (["--working-size=99"], 99),
    ):
        project.init("--preset", "ilc", *options)
        assert project.config.features.working_size == expected
    for preset in ("fast", "scenes"):
        project.init("--preset", preset)
        assert project.config.preset == preset
    assert "should be one of" in project.refused("--preset", "quick")


def test_12_bit_images_share_one_scale(project):
    for name, level in (("a", 4000), ("b", 160)):
        project.save(f"images/{name}.tif", np.full((48, 64), level, np.uint16))
        project.save(f"masks/{name}.png", MASK)
    dataset = project.init()
    bright, dark = (dataset.read(sample)[0].max() for sample in dataset.train)
    assert bright > dark + 150


@pytest.mark.parametrize(("orientation", "quarters"), [(3, 2), (6, 3)])
def test_rotated_photos_are_named_and_masks_can_turn_with_them(project, orientation, quarters):
    project.pairs([MASK] * 2)
    tags = Image.Exif()
    tags[274] = orientation
    project.save("images/1.jpg", exif=tags)
    if quarters == 2:
        dataset = project.init()
        assert np.array_equal(dataset.read(dataset.train[1])[1], MASK)
    else:
        assert "--masks-drawn" in project.refused()
    dataset = project.init("--masks-drawn", "stored")
    assert "by EXIF (1): 1.jpg" in project.out
    assert np.array_equal(dataset.read(dataset.train[1])[1], np.rot90(MASK, quarters))


def test_the_config_moves_with_its_data(project, tmp_path):
    project.pairs([MASK] * 2)
    project.init()
    Path("moved").mkdir()
    for name in ("images", "masks", "configs"):
        shutil.move(name, "moved")
    dataset = open_dataset(load_config("moved/configs/mine.yaml").data)
    assert dataset.train[0].image == tmp_path / "moved/images/0.jpg"


def test_the_sheet_shows_the_masks(project):
    project.pairs([MASK] * 2)
    project.init()
    with Image.open("configs/mine.sheet.png") as sheet:
        tinted = (np.asarray(sheet) == (64, 0, 0)).all(axis=2).sum()
    assert tinted == pytest.approx(2 * 19 * 29, abs=20)


def test_edited_files_and_inputs_are_not_overwritten(project):
    project.pairs([MASK] * 2)
    project.init()
    project.init()
    config = Path("configs/mine.yaml")
    edited = config.read_text().replace("object", "leaf")
    config.write_text(edited)
    assert "--overwrite" in project.refused()
    assert config.read_text() == edited
    assert project.init("--overwrite").legend.names[1] == "object"
    project.save("configs/mine.sheet.png")
    assert "mine.sheet.png: was edited" in project.refused()
    assert "one of the inputs" in project.refused("-o", "masks/0.png", "--overwrite")


def test_a_tilde_is_the_home_folder_in_every_path(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    project.pairs([np.eye(48, dtype=np.uint8)] * 2)
    project.init()
    config = load_config("configs/mine.yaml", ["data.images=~/images", "data.masks=~/masks"])
    assert len(open_dataset(config.data).train) == 2
