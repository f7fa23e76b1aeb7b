"""Keeps long work visible and interruptible."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sized
from contextvars import Context, ContextVar
from typing import Any, TypeVar

import polars as pl

T = TypeVar("T")

QUIET_SECONDS = 2.0

_PROBE = pl.Series([0])

# Set when Python exits, which stops any work that Polars has left running.
exiting = threading.Event()


def checkpoint() -> None:
    """Raise `KeyboardInterrupt` if Ctrl-C was pressed, or if Python is exiting."""
    if exiting.is_set():
        raise KeyboardInterrupt
    # Python delivers signals to the main thread only, and during a lazy query that thread waits
    # inside Polars. Polars notes the signal too, and reports it to any thread that calls in.
    _PROBE.sum()


class _Bar:
    """One job's progress bar. It follows the outermost stage, and appears only once the job is slow."""

    def __init__(self, name: str, *, always: bool, quiet_share: float) -> None:
        self.name, self.always = name, always
        self.due = time.monotonic() + quiet_share * QUIET_SECONDS
        self.busy = False
        self.shown: Any = None

    def show(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() < self.due:
            return
        title = f"{self.name}: {stage}"
        if self.shown is None or done == 0:
            from tqdm.auto import tqdm

            self.close()
            disable = False if self.always else None
            self.shown = tqdm(desc=title, total=total, initial=done, unit="step", leave=False, disable=disable)
        self.shown.update(done - self.shown.n)

    def close(self) -> None:
        if self.shown is not None:
            self.shown.close()


_bar: ContextVar[_Bar | None] = ContextVar("bar", default=None)


def watched(name: str, work: Generator[T], *, progress: bool | None, quiet_share: float = 1) -> Generator[T]:
    """Run a generator under one progress bar, whichever threads advance it. A small `quiet_share` shows it sooner."""
    bar, context = _Bar(name, always=progress is True, quiet_share=quiet_share), Context()
    if progress is not False:
        context.run(_bar.set, bar)
    try:
        while True:
            yield context.run(next, work)
    except StopIteration:
        return
    finally:
        work.close()
        bar.close()


def steps(items: Iterable[T], stage: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, checking for Ctrl-C and moving the bar between them."""
    bar = _bar.get()
    if bar is None or bar.busy:
        for item in items:
            checkpoint()
            yield item
        return
    bar.busy = True
    try:
        for done, item in enumerate(items):
            checkpoint()
            bar.show(stage, done, len(items) if isinstance(items, Sized) else total)
            yield item
    finally:
        bar.busy = False
