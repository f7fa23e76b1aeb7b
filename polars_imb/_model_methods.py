"""The methods that fit a model or take one. They import scikit-learn only when they are called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from polars_imb._engine.delivery import deferred
from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.costs import Costs
from polars_imb._queries.groups import Groups
from polars_imb._queries.rates import MetricName
from polars_imb._splitting.time_axis import Gap
from polars_imb._utils.columns import Columns, label_dtype
from polars_imb._utils.validation import resolve_seed

if TYPE_CHECKING:
    from polars_imb.model._balancing.chains import Methods
    from polars_imb.model._selection.options import ScoreMetricName


class ModelMethods(Base[FrameT, TableT]):
    @documented
    def compare(
        self,
        target: str,
        estimator: Any = None,
        *,
        methods: Methods | None = None,
        metric: MetricName | ScoreMetricName = "balanced_accuracy",
        beta: float = 1.0,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        costs: Costs | None = None,
        positive: Any = None,
        cv: Any = 5,
        groups: Columns | None = None,
        time: str | None = None,
        gap: Gap | None = None,
        weight: str | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        max_rows: int | None = 2_000_000,
        per_fold: bool = False,
        n_jobs: int | None = None,
        seed: int | None = None,
    ) -> TableT:
        """
        Cross-validate ways of handling the imbalance, on the same folds, with a row for each.

        "none" keeps the estimator's own decisions. Every other method is calibrated and gets its own threshold, from
        its scores in the other folds; "threshold" and "class_weights" are always among them. The columns are `method`,
        `recommended`, `balanced_accuracy`, `average_precision`, `brier`, the `metric`, and `seconds` to fit in one
        fold; then each metric's mean difference from "threshold" (`_diff`) and that difference's standard deviation
        over the folds (`_diff_std`); then an `error` if a method could not run, and any `note`. "threshold" is
        recommended, unless another beats it by more than a standard error.

        Parameters
        ----------
        estimator
            A scikit-learn classifier or pipeline; by default boosted trees on encoded columns.
        methods
            Sampler names, sampler objects or lists of them to chain; "balanced_random_forest", "rusboost",
            "balanced_bagging", "easy_ensemble" or "self_paced_ensemble"; other classifiers; or a dict that names each.
            The defaults depend on the number of rows.
        metric
            What methods are judged by and thresholds are tuned for: any of `best_threshold`'s, or
            "average_precision", "roc_auc" or "log_loss". With `costs`, the cost.
        beta
            As for `best_threshold`.
        positive
            Of two classes, the one that is flagged. By default True or 1 for Boolean or 0/1
            labels, and otherwise the smaller class, by weight.
        cv
            The number of folds, which are stratified unless `time` is given, or a scikit-learn splitter.
        groups
            Columns whose groups are never on both sides of a fold. They are not features.
            A row with a null key is a group of its own.
        time
            A column of dates, datetimes or numbers. Each fold then trains on the rows before those that it tests.
        weight
            A column of row weights, for fitting, tuning and scoring alike. By default `imb_weight`, if there is one.
        features
            The estimator's columns. By default all but the target, `groups`, `time`, `weight`, `imb_*` and
            identifiers.
        max_rows
            Above this, the largest classes are sampled down, with weights, before they are collected. None keeps all.
        per_fold
            Give a row for each method in each `fold`, without the differences.
        n_jobs
            The number of fits to run at once, as in scikit-learn.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> rows = payments.select("amount", "fraud")
        >>> table = rows.imb.compare("fraud", LogisticRegression(), methods=["random_over"], cv=3, seed=0)
        >>> table["method"].to_list()
        ['none', 'class_weights', 'threshold', 'random_over']
        """
        options = {name: value for name, value in locals().items() if name != "self"}
        from polars_imb.model._selection.compare import FrameComparison

        label_dtype(self._schema, target)
        work = FrameComparison(self._schema, target, options, resolve_seed(seed), self._lineage)
        return self._table(deferred(self._frame, "compare", work.schema, work))

    @documented
    def with_predictions(
        self,
        model: Any,
        *,
        name: str = "imb",
        positive: Any = None,
        features: Columns | None = None,
        pandas: bool = False,
    ) -> FrameT:
        """
        Add a fitted classifier's `imb_prediction` and, if it has `predict_proba`, its `imb_probability`.

        The probability is that of the positive class. Among more than two classes it is a Struct with a field for each.
        A LazyFrame is scored a batch at a time, and a partitioned frame on the workers.

        Parameters
        ----------
        model
            Any fitted classifier with scikit-learn's interface. It is given the columns that it was fitted to, by name.
        name
            The start of the two columns' names. With "challenger" they are `challenger_prediction` and
            `challenger_probability`.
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

        predictions = Predictions(model, self._rows, features, positive, name, pandas=pandas)
        return self._map_batches("with_predictions", predictions.schema, predictions)

    @documented
    def with_reasons(self, model: Any, n: int | None = 3, *, features: Columns | None = None) -> FrameT:
        """
        Add `imb_reasons`, a List of `{column, effect}` that says why a row scores as it does, greatest effect first.

        An effect is in log-odds, against a typical training row, and all a row's effects add up to the whole
        difference. They are for the positive class or, among more than two, for the predicted one. Each row takes
        up to eight predictions for each feature, so filter the alerts first.

        Parameters
        ----------
        model
            A fitted `TunedClassifier`, of any estimator.
        n
            The number of reasons for each row. None lists every feature.
        features
            As for `with_predictions`.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> from polars_imb.model import TunedClassifier
        >>> model = TunedClassifier(LogisticRegression(), methods=[], cv=3, random_state=0).fit(payments, "fraud")
        >>> payments.tail(1).imb.with_reasons(model, 1)["imb_reasons"].list.first().struct.field("column").to_list()
        ['amount']
        """
        from polars_imb.model._scoring.reasons import Reasons

        reasons = Reasons(model, self._rows, features, n)
        return self._map_batches("with_reasons", reasons.schema, reasons)

    @documented
    def drift(
        self, reference: Any, *, features: Columns | None = None, weight: str | None = None, by: Columns | None = None
    ) -> TableT:
        """
        Compare these rows with earlier ones: `column, psi, null_rate, unseen_rate, count, outside_rate, drifted`.

        There is a row for each feature, and for a model's `imb_probability` and `imb_prediction`. No labels are needed.
        `psi` is the population stability index, which is 0 if nothing has moved. `unseen_rate` is the share of rows
        with a new level, and `outside_rate` the share beyond the reference's range. `drifted` marks a change that
        chance would not give, and that is large enough to matter.

        Parameters
        ----------
        reference
            A fitted `TunedClassifier`, for the rows that it was fitted to; or a frame, which this collects.
        features
            For a frame, the columns to compare; by default all that both have. For a model, as for `with_predictions`.
        weight
            A column of row weights. The reference's rows then count by their own weights too, if they have any.

        Examples
        --------
        >>> moved = pl.concat([payments] * 10).with_columns(shop=pl.lit("app"))
        >>> moved.imb.drift(payments, features=["amount", "shop"]).select("column", "unseen_rate", "drifted").rows()
        [('amount', 0.0, False), ('shop', 1.0, True)]
        """
        from polars_imb.model._scoring.drift import Drift

        drift = Drift(reference, self._rows, features, weight, Groups(self._schema, by))
        keyed = type(self)(self._with_columns(*drift.added, given=drift.added))
        counts = type(self)(keyed._map_batches("drift", drift.schema, drift))
        return self._table(drift.table(counts._rows))
