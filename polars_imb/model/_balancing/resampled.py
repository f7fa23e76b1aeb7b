"""A classifier that resamples its training rows, and nothing else."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import polars as pl
from sklearn.base import clone
from sklearn.utils import get_tags

from polars_imb._utils.columns import is_identifier
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import seeded, unfitted
from polars_imb.model._balancing.chains import Chain, adds_rows, links, seeded_links, with_defaults
from polars_imb.model._balancing.sampler import Sampler
from polars_imb.model._classifier import Delegate
from polars_imb.model._fitted import Fitted, outside_call
from polars_imb.model._inputs.conversion import converted
from polars_imb.model._inputs.fit_params import per_row_names
from polars_imb.model._inputs.libraries import chooses_by_validation, parts_of
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.tables import as_frame
from polars_imb.model._inputs.task import Task

_COLUMN_OPTIONS = ("features", "categorical", "by", "categorical_features")  # The last is imbalanced-learn's.


class ResampledClassifier(Delegate):
    """
    Resample inside `fit`, and never at prediction, so that cross-validation cannot leak.

    `fit(frame, "fraud")` takes the target by its name, and any table with text, dates or nulls.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline.
    samplers
        A `Sampler`, a sampler's name or any object with `fit_resample`, or a list of them to apply in order.
        In a grid search, `samplers__k` sets `k` wherever it applies, and `samplers__0__k` or
        `samplers__smote__k` in one place.
    random_state
        Seeds the samplers, and the estimator, where they have no seed of their own.

    Attributes
    ----------
    estimator_
        The fitted estimator, which takes the rows that `encode` gives.
    inputs_
        Every column of X: `column, dtype, role, reason`.
    samplers_
        The samplers as they were applied.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from polars_imb.model import ResampledClassifier, Sampler
    >>> model = ResampledClassifier(LogisticRegression(), [Sampler("smote", k=2), "tomek_links"], random_state=0)
    >>> model.fit(payments.select("amount"), payments["fraud"]).predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    _takes_one_hot_labels = True

    def __init__(self, estimator: Any, samplers: Chain, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.samplers = samplers
        self.random_state = random_state

    def _fit(self, task: Task) -> None:
        rng = self._rng()
        self.samplers_ = with_defaults(seeded_links(self.samplers, rng), **_measured_columns(task.spec))
        search = next((part for part in parts_of(self.estimator) if chooses_by_validation(part)), None)
        if search is not None and any(adds_rows(sampler) for sampler in self.samplers_):
            raise ImbalanceError(
                f"{type(search).__name__} would validate on copies of its training rows, since the sampler comes "
                "first; put the search outside, as in `GridSearchCV(ResampledClassifier(...), ...)`"
            )
        for sampler in self.samplers_:
            task = _resampled(sampler, task)
        model = unfitted(self.estimator) if self.random_state is None else seeded(self.estimator, rng)
        self.fitted_ = Fitted.of(model, task)

    def _column_options(self) -> list[Any]:
        options = [link.get_params(deep=False) for link in links(self.samplers) if hasattr(link, "get_params")]
        return [given.get(name) for given in options for name in _COLUMN_OPTIONS]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse &= all(get_tags(link).input_tags.sparse for link in links(self.samplers))
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self.samplers, str):
            params |= {f"samplers__{name}": value for name, value in links(self.samplers)[0].get_params().items()}
        if deep and isinstance(self.samplers, list | tuple):
            for place, link in enumerate(links(self.samplers)):
                options = link.get_params() if hasattr(link, "get_params") else {}
                params |= {f"samplers__{place}__{name}": value for name, value in options.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if key.startswith("samplers__")}
        super().set_params(**params)
        if nested:
            chain = [clone(link) for link in links(self.samplers)]  # The caller's own samplers stay as they are.
            for key, value in nested.items():
                option = key.removeprefix("samplers__")
                where, _, rest = option.partition("__")
                named = [link for place, link in enumerate(chain) if where in (str(place), getattr(link, "method", ""))]
                named, option = (named, rest) if named and rest else (chain, option)
                if not (chosen := [link for link in named if option in link.get_params()]):
                    raise ImbalanceError(f"no sampler in {self.samplers!r} takes the parameter {key!r}")
                for link in chosen:
                    link.set_params(**{option: value})
            self.samplers = chain if isinstance(self.samplers, list | tuple) else chain[0]
        return self


def _measured_columns(spec: InputSpec) -> dict[str, Any]:
    """The options that make a sampler measure what the estimator is given, where its defaults would not."""
    options: dict[str, Any] = {}
    if spec.form in ("array", "raw"):
        return {"categorical": [spec.features.index(name) for name in spec.levels]} if spec.levels else options
    roles = dict(zip(spec.columns, spec.roles, strict=True))
    if any(is_identifier(name) or roles[name] == "other" for name in spec.features):
        options["features"] = [name for name in spec.features if roles[name] != "other"]
    if spec.as_it_is and (codes := [name for name in spec.levels if name in spec.features]):
        options["categorical"] = codes
    return options


def _resampled(sampler: Any, task: Task) -> Task:
    if isinstance(sampler, Sampler):
        rows, labels = sampler.fit_resample(task.x, task.y)
    elif isinstance(task.x, pl.DataFrame):  # Other libraries' samplers know pandas.
        with outside_call():
            rows, labels = sampler.fit_resample(task.x.to_pandas(), task.y)
        rows = pl.DataFrame([converted(column, task.x.schema[column.name]) for column in as_frame(rows)])
    else:
        with outside_call():
            rows, labels = sampler.fit_resample(task.x, task.y)
    if len(getattr(sampler, "sample_indices_", ())) == len(labels):
        return replace(task.following(sampler.sample_indices_), x=rows, y=labels)
    if names := per_row_names(task.params | {"sample_weight": task.weights}, len(task)):
        raise ImbalanceError(
            f"{type(sampler).__name__} does not say which rows its result came from, so `{names[0]}` cannot "
            "follow them; use a `Sampler`"
        )
    return replace(task, x=rows, y=labels, table=None)
