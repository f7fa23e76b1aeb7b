"""How the kernels are compiled. Importing this imports Numba."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Float32 sums only propose candidates, with an allowance for rounding that covers fused and reordered arithmetic.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nnan", "nsz"}}


def kernel(function: F, **options: Any) -> F:
    """Compile on first use, and keep the result on disk if there is anywhere to write it."""
    try:
        compiled: F = numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # Numba found no folder for its cache
        compiled = numba.njit(**_OPTIONS, **options)(function)
    return compiled


def borrowing_kernel(function: F) -> F:
    """One that makes no arrays, and so need not count references to them: that would be most of its time."""
    return kernel(function, _nrt=False)


def inline(function: F) -> F:
    """A part of a kernel."""
    compiled: F = numba.njit(inline="always", **_OPTIONS)(function)
    return compiled
