import cv2
import numpy as np
import pytest

from ilcseg.methods.scenes.appearance import describe_regions
from ilcseg.methods.scenes.keypoints import region_keypoints

RGB = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
# Region 0 is the top half, and borders 1 for 6 pixels and 2 for 18. They border each other for 8.
REGIONS = np.zeros((16, 24), int)
REGIONS[8:, :6], REGIONS[8:, 6:] = 1, 2


def describe(rgb, *parts):
    names = ("colour", "histograms", "position", "context")
    return describe_regions(rgb, REGIONS, **{name: name in parts for name in names})


def test_colour_is_each_channels_mean_and_variance():
    for region, found in enumerate(describe(RGB, "colour")):
        pixels = RGB[region == REGIONS] / 255
        np.testing.assert_allclose(found, np.ravel([pixels.mean(0), pixels.var(0)], "F"))


def test_context_weighs_neighbours_by_border_and_the_image_by_area():
    own, neighbours, whole = np.hsplit(describe(RGB, "colour", "context"), 3)
    borders = np.array([[0, 6, 18], [6, 0, 8], [18, 8, 0]])
    np.testing.assert_allclose(neighbours, borders @ own / borders.sum(1, keepdims=True))
    np.testing.assert_allclose(whole[1, ::2], RGB.mean(axis=(0, 1)) / 255)


def test_position_is_height_area_and_extent():
    expected = [0] * 4 + [0.25] * 4 + [1 / 8, np.var(np.arange(8) / 16), np.var(np.arange(6) / 24)]
    np.testing.assert_allclose(describe(RGB, "position")[1], expected)


@pytest.mark.parametrize(("axis", "direction"), [(1, 0), (0, 4)])
def test_texture_finds_the_direction_of_a_ramp(axis, direction):
    ramp = (np.indices(REGIONS.shape)[axis] * 5).astype(np.uint8)
    directions, strengths, patterns = np.split(
        describe(np.dstack([ramp] * 3), "histograms")[0], [8, 16]
    )
    assert directions[direction] == 1
    assert strengths.argmax() == 3  # A step of 10 across two pixels.
    assert patterns.argmax() == (8 if axis else 2)


def test_without_colour_only_brightness_counts():
    grey = np.dstack([cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)] * 3)
    parts = ("histograms", "position", "context")
    np.testing.assert_array_equal(describe(RGB, *parts), describe(grey, *parts))


def test_keypoints_belong_to_the_region_under_them():
    rgb, regions = np.zeros((60, 120, 3), np.uint8), np.zeros((60, 120), int)
    cv2.circle(rgb, (90, 20), 5, (255, 255, 255), -1)
    regions[:40, 70:] = 1
    descriptors, owners = region_keypoints(rgb, regions, 0.04)
    assert len(descriptors) > 0
    assert (owners == 1).all()
