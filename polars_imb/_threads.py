"""Spreads NumPy and SciPy work over as many threads as Polars uses, and no more."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import polars as pl

from polars_imb._progress import steps

T = TypeVar("T")
R = TypeVar("R")

_WORKER = "polars_imb"


def thread_count() -> int:
    """The threads that this caller may use: one, if it is a worker already."""
    return 1 if threading.current_thread().name.startswith(_WORKER) else pl.thread_pool_size()


def in_parallel(task: Callable[[T], R], items: Sequence[T], stage: str) -> list[R]:
    """Apply a short task to every item, and return the results in order."""
    workers = min(thread_count(), len(items))
    with _SERIAL_BLAS.held():
        if workers <= 1:
            return [task(item) for item in steps(items, stage)]
        pool = ThreadPoolExecutor(workers, _WORKER)
        try:
            return list(steps(pool.map(task, items), stage, len(items)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def in_background(task: Callable[[], R], stage: str) -> R:
    """Run one long native call on a thread that Ctrl-C can walk away from."""
    outcome: Future[R] = Future()

    def run() -> None:
        try:
            outcome.set_result(task())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    for _ in steps(itertools.count(), stage):
        if wait([outcome], timeout=0.1).done:
            break
    return outcome.result()


class _SerialBlas:
    """Holds BLAS at one thread for as long as any job is running its own threads on top of it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._limit = _blas().limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limit.restore_original_limits()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_SERIAL_BLAS = _SerialBlas()
