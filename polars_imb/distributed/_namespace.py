"""`.imb` on a partitioned frame: the same methods, with each partition summed up where it lies."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import polars as pl
import polars.selectors as cs

from polars_imb._core.delivery import Job
from polars_imb._core.lineage import Lineage, with_lineage
from polars_imb._features.column_roles import WEIGHT
from polars_imb._namespace.methods import FrameMethods
from polars_imb._queries.groups import Groups
from polars_imb._queries.guards import Column
from polars_imb._queries.labels import Labels
from polars_imb._queries.thresholds import Objective, Scored, summed_by_score
from polars_imb._queries.weights import Weighting
from polars_imb._utils.columns import Schema, requires, unused_name
from polars_imb._utils.errors import ImbalanceError

Step: TypeAlias = Callable[[pl.LazyFrame], pl.LazyFrame]


class Partitioned(Protocol):
    """What the methods use of a `PartitionedFrame`."""

    def collect_schema(self) -> pl.Schema: ...
    def map_partitions(self, function: Step) -> Self: ...
    def _after(self, job: Job) -> Self: ...
    def _mapped(self, schema: pl.Schema, make_step: Callable[[Self], Step]) -> Self: ...
    def _reduced(self, columns: list[str], step: Step, merge: Step) -> pl.DataFrame: ...
    def _execute(self, name: str, action: Callable[[Any], Self]) -> Self: ...
    def _planned(self, run: Any) -> Self: ...


P = TypeVar("P", bound=Partitioned)


@dataclass(frozen=True)
class _Summable:
    frame: Partitioned

    def collect_schema(self) -> Schema:
        return self.frame.collect_schema()

    def group_sums(self, keys: Sequence[pl.Expr], sums: Mapping[str, pl.Expr]) -> pl.LazyFrame:
        def merge(tables: pl.LazyFrame) -> pl.LazyFrame:
            return tables.group_by(cs.by_index(range(len(keys)))).sum()

        def step(rows: pl.LazyFrame) -> pl.LazyFrame:
            return rows.group_by(keys).agg(**sums)

        # Counts are widened, as all partitions together may have more rows than one frame can.
        schema, counts = self.collect_schema(), cs.by_name(list(sums)) & cs.integer()
        columns = _columns_of(schema, *keys, *sums.values())
        table = self.frame._reduced(columns, lambda rows: step(rows).cast({counts: pl.Int64}), merge)
        fits = all(column.sum() < 2**31 for column in table.select(counts))
        return table.cast(step(pl.LazyFrame(schema=schema)).collect_schema()).lazy() if fits else table.lazy()


class PartitionedNamespace(FrameMethods[P, pl.DataFrame]):
    _may_vary = False

    def __init__(self, frame: P) -> None:
        super().__init__(frame)
        self._frame, self._schema = frame, frame.collect_schema()

    @property
    def _rows(self) -> _Summable:
        return _Summable(self._frame)

    def _lazy(self, method: str) -> pl.LazyFrame:
        raise ImbalanceError(f"{method} needs all scores in one place; select its columns, and `collect` them first")

    def _table(self, result: pl.LazyFrame) -> pl.DataFrame:
        return result.collect()

    def _run(self, job: Job, lineage: Lineage) -> P:
        return with_lineage(self._frame._after(job), lineage)

    def _halves(self, job: Job, side: str) -> tuple[P, P]:
        marked = self._frame._after(job)
        train = marked.map_partitions(lambda rows: rows.filter(~pl.col(side)).drop(side))
        return train, marked.map_partitions(lambda rows: rows.filter(side).drop(side))

    def _with_columns(self, *columns: pl.Expr, given: Any = None) -> P:
        if isinstance(given, pl.Expr) and not _is_row_wise(given, self._schema):
            raise ImbalanceError(
                f"{given} looks at other rows, and would see only one partition of them; work it out first, "
                "as with `best_threshold`"
            )
        return with_lineage(self._frame.map_partitions(lambda rows: rows.with_columns(columns)), self._lineage)

    def _with_weights(self, weighting: Weighting, labels: Labels, weight: Column | None, groups: Groups) -> P:
        factor = unused_name("factor", self._schema)
        weights = (pl.col(factor) if weight is None else pl.col(factor) * weight.floats).alias(WEIGHT)

        def make_step(frame: P) -> Step:
            table = weighting.of_classes(_Summable(frame), labels, weight, groups)
            # Private names, which no column of the frame has.
            keys = {key: unused_name(key, self._schema) for key in [*groups.keys, "label"]}
            factors = table.select(*keys, (pl.col("weight") / pl.col("mean_mass")).alias(factor)).rename(keys).collect()
            own = [*groups.columns, labels.expr.alias("label")]

            def step(rows: pl.LazyFrame) -> pl.LazyFrame:
                keyed = rows.with_columns(column.alias(key) for column, key in zip(own, keys.values(), strict=True))
                joined = keyed.join(
                    factors.lazy(), on=list(keys.values()), how="left", nulls_equal=True, maintain_order="left"
                )
                return joined.with_columns(weights)

            return step

        return with_lineage(
            self._frame._mapped(pl.Schema({**self._schema, WEIGHT: pl.Float64()}), make_step), self._lineage
        )

    def _for_thresholds(self, objective: Objective, scored: Scored, groups: Groups) -> tuple[pl.LazyFrame, Scored]:
        frame = self._frame._execute("plan", self._frame._planned)
        levels = None if objective.needs_every_score(scored.positive) else _candidates(frame, scored, groups)
        return summed_by_score(_Summable(frame), scored, groups, levels)


def _candidates(frame: Partitioned, scored: Scored, groups: Groups) -> pl.Series:
    """The positives' scores, the lowest of all and the highest in each group, ascending."""
    score = scored.score.floats.fill_nan(None).alias("score")

    def step(rows: pl.LazyFrame) -> pl.LazyFrame:
        highest = groups.aggregate_input(rows, score=score.max()).select("score")
        return pl.concat([rows.filter(scored.is_positive).select(score), rows.select(score.min()), highest]).unique()

    columns = _columns_of(frame.collect_schema(), score, scored.labels.expr, *groups.columns)
    found = frame._reduced(columns, step, pl.LazyFrame.unique)["score"].drop_nulls().sort()
    return found if len(found) else pl.Series([0.0])


def _columns_of(schema: Schema, *expressions: pl.Expr) -> list[str]:
    """The columns that some expressions need."""
    apart = [expression.alias(str(place)) for place, expression in enumerate(expressions)]
    return [name for name in schema if requires(schema, name, *apart)]


def _is_row_wise(expression: pl.Expr, schema: Schema) -> bool:
    """Polars moves a slice ahead of an expression only if that is so."""
    rows = pl.LazyFrame(schema=schema).with_columns(expression.alias(unused_name("value", schema)))
    return not rows.slice(1, 1).explain().startswith("SLICE")
