"""How every hot loop is compiled."""

import logging
import os
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering lets sums vectorise. Infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


class _LeanEntry(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        # Each callee's environment imports its module when it loads. Empty ones are never read.
        *rest, environments = super().reduce(compiled)
        return (*rest, tuple(environment for environment in environments if environment.consts))


class _Entries:
    """One file for each signature and CPU, which says what it was compiled from.

    numba writes an index first and the code afterwards, so a failure in between would leave the
    index pointing at older code, or another CPU's. Here there is no index.
    """

    def __init__(self, base: Path, stamp: object) -> None:
        self._base, self._stamp = base, stamp

    def load(self, key: tuple[Any, ...]) -> Any:
        header, _, content = self._path(key).read_bytes().partition(b"\n")
        return pickle.loads(content) if header == self._header(key, content) else None

    def save(self, key: tuple[Any, ...], entry: Any) -> None:
        content, path = dumps(entry), self._path(key)
        temporary = path.with_suffix(f".{os.urandom(6).hex()}")
        try:
            temporary.write_bytes(self._header(key, content) + b"\n" + content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature_and_cpu = zlib.crc32(repr(key[:2]).encode())
        return Path(f"{self._base}.{signature_and_cpu:08x}.nbc")

    def _header(self, key: tuple[Any, ...], content: bytes) -> bytes:
        return ascii((self._stamp, key, zlib.crc32(content))).encode()


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, but quicker to open, and never the reason that a run fails."""

    _impl_class = _LeanEntry

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches a kernel's own file only, yet its code includes what it calls.
        folders = Path(function.__code__.co_filename).parent, Path(__file__).with_name("simd")
        stamp = numba.__version__, sorted(_FAST_MATH), *map(_stamp, folders)
        self._cache_file = _Entries(Path(self._cache_path, self._impl.filename_base), stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class would first import all of the compiler, and SciPy. Loading needs neither.
        rtsys.initialize(context)
        try:
            compiled = self._load_overload(signature, context)
        except Exception:  # There is no file yet, or it names something that is gone.
            compiled = None
        if compiled is None:
            _say_once(logging.INFO, "compiling for this machine; later runs start at once")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


class _Unopened:
    """Opens a kernel's cache on first use, since a run uses few of the kernels that it imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __getattr__(self, name: str) -> Any:
        return getattr(_opened(self._function), name)


@cache
def _opened(function: Callable[..., Any]) -> Any:
    try:
        return _Cache(function)
    except RuntimeError:
        _say_once(
            logging.WARNING,
            "no writable folder for compiled code, so each run compiles; set NUMBA_CACHE_DIR",
        )
        return NullCache()


@cache
def _stamp(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


@cache
def _say_once(level: int, message: str) -> None:
    logging.getLogger("ilcseg").log(level, message)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compiled(function, allocates=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count references to any.

    numba otherwise counts wherever a loop slices an array or passes it on, with atomic operations
    that are slow, and slower where threads share the array.
    """
    return _compiled(function, allocates=False)


def _compiled(function: Function, allocates: bool) -> Function:
    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "_nrt": allocates}
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _Unopened(function)
    # It would look for numba's extensions in every installed package. No kernel uses one.
    dispatcher._compilation_chain_init_hook = lambda: None
    return cast(Function, dispatcher)


def inline_kernel(function: Function) -> Function:
    """A part of other kernels that is pasted into their loops, where a call would cost too much."""
    return cast(Function, numba.njit(inline="always")(function))
