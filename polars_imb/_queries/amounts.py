"""What each row adds to a sum: its weight, and any costs of its own."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._utils.arrays import Floats
from polars_imb._utils.errors import ImbalanceError, plural


class Amounts:
    """
    A table has the `columns` for each row, or else added up, with the number of `rows` in each line.

    They are the `mass`, each named cost times that, and counts of the values that cannot be used.
    """

    def __init__(self, weight: Column | None, **costs: pl.Expr) -> None:
        self.weight = weight
        self.count_dtype: pl.DataType = pl.Int64() if weight is None else pl.Float64()
        self.columns: dict[str, pl.Expr] = {}
        if weight is not None:
            mass = weight.numeric("row weights").floats
            self.columns |= {"mass": mass, "bad_weights": ~(mass.is_finite() & (mass >= 0)).fill_null(False)}
        if costs:
            self.columns |= {name: cost if weight is None else cost * weight.floats for name, cost in costs.items()}
            usable = pl.all_horizontal(cost.is_finite() for cost in costs.values())
            self.columns["bad_costs"] = ~usable.fill_null(False)

    def mass(self, table: pl.DataFrame) -> Floats | None:
        """The weight of each line, or None if each is one unweighted row. This checks the amounts."""
        if self.weight is not None and (found := int(table["bad_weights"].sum())):
            raise _bad_weights(self.weight.name, found)
        if "bad_costs" in self.columns and (found := int(table["bad_costs"].sum())):
            raise null_costs(found)
        mass = table.get_column("rows" if self.weight is None else "mass", default=None)
        return None if mass is None else mass.to_numpy().astype(np.float64, copy=False)


def column_weights(rows: pl.DataFrame, name: str) -> Floats:
    column = Column.named(rows.schema, name).numeric("row weights")
    return checked_weights(name, rows.select(column.floats).to_series())


def checked_weights(name: str, weights: Any) -> Floats:
    """An array of row weights, checked as a column of them is."""
    values = np.asarray(weights, np.float64)
    if values.ndim != 1:
        raise ImbalanceError(f"`{name}` must have one number for each row, got the shape {values.shape}")
    if found := len(values) - int(np.count_nonzero(np.isfinite(values) & (values >= 0))):
        raise _bad_weights(name, found)
    return values


def _bad_weights(name: str, count: int) -> ImbalanceError:
    return ImbalanceError(
        f"column {name!r} has {plural(count, 'row weight')} that {'is' if count == 1 else 'are'} "
        "null, infinite or negative; drop those rows or mend their weights"
    )


def null_costs(rows: int | None = None) -> ImbalanceError:
    where = "some rows" if rows is None else plural(rows, "row")
    return ImbalanceError(
        f"an expression in `costs` is null, NaN or infinite in {where}; give them a cost, as with `fill_null`, "
        "or drop them"
    )


def check_present(table: pl.DataFrame, key: str, name: str, role: str) -> None:
    """Refuse nulls and NaN in a table's column, which the user calls `name`."""
    values = table[key]
    if values.has_nulls() or (values.dtype.is_float() and np.isnan(values.to_numpy()).any()):
        missing = (values.fill_nan(None) if values.dtype.is_float() else values).is_null()
        found = int((table["rows"].filter(missing) if "rows" in table else missing).sum())
        raise ImbalanceError(
            f"column {name!r} has {plural(found, 'null')} (NaN counts as null), which cannot count as {role}; "
            "drop those rows or fill them in"
        )
