"""Runs tasks on a Dask cluster. Scheduling, retries and transport are Dask's."""

from __future__ import annotations

import itertools
import os
import uuid
import warnings
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from polars_imb._execution.executor import Shared, ThreadExecutor
from polars_imb._utils.config import Settings
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.threads import SharedContext, single_threaded
from polars_imb.distributed._worker_warnings import recorded_warnings

try:
    import dask
    from distributed import Client, get_worker

    from polars_imb.distributed._transport import Parcel, dumps, is_large_array, loads
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "a `client` needs Dask: install polars_imb with its `dask` extra, or run `pip install 'dask[distributed]'`",
        name=error.name,
    ) from error

R = TypeVar("R")

_THIS_PROCESS = uuid.uuid4()
_WAIT_FOR_WORKERS_SECONDS = 300
_TASK_ITEMS = 4

_large_tasks_allowed = SharedContext(
    lambda: dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})
)


class _Origin(NamedTuple):
    """What a task must know of the client."""

    process: uuid.UUID
    settings: Settings
    polars: tuple[str, int]


@dataclass(frozen=True)
class _Call(Shared):
    function: Callable[..., Any]
    shared: tuple[Any, ...]


class _Sent(NamedTuple):
    key: str
    parcels: dict[str, Any]  # the futures of its own, and of those that it refers to
    holder: object  # keeps its `id` from being used again


class DaskExecutor:
    remote = True

    def __init__(self, client: Any, settings: Settings) -> None:
        if not isinstance(client, Client):
            raise TypeError(f"`client` must be a `dask.distributed.Client`, got {client!r}")
        if not client.nthreads():  # an adaptive cluster starts a worker only once it has a task
            client.submit(os.getpid, pure=False).result(_WAIT_FOR_WORKERS_SECONDS)
        self._client, self._origin = client, _Origin(_THIS_PROCESS, settings, _polars_build())
        self._sent: dict[int, _Sent] = {}
        self._arrays: dict[tuple[int, int], _Sent] = {}
        self._warned: dict[Any, Any] = {}
        self.workers: int = max(1, sum(client.nthreads().values()))

    def memory(self) -> int:
        limits = self._client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit).values()
        return min([ThreadExecutor().memory(), *filter(None, limits)])

    def map(self, function: Callable[..., R], items: Iterable[Any], *shared: Any) -> Iterator[R]:
        call, futures = _Call(function, shared), deque[Any]()
        # Dask would put every task beside the first copy of what they share, so each is given a worker to prefer.
        threads = [worker for worker, count in self._client.nthreads().items() for _ in range(count)]
        self.workers = max(self.workers, len(threads))  # the cluster may have grown
        try:
            for batch, worker in zip(self._batches(items), itertools.cycle(threads or [None]), strict=False):
                futures.append(self._task(call, batch, worker))
                if len(futures) > 3 * self.workers:
                    yield from self._results(futures.popleft())
            while futures:
                yield from self._results(futures.popleft())
        finally:
            self._sent.pop(id(call), None)
            if futures:
                self._client.cancel(list(futures))

    def _batches(self, items: Iterable[Any]) -> Iterator[list[Any]]:
        """Each task costs the scheduler a few milliseconds, so one takes several items if all workers stay busy."""
        size = len(items) // (2 * self.workers) if isinstance(items, Sized) else 1
        remaining = iter(items)
        while batch := list(itertools.islice(remaining, min(max(size, 1), _TASK_ITEMS))):
            yield batch

    def _results(self, future: Any) -> Any:
        results, raised = loads(future.result(), {})
        for message, category, file, line in raised:
            warnings.warn_explicit(message, category, file, line, registry=self._warned)
        return results

    def _task(self, call: _Call, items: list[Any], worker: str | None) -> Any:
        data, parcels = self._pickled((call, items))
        task, placed = partial(_run, self._origin, list(parcels)), worker is not None
        name = call.function.__name__.strip("_").replace("_", "-")
        return self._submit(name, task, data, *parcels.values(), workers=worker, allow_other_workers=placed)

    def _pickled(self, content: object) -> tuple[bytes, dict[str, Any]]:
        """With the futures of all the parcels that it needs: one for each `Shared`, and each large array of a call."""
        parcels: dict[str, Any] = {}

        def reference(part: Any) -> str | None:
            if isinstance(part, Shared) and part is not content:
                if id(part) not in self._sent:
                    self._sent[id(part)] = self._send(part, part)
                sent = self._sent[id(part)]
            elif isinstance(content, _Call) and is_large_array(part):
                sent = self._sent_array(part)
            else:
                return None
            parcels.update(sent.parcels)
            return sent.key

        return dumps(content, reference), parcels

    def _sent_array(self, values: Any) -> _Sent:
        """Several passes ask about the same points. The workers keep them for as long as they exist here, unchanged."""
        key, arrays = (id(values), zlib.crc32(np.ascontiguousarray(values).view(np.uint8).data)), self._arrays
        if key not in arrays:
            arrays[key] = self._send(values, weakref.ref(values, lambda _: arrays.pop(key, None)))
        return arrays[key]

    def _send(self, part: object, holder: object) -> _Sent:
        """A parcel is made by a task, which Dask can repeat if it loses a worker."""
        data, parcels = self._pickled(part)
        future = self._submit("shared", Parcel, data)
        return _Sent(future.key, {**parcels, future.key: future}, holder)

    def _submit(self, name: str, *task: Any, **options: Any) -> Any:
        with _large_tasks_allowed():
            return self._client.submit(*task, key=f"imb-{name}-{uuid.uuid4().hex}", **options)


def _run(origin: _Origin, keys: list[str], data: bytes, *parcels: Parcel) -> bytes:
    if origin.process != _THIS_PROCESS:
        _limit_threads()
    if origin.polars != _polars_build():
        raise ImbalanceError(
            f"a worker has Polars {pl.__version__} and the client {origin.polars[0]}; "
            "they must have the same version, on the same kind of processor, to agree on categories"
        )
    call, items = loads(data, dict(zip(keys, parcels, strict=True)))
    # A worker in the client's own process shares its warning filters, and warns there directly.
    recording: Any = nullcontext([]) if origin.process == _THIS_PROCESS else recorded_warnings()
    with origin.settings.in_force(), single_threaded(), recording as raised:
        results = [call.function(item, *call.shared) for item in items]
    return dumps((results, raised))


@cache
def _limit_threads() -> None:
    """Polars sizes its pool when it first runs, and by default takes every core."""
    os.environ.setdefault("POLARS_MAX_THREADS", str(get_worker().state.nthreads))
    pl.Config.reload_env_vars()


@cache
def _polars_build() -> tuple[str, int]:
    return pl.__version__, pl.Series(["level"]).hash().item()
