"""Where tasks run."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from polars_imb._execution.memory import free_bytes
from polars_imb._utils.threads import thread_count, thread_map

T = TypeVar("T")
R = TypeVar("R")


class Shared:
    """Marks a large object that many tasks refer to. An executor sends it to each worker once."""


class Executor(Protocol):
    """Runs tasks in any order and any place. So a task pickles, and depends on nothing but its arguments."""

    @property
    def workers(self) -> int:
        """The tasks that can run at once."""

    @property
    def remote(self) -> bool:
        """Whether tasks run in other processes, so that work done here does not use the workers."""

    def memory(self) -> int:
        """The bytes that can be held both here and on any worker."""

    def map(self, function: Callable[..., R], items: Iterable[Any], *shared: Any) -> Iterator[R]:
        """Yield `function(item, *shared)` for each item in order, with few in flight. `shared` is sent once."""


class _LocalExecutor:
    remote = False

    def memory(self) -> int:
        return free_bytes()


class ThreadExecutor(_LocalExecutor):
    """The threads of this process. A single task runs on the caller's own, and can then use them all."""

    @property
    def workers(self) -> int:
        return thread_count()

    def map(self, function: Callable[..., R], items: Iterable[Any], *shared: Any) -> Iterator[R]:
        return thread_map(lambda item: function(item, *shared), items, self.workers + 1)


class SerialExecutor(_LocalExecutor):
    """The caller's thread, for rows that are held here already and are too few to share out."""

    workers = 1

    def map(self, function: Callable[..., R], items: Iterable[Any], *shared: Any) -> Iterator[R]:
        return (function(item, *shared) for item in items)


def with_items(
    executor: Executor, function: Callable[..., R], items: Iterable[T], *shared: Any
) -> Iterator[tuple[T, R]]:
    """Like `executor.map`, with each item beside its result. Only the items in flight are held."""
    in_flight = deque[T]()

    def noted() -> Iterator[T]:
        for item in items:
            in_flight.append(item)
            yield item

    for result in executor.map(function, noted(), *shared):
        yield in_flight.popleft(), result
