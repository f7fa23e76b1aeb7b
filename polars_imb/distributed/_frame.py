"""A frame in partitions, which does nothing until it is collected, summed up or written."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl

from polars_imb._engine.delivery import Job
from polars_imb._execution.executor import Executor, ThreadExecutor
from polars_imb._execution.partitions import Partition, RenamedPartition, read_columns
from polars_imb._execution.sources import PartitionedSource
from polars_imb._utils import tuning
from polars_imb._utils.columns import col
from polars_imb._utils.config import Settings
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps, watched
from polars_imb.distributed._namespace import PartitionedNamespace, Step
from polars_imb.distributed._parquet import ParquetFiles
from polars_imb.distributed._sink import Sink

R = TypeVar("R")

_MERGING_COPIES = 6  # of the tables so far, by the time that twice as many have been merged


class Run(NamedTuple):
    executor: Executor
    settings: Settings


@dataclass(frozen=True)
class MappedPartition:
    partition: Partition
    columns: list[str]
    step: Step
    in_memory = False

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        return self.step(self.partition.read(self.columns).lazy()).select(map(col, columns)).collect()


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedFrame:
    """
    What `scan_parquet` gives. Its `.imb` has the methods of a LazyFrame's.

    A method that gives rows, such as a sampler, gives another partitioned frame. A method that summarises the rows,
    such as `metrics`, runs at once and gives a DataFrame or a value.
    """

    _schema: pl.Schema
    _partitions: Callable[[Run], Sequence[Partition]]
    _files: ParquetFiles
    _client: Any
    _settings: Settings

    @property
    def imb(self) -> PartitionedNamespace[PartitionedFrame]:
        return PartitionedNamespace(self)

    def collect_schema(self) -> pl.Schema:
        """Give the names and dtypes of the columns."""
        return pl.Schema(self._schema)

    def map_partitions(self, function: Step) -> PartitionedFrame:
        """
        Apply a function from LazyFrame to LazyFrame to each partition.

        It sees one partition at a time, several times over, so it must work row by row and give the same rows each
        time: `filter`, `with_columns`, `select`, or a join that keeps the order, but no aggregation or sampling.
        """
        result = function(pl.LazyFrame(schema=self._schema))
        if not isinstance(result, pl.LazyFrame):
            raise TypeError(f"the function must give a LazyFrame, got {type(result).__name__}")
        return self._mapped(result.collect_schema(), lambda _: function)

    def collect(self) -> pl.DataFrame:
        """Run everything, and bring all rows here."""

        def rows(run: Run) -> pl.DataFrame:
            partitions = self._partitions(run)
            pieces = steps(run.executor.map(read_columns, partitions, self._schema.names()), "reading", len(partitions))
            return pl.concat([pl.DataFrame(schema=self._schema), *pieces])

        return self._execute("collect", rows)

    def sink_parquet(
        self, folder: str | Path, *, storage_options: dict[str, Any] | None = None, **options: Any
    ) -> None:
        """
        Run everything, and have the workers write numbered parts, in row order, into a new or empty folder.

        `storage_options` are by default those of the scan, and other options go to `DataFrame.write_parquet`.
        """
        sink = Sink(folder, self._files, storage_options or self._files.storage_options, options)
        self._execute("sink", lambda run: sink.write(lambda: self._partitions(run), self._schema, run.executor))

    def __repr__(self) -> str:
        return f"<PartitionedFrame of {self._files.paths!r}, with {self._schema}>"

    def _after(self, job: Job) -> PartitionedFrame:
        roles = job.roles

        def partitions(run: Run) -> list[Partition]:
            keys, names = (
                dict(zip(roles.input_keys, roles.schema, strict=True)),
                dict(zip(roles.output, roles.output_keys, strict=True)),
            )
            inputs = [RenamedPartition(part, keys) for part in self._partitions(run)]
            # The budget is for one worker, as it is for one machine.
            budget = run.settings.memory_budget * (run.executor.workers if run.executor.remote else 1)
            return [RenamedPartition(part, names) for part in job.run(PartitionedSource(inputs, run.executor, budget))]

        return replace(
            self, _schema=pl.Schema(roles.output), _partitions=partitions, _settings=self._settings.refreshed()
        )

    def _mapped(self, schema: pl.Schema, make_step: Callable[[PartitionedFrame], Step]) -> PartitionedFrame:
        """Apply a step that may first have to look at all the rows, which it is given already planned."""

        def partitions(run: Run) -> list[Partition]:
            planned = self._planned(run)
            step = make_step(planned)
            return [MappedPartition(part, self._schema.names(), step) for part in planned._partitions(run)]

        return replace(self, _schema=schema, _partitions=partitions)

    def _planned(self, run: Run) -> PartitionedFrame:
        """The same frame, with its samplers planned once for any number of passes."""
        partitions = self._partitions(run)
        return replace(self, _partitions=lambda _: partitions)

    def _reduced(self, columns: list[str], step: Step, merge: Step) -> pl.DataFrame:
        """Apply a step that makes a small table to some columns of each partition, and merge the tables."""

        def table(run: Run) -> pl.DataFrame:
            empty = step(pl.LazyFrame(schema=self._schema)).collect()
            parts, tables = [MappedPartition(part, columns, step) for part in self._partitions(run)], [empty]
            for summed in steps(run.executor.map(read_columns, parts, empty.columns), "reading", len(parts)):
                tables.append(summed)
                # Merging only once the new lines outnumber the old keeps the work linear, if they hardly shrink.
                if len(tables) >= tuning.COUNT_TABLES and sum(map(len, tables[1:])) >= len(tables[0]):
                    _check_room(tables, run.executor)
                    tables = [merge(pl.concat(tables).lazy()).collect()]
            return merge(pl.concat(tables).lazy()).collect()

        return self._execute("sum", table)

    def _execute(self, name: str, action: Callable[[Run], R]) -> R:
        settings = self._settings.refreshed()
        executor: Executor = ThreadExecutor()
        if self._client is not None:
            from polars_imb.distributed._dask import DaskExecutor

            executor = DaskExecutor(self._client, settings)

        def work() -> Generator[R]:
            result = action(Run(executor, settings))
            self._files.check_objects(executor)
            yield result

        (result,) = watched(name, work(), progress=settings.progress)
        return result


def _check_room(tables: list[pl.DataFrame], executor: Executor) -> None:
    needed = _MERGING_COPIES * sum(table.estimated_size() for table in tables)
    if needed > tuning.CHECKED_BYTES and needed > executor.memory():
        raise ImbalanceError(
            f"the counts for over {sum(map(len, tables)):,} distinct scores, labels and keys do not fit in memory; "
            "round the scores first, with `map_partitions`, or use fewer groups"
        )
