"""Any sampler as a scikit-learn object."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import OneToOneFeatureMixin

from polars_imb._features.selection import candidate_features
from polars_imb._namespace.samplers import ALL_SAMPLERS, SAMPLERS, default_options, run_sampler
from polars_imb._queries.tables import collected
from polars_imb._utils.arrays import Ints
from polars_imb._utils.columns import Frame, unused_name
from polars_imb._utils.errors import ImbalanceError, listing, plural
from polars_imb._utils.labels import label_counts
from polars_imb._utils.validation import check_choice
from polars_imb.model._balancing import other_spellings
from polars_imb.model._balancing.sampler_tags import sampler_tags
from polars_imb.model._balancing.sparse_input import SPARSE_SAMPLERS, sparse_resampled
from polars_imb.model._balancing.targets import resampled_target, target_column
from polars_imb.model._display import Displayed
from polars_imb.model._inputs.tables import (
    as_frame,
    as_given,
    height,
    is_frame,
    is_matrix,
    is_sparse,
    mixed_columns,
    take,
)

_POSITION = "imb_position"
_ADD_COLUMNS = ("provenance", "weights")
_RANDOM = ("random_over", "random_under", "multilabel_over", "multilabel_under")


class Sampler(OneToOneFeatureMixin, Displayed):  # type: ignore[misc]
    """
    A sampler with `fit_resample(X, y)`, for `ResampledClassifier` or imbalanced-learn's `Pipeline`.

    X and y may be Polars, pandas, NumPy or lists, and come back as they were given. The columns of an array are called
    `column_0`, `column_1` and so on. The random samplers take any X that can be indexed. SMOTE, Borderline-SMOTE,
    ADASYN, Tomek links and the editing methods take a sparse X.

    y has a class for each row, and may be one-hot. For `smogn` it has numbers. For the multilabel samplers it has
    a list of labels for each row, or is a matrix of 0 and 1 with a column for each label.

    Parameters
    ----------
    method
        The name of a sampler, such as "smote".
    **options
        That method's options, except `provenance` and `weights`. Each is an attribute, and a grid search can set it.
        `features` and `categorical` may also be positions or a mask, and `random_state` stands in for `seed`.

    Attributes
    ----------
    sample_indices_
        For each output row, the position of that row, or of its base row, in the input.
    sampling_strategy_
        For each class that changed, the rows that were added to it, or else the rows that are left.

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

    def __getattr__(self, name: str) -> Any:
        if "_options" in vars(self) and name in (options := self.get_params()):
            return options[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if "_options" in vars(self) and name in self._defaults():
            name, value = "_options", {**self._options, name: value}
        super().__setattr__(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, **({**self._defaults(), **self._options} if deep else self._options)}

    def set_params(self, **params: Any) -> Self:
        self.method = params.pop("method", self.method)
        self._options = {**self._options, **params}
        self.check()
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Check the method and its options, and note the columns. A sampler learns nothing."""
        self.check()
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        shape = np.array(X[:1], object).shape if isinstance(X, list) else getattr(X, "shape", ())
        if len(shape) > 1:
            self.n_features_in_ = shape[1]
        if is_frame(X) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(X.columns, object)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Give the resampled X and y."""
        if isinstance(X, pl.LazyFrame):
            rows, labels = self.fit_resample(X.collect(), y)
            return rows.lazy(), labels
        X = np.asarray(X) if isinstance(X, np.matrix) else X  # A row of a matrix is a matrix again.
        self.fit(X, y)
        target = target_column(self.method, y)
        if len(target) != height(X):
            raise ImbalanceError(f"X has {height(X):,} rows and y has {len(target):,}")
        if self._needs_labels_only(X):
            _, resampled, rows = self._resampled(pl.DataFrame(height=len(target)), target)
            result = take(X, rows)
        elif is_sparse(X):
            result, rows = sparse_resampled(self.method, self._arguments([]), X, target)
            resampled = take(target, rows)
        elif self._takes_whole_rows(X):
            after, resampled, rows = self._resampled(pl.Series("X", X).to_frame(), target)
            result = after["X"].to_numpy(writable=True).astype(X.dtype, copy=False)
        else:
            frame = as_frame(X, category_codes=True)
            if not isinstance(X, pl.DataFrame):
                self._check_mixed(frame)
            after, resampled, rows = self._resampled(frame, target)
            result = as_given(X, frame, after, rows)
        self.sample_indices_ = rows
        self.sampling_strategy_ = _changes(target, resampled) if self.method in SAMPLERS else {}
        return result, resampled_target(self.method, y, resampled, rows)

    def apply(self, frame: Frame, target: str, **extra: Any) -> Frame:
        """Call the method on a Polars frame that includes its target."""
        self.check()
        columns = [name for name in frame.collect_schema() if name != target]
        return run_sampler(frame, self.method, target, **extra, **self._arguments(columns))

    def __sklearn_tags__(self) -> Any:
        return sampler_tags(sparse=self.method in (*_RANDOM, *SPARSE_SAMPLERS))

    def _needs_labels_only(self, X: Any) -> bool:
        own_columns = is_frame(X) and any(str(name).startswith("imb_") for name in X.columns)
        return self.method in _RANDOM and self._options.get("by") is None and not own_columns

    def _takes_whole_rows(self, X: Any) -> bool:
        """Whether X can be one Array column as it lies in memory, which saves turning it into columns and back."""
        is_plain = is_matrix(X) and X.flags.c_contiguous and X.dtype.kind != "b" and X.dtype.isnative and X.size > 0
        return is_plain and all(self._options.get(name) is None for name in ("features", "categorical", "by"))

    def _resampled(self, frame: pl.DataFrame, labels: pl.Series) -> tuple[pl.DataFrame, pl.Series, Ints]:
        """The resampled frame and target, and the position of each of their rows."""
        target, position = unused_name(labels.name or "y", frame.columns), unused_name(_POSITION, frame.columns)
        rows = frame.hstack([labels.alias(target), pl.Series(position, np.arange(frame.height))])
        result = collected(run_sampler(rows, self.method, target, **self._arguments(frame.columns)))
        return result, result.drop_in_place(target), result.drop_in_place(position).to_numpy()

    def _arguments(self, columns: list[str]) -> dict[str, Any]:
        """The options as the method takes them."""
        options = dict(self._options)
        state = options.pop("random_state", None)
        if state is not None and options.get("seed") is None:
            options["seed"] = int(state if isinstance(state, Integral) else state.randint(2**31))
        for name in ("features", "categorical") if columns else ():
            if options.get(name) is not None:
                options[name] = _by_name(name, options[name], columns)
        return options

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"Sampler({self.method!r}{options})"

    def _defaults(self) -> dict[str, Any]:
        if self.method not in ALL_SAMPLERS:
            return {}
        defaults = {name: value for name, value in default_options(self.method).items() if name not in _ADD_COLUMNS}
        return defaults | {"random_state": None} if "seed" in defaults else defaults

    def _check_mixed(self, frame: pl.DataFrame) -> None:
        if "features" in self._defaults():
            features = candidate_features(frame.schema, self._arguments(frame.columns).get("features"), [])
            if mixed := mixed_columns(frame[list(features)]):
                raise ImbalanceError(
                    f"column {mixed[0]!r} holds both text and numbers; make it one or the other, "
                    "or leave it out of `features`"
                )

    def check(self) -> None:
        """Refuse an unknown method or option."""
        if spelling := other_spellings.METHODS.get(str(self.method)):
            raise ImbalanceError(f"{self.method!r} is imbalanced-learn's name; here it is {spelling}")
        check_choice("method", self.method, ALL_SAMPLERS)
        known = self._defaults()
        if unknown := [name for name in self._options if name not in known]:
            ours = [words for name, words in other_spellings.OPTIONS.get(unknown[0], {}).items() if name in known]
            hint = f"here that is {ours[0]}" if ours else f"it has {listing(known, 20)}"
            raise ImbalanceError(f"Sampler({self.method!r}) has no option {unknown[0]!r}; {hint}")


def _by_name(option: str, given: Any, columns: list[str]) -> Any:
    """Positions or a mask as column names. Anything else stays as it is."""
    items = given.tolist() if isinstance(given, np.ndarray) else [given] if isinstance(given, int) else given
    if not (isinstance(items, list | tuple | range) and items and all(isinstance(item, Integral) for item in items)):
        return given
    try:
        return np.array(columns, object)[np.array(items)].tolist()
    except IndexError:
        raise ImbalanceError(f"`{option}` is {given!r}, and X has {plural(len(columns), 'column')}") from None


def _changes(before: pl.Series, after: pl.Series) -> dict[Any, int]:
    old, new = (dict(label_counts(labels.alias("label")).iter_rows()) for labels in (before, after))
    changed = sorted(label for label in old if new[label] != old[label])
    return {label: new[label] - old[label] if new[label] > old[label] else new[label] for label in changed}
