"""
Every use of Polars' plan text, and of the calls that Polars marks as unstable.

A new Polars may change any of these. A plan that is not recognised here gets the answer that is always safe.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from polars_imb._utils.columns import Schema, unused_name

_SOURCE_PREFIX = "imb."

# The whole plan must match. A column's name can add lines to a plan, but it cannot hide a step.
_ROW_WISE_STEPS = r"(?: *(?:WITH_COLUMNS:\n *\[.*\]|SELECT \[.*\]|UNNEST by:\[.*\]|simple π .*) *\n)*"
_SLICED_PARQUET = re.compile(
    _ROW_WISE_STEPS + r" *Parquet SCAN \[(?P<paths>.*)\]\n *PROJECT .*\n *SLICE: Positive .*"
    r"(?:\n *(?:ROW_INDEX|ESTIMATED ROWS): .*)*"
)
_SLICED_FRAME = re.compile(_ROW_WISE_STEPS + r" *DF \[.*")


def is_row_wise_scan(query: pl.LazyFrame) -> bool:
    """Whether a query is a Parquet scan with only row-wise steps, so that its slices are its rows, once each."""
    plan = query.slice(1, 1).explain()
    if not _SLICED_PARQUET.fullmatch(plan) or "python_udf" in plan:
        return False
    return plan != query.slice(2, 1).explain()  # or else the scan's slice is the user's, and not ours


def local_files(scan: pl.LazyFrame) -> list[str] | None:
    """The files of a row-wise scan: none if they are in object storage, and None if Polars does not say."""
    plan = _SLICED_PARQUET.fullmatch(scan.slice(1, 1).explain())
    if plan is None:
        return None
    if re.match(r"(?!file:)\w+://", plan["paths"]):
        return []  # a visit would fetch their footers while it holds the GIL
    try:
        visitor = scan._ldf.visit()
        while inputs := visitor.get_inputs():
            visitor.set_node(inputs[0])
        return [str(path) for path in visitor.view_current_node().paths]
    except (AttributeError, NotImplementedError):
        return None


def is_row_wise(expression: pl.Expr, schema: Schema) -> bool:
    """Polars moves a slice ahead of an expression only if each row decides its own value."""
    rows = pl.LazyFrame(schema=schema).with_columns(expression.alias(unused_name("value", schema)))
    plan = rows.slice(1, 1).explain()
    for name in schema:
        plan = plan.replace(f'"{name}"', "column")  # a name may have a line break
    return bool(_SLICED_FRAME.fullmatch(plan))


def io_source(name: str, source: Callable[..., Iterator[pl.DataFrame]], schema: Schema) -> pl.LazyFrame:
    return register_io_source(source, schema=schema, is_pure=True, explain_name=_SOURCE_PREFIX + name)


def count_io_sources(query: pl.LazyFrame) -> int:
    """How many of this package's sources a query reads. A wrong count can only make a source wait longer."""
    return query.explain(optimized=False).count(f"PYTHON[{_SOURCE_PREFIX}")


def collect_batches(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return query.collect_batches()


def holds_objects(folder: str, storage_options: dict[str, Any] | None) -> bool:
    """Whether a folder in object storage has any object that is not empty. Its name is never read as a pattern."""
    lines = pl.scan_lines(f"{folder}/", glob=False, storage_options=storage_options)
    try:
        return bool(lines.head(1).select(pl.len()).collect().item())
    except pl.exceptions.InvalidOperationError:  # it has objects of several kinds
        return True


def with_dtypes(inputs: Sequence[pl.Expr], build: Callable[[list[tuple[pl.Expr, pl.DataType]]], pl.Expr]) -> pl.Expr:
    """Build an expression once the query knows the dtypes of its inputs."""
    return pl.pipe_with_dtype(inputs, build)
