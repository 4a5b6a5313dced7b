"""Several numbers that a kernel treats as one.

LLVM vectorises long loops by itself, but not the short ones over a word's classes or a grid's row.
These operations emit portable vector instructions for those. They work inside kernels only, and
index C-contiguous arrays as if they were flat, with no bounds check.

Lanes come in two widths: LANES across a point's channels, and WIDE along a row. NATIVE and RUN,
for long sums of products, depend on the processor. They add, subtract,
multiply, divide and take `abs`, `min` and `max`, with each other or with a number.
"""

from ilcseg.runtime.simd.functions import (
    exponential,
    greatest,
    last,
    real,
    root,
    running,
    total,
    where_less,
    whole,
)
from ilcseg.runtime.simd.lanes import (
    LANES,
    NATIVE,
    RUN,
    WIDE,
    padded,
    splat,
    splat_native,
    splat_run,
    splat_wide,
)
from ilcseg.runtime.simd.memory import (
    aligned_empty,
    aligned_zeros,
    load,
    load_native,
    load_run,
    load_wide,
    prefetch,
    scratch,
    store,
    store_some,
    warm,
)

__all__ = [
    "LANES",
    "NATIVE",
    "RUN",
    "WIDE",
    "aligned_empty",
    "aligned_zeros",
    "exponential",
    "greatest",
    "last",
    "load",
    "load_native",
    "load_run",
    "load_wide",
    "padded",
    "prefetch",
    "real",
    "root",
    "running",
    "scratch",
    "splat",
    "splat_native",
    "splat_run",
    "splat_wide",
    "store",
    "store_some",
    "total",
    "warm",
    "where_less",
    "whole",
]
