"""When compiled kernels are worth loading, and what happens where they cannot run. This does not import Numba."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable, Generator

from polars_imb._utils import tuning
from polars_imb._utils.config import Settings
from polars_imb._utils.progress import watched
from polars_imb._utils.threads import in_background


class SlowerWork:
    """Adds up the work that this process has done in other ways while some kernels were not loaded."""

    def __init__(self, kernels: str) -> None:
        self._kernels, self.spent = kernels, 0.0

    @property
    def is_loaded(self) -> bool:
        return self._kernels in sys.modules

    def worth_importing_numba(self, nanoseconds: float) -> bool:
        self.spent += nanoseconds
        return self.is_loaded or self.spent > tuning.LOAD_KERNELS_NANOSECONDS


def can_run(trial: Callable[[], object], what: str) -> bool:
    """Load or compile some kernels by a small trial. They cannot run without Numba's JIT, or if LLVM refuses them."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        return False

    def work() -> Generator[object]:
        yield in_background(trial, f"compiling {what}, once")

    try:  # It has a bar of its own, as any thread may get here first.
        list(watched("polars_imb", work(), progress=Settings().refreshed().progress, quiet_share=1 / 3))
    except Exception:
        logging.getLogger("polars_imb").info("%s cannot be compiled, so slower code serves", what, exc_info=True)
        return False
    return True
