"""How every hot loop is compiled."""

import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering lets sums vectorise. Infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


class _LeanEntry(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        # Each callee's environment imports its module when it loads. Empty ones are never read.
        *rest, environments = super().reduce(compiled)
        return (*rest, tuple(environment for environment in environments if environment.consts))


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, but quicker to open, and never the reason that a run fails."""

    _impl_class = _LeanEntry

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class would first import all of the compiler, and SciPy. Loading needs neither.
        rtsys.initialize(context)
        try:
            compiled = self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):
            compiled = None
        if compiled is None:
            _say_once(logging.INFO, "compiling for this machine; later runs start at once")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


@cache
def _say_once(level: int, message: str) -> None:
    logging.getLogger("ilcseg").log(level, message)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    dispatcher = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:
        _say_once(
            logging.WARNING,
            "no writable folder for compiled code, so each run compiles; set NUMBA_CACHE_DIR",
        )
    return cast(Function, dispatcher)


def inline_kernel(function: Function) -> Function:
    """A part of other kernels that is pasted into their loops, where a call would cost too much."""
    return cast(Function, numba.njit(inline="always")(function))
