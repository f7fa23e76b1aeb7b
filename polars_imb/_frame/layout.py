"""The part that each column plays in a call, settled from the schema alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import polars as pl

from polars_imb._columns import Columns, Schema, group_keys, is_categorical, label_dtype, selected
from polars_imb._errors import ImbalanceError, listing
from polars_imb._neighbors.space import Distance, Scale

ORIGIN, ROW, NEIGHBOR = PROVENANCE = ("imb_origin", "imb_row", "imb_neighbor")
ORIGINS = pl.Enum(["original", "copy", "synthetic"])


@dataclass(frozen=True)
class Geometry:
    """The user's choice of features, and of how to measure between them."""

    features: Columns | None
    scale: Scale = None
    metric: Distance = "euclidean"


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


class Layout:
    def __init__(
        self,
        schema: Schema,
        target: str,
        by: Columns | None,
        geometry: Geometry | None = None,
        *,
        provenance: bool = False,
        grade: tuple[str, pl.Enum] | None = None,
    ) -> None:
        label_dtype(schema, target)
        self.schema, self.target, self.by = schema, target, group_keys(schema, by, target)
        self.geometry = geometry or Geometry(None)
        self.begins_provenance = provenance and _lacks_provenance(schema)
        self.grade = grade
        self.output = dict(schema)
        if self.begins_provenance:
            self.output |= pl.Schema({ORIGIN: ORIGINS, ROW: pl.get_index_type(), NEIGHBOR: pl.get_index_type()})
        if grade:
            self.output[grade[0]] = grade[1]
        self._keys = {name: f"c{number}" for number, name in enumerate(self.output)}
        self.numeric: list[Feature] = []
        self.categorical: list[Feature] = []
        if geometry:
            self._choose_features(geometry)

    def key(self, name: str) -> str:
        """The name that a column goes by inside this package."""
        return self._keys[name]

    @property
    def strata_keys(self) -> list[str]:
        return [self.key(name) for name in (*self.by, self.target)]

    @property
    def feature_keys(self) -> list[str]:
        return [feature.key for feature in (*self.numeric, *self.categorical)]

    def _choose_features(self, geometry: Geometry) -> None:
        everything = dict.fromkeys(self.schema, False)
        chosen = everything if geometry.features is None else selected(self.schema, geometry.features)
        for name, dtype in self.schema.items():
            if name not in chosen or not self._usable(name, dtype, named=chosen[name]):
                continue
            feature = Feature(name, self.key(name), _scalar(dtype), dtype.shape if isinstance(dtype, pl.Array) else ())
            if is_categorical(dtype) or (geometry.metric == "vdm" and dtype == pl.Boolean):
                self.categorical.append(feature)
            else:
                self.numeric.append(feature)
        if not self.feature_keys:
            raise ImbalanceError(
                f"no feature column is left beside {listing([self.target, *self.by])}; "
                "`features` must select a numeric, temporal, boolean or categorical column"
            )
        if geometry.metric == "vdm" and self.numeric:
            raise ImbalanceError(
                f"metric 'vdm' takes categorical features only, not {listing(f.name for f in self.numeric)}; "
                "cast them to String, or leave them out of `features`"
            )

    def _usable(self, name: str, dtype: pl.DataType, *, named: bool) -> bool:
        if name == self.target or name in self.by or name in PROVENANCE:
            problem = "it is the target, a group key or provenance"
        elif name.startswith("imb_") and not named:
            return False
        elif isinstance(dtype, pl.List) and dtype.inner.is_numeric():
            raise ImbalanceError(
                f"column {name!r} is a {dtype}, whose rows may differ in length; give it a fixed width with "
                "`.list.to_array(width)`, or leave it out of `features`"
            )
        elif is_categorical(dtype) or (_is_quantity(_scalar(dtype)) and getattr(dtype, "size", 1) > 0):
            return True
        else:
            problem = f"there is no distance between values of type {dtype}"
        if named:
            raise ImbalanceError(f"column {name!r} cannot be a feature: {problem}; leave it out of `features`")
        return False


def _scalar(dtype: pl.DataType) -> pl.DataType:
    while isinstance(dtype, pl.Array):
        dtype = dtype.inner if isinstance(dtype.inner, pl.DataType) else dtype.inner()
    return dtype


def _is_quantity(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean


def _lacks_provenance(schema: Schema) -> bool:
    present = [name for name in PROVENANCE if name in schema]
    if 0 < len(present) < len(PROVENANCE):
        raise ImbalanceError(
            f"the frame has {listing(present)} but not all of {listing(PROVENANCE)}; "
            "drop or rename what is left of them to begin provenance afresh"
        )
    return not present
