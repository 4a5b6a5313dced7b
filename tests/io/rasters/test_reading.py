import subprocess
import sys

import cv2
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio.enums import ColorInterp, Resampling

from ilcseg import InputError, read_image
from ilcseg.io.rasters import open_raster
from ilcseg.io.rasters.writing import write_plane

pytestmark = pytest.mark.usefixtures("by_windows")
RANDOM = np.random.default_rng(0)
BANDS = RANDOM.integers(1, 100, (50, 70, 7))
PLANES = np.moveaxis(BANDS, 2, 0).astype(np.uint16)
RGB = BANDS[..., :3].astype(np.uint8)
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def assert_reads(path, expected, plane=0, **options):
    raster = open_raster(path, **options)
    assert (*raster.shape, raster.bands, raster.dtype) == (*expected.shape, expected.dtype)
    np.testing.assert_array_equal(raster.read(plane=plane).values, expected, strict=True)
    random = np.random.default_rng(1)
    for _ in range(4):
        window = tuple(slice(*sorted(random.choice(n + 1, 2, False))) for n in raster.shape)
        np.testing.assert_array_equal(raster.read(window, plane).values, expected[window])
    return raster


@pytest.mark.parametrize("dtype", TYPES)
def test_any_type_in_each_family(tmp_path, geotiff, dtype):
    values = BANDS.astype(dtype)
    np.save(tmp_path / "a.npy", values.astype(">" + dtype))
    tifffile.imwrite(tmp_path / "b.tif", values, planarconfig="contig", byteorder=">")
    for path in (geotiff(values), tmp_path / "a.npy", tmp_path / "b.tif"):
        assert_reads(path, values)


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "zstd", "packbits"])
@pytest.mark.parametrize("layout", [{}, {"rowsperstrip": 7}, {"tile": (16, 32), "bigtiff": True}])
@pytest.mark.parametrize("planar", ["contig", "separate", None])
def test_tiff_layouts(tmp_path, compression, layout, planar):
    expected = BANDS.astype(np.uint16)
    stored = PLANES if planar == "separate" else expected
    predictor = compression == "lzw"
    tifffile.imwrite(
        tmp_path / "a.btf",
        stored,
        compression=compression,
        predictor=predictor,
        planarconfig=planar,
        **layout,
    )
    assert_reads(tmp_path / "a.btf", expected)


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize(
    "layout", [{"blockysize": 3}, {"tiled": True, "blockxsize": 16, "blockysize": 16}]
)
def test_geotiff_layouts_and_pyramids(geotiff, interleave, layout):
    values = BANDS.astype(np.int16)

    def overviews(file):
        file.build_overviews([2, 4], Resampling.average)

    path = geotiff(
        values, "é #1 ?a=b!.gtif", overviews, interleave=interleave, compress="zstd", **layout
    )
    assert assert_reads(path, values).pixel_size == (10, 10, "m")


@pytest.mark.parametrize("compression", ["jpeg", "jpeg2000", "webp"])
def test_picture_codecs_inside_a_tiff(tmp_path, compression):
    smooth = cv2.resize(RGB[:2, :2], (70, 50))
    tifffile.imwrite(tmp_path / "a.tif", smooth, compression=compression, tile=(32, 32))
    assert_reads(tmp_path / "a.tif", tifffile.imread(tmp_path / "a.tif"))
    assert np.abs(read_image(tmp_path / "a.tif") - smooth.astype(int)).mean() < 2


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("1", None), ("RGB", "jpeg"), ("YCbCr", None), ("CMYK", "tiff_lzw")],
)
def test_a_paint_programs_tiffs(tmp_path, mode, compression):
    Image.fromarray(RGB * 2).convert(mode).save(tmp_path / "a.tif", compression=compression)
    with Image.open(tmp_path / "a.tif") as image:
        if mode == "YCbCr":
            image = Image.fromarray(RGB * 2)
        np.testing.assert_allclose(read_image(tmp_path / "a.tif"), image.convert("RGB"), atol=4)


def test_jpeg_2000_and_deep_ppm(tmp_path, geotiff):
    deep = BANDS.astype(np.uint16) * 601
    path = geotiff(deep, "a.jp2", driver="JP2OpenJPEG", reversible="YES", quality=100)
    assert assert_reads(path, deep).geo.transform.c == 5e5
    cv2.imwrite(tmp_path / "a.ppm", deep[..., 2::-1])
    assert_reads(tmp_path / "a.ppm", deep[..., :3])


@pytest.mark.parametrize(("dtype", "black"), [("u1", 255), ("u2", 65535), ("i2", -1), ("f4", 1)])
def test_min_is_white(tmp_path, geotiff, dtype, black):
    shown = BANDS[..., :1].astype(dtype)
    tifffile.imwrite(tmp_path / "b.tif", black - shown[..., 0], photometric="miniswhite")
    assert_reads(tmp_path / "b.tif", shown)
    assert_reads(geotiff(black - shown, photometric="miniswhite"), shown)


def test_a_fourth_sample_is_alpha_only_if_the_file_says_so(tmp_path, geotiff):
    four = BANDS[..., :4].astype(np.uint8)
    four[:9, :, 3] = 0
    for kind, bands in (("unspecified", 4), ("unassalpha", 3)):
        tifffile.imwrite(tmp_path / "b.tif", four, photometric="rgb", extrasamples=[kind])
        assert assert_reads(tmp_path / "b.tif", four[..., :bands]).read().valid is None
    assert_reads(geotiff(four, photometric="minisblack"), four)
    raster = assert_reads(geotiff(four, photometric="rgb", alpha="yes"), four[..., :3])
    np.testing.assert_array_equal(raster.read().valid, four[..., 3] > 0)


def test_nodata(geotiff):
    valid = np.ones((50, 70), bool)
    valid[10:20, 5:] = False
    zeros = np.where(valid[..., None], BANDS, 0).astype(np.int16)
    zeros[0, 0, 3] = 0  # A dark band is no nodata.
    one_band = BANDS.astype(np.float32)
    one_band[~valid, 2] = -9999
    for path in (
        geotiff(zeros, "a.tif", nodata=0),
        geotiff(one_band, "b.tif", nodata=-9999),
        geotiff(np.where(one_band < 0, np.nan, one_band), "c.tif"),
        geotiff(RGB, "d.tif", lambda file: file.write_mask(valid)),
    ):
        raster = open_raster(path)
        np.testing.assert_array_equal(raster.read().valid, valid)
        np.testing.assert_array_equal(raster.read(np.s_[15:30, :9]).valid, valid[15:30, :9])
        assert raster.read(np.s_[30:, :]).valid is None
        np.testing.assert_array_equal(read_image(path).mask[..., 0], ~valid)


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"ome": True}, {"ome": True, "compression": "zlib"}]
)
def test_a_hyperstack(tmp_path, options):
    stack = RANDOM.integers(0, 9999, (2, 3, 5, 20, 30), np.uint16)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2000}
    metadata = {"axes": "TZCYX", "unit": "micron", "spacing": 2, "PhysicalSizeZUnit": "nm", **sizes}
    tifffile.imwrite(tmp_path / "a.tif", stack, resolution=(4, 2), metadata=metadata, **options)
    raster = assert_reads(tmp_path / "a.tif", np.moveaxis(stack[1, 1], 0, 2), plane=4)
    assert (raster.axes, raster.pixel_size) == ({"T": 2, "Z": 3}, (0.25, 0.5, "µm"))
    assert raster.plane_spacing == pytest.approx(2)


def test_pages_without_a_name_are_planes_unless_told(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANES)
    np.save(tmp_path / "b.npy", PLANES)
    for plane in PLANES:
        tifffile.imwrite(tmp_path / "c.tif", plane, append=True)
    first, *others = map(Image.fromarray, PLANES)
    first.save(tmp_path / "d.tif", save_all=True, append_images=others)
    for path in tmp_path.iterdir():
        assert assert_reads(path, PLANES[5, ..., None], plane=5).planes == 7
        assert assert_reads(path, BANDS.astype(np.uint16), pages="bands").planes == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("shape", "meant", "options"),
    [
        ((20, 30, 1), "YXC", {}),
        ((20, 30, 2), "YXC", {}),
        ((20, 30, 4), "YXC", {}),
        ((3, 20, 30), "CYX", {}),
        ((4, 20, 30), "CYX", {}),
        ((5, 20, 30, 3), "ZYXC", {}),
        ((5, 20, 30, 7), "ZYXC", {}),
        ((5, 2, 20, 30), "ZCYX", {}),
        ((5, 3, 20, 30), "ZCYX", {}),
        ((20, 30, 25), "YXC", {"metadata": {"axes": "YXC"}}),
        ((4, 20, 30), "ZYX", {"metadata": {"axes": "ZYX"}}),
        ((2, 5, 20, 30), "CZYX", {"metadata": {"axes": "CZYX"}}),
    ],
)
def test_an_array_that_tifffile_laid_out_by_guessing(tmp_path, shape, meant, options, compression):
    array = RANDOM.random(shape)
    tifffile.imwrite(tmp_path / "a.tif", array, compression=compression, **options)
    lacking = "".join(set("ZC") - set(meant))
    expected = np.einsum(f"{meant}{lacking}->ZYXC", array.reshape(shape + (1,) * len(lacking)))
    assert assert_reads(tmp_path / "a.tif", expected[-1], len(expected) - 1).planes == len(expected)


def test_a_pyramid_gives_its_full_level(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(PLANES, subifds=1, tile=(16, 16), metadata={"axes": "CYX"})
        file.write(PLANES[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    assert_reads(tmp_path / "a.ome.tif", BANDS.astype(np.uint16))


def test_dpi_is_no_pixel_size(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB, resolution=(118, 118), resolutionunit="centimeter")
    tifffile.imwrite(
        tmp_path / "b.tif", RGB, imagej=True, resolution=(72, 72), metadata={"unit": "inch"}
    )
    assert [open_raster(path).pixel_size for path in tmp_path.iterdir()] == [None, None]


@pytest.mark.parametrize(
    ("crs", "transform", "area"),
    [
        # The ellipsoid's whole surface, and a square of 100 US survey feet.
        ("EPSG:4326", (360 / 70, 0, -180, 0, -180 / 50, 90), 5.100656e14),
        ("EPSG:2263", (100, 0, 1e6, 0, -100, 2e5), 3500 * 929.034),
        # At 60° north, a web map's metres are about half as long.
        ("EPSG:3857", (2, 0, 0, 0, -2, 8399738), 3500 * 1.00335),
    ],
)
def test_areas_in_square_metres(geotiff, crs, transform, area):
    raster = open_raster(geotiff(RGB, crs=crs, transform=rasterio.Affine(*transform)))
    assert raster.pixel_areas().sum() * 70 == pytest.approx(area, rel=3e-4)


def test_the_composite_follows_the_file(geotiff):
    def name(file):
        file.descriptions = [f"B{band + 1}" for band in range(7)]

    def assign(file):
        file.colorinterp = [ColorInterp.undefined] * 4 + [ColorInterp(c) for c in (5, 4, 3)]

    assert open_raster(geotiff(BANDS.astype("i2"), then=name)).composite == (3, 2, 1)
    assert open_raster(geotiff(BANDS.astype("i2"), then=assign)).composite == (6, 5, 4)


def test_gdal_reads_no_other_file(tmp_path, geotiff):
    path = geotiff(RGB)
    (tmp_path / "a.tif.aux.xml").write_text(
        "<PAMDataset><GeoTransform>1,1,0,1,0,-1</GeoTransform></PAMDataset>"
    )
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as file:
        file.write_mask(np.zeros((50, 70), bool))
    assert open_raster(path).geo.transform.a == 10
    assert open_raster(path).read().valid is None
    (tmp_path / "b.tif").write_text(
        '<VRTDataset rasterXSize="70" rasterYSize="50"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{path}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    with pytest.raises(InputError, match=r"b\.tif: damaged, or not"):
        open_raster(tmp_path / "b.tif")


def test_what_is_past_the_limits_is_refused_from_the_header(tmp_path, geotiff):
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    np.save(tmp_path / "line.npy", np.zeros(5))
    np.save(tmp_path / "many.npy", np.zeros((8, 8, 65)))
    with tifffile.TiffWriter(tmp_path / "odd.tif") as file:
        file.write(RGB)
        file.write(PLANES[0])
    for path, message in [
        (tmp_path / "objects.npy", "pickled"),
        (tmp_path / "line.npy", "not an image's"),
        (tmp_path / "many.npy", "65 bands is over the limit of 64"),
        (tmp_path / "odd.tif", "several pages"),
        (geotiff(np.zeros((2, 2, 65), "u1"), "b.tif"), "65 bands"),
        (geotiff(np.zeros((2, 2), "c8"), "c.tif"), "not real numbers"),
    ]:
        with pytest.raises(InputError, match=f"{path.name}: .*{message}"):
            open_raster(path)


@pytest.mark.parametrize("share", [0.001, 0.3, 0.9])
def test_a_file_cut_short_is_never_read_as_whole(tmp_path, geotiff, share):
    geotiff(BANDS.astype("i2"), "a.tif", compress="deflate")
    geotiff(BANDS.astype("i2"), "b.tif")
    geotiff(BANDS.astype("u2"), "c.jp2", driver="JP2OpenJPEG")
    np.save(tmp_path / "d.npy", BANDS)
    tifffile.imwrite(tmp_path / "e.tif", PLANES, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "f.tif", PLANES, ome=True, compression="zlib")
    tifffile.imwrite(tmp_path / "g.tif", PLANES, compression="zlib", metadata=None)
    tifffile.imwrite(tmp_path / "h.tif", PLANES, compression="zlib")
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
        with pytest.raises(InputError, match=path.name):
            raster = open_raster(path)
            for plane in range(raster.planes):
                raster.read(plane=plane)


def test_the_hosts_limit_on_pixels_neither_changes_nor_applies(tmp_path):
    Image.new("P", (1500, 1000)).save(tmp_path / "a.png")
    Image.new("CMYK", (100, 100)).save(tmp_path / "b.tif", compression="tiff_lzw")
    script = (
        "import sys, warnings, numpy, cv2; from PIL import Image; Image.MAX_IMAGE_PIXELS = 10\n"
        "filters = warnings.filters[:]; import ilcseg\n"
        "for path in sys.argv[1:]: ilcseg.read_image(path)\n"
        "assert Image.MAX_IMAGE_PIXELS == 10 and warnings.filters == filters"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", script, *tmp_path.iterdir()], check=True)


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("pages", [None, "planes"])
def test_a_plane_written_by_itself_keeps_its_bands(tmp_path, bands, pages):
    values = np.random.default_rng(0).integers(0, 9000, (3, bands, 9, 11), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", values, imagej=True, metadata={"axes": "ZCYX"})
    write_plane(tmp_path / "b.tif", open_raster(tmp_path / "a.tif"), 1)
    written = open_raster(tmp_path / "b.tif", pages=pages).read().values
    np.testing.assert_array_equal(written, values[1].transpose(1, 2, 0))
