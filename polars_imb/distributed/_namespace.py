"""`.imb` on a partitioned frame: the same methods, with each partition summed up where it lies."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import polars as pl
import polars.selectors as cs

from polars_imb._engine.delivery import Job
from polars_imb._engine.lineage import Lineage, with_lineage
from polars_imb._features.column_roles import WEIGHT
from polars_imb._model_methods import ModelMethods
from polars_imb._namespace.methods import FrameMethods
from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import Scored
from polars_imb._queries.tables import collected, group_sums
from polars_imb._queries.thresholds.search import Objective
from polars_imb._queries.weights.class_weights import Weighting
from polars_imb._splitting.split import TEST, TRAIN, one_side
from polars_imb._utils import unstable
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Frame, Schema, aliased, requires, unused_name
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.threads import built_once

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


class _Summable:
    def __init__(self, frame: Partitioned) -> None:
        self._given = frame

    @built_once
    def frame(self) -> Partitioned:
        """With its samplers planned once, for any number of passes."""
        return self._given._execute("plan", self._given._planned)

    def collect_schema(self) -> Schema:
        return self._given.collect_schema()

    def group_sums(self, keys: Mapping[str, pl.Expr], values: Mapping[str, pl.Expr]) -> pl.DataFrame:
        def step(rows: pl.LazyFrame) -> pl.LazyFrame:
            # Counts are widened, as all partitions together may have more rows than one frame can.
            return group_sums(rows, keys, values).lazy().cast({cs.by_name("rows", *values) & cs.integer(): pl.Int64})

        schema = self.collect_schema()
        _check_row_wise([*keys.values(), *values.values()], schema)
        columns = _columns_of(schema, *keys.values(), *values.values())
        return self.frame._reduced(columns, step, lambda tables: tables.group_by(*keys).sum())


class PartitionedNamespace(FrameMethods[P, pl.DataFrame], ModelMethods[P, pl.DataFrame]):
    _may_vary = False
    _frame: P

    def __init__(self, frame: P) -> None:
        super().__init__(frame)
        self._frame, self._schema = frame, frame.collect_schema()

    @property
    def _rows(self) -> _Summable:
        return _Summable(self._frame)

    def _require_local(self, method: str) -> Frame:
        raise ImbalanceError(f"{method} needs all rows in one place; select its columns, and `collect` them first")

    def _table(self, result: Frame) -> pl.DataFrame:
        return collected(result)

    def _run(self, job: Job, lineage: Lineage) -> P:
        return with_lineage(self._frame._after(job), lineage)

    def _halves(self, job: Job, side: str) -> tuple[P, P]:
        marked = self._frame._after(job)
        return marked.map_partitions(partial(one_side, side, TRAIN)), marked.map_partitions(
            partial(one_side, side, TEST)
        )

    def _with_columns(self, *columns: pl.Expr, given: Iterable[object] = ()) -> P:
        _check_row_wise(given, self._schema)
        return with_lineage(self._frame.map_partitions(lambda rows: rows.with_columns(columns)), self._lineage)

    def _map_batches(self, name: str, schema: Schema, function: Callable[[pl.DataFrame], pl.DataFrame]) -> P:
        step = partial(_of_collected, function)
        return with_lineage(self._frame._mapped(pl.Schema(schema), lambda _: step), self._lineage)

    def _with_weights(self, weighting: Weighting, groups: Groups) -> P:
        def make_step(frame: P) -> Step:
            factors = weighting.of_classes(_Summable(frame), groups)
            names = {name: unused_name(name, self._schema) for name in factors.columns}  # which the frame lacks
            keys = {names[key]: column for key, column in {**groups.columns, "label": weighting.labels.expr}.items()}
            amounts = {"mass": pl.lit(1.0), **weighting.amounts.columns}
            parts = [pl.col(names[name]) * amount for name, amount in amounts.items() if name in names]
            table, weights = factors.rename(names).lazy(), reduce(operator.add, parts).alias(WEIGHT)

            def step(rows: pl.LazyFrame) -> pl.LazyFrame:
                keyed = rows.with_columns(**keys)
                joined = keyed.join(table, on=list(keys), how="left", nulls_equal=True, maintain_order="left")
                return joined.with_columns(weights)

            return step

        return with_lineage(
            self._frame._mapped(pl.Schema({**self._schema, WEIGHT: pl.Float64()}), make_step), self._lineage
        )

    def _for_thresholds(self, objective: Objective, scored: Scored, groups: Groups) -> Frame:
        rows = self._rows
        levels = None if objective.needs_every_score(scored.positive) else _candidates(rows.frame, scored, groups)
        return scored.summed(rows, groups, levels)


def _of_collected(function: Callable[[pl.DataFrame], pl.DataFrame], rows: pl.LazyFrame) -> pl.LazyFrame:
    return function(rows.collect()).lazy()


def _candidates(frame: Partitioned, scored: Scored, groups: Groups) -> Floats:
    """The positives' scores and the highest in each group, ascending."""
    score = scored.score.floats.fill_nan(None).alias("score")

    def step(rows: pl.LazyFrame) -> pl.LazyFrame:
        highest = rows.group_by(aliased(groups.columns)).agg(score.max()) if groups.keys else rows.select(score.max())
        positives = rows.filter(scored.labels.equal(scored.positive)).select(score)
        return pl.concat([positives, highest.select("score")]).unique()

    columns = _columns_of(frame.collect_schema(), score, scored.labels.expr, *groups.columns.values())
    return frame._reduced(columns, step, pl.LazyFrame.unique)["score"].drop_nulls().sort().to_numpy()


def _columns_of(schema: Schema, *expressions: pl.Expr) -> list[str]:
    """The columns that some expressions need."""
    apart = [expression.alias(str(place)) for place, expression in enumerate(expressions)]
    return [name for name in schema if requires(schema, name, *apart)]


def _check_row_wise(given: Iterable[object], schema: Schema) -> None:
    for expression in given:
        if isinstance(expression, pl.Expr) and not unstable.is_row_wise(expression, schema):
            raise ImbalanceError(
                "a threshold, a cost or a key depends on other rows, but each partition is processed alone; "
                "work it out first, as with `best_threshold`"
            )
