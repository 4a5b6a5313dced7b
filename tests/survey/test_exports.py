"""Each tool's export of the same labels gives the same classes."""

import base64
import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from ilcseg.datasets.labels import kind_of, read_pages
from ilcseg.datasets.labels.protocol import Options
from ilcseg.errors import InputError

WALL, WINDOW = (4, 4, 44, 40), (10, 10, 20, 22)
EXPECTED = np.full((48, 64), "background")
EXPECTED[4:40, 4:44], EXPECTED[10:22, 10:20] = "wall", "window"


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def coco_file(segmentations, names=("a.jpg", "empty.jpg")):
    categories = [{"id": 0, "name": "wall"}, {"id": 7, "name": "window"}, {"id": 3, "name": "wall"}]
    return {
        "images": [
            {"id": n, "file_name": f, "width": 64, "height": 48} for n, f in enumerate(names)
        ],
        "categories": categories,
        "annotations": [
            {"image_id": 0, "category_id": category, "segmentation": shape, "bbox": [50, 0, 10, 9]}
            for category, shape in zip((7, 3), segmentations, strict=False)
        ],
    }


def as_polygons():
    return [[np.ravel(ring(*corners)).tolist()] for corners in (WINDOW, WALL)]


def as_run_lengths():
    window = coco.encode(np.asfortranarray(EXPECTED == "window", np.uint8))
    ends = np.flatnonzero(np.diff((EXPECTED != "background").T.ravel())) + 1
    wall = np.diff(ends, prepend=0, append=EXPECTED.size).tolist()
    return [{"size": [48, 64], "counts": counts} for counts in (window["counts"].decode(), wall)]


def cvat_file(shapes):
    return (
        f'<annotations><image name="a.jpg" width="64" height="48">{shapes}</image>'
        '<image name="empty.jpg" width="64" height="48"><tag label="none"/></image></annotations>'
    )


CVAT_WINDOW = '<mask label="window" rle="0, 120" left="10" top="10" width="10" height="12"/>'
CVAT_WALL = '<polygon label="wall" points="4,4;44,4;44,40;4,40" z_order="{}"/>'


def yolo_file():
    rows = ((1, ring(*WINDOW)), (0, ring(*WALL)))
    return "\n".join(f"{n} " + " ".join(map(str, np.divide(r, (64, 48)).ravel())) for n, r in rows)


def features(properties):
    return [
        {
            "type": "Feature",
            "geometry": {"type": "MultiPolygon", "coordinates": [[ring(*corners)]]},
            "properties": properties(name),
        }
        for name, corners in (("window", WINDOW), ("wall", WALL))
    ]


def qupath(name):
    return {"objectType": "annotation", "classification": {"name": name, "color": [1, 2, 3]}}


EXPORTS = {
    "coco polygons": {"masks/x.json": coco_file(as_polygons())},
    "coco run lengths": {"masks/x.json": coco_file(as_run_lengths())},
    "coco from elsewhere": {
        "masks/x.json": coco_file(as_polygons(), ("C:\\d\\a.png", "../empty.jpg"))
    },
    "cvat": {"masks/x.xml": cvat_file(CVAT_WINDOW + CVAT_WALL.format(0))},
    "yolo": {
        "masks/a.txt": yolo_file(),
        "masks/empty.txt": "",
        "data.yaml": "names: [wall, window]",
    },
    "coco with ids as floats": {
        "masks/x.json": json.dumps(coco_file(as_polygons())).replace('_id": 0', '_id": 0.0')
    },
    "coco with a BOM and NaN": {
        "masks/x.json": "\ufeff" + json.dumps(coco_file(as_polygons()) | {"x": [np.nan, -np.inf]})
    },
    "yolo from label studio": {
        "masks/labels/a.txt": yolo_file(),
        "masks/labels/empty.txt": "",
        "masks/labels/classes.txt": "wall\nwindow",
        "masks/notes.json": {"categories": [{"id": 0, "name": "wall"}], "info": {}},
    },
    "yolo by number": {
        "masks/a.txt": yolo_file(),
        "masks/empty.txt": "\n",
        "masks/set.yaml": "names:\n  1: window\n  0: wall\n",
    },
    "qupath": {"masks/a.geojson": features(qupath), "masks/empty.geojson": []},
    "geojson": {
        "masks/a.json": {"type": "FeatureCollection", "features": features(lambda n: {"Class": n})},
        "masks/empty.json": {"type": "FeatureCollection", "features": []},
    },
}


@pytest.fixture
def project(project):
    for name in ("a", "empty", "unlisted"):
        project.save(f"images/{name}.jpg")
    return project


@pytest.mark.parametrize("export", EXPORTS)
def test_the_smaller_shape_covers_the_larger(project, export):
    for name, content in EXPORTS[export].items():
        write(name, content)
    labels = project.labels()
    assert list(labels) == ["a", "empty"]
    assert np.array_equal(labels["a"], EXPECTED)
    assert (labels["empty"] == "background").all()
    assert "--no-mask background" in project.out
    assert (project.labels("--no-mask", "background")["unlisted"] == "background").all()


def test_one_file_is_given_or_chosen(project):
    write("masks/x.json", coco_file(as_polygons()))
    write("masks/x.xml", cvat_file(CVAT_WALL.format(0)))
    assert "holds COCO JSON and CVAT XML" in project.refused()
    assert np.array_equal(project.labels(folders=("images", "masks/x.json"))["a"], EXPECTED)
    assert "window" not in project.labels("--mask-kind", "cvat")["a"]


def test_a_class_is_ignored_by_its_name(project):
    write("masks/x.json", coco_file(as_polygons()))
    labels = project.labels("--ignore", "window")["a"]
    assert np.array_equal(labels, np.where(EXPECTED == "window", "", EXPECTED))
    assert "--ignore door: these labels go by name" in project.refused("--ignore", "door")


def test_a_label_that_others_cover_is_left_out(project):
    write("masks/x.xml", cvat_file(CVAT_WINDOW + CVAT_WALL.format(1)))
    assert set(project.labels()["a"].ravel()) == {"background", "wall"}
    assert "covered by others or lie outside: window" in project.out


def test_cvats_ellipses_turn_and_its_lines_have_a_width(project):
    ellipse = '<ellipse label="e" cx="30" cy="24" rx="20" ry="6" rotation="45"/>'
    write("masks/x.xml", cvat_file(ellipse + '<polyline label="l" points="58,0;58,47"/>'))
    labels = project.labels("--line-width", "3")["a"]
    assert (labels == "e").sum() == pytest.approx(np.pi * 120, rel=0.02)
    assert (labels[34, 40], labels[14, 40]) == ("e", "background")
    assert (labels == "l").sum() == 3 * 48


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.json", coco_file([[], []])),
        ("x.xml", cvat_file('<box label="a" xtl="1" ytl="1" xbr="9" ybr="9"/>')),
        ("a.txt", "0 0.5 0.5 0.2 0.2\n"),
    ],
)
def test_boxes_alone_are_not_outlines(project, name, content):
    write(f"masks/{name}", content)
    assert "only boxes, which are not outlines" in project.refused()


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_rectangles_are_boxes_unless_the_objects_fill_them(project, kind):
    corners = cv2.boxPoints(((32, 24), (30, 20), 20 * (kind == "yolo")))
    write("masks/x.json", coco_file([[corners.ravel().tolist()]], ["a.jpg"]))
    write("masks/a.txt", "0 " + " ".join(map(str, (corners / (64, 48)).ravel())))
    folders = ("images", "masks/x.json" if kind == "coco" else "masks/a.txt")
    project.save("images/a.jpg", cv2.fillPoly(project.photo(), [corners.astype(int)], (200,) * 3))
    filled = project.labels(folders=folders)["a"]
    project.save("images/a.jpg", cv2.circle(project.photo(), (32, 24), 10, (200,) * 3, -1))
    assert "its polygons are boxes" in project.refused(folders=folders)
    assert np.array_equal(project.labels("--mask-kind", kind, folders=folders)["a"], filled)


def test_a_box_among_outlines_is_neither_object_nor_background(project):
    write("masks/x.json", coco_file([[], as_polygons()[1]]))
    assert (
        np.argwhere(project.labels()["a"] == "").tolist()
        == np.argwhere(np.pad(np.ones((9, 10)), ((0, 39), (50, 4)))).tolist()
    )
    assert "Boxes are not outlines" in project.out


def test_a_property_that_is_not_plainly_the_class_is_asked_for(project):
    write("masks/a.geojson", features(lambda name: {"id": 1, "kind": name, "note": ""}))
    assert "choose one of 'id', 'kind', 'note' with --class-field" in project.refused()
    assert np.array_equal(project.labels("--class-field", "kind")["a"], EXPECTED)
    single = project.labels("--class-field", "none")["a"]
    assert np.array_equal(single == "object", EXPECTED != "background")


@pytest.mark.parametrize("labels", ["set", "set/data.yaml"])
def test_a_whole_yolo_export_keeps_its_split(project, labels):
    write("set/data.yaml", "train: ../../etc\nnames: ['wall', 'window']\n")
    for split in ("train", "valid"):
        project.save(f"set/{split}/images/a.jpg")
        write(f"set/{split}/labels/a.txt", yolo_file())
    dataset = project.init(folders=("set", labels))
    assert [pair.name for pair in dataset.train + dataset.test] == ["train/a", "valid/a"]
    assert dataset.legend.names == ("background", "wall", "window")
    assert len(project.labels(folders=("set/train/images", "set/data.yaml"))) == 1


@pytest.mark.parametrize("file", ["set/{}/_annotations.coco.json", "set/notes/instances_{}.json"])
def test_a_coco_file_for_each_split_finds_its_own_images(project, file):
    for split in ("train2017", "val2017"):
        project.save(f"set/{split}/a.jpg")
        write(file.format(split), coco_file(as_polygons(), ["a.jpg"]))
    (pair,) = project.init(folders=("set", "set")).test
    assert (pair.name, pair.masks[0]) == ("val2017/a", Path(file.format("val2017")).resolve())


def test_labelme_files_may_carry_their_image(project):
    for name in ("a", "empty"):
        data = base64.b64encode(Path(f"images/{name}.jpg").read_bytes()).decode()
        shapes = [{"label": "wall", "points": ring(*WALL)}]
        write(f"only/{name}.json", {"shapes": shapes, "imageData": data, "imagePath": "../x.jpg"})
    dataset = project.init(folders=("only", "only"))
    assert dataset.train[0].image.read_bytes() == Path("images/a.jpg").read_bytes()
    assert len(dataset.train) == 2


def test_a_missing_images_labels_do_not_go_to_its_namesake(project):
    project.save("images/y/b.jpg")
    write("masks/x.json", coco_file(as_polygons(), ("y/b.jpg", "x/b.jpg")))
    assert np.array_equal(project.labels()["y/b"], EXPECTED)


def test_a_listed_path_never_leads_outside(project):
    project.save("secret.jpg")
    names = ("a.jpg", "../secret.jpg", str(Path("secret.jpg").resolve()))
    write("masks/x.json", coco_file(as_polygons(), names))
    assert list(project.labels()) == ["a"]
    assert "masks, without an image, left out (2)" in project.out


def test_a_missing_images_labels_do_not_go_to_an_unlisted_namesake(project):
    for name in ("b", "c"):
        project.save(f"images/y/{name}.jpg")
    write("masks/x.json", coco_file(as_polygons(), ("y/b.jpg", "x/c.jpg")))
    assert list(project.labels()) == ["y/b"]


def test_cvats_subsets_tell_namesakes_apart(project):
    image = '<image name="b.jpg" subset="{}" width="64" height="48">{}</image>'
    subsets = {"one": CVAT_WINDOW + CVAT_WALL.format(0), "two": ""}
    for name in subsets:
        project.save(f"images/{name}/b.jpg")
    listed = "".join(image.format(*both) for both in subsets.items())
    write("masks/x.xml", f"<annotations>{listed}</annotations>")
    labels = project.labels()
    assert np.array_equal(labels["one/b"], EXPECTED)
    assert (labels["two/b"] == "background").all()


def feature(corners, geometry=(), **properties):
    shape = {"type": "Polygon", "coordinates": [ring(*corners)], **dict(geometry)}
    return {"type": "Feature", "geometry": shape, "properties": properties}


@pytest.mark.parametrize(
    ("area", "kind"), [({}, "cell"), ({"classification": {"name": "Region*"}}, "annotation")]
)
def test_qupaths_work_area_is_no_object_and_the_rest_is_unlabelled(project, area, kind):
    shapes = [feature(WALL, objectType="annotation", **area), feature(WINDOW, objectType=kind)]
    write("masks/a.geojson", shapes)
    meaning = {"background": "", "wall": "background", "window": "object"}
    assert np.array_equal(project.labels()["a"], np.vectorize(meaning.get, [object])(EXPECTED))


def test_an_outline_beside_qupaths_detections_is_an_object(project):
    shapes = [feature((30, 0, 40, 9), objectType="annotation"), feature(WINDOW, objectType="cell")]
    write("masks/a.geojson", shapes)
    assert (project.labels()["a"] == "object").sum() == 90 + 120


def test_an_array_beside_its_png_is_passed_over(project):
    project.save("masks/a.png", (EXPECTED == "wall").astype(np.uint8))
    np.save("masks/a.npy", EXPECTED == "window")
    np.save("images/a.npy", project.photo())
    assert np.array_equal(project.labels()["a"] == "object", EXPECTED == "wall")


@pytest.mark.parametrize(
    "files",
    [("a.jpg", "a.png", "a.npy"), ("a.tif", "a_cp_masks.png", "a_seg.npy"), ("a.npy", "a.png")],
)
def test_arrays_in_one_folder_with_the_masks(project, files):
    image, mask, *others = (f"all/{name}" for name in files)
    project.save(mask, (EXPECTED == "wall").astype(np.uint8))
    (np.save if image.endswith(".npy") else project.save)(image, project.photo())
    for other in others:
        np.save(other, {"masks": EXPECTED})
    labels = project.labels(folders=("all", "all"))
    assert np.array_equal(labels["a"] == "object", EXPECTED == "wall")


def labelme_patch(png, side):
    points, text = [[0, 0], [side, side]], base64.b64encode(png).decode()
    shape = {"label": "a", "shape_type": "mask", "points": points, "mask": text}
    return {"shapes": [shape], "imageWidth": side, "imageHeight": side}


def test_labelmes_masks_are_decoded_only_once_the_size_fits(project):
    project.save("noise.png", project.random.integers(0, 2, (99, 99), np.uint8))
    cut_short = labelme_patch(Path("noise.png").read_bytes()[:200], 22000)
    write("masks/a.json", cut_short)
    assert "its size is 22000×22000" in project.refused()
    write("masks/a.json", cut_short | {"imageWidth": 64, "imageHeight": 48})
    assert "a mask in it is damaged" in project.refused()


ON_A_LARGER_IMAGE = [feature((x, 9, x + 9, 20), **qupath("a")) for x in range(0, 250, 25)]
ON_A_PLANE = [feature(WALL, {"plane": {"c": -1, "z": 3, "t": 0}}, **qupath("a"))]
WITHOUT_SIZES = coco_file([{"size": [3, 4], "counts": [2, 10]}]) | {
    "images": [{"id": 0, "file_name": "a.jpg"}]
}
ENTITY = '<!DOCTYPE annotations [<!ENTITY a "b">]>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.xml", ENTITY + cvat_file(""), "XML entities are not read"),
        ("x.xml", cvat_file("<a>" * 500 + "</a>" * 500), "nested too deeply"),
        ("x.xml", "<annotations><track/></annotations>", "tracks of a video"),
        ("x.xml", cvat_file(CVAT_WINDOW.replace("120", "99")), "do not add up"),
        ("x.xml", cvat_file(CVAT_WINDOW).replace('"64"', '"32"'), "its size is 32×48"),
        ("x.json", '{"categories": ' + "[" * 50_000, "nested too deeply"),
        ("x.json", coco_file([{"size": [22000, 22000], "counts": "0"}]), "not the size of its"),
        ("x.json", WITHOUT_SIZES, "its size is 4×3"),
        ("x.json", coco_file([[[0, 0, 9, 9, 0, np.nan]]]), "not a usable number"),
        ("x.json", coco_file([], ["b.jpg"]), "lists no image that is in"),
        ("x.json", coco_file([], ["a.jpg", "a.jpg"]), "a.jpg is listed twice"),
        ("a.json", {"shapes": [], "imageWidth": 22000, "imageHeight": 22000}, "size is 22000×"),
        ("a.txt", "0" + " 0.0 0 1 1" * 40_000, "an outline is over the limit"),
        ("a.txt", "0 1.5 1.5 30 2 30 40", "line 1: it needs points as shares"),
        ("a.geojson", ON_A_LARGER_IMAGE, "most of the shapes lie outside their image"),
        ("a.geojson", ON_A_PLANE, "drawn on a stack"),
        ("a.geojson", {"features": [*features(qupath), 3]}, "not valid GeoJSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faulty_files_are_named(project, name, content, message):
    write(f"masks/{name}", content)
    assert message in project.refused()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.json", json.dumps(coco_file([[[0.5] * 200_000], []]))[:-3]),
        ("x.json", json.dumps(coco_file([[[0.5] * 200_000], []])).replace('_id": 3', '_id": 4')),
        ("a.json", json.dumps({"shapes": [{"label": "a", "points": [[0.5, 1]] * 100_000}, {}]})),
        ("a.geojson", json.dumps([feature(WALL, {"coordinates": [[[0.5, 1]] * 100_000]}), {}])),
        ("x.xml", cvat_file(CVAT_WALL.format(0) * 20_000)[:-3]),
    ],
    ids=["cut short", "unknown id", "labelme", "geojson", "cvat"],
)
def test_a_faulty_document_is_refused_before_it_is_unpacked(project, name, content):
    write(name, content)
    tracemalloc.start()
    with pytest.raises(InputError, match="not valid"):
        read_pages(Path(name), kind_of(Path(name)), Options())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4e6
