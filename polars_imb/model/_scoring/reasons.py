"""
Why a row scores as it does: Shapley values against a typical row, by sampling (Štrumbelj and Kononenko, 2014).

The typical row is changed into the given one, a feature at a time. A feature's effect is the change in the log-odds at
its step, as a mean over a few orders and their reverses.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from sklearn import config_context

from polars_imb._execution.executor import Shared
from polars_imb._queries.tables import AnyFrame, as_lists
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans
from polars_imb._utils.columns import Columns, as_index, unnamed
from polars_imb._utils.errors import ImbalanceError, warning_once
from polars_imb._utils.validation import check_int
from polars_imb.model._inputs.levels import nan_as_null
from polars_imb.model._inputs.tables import from_bytes, of_columns
from polars_imb.model._scoring.model_input import ModelInput
from polars_imb.model._selection.outcomes import check_row_wise
from polars_imb.model._selection.tuned import TunedClassifier

REASONS = "imb_reasons"
_ORDERS = 4  # Each is also taken in reverse.
_LEAST_PROBABILITY = 1e-15


class Reasons(Shared):
    def __init__(self, model: Any, frame: AnyFrame, features: Columns | None, n: int | None) -> None:
        if not isinstance(model, TunedClassifier):
            raise ImbalanceError(f"`with_reasons` needs a `TunedClassifier`, which keeps a typical row; got {model!r}")
        self._input, schema = ModelInput(model, frame, features), frame.collect_schema()
        if model.typical_row_ is None:
            raise ImbalanceError(
                "this model has no typical row, which `with_reasons` needs: it was stored by an earlier release, or "
                "fitted to texts or a sparse matrix; fit it again, to a table"
            )
        if model.positive_ is None and self._input.by_name:
            check_row_wise(model.policy_.varying_costs, schema)
        self._model, self._typical, self._warned = self._input.model, from_bytes(model.typical_row_), set[str]()
        width = self._typical.width
        # A model that was fitted to an array is explained by the columns that it is given now.
        names = self._input.names
        by_place = (
            dict(zip(model.input_spec_.columns_of_x, names, strict=False)) if len(names) == model.n_features_in_ else {}
        )
        self._names = pl.Series(
            [name if self._input.by_name else by_place.get(name, name) for name in self._typical.columns]
        )
        self._count = width if n is None else min(check_int("n", n), width)
        # The orders are fixed, so a row's reasons do not depend on its batch.
        orders = np.random.default_rng(0).permuted(np.tile(np.arange(width), (_ORDERS, 1)), axis=1)
        self._orders = np.vstack([orders, orders[:, ::-1]])
        self.schema = {**schema, REASONS: pl.List(pl.Struct({"column": pl.String, "effect": pl.Float64}))}

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        if rows.is_empty():
            return pl.DataFrame(schema=self.schema)
        size = max(1, tuning.EXPLAINED_CELLS // (self._orders.size * self._typical.width))
        with config_context(**self._input.config), warning_once(self._warned):
            effects = np.vstack([self._effects(self._input(rows[span])) for span in spans(rows.height, size)])
        best = np.argsort(-effects, axis=1, kind="stable")[:, : self._count]
        reasons = {
            "column": self._names[as_index(best.ravel())],
            "effect": np.take_along_axis(effects, best, 1).ravel(),
        }
        return rows.with_columns(
            as_lists(pl.DataFrame(reasons).to_struct(), np.full(rows.height, self._count)).alias(REASONS)
        )

    def _effects(self, x: Any) -> Floats:
        """They have the shape (rows, features)."""
        model, orders = self._model, self._orders
        given = model.input_spec_.conformed(x)
        height = len(given[0])
        # Each column has the typical value after its own.
        columns = [
            pl.concat([unnamed(column), unnamed(typical).cast(column.dtype)], rechunk=True)
            for column, typical in zip(given, self._typical, strict=True)
        ]
        differs = np.array([_differs(column) for column in columns]).T
        if model.positive_ is None:
            explained = model.classes_.searchsorted(model.predict(x))
        else:
            explained = np.full(height, model.policy_.positive)

        # A step is a row, an order and a place in it. The step of a feature that is typical already changes nothing.
        row, order, place = np.nonzero(differs[:, orders])
        is_changed = orders.argsort(axis=1)[order] <= place[:, None]
        sources = np.vstack([np.where(is_changed, row[:, None], height), np.full(len(columns), height)])
        probabilities = self._probabilities(columns, sources)
        after = _log_odds(probabilities[:-1], explained[row])
        at_start = _log_odds(probabilities[-1:].repeat(height, axis=0), explained)

        is_first = np.diff(row * len(orders) + order, prepend=-1) != 0
        changes = after - np.where(is_first, at_start[row], np.roll(after, 1))
        totals = np.bincount(row * len(columns) + orders[order, place], changes, differs.size)
        return np.asarray(totals.reshape(differs.shape) / len(orders))

    def _probabilities(self, columns: list[pl.Series], sources: Ints) -> Floats:
        """Those of rows that take each column's value from the row that `sources` gives."""
        model, names = self._model, self._typical.columns
        mixed = [
            column[as_index(rows)].alias(name) for column, rows, name in zip(columns, sources.T, names, strict=True)
        ]
        return np.asarray(model.scorer_.probabilities(model.input_spec_.assembled(of_columns(mixed)), model.policy_))


def _differs(column: pl.Series) -> Mask:
    """Mark the values that are not the last one."""
    values = nan_as_null(column)
    return values[:-1].ne_missing(values[-1:]).to_numpy()


def _log_odds(probabilities: Floats, codes: Ints) -> Floats:
    own = np.arange(probabilities.shape[1]) == codes[:, None]
    of_class, of_others = ((probabilities * among).sum(axis=1).clip(_LEAST_PROBABILITY) for among in (own, ~own))
    return np.asarray(np.log(of_class / of_others))
