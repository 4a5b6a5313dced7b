import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import ilcseg
from ilcseg.runtime.jit import _Entries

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

    def run(first=""):
        code = f"{first}from caller import twice; print(twice(), len(twice.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run() == "2 0\n"
    (tmp_path / "callee.py").write_text(CALLEE.format(4))
    assert run() == "8 0\n"
    assert run() == "8 1\n"
    for entry in tmp_path.rglob("*.nbc"):
        entry.write_bytes(entry.read_bytes().replace(b"ELF", b"\0\0\0"))
    assert [run(), run()] == ["8 0\n", "8 1\n"]
    # The disk fills up while the newer code is saved.
    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); "
    assert [run(full), run()] == ["10 0\n", "10 0\n"]
    assert len(list(tmp_path.glob("cache/*/*"))) == 2


def test_an_entry_of_another_cpu_is_never_loaded(tmp_path):
    entries = _Entries(tmp_path / "kernel", 1)
    ours, theirs = ("int64", "this cpu", "code"), ("int64", "that cpu", "code")
    entries.save(ours, "ours")
    entries.save(theirs, "theirs")
    assert (entries.load(ours), entries.load(theirs)) == ("ours", "theirs")
    entries._path(theirs).replace(entries._path(ours))
    assert entries.load(ours) is None


def test_kernels_call_only_those_that_their_cache_watches():
    """The cache watches a kernel's own folder and `simd`."""
    calls = set()
    for found in pkgutil.walk_packages(ilcseg.__path__, "ilcseg."):
        source = Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8")
        for value in vars(import_module(found.name)).values() if "kernel\n" in source else ():
            if caller := getattr(value, "py_func", None):
                named = (caller.__globals__.get(name) for name in caller.__code__.co_names)
                calls |= {(caller, each.py_func) for each in named if hasattr(each, "py_func")}

    def folder(function):
        return Path(function.__code__.co_filename).parent

    assert len(calls) > 20
    assert [(a, b) for a, b in calls if folder(b) != folder(a) and folder(b).name != "simd"] == []
