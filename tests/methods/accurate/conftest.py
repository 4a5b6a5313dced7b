import runpy
from pathlib import Path

import pytest

_tiny_network = runpy.run_path(str(Path(__file__).parents[2] / "tiny_network.py"))["tiny_network"]


@pytest.fixture(scope="module")
def tiny_weights():
    """With two heads of attention."""
    with _tiny_network(128) as path:
        yield path
