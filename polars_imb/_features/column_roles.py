"""
The part that each column plays in a call, settled from the schema alone.

From here on columns go by keys (see `ColumnRoles.key`), so a user's column name is never parsed.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import polars as pl

from polars_imb._features.selection import PROVENANCE, assign_roles, no_features, scalar_dtype
from polars_imb._utils.columns import Columns, Schema, group_keys, label_dtype
from polars_imb._utils.errors import ImbalanceError, listing

ORIGIN, ROW, NEIGHBOR = PROVENANCE
ORIGINS = pl.Enum(["original", "copy", "synthetic"])
WEIGHT = "imb_weight"

Scale: TypeAlias = Literal["standard", "minmax"] | None
DistanceName: TypeAlias = Literal["euclidean", "manhattan", "chebyshev", "cosine", "mahalanobis", "vdm"]
CategoryRule: TypeAlias = Literal["nearest", "vote"]


@dataclass(frozen=True)
class FeatureOptions:
    """The user's choice of features, and of how to measure between them."""

    features: Columns | None
    categorical: Columns | None = None
    scale: Scale = None
    metric: DistanceName = "euclidean"
    categories: CategoryRule | None = None
    clip: bool = True


@dataclass(frozen=True)
class Feature:
    name: str
    key: str
    scalar: pl.DataType  # of an Array, the innermost dtype
    shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def flat(self, column: pl.Series) -> pl.Series:
        """The column's scalars, row after row, with nulls for those of a null Array."""
        if not self.shape:
            return column
        flat = column.reshape((-1,))
        return flat.set(pl.Series(column.is_null().to_numpy().repeat(self.width)), None) if column.has_nulls() else flat


class ColumnRoles:
    def __init__(
        self,
        schema: Schema,
        target: str,
        by: Columns | None,
        options: FeatureOptions | None = None,
        *,
        provenance: bool = False,
        added_column: pl.Series | None = None,
        reweighs: bool = False,
        weights: bool = False,
        derived: bool = False,
    ) -> None:
        """Classes are `derived` from a target that is not itself one label to a row."""
        if not derived:
            label_dtype(schema, target)
        self.derived = derived
        self.schema, self.target, self.by = schema, target, group_keys(schema, by, target)
        self.options = options or FeatureOptions(None)
        self.begins_provenance = provenance and _lacks_provenance(schema)
        self.added_column = added_column  # with the name that it gets, and each value that it can have
        self.output = dict(schema)
        self.reweighs = weights or (reweighs and WEIGHT in schema)
        if self.reweighs:
            self.output[WEIGHT] = _weight_dtype(schema.get(WEIGHT, pl.Float64()))
        if self.begins_provenance:
            self.output |= pl.Schema({ORIGIN: ORIGINS, ROW: pl.get_index_type(), NEIGHBOR: pl.get_index_type()})
        if added_column is not None:
            self.output[added_column.name] = added_column.dtype
        self._keys = {name: f"c{number}" for number, name in enumerate(self.output)}
        self.numeric: list[Feature] = []
        self.categorical: list[Feature] = []
        if options:
            self._choose_features(options)
            self.options = replace(options, features=None, categorical=None)  # which need not pickle

    def key(self, name: str) -> str:
        """The name that a column goes by inside this package."""
        return self._keys[name]

    @property
    def input_keys(self) -> list[str]:
        return [self.key(name) for name in self.schema]

    @property
    def class_key(self) -> str:
        return "class" if self.derived else self.key(self.target)

    @property
    def table_keys(self) -> list[str]:
        """The input's, and that of any derived classes."""
        return [*self.input_keys, self.class_key] if self.derived else self.input_keys

    @property
    def output_keys(self) -> list[str]:
        return list(self._keys.values())

    @property
    def width(self) -> int:
        """The numbers and categories in a row."""
        return sum(feature.width for feature in self.numeric) + len(self.categorical)

    @property
    def strata_keys(self) -> list[str]:
        return [*map(self.key, self.by), self.class_key]

    @property
    def feature_keys(self) -> list[str]:
        return [feature.key for feature in (*self.numeric, *self.categorical)]

    @property
    def votes(self) -> bool:
        """Whether a new row's categories are voted on, and not the nearer parent's."""
        return self.options.categories == "vote" or (self.options.categories is None and not self.numeric)

    def _choose_features(self, options: FeatureOptions) -> None:
        roles = assign_roles(self.schema, self.target, self.by, options.features, options.categorical)
        for name, dtype in self.schema.items():
            if roles[name] not in ("number", "category"):
                continue
            shape = dtype.shape if isinstance(dtype, pl.Array) else ()
            feature = Feature(name, self.key(name), scalar_dtype(dtype), shape)
            if roles[name] == "category" or (options.metric == "vdm" and dtype == pl.Boolean):
                self.categorical.append(feature)
            else:
                self.numeric.append(feature)
        if not self.feature_keys:
            raise no_features([self.target, *self.by], [name for name in roles if roles[name] == "identifier"])
        if options.metric == "vdm" and self.numeric:
            raise ImbalanceError(
                f"metric 'vdm' takes categorical features only, not {listing(f.name for f in self.numeric)}; "
                "name them in `categorical`, or leave them out of `features`"
            )


def _weight_dtype(given: pl.DataType) -> pl.DataType:
    if not given.is_numeric():
        raise ImbalanceError(f"column {WEIGHT!r} is of type {given}, and row weights must be numbers")
    return given if given in (pl.Float32, pl.Float64) else pl.Float64()


def _lacks_provenance(schema: Schema) -> bool:
    present = [name for name in PROVENANCE if name in schema]
    if 0 < len(present) < len(PROVENANCE):
        raise ImbalanceError(
            f"the frame has {listing(present)} but not all of {listing(PROVENANCE)}; "
            "drop or rename what is left of them to begin provenance afresh"
        )
    return not present
