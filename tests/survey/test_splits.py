"""Which images, or which strokes, are for testing."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from ilcseg.arrays import VOID
from ilcseg.datasets import copies, open_dataset
from ilcseg.errors import InputError
from ilcseg.io.editing import set_key
from ilcseg.methods import load_config

MASK = np.zeros((48, 64), np.uint8)
MASK[:20, :30] = 1


def names(samples):
    return [sample.name for sample in samples]


def copy(name, to):
    """In another format, so that only the pixels are the same."""
    with Image.open(f"images/{name}.jpg") as image:
        Path(f"images/{to}").parent.mkdir(exist_ok=True)
        image.save(f"images/{to}.png")
    Path(f"masks/{to}").parent.mkdir(exist_ok=True)
    shutil.copy(f"masks/{name}.png", f"masks/{to}.png")


def test_a_fifth_is_held_out_and_learned_afterwards(project):
    project.pairs({f"{n:02}": MASK for n in range(30)})
    dataset = project.init()
    assert (len(dataset.train), len(dataset.test), len(dataset.final)) == (24, 6, 30)
    assert not dataset.folds

    rare = dataset.test[0].name
    project.pairs({rare: MASK * 2})
    assert names(project.init().test) == names(dataset.test[1:])
    assert "n/a: class_2" in project.out


def test_adding_images_leaves_the_others_on_their_side(project):
    project.pairs({f"{n}0": MASK for n in range(30)})
    before = project.init()
    project.pairs({f"{n}5": MASK for n in range(40)})
    for after in (open_dataset(project.config.data), project.init()):
        assert set(before.test) < set(after.test)
        assert set(before.train) < set(after.train)


@pytest.mark.parametrize("split", ["holdout: 0.2", "folds: 5"])
def test_an_earlier_config_keeps_its_split_and_scores_no_copy(project, split):
    project.pairs({f"{n:02}": MASK for n in range(14)})
    copy("05", "14")
    Path("old.yaml").write_text(
        "preset: fast\ndata:\n  layout: folders\n  mask_kind: index\n  masks_drawn: upright\n"
        f"  labels: [{{name: background, value: 0}}, {{name: object, value: 1}}]\n  {split}\n"
    )
    dataset = open_dataset(load_config("old.yaml").data)
    assert names(dataset.test or dataset.folds[0]) == ["00", "10"]
    assert (len(dataset.train), dataset.copies) == ((15, 2) if dataset.folds else (12, 1))
    assert not dataset.final


@pytest.mark.parametrize("options", [(), ("--holdout", "0.5"), ("--holdout-by", "subfolder")])
def test_copies_stay_together(project, options):
    project.pairs({f"{n % 4}/{n}": MASK for n in range(8)})
    for n in range(8):
        copy(f"{n % 4}/{n}", f"{n % 4} - Copy/{n}")
    dataset = project.init(*options)
    assert not dataset.copies
    assert len(dataset.test) == 8 or sum(map(len, dataset.folds)) == 16
    for part in dataset.folds or [dataset.test]:
        assert len({pair.image.stem for pair in part}) * 2 == len(part)


def test_a_given_split_leaves_copies_out_of_the_score(project):
    project.pairs({"train/a": MASK, "train/b": MASK, "test/c": MASK})
    copy("train/a", "test/d")
    dataset = project.init()
    assert (names(dataset.test), dataset.copies) == (["test/c"], 1)
    assert "left out of the score: 1" in project.out
    Path("images/test/c.jpg").unlink()
    assert "d.png: the same image as" in project.refused()
    with pytest.raises(InputError, match="every other test image is a copy"):
        open_dataset(project.config.data)


def test_a_large_folder_is_decoded_once(project, monkeypatch):
    monkeypatch.setattr(copies, "_WORTH_REMEMBERING", 0)
    project.pairs([MASK] * 4)
    project.init()
    decoded = []
    monkeypatch.setattr(copies, "pixel_digest", lambda path: decoded.append(path.name) or "new")
    project.save("images/2.jpg")
    open_dataset(project.config.data)
    assert decoded == ["2.jpg"]


def test_grey_is_the_same_image_as_rgb(project):
    project.save("a.png", MASK)
    project.save("b.bmp", np.dstack([MASK] * 3))
    project.save("c.png", MASK.reshape(64, 48))
    first, second, third = copies.pixel_digests(map(Path, ["a.png", "b.bmp", "c.png"]))
    assert first == second != third


def test_few_images_are_cross_validated(project):
    project.pairs([MASK * 2, *[MASK] * 7])
    dataset = project.init()
    assert (len(dataset.train), dataset.test, len(dataset.folds)) == (8, (), 5)
    assert sorted(name for fold in dataset.folds for name in names(fold)) == list("1234567")
    assert len(project.init("--holdout", "0.5").test) in (3, 4)
    Path("more").mkdir()
    assert project.init("--unlabelled", "more").final
    assert project.config.data.unlabelled == Path("../more")


def scribbles():
    mask = np.full((48, 64), 255, np.uint8)
    for row in range(8):
        mask[row * 6, 2 : 20 + row], mask[row * 6, 34 : 50 + row] = 0, 1
    mask[3, 5:45] = 2
    return mask


@pytest.mark.parametrize("masks", [[scribbles()], [scribbles()] * 2, [MASK]])
def test_one_image_is_scored_on_labels_that_it_did_not_learn(project, masks):
    project.pairs(masks)
    dataset = project.init("--ignore", "255")
    assert not dataset.folds
    kept, held, whole = (
        dataset.read(p[0])[1] for p in (dataset.train, dataset.test, dataset.final)
    )
    assert np.array_equal(whole.astype(np.uint8), masks[0])
    assert np.array_equal(np.maximum(kept, held), whole)
    assert not ((kept != VOID) & (held != VOID)).any()
    for label in range(whole.max() + 1):
        assert 0.1 < (held == label).sum() / (whole == label).sum() < 0.35
    if whole.max() == 2:
        beside = cv2.dilate((held == 0).view(np.uint8), np.ones((3, 3)))
        assert not beside[kept == 0].any()


def test_holdout_0_says_that_nothing_is_held_out(project):
    project.pairs([MASK])
    assert "none held out" in project.init("--holdout", "0").description
    assert "No image is held out" in project.err


def test_subfolders_are_held_out_whole(project):
    project.pairs({f"clip{clip}/{frame}": MASK for clip in range(4) for frame in range(3)})
    test = project.init("--holdout-by", "subfolder", "--holdout", "0.25").test
    assert (len(test), len({pair.image.parent for pair in test})) == (3, 1)
    folds = project.init("--holdout-by", "subfolder").folds
    assert [{s.image.parent.name for s in fold} for fold in folds] == [
        {f"clip{n}"} for n in range(4)
    ]


def test_given_folders(project):
    project.pairs({"train/a": MASK, "train/b": MASK, "val/a": MASK})
    dataset = project.init()
    assert (names(dataset.train), names(dataset.test)) == (["train/a", "train/b"], ["val/a"])
    assert not dataset.final
    test = ("--test-images", "images/val", "--test-masks", "masks/val")
    dataset = project.init(*test, folders=("images/train", "masks/train"))
    assert [sample.image.parent.name for sample in dataset.test] == ["val"]
    project.save("masks/val/a.png", MASK * 2)
    assert "val/a.png: no training mask has the class 'class_2'" in project.refused()


def test_given_lists(project):
    project.pairs(dict.fromkeys(["007", "010", "sub/a b", "x", "#1"], MASK))
    Path("test.txt").write_bytes(b"\xef\xbb\xbf007 \r\n\r\nimages\\sub\\a b.jpg\r\n")
    Path("train.txt").write_text("# mine\n010.jpg\n#1\n")
    dataset = project.init("--test-list", "test.txt")
    assert (names(dataset.train), names(dataset.test)) == (["#1", "010", "x"], ["007", "sub/a b"])
    both = ("--test-list", "test.txt", "--train-list", "train.txt")
    assert names(project.init(*both).train) == ["#1", "010"]
    Path("train.txt").write_text("x\n007\n")
    assert "007 is in both" in project.refused(*both)
    Path("train.txt").write_text("10\n")
    assert "'10' is no image" in project.refused(*both)


def test_corrected_labels_train_and_take_their_originals_place(project):
    project.pairs([MASK] * 8)
    before = project.init("--holdout", "0.25")
    Path("fixed/images").mkdir(parents=True)
    shutil.copy(before.train[0].image, "fixed/images/a.jpg")
    shutil.copy(before.test[0].image, "fixed/images/b.jpg")
    project.save("fixed/masks/a.png", 1 - MASK)
    Path("fixed/masks/b.json").write_text(
        '{"shapes": [{"label": "object", "shape_type": "rectangle", "points": [[0,0], [29,19]]}]}'
    )
    dataset = open_dataset(load_config("configs/mine.yaml", ["data.adopted=fixed"]).data)
    assert names(dataset.train) == [*names(before.train[1:]), "adopted/a", "adopted/b"]
    assert (dataset.test, dataset.copies, len(dataset.final)) == (before.test[1:], 1, 8)
    assert np.array_equal([dataset.read(pair)[1] for pair in dataset.train[-2:]], [1 - MASK, MASK])


def test_init_again_keeps_the_corrections_while_the_classes_hold(project):
    project.pairs([MASK] * 3)
    project.init()
    project.save("fixed/images/a.png")
    project.save("fixed/masks/a.png", MASK)
    set_key(Path("configs/mine.yaml"), "data", "adopted", "../fixed")
    assert "adopted/a" in names(project.init("--overwrite").train)
    project.pairs([MASK * 2])
    assert "adopted/a" not in names(project.init("--overwrite").train)
    assert "fixed are left out" in project.out
