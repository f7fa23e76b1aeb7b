"""Runs tasks on a Dask cluster. Scheduling, retries and transport are Dask's."""

from __future__ import annotations

import io
import itertools
import os
import pickle
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import polars as pl

from polars_imb._execution.executor import Shared, ThreadExecutor
from polars_imb._utils.config import Settings
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.threads import SharedContext, single_threaded
from polars_imb.distributed._worker_warnings import recorded_warnings

try:
    import cloudpickle
    import dask
    from distributed import Client, get_worker
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "a `client` needs Dask: install polars_imb with its `dask` extra, or run `pip install 'dask[distributed]'`",
        name=error.name,
    ) from error

R = TypeVar("R")

_THIS_PROCESS = uuid.uuid4()
_WAIT_FOR_WORKERS_SECONDS = 300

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


class DaskExecutor:
    remote = True

    def __init__(self, client: Any, settings: Settings) -> None:
        if not isinstance(client, Client):
            raise TypeError(f"`client` must be a `dask.distributed.Client`, got {client!r}")
        if not client.nthreads():  # an adaptive cluster starts a worker only once it has a task
            client.submit(os.getpid, pure=False).result(_WAIT_FOR_WORKERS_SECONDS)
        self._client, self._origin = client, _Origin(_THIS_PROCESS, settings, _polars_build())
        self._sent: dict[int, tuple[Shared, Any]] = {}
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
            for item, worker in zip(items, itertools.cycle(threads or [None]), strict=False):
                futures.append(self._submit(_run, (call, item), function.__name__, worker))
                if len(futures) > 3 * self.workers:
                    yield self._result(futures.popleft())
            while futures:
                yield self._result(futures.popleft())
        finally:
            self._sent.pop(id(call), None)
            if futures:
                self._client.cancel(list(futures))

    def _result(self, future: Any) -> Any:
        result, raised = future.result()
        for message, category, file, line in raised:
            warnings.warn_explicit(message, category, file, line, registry=self._warned)
        return result

    def _submit(self, task: Callable[..., Any], content: object, name: str, worker: str | None = None) -> Any:
        """Each `Shared` inside the content is a task of its own, which Dask can repeat if it loses a worker."""
        needed: list[Any] = []

        def reference(part: object) -> int | None:
            if not isinstance(part, Shared) or part is content:
                return None
            if id(part) not in self._sent:
                self._sent[id(part)] = part, self._submit(_load, part, "shared")
            needed.append(self._sent[id(part)][1])
            return len(needed) - 1

        stream = io.BytesIO()
        _Pickler(stream, reference).dump(content)
        with _large_tasks_allowed():
            key = f"imb-{name.strip('_').replace('_', '-')}-{uuid.uuid4().hex}"
            return self._client.submit(
                partial(task, self._origin),
                stream.getvalue(),
                *needed,
                key=key,
                workers=worker,
                allow_other_workers=worker is not None,
            )


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO, reference: Callable[[object], int | None]) -> None:
        super().__init__(stream)
        self._reference = reference

    def persistent_id(self, part: object) -> int | None:
        return self._reference(part)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, needed: tuple[Any, ...]) -> None:
        super().__init__(io.BytesIO(data))
        self._needed = needed

    def persistent_load(self, place: int) -> Any:
        return self._needed[place]


def _load(origin: _Origin, data: bytes, *needed: Any) -> Any:
    if origin.process != _THIS_PROCESS:
        _limit_threads()
    if origin.polars != _polars_build():
        raise ImbalanceError(
            f"a worker has Polars {pl.__version__} and the client {origin.polars[0]}; "
            "they must have the same version, on the same kind of processor, to agree on categories"
        )
    return _Unpickler(data, needed).load()


def _run(origin: _Origin, data: bytes, *needed: Any) -> tuple[Any, list[Any]]:
    call, item = _load(origin, data, *needed)
    # A worker in the client's own process shares its warning filters, and warns there directly.
    recording: Any = nullcontext([]) if origin.process == _THIS_PROCESS else recorded_warnings()
    with origin.settings.in_force(), single_threaded(), recording as raised:
        return call.function(item, *call.shared), raised


@cache
def _limit_threads() -> None:
    """Polars sizes its pool when it first runs, and by default takes every core."""
    os.environ.setdefault("POLARS_MAX_THREADS", str(get_worker().state.nthreads))
    pl.Config.reload_env_vars()


@cache
def _polars_build() -> tuple[str, int]:
    return pl.__version__, pl.Series(["level"]).hash().item()
