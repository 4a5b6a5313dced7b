"""The order of the layers in docs/architecture.md."""

import ast
from pathlib import Path

import ilcseg

LAYERS = [
    {"cli"},
    {"workflows"},
    {"stages"},
    {"training"},
    {"executor", "cluster", "forks"},
    {"reports"},
    {"model"},
    {"predictors"},
    {"datasets"},
    {"features", "codebooks", "classifiers", "regions"},
    {"io"},
    {"config"},
    {"arrays", "errors", "heap", "jit", "paths", "simd"},
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}
STAGES = {"extract", "codebook", "train", "cascade", "segment", "evaluate"}


def imports():
    """Each (importer, imported) within the package, as the names that follow `ilcseg`."""
    package = Path(ilcseg.__file__).parent
    for path in package.rglob("*.py"):
        importer = path.relative_to(package).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "ilcseg":
                for alias in node.names:
                    yield importer, (*node.module.split(".")[1:], alias.name)


def test_imports_point_down():
    pairs = [pair for pair in imports() if not pair[0][0].startswith("__")]
    assert len(pairs) > 100
    assert [(a, b) for a, b in pairs if DEPTHS[a[0]] > DEPTHS[b[0]]] == []


def test_no_stage_imports_another():
    pairs = [(a, b) for a, b in imports() if a[0] == b[0] == "stages"]
    assert [(a, b) for a, b in pairs if b[1] in STAGES] == []
