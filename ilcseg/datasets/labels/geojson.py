"""GeoJSON: QuPath's in pixels, or a GIS's on the map of a georeferenced image."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.json import Decoder

from ilcseg.arrays import Array
from ilcseg.datasets.labels.documents import NOTHING, Record, read_json, unpacked
from ilcseg.datasets.labels.protocol import IGNORE, NAMELESS, Canvas, Options, Page, class_name
from ilcseg.datasets.labels.shapes import Line, Polygon, Shape, as_points, polygon
from ilcseg.errors import InputError

TITLE = "GeoJSON"
SUFFIXES: tuple[str, ...] = (".geojson", ".json")
LISTS_IMAGES: bool = False

#: As `class_field`, it says that all the shapes are of one class.
NO_FIELD = "none"
# The properties that plainly hold the class, best first, and those that plainly do not.
_CLASS_FIELDS = ("classification", "class_name", "classname", "class", "label", "category")
_OTHER_FIELDS = {"id", "fid", "objectid", "ogc_fid", "color", "measurements"}
_QUPATH_FIELDS = {"objectType", "object_type", "isLocked"}
_LONGITUDE_LATITUDE = "OGC:CRS84"
_EVERYWHERE = 1e7 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


class _Feature(Record):
    geometry: Raw
    properties: Raw = NOTHING


class _Document(Record):
    """A collection of features, or one by itself."""

    type: str = ""
    features: list[_Feature] | None = None
    crs: Raw = NOTHING
    geometry: Raw = NOTHING
    properties: Raw = NOTHING


def recognises(start: bytes) -> bool:
    is_empty = start.strip() == b"[]"
    return is_empty or any(word in start for word in (b'"FeatureCollection"', b'"Feature"'))


def read(path: Path, options: Options) -> list[Page]:
    document = read_json(path, Decoder[_Document | list[_Feature]](_Document | list[_Feature]))
    if isinstance(document, list):
        document = _Document(features=document)
    is_single = document.type == "Feature"
    features = (
        [_Feature(document.geometry, document.properties)] if is_single else document.features
    )
    if features is None:
        raise KeyError("features")
    keys = map(Decoder(dict[str, Raw] | None).decode, [each.properties for each in features])
    fields = list(dict.fromkeys(chain.from_iterable(filter(None, keys))))
    field = _class_field(path, fields, options.class_field) if features else None
    shapes: list[Shape] = []
    detections: list[Shape] = []
    for feature in features:
        if geometry := unpacked(feature.geometry):
            each = unpacked(feature.properties) or {}
            _check_plane(path, geometry.get("plane") or {})
            is_detected = each.get("objectType", each.get("object_type")) in ("detection", "cell")
            found = _shapes(geometry, _label(each.get(field)), options.line_width)
            (detections if is_detected else shapes).extend(found)
    if _QUPATH_FIELDS.intersection(fields):
        return [Page(_within_work_areas(shapes, detections))]
    crs = str(stated["properties"]["name"]) if (stated := unpacked(document.crs)) else None
    return [Page(shapes, place=_Placing(path, crs), is_map=True)]


def _check_plane(path: Path, plane: dict[str, int]) -> None:
    if plane.get("z", 0) > 0 or plane.get("t", 0) > 0:
        raise InputError(
            f"{path}: drawn on a stack, and shapes label one plane; export a stack of masks instead"
        )


def _within_work_areas(drawn: list[Shape], detections: list[Shape]) -> list[Shape]:
    """QuPath's "Region*", or an outline with no class around detections, marks where work was done.

    It is no object, and what lies outside is unlabelled.
    """
    boxes = np.reshape([(s.points.min(0), s.points.max(0)) for s in detections], (-1, 2, 2))

    def is_area(shape: Polygon) -> bool:
        if shape.label != NAMELESS:
            return shape.label == "Region*"
        held = (boxes >= shape.points.min(0)) & (boxes <= shape.points.max(0))
        return bool(held.all((1, 2)).any())

    areas = [shape for shape in drawn if isinstance(shape, Polygon) and is_area(shape)]
    rings = [np.split(area.points, area.holes)[0] for area in areas]
    outside = [polygon(IGNORE, [_EVERYWHERE, *rings], layer=-1)] if areas else []
    return [*outside, *filterfalse(set(areas).__contains__, drawn), *detections]


def _class_field(path: Path, fields: list[str], asked: str | None) -> str | None:
    folded = {field.casefold(): field for field in fields}
    for name in [asked.casefold()] if asked else _CLASS_FIELDS:
        if name in folded:
            return asked if asked in fields else folded[name]
    others = [f for f in fields if f.casefold() not in _OTHER_FIELDS and f not in _QUPATH_FIELDS]
    if asked == NO_FIELD or not (asked or others):
        return None
    fault = f"no shape has the property {asked!r}" if asked else "no property is plainly the class"
    raise InputError(
        f"{path}: {fault}; choose one of {', '.join(map(repr, fields[:20]))} with --class-field, "
        f"or pass --class-field {NO_FIELD} if all the shapes are of one class"
    )


def _label(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("name") or ": ".join(value.get("names", [NAMELESS]))
    return IGNORE if value == "Ignore*" else class_name(value)


def _shapes(geometry: dict[str, Any], label: str, width: int) -> Iterator[Shape]:
    def points(positions: list[list[float]]) -> Array:
        return as_points([position[:2] for position in positions])

    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _shapes(member, label, width)
        return
    parts = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
    for part in filter(None, parts):
        match kind.removeprefix("Multi"):
            case "Polygon":
                yield polygon(label, [points(ring) for ring in part])
            case "LineString":
                yield Line(label, points(part), (0, 0), width)
            case "Point":
                yield Line(label, points([part]), (0, 0), width)
            case _:
                raise ValueError(f"unknown geometry {kind!r}")


@dataclass(frozen=True)
class _Placing:
    """Puts a GIS's points on an image. Over a plain image they are pixels."""

    path: Path
    crs: str | None

    def __call__(self, points: Array, image: Canvas) -> Array:
        if image.geo is not None:
            return self._from_map(points, image)
        if self.crs:
            raise InputError(
                f"{self.path}: its shapes lie on a map, but {image.name} has no georeference; "
                "give the GeoTIFF that they were drawn on"
            )
        # QGIS hangs a plain image below its x axis.
        return np.multiply(points, (1, -1 if np.median(points[:, 1]) < 0 else 1))

    def _from_map(self, points: Array, image: Canvas) -> Array:
        import rasterio
        from rasterio import transform, warp
        from rasterio._err import CPLE_BaseError

        assert image.geo is not None
        (x, y), geo = points.T, image.geo
        if geo.affine is None:
            raise InputError(
                f"{self.path}: {image.name} has no place on a map yet; orthorectify it, and draw "
                "on that"
            )
        # Older tools state no CRS and keep the image's, against the standard.
        in_degrees = (np.abs(points) <= (360, 90)).all()
        crs = self.crs or (_LONGITUDE_LATITUDE if in_degrees else None)
        with rasterio.Env():
            try:
                if crs and geo.crs:
                    x, y = warp.transform(_known_crs(crs), geo.crs, x, y)
            except (ValueError, CPLE_BaseError) as error:
                raise InputError(
                    f"{self.path}: its shapes cannot be put on the map of {image.name} ({error}); "
                    "export them in that image's CRS"
                ) from None
            rows, columns = transform.rowcol(geo.transform or list(geo.gcps), x, y, op=np.positive)
        return np.column_stack([columns, rows])


def _known_crs(name: str) -> str:
    """An authority and a code, or WKT. GDAL would open any other text as a file or an address."""
    if re.fullmatch(r"(?s)[A-Z]+\[.*\]", name):
        return name
    if not (found := re.search(r"(EPSG|ESRI|OGC)(?:[:/][\d.]*)?[:/](\w+)$", name, re.IGNORECASE)):
        raise ValueError(f"unknown CRS {name[:80]!r}")
    return f"{found[1].upper()}:{found[2]}"
