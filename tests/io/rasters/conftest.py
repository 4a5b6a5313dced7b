import numpy as np
import pytest
import rasterio

from ilcseg.io.rasters import raster


@pytest.fixture
def geotiff(tmp_path):
    """Writes (H, W, bands) at 10 m in UTM, unless told otherwise. `then` gets the open file."""

    def write(values, name="a.tif", then=lambda file: None, **options):
        values = np.atleast_3d(values)
        place = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
        height, width, count = values.shape
        shape = {"height": height, "width": width, "count": count, "dtype": values.dtype}
        with rasterio.open(
            tmp_path / name, "w", **{"driver": "GTiff"} | shape | place | options
        ) as file:
            file.write(values.transpose(2, 0, 1))
            then(file)
        return tmp_path / name

    return write


@pytest.fixture
def by_windows(monkeypatch):
    """Small files are read as large ones are."""
    monkeypatch.setattr(raster, "_KEPT_BYTES", 0)
    monkeypatch.setattr("ilcseg.io.rasters.gdal._CACHED_BYTES", 1)
    monkeypatch.setattr("ilcseg.io.rasters.arrays._MAPPED_BYTES", 3000)
