"""From the fitted features to the numbers and labels that one estimator takes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._utils.arrays import Floats, sums
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.conversion import level_texts
from polars_imb.model._inputs.libraries import (
    Library,
    first_steps,
    library_of,
    parts_of,
    takes_frame_as_it_is,
    takes_nulls,
)
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.tables import as_frame, class_codes, is_frame, is_matrix, of_columns
from polars_imb.model._inputs.task import Task

_ONE_HOT_COLUMNS = 32  # for one category; its rarer levels share the last
_IMPUTER_ROWS = 10_000  # are enough for the means, where no value is missing yet
_PATTERN = re.compile(r"^\^(?=.*\$$)|^\*$", re.DOTALL)  # which scikit-learn would have Polars read as a pattern
_REFUSED_BY_BOOSTERS = re.compile(r'[",:<\[\]{}%]|[^\S ]|^$')


@dataclass
class Encoding:
    """
    How one estimator gets its rows, as plain data and scikit-learn's own encoders. By default, as they are.

    `categories` says how a category is given: as "codes" or an "enum" to a model that has its own, or as "one-hot".
    """

    categories: Literal["codes", "enum", "one-hot"] | None = None
    levels: dict[str, list[str]] = field(default_factory=dict)  # of the categories that are not Enums of these already
    most_levels: int | None = None  # the rarer ones share the last code, which is not that of a null
    missing_code: int | None = None
    one_hot: Any = None
    imputer: Any = None
    names: list[str] | None = None  # of the columns that come out,
    sources: list[int] | None = None  # and the feature that each is made from
    taken: list[str] | None = None  # the columns of an estimator that was fitted already, in its order
    labels: Any = None  # the classes, where the estimator is given their numbers

    def transform(self, rows: Any) -> Any:
        if self.taken is not None and is_frame(rows):
            return rows[self.taken]
        if self.categories is not None and is_frame(rows):
            columns = [part for parts in self._parts(as_frame(rows)) for part in parts]
            names = self.names or [column.name for column in columns]
            rows = of_columns([column.alias(name) for column, name in zip(columns, names, strict=True)])
        if self.imputer is None or not _has_missing(rows):
            return rows
        filled = self.imputer.transform(rows.to_numpy() if is_frame(rows) else rows)
        return pl.DataFrame(filled, rows.columns, orient="row") if is_frame(rows) else filled

    def numbered(self, y: Any) -> Any:
        return y if self.labels is None else self.labels.searchsorted(y)

    def by_feature(self, importances: Floats) -> Floats:
        """Add up the importances of the columns that each feature became."""
        return importances if self.sources is None else sums(np.array(self.sources), importances)

    def _parts(self, frame: pl.DataFrame) -> list[list[pl.Series]]:
        """The columns that each feature becomes."""
        columns = self._with_levels(frame)
        places = [place for place, column in enumerate(columns) if isinstance(column.dtype, pl.Enum)]
        parts = [[] if place in places else list(_numbers(column)) for place, column in enumerate(columns)]
        if self.one_hot is None:
            for place in places:
                parts[place] = [columns[place] if self.categories == "enum" else self._codes(columns[place])]
            return parts
        indicators = iter(np.asfortranarray(self.one_hot.transform(_code_matrix(columns, places))).T)
        for place, names in zip(places, self._one_hot_levels(), strict=True):
            parts[place] = [pl.Series(next(indicators)) for _ in names]
        return parts

    def _with_levels(self, frame: pl.DataFrame) -> list[pl.Series]:
        return [
            level_texts(column).cast(pl.Enum(self.levels[column.name]), strict=False)
            if column.name in self.levels
            else column
            for column in frame.get_columns()
        ]

    def _codes(self, levels: pl.Series) -> pl.Series:
        codes = levels.to_physical()
        if self.most_levels is not None and int(codes.max() or 0) >= self.most_levels:  # type: ignore[arg-type]
            codes = codes.clip(upper_bound=self.most_levels - 1)
        return codes if self.missing_code is None else codes.cast(pl.Int32).fill_null(self.missing_code)

    def _one_hot_levels(self) -> Iterator[list[int | None]]:
        """For each category, the code behind each of its columns: -1 for null, and None for the rarer levels."""
        for codes, rare in zip(self.one_hot.categories_, self.one_hot.infrequent_categories_, strict=True):
            yield codes.tolist() if rare is None else [*np.setdiff1d(codes, rare).tolist(), None]


def fit_encoding(estimator: Any, task: Task) -> tuple[Encoding, Any]:
    """The encoding for an estimator, with the rows in it. The estimator is a copy, and is told of its categories."""
    encoding, rows = Encoding(labels=_number_labels(estimator, task)), task.x
    if takes_frame_as_it_is(estimator):
        return encoding, rows
    if is_frame(rows):
        rows = _fit_columns(encoding, estimator, task.spec, as_frame(rows))
    if not takes_nulls(estimator) and (is_frame(rows) or is_matrix(rows)):
        sample = rows if _has_missing(rows) else rows[:: len(rows) // _IMPUTER_ROWS + 1]
        imputer = SimpleImputer(keep_empty_features=True).set_output(transform="default")
        encoding.imputer = imputer.fit(sample.to_numpy() if is_frame(rows) else sample)
        rows = Encoding(imputer=imputer).transform(rows)
    return encoding, rows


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


def _fit_columns(encoding: Encoding, estimator: Any, spec: InputSpec, frame: pl.DataFrame) -> pl.DataFrame:
    steps = [(step, library) for step in first_steps(estimator) if (library := library_of(step)) is not None]
    boosted = all(library.declare is not None for _, library in steps)
    encoding.categories = "codes" if boosted else "one-hot"
    encoding.levels = {name: levels for name, levels in spec.levels.items() if spec.as_it_is and name in frame}
    columns = encoding._with_levels(frame)
    places = [place for place, column in enumerate(columns) if isinstance(column.dtype, pl.Enum)]
    if boosted:
        limits = [
            step.get_params()[library.most_levels_option] for step, library in steps if library.most_levels_option
        ]
        encoding.most_levels = min(limits, default=None)
        encoding.missing_code = next((lib.missing_code for _, lib in steps if lib.missing_code is not None), None)
    elif places:
        options = {"handle_unknown": "infrequent_if_exist", "sparse_output": False, "dtype": np.uint8}
        one_hot = OneHotEncoder(max_categories=_ONE_HOT_COLUMNS, **options).set_output(transform="default")
        encoding.one_hot = one_hot.fit(_code_matrix(columns, places))

    parts = encoding._parts(frame)
    names = [[column.name for column in part] for part in parts]
    for place, codes in zip(places, encoding._one_hot_levels() if encoding.one_hot else (), strict=False):
        words: dict[int | None, str] = {None: "other", -1: "null"}
        words.update(enumerate(spec.levels[columns[place].name]))
        names[place] = [f"{columns[place].name}={words[code]}" for code in codes]
    strict = any(library.strict_names for _, library in steps)
    plain = [name for part in names for name in part]
    encoding.names = _safe_names(plain, strict=strict)
    encoding.sources = [place for place, part in enumerate(parts) for _ in part]
    declared = [position for position, source in enumerate(encoding.sources) if boosted and source in places]
    for step, library in steps:
        _tell(step, library, dict(zip(plain, encoding.names, strict=True)), declared, len(plain))
    flat = [column for part in parts for column in part]
    return of_columns([column.alias(name) for column, name in zip(flat, encoding.names, strict=True)])


def _tell(step: Any, library: Library, safe_names: dict[str, str], categories: list[int], width: int) -> None:
    """Restate an estimator's options for the encoded columns. The user's own categories are among these."""
    options = step.get_params(deep=False)
    changes = {name: _renamed(options[name], safe_names) for name in library.column_options if name in options}
    if categories and library.declare is not None:
        changes |= {name: None for name in library.category_options if options.get(name) is not None}
        changes |= library.declare(categories, width)
    if changes := {name: value for name, value in changes.items() if value is not options.get(name)}:
        step.set_params(**changes)


def _numbers(column: pl.Series) -> Iterator[pl.Series]:
    """An embedding's elements, or any other quantity as a plain number."""
    dtype = column.dtype
    if dtype.is_float() or dtype in (pl.Int64, pl.Int32):
        yield column.cast(pl.Float32) if dtype == pl.Float16 else column
    elif isinstance(dtype, pl.Array):
        for place, part in enumerate(column.to_frame("x")["x"].arr.to_struct().struct.unnest()):
            yield from _numbers(part.alias(f"{column.name}_{place}"))
    elif dtype == pl.Boolean:
        yield column.cast(pl.UInt8)
    elif dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128):
        yield column
    elif is_quantity(scalar_dtype(dtype)) or dtype == pl.Null:
        yield (column.to_physical() if dtype.is_temporal() else column).cast(pl.Float64)
    else:
        raise ImbalanceError(f"column {column.name!r} is of type {dtype}, which this estimator cannot take")


def _code_matrix(columns: list[pl.Series], places: list[int]) -> Any:
    return np.array([columns[place].to_physical().cast(pl.Int32).fill_null(-1).to_numpy() for place in places]).T


def _has_missing(rows: Any) -> bool:
    if isinstance(rows, pl.DataFrame):
        columns = rows.get_columns()
        return any(column.has_nulls() or (column.dtype.is_float() and math.isnan(column.sum())) for column in columns)
    with np.errstate(all="ignore"):  # a sum is the quickest look, and the imputer changes nothing after a false alarm
        return is_matrix(rows) and rows.dtype.kind == "f" and bool(np.isnan(rows.sum()))


def _safe_names(names: list[str], *, strict: bool) -> list[str]:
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
