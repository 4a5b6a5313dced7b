from itertools import product

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ilcseg.methods.fast.edge_filter import CONTRAST, DECAY, EdgeFilter
from ilcseg.methods.ilc.mean_shift import (
    ITERATIONS,
    RADIUS,
    average_over_regions,
    find_modes,
    find_regions,
)
from ilcseg.methods.pixels.enlarging import Enlarger


def patches(shape, seed=0):
    rng = np.random.default_rng(seed)
    blocks = rng.integers(40, 200, (4, 4, 3)).repeat(7, axis=0).repeat(7, axis=1)
    return (blocks[: shape[0], : shape[1]] + rng.integers(-9, 9, (*shape, 3))).astype(np.uint8)


def plain_mode(colours, y, x, bandwidth):
    colour, places = colours[y, x].astype(float), np.indices(colours.shape[:2])
    for _ in range(ITERATIONS):
        offsets = places - np.array([y, x])[:, None, None]
        near = (abs(offsets).max(axis=0) <= RADIUS) & (
            np.linalg.norm(colours - colour, axis=2) <= bandwidth
        )
        shift = offsets[:, near].mean(axis=1)
        down, across = (np.sign(shift) * np.ceil(abs(shift) - 0.5)).astype(int)
        moved = np.linalg.norm(colours[near].mean(axis=0) - colour)
        colour, y, x = colours[near].mean(axis=0), y + down, x + across
        if not (down or across) and moved < bandwidth / 10:
            break
    return colour


@pytest.mark.parametrize("shape", [(20, 25), (1, 1), (2, 17)])
def test_mean_shift_equals_a_plain_version(shape):
    colours = patches(shape)
    expected = [plain_mode(colours, y, x, 12.3) for y, x in np.ndindex(shape)]
    np.testing.assert_allclose(find_modes(colours, 12.3).reshape(-1, 3), expected, atol=1e-3)


@pytest.mark.parametrize("bandwidth", [7.7, 12.3, 30])
def test_regions_are_the_connected_sets_of_near_modes(bandwidth):
    colours = patches((24, 27))
    modes, numbers = find_modes(colours, bandwidth).reshape(-1, 3), np.arange(648).reshape(24, 27)
    one = np.concatenate([numbers[1:].ravel(), numbers[:, 1:].ravel()])
    other = np.concatenate([numbers[:-1].ravel(), numbers[:, :-1].ravel()])
    near = np.linalg.norm(modes[one] - modes[other], axis=1) <= bandwidth / 3
    graph = coo_matrix((np.ones(near.sum()), (one[near], other[near])), (648, 648))
    _, expected = connected_components(graph, directed=False)
    np.testing.assert_array_equal(find_regions(colours, bandwidth).ravel(), expected)


def test_averaging_over_regions():
    rng = np.random.default_rng(0)
    values, regions = rng.random((6, 7, 16), np.float32), rng.integers(0, 5, (6, 7), np.uint32)
    means = np.array([values[regions == region].mean(axis=0) for region in range(5)])
    average_over_regions(values, regions)
    np.testing.assert_allclose(values, means[regions], rtol=1e-5)


def test_the_edge_filter_equals_its_matrix_and_has_its_transpose():
    cells, rng = patches((9, 11)), np.random.default_rng(0)

    def path(line, start, end):
        steps = np.diff(line[min(start, end) : max(start, end) + 1].astype(float), axis=0)
        return np.prod(DECAY * np.exp(-np.linalg.norm(steps, axis=1) / CONTRAST))

    places = list(np.ndindex(9, 11))
    matrix = np.array(
        [[path(cells[v], u, x) * path(cells[:, x], v, y) for v, u in places] for y, x in places]
    )
    matrix /= matrix.sum(axis=1, keepdims=True)
    values, edges = rng.random((9, 11, 16), np.float32), EdgeFilter(cells)
    flat = values.reshape(99, 16)
    np.testing.assert_allclose(
        edges.smooth(values.copy()).reshape(99, 16), matrix @ flat, rtol=1e-4
    )
    np.testing.assert_allclose(
        edges.transpose(values.copy()).reshape(99, 16), matrix.T @ flat, rtol=1e-4
    )


@pytest.mark.parametrize("blend", [True, False])
@pytest.mark.parametrize(
    ("grid", "size"), [((5, 6), (4, 4)), ((1, 1), (24, 24)), ((8, 9), (2.5, 2.7))]
)
def test_enlarging_equals_a_plain_version(blend, grid, size):
    rng = np.random.default_rng(0)
    image, cells = patches((19, 23)), patches(grid, seed=1)
    values = rng.random((*grid, 16), np.float32)
    values[: grid[0] // 2, :, 3] += 1  # Some neighbours agree.
    expected = np.empty((19, 23, 16))
    for pixel in np.ndindex(19, 23):
        place = np.clip((np.add(pixel, 0.5)) / size - 0.5, 0, np.subtract(grid, 1))
        weights = np.zeros(grid)
        for cell in product(*map(range, grid)):
            contrast = ((cells[cell] - image[pixel].astype(float)) ** 2).sum()
            weights[cell] = np.maximum(1 - abs(place - cell), 0).prod() / (900 + contrast) ** 2
        weights = weights if blend else weights == weights.max()
        expected[pixel] = np.tensordot(weights / weights.sum(), values, 2)
    enlarger, out = Enlarger(cells, image, size, blend), np.zeros((19, 23, 16), np.float32)
    enlarger.add(values, out[:8])
    enlarger.add(values, out[8:], 8)
    np.testing.assert_allclose(out, expected, rtol=1e-4)
    for gains in (np.ones(16), np.tile([1, 2, 0.5], 4)):
        expected = (out[..., : len(gains)] * gains).argmax(axis=2)
        np.testing.assert_array_equal(enlarger.argmax(values, gains), expected)
