"""Which columns are measured, and as what: decided from names and dtypes alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import polars as pl

from polars_imb._utils.columns import Columns, Schema, is_categorical, is_identifier, selected
from polars_imb._utils.errors import ImbalanceError, listing

Role: TypeAlias = Literal["target", "number", "category", "identifier", "carried"]

PROVENANCE = ("imb_origin", "imb_row", "imb_neighbor")


def assign_roles(
    schema: Schema, target: str, by: Sequence[str], features: Columns | None, categorical: Columns | None
) -> dict[str, Role]:
    """The role of every column, in the order of the schema."""
    codes = selected(schema, categorical)
    chosen = candidate_features(schema, features, [target, *by], [name for name in codes if codes[name]])
    roles: dict[str, Role] = {}
    for name, dtype in schema.items():
        if codes.get(name) and (name == target or dtype.is_nested()):
            raise ImbalanceError(f"column {name!r} is the target or is nested, so it cannot be in `categorical`")
        if name == target:
            roles[name] = "target"
        elif name not in chosen:
            roles[name] = "identifier" if is_identifier(name, dtype) and not codes.get(name) else "carried"
        elif is_categorical(dtype) or (name in codes and is_quantity(dtype)):
            roles[name] = "category"
        else:
            roles[name] = "number" if _is_measurable(name, dtype, named=chosen[name]) else "carried"
    return roles


def candidate_features(
    schema: Schema, features: Columns | None, reserved: Sequence[str], codes: Sequence[str] = ()
) -> dict[str, bool]:
    """The columns that may be features, and whether each was named outright. Named `codes` are never identifiers."""
    chosen = dict.fromkeys(schema, False) if features is None else selected(schema, features)
    excluded = {*reserved, *PROVENANCE}
    if leaks := [name for name, named in chosen.items() if named and name in excluded]:
        raise _not_a_feature(leaks[0], "it is the target, a group key or provenance")
    excluded |= {name for name in chosen if name.startswith("imb_")}
    excluded |= {name for name in chosen if is_identifier(name, schema[name]) and name not in codes}
    return {name: named for name, named in chosen.items() if named or name not in excluded}


def no_features(reserved: Sequence[str], identifiers: Sequence[str]) -> ImbalanceError:
    hint = f", and name any identifier that should count ({listing(identifiers)})" if identifiers else ""
    return ImbalanceError(
        f"no feature column is left beside {listing(reserved)}; "
        f"`features` must select a numeric, temporal, boolean or categorical column{hint}"
    )


def scalar_dtype(dtype: pl.DataType) -> pl.DataType:
    """The dtype itself or, of an Array, the innermost one."""
    while isinstance(dtype, pl.Array):
        dtype = dtype.inner if isinstance(dtype.inner, pl.DataType) else dtype.inner()
    return dtype


def _is_measurable(name: str, dtype: pl.DataType, *, named: bool) -> bool:
    if isinstance(dtype, pl.List) and dtype.inner.is_numeric():
        raise ImbalanceError(
            f"column {name!r} is a {dtype}, whose rows may differ in length; give it a fixed width with "
            "`.list.to_array(width)`, or leave it out of `features`"
        )
    measurable = is_quantity(scalar_dtype(dtype)) and getattr(dtype, "size", 1) > 0
    if named and not measurable:
        raise _not_a_feature(name, f"there is no distance between values of type {dtype}")
    return measurable


def is_quantity(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean


def _not_a_feature(name: str, problem: str) -> ImbalanceError:
    return ImbalanceError(f"column {name!r} cannot be a feature: {problem}; leave it out of `features`")
