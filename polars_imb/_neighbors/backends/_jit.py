"""How the kernels are compiled. Importing this imports Numba."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])

# Float32 sums only propose candidates, with an allowance for rounding that covers fused and reordered arithmetic.
_FASTMATH = {"contract", "reassoc", "nnan", "nsz"}
# Kernels make no arrays, and so need not count references to them: that would be most of their time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": _FASTMATH, "_nrt": False, "no_cfunc_wrapper": True}

# Numba notices a change only in a kernel's own file, and reuses the names of its stale files. So a kernel's name
# says what it was built from, and no version can load the code of another.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(numba.__version__.encode() + _SOURCES).hexdigest()[:12]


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


def kernel(function: F, variant: str = "") -> F:
    """Compile on first use, and keep the result on disk. Closures of one function must each name their `variant`."""
    function.__qualname__ = f"{function.__name__}{variant}_{_VERSION}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba found no folder for its cache
        compiled._cache = _OptionalCache(function)
    return cast(F, compiled)


def inline(function: F) -> F:
    """A part of a kernel. LLVM puts it in place, in a fraction of the time that Numba's own inlining takes."""
    compiled: F = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return compiled
