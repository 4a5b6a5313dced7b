import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.warp import calculate_default_transform, reproject

from ilcseg import InputError
from ilcseg.arrays import VOID
from ilcseg.io.legend import Legend
from ilcseg.io.masks import UNLABELLED, look_up, mask_shape, read_labels_like, read_mask, write_mask
from ilcseg.io.rasters import open_raster
from ilcseg.io.rasters.writing import mask_tiff, probabilities_tiff

LABELS = np.random.default_rng(0).integers(0, 3, (30, 40)).repeat(10, 0).repeat(10, 1).astype("u1")
VALID = np.add.outer(np.arange(300), np.arange(400)) > 90
LEGEND = Legend(("a", "b", "c"), (0, 7, 255), ((0, 0, 0), (250, 10, 20), (5, 90, 200)))
STORED = np.where(VALID, np.array(LEGEND.values)[LABELS], 254)
WINDOWS = [np.s_[100:, 130:], np.s_[:100, :], np.s_[100:, :130]]


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_negative_values_are_unlabelled(tmp_path, dtype):
    values = np.where(VALID, LABELS.astype(int), -1).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", values)
    np.save(tmp_path / "a.npy", values)
    for path in tmp_path.iterdir():
        codes = read_mask(path).codes
        np.testing.assert_array_equal(codes, np.where(VALID, LABELS.astype(int), UNLABELLED))
        np.testing.assert_array_equal(look_up(codes, {0: 0, 1: 1, 2: 2}, 9), values)


def test_nodata_is_unlabelled_and_fractions_are_refused(geotiff):
    for path in (
        geotiff(np.where(VALID, LABELS, 9), "a.tif", nodata=9),
        geotiff(np.where(VALID, LABELS, np.nan), "b.tif"),
    ):
        np.testing.assert_array_equal(read_mask(path).codes == UNLABELLED, ~VALID)
    with pytest.raises(InputError, match="not whole numbers"):
        read_mask(geotiff(LABELS / 2))


def test_true_is_the_object(tmp_path):
    truth = LABELS == 1
    tifffile.imwrite(tmp_path / "a.tif", truth)
    tifffile.imwrite(tmp_path / "b.tif", truth * np.uint8(255), photometric="miniswhite")
    np.save(tmp_path / "c.npy", truth)
    Image.fromarray(truth).save(tmp_path / "d.tif", compression="group4")
    Image.fromarray(truth).save(tmp_path / "e.tif")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_mask(path).codes, truth * 255, path.name)


@pytest.mark.parametrize("planes", [2, 3, 4, 5])
@pytest.mark.parametrize("options", [{"imagej": True}, {"photometric": "minisblack"}, {}])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_masks_pages_are_planes(tmp_path, planes, options):
    stack = np.stack([LABELS + plane for plane in range(planes)])
    tifffile.imwrite(tmp_path / "a.tif", stack, **options)
    np.testing.assert_array_equal(read_mask(tmp_path / "a.tif", plane=1).codes, stack[1])


def test_a_mask_on_another_grid_is_aligned(geotiff, by_windows):
    image = open_raster(geotiff(LABELS, "image.tif"))
    coarse = geotiff(LABELS[50::10, 20::10], transform=Affine(100, 0, 500200, 0, -100, 4999500))
    expected = np.full(LABELS.shape, UNLABELLED)
    expected[50:, 20:] = LABELS[50:, 20:]
    assert (mask_shape(coarse), mask_shape(coarse, image)) == ((25, 38), (300, 400))
    np.testing.assert_array_equal(read_mask(coarse, image).codes, expected)
    np.testing.assert_array_equal(read_mask(coarse, image, WINDOWS[2]).codes, expected[WINDOWS[2]])

    shifted = geotiff(LABELS, transform=Affine(10, 0, 500030, 0, -10, 5e6))
    np.testing.assert_array_equal(read_mask(shifted, image).codes[:, 3:], LABELS[:, :-3])
    with pytest.raises(InputError, match="outside"):
        read_mask(geotiff(LABELS, transform=Affine(10, 0, 6e5, 0, -10, 5e6)), image)


def test_a_mask_in_another_crs_is_aligned(geotiff):
    with rasterio.open(geotiff(LABELS, "image.tif")) as file:
        transform, width, height = calculate_default_transform(
            file.crs, "EPSG:4326", 1200, 900, *file.bounds
        )
        warped = np.zeros((height, width), "u1")
        reproject(rasterio.band(file, 1), warped, dst_transform=transform, dst_crs="EPSG:4326")
    mask = geotiff(warped, crs="EPSG:4326", transform=transform)
    assert (read_mask(mask, open_raster(file.name)).codes == LABELS).mean() > 0.999


def test_a_geotiff_mask_opens_in_place(tmp_path, geotiff):
    raster = open_raster(geotiff(LABELS))
    with mask_tiff(tmp_path / "out", raster, LEGEND) as write:
        for window in WINDOWS:
            write(LABELS[window], VALID[window], window)
    with rasterio.open(tmp_path / "out") as file:
        assert (file.crs, file.transform, file.nodata) == ("EPSG:32631", raster.geo.transform, 254)
        assert (file.profile["tiled"], file.profile["compress"]) == (True, "deflate")
        assert file.colormap(1)[7] == (250, 10, 20, 255)
        np.testing.assert_array_equal(file.read(1), STORED)
    expected = np.where(VALID, LABELS.astype(int), VOID)
    np.testing.assert_array_equal(read_labels_like(tmp_path / "out", LEGEND), expected)


def test_probabilities_keep_control_points(tmp_path, geotiff):
    points = [
        GroundControlPoint(y, x, 5e5 + 2 * x, 5e6 - 2 * y) for y, x in [(0, 0), (9, 0), (0, 9)]
    ]
    raster = open_raster(geotiff(LABELS, transform=None, gcps=points))
    assert raster.pixel_areas() == pytest.approx(4)
    values = np.eye(3, dtype=np.float32)[LABELS]
    with probabilities_tiff(tmp_path / "out", raster, LEGEND.names) as write:
        for window in WINDOWS:
            write(values[window], VALID[window], window)
    with rasterio.open(tmp_path / "out") as file:
        assert ([p.x for p in file.gcps[0]], file.gcps[1]) == ([5e5, 5e5, 500018], "EPSG:32631")
        assert file.descriptions == LEGEND.names
        np.testing.assert_array_equal(file.read(2), np.where(VALID, values[..., 1], np.nan))


@pytest.mark.parametrize(
    ("axes", "written"), [("TZ", "TZ"), ("ZT", "TZ"), ("T", "T"), ("Z", "Z"), ("", "")]
)
def test_a_stack_keeps_its_axes_and_pixel_size(tmp_path, axes, written):
    shape = (2, 3)[: len(axes)]
    stack = np.stack([np.roll(LABELS, n, 0) for n in range(np.prod(shape, dtype=int))])
    metadata = {"axes": axes + "YX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 3}
    stack = stack.reshape(*shape, 300, 400)
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, metadata=metadata, photometric="minisblack")
    with mask_tiff(tmp_path / "out", open_raster(tmp_path / "a.ome.tif"), LEGEND) as write:
        for plane in stack.reshape(-1, 300, 400):
            write(plane)
    with tifffile.TiffFile(tmp_path / "out") as file:
        assert (file.series[0].axes, file.pages[0].resolution) == (written + "YX", (2, 2))
        assert (file.imagej_metadata["unit"], file.imagej_metadata["spacing"]) == ("um", 3)
        expected = stack if axes == written else stack.swapaxes(0, 1)
        np.testing.assert_array_equal(file.asarray(), np.array(LEGEND.values)[expected])


@pytest.mark.parametrize(("values", "nodata"), [((0, 7, 255), 254), ((0, 1, 999), 65535)])
def test_nodata_in_a_png_has_no_classs_value(tmp_path, geotiff, values, nodata):
    legend = Legend(LEGEND.names, values, LEGEND.colours)
    expected = np.where(VALID, np.array(values)[LABELS], nodata)
    write_mask(tmp_path / "a.png", LABELS, legend, VALID)
    with Image.open(tmp_path / "a.png") as image:
        np.testing.assert_array_equal(image, expected)
        assert image.info["transparency"] == nodata
    with mask_tiff(tmp_path / "out", open_raster(geotiff(LABELS)), legend) as write:
        write(LABELS, VALID)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out"), expected)


@pytest.mark.parametrize("room", [0, 0.5, 0.98])
def test_a_full_disk_is_an_error(tmp_path, geotiff, room):
    resource = pytest.importorskip("resource")
    raster = open_raster(geotiff(LABELS))

    def write_it():
        with mask_tiff(tmp_path / "out", raster, LEGEND) as write:
            write(LABELS)

    write_it()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    size = int((tmp_path / "out").stat().st_size * room)
    with pytest.raises(OSError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            write_it()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_windows_of_a_png_follow_its_changes(tmp_path):
    for labels in (LABELS, LABELS.T):
        Image.fromarray(labels).save(tmp_path / "a.png")
        for window in WINDOWS:
            codes = read_mask(tmp_path / "a.png", window=window).codes
            np.testing.assert_array_equal(codes, labels[window].astype(np.int32), strict=True)
