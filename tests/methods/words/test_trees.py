import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from ilcseg.methods.words.codebooks.forest import FEATURE_LIMIT, Forest
from ilcseg.methods.words.codebooks.growing import grow_tree
from ilcseg.methods.words.codebooks.hkm import KMeansTree, grow_kmeans_tree
from ilcseg.runtime.executor import Executor


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    descriptors = rng.normal(size=(12, 3000)).astype(np.float32)
    descriptors[5] = np.round(descriptors[5])  # Ties with thresholds, and zeros of both signs.
    return descriptors, (descriptors[0] + descriptors[3] ** 2 > 1).astype(np.uint8)


def grow(descriptors, labels, **changes):
    settings = {"leaves": 100, "depth": 9, "min_score": 0.5, "tries": 5, "seed": 0} | changes
    return grow_tree(descriptors, labels, np.arange(len(labels)), **settings)


def walk(thresholds, links, descriptor):
    children, features = np.divmod(links, FEATURE_LIMIT)
    node = depth = 0
    while children[node] != node:
        node, depth = children[node] + (descriptor[features[node]] > thresholds[node]), depth + 1
    return (children[:node] == np.arange(node)).sum(), depth


@pytest.mark.parametrize("cached_nodes", [1, 600, 10_000])
def test_the_forest_equals_one_descent_at_a_time(samples, cached_nodes, monkeypatch):
    monkeypatch.setattr("ilcseg.methods.words.codebooks.forest._CACHED_NODES", cached_nodes)
    descriptors, labels = samples
    trees = [grow(descriptors, labels, seed=seed, leaves=30 * seed + 1) for seed in range(4)]
    forest = Forest(Forest.pack(trees), 12)
    assert list(forest.words) == [1, 31, 61, 91]
    points = np.ascontiguousarray(descriptors[:, :330])
    for tree, words in zip(trees, forest.quantize(points.reshape(12, 10, 33)), strict=True):
        expected, depths = zip(*(walk(*tree, point) for point in points.T), strict=True)
        np.testing.assert_array_equal(words.ravel(), expected)
        assert max(depths) <= 9


def test_every_leaf_holds_a_sample(samples):
    forest = Forest(Forest.pack([grow(*samples)]), 12)
    assert len(np.unique(forest.quantize(samples[0][:, None]))) == forest.words[0] == 100


def test_many_tries_find_the_split_with_the_best_score(samples):
    descriptors, labels = (np.ascontiguousarray(array[..., :200]) for array in samples)
    thresholds, links = grow(descriptors, labels, leaves=2, min_score=1, tries=5000)
    found = descriptors[links[0] % FEATURE_LIMIT] > thresholds[0]
    best = max(
        normalized_mutual_info_score(labels, values > cut)
        for values in descriptors[[0, 3]]
        for cut in values[::2]
    )
    assert normalized_mutual_info_score(labels, found) > 0.97 * best


def test_a_pure_node_is_not_split(samples):
    _, links = grow(samples[0], np.ones(3000, np.uint8))
    assert len(links) == 1


@pytest.mark.parametrize("link", [999 * FEATURE_LIMIT, 1 * FEATURE_LIMIT, 7 * FEATURE_LIMIT + 12])
def test_a_link_that_leads_astray_is_refused(samples, link):
    arrays = Forest.pack([grow(*samples)])
    arrays["links"][3] = link
    with pytest.raises(ValueError, match="outside"):
        Forest(arrays, 12)


def kmeans_tree(descriptors, words):
    serial = Executor(1).threads
    return grow_kmeans_tree(descriptors, words=words, branching=10, seed=0, parallel=serial)


def test_the_kmeans_tree_follows_the_nearest_centres(samples):
    descriptors = samples[0]
    arrays = kmeans_tree(descriptors, 300)
    tree = KMeansTree(arrays, 12)
    assert 290 <= tree.words[0] <= 300
    numbers = np.cumsum(arrays["children"] == 0).reshape(-1, 10) - 1
    for point, word in zip(
        descriptors.T[:300], tree.quantize(descriptors[:, None])[0, 0], strict=False
    ):
        node = 0
        while True:
            branch = np.linalg.norm(arrays["centres"][node, :, :12] - point, axis=1).argmin()
            if not arrays["children"][node, branch]:
                break
            node = arrays["children"][node, branch]
        assert word == numbers[node, branch]


def test_kmeans_comes_near_scikit_learns(samples):
    from sklearn.cluster import KMeans

    points = samples[0].T
    centres = kmeans_tree(samples[0], 10)["centres"][0, :, :12]
    inertia = ((points[:, None] - centres) ** 2).sum(axis=2).min(axis=1).sum()
    assert inertia < 1.03 * KMeans(10, random_state=0).fit(points).inertia_


def test_equal_samples_end_the_kmeans_tree():
    assert len(kmeans_tree(np.ones((8, 500), np.float32), 1000)["centres"]) == 1


def test_a_kmeans_tree_with_a_loop_is_refused(samples):
    arrays = kmeans_tree(samples[0], 300)
    arrays["children"][2, 0] = 1
    with pytest.raises(ValueError, match="outside"):
        KMeansTree(arrays, 12)


def test_a_forest_refuses_more_features_than_a_link_holds():
    with pytest.raises(ValueError, match="256 features, not 257"):
        Forest({}, 257)
