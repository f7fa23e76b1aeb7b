"""From the fitted features to the numbers and labels that one estimator takes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._utils.arrays import Floats, sums
from polars_imb._utils.columns import physical
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.conversion import is_empty
from polars_imb.model._inputs.levels import enum_of, fit_codes, in_enum, level_numbers, level_texts
from polars_imb.model._inputs.libraries import (
    Library,
    first_steps,
    library_of,
    parts_of,
    takes_frame_as_it_is,
    takes_nulls,
)
from polars_imb.model._inputs.named_columns import positional_option
from polars_imb.model._inputs.tables import (
    as_frame,
    class_codes,
    is_frame,
    is_matrix,
    is_sparse_matrix,
    of_columns,
    with_categories,
)
from polars_imb.model._inputs.task import Task

_ONE_HOT_COLUMNS = 32  # A category becomes this many columns at most, and its rarer levels share one.
_IMPUTER_ROWS = 10_000  # Where no value is missing yet, this many rows are enough for the means.
_PATTERN = re.compile(r"^\^(?=.*\$$)|^\*$", re.DOTALL)  # scikit-learn would have Polars read such a name as a pattern.
_REFUSED_BY_BOOSTERS = re.compile(r'[",:<\[\]{}%]|[^\S ]|^$')

_Steps: TypeAlias = list[tuple[Any, Library]]


@dataclass
class Encoding:
    """
    How one estimator gets its rows, as plain data and any imputer. By default, as they are.

    `categories` says how a category is given: as "codes" or an "enum" to a model that has its own, or as "one-hot".
    """

    categories: Literal["codes", "enum", "one-hot"] | None = None
    # These are for the categories that do not arrive as Enums.
    levels: dict[str, list[str]] = field(default_factory=dict)
    # A category has a code for each of its `level_numbers`. Only models of earlier formats have NaN, for missing.
    codes: dict[str, NDArray[Any]] = field(default_factory=dict)
    # Each column that comes out has its place among those that the features become, or -1 if it is all zeros.
    places: list[int] | None = None
    names: list[str] | None = None  # The columns that come out have these names.
    sources: list[int] | None = None  # Each of those is made from this feature.
    refuses_infinity: bool = False
    imputer: Any = None
    labels: Any = None  # These are the classes, where the estimator is given their numbers.
    # An estimator that was fitted already takes these columns, in this order. It may need them as pandas categories.
    taken: list[str] | None = None
    pandas_categories: dict[str, Any] | None = None

    def transform(self, rows: Any) -> Any:
        if self.taken is not None and is_frame(rows):
            return with_categories(rows[self.taken], self.pandas_categories)
        if self.refuses_infinity:
            _refuse_infinity(rows)
        return self._imputed(self._encoded(rows))

    def numbered(self, y: Any) -> Any:
        return y if self.labels is None else self.labels.searchsorted(y)

    def by_feature(self, importances: Floats) -> Floats:
        """Add up the importances of the columns that each feature became."""
        return importances if self.sources is None else sums(np.array(self.sources), importances)

    def _encoded(self, rows: Any) -> Any:
        if self.categories is None or not is_frame(rows):
            return rows if self.places is None else np.column_stack([rows, np.zeros_like(rows[:, 0])])[:, self.places]
        columns = [part for column in as_frame(rows) for part in self._parts(column)]
        if self.places is not None:
            columns.append(pl.Series(np.zeros(len(rows))))
            columns = [columns[place] for place in self.places]
        names = self.names or [column.name for column in columns]
        return of_columns([column.alias(name) for column, name in zip(columns, names, strict=True)])

    def _imputed(self, rows: Any) -> Any:
        if self.imputer is None or not _has_missing(rows):
            return rows
        filled = self.imputer.transform(rows.to_numpy() if is_frame(rows) else rows)
        return pl.DataFrame(filled, rows.columns, orient="row") if is_frame(rows) else filled

    def _parts(self, column: pl.Series) -> list[pl.Series]:
        """The columns that a feature becomes."""
        name = column.name
        if self.categories == "enum" and name in self.levels:
            return [level_texts(column).cast(pl.Enum(self.levels[name]), strict=False)]
        if name not in self.codes:
            return list(number_columns(column))
        codes = self.codes[name][level_numbers(self._as_enum(column))]
        if self.categories == "one-hot":
            return [pl.Series((codes == code).view(np.uint8)) for code in range(self.codes[name].max() + 1)]
        return [pl.Series(name, codes)]

    def _as_enum(self, column: pl.Series) -> pl.Series:
        return in_enum(level_texts(column), enum_of(self.levels[column.name])) if column.name in self.levels else column


def fit_encoding(estimator: Any, task: Task) -> tuple[Encoding, Any]:
    """The encoding for an estimator, with the rows in it. The estimator is a copy, and is told of its categories."""
    encoding = Encoding(labels=_number_labels(estimator, task))
    if takes_frame_as_it_is(estimator) or not (is_frame(task.x) or is_matrix(task.x)):
        return encoding, task.x
    steps = [(step, library) for step in first_steps(estimator) if (library := library_of(step)) is not None]
    encoding.refuses_infinity = not all(library.takes_infinity for _, library in steps)
    if encoding.refuses_infinity:
        _refuse_infinity(task.x)

    if is_frame(task.x):
        names, encoding.sources, are_empty = _fit_categories(encoding, steps, task)
    else:
        names, encoding.sources = task.spec.features, list(range(task.x.shape[1]))
        are_empty = np.isnan(task.x).all(axis=0).tolist() if _has_missing(task.x) else [False] * task.x.shape[1]
    # A fold may have none of a column's values, which some models refuse. Such a column is given as a constant.
    places = [-1 if empty else place for place, empty in enumerate(are_empty)]
    if option := positional_option(estimator, task.params, task.spec.columns, len(places)):
        names, places, encoding.sources = _in_users_places(option, task, places)
    encoding.places = places if -1 in places else None
    if is_frame(task.x):
        encoding.names = safe_names(names, strict=any(library.strict_names for _, library in steps))
        declared = [
            place for place, name in enumerate(names) if name in encoding.codes and encoding.categories == "codes"
        ]
        for step, library in steps:
            _tell(step, library, dict(zip(names, encoding.names, strict=True)), declared)

    rows = encoding._encoded(task.x)
    if not takes_nulls(estimator):
        sample = rows if _has_missing(rows) else rows[:: len(rows) // _IMPUTER_ROWS + 1]
        imputer = SimpleImputer(keep_empty_features=True).set_output(transform="default")
        encoding.imputer = imputer.fit(sample.to_numpy() if is_frame(rows) else sample)
    return encoding, encoding._imputed(rows)


def _number_labels(estimator: Any, task: Task) -> Any:
    """The classes, if the estimator needs their numbers. Its class weights then go by those too."""
    given = [name.rpartition("__")[2] for name in task.params]
    parts = [part for part in parts_of(estimator) if (library := library_of(part)) and library.numbered_labels(given)]
    if not parts or np.ndim(task.y) != 1:
        return None
    labels = class_codes("y", task.y)[0]
    for part in parts:
        if isinstance(weights := getattr(part, "class_weight", None), Mapping):
            part.set_params(class_weight={code: weights.get(label, 1) for code, label in enumerate(labels.tolist())})
    return labels


def _fit_categories(encoding: Encoding, steps: _Steps, task: Task) -> tuple[list[str], list[int], list[bool]]:
    """Set the codes. For each column that comes of the features, give its name, its feature, and if it is empty."""
    frame = as_frame(task.x)
    native = all(library.declare is not None and not library.lacks_categories(vars(step)) for step, library in steps)
    limits = [step.get_params()[library.most_levels_option] for step, library in steps if library.most_levels_option]
    most_codes = min(limits, default=None) if native else _ONE_HOT_COLUMNS
    levels = {name: levels for name, levels in task.spec.levels.items() if name in frame}
    classes = class_codes("y", task.y if task.y.ndim == 1 else task.y.argmax(axis=1))[1] if levels else np.empty(0, int)
    encoding.categories, encoding.levels = "codes" if native else "one-hot", levels if task.spec.as_it_is else {}

    names, sources, are_empty = list[str](), list[int](), list[bool]()
    for place, column in enumerate(frame):
        if column.name in levels:
            encoding.codes[column.name], words = fit_codes(encoding._as_enum(column), classes, most_codes)
            parts = [column.name] if native else [f"{column.name}={word}" for word in words]
            are_empty += [False] * len(parts)
        else:
            numbers = list(number_columns(column))
            parts = [part.name for part in numbers]
            are_empty += map(is_empty, numbers)
        names += parts
        sources += [place] * len(parts)
    return names, sources, are_empty


def _in_users_places(option: str, task: Task, places: list[int]) -> tuple[list[str], list[int], list[int]]:
    """The names, places and sources with each column of X in its own place. One that is left out is a constant."""
    names, features = task.spec.columns_but_target, task.spec.features
    if len(places) > len(features):
        raise ImbalanceError(
            f"`{option}` goes by the positions of the columns, but this estimator gets several columns for a category "
            "or an Array; give the option by the columns' names, or encode them in a pipeline"
        )
    sources = [features.index(name) if name in features else -1 for name in names]
    # A constant has no importance, so it may count towards any feature.
    return names, [places[source] if source >= 0 else -1 for source in sources], [max(source, 0) for source in sources]


def _tell(step: Any, library: Library, spelled: dict[str, str], categories: list[int]) -> None:
    """Restate an estimator's options for the encoded columns. The user's own categories are among these."""
    options = step.get_params(deep=False)
    naming = [name for name in (*library.column_options, *library.position_options) if name in options]
    changes = {name: _renamed(options[name], spelled) for name in naming}
    if categories and library.declare is not None:
        changes |= {name: None for name in library.category_options if options.get(name) is not None}
        changes |= library.declare(categories, len(spelled))
    if changes := {name: value for name, value in changes.items() if value is not options.get(name)}:
        step.set_params(**changes)


def number_columns(column: pl.Series) -> Iterator[pl.Series]:
    """An embedding's elements, or any other quantity as a plain number."""
    dtype = column.dtype
    if dtype.is_float() or dtype in (pl.Int64, pl.Int32):
        yield column.cast(pl.Float32) if dtype == pl.Float16 else column
    elif isinstance(dtype, pl.Array):
        for place, part in enumerate(column.to_frame("x")["x"].arr.to_struct().struct.unnest()):
            yield from number_columns(part.alias(f"{column.name}_{place}"))
    elif dtype == pl.Boolean:
        yield column.cast(pl.UInt8)
    elif dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128):
        yield column
    elif is_quantity(scalar_dtype(dtype)) or dtype == pl.Null:
        yield (physical(column) if dtype.is_temporal() else column).cast(pl.Float64)
    else:
        raise ImbalanceError(f"column {column.name!r} is of type {dtype}, which this estimator cannot take")


def _refuse_infinity(rows: Any) -> None:
    with np.errstate(all="ignore"):  # A finite sum is the quickest proof that all is well.
        if is_sparse_matrix(rows) or (is_matrix(rows) and np.isfinite(rows.sum())):
            return
    for column in as_frame(rows):
        if scalar_dtype(column.dtype).is_float() and np.isinf(column.to_numpy()).any():
            raise ImbalanceError(
                f"column {column.name!r} has infinite values, which this estimator cannot take; clip them, or make "
                "them null"
            )


def _has_missing(rows: Any) -> bool:
    if is_frame(rows):
        columns = as_frame(rows).get_columns()
        return any(column.has_nulls() or (column.dtype.is_float() and math.isnan(column.sum())) for column in columns)
    with np.errstate(all="ignore"):  # A sum is the quickest look, and a false alarm does no harm.
        return is_matrix(rows) and rows.dtype.kind == "f" and bool(np.isnan(rows.sum()))


def safe_names(names: list[str], *, strict: bool) -> list[str]:
    """Escape what an estimator would refuse or misread. LightGBM takes a space for an underscore."""
    safe, taken = [], set[str]()
    for name in names:
        for refused in [_REFUSED_BY_BOOSTERS] * strict + [_PATTERN]:
            name = refused.sub(lambda found: f"%{found[0].encode().hex()}", name)
        while (spelling := name.replace(" ", "_") if strict else name) in taken:
            name += "_"
        taken.add(spelling)
        safe.append(name)
    return safe


def _renamed(option: Any, names: dict[str, str]) -> Any:
    """An option that names columns, with their safe names."""
    if isinstance(option, Mapping):
        return {names.get(name, name): value for name, value in option.items()}
    if isinstance(option, list | tuple):
        return type(option)(_renamed(item, names) for item in option)
    return names.get(option, option) if isinstance(option, str) else option
