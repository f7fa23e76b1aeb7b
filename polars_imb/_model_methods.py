"""The methods that take a fitted model. They import scikit-learn only when they are called."""

from __future__ import annotations

from typing import Any

from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.groups import Groups
from polars_imb._utils.columns import Columns


class ModelMethods(Base[FrameT, TableT]):
    @documented
    def with_predictions(
        self, model: Any, *, positive: Any = None, features: Columns | None = None, pandas: bool = False
    ) -> FrameT:
        """
        Add a fitted classifier's `imb_prediction` and, if it has `predict_proba`, its `imb_probability`.

        The probability is that of the positive class. Among more than two classes it is a Struct with a field for each.
        A LazyFrame is scored a batch at a time, and a partitioned frame on the workers.

        Parameters
        ----------
        model
            Any fitted classifier with scikit-learn's interface. It is given the columns that it was fitted to, by name.
        positive
            The class whose probability is wanted. It is needed for two classes, unless the model has a `positive_` or
            the labels are Boolean, or 0 and 1.
        features
            For a model that was fitted to an array or to texts: its columns, in order. By default all of them.
        pandas
            Give another library's model pandas frames, with text as categories, if it cannot take Polars.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> model = LogisticRegression().fit(payments.select("amount"), payments["fraud"])
        >>> payments.tail(2).imb.with_predictions(model).with_columns(pl.col("imb_probability").round(1))
        shape: (2, 5)
        ┌────────┬──────┬───────┬────────────────┬─────────────────┐
        │ amount ┆ shop ┆ fraud ┆ imb_prediction ┆ imb_probability │
        │ ---    ┆ ---  ┆ ---   ┆ ---            ┆ ---             │
        │ i64    ┆ str  ┆ bool  ┆ bool           ┆ f64             │
        ╞════════╪══════╪═══════╪════════════════╪═════════════════╡
        │ 70     ┆ till ┆ true  ┆ true           ┆ 1.0             │
        │ 90     ┆ web  ┆ true  ┆ true           ┆ 1.0             │
        └────────┴──────┴───────┴────────────────┴─────────────────┘
        """
        from polars_imb.model._scoring.predictions import Predictions

        predictions = Predictions(model, self._rows, features, positive, pandas=pandas)
        return self._map_batches("with_predictions", predictions.schema, predictions)

    @documented
    def drift(self, model: Any, *, features: Columns | None = None, by: Columns | None = None) -> TableT:
        """
        Compare these rows with those that a model was fitted to: `column, psi, null_rate, unseen_rate`.

        There is a row for each feature, and one for `imb_probability`. No labels are needed. `psi` is the population
        stability index, which is 0 if nothing has moved. `unseen_rate` is the share of rows with a new level.

        Parameters
        ----------
        model
            A fitted `TunedClassifier`.
        features
            As for `with_predictions`.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> from polars_imb.model import TunedClassifier
        >>> model = TunedClassifier(LogisticRegression(), methods=[], cv=3, random_state=0).fit(payments, "fraud")
        >>> payments.with_columns(shop=pl.lit("app")).imb.drift(model).select("column", "unseen_rate").rows()
        [('amount', 0.0), ('shop', 1.0), ('imb_probability', 0.0)]
        """
        from polars_imb.model._scoring.drift import Drift

        drift = Drift(model, self._rows, features, Groups(self._schema, by))
        keyed = type(self)(self._with_columns(*drift.added, given=drift.added))
        counts = type(self)(keyed._map_batches("drift", drift.schema, drift))
        return self._table(drift.table(counts._rows))
