"""Where tasks run."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from polars_imb._utils.threads import thread_count, thread_map

T = TypeVar("T")
R = TypeVar("R")


class Executor(Protocol):
    """Runs tasks in any order and any place. So a task pickles, and depends on nothing but its arguments."""

    @property
    def workers(self) -> int:
        """The tasks that can run at once."""

    def map(self, function: Callable[..., R], items: Iterable[Any], *shared: Any) -> Iterator[R]:
        """Yield `function(item, *shared)` for each item in order, with few in flight. `shared` is sent once."""


class ThreadExecutor:
    """The threads of this process. A single task runs on the caller's own, and can then use them all."""

    @property
    def workers(self) -> int:
        return thread_count()

    def map(self, function: Callable[..., R], items: Iterable[Any], *shared: Any) -> Iterator[R]:
        return thread_map(lambda item: function(item, *shared), items, self.workers + 1)


class SerialExecutor:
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
