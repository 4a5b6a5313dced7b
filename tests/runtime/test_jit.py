import subprocess
import sys

CALLER = """
from callee import number
from ilcseg.runtime.jit import kernel

@kernel
def twice():
    return 2 * number()
"""
CALLEE = """
from ilcseg.runtime.jit import kernel

@kernel
def number():
    return {}
"""


def test_compiled_code_is_never_stale_and_never_fatal(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def run():
        code = "from caller import twice; print(twice(), len(twice.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run() == "2 0\n"
    (tmp_path / "callee.py").write_text(CALLEE.format(4))
    assert run() == "8 0\n"
    # As another release leaves an index that names a class which is gone.
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(index.read_bytes()[:-1] + b"cilcseg\nGone\n.")
    assert [run(), run()] == ["8 0\n", "8 1\n"]
