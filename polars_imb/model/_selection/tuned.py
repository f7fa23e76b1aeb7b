"""A model to ship: fold models, their calibration and their threshold, as one estimator."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, Self

import polars as pl
from sklearn.utils.validation import check_is_fitted

from polars_imb._engine.lineage import lineage_of
from polars_imb._queries.costs import Costs
from polars_imb._queries.rates import MetricName
from polars_imb._splitting.time_axis import Gap
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Columns
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._balancing.chains import Methods
from polars_imb.model._inputs.fit_params import per_row_names
from polars_imb.model._inputs.max_rows import thinning, within_max_rows
from polars_imb.model._inputs.tables import from_bytes, to_bytes
from polars_imb.model._inputs.task import checked_rows
from polars_imb.model._scoring.histograms import PREDICTION, Histograms
from polars_imb.model._scoring.reference import model_histograms
from polars_imb.model._scoring.typical import typical_row
from polars_imb.model._selection.blend import Blend, OfMembers
from polars_imb.model._selection.candidates import BASELINE, candidate_models
from polars_imb.model._selection.fitting import fit_model
from polars_imb.model._selection.options import Options, ScoreMetricName
from polars_imb.model._selection.outcomes import check_row_wise, cost_values, varying_costs
from polars_imb.model._selection.policy import Policy
from polars_imb.model._selection.rows import read_rows

_IN_WORDS = {BASELINE: "the estimator alone", "class_weights": "class weights"}


class TunedClassifier(OfMembers):
    """
    Try the methods as `compare` does, keep the fold models of those that help, calibrate them and set a threshold.

    `predict_proba` is calibrated to the real prevalence, even after resampling or weighting. A prediction runs
    15 fitted estimators at most. The options that are not listed here are `compare`'s, and name columns of X.
    Only the features are needed at prediction, and the columns of any cost that differs by row.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline; by default boosted trees on encoded columns.
        A `FrozenEstimator` is only calibrated and thresholded.
    methods
        As for `compare`. With `[]`, the estimator alone.
    blend
        With False, the model is one fitted estimator of the recommended method. A quarter of the rows is then held
        out to calibrate it and to set its threshold.
    confidence
        Make all the limits hold on new rows with this probability. A third of the rows
        (the latest, with `time`) is then used only to set the threshold.
    calibration
        "sigmoid", or "isotonic" for many rare rows and miscalibration that is not sigmoid-shaped.
    random_state
        Seeds the folds, the samplers, and an estimator that has no seed of its own.

    Attributes
    ----------
    members_
        The methods in the model: `method, weight`.
    method_
        The name of the method with the greatest weight.
    threshold_
        The positive class is predicted where its probability reaches this. None among more than two classes,
        and where costs differ by row.
    positive_
        The positive class, or None among more than two.
    expected_
        A dict of the figures to expect on new rows, from rows that were held out.
    comparison_
        The table from `compare`.
    estimator_
        A fitted classifier that gives the scores before the last calibration. With `blend=False` it is the one
        estimator, and takes the rows that `encode` gives.
    inputs_
        Every column of X: `column, dtype, role, reason`.
    schema_
        The dtypes of X, as for `schema_overrides` in `pl.read_csv`.
    features_
        The names of the columns that it is given, or None if that is all of X.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from polars_imb.model import TunedClassifier
    >>> model = TunedClassifier(LogisticRegression(), methods=["random_over"], cv=3, random_state=0)
    >>> model.fit(payments, "fraud").predict(pl.DataFrame({"amount": [10, 90], "shop": "web"}))
    array([False,  True])
    """

    _uses_weights = True

    policy_: Policy
    histograms_: Histograms  # `drift` compares new rows with these,
    weighted_histograms_: Histograms | None  # or weighted rows with these.
    typical_row_: bytes | None  # `with_reasons` compares them with this.
    row_counts_: list[int] | None  # Under `max_rows`, these are the rows that were used and those that there were.

    def __init__(
        self,
        estimator: Any = None,
        methods: Methods | None = None,
        metric: MetricName | ScoreMetricName = "balanced_accuracy",
        *,
        beta: float = 1.0,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        confidence: float | None = None,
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
        blend: bool = True,
        calibration: Literal["sigmoid", "isotonic"] = "sigmoid",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.methods, self.metric, self.beta = estimator, methods, metric, beta
        self.min_precision, self.min_recall = min_precision, min_recall
        self.max_fpr, self.max_flag_rate, self.confidence = max_fpr, max_flag_rate, confidence
        self.costs, self.positive, self.cv = costs, positive, cv
        self.groups, self.time, self.gap, self.weight = groups, time, gap, weight
        self.features, self.categorical, self.calibration = features, categorical, calibration
        self.max_rows, self.blend, self.n_jobs, self.random_state = max_rows, blend, n_jobs, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any) -> Self:
        """y may be a column's name. Weights and groups may be given here. Other parameters go to every fit."""
        given, seed, lineage = self.get_params(deep=False), int(self._rng().integers(2**31)), lineage_of(X)
        beside = fit_params | {"sample_weight": sample_weight, "groups": groups}
        X, y, beside, sampling = within_max_rows(X, y, beside, given, self._inner_estimators(), seed)
        sample_weight, groups = beside.pop("sample_weight"), beside.pop("groups")
        task = self._read(X, y, sample_weight, beside, thinning(sampling))
        per_row_names({"groups": groups}, len(task))
        options = Options.of(given, task.schema, seed)
        rows = read_rows("TunedClassifier", options, task, lineage, sampling, groups)
        check_row_wise(varying_costs(self.costs, task.classes.tolist()), task.schema)
        model = fit_model(options, rows)
        self.input_spec_, self.classes_ = task.spec, task.classes
        self.scorer_, self.policy_, self.expected_ = model.members, model.policy, model.expected
        self.comparison_table_ = to_bytes(model.comparison)
        self.histograms_, self.weighted_histograms_ = model_histograms(rows, model)
        self.typical_row_ = typical_row(rows.task)
        self.row_counts_ = None if sampling is None else [len(task), sum(sampling.before.values())]
        return self

    def predict_proba(self, X: Any) -> Floats:
        rows = self._new_rows(X)
        return self.scorer_.probabilities(rows, self.policy_)

    def predict(self, X: Any) -> Any:  # type: ignore[override]
        check_is_fitted(self)
        return self._decided(checked_rows(X))

    def _predictions_for(self, X: Any) -> tuple[Any, Floats]:
        probabilities = self.predict_proba(X)
        return self._decided(X, probabilities), probabilities

    def _decided(self, X: Any, probabilities: Floats | None = None) -> Any:
        """The labels of some rows, whose `probabilities` may be known already."""
        policy = self.policy_
        if policy.rule == "estimator":
            return self.scorer_.folds[0][0].call("predict", self._new_rows(X))
        if probabilities is None:
            probabilities = self.predict_proba(X)
        costs = cost_values(self.input_spec_.frame_of(X), policy.varying_costs) if policy.row_costs else {}
        return self.classes_[policy.decide(probabilities, costs)]

    @property
    def threshold_(self) -> float | None:
        return self.policy_.threshold if self.policy_.rule == "threshold" else None

    @threshold_.setter
    def threshold_(self, threshold: float) -> None:
        if self.policy_.positive is None:
            raise ImbalanceError("a threshold decides between two classes, and this model has more")
        self.policy_ = replace(self.policy_, rule="threshold", threshold=float(threshold), row_costs=[])
        # What was stored about the decisions was for the other threshold.
        self.expected_ = {}
        for name in ("histograms_", "weighted_histograms_"):
            if histograms := vars(self).get(name):
                setattr(self, name, histograms | {PREDICTION: []})

    @property
    def positive_(self) -> Any:
        return None if self.policy_.positive is None else self.classes_.tolist()[self.policy_.positive]

    @property
    def members_(self) -> pl.DataFrame:
        return pl.DataFrame({"method": list(self.scorer_.weights), "weight": list(self.scorer_.weights.values())})

    @property
    def method_(self) -> str:
        return next(iter(self.scorer_.weights))

    @property
    def comparison_(self) -> pl.DataFrame:
        return from_bytes(self.comparison_table_)

    @property
    def estimator_(self) -> Any:
        single = self.scorer_.single
        return Blend.of(self.scorer_, self.input_spec_) if single is None else single.estimator

    @property
    def features_(self) -> list[str] | None:
        spec = self.input_spec_
        return None if spec.features == spec.columns_of_x else list(spec.features)

    def _inner_estimators(self) -> list[Any]:
        """The estimator first, and then each method."""
        models = candidate_models(self.estimator, self.methods, self.costs)
        return [models.pop(BASELINE), *models.values()]

    def _summary(self) -> list[str]:
        if "policy_" not in vars(self):
            return []
        rule, positive = self.policy_.rule, self.classes_.tolist()[self.policy_.positive or 0]
        decisions = {
            "threshold": f"{positive!r} from a probability of {self.policy_.threshold:.3g} (the threshold)",
            "savings": f"{positive!r} where that is expected to save over {round(self.policy_.threshold, 6):.3g}",
            "least_cost": "the class of least expected cost",
            "priors": "the class of greatest probability, allowing for its share",
            "estimator": "as the estimator does",
        }
        weights = {_IN_WORDS.get(name, name): weight for name, weight in self.scorer_.weights.items()}
        methods = ", ".join(f"{name} {weight:.0%}" if weight < 1 else name for name, weight in weights.items())
        figures = ", ".join(f"{name} {value:.3g}" for name, value in self.expected_.items())
        expected = [f"expect on new rows: {figures}"] if figures else []
        sample = ["fitted to {:,} of {:,} rows (`max_rows`)".format(*self.row_counts_)] if self.row_counts_ else []
        return [*sample, f"methods: {methods}", f"predicts: {decisions[rule]}", *expected, *super()._summary()]
