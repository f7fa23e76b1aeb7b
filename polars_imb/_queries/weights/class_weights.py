"""Class weights, as a table and as a weight for each row."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._queries.amounts import Amounts
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import Groups
from polars_imb._queries.labels import Labels, by_each_label
from polars_imb._queries.tables import AnyFrame, collected, group_sums
from polars_imb._queries.weights.density import DensityWeighting
from polars_imb._queries.weights.row_weights import RowWeights
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, renumbered, run_numbers, sums
from polars_imb._utils.columns import too_few_classes
from polars_imb._utils.errors import ImbalanceError, plural
from polars_imb._utils.labels import label_codes, label_counts
from polars_imb._utils.validation import check_choice, check_float

Scheme: TypeAlias = Literal["balanced", "sqrt", "effective", "density"]


class WeightScheme:
    def __init__(
        self, name: Scheme = "balanced", beta: float = 0.999, costs: Costs | None = None, alpha: float = 1.0
    ) -> None:
        self._alpha = check_float("alpha", alpha, 0)
        if alpha != 1 and name != "density":
            raise ImbalanceError('`alpha` applies to scheme="density" only')
        self._name = check_choice("scheme", name, get_args(Scheme))
        self._beta = check_float("beta", beta, 0, 1, strict=True)
        self.costs = None if costs is None else CostTable(costs)
        if costs is not None and name != "balanced":
            raise ImbalanceError("`costs` set the weights in place of a scheme; give `scheme` or `costs`, not both")

    def of_classes(self, target: Column, weight: Column | None) -> Weighting:
        if self._name == "density":
            raise ImbalanceError(
                'scheme="density" gives each row a weight, and there are no classes; use `with_weights`'
            )
        return Weighting(self, Labels(target.expr, target.name, target.dtype), weight)

    def of_rows(self, target: Column, weight: Column | None) -> RowWeights:
        return (
            DensityWeighting(target, weight, self._alpha)
            if self._name == "density"
            else self.of_classes(target, weight)
        )

    def relative(self, mass: Floats) -> Floats:
        """The weight of a row in a class of this size."""
        if self._name == "effective":
            return 1 / (1 - self._beta**mass)
        return 1 / (np.sqrt(mass) if self._name == "sqrt" else mass)


class _Strata(NamedTuple):
    """The classes within groups: the stratum of each line of a table, and each stratum's group and class."""

    of_line: Ints
    group: Ints
    code: Ints
    labels: list[Any]

    @staticmethod
    def of(labels: pl.Series, group: Ints | None) -> _Strata:
        distinct = label_counts(labels).to_series() if len(labels) > tuning.GUESS_LABELS_ROWS else labels.unique()
        found = distinct.sort().to_list()
        codes = label_codes(labels, found)
        if group is None:
            return _Strata(codes, np.zeros(len(found), np.int64), np.arange(len(found)), found)
        keys, of_line = renumbered(group * len(found) + codes)
        return _Strata(of_line, keys // max(1, len(found)), keys % max(1, len(found)), found)

    def sums(self, values: NDArray[Any] | None) -> Floats:
        return sums(self.of_line, values, len(self.code))

    def of_group(self, values: NDArray[Any] | None) -> Floats:
        """For each stratum, the sum of some values over the strata of its group."""
        return sums(self.group, values)[self.group]


class Weighting(RowWeights):
    """
    A row's weight is the sum of its amounts, each times a factor of its class. They have a mean of 1 in each group.

    The amounts are its `mass` and, where costs differ by row, those of a `wrong` and of a `right` answer.
    """

    def __init__(self, scheme: WeightScheme, labels: Labels, weight: Column | None = None) -> None:
        self.labels, self._scheme, self._costs = labels, scheme, scheme.costs
        varying = {}
        if self._costs is not None and self._costs.varying:
            varying["wrong"] = self._costs.of_rows(lambda a, b: None if a == b else labels.equal(a))
            varying["right"] = self._costs.of_rows(lambda a, b: labels.equal(a) if a == b else None)
        self.amounts = Amounts(weight, **varying)

    def by_label(self, frame: AnyFrame, lists: pl.Expr | None = None) -> dict[Any, float]:
        """Each class's weight, with a mean of 1 by the rows' own weights. The labels may come in `lists`."""
        table = collected(
            group_sums(frame, {"label": self.labels.expr if lists is None else lists}, self.amounts.columns)
        )
        if lists is not None:
            self.amounts.mass(table)  # checks the rows without labels too
            table = by_each_label(self.labels.name, table, "label")
        strata, factors = self._factors(table, None)
        if len(strata.labels) < 2:
            raise too_few_classes(self.labels.name, strata.labels)
        mass, totals = strata.sums(self.amounts.mass(table)), strata.sums(self._applied(table, strata, factors))
        return dict(zip(strata.labels, (totals / mass * (mass.sum() / totals.sum())).tolist(), strict=True))

    def of_classes(self, frame: AnyFrame, groups: Groups) -> pl.DataFrame:
        """The keys and `label` of each class in each group, with the factor for each amount."""
        keys = {**groups.columns, "label": self.labels.expr}
        table, sizes = groups.sort(collected(group_sums(frame, keys, self.amounts.columns)))
        strata, factors = self._factors(table, run_numbers(sizes))
        return table[list(keys)].with_columns(**{name: factor[strata.of_line] for name, factor in factors.items()})

    def of_rows(self, table: pl.DataFrame, group: Ints | None = None, *, separately: bool = False) -> pl.Series:
        return pl.Series(self._applied(table, *self._factors(table, group, separately=separately)))

    @property
    def inputs(self) -> dict[str, pl.Expr]:
        return {"label": self.labels.expr, **self.amounts.columns}

    def _factors(
        self, table: pl.DataFrame, group: Ints | None, *, separately: bool = False
    ) -> tuple[_Strata, dict[str, Floats]]:
        self.labels.check_classes(table, "label")
        strata = _Strata.of(table["label"], group)
        line_mass = self.amounts.mass(table)
        rows = strata.sums(table["rows"].to_numpy() if "rows" in table else None)
        mass = rows if line_mass is None else strata.sums(line_mass)
        self._check_positive(strata, mass, "its row weights add up to zero")
        if self._costs is not None:
            factors = self._from_costs(self._costs, strata, separately=separately)
        else:
            factors = {"mass": self._scheme.relative(mass)}
        totals = np.zeros(len(mass))
        for name, factor in factors.items():
            totals += factor * (mass if name == "mass" else strata.sums(table[name].to_numpy()))
        self._check_positive(strata, totals, "by `costs`, missing it costs no more than finding it")
        scale = strata.of_group(rows) / strata.of_group(totals)
        return strata, {name: factor * scale for name, factor in factors.items()}

    def _from_costs(self, costs: CostTable, strata: _Strata, *, separately: bool) -> dict[str, Floats]:
        classes = (
            strata.of_group(None).astype(np.int64) if separately else np.full(len(strata.code), len(strata.labels))
        )
        named = {self.labels.value(label) for label in costs.labels}
        if not separately:
            self.labels.check_occur(costs.labels, strata.labels)
        else:  # in a group of one class the costs change nothing
            known = np.array([label in named for label in strata.labels], bool)[strata.code]
            for group in strata.group[(strata.of_group(known) < len(named)) & (classes > 1)][:1]:
                present = strata.code[strata.group == group]
                self.labels.check_occur(costs.labels, [strata.labels[code] for code in present])
        stakes = np.ones(len(classes))
        for code, label in enumerate(strata.labels):
            if label in named:
                stakes[strata.code == code] = costs.of_missing(label, classes[strata.code == code])
        varying = {"wrong": 1 / np.maximum(classes - 1, 1), "right": -np.ones(len(classes))} if costs.varying else {}
        return {"mass": stakes, **varying}

    def _applied(self, table: pl.DataFrame, strata: _Strata, factors: dict[str, Floats]) -> Floats:
        weights = factors["mass"].take(strata.of_line)
        if (mass := self.amounts.mass(table)) is not None:
            weights *= mass
        for name in [name for name in factors if name != "mass"]:
            weights += factors[name].take(strata.of_line) * table[name].to_numpy()
        if len(factors) > 1 and (negative := int(np.count_nonzero(weights < 0))):
            raise ImbalanceError(
                f"by `costs`, a mistake costs less than a right answer in {plural(negative, 'row')}, "
                "and a weight cannot be negative; clip the costs"
            )
        return weights

    def _check_positive(self, strata: _Strata, totals: Floats, reason: str) -> None:
        if totals.min(initial=1) <= 0:
            label = strata.labels[strata.code[totals.argmin()]]
            raise ImbalanceError(
                f"class {label!r} of {self.labels.name!r} has no weight: {reason}; drop the class or mend that"
            )
