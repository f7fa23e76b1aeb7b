"""Lists of predicted labels against the true lists: each label against the rest, and the means over the labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_imb._engine.targets.label_sets import LabelSets
from polars_imb._queries.amounts import Amounts
from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.labels import Labels
from polars_imb._queries.metrics.bootstrap import Bootstrap, without_bias
from polars_imb._queries.metrics.confusion import REPORTED
from polars_imb._queries.metrics.intervals import Intervals, Replicates, cluster_input, with_bounds
from polars_imb._queries.metrics.outcomes import common_dtype
from polars_imb._queries.metrics.summary import no_rows
from polars_imb._queries.rates import Rates
from polars_imb._queries.tables import Figures, as_series, then
from polars_imb._utils.arrays import Floats, Ints, Mask, renumbered, run_numbers, sums
from polars_imb._utils.columns import Frame, Schema, col, list_label_dtype
from polars_imb._utils.labels import check_lists

_AVERAGED = ("precision", "recall", "f1")
_MEANS = [f"{mean}_{name}" for mean in ("micro", "macro") for name in _AVERAGED]


@dataclass(frozen=True)
class _Group:
    """A label that a row has or is given is a cell: 3 × its place in `codes`, plus 0 (fn), 1 (fp) or 2 (tp)."""

    codes: Ints
    cells: Ints
    rows: Ints
    mass: Floats  # of every row

    def rates(self) -> Rates:
        return _rates(sums(self.cells, self.mass[self.rows], 3 * len(self.codes)), self.mass.sum())

    def replicates(self, bootstrap: Bootstrap, prior_rows: float) -> Rates:
        counts = bootstrap.sums(self.cells, self.mass[self.rows], 3 * len(self.codes), self.rows)
        mistakes = sums(self.rows, self.cells % 3 < 2, len(self.mass))
        mass = bootstrap.effective_mass(np.zeros(len(self.mass), np.int64), self.mass, mistakes, 1)
        prior = bootstrap.prior(mass.repeat(counts.shape[1]), prior_rows)
        total = bootstrap.total(self.mass)[:, None] + prior.reshape(len(prior), -1, 3).sum(axis=-1)
        return _rates(counts + prior, total)


class ListOutcomes:
    def __init__(
        self, schema: Schema, target: str, prediction: str, weight: str | None, intervals: Intervals | None
    ) -> None:
        self._names, self._intervals = (target, prediction), intervals
        self._dtype = common_dtype(*(Labels(col(name), name, list_label_dtype(schema, name)) for name in self._names))
        self._amounts = Amounts(Column.optional(schema, weight))

    def metrics(self, frame: Frame, groups: Groups) -> Frame:
        schema = groups.schema(with_bounds(_MEANS, self._intervals) | {"count": self._amounts.count_dtype})

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            if table.is_empty():
                return no_rows(self._names[0], groups, schema)
            table, sizes = groups.sort(table)
            each = self._read(table, sizes)[1]

            def replicates(rows: slice, bootstrap: Bootstrap) -> Replicates:
                of_group = each[rows.start]
                rates = of_group.replicates(bootstrap, 1 / max(2, len(of_group.codes)))
                means = _means(rates, of_group.rates().positives > 0)
                return Replicates(means | {"macro_f1": without_bias(means["macro_f1"])})

            means = [_means(rates := counts.rates(), rates.positives > 0) for counts in each.values()]
            figures: Figures = {name: np.array([of_group[name] for of_group in means]) for name in _MEANS}
            if self._intervals is not None:
                figures = self._intervals.around(figures, table, sizes, None, replicates)
            count = pl.Series("count", sums(run_numbers(sizes), self._amounts.mass(table))).cast(schema["count"])
            return groups.result(table, sizes, 1, [*as_series(figures), count])

        return then(self._table(frame, groups), finish, schema)

    def report(self, frame: Frame, groups: Groups) -> Frame:
        counted = self._amounts.count_dtype
        schema = groups.schema({"class": self._dtype, "support": counted, **with_bounds(REPORTED, self._intervals)})

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            if table.is_empty():
                return pl.DataFrame(schema=schema)
            table, sizes = groups.sort(table)
            labels, each = self._read(table, sizes)

            def replicates(rows: slice, bootstrap: Bootstrap) -> Replicates:
                of_group = each[rows.start]
                units = bootstrap.units_holding(of_group.cells // 3, len(of_group.codes), of_group.rows)
                return Replicates(of_group.replicates(bootstrap, 0.5).named(*REPORTED), units)

            found = [counts.rates().named("positives", *REPORTED) for counts in each.values()]
            figures: Figures = {name: np.concatenate([of_group[name] for of_group in found]) for name in found[0]}
            support, codes = figures.pop("positives"), [counts.codes for counts in each.values()]
            if self._intervals is not None:
                figures = self._intervals.around(figures, table, sizes, None, replicates)
            columns = [labels.gather(np.concatenate(codes)).alias("class"), pl.Series("support", support, counted)]
            return groups.result(table, sizes, np.array(list(map(len, codes))), [*columns, *as_series(figures)])

        return then(self._table(frame, groups), finish, schema)

    def _table(self, frame: Frame, groups: Groups) -> Frame:
        actual, predicted = (col(name).cast(pl.List(self._dtype)) for name in self._names)
        others = groups.columns | self._amounts.columns | cluster_input(self._intervals)
        return frame.select(**others, actual=actual, predicted=predicted)

    def _read(self, table: pl.DataFrame, sizes: Ints) -> tuple[pl.Series, dict[int, _Group]]:
        """The sorted labels, and each group under its first row."""
        check_lists(self._names[1], table["predicted"])
        both = LabelSets.of(self._names[0], pl.concat([table["actual"], table["predicted"]]))
        kinds, mass = both.matrix[: table.height] + 2 * both.matrix[table.height :], self._amounts.mass(table)
        mass, each = np.ones(table.height) if mass is None else mass, {}
        for run in runs(sizes):
            of_group = kinds[run].tocoo()
            codes, places = renumbered(of_group.col.astype(np.int64))
            each[run.start] = _Group(codes, 3 * places + of_group.data - 1, of_group.row, mass[run])
        return both.labels, each


def _rates(counts: Floats, rows: float | Floats) -> Rates:
    fn, fp, tp = (counts[..., kind::3] for kind in range(3))
    return Rates(tp, fp, tp + fn, rows - tp - fn)


def _means(rates: Rates, present: Mask) -> Figures:
    """As among classes, a label that no row has counts in the mean precision alone."""
    pooled = Rates(rates.tp.sum(axis=-1), rates.fp.sum(axis=-1), rates.positives.sum(axis=-1), 0).named(*_AVERAGED)
    figures = {f"micro_{name}": values for name, values in pooled.items()}
    for name, values in rates.named(*_AVERAGED).items():
        counted = values if name == "precision" else values[..., present]
        with np.errstate(invalid="ignore"):
            figures[f"macro_{name}"] = counted.sum(axis=-1) / counted.shape[-1]
    return figures
