"""Checks on data inside a native expression. Each gives True or raises."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import polars as pl


def refuse(bad: pl.Expr, error: Callable[..., Exception], *facts: pl.Expr, in_every_group: bool = False) -> pl.Expr:
    """Raise `error(*facts)` wherever `bad` is true; or only if it is true `in_every_group` of `group_by` or `over`."""

    def check(findings: pl.Series) -> pl.Series:
        findings = findings.explode() if in_every_group else findings
        failed = findings.struct.field("0").fill_null(False)
        if failed.any() and (failed.all() or not in_every_group):
            raise error(*list(findings.filter(failed)[0].values())[1:])
        return failed.is_not_null()

    fields = pl.struct(fact.alias(str(number)) for number, fact in enumerate([bad, *facts]))
    # Lists come to the function for all groups at once, in either engine.
    return (fields.implode() if in_every_group else fields).map_batches(check, pl.Boolean, is_elementwise=True)


def guarded(value: pl.Expr, guards: Iterable[pl.Expr]) -> pl.Expr:
    guards = list(guards)
    return pl.when(*guards).then(value) if guards else value
