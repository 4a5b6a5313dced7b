import cv2
import numpy as np
import pytest
from PIL import Image

from ilcseg.arrays import VOID
from ilcseg.errors import InputError
from ilcseg.io.legend import Legend, standard_colour
from ilcseg.io.masks import overlay, read_labels_like, write_mask

LABELS = np.repeat(np.repeat([[0, 1], [2, 1]], 6, axis=0), 8, axis=1)
COLOURS = ((0, 0, 0), (250, 10, 20), (5, 90, 200))
LEGEND = Legend(("a", "b", "c"), (0, 7, 255), COLOURS)


def test_written_masks_have_the_values_the_colours_and_a_full_palette(tmp_path):
    write_mask(tmp_path / "a.png", LABELS, LEGEND)
    with Image.open(tmp_path / "a.png") as image:
        assert (image.mode, len(image.getpalette())) == ("P", 768)
        assert np.array_equal(image, np.array(LEGEND.values)[LABELS])
    assert np.array_equal(cv2.imread(tmp_path / "a.png")[..., ::-1], np.array(COLOURS)[LABELS])
    assert np.array_equal(read_labels_like(tmp_path / "a.png", LEGEND), LABELS)


def test_values_past_255_are_written_as_16_bit_grey(tmp_path):
    legend = Legend(LEGEND.names, (0, 255, 1000), COLOURS)
    write_mask(tmp_path / "a.png", LABELS, legend)
    stored = cv2.imread(tmp_path / "a.png", cv2.IMREAD_UNCHANGED)
    assert stored.dtype == np.uint16
    assert np.array_equal(stored, np.array(legend.values)[LABELS])
    assert np.array_equal(read_labels_like(tmp_path / "a.png", legend), LABELS)


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (1, 4), (4, 1), (3, 2000)])
def test_tiny_masks_and_overlays_keep_their_shape(tmp_path, shape):
    labels = np.ones(shape, np.uint8)
    write_mask(tmp_path / "a.png", labels, LEGEND)
    assert np.array_equal(read_labels_like(tmp_path / "a.png", LEGEND), labels)
    assert overlay(np.zeros((*shape, 3), np.uint8), labels, LEGEND).shape == (*shape, 3)


@pytest.mark.parametrize("saved_as", ["RGB", "RGBA", "new palette", "grey"])
def test_an_edited_mask_reads_back_however_it_was_saved(tmp_path, saved_as):
    expected = LABELS.copy()
    expected[:2, :2] = VOID
    image = Image.fromarray(np.array([*COLOURS, (9, 9, 99)], np.uint8)[expected])
    if saved_as == "grey":
        image = Image.fromarray(np.array([*LEGEND.values, 99], np.uint8)[expected])
    elif saved_as == "new palette":
        image = image.quantize(4)
    else:
        image = image.convert(saved_as)
    image.save(tmp_path / "a.png")
    assert np.array_equal(read_labels_like(tmp_path / "a.png", LEGEND), expected)


def test_strokes_on_a_transparent_layer_leave_the_rest_void(tmp_path):
    layer = np.zeros((8, 8, 4), np.uint8)
    layer[2], layer[5] = (*COLOURS[1], 255), (0, 0, 0, 255)
    Image.fromarray(layer).save(tmp_path / "a.png")
    assert read_labels_like(tmp_path / "a.png", LEGEND)[:6, 0].tolist() == [-1, -1, 1, -1, -1, 0]


def test_one_stroke_in_a_new_palette_goes_by_its_colour(tmp_path):
    image = Image.fromarray((LABELS == 2).astype(np.uint8))
    image.putpalette([255, 255, 255, *COLOURS[2]])
    image.save(tmp_path / "a.png")
    labels = read_labels_like(tmp_path / "a.png", Legend(LEGEND.names, (0, 1, 2), COLOURS))
    assert np.array_equal(labels, np.where(LABELS == 2, 2, VOID))


def test_jpeg_corrections_are_refused(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg")
    with pytest.raises(InputError, match="save it as PNG"):
        read_labels_like(tmp_path / "a.jpg", LEGEND)


def test_overlay_tints_outlines_and_spares_void():
    labels = np.where(LABELS == 0, VOID, LABELS)
    picture = overlay(np.full((*labels.shape, 3), 100, np.uint8), labels, LEGEND)
    assert picture[0, 0].tolist() == [100, 100, 100]
    assert picture[0, 15].tolist() == [175, 55, 60]
    assert picture[0, 8].tolist() == list(COLOURS[1])


def test_standard_colours_are_pascal_vocs():
    assert [standard_colour(v) for v in (1, 15, 255)] == [
        (128, 0, 0),
        (192, 128, 128),
        (224, 224, 192),
    ]
