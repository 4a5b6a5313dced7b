"""Writes a georeferenced mask as GeoJSON polygons, which follow the pixels' edges exactly."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rasterio import features, warp
from rasterio.transform import xy

from ilcseg.arrays import VOID, Array
from ilcseg.measuring.digest import digest
from ilcseg.measuring.parts import backgrounds

# A straight edge bends in longitude and latitude, so it gets a point after this many pixels.
_LONGEST_EDGE = 64
_POLYGONS_AT_ONCE = 4096


def write_geojson(path: Path, labels: Array, names: Sequence[str], transform: Any, crs: Any) -> str:
    """A polygon for each part, but for the background's. Gives the digest of what they draw.

    `transform` is rasterio's, or its control points. Coordinates are longitude and latitude, as the
    standard asks, unless `crs` gives no way to those.
    """
    shown, background = labels != VOID, backgrounds(names)
    for index in background:
        shown &= labels != index
    polygons = features.shapes(labels, shown)
    with path.open("w", encoding="ascii") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        separator = "\n"
        while some := list(islice(polygons, _POLYGONS_AT_ONCE)):
            rings = [ring for polygon, _ in some for ring in polygon["coordinates"]]
            placed = _placed(rings, transform, crs)
            for polygon, index in some:
                outer, *holes = islice(placed, len(polygon["coordinates"]))
                turned = [_turned(outer, 1), *(_turned(hole, -1) for hole in holes)]
                feature = {
                    "type": "Feature",
                    "properties": {"class": names[int(index)]},
                    "geometry": {"type": "Polygon", "coordinates": turned},
                }
                file.write(separator + json.dumps(feature))
                separator = ",\n"
        file.write("\n]}\n")
    return digest(np.where(shown, labels, background[0]) if background else labels)


def _placed(rings: list[list[tuple[float, float]]], transform: Any, crs: Any) -> Iterator[Array]:
    """Each ring's (points, 2) coordinates, from its corners in pixels."""
    corners = np.array([corner for ring in rings for corner in ring])
    ends = np.cumsum([len(ring) for ring in rings])
    edges = np.diff(corners, axis=0, append=corners[-1:])
    edges[ends - 1] = 0
    steps = np.maximum(np.ceil(np.abs(edges).max(axis=1) / _LONGEST_EDGE), 1).astype(int)
    reached = np.cumsum(steps)
    along = np.arange(reached[-1]) - np.repeat(reached - steps, steps)
    x, y = (corners.repeat(steps, 0) + along[:, None] * (edges / steps[:, None]).repeat(steps, 0)).T
    east, north = xy(transform, y, x, offset="ul")
    if crs and (crs.is_projected or crs.is_geographic):
        east, north = np.round(warp.transform(crs, "OGC:CRS84", east, north), 10)
    return iter(np.split(np.column_stack([east, north]), reached[ends[:-1] - 1]))


def _turned(ring: Array, sense: int) -> Any:
    """The standard has outer rings run anticlockwise (1), and holes clockwise (−1)."""
    x, y = (ring - ring[0]).T
    return (ring if sense * (x[:-1] @ y[1:] - x[1:] @ y[:-1]) > 0 else ring[::-1]).tolist()
