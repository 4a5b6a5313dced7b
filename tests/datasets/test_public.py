"""The readers of the public data sets, on tiny imitations and on the real ones."""

import pickle
import tarfile

import numpy as np
import pytest
from PIL import Image

from ilcseg.arrays import VOID
from ilcseg.config.data import DataConfig
from ilcseg.datasets import open_dataset
from ilcseg.errors import InputError

LEFT = np.tile(np.arange(16) < 8, (8, 1))
GRAZ = {"bike": "bike", "cars": "carsgraz", "person": "person"}


def save(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(LEFT if pixels is None else pixels, np.uint8)).save(path)


def load(layout, root, **keys):
    return open_dataset(DataConfig(layout=layout, root=root, **keys))


def names(samples):
    return [sample.name for sample in samples]


@pytest.fixture
def graz(tmp_path):
    for folder, prefix in GRAZ.items():
        for number in (*range(1, 9), 301):
            save(tmp_path / folder / f"{prefix}_{number:03}.bmp")
            if number <= 300:
                mask = f"groundtruth_GRAZ_02_900_images/{prefix}_{number:03}_gt.jpg"
                save(tmp_path / mask, ~LEFT * 255)
    return tmp_path


def test_graz_splits_by_parity_and_black_is_the_object(graz):
    dataset = load("graz02", graz)
    assert names(dataset.train)[:5] == [*(f"bike_00{n}" for n in (1, 3, 5, 7)), "carsgraz_001"]
    assert [sample.marks for sample in dataset.test] == [1] * 4 + [2] * 4 + [3] * 4
    assert np.array_equal(pickle.loads(pickle.dumps(dataset)).read(dataset.test[-1])[1], LEFT * 3)
    for fact in ("original edition", "12 odd", "none/ was not used", "subset: 8 bike"):
        assert fact in dataset.description


def test_graz_none_is_background_for_training(graz):
    for number in (1, 2):
        save(graz / f"none/bg_graz_00{number}.bmp")
    dataset = load("graz02", graz)
    (empty,) = [sample for sample in dataset.train + dataset.test if sample.marks is None]
    assert empty in dataset.train
    assert not dataset.read(empty)[1].any()
    assert "none/ was used" in dataset.description


def test_validation_comes_from_training_and_from_every_class(graz):
    whole, tuned = load("graz02", graz), load("graz02", graz, validation=0.25)
    assert [sample.marks for sample in tuned.test] == [1, 2, 3]
    assert sorted(names(tuned.train + tuned.test)) == sorted(names(whole.train))


def test_a_missing_mask_is_named_on_opening(graz):
    (graz / "groundtruth_GRAZ_02_900_images/person_008_gt.jpg").unlink()
    with pytest.raises(InputError, match=r"person_008_gt\.jpg: is missing"):
        load("graz02", graz)


def test_ig02_joins_the_visible_parts_of_its_objects(tmp_path):
    for number in (1, 2, 3):
        save(tmp_path / f"people/person_00{number}.image.png")
    for number in (1, 2):
        save(tmp_path / f"people/person_00{number}.mask.0.png", np.where(LEFT, 1, 2))
        save(tmp_path / f"people/person_00{number}.mask.1.png", np.eye(8, 16, 8))
    dataset = load("graz02", tmp_path)
    assert names(dataset.train) == ["person_001"]
    assert np.array_equal(dataset.read(dataset.test[0])[1], 3 * (LEFT + np.eye(8, 16, 8)))
    assert "IG02" in dataset.description
    save(tmp_path / "people/person_004.bmp")
    with pytest.raises(InputError, match="mixed"):
        load("graz02", tmp_path)


@pytest.mark.parametrize("given", ["", "VOCdevkit", "VOCdevkit/VOC2007"])
def test_voc_from_any_of_its_folders(tmp_path, given):
    root = tmp_path / "VOCdevkit/VOC2007"
    for name in ("000032", "000033"):
        save(root / f"JPEGImages/{name}.jpg")
        save(root / f"SegmentationClass/{name}.png", np.where(LEFT, 20, 255))
    lists = root / "ImageSets/Segmentation"
    lists.mkdir(parents=True)
    (lists / "trainval.txt").write_bytes(b"\xef\xbb\xbf000032 \r\n\r\n")
    (lists / "test.txt").write_text("000033")
    dataset = load("voc2007", tmp_path / given)
    assert names(dataset.train + dataset.test) == ["000032", "000033"]
    assert np.array_equal(dataset.read(dataset.test[0])[1], np.where(LEFT, 20, VOID))
    (lists / "test.txt").write_text("000032")
    with pytest.raises(InputError, match=r"000032 is in trainval\.txt too"):
        load("voc2007", tmp_path / given)


REGIONS = np.tile(np.arange(16) % 9 - 1, (8, 1))


@pytest.fixture
def stanford(tmp_path):
    root = tmp_path / "iccv09Data"
    (root / "labels").mkdir(parents=True)
    for number in range(7):
        save(root / f"images/{number:03}.jpg")
        np.savetxt(root / f"labels/{number:03}.regions.txt", REGIONS, "%d", newline=" \r\n")
        np.savetxt(root / f"labels/{number:03}.layers.txt", LEFT * 12, "%d")
    return root


def test_stanford_tests_on_every_fifth(stanford):
    dataset = load("stanford", stanford.parent)
    assert names(dataset.test) == ["000", "005"]
    assert np.array_equal(dataset.read(dataset.test[0])[1], REGIONS)
    assert np.array_equal(dataset.read_regions(dataset.test[0]), LEFT * 12)


def test_classes_left_out_become_void(stanford):
    dataset = load("stanford", stanford, classes=("road", "sky"))
    assert dataset.read(dataset.test[0])[1][0, :5].tolist() == [VOID, 1, VOID, 0, VOID]
    with pytest.raises(InputError, match="'skies'"):
        load("stanford", stanford, classes=("road", "skies"))


@pytest.mark.parametrize("kept", [0, 100, 7 * 36])
def test_truncated_labels_are_named(stanford, kept):
    path = stanford / "labels/000.regions.txt"
    path.write_bytes(path.read_bytes()[:kept])
    dataset = load("stanford", stanford)
    with pytest.raises(InputError, match=r"000\.regions\.txt"):
        dataset.read(dataset.test[0])


@pytest.mark.parametrize("given", ["packed", "packed/iccv09Data.tar.gz"])
def test_stanfords_archive_is_unpacked_into_the_cache(stanford, tmp_path, monkeypatch, given):
    monkeypatch.setattr("ilcseg.io.archives.user_cache_path", lambda name: tmp_path / "cache")
    (tmp_path / "packed").mkdir()
    with tarfile.open(tmp_path / "packed/iccv09Data.tar.gz", "w:gz") as tar:
        tar.add(stanford, stanford.name)
    dataset = load("stanford", tmp_path / given)
    assert dataset.test[0].image.is_relative_to(tmp_path / "cache")
    assert np.array_equal(dataset.read(dataset.test[0])[1], REGIONS)
    assert len(list((tmp_path / "packed").iterdir())) == 1


def test_make3d_goes_by_its_lists_and_stanford_stands_in(stanford):
    assert load("make3d", stanford).description.startswith("In place of Make3D: Stanford")
    root = stanford.rename(stanford.with_name("cvpr10Data"))
    with pytest.raises(InputError, match=r"trainList\.txt"):
        load("make3d", root)
    (root / "trainList.txt").write_text("003\n001\n")
    (root / "evalList.txt").write_text("006\n")
    dataset = load("make3d", root.parent)
    assert (names(dataset.train), names(dataset.test)) == (["003", "001"], ["006"])


@pytest.mark.parametrize("layout", ["graz02", "voc2007", "stanford", "make3d"])
def test_the_wrong_folder_says_how_to_get_the_data(tmp_path, layout):
    with pytest.raises(InputError, match="ilcseg download"):
        load(layout, tmp_path)


def test_real_voc(real_data):
    dataset = load("voc2007", real_data)
    assert (len(dataset.train), len(dataset.test)) == (422, 210)
    assert np.unique(dataset.read(dataset.train[0])[1]).tolist() == [VOID, 0, 1, 15]


def test_real_graz(real_data):
    dataset = load("graz02", real_data)
    assert {sample.marks for sample in dataset.test} == {1, 2, 3}
    assert 0 < (dataset.read(dataset.test[0])[1] == 1).mean() < 0.5
