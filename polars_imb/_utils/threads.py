"""Spreads NumPy and SciPy work over as many threads as Polars uses, and no more."""

from __future__ import annotations

import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any, Generic, TypeVar

import polars as pl

from polars_imb._utils.arrays import spans
from polars_imb._utils.progress import steps

T = TypeVar("T")
R = TypeVar("R")

_this_thread = threading.local()


def thread_count() -> int:
    """The threads that this caller may use: one, if it is a worker already."""
    return 1 if _is_worker() else pl.thread_pool_size()


def _is_worker() -> bool:
    return getattr(_this_thread, "is_worker", False)


@contextmanager
def single_threaded() -> Iterator[None]:
    """For a task on a thread of someone else's pool, which must start no threads of its own."""
    before, _this_thread.is_worker = _is_worker(), True
    try:
        yield
    finally:
        _this_thread.is_worker = before


def even_spans(length: int, most: int) -> list[slice]:
    """Cut work into slices of at most `most`, and if it takes several, into as many for every thread."""
    threads = thread_count()
    parts = 1 if length <= most else -(-length // (most * threads)) * threads
    return spans(length, -(-length // parts))


def thread_map(task: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Yield the results in order, with at most `ahead` tasks started beyond the one that is awaited."""
    remaining = iter(items)
    first = list(itertools.islice(remaining, 2))
    if len(first) < 2 or thread_count() == 1:
        yield from map(task, itertools.chain(first, remaining))
        return
    pool = _pool(os.getpid())
    futures = deque(pool.submit(task, item) for item in first)
    del first
    try:
        for item in remaining:
            futures.append(pool.submit(task, item))
            if len(futures) > ahead:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()


def in_parallel(task: Callable[[T], R], items: Sequence[T], stage: str, *, blas: bool = False) -> list[R]:
    """
    Apply a short task to every item, and return the results in order.

    Tasks that use `blas` get one thread of it. Its own would spin for a while afterwards, and take cores from ours.
    """
    if len(items) <= 1 and not blas:
        return [task(item) for item in steps(items, stage)]

    def with_serial_blas(item: T) -> R:
        with _blas_limit_of_thread():
            return task(item)

    with _blas_limit_of_process() if blas else nullcontext():
        results = thread_map(with_serial_blas if blas else task, items, 8 * thread_count())
        return list(steps(results, stage, len(items)))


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


def built(owner: Any, build: Callable[[Any], R]) -> R:
    """`build(owner)`, which is called once however many threads ask, and kept on the owner under its name."""
    state = vars(owner)
    if build.__name__ not in state:
        with state.setdefault("_building", threading.RLock()):
            if build.__name__ not in state:
                state[build.__name__] = build(owner)
    value: R = state[build.__name__]
    return value


class built_once(Generic[R]):
    """`cached_property` with a lock for each object. Python's own has one for the whole class, or none."""

    def __init__(self, build: Callable[[Any], R]) -> None:
        self._build = build

    def __get__(self, owner: object, _: type) -> R:
        return built(owner, self._build)


class SharedContext:
    """
    A change to the state of the process that many threads need: the first to come makes it, and the last undoes it.

    If each thread saved and restored that state itself, the last to leave would restore another's change.
    """

    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._context, self._lock, self._holders, self._entered = context, threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._entered.enter_context(self._context())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._entered.close()


@SharedContext
@contextmanager
def _blas_limit_of_process() -> Iterator[None]:
    """
    One thread sets and lifts the limit for all jobs, as threadpoolctl ignores a restore from another.

    It leaves the limit as a `with` block does, or threadpoolctl would ignore the user's own limits from then on.
    """
    thread, limits = _blas_thread(os.getpid()), ExitStack()
    thread.submit(lambda: limits.enter_context(native_pools("blas").limit(limits=1))).result()
    try:
        yield
    finally:
        thread.submit(limits.close).result()


def _blas_limit_of_thread() -> AbstractContextManager[Any]:
    """MKL and OpenMP builds of OpenBLAS keep a limit for each thread, so that of the process has not reached them."""
    pools = native_pools("blas")
    unlimited = any((library.num_threads or 1) > 1 for library in pools.lib_controllers)
    return pools.limit(limits=1) if unlimited else nullcontext()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS at one thread, for a job that runs its own threads or must round alike on any machine."""
    with _blas_limit_of_process(), _blas_limit_of_thread():
        yield


@contextmanager
def one_native_thread() -> Iterator[None]:
    """For a fit that runs beside others. OpenMP's threads spin while they wait, and so would stall them."""
    with single_threaded(), native_pools("openmp").limit(limits=1):
        yield


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(pl.thread_pool_size(), "polars_imb", setattr, (_this_thread, "is_worker", True))


@cache
def _blas_thread(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "blas_limits")


def native_pools(kind: str) -> Any:
    """The thread pools of "blas" or "openmp". Finding them is slow, so it is done anew only after a large import."""
    return _native_pools(kind, "scipy.linalg" in sys.modules, "sklearn" in sys.modules)


@cache
def _native_pools(kind: str, *imported: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=kind)
