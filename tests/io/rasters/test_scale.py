import cv2
import numpy as np
import pytest
from rasterio import Affine

from ilcseg import InputError
from ilcseg.io.rasters import ArrayRaster, open_raster
from ilcseg.io.rasters.profile import Profile
from ilcseg.io.rasters.profiling import View, learn_profile
from ilcseg.io.rasters.scale import choose_scale


def grains(seed):
    """Of one size, under a camera's noise."""
    random = np.random.default_rng(seed)
    field = cv2.GaussianBlur(random.normal(size=(512, 512)), (0, 0), 5)
    return (np.where(field > 0, 160, 90) + random.normal(0, 6, field.shape)).astype(np.uint8)


def clouds(seed):
    """Much the same at any scale."""
    random = np.random.default_rng(seed)
    frequencies = np.hypot(*np.meshgrid(*[np.fft.fftfreq(512)] * 2)) + 1e-3
    field = np.fft.ifft2(np.fft.fft2(random.normal(size=(512, 512))) / frequencies).real
    field = cv2.GaussianBlur(field, (0, 0), 0.3)
    return (
        (128 + (field - field.mean()) / field.std() * 8 * 2 ** (seed % 3)).clip(0, 255).astype("u1")
    )


def crop(image):
    return image[:128, :128]


def small(image):
    return cv2.resize(image, (128, 128), interpolation=cv2.INTER_AREA)


def learned(make, change=lambda image: image):
    return learn_profile([View(ArrayRaster(change(make(seed)))) for seed in range(4)])


def scale(profile, image, working_size=64, upright=False, asked=None, windowed=False):
    raster = ArrayRaster(image) if isinstance(image, np.ndarray) else open_raster(image)
    return choose_scale(profile, working_size, upright, [raster], asked, windowed)


@pytest.mark.parametrize("upright", [False, True])
def test_detail_tells_crops_from_small_copies(upright):
    crops, copies, image = learned(grains, crop), learned(grains, small), grains(9)
    assert scale(crops, image, 64, upright).factor == 0.5
    assert scale(crops, image, None, upright).factor is None
    assert scale(copies, image, 64, upright).factor is None
    assert scale(copies, image, None, upright).factor == 0.25
    assert scale(copies, image, 64, upright).reason.startswith(
        "Taken at --scale fit, by its detail"
    )


def test_detail_tells_a_smaller_images_scale_too():
    whole = learned(grains)
    assert scale(whole, crop(grains(9)), 256).factor == 0.5
    assert scale(whole, small(grains(9)), 256).factor is None


@pytest.mark.parametrize("change", [crop, small])
def test_without_an_answer_photos_shrink_and_others_stop(change):
    profile, image = learned(clouds, change), clouds(9)
    assert scale(profile, image, upright=True).factor is None
    for working_size, factor in ((64, 0.5), (None, None)):
        with pytest.raises(InputError, match="--scale native"):
            scale(profile, image, working_size)
        assert scale(profile, image, working_size, windowed=True).factor == factor
    assert scale(profile, image[:90, :90], None) == (None, "")
    assert scale(profile, image, asked="native").factor == 0.5
    assert scale(profile, image, asked="fit").factor is None
    assert scale(profile, image[:140, :100]) == (None, "")


def test_format_1_shrinks_as_it_did():
    assert scale(Profile(), grains(0)) == (None, "")
    with pytest.raises(InputError, match="fit or native"):
        scale(Profile(), grains(0), asked="big")


def test_a_stated_pixel_size_decides(geotiff):
    def at(metres, image):
        return geotiff(image, f"{metres}.tif", transform=Affine(metres, 0, 5e5, 0, -metres, 5e6))

    profile, image = learn_profile([View(at(10, crop(clouds(0))))]), clouds(1)
    assert scale(profile, at(10, image)).factor == 0.5
    assert scale(profile, at(10, image), None).factor is None
    assert scale(profile, at(2.5, image)).factor is None
    assert scale(profile, at(30, image), None).factor == 3
    for metres in (1000, 0.01):
        with pytest.raises(InputError, match="--scale"):
            scale(profile, at(metres, image))
