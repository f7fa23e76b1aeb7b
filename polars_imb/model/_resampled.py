"""A classifier that resamples its training rows, and nothing else."""

from __future__ import annotations

from typing import Any, Self

import polars as pl
from sklearn.base import clone
from sklearn.utils import get_tags

from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import seeded
from polars_imb.model._adapter import adapted
from polars_imb.model._chains import Chain, links, seeded_links
from polars_imb.model._fit_params import params_for_rows, per_row_names
from polars_imb.model._sampler import Sampler
from polars_imb.model._wrapper import Delegate


class ResampledClassifier(Delegate):
    """
    Resample inside `fit`, and never at prediction, so that cross-validation cannot leak.

    Polars and pandas frames reach the estimator as frames, strings and nulls included.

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
        The fitted estimator.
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

    def __init__(self, estimator: Any, samplers: Chain, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.samplers = samplers
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Resample and fit. Weights, and any other parameter with a value for each row, follow their rows."""
        X, y = self._training_rows(X, y, one_hot=True)
        params, rng = self._fit_params(len(y), sample_weight, fit_params), self._rng()
        self.samplers_ = seeded_links(self.samplers, rng)
        for sampler in self.samplers_:
            X, y, params = _resampled(sampler, X, y, params)
        model = clone(self.estimator) if self.random_state is None else seeded(self.estimator, rng)
        self.estimator_ = adapted(model, X, y).fit(X, y, **params)
        return self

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
            chain = [clone(link) for link in links(self.samplers)]  # the caller's own stay as they are
            for key, value in nested.items():
                *where, option = key.split("__")[1:]
                named = [
                    link
                    for place, link in enumerate(chain)
                    if where in ([], [str(place)], [getattr(link, "method", "")])
                ]
                if not (chosen := [link for link in named if option in link.get_params()]):
                    raise ImbalanceError(f"no sampler in {self.samplers!r} takes the parameter {key!r}")
                for link in chosen:
                    link.set_params(**{option: value})
            self.samplers = chain if isinstance(self.samplers, list | tuple) else chain[0]
        return self


def _resampled(sampler: Any, X: Any, y: Any, params: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    if isinstance(X, pl.DataFrame) and not isinstance(sampler, Sampler):  # other libraries' samplers know pandas
        rows, labels = sampler.fit_resample(X.to_pandas(), y)
        rows = pl.DataFrame(rows)
    else:
        rows, labels = sampler.fit_resample(X, y)
    if names := per_row_names(params, len(y)):
        if len(getattr(sampler, "sample_indices_", ())) != len(labels):
            raise ImbalanceError(
                f"{type(sampler).__name__} does not say which rows its result came from, so `{names[0]}` cannot "
                "follow them; use a `Sampler`"
            )
        params = params_for_rows(params, len(y), sampler.sample_indices_)
    return rows, labels, params
