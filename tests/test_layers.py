"""The order of the layers in docs/architecture.md."""

import ast
from pathlib import Path

import ilcseg
from ilcseg.methods import METHODS

LAYERS = [
    {"cli"},
    {"demo"},
    {"survey", "batch", "papers", "feedback"},
    {"pipeline"},
    {"evaluation", "measuring"},
    {"model"},
    {"methods"},
    {"datasets"},
    {"io"},
    {"config", "imaging"},
    {"runtime"},
    {"arrays", "errors", "paths", "samples"},
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}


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


def test_only_the_registry_imports_another_methods_config():
    configs = {("methods", preset, "config") for preset in METHODS}
    importers = {a for a, b in imports() if b[:3] in configs and a[:2] != b[:2]}
    assert importers == {("methods", "__init__")}


def test_no_method_reads_a_data_set():
    assert [(a, b) for a, b in imports() if (a[0], b[0]) == ("methods", "datasets")] == []
