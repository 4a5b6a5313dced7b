import numpy as np
import pytest
from rasterio import Affine
from scipy import ndimage
from skimage.draw import disk, ellipse
from skimage.measure import label, regionprops

from ilcseg.arrays import VOID
from ilcseg.measuring import parts
from ilcseg.measuring.objects import COLUMNS, find_objects
from ilcseg.measuring.specks import drop_specks

NAMES = ("background", "cell", "debris")


@pytest.fixture(params=[1, 600, 1 << 22])
def strips(request, monkeypatch):
    monkeypatch.setattr(parts, "STRIP_PIXELS", request.param)


def rows_of(labels, *units, **options):
    rows = find_objects(labels, NAMES, **options).rows(*units)
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def discs(shape, *circles):
    labels = np.zeros(shape, np.uint8)
    for y, x, radius in circles:
        labels[disk((y, x), radius, shape=shape)] = 1
    return labels


@pytest.mark.parametrize(("blur", "void"), [(0, False), (1, True), (3, False)])
def test_objects_are_those_of_regionprops(random_mask, strips, blur, void):
    labels = random_mask(blur, blur, void)
    expected = []
    for index in (1, 2):
        for part in regionprops(ndimage.label(labels == index, np.ones((3, 3)))[0]):
            top, left, bottom, right = part.bbox
            touches = 0 in (top, left) or bottom == 61 or right == 83
            box = (left, top, right - 1, bottom - 1, touches)
            expected.append((index, *box, part.area, *part.centroid, part.equivalent_diameter_area))
    keys = ("left", "top", "right", "bottom", "touches_border", "pixels", "y", "x", "diameter")
    found = [(NAMES.index(row["class"]), *(row[key] for key in keys)) for row in rows_of(labels)]
    np.testing.assert_allclose(sorted(found), sorted(expected), atol=1e-3)


def test_units_and_map_coordinates():
    labels = np.zeros((10, 10), np.uint8)
    labels[2:4, 3:8] = 2
    (row,) = rows_of(labels, (0.5, 2.0))
    assert [row[key] for key in COLUMNS[9:]] == [10, pytest.approx(3.568248), 10, 1, 10, 1.25]
    (row,) = rows_of(labels, (10.0, np.arange(10.0)), Affine(10, 0, 500000, 0, -10, 4000000))
    assert (row["area"], row["centre_x"], row["centre_y"]) == (200, 500055, 3999970)


@pytest.mark.parametrize("split", [False, True])
def test_masks_with_one_class(split):
    assert rows_of(np.zeros((1, 1), np.uint8), split=split) == []
    assert rows_of(np.full((3, 3), VOID, np.int16), split=split) == []
    assert [row["pixels"] for row in rows_of(np.ones((30, 40), np.uint8), split=split)] == [1200]


@pytest.mark.parametrize("radius", [5, 12, 40])
def test_split_parts_touching_discs_and_keeps_an_ellipse(radius):
    r = radius
    labels = discs((8 * r, 8 * r), (2 * r, 2 * r, r), (2.6 * r, 3.5 * r, r))
    labels[ellipse(6 * r, 4 * r, r, 2.5 * r, rotation=0.3)] = 1
    assert len(rows_of(labels)) == 2
    one, other, _ = rows = rows_of(labels, split=True)
    assert sum(row["pixels"] for row in rows) == labels.sum()
    assert one["pixels"] == pytest.approx(other["pixels"], rel=0.15)
    assert (other["y"], other["x"]) == pytest.approx((2.6 * r, 3.5 * r), abs=0.15 * r)


def test_split_is_the_same_across_strips(monkeypatch):
    rng = np.random.default_rng(0)
    labels = discs((900, 80), *((y, 40 + rng.uniform(-6, 6), 14) for y in range(20, 890, 23)))
    whole = rows_of(labels, split=True)
    monkeypatch.setattr(parts, "STRIP_PIXELS", 1)
    assert len(whole) == 38
    assert rows_of(labels, split=True) == whole


@pytest.mark.parametrize("min_size", [0, 25])
def test_split_loses_no_pixel_and_cuts_off_no_speck(random_mask, min_size):
    labels = random_mask(0, 1.5)
    drop_specks(labels, NAMES, min_size)
    rows = rows_of(labels, split=True, min_size=min_size)
    assert len(rows) > len(rows_of(labels))
    for index in (1, 2):
        own = [row["pixels"] for row in rows if row["class"] == NAMES[index]]
        assert sum(own) == (labels == index).sum()


@pytest.mark.parametrize("names", [NAMES, ("a", "b", "c")])
@pytest.mark.parametrize("blur", [0, 1])
def test_no_speck_is_left_and_nothing_else_changes(random_mask, strips, names, blur):
    before = random_mask(3, blur, void=names is NAMES)
    after = before.copy()
    drop_specks(after, names, 20)
    numbers = label(before, background=-2, connectivity=2)
    lasting = (np.bincount(numbers.ravel())[numbers] >= 20) | (before == VOID)
    lasting |= (before == 0) & (names is NAMES)
    assert (after == before)[lasting].all()
    assert (after != before).any() and ((after == VOID) == (before == VOID)).all()
    assert min(row[1] for row in find_objects(after, names).rows()) >= 20


def test_a_speck_takes_the_class_that_it_borders_most(strips):
    labels = np.zeros((12, 12), np.uint8)
    labels[:, 6:] = 1
    expected = labels.copy()
    labels[2:4, 6:9] = labels[8:10, 3:6] = 2
    drop_specks(labels, NAMES, 7)
    assert (labels == expected).all()


def test_a_mask_of_specks_alone():
    labels = np.array([[1, 2]], np.uint8)
    drop_specks(labels, ("a", "b", "c"), 5)
    assert labels.tolist() == [[1, 2]]
    drop_specks(labels, NAMES, 5)
    assert labels.tolist() == [[0, 0]]
