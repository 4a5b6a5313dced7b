"""Several masks for one image, names that differ, and the field of view."""

import numpy as np
import pytest

CAT, DOG = np.zeros((2, 48, 64), np.uint8)
CAT[4:40, 4:44], DOG[10:22, 10:20] = 255, 1
BOTH = np.where(DOG, "dog", np.where(CAT, "cat", "background"))


def save(project, image, cat, dog):
    for name in ("1", "2", "1_2"):
        project.save(image.format(name))
        project.save(cat.format(name), CAT)
    project.save(dog.format("1"), DOG)
    return image.split("/")[0], cat.split("/")[0]


@pytest.mark.parametrize(
    "files",
    [
        ("images/{}.jpg", "masks/cat/{}.png", "masks/dog/{}.png"),
        ("images/{}.jpg", "masks/cat_masks/{}_C.tif", "masks/dog_masks/{}_D.tif"),
        ("images/{}.jpg", "masks/{}_cat.png", "masks/{}_dog.png"),
        ("images/{}.jpg", "masks/{}_cat_mask_0.png", "masks/{}_dog_mask_1.png"),
        ("images/{}.jpg", "masks/{}/cat.png", "masks/{}/dog.png"),
        ("all/x{}.jpg", "all/x{}-cat.png", "all/x{}-dog.png"),
        ("all/images/{}.png", "all/cat/{}.png", "all/dog/{}.png"),
    ],
)
def test_a_mask_for_each_class(project, files):
    first, *others = project.labels(folders=save(project, *files)).values()
    assert np.array_equal(first, BOTH)
    assert np.array_equal(others, [np.where(CAT, "cat", "background")] * 2)


@pytest.mark.parametrize(
    "files",
    [
        ("images/a{}.jpg", "masks/a{}_0.png", "masks/a{}_1.png"),
        ("images/a{}.jpg", "masks/a{}/0.png", "masks/a{}/1.png"),
        ("all/a ({}).png", "all/a ({})_mask.png", "all/a ({})_mask_1.png"),
        ("all/a{}.image.png", "all/a{}.mask.0.png", "all/a{}.mask.1.png"),
        (
            "all/a{0}/images/a{0}.png",
            "all/a{}/masks/07a9bf1d7594af2763c8.png",
            "all/a{}/masks/e5ffc2d1a0b9c8d7e6f5.png",
        ),
    ],
)
def test_a_mask_for_each_object(project, files):
    folders = save(project, *files)
    project.save(files[2].format("1"), 255 - CAT)
    first, *others = project.labels(folders=folders).values()
    assert (first == "object").all()
    assert np.array_equal(others, [np.where(CAT, "object", "background")] * 2)


def test_numbered_masks_are_classes_if_asked(project):
    save(project, "images/a{}.jpg", "masks/a{}_0.png", "masks/a{}_1.png")
    assert project.init("--several-masks", "classes").legend.names == ("background", "0", "1")


@pytest.mark.parametrize(
    ("masks", "classes"),
    [
        ("a_grade1 a_grade2 b_grade1", ["grade1", "grade2"]),
        ("a_cell_1 a_cell_2 b_cell_1", ["cell"]),
        ("a_cat0 a_dog1 b_dog0 b_cat1 b_cat2", ["cat", "dog"]),
        ("a_cell7 a_cell9 b_cell8", ["cell"]),
        ("a_rust1 a_rust2 b_rust2", None),
        ("a_rust_1 a_rust_2 b_rust_1 b_rust_2", None),
    ],
)
def test_a_number_after_a_word_counts_objects_or_names_a_class(project, masks, classes):
    for place, name in enumerate(masks.split()):
        project.save(f"images/{name[0]}.jpg")
        project.save(f"masks/{name}.png", np.roll(DOG, 10 * place, axis=1))
    if classes:
        assert project.init().legend.names == ("background", *classes)
    else:
        assert "--several-masks numbered" in project.refused()
        assert len(project.init("--several-masks", "numbered").legend.names) == 3
        assert project.init("--several-masks", "classes").legend.names == ("background", "rust")


@pytest.mark.parametrize(
    ("cat", "dog", "choice"),
    [
        ("masks/{}_manual1.png", "masks/{}_manual2.png", ("--mask-suffix", "_manual1")),
        ("masks/{}_gt.png", "masks/{}_mask.png", ("--mask-suffix", "_gt")),
        ("masks/1st_manual/{}.png", "masks/mask/{}.png", ("--mask-folder", "1st_manual")),
    ],
)
def test_two_kinds_of_mask_are_never_joined_unasked(project, cat, dog, choice):
    save(project, "images/{}.jpg", cat, dog)
    assert choice[0] in project.refused()
    assert np.array_equal(project.labels(*choice)["1"] == "object", CAT > 0)


def test_masks_of_several_classes_are_not_joined(project):
    save(project, "images/{}.jpg", "masks/{}_ids.png", "masks/{}_parts.png")
    project.save("masks/1_ids.png", CAT // 2 + DOG)
    assert "1_ids.png: is not black and white" in project.refused()


def drive(project, folder):
    view = np.zeros_like(CAT)
    view[:, :30] = 255
    for split, numbers in (("training", (21, 22)), ("test", ("01", "02"))):
        for n in numbers:
            project.save(f"{folder(split)}/images/{n}_{split}.tif")
            project.save(f"{folder(split)}/1st_manual/{n}_manual1.gif", CAT)
            project.save(f"{folder(split)}/mask/{n}_{split}_mask.gif", view)
    return np.where(view, CAT > 0, -1)


def test_images_with_two_endings_and_a_field_of_view(project):
    expected = drive(project, lambda split: "d")
    dataset = project.init("--roi", "d/mask", folders=("d/images", "d/1st_manual"))
    assert np.array_equal([dataset.read(pair)[1] for pair in dataset.train], [expected] * 4)
    project.save("d/images/03_test.tif")
    project.save("d/1st_manual/03_manual1.gif", CAT)
    refusal = project.refused("--roi", "d/mask", folders=("d/images", "d/1st_manual"))
    assert "03_test.tif: has no mask of its field of view" in refusal


def test_the_test_folders_may_have_their_own_endings_and_fields_of_view(project):
    expected = drive(project, "d/{}".format)
    test = ("--test-images", "d/test/images", "--test-masks", "d/test/1st_manual")
    for options, folders in (
        (test, ("d/training/images", "d/training/1st_manual")),
        (("--mask-folder", "1st_manual"), ("d", "d")),
    ):
        dataset = project.init("--roi", "d/training/mask", *options, folders=folders)
        assert len(dataset.train) == 2
        assert np.array_equal([dataset.read(pair)[1] for pair in dataset.test], [expected] * 2)
