"""Where an image lies on the ground, and how large its pixels are."""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ilcseg.arrays import Array

if TYPE_CHECKING:
    from rasterio import Affine
    from rasterio.control import GroundControlPoint
    from rasterio.rpc import RPC

_METRES = {
    "km": 1e3,
    "m": 1.0,
    "cm": 1e-2,
    "mm": 1e-3,
    "µm": 1e-6,
    "nm": 1e-9,
    "Å": 1e-10,
    "pm": 1e-12,
}
_SPELLINGS = {
    **dict.fromkeys(("um", "μm", "\\u00b5m", "micron", "microns", "micrometer"), "µm"),
    **dict.fromkeys(("å", "\\u00c5", "angstrom"), "Å"),
    **dict.fromkeys(("meter", "metre"), "m"),
    "millimeter": "mm",
    "nanometer": "nm",
}
# WGS 84: the radius at the equator, and the square of the eccentricity.
_RADIUS, _ECCENTRICITY = 6_378_137.0, 6.69437999014e-3


class PixelSize(NamedTuple):
    x: float
    y: float
    unit: str

    @property
    def metres(self) -> float:
        """The side of a square pixel of the same area."""
        return sqrt(self.x * self.y) * _METRES[self.unit]

    def in_own_unit(self, length: float, unit: str) -> float:
        return length * _METRES.get(_spelled(unit), _METRES[self.unit]) / _METRES[self.unit]


def stated_size(x: float, y: float, unit: str) -> PixelSize | None:
    """None unless the unit is a metric length. Inches are the DPI of a print."""
    is_sound = _spelled(unit) in _METRES and 0 < x * y < np.inf and x > 0
    return PixelSize(x, y, _spelled(unit)) if is_sound else None


def _spelled(unit: str) -> str:
    return _SPELLINGS.get(unit.strip().lower(), unit.strip())


def length_text(metres: float) -> str:
    unit = next((unit for unit in ("m", "mm", "µm") if metres >= 0.1 * _METRES[unit]), "nm")
    return f"{metres / _METRES[unit]:.4g} {unit}"


@dataclass(frozen=True)
class Geo:
    """A georeference: a transform from (column, row), or else control points or a sensor model."""

    #: As WKT.
    crs: str | None
    transform: "Affine | None" = None
    gcps: "tuple[GroundControlPoint, ...]" = ()
    rpcs: "RPC | None" = None

    @property
    def affine(self) -> "Affine | None":
        """The transform, or the one that fits the control points best."""
        from rasterio.transform import from_gcps

        return from_gcps(self.gcps) if len(self.gcps) >= 3 else self.transform

    def pixel_size(self, shape: tuple[int, int]) -> PixelSize | None:
        """In metres, at the middle of the image."""
        if self.crs is None or (affine := self.affine) is None:
            return None
        east, north = (float(each[0]) for each in self._metres(shape, np.array([shape[0] / 2])))
        across = hypot(affine.a * east, affine.d * north)
        down = hypot(affine.b * east, affine.e * north)
        return stated_size(across, down, "m")

    def pixel_areas(self, shape: tuple[int, int]) -> Array:
        """(H,) the square metres of a pixel in each row."""
        assert self.affine is not None
        east, north = self._metres(shape, np.arange(shape[0]) + 0.5)
        return np.asarray(abs(self.affine.determinant) * east * north)

    def _metres(self, shape: tuple[int, int], rows: Array) -> tuple[Array, Array]:
        """The metres in one unit of each of the CRS's axes, at the middle of these rows."""
        from rasterio.crs import CRS

        assert self.affine is not None
        crs = CRS.from_wkt(self.crs)
        unit = crs.units_factor[1]
        y = (self.affine @ (shape[1] / 2, rows))[1] * unit
        if crs.is_geographic:
            latitude, east, north = y, unit, unit
        elif "Pseudo-Mercator" in str(self.crs):
            # Web maps' metres are true only at the equator: at 60° an area is four times too large.
            latitude = np.arctan(np.sinh(y / _RADIUS))
            east, north = unit / _RADIUS, unit / _RADIUS * np.cos(latitude)
        else:
            return np.full(len(rows), unit), np.full(len(rows), unit)
        # The ellipsoid's radii of curvature along the parallel and along the meridian.
        squeeze = 1 - _ECCENTRICITY * np.sin(latitude) ** 2
        parallel = _RADIUS * np.cos(latitude) / np.sqrt(squeeze)
        return east * parallel, north * _RADIUS * (1 - _ECCENTRICITY) / squeeze**1.5
