"""Any sampler as a scikit-learn object."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, clone

from polars_imb._features.selection import candidate_features
from polars_imb._namespace.samplers import SAMPLERS, default_options, run_sampler
from polars_imb._queries.tables import collected
from polars_imb._utils.columns import Frame, unused_name
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.validation import check_choice
from polars_imb.model._tables import as_frame, as_given, as_labels, mixed_columns, take

_POSITION = "imb_position"
_ADD_COLUMNS = ("provenance", "weights")


class Sampler(BaseEstimator):  # type: ignore[misc]
    """
    A sampler with `fit_resample(X, y)`, for `ResampledClassifier` or imbalanced-learn's `Pipeline`.

    X and y may be Polars, pandas or NumPy, and come back as they were given. The columns of a NumPy
    array are called `column_0`, `column_1` and so on.

    Parameters
    ----------
    method
        The name of a sampler, such as "smote".
    **options
        That method's options, except `provenance` and `weights`. Each is a parameter that a grid search can set.

    Attributes
    ----------
    sample_indices_
        For each output row, the position of that row, or of its base row, in the input.

    Examples
    --------
    >>> from polars_imb.model import Sampler
    >>> X, y = Sampler("smote", k=2, seed=0).fit_resample(payments.drop("fraud"), payments["fraud"])
    >>> X.shape, y.sum()
    ((12, 2), 6)
    """

    def __init__(self, method: str, **options: Any) -> None:
        self.method = method
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, **({**self._defaults(), **self._options} if deep else self._options)}

    def set_params(self, **params: Any) -> Self:
        self.method = params.pop("method", self.method)
        self._options = {**self._options, **params}
        self._check()
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Check the method and its options. A sampler learns nothing."""
        self._check()
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Give the resampled X and y."""
        if isinstance(X, pl.LazyFrame):
            rows, labels = self.fit_resample(X.collect(), y)
            return rows.lazy(), labels
        frame, labels = as_frame(X), as_labels(y)
        if len(labels) != frame.height:
            raise ImbalanceError(f"X has {frame.height:,} rows and y has {len(labels):,}")
        if not isinstance(X, pl.DataFrame):
            self._check_mixed(frame)
        target, position = unused_name(labels.name or "y", frame.columns), unused_name(_POSITION, frame.columns)
        rows = frame.hstack([labels.alias(target), pl.Series(position, np.arange(frame.height))])
        result = collected(self.apply(rows, target))
        self.sample_indices_ = result[position].to_numpy()
        return as_given(X, frame, result[frame.columns], self.sample_indices_), take(y, self.sample_indices_)

    def apply(self, frame: Frame, target: str, **extra: Any) -> Frame:
        """Call the method on a Polars frame that includes its target."""
        self._check()
        return run_sampler(frame, self.method, target, **extra, **self._options)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"Sampler({self.method!r}{options})"

    def _defaults(self) -> dict[str, Any]:
        if self.method not in SAMPLERS:
            return {}
        return {name: value for name, value in default_options(self.method).items() if name not in _ADD_COLUMNS}

    def _check_mixed(self, frame: pl.DataFrame) -> None:
        if "features" in self._defaults():
            features = candidate_features(frame.schema, self._options.get("features"), [])
            if mixed := mixed_columns(frame[list(features)]):
                raise ImbalanceError(
                    f"column {mixed[0]!r} holds both text and numbers; make it one or the other, "
                    "or leave it out of `features`"
                )

    def _check(self) -> None:
        check_choice("method", self.method, SAMPLERS)
        known = self._defaults()
        if unknown := [name for name in self._options if name not in known]:
            raise ImbalanceError(f"Sampler({self.method!r}) has no option {unknown[0]!r}; it has {listing(known, 20)}")


Chain: TypeAlias = str | Sampler | Sequence[str | Sampler]
Methods: TypeAlias = str | Sequence[Chain] | Mapping[str, Chain]


def links(chain: Chain) -> list[Any]:
    """The samplers of a chain, with names turned into `Sampler` objects."""
    given = chain if isinstance(chain, list | tuple) else [chain]
    return [Sampler(link) if isinstance(link, str) else link for link in given]


def seeded_links(chain: Chain, rng: np.random.Generator) -> list[Any]:
    """Fresh copies of a chain's samplers, with a seed wherever one is lacking."""
    copies = [clone(link) for link in links(chain)]
    for copy in copies:
        if copy.get_params().get("seed", 0) is None:
            copy.set_params(seed=int(rng.integers(2**63)))
    return copies


def with_defaults(chain: Sequence[Sampler], **options: Any) -> list[Sampler]:
    """Copies of some samplers, with these options wherever a sampler takes them and has none of its own."""
    unset = [[name for name in options if link.get_params().get(name, False) is None] for link in chain]
    return [
        clone(link).set_params(**{name: options[name] for name in own}) for link, own in zip(chain, unset, strict=True)
    ]


def named_chains(methods: Methods, taken: Sequence[str] = ()) -> dict[str, list[Sampler]]:
    """Chains by the names given, or else by names made from their methods and options."""
    if isinstance(methods, Mapping):
        named = [(name, links(chain)) for name, chain in methods.items()]
    else:
        chains = [links(chain) for chain in ([methods] if isinstance(methods, str | Sampler) else methods)]
        named = [(" + ".join(map(_title, chain)), chain) for chain in chains]
    names = [*taken, *(name for name, _ in named)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ImbalanceError(f"two methods are called {repeated[0]!r}; give `methods` as a dict, with a name for each")
    for _, chain in named:
        for link in chain:
            if not isinstance(link, Sampler):
                raise TypeError(f"a method must be a sampler's name or a `Sampler`, got {link!r}")
            link._check()
    return dict(named)


def _title(link: Any) -> str:
    if not isinstance(link, Sampler):
        return repr(link)
    options = ", ".join(f"{name}={value!r}" for name, value in link._options.items() if name != "seed")
    return f"{link.method}({options})" if options else link.method
