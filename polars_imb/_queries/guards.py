"""Checks on data inside a native expression. Each gives True or raises."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import polars as pl


def refuse(bad: pl.Expr, error: Callable[..., Exception], *facts: pl.Expr) -> pl.Expr:
    """Raise `error(*facts)` wherever `bad` is true."""

    def check(findings: pl.Series) -> pl.Series:
        failed = findings.struct.field("0").fill_null(False)
        if failed.any():
            raise error(*list(findings.filter(failed)[0].values())[1:])
        return ~failed

    fields = [fact.alias(str(number)) for number, fact in enumerate([bad, *facts])]
    return pl.struct(fields).map_batches(check, pl.Boolean, is_elementwise=True)


def guarded(value: pl.Expr, guards: Iterable[pl.Expr]) -> pl.Expr:
    guards = list(guards)
    return pl.when(*guards).then(value) if guards else value
