"""One writer for each of a plane's files. Those of labels give the digest of what they wrote."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.batch.areas import Ruler
from ilcseg.batch.outcome import Failure, one_input
from ilcseg.batch.planes import Plane
from ilcseg.io import masks
from ilcseg.io.probabilities import write_probabilities
from ilcseg.io.spreadsheet import Cell
from ilcseg.measuring.digest import digest

_JPEG_SIDE = 65500
_STRIP_PIXELS = 1 << 21
#: Whole rows of a TIFF's tiles, so that each is compressed once.
_TILE_ROWS = 512


def png_mask(path: Path, plane: Plane) -> str:
    masks.write_mask(path, plane.labels, plane.legend, valid_in(plane.labels))
    return digest(plane.labels)


def tiff_mask(path: Path, plane: Plane) -> str:
    from ilcseg.io.rasters.writing import mask_tiff

    with mask_tiff(path, plane.raster, plane.legend) as write:
        for window in _strips(plane):
            write(plane.labels[window], valid_in(plane.labels[window]), window)
    return digest(plane.labels)


def hdf5_probabilities(path: Path, plane: Plane) -> None:
    write_probabilities(path, plane.probability_rows, plane.labels.shape, plane.legend.names)


def tiff_probabilities(path: Path, plane: Plane) -> None:
    from ilcseg.io.rasters.writing import probabilities_tiff

    with probabilities_tiff(path, plane.raster, plane.legend.names) as write:
        for rows, columns in _strips(plane):
            write(plane.probability_rows(rows.start, rows.stop), None, (rows, columns))


def overlay(path: Path, plane: Plane) -> None:
    """In strips, since tinting the whole picture would take five times its memory."""
    height, width = plane.labels.shape
    if max(height, width) > _JPEG_SIDE:
        raise Failure(f"an overlay's side is at most {_JPEG_SIDE} pixels; leave out --overlays")
    bgr, rows = np.empty((height, width, 3), np.uint8), _STRIP_PIXELS // width
    for top in range(0, height, rows):
        # With a row to spare on each side, for the outlines.
        wider = slice(max(top - 1, 0), top + rows + 1)
        tinted = masks.overlay(plane.picture[wider], plane.labels[wider], plane.legend)
        cv2.cvtColor(tinted[top - wider.start :][:rows], cv2.COLOR_RGB2BGR, bgr[top : top + rows])
    path.write_bytes(cv2.imencode(".jpg", bgr)[1].data)


def weights_figure(path: Path, plane: Plane) -> None:
    from ilcseg.batch.figures import Figures

    with one_input():
        figures = Figures.of(plane)
    figures.write_weights(path)


def sizes_figure(path: Path, plane: Plane) -> None:
    from ilcseg.batch.figures import Figures

    with one_input():
        figures = Figures.of(plane)
    figures.write_sizes(path)


def labelme(path: Path, plane: Plane) -> str:
    from ilcseg.measuring.labelme import write_labelme

    folder = (plane.job.out / plane.subject.stem).parent.resolve()
    image = Path(os.path.relpath(plane.subject.origin.source, folder)).as_posix()
    picture = None if plane.subject.number is None else plane.picture
    return write_labelme(path, plane.labels, plane.legend.names, image, picture)


def geojson(path: Path, plane: Plane) -> str:
    from rasterio.crs import CRS

    from ilcseg.measuring.geojson import write_geojson

    geo = plane.raster.geo
    if geo is None or geo.affine is None:
        raise Failure("it has no place on a map yet; orthorectify it, or leave out --shapes")
    crs = geo.crs and CRS.from_wkt(geo.crs)
    return write_geojson(path, plane.labels, plane.legend.names, geo.transform or geo.gcps, crs)


def objects(path: Path, plane: Plane) -> None:
    """A line of JSON for each object, from which objects.csv is put together."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in object_rows(plane))


def object_rows(plane: Plane) -> Iterator[tuple[Cell, ...]]:
    """The columns of `measuring.objects`, and the unit."""
    from ilcseg.measuring.objects import find_objects

    options, geo = plane.job.options, plane.raster.geo
    ruler = Ruler.of(plane) or Ruler("pixel", 1.0, np.ones(len(plane.labels)))
    found = find_objects(
        plane.labels, plane.legend.names, split=options.split, min_size=options.min_size or 0
    )
    sides = ruler.height, ruler.areas / ruler.height
    placing = (geo.transform or geo.gcps) if geo and geo.affine else None
    return ((*row, ruler.unit) for row in found.rows(sides, placing))


def valid_in(labels: Array) -> Array | None:
    return None if labels.dtype == np.uint8 else labels != VOID


def _strips(plane: Plane) -> Iterator[tuple[slice, slice]]:
    height, width = plane.labels.shape
    for top in range(0, height, _TILE_ROWS):
        yield slice(top, min(top + _TILE_ROWS, height)), slice(0, width)
