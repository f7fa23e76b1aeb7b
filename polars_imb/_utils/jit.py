"""How the kernels are compiled. Importing this imports Numba."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])

# Float32 sums only propose candidates, with an allowance for rounding that covers fused and reordered arithmetic.
_FASTMATH = {"contract", "reassoc", "nnan", "nsz"}
# Kernels make no arrays, and so need not count references to them: that would be most of their time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": _FASTMATH, "_nrt": False, "no_cfunc_wrapper": True}


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a file that cannot be read or written costs a compilation and nothing more."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()  # Saving reads the index first, so it needs a whole one.
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


@cache
def _version(folder: Path) -> str:
    """
    Numba notices a change only in a kernel's own file, and reuses the names of its stale files.

    So a kernel's name says what it was built from, and no version can load the code of another.
    """
    sources = b"".join(path.read_bytes() for path in [Path(__file__), *sorted(folder.glob("*.py"))])
    return hashlib.sha256(numba.__version__.encode() + sources).hexdigest()[:12]


def exact_kernel(function: F) -> F:
    """A kernel that may meet NaN, and adds in the order that is written."""
    return kernel(function, fastmath=False)


def kernel(function: F, variant: str = "", **options: Any) -> F:
    """Compile on first use, and keep the result on disk. Closures of one function must each name their `variant`."""
    function.__qualname__ = f"{function.__name__}{variant}_{_version(Path(function.__code__.co_filename).parent)}"
    compiled: Any = numba.njit(**_OPTIONS | options)(function)
    with suppress(RuntimeError):  # Numba found no folder for its cache
        compiled._cache = _OptionalCache(function)
    return cast(F, compiled)


def inline(function: F) -> F:
    """A part of a kernel. LLVM puts it in place, in a fraction of the time that Numba's own inlining takes."""
    compiled: F = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return compiled
