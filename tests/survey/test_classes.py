"""Every kind of mask gives back the classes that were drawn."""

import json
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from matplotlib.image import imsave
from PIL import Image

from ilcseg.arrays import VOID
from ilcseg.datasets import open_dataset
from ilcseg.io.masks import write_mask

TRUTH = np.zeros((48, 64), np.uint8)
cv2.circle(TRUTH, (20, 24), 14, 1, -1)
TRUTH[8:40, 44:60] = 2
OBJECT = (TRUTH == 1).astype(np.uint8)
COLOURS = np.array([(0, 0, 0), (0, 200, 30), (250, 10, 10)], np.uint8)


def coded(*codes, labels=TRUTH, dtype=np.uint8):
    return np.array(codes, dtype)[labels]


def paletted(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def labels_of(dataset, place=0):
    return dataset.read((dataset.final or dataset.train)[place])[1]


@pytest.mark.parametrize(
    ("mask", "mode"),
    [
        (TRUTH, None),
        (paletted(TRUTH, COLOURS), None),
        (coded(0, 300, 1000, dtype=np.uint16), None),
        (coded(0, 255, 300, dtype=np.uint16), None),
        (coded(0, 128, 255), None),
        (coded(3, 7, 26), None),
        (COLOURS[TRUTH], "RGB"),
        (np.dstack([coded(0, 100, 200)] * 3), "RGB"),
        (np.dstack([COLOURS[TRUTH], np.full_like(TRUTH, 255)]), "RGB"),
    ],
)
def test_three_classes_go_in_and_come_out_the_same(project, mask, mode):
    project.pairs([mask] * 2)
    dataset = project.init()
    assert np.array_equal(labels_of(dataset), TRUTH)
    write_mask(Path("out.png"), TRUTH, dataset.legend)
    with Image.open("out.png") as written, Image.open("masks/0.png") as given:
        assert np.array_equal(*(i.convert(mode) if mode else i for i in (written, given)))


def test_indices_saved_as_rgb_and_as_grey_agree(project):
    project.pairs([np.dstack([TRUTH] * 3), TRUTH])
    dataset = project.init()
    assert dataset.legend.names == ("background", "class_1", "class_2")
    assert np.array_equal(labels_of(dataset), TRUTH)


def test_a_black_mask_among_colour_masks_is_background(project):
    project.pairs([np.zeros((48, 64, 3), np.uint8), COLOURS[TRUTH], COLOURS[TRUTH]])
    assert not labels_of(project.init()).any()


SOFT = cv2.GaussianBlur(OBJECT * 255, (0, 0), 1)


@pytest.mark.parametrize(
    ("mask", "suffix"),
    [
        (OBJECT * 255, ".png"),
        (OBJECT > 0, ".png"),
        (OBJECT * 255, ".gif"),
        (OBJECT * 255, ".jpg"),
        (np.dstack([OBJECT * 255] * 3), ".jpg"),
        (np.dstack([OBJECT * 255, 0 * OBJECT, 0 * OBJECT]), ".jpg"),
        (SOFT, ".png"),
        (cv2.imdecode(cv2.imencode(".jpg", OBJECT * 255)[1], 0), ".png"),
        (np.dstack([np.full_like(SOFT, 255)] * 3 + [SOFT]), ".png"),
        (np.dstack([0 * SOFT] * 3 + [OBJECT * 100]), ".png"),
    ],
)
def test_binary_masks(project, mask, suffix):
    project.pairs([mask, mask, np.zeros_like(mask)], suffix)
    dataset = project.init()
    assert dataset.legend.names == ("background", "object")
    assert (labels_of(dataset) != OBJECT).mean() < 0.01
    assert not labels_of(dataset, 2).any()


def test_255_is_decided_for_the_whole_set(project):
    project.pairs([OBJECT * 255] * 2)
    assert project.init().legend.values == (0, 255)
    project.pairs([OBJECT * 255, TRUTH, TRUTH])
    assert "pass --ignore 255 if it is unlabelled" in project.refused()
    project.pairs([OBJECT * 255, TRUTH, coded(0, 1, 255)])
    dataset = project.init()
    assert dataset.legend.values == (0, 1, 2)
    assert np.array_equal(labels_of(dataset), OBJECT.astype(int) * VOID)
    assert "value 255 are unlabelled" in project.out


@pytest.mark.parametrize("other", [np.uint8(1), np.uint8(254), np.uint16(65535)])
def test_two_conventions_for_the_object_are_one_class(project, other):
    project.pairs([*[OBJECT * 255] * 8, OBJECT * other, OBJECT * other])
    dataset = project.init()
    assert dataset.legend.names == ("background", "object")
    assert all(np.array_equal(dataset.read(pair)[1], OBJECT) for pair in dataset.train)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_an_object_saved_as_1_beside_lossy_or_soft_masks(project, suffix):
    project.pairs({"a": SOFT, "b": SOFT}, suffix)
    project.pairs({"c": OBJECT})
    assert np.array_equal(labels_of(project.init(), 2), OBJECT)


def test_vocs_border_colour_is_unlabelled(project):
    mask = COLOURS[TRUTH]
    mask[:2] = (224, 224, 192)
    project.pairs([mask] * 2)
    assert (labels_of(project.init())[:2] == VOID).all()


STROKES = np.zeros_like(TRUTH)
STROKES[10, 5:50], STROKES[30, 5:50] = 1, 2


@pytest.mark.parametrize(
    ("mask", "ignore"),
    [
        (STROKES, "0"),
        (STROKES, "unpainted"),
        (coded(0, 60, 255, labels=STROKES), "#000000"),
        (paletted(STROKES, [(255, 255, 255), *COLOURS[1:]]), "#FFFFFF"),
        (COLOURS[STROKES], "#000000"),
        (COLOURS[STROKES], "0"),
        (np.dstack([COLOURS[STROKES], coded(0, 255, 255, labels=STROKES)]), "unpainted"),
    ],
)
def test_scribbles(project, mask, ignore):
    project.pairs([mask] * 2)
    assert np.array_equal(labels_of(project.init()), STROKES)
    assert "learned as 'background'" in project.out
    assert np.array_equal(labels_of(project.init("--ignore", ignore)), STROKES.astype(int) - 1)
    assert "ignored" in project.out
    assert "learned" not in project.out


@pytest.mark.parametrize("mask", [COLOURS[TRUTH], paletted(TRUTH, COLOURS), TRUTH])
@pytest.mark.parametrize("place", ["masks", "."])
def test_names_from_a_labelmap_stay_text(project, mask, place):
    project.pairs([mask] * 2)
    Path(place, "labelmap.txt").write_bytes(
        "\ufeff# label:color_rgb:parts:actions\r\nno:0,0,0::\r\n007:0,200,30:: \r\n\r\n"
        'é "x": #1:250,10,10::\r\nunused:1,2,3::\r\n'.encode()
    )
    dataset = project.init()
    assert dataset.legend.names == ("no", "007", 'é "x": #1')
    assert np.array_equal(labels_of(dataset), TRUTH)
    assert "no mask has them: unused" in project.out


def test_a_colour_outside_the_labelmap_is_an_error(project):
    project.pairs([COLOURS[OBJECT], COLOURS[TRUTH]])
    Path("masks/labelmap.txt").write_text("background:0,0,0::\nleaf:0,200,30::\n")
    assert "1.png: unknown colour #fa0a0a" in project.refused()


def speckled():
    mask = COLOURS[TRUTH]
    mask[0, 0] = (7, 8, 200)
    return mask


@pytest.mark.parametrize(
    ("masks", "suffix", "message"),
    [
        ([COLOURS[TRUTH], speckled()], ".png", "1.png: unknown colour #0708c8"),
        ([cv2.GaussianBlur(COLOURS[TRUTH], (3, 3), 0)], ".png", "without smoothing"),
        ([cv2.GaussianBlur(coded(0, 128, 255), (3, 3), 0)], ".png", "without smoothing"),
        ([coded(0, 128, 255)], ".jpg", "0.jpg: not black and white"),
        ([coded((0, 0, 0), (255, 0, 0), (0, 255, 0))], ".jpg", "0.jpg: not black and white"),
        ([OBJECT], ".jpg", "0.jpg: not black and white"),
        ([0 * TRUTH] * 2, ".png", "0.png: this and all other masks hold the single class"),
        ([COLOURS[TRUTH], TRUTH], ".png", "1.png: an index mask"),
        ([np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)], ".png", "photo"),
        ([np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)], ".png", "photo"),
    ],
)
def test_masks_that_cannot_be_trusted(project, masks, suffix, message):
    project.pairs(masks, suffix)
    assert message in project.refused()
    assert not Path("configs").exists()


def test_palettes_that_disagree_need_a_decision(project):
    project.pairs([paletted(TRUTH, COLOURS), paletted(coded(0, 2, 1), COLOURS[[0, 2, 1]])])
    assert "1.png" in project.refused()
    assert np.array_equal(labels_of(project.init("--mask-kind", "colour"), 1), TRUTH)


def test_grey_masks_that_an_optimiser_gave_palettes(project):
    greys = np.repeat([[2], [0], [1]], 3, axis=1)
    project.pairs([paletted(coded(1, 2, 0), greys), TRUTH])
    assert np.array_equal(labels_of(project.init()), TRUTH)


def write_shapes(name, *labels):
    boxes = [[[0, 0], [19, 47]], [[40, 0], [63, 47]]]
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": box}
        for label, box in zip(labels, boxes, strict=False)
    ]
    Path(name).write_text(json.dumps({"shapes": shapes, "imageHeight": 48, "imageWidth": 64}))


def test_labelme_json_goes_by_name(project):
    for name, labels in enumerate([("dog", "cat"), ("cat", "__ignore__"), ("dog",), ()]):
        project.save(f"photos/{name}.png")
        write_shapes(f"photos/{name}.json", *labels)
    dataset = project.init(folders=("photos", "photos"))
    assert dataset.legend.names == ("background", "cat", "dog")
    rows = [labels_of(dataset, place)[0, [0, 30, 60]].tolist() for place in range(4)]
    assert rows == [[2, 0, 1], [1, 0, VOID], [2, 0, 0], [0, 0, 0]]
    dataset = project.init("--ignore", "unpainted", folders=("photos", "photos"))
    assert labels_of(dataset)[0, [0, 30, 60]].tolist() == [1, VOID, 0]


def test_labelmes_exports_must_number_the_classes_alike(project):
    for name in "ab":
        for file in ("img", "label_viz"):
            project.save(f"out/{name}_json/{file}.png")
        project.save(f"out/{name}_json/label.png", paletted(TRUTH, COLOURS))
        Path(f"out/{name}_json/label_names.txt").write_text("_background_\ncat\ndog\n")
    assert project.init(folders=("out", "out")).legend.names == ("background", "cat", "dog")
    Path("out/b_json/label_names.txt").write_text("_background_\ndog\n")
    assert "b_json/label_names.txt: class 1 ('dog')" in project.refused(folders=("out", "out"))


def test_a_mostly_white_mask_draws_a_hint(project):
    for mask, hinted in ((OBJECT * 255, False), (255 - OBJECT * 255, True)):
        project.pairs([mask] * 2)
        project.init()
        assert ("swap the two names" in project.out) == hinted


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".webp", {}), (".webp", {"icc_profile": b"odd"}), (".tif", {"compression": "jpeg"})],
)
def test_other_lossy_formats_are_treated_as_jpeg_is(project, suffix, options):
    project.save("images/0.jpg")
    project.save(f"masks/0{suffix}", TRUTH, **options)
    assert "not black and white" in project.refused()
    project.save(f"masks/0{suffix}", OBJECT * 255, **options)
    assert (labels_of(project.init()) != OBJECT).mean() < 0.01
    project.save(f"masks/0{suffix}", TRUTH, **options | {"lossless": True, "compression": None})
    assert np.array_equal(labels_of(project.init()), TRUTH)


def test_16_bit_indices_saved_as_rgb_keep_their_lower_bits(project):
    project.pairs([TRUTH])
    indices = coded(0, 1, 300, dtype=np.uint16)
    cv2.imwrite("masks/0.png", np.dstack([indices] * 3))
    dataset = project.init()
    assert dataset.legend.values == (0, 1, 300)
    assert np.array_equal(labels_of(dataset), TRUTH)
    cv2.imwrite("masks/0.png", COLOURS[TRUTH].astype(np.uint16))
    assert "0.png: a colour mask of 16 bits" in project.refused()


def test_classes_may_differ_in_opacity(project):
    project.pairs([np.dstack([COLOURS[TRUTH], coded(0, 100, 255)])])
    assert np.array_equal(labels_of(project.init()), TRUTH)


def test_a_palettes_transparent_entry_is_what_is_unpainted(project):
    project.pairs([STROKES])
    mask = paletted(coded(2, 0, 1, labels=STROKES), [*COLOURS[1:], (71, 112, 76)])
    project.save("masks/0.png", mask, transparency=2)
    assert np.array_equal(labels_of(project.init("--ignore", "unpainted")), STROKES.astype(int) - 1)


@pytest.mark.parametrize(
    ("codes", "advice"),
    [
        ([(255, 255, 255), *COLOURS[1:]], None),
        ([255, 1, 2], None),
        ([(255, 255, 255), *COLOURS[:2]], "--ignore '#ffffff' or --ignore 0"),
        ([255, 0, 1], "--ignore 255 or --ignore 0"),
        ([(9, 9, 99), *COLOURS[1:]], "--ignore '#090963'"),
    ],
)
def test_scribbles_on_a_canvas_that_is_not_black(project, codes, advice):
    project.pairs([coded(*codes, labels=STROKES)])
    if advice:
        assert project.refused("--ignore", "unpainted").endswith(advice)
    else:
        labels = labels_of(project.init("--ignore", "unpainted"))
        assert np.array_equal(labels, STROKES.astype(int) - 1)


def test_a_speck_does_not_make_the_object_unlabelled(project):
    mask = OBJECT * 255
    mask[0, 0] = 7
    project.pairs([OBJECT * 255, mask])
    assert "1.png: unknown value 7" in project.refused()
    assert np.array_equal(labels_of(project.init("--ignore", "7")), OBJECT)


def test_indices_that_were_resized_smoothly_need_a_choice(project):
    project.pairs([cv2.GaussianBlur(coded(0, 1, 5), (3, 3), 0)])
    assert "nearest neighbour, or pass --mask-kind index" in project.refused()
    assert len(project.init("--mask-kind", "index").legend.names) > 3


@pytest.mark.parametrize("canvas", [0, 255])
def test_thin_strokes_are_not_taken_for_smoothing(project, canvas):
    mask = np.full_like(TRUTH, canvas)
    mask[5:9, 5:50], mask[15, 5:50], mask[20, 5:50], mask[30:40, 5:50] = 1, 2, 3, 4
    project.pairs([mask])
    assert project.init("--ignore", "unpainted").legend.values == (1, 2, 3, 4)


def test_black_paint_beside_transparent_pixels_needs_a_choice(project):
    project.pairs([np.dstack([COLOURS[coded(0, 0, 2)], coded(0, 255, 255)])])
    assert "0.png: has both black paint and transparent pixels" in project.refused()
    assert np.array_equal(labels_of(project.init("--unpainted", "learned")), coded(0, 0, 1))
    assert np.array_equal(labels_of(project.init("--ignore", "unpainted")), TRUTH.astype(int) - 1)


def test_a_mask_with_its_photos_exif_tag_is_turned_once(project):
    exif = Image.Exif()
    exif[0x0112] = 3
    project.save("images/0.jpg", exif=exif)
    project.save("masks/0.png", TRUTH, exif=exif)
    assert np.array_equal(labels_of(project.init("--masks-drawn", "stored")), TRUTH[::-1, ::-1])


def test_images_kept_for_training_are_named_and_a_wrong_name_is_pointed_out(project, caplog):
    project.pairs({"common": OBJECT, "rare": TRUTH})
    project.init()
    assert "depends on them: rare." in project.out
    open_dataset(project.config.data.model_copy(update={"always_train": ("rare.jpg",)}))
    assert "'rare.jpg' names no image" in caplog.text


def stripes(*values):
    return np.repeat(np.array([values], np.uint8), 8, axis=1).repeat(32, axis=0)


@pytest.mark.parametrize(
    "files",
    [
        [range(count) for count in (1, 3, 9, 6)],
        [range(9)] * 2,
        [(0, 3, 17, 40, 41, 90, 200)],
        [(0, 2 * n + 1, 2 * n + 2) for n in range(6)],
    ],
)
def test_masks_that_may_number_their_objects_need_a_choice(project, files):
    masks = [stripes(*values) for values in files]
    project.pairs(masks)
    assert "pass --mask-kind objects if so, or --mask-kind index" in project.refused()
    assert np.array_equal(labels_of(project.init("--mask-kind", "objects"), -1), masks[-1] > 0)
    assert len(project.init("--mask-kind", "index").legend.names) > 6


def test_masks_of_many_numbered_objects_are_one_class(project):
    mask = np.kron(np.arange(1, 301).reshape(15, 20), np.pad(np.ones((4, 4)), 1)).astype(np.uint16)
    project.pairs([mask] * 2)
    assert np.array_equal(labels_of(project.init()), mask > 0)
    assert "301 classes, and a model holds 256" in project.refused("--mask-kind", "index")


@pytest.mark.parametrize(("colours", "last"), [("viridis", (0, 1)), ("gray", (0, 1, 2, 3))])
def test_masks_that_matplotlib_stretched_need_a_choice(project, colours, last):
    masks = [stripes(0, 1, 2), stripes(*last)]
    project.pairs(masks)
    for name, mask in enumerate(masks):
        imsave(f"masks/{name}.png", mask, cmap=colours)
    assert "imsave" in project.refused()
    project.init("--mask-kind", "colour" if colours == "viridis" else "index")


@pytest.mark.parametrize(
    "files",
    [
        [(0, 1), (0, 1, 2), (0, 1, 2, 3)],
        [(0, 1), (0, 2, 5), (0, 1, 2, 3, 4, 5)],
        [(0, 1), (0, 1, 2, 3, 4) * 3, (0, 1, 2) * 2],
        [(0, 255), (0, 128, 255)],
        [(0, 85, 255), (0, 170, 255)],
        [(0, 255), (0, 50, 100, 255)],
    ],
)
def test_ordinary_classes_raise_no_doubt(project, files):
    project.pairs([stripes(*values) for values in files * 2])
    project.init()
    assert "warning" not in project.err


def test_an_inverting_palette_does_not_make_the_background_unlabelled(project):
    project.pairs([255 - TRUTH] * 2)
    assert np.array_equal(labels_of(project.init()), 2 - TRUTH)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("class_names.txt", "background\n#1 grade\n#2 grade\n"),
        ("class_names.txt", "# my classes\n#draft\n__ignore__\n_background_\n#1 grade\n#2 grade"),
        ("labelmap.txt", "# label:rgb::\nbackground:0,0,0::\n#1 grade:1,2,3::\n#2 grade:4,5,6::"),
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, #1 grade\n2, #2 grade\n3, none"),
        (
            "_classes.csv",
            '\ufeffvalue;name\r\n2;"#2 grade"\r\n0;background\r\n1;#1 grade;checked\r\n;;',
        ),
    ],
)
def test_lists_of_names(project, name, text):
    project.pairs([TRUTH] * 2)
    Path("masks", name).write_bytes(text.encode())
    assert project.init().legend.names == ("background", "#1 grade", "#2 grade")


def test_a_line_that_may_be_a_name_or_a_comment_is_refused(project):
    project.pairs([TRUTH] * 2)
    Path("masks/class_names.txt").write_text("background\n# 1 grade\nother\n")
    assert "'# 1 grade' may be a comment or a class" in project.refused()


def test_a_masks_size_is_compared_before_it_is_decoded(project):
    project.pairs([TRUTH] * 2)
    content = bytearray(Path("masks/1.png").read_bytes())
    content[16:24] = (22000).to_bytes(4) * 2
    content[29:33] = zlib.crc32(content[12:29]).to_bytes(4)
    Path("masks/1.png").write_bytes(content)
    assert "1.png: its size is 22000×22000" in project.refused()
