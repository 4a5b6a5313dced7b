import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from ilcseg.errors import InputError
from ilcseg.io.images import read_image
from ilcseg.io.rasters import IMAGE_SUFFIXES, ArrayRaster, open_raster
from ilcseg.io.rasters.profile import Profile

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), dtype=np.uint8)
DEEP = RGB.astype(np.uint16) * 16 + 7


def to_8bit(image, white):
    return Profile(white=white).picture(ArrayRaster(image)).values


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def as_a_viewer_shows(rgb, orientation):
    image = Image.fromarray(rgb)
    image.getexif()[274] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("name", ["a.png", "b c.BMP", "é.v2.Tif", "猫.tiff", "a.WebP", "png.jpg"])
def test_lossless_formats_give_their_pixels(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name, "PNG" if name == "png.jpg" else None, lossless=True)
    assert np.array_equal(read_image(str(tmp_path / name)), RGB)


def test_a_phones_mpo_gives_its_first_frame(tmp_path):
    image = Image.fromarray(RGB)
    image.save(tmp_path / "plain.jpg")
    image.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[image.resize((4, 4))])
    assert np.array_equal(read_image(tmp_path / "phone.jpg"), read_image(tmp_path / "plain.jpg"))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK"])
def test_modes_are_converted(tmp_path, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "a.tif")
    assert np.array_equal(read_image(tmp_path / "a.tif"), image.convert("RGB"))


def test_cmyk_jpeg_is_not_inverted(tmp_path):
    Image.new("RGB", (8, 8), (200, 40, 90)).convert("CMYK").save(tmp_path / "a.jpg", quality=100)
    assert np.allclose(read_image(tmp_path / "a.jpg"), (200, 40, 90), atol=2)


def test_strips_join_up(tmp_path):
    large = np.tile(RGB, (110, 50, 1))
    Image.fromarray(large).save(tmp_path / "a.bmp")
    assert np.array_equal(read_image(tmp_path / "a.bmp"), large)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bit_files_keep_all_their_bits(tmp_path, suffix, channels):
    bgra = np.dstack([DEEP[..., ::-1], np.full(DEEP.shape[:2], 65535, np.uint16)])
    cv2.imwrite(tmp_path / f"a{suffix}", bgra[..., :channels])
    image = read_image(tmp_path / f"a{suffix}")
    assert image.dtype == np.uint16
    assert np.array_equal(image, DEEP[..., [2, 2, 2]] if channels == 1 else DEEP)


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0]], ids=["colour", "grey"])
@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"tile": (16, 16)}, {"bigtiff": True}])
def test_tiff_variants(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert np.array_equal(read_image(tmp_path / "a.tif")[..., 0], DEEP[..., 0])


def test_tiff_with_a_plane_for_each_colour(tmp_path):
    for name, pixels in (("a.tif", RGB), ("b.tif", DEEP)):
        planes = np.moveaxis(pixels, 2, 0)
        tifffile.imwrite(tmp_path / name, planes, photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_image(tmp_path / "a.tif"), RGB)
    assert np.array_equal(read_image(tmp_path / "b.tif"), DEEP)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_exif_orientation(tmp_path, suffix, orientation):
    plain, turned = tmp_path / f"plain{suffix}", tmp_path / f"turned{suffix}"
    Image.fromarray(RGB).save(plain)
    Image.fromarray(RGB).save(turned, exif=exif(orientation))
    expected = as_a_viewer_shows(read_image(plain), orientation)
    assert np.array_equal(read_image(turned), expected)
    header = open_raster(turned)
    assert (header.shape, header.orientation) == (expected.shape[:2], orientation)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["colour.png", "grey.png", "colour.tif", "grey.tif", "zip.tif"])
def test_exif_orientation_at_16_bits(tmp_path, kind, orientation):
    path, channels = tmp_path / kind, [0, 0, 0] if "grey" in kind else [0, 1, 2]
    pixels = DEEP[..., 0] if "grey" in kind else DEEP
    if kind.endswith("png"):
        png = cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()
        path.write_bytes(png[:33] + chunk(b"eXIf", exif(orientation).tobytes()[6:]) + png[33:])
    else:
        compression = "zlib" if "zip" in kind else None
        tifffile.imwrite(
            path, pixels, extratags=[(274, 3, 1, orientation)], compression=compression
        )
    expected = as_a_viewer_shows(RGB, orientation)[..., channels].astype(int) * 16 + 7
    assert np.array_equal(read_image(path), expected)
    assert open_raster(path).shape == expected.shape[:2]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("tags", [exif(0).tobytes(), exif(9).tobytes(), b"Exif\0\0junk" * 3])
def test_senseless_exif_leaves_the_photo_as_stored(tmp_path, tags):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=tags)
    assert read_image(tmp_path / "a.jpg").shape == RGB.shape


@pytest.mark.parametrize("trained", [None, 1023, 4095, 65535])
@pytest.mark.parametrize("white", [4095, 65535])
def test_any_depth_comes_back_to_its_8_bit_twin(trained, white):
    deep = np.round(RGB / 255 * white).astype(np.uint16)
    assert np.array_equal(to_8bit(deep, trained), RGB)
    assert np.shares_memory(to_8bit(RGB, trained), RGB)


def test_a_dark_image_keeps_the_training_scale():
    assert to_8bit(np.full((2, 2, 3), 160, np.uint16), 4095).max() == 10
    assert to_8bit(np.full((2, 2, 3), 257 * 40, np.uint16), 65535).max() == 40


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.tif", "a.webp", "b.png", "b.tif"])
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("share", [0, 0.02, 0.6, 0.95])
def test_truncated_files_are_named_in_one_line(tmp_path, name, share):
    path = tmp_path / name
    noise = np.random.default_rng(1).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    cv2.imwrite(path, noise.astype(np.uint16) * 257 if name[0] == "b" else noise)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=name) as error:
        read_image(path)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["a.HEIC", "a.cr2", "a.dng"])
def test_heic_and_raw_are_listed_and_fail_by_name(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name, "TIFF")
    assert (tmp_path / name).suffix.lower() in IMAGE_SUFFIXES
    with pytest.raises(InputError, match=f"{name}.*export"):
        read_image(tmp_path / name)


def test_missing_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp", ".gif"])
def test_several_pages_are_refused(tmp_path, suffix):
    first, second = Image.fromarray(RGB), Image.fromarray(255 - RGB)
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=[second])
    with pytest.raises(InputError, match="several pages"):
        read_image(tmp_path / f"a{suffix}")


def test_a_stack_under_one_header_needs_a_plane(tmp_path):
    stack = np.arange(320, dtype=np.uint16).reshape(5, 8, 8)
    tifffile.imwrite(
        tmp_path / "a.tif", stack, imagej=True, truncate=True, metadata={"axes": "ZYX"}
    )
    assert np.array_equal(read_image(tmp_path / "a.tif", plane=3)[..., 0], stack[3])
    with pytest.raises(InputError, match="several pages"):
        read_image(tmp_path / "a.tif")


def test_a_tiffs_thumbnail_is_no_second_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(RGB)
        tiff.write(RGB[::2, ::2], subfiletype=1)
    assert np.array_equal(read_image(tmp_path / "a.tif"), RGB)


def test_the_limit_is_applied_to_the_header(tmp_path):
    def header_only(side):
        size = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
        (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + size + chunk(b"IDAT", b""))
        return tmp_path / "a.png"

    assert open_raster(header_only(22_000)).shape == (22_000, 22_000)
    with pytest.raises(InputError, match="limit of 500 megapixels"):
        read_image(header_only(23_000))


@pytest.mark.skipif(not os.access("/proc/self/status", os.R_OK), reason="reads Linux's peak memory")
def test_decoding_takes_under_8_bytes_a_pixel(tmp_path):
    Image.new("RGB", (6000, 5000), "teal").save(tmp_path / "a.jpg", exif=exif(6))
    script = (
        "import re, sys; from ilcseg.io.images import read_image\n"
        r"peak = lambda: int(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
        "\nbefore = peak(); read_image(sys.argv[1]); print(peak() - before)"
    )
    kilobytes = int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.jpg"]))
    assert kilobytes * 1024 < 8 * 30e6


@pytest.mark.parametrize("white", [None, 4095, 65535])
def test_a_hot_pixel_does_not_turn_12_bit_data_black(white):
    image = np.full((4, 4, 3), 4095 * 4 // 5, np.uint16)
    image[0, 0] = 65535
    assert np.unique(to_8bit(image, white)).tolist() == [204, 255]
