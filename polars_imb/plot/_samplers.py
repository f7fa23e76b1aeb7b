"""A grid of scatter plots that shows what each sampler does."""

from __future__ import annotations

import warnings

import altair as alt
import numpy as np
import polars as pl

from polars_imb._features.column_roles import ORIGIN, ROW, ColumnRoles, FeatureOptions
from polars_imb._features.selection import PROVENANCE
from polars_imb._namespace.docs import documented
from polars_imb._namespace.samplers import SAMPLERS, run_sampler
from polars_imb._queries.counts import class_counts
from polars_imb._queries.tables import collected
from polars_imb._utils.columns import Columns, Frame, col, dtype_of
from polars_imb._utils.errors import ImbalanceError, ImbalanceWarning
from polars_imb._utils.validation import check_int, resolve_seed
from polars_imb.model._balancing.chains import Methods, checked_links, named, seeded_links, with_defaults
from polars_imb.model._balancing.sampler import Sampler
from polars_imb.plot._projection import principal_components
from polars_imb.plot._style import as_text, check_classes, colours

_STATES = ["kept", "removed", "new"]
_CROSS = "M-1,-.12H-.12V-1H.12V-.12H1V.12H.12V1H-.12V.12H-1Z"  # filled, as a legend draws no outlines


@documented
def samplers(
    frame: Frame,
    target: str,
    x: str | None = None,
    y: str | None = None,
    *,
    methods: Methods | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    max_rows: int = 500,
    columns: int = 3,
    seed: int | None = None,
) -> alt.ConcatChart:
    """
    Draw the input and then each sampler's result, with removed rows pale and new rows as crosses.

    Parameters
    ----------
    x
        The column for the horizontal axis. Without `x` and `y`, the axes are the first two principal components.
    y
        The column for the vertical axis.
    methods
        As for `compare`. By default every sampler.
    max_rows
        A larger frame is sampled down to about this many rows before it is resampled, 2,000 at most.
        Small classes lose fewer rows, so that they stay visible.
    columns
        The panels in a row of the grid.

    Examples
    --------
    >>> chart = payments.imb.plot.samplers("fraud", methods=["smote", "tomek_links"], seed=0)
    """
    frame = frame.lazy().drop(PROVENANCE, strict=False)
    roles = ColumnRoles(frame.collect_schema(), target, None, FeatureOptions(features, categorical))
    axes = _axes(roles, x, y)
    given = named(list(SAMPLERS) if methods is None else methods, taken=["input"])
    chains = {name: checked_links(chain) for name, chain in given.items()}
    if others := [link for chain in chains.values() for link in chain if not isinstance(link, Sampler)]:
        raise TypeError(f"the chart needs provenance, so a method must be a name or a `Sampler`, got {others[0]!r}")
    rng, most = np.random.default_rng(resolve_seed(seed)), min(check_int("max_rows", max_rows), 2000)
    rows, labels, total = _thinned(frame, target, most, int(rng.integers(2**63)))

    # The input's rows come first, and then the new rows that each panel shows.
    drawn, panels = [rows], [("input", f"{rows.height:,} rows", np.arange(rows.height), 0)]
    for name, chain in chains.items():
        result, note = _resampled(
            rows, target, with_defaults(seeded_links(chain, rng), features=features, categorical=categorical)
        )
        kept, new = result.filter(pl.col(ORIGIN) == "original"), result.filter(pl.col(ORIGIN) != "original")
        drawn.append(new.drop(PROVENANCE).gather_every(new.height // (most + 1) + 1))
        summary = f"{new.height:,} new, {rows.height - kept.height:,} removed{note}"
        panels.append((name, summary, kept[ROW].to_numpy(), drawn[-1].height))
    every = pl.concat(drawn)
    places = every.select(x=col(axes[0]), y=col(axes[1])) if axes else principal_components(every, rows.height, roles)
    points = places.hstack(every.select(label=as_text(col(target))))

    base, charts, start = _scatter(target, labels, axes or ["component 1", "component 2"]), [], rows.height
    for name, summary, kept_rows, added in panels:
        state = np.full(rows.height + added, "removed")
        state[kept_rows], state[rows.height :] = "kept", "new"
        data = pl.concat([points.head(rows.height), points.slice(start, added)]).with_columns(state=state)
        charts.append(base.properties(data=_layered(data, labels), title=alt.Title(name, subtitle=summary)))
        start += added
    note = f"Thinned from {total:,} rows to {rows.height:,} before resampling" if rows.height < total else ""
    shared = alt.Resolve(scale=alt.ScaleResolveMap(x="shared", y="shared"))
    return alt.ConcatChart(concat=charts, columns=check_int("columns", columns), title=note, resolve=shared)


def _axes(roles: ColumnRoles, x: str | None, y: str | None) -> list[str]:
    names = [name for name in (x, y) if name is not None]
    if len(names) == 1:
        raise ImbalanceError("name both `x` and `y`, or neither")
    for name in names:
        if not (dtype := dtype_of(roles.schema, name)).is_numeric():
            raise ImbalanceError(f"column {name!r} is of type {dtype}, and an axis must be numeric; cast it first")
    return names


def _thinned(frame: pl.LazyFrame, target: str, most: int, seed: int) -> tuple[pl.DataFrame, list[str], int]:
    """The rows to draw, their classes as text from the largest down, and the number of rows there were."""
    table = collected(class_counts(frame, target)).drop_nulls("class")
    check_classes(target, table.height)
    total, floor = int(table["count"].sum()), max(1, most // max(10, 2 * table.height))
    counts = {
        label: min(count, max(floor, count * most // total)) for label, count in table.select("class", "count").rows()
    }
    rows = run_sampler(frame, "random_under", target, counts=counts, seed=seed).lazy().collect()
    return rows, table["class"].cast(pl.String).to_list(), total


def _resampled(rows: pl.DataFrame, target: str, chain: list[Sampler]) -> tuple[pl.DataFrame, str]:
    """A chain's result, and a remark for the panel in place of any warning."""
    result: Frame = rows
    with warnings.catch_warnings(record=True, action="always", category=ImbalanceWarning) as caught:
        for link in chain:
            result = link.apply(result, target, provenance=True)
    fell_back = any(issubclass(warning.category, ImbalanceWarning) for warning in caught)
    return result.lazy().collect(), " (with a fallback)" * fell_back


def _layered(data: pl.DataFrame, labels: list[str]) -> pl.DataFrame:
    """Put removed rows at the back, and the rarest classes' own rows at the front."""
    rarity = pl.col("label").cast(pl.Enum(labels))
    return data.cast({"x": pl.Float64, "y": pl.Float64}).sort(
        pl.col("state") != "removed", rarity, pl.col("state") == "kept"
    )


def _scatter(target: str, labels: list[str], axes: list[str]) -> alt.Chart:
    def by_state(values: list[str] | list[float]) -> alt.Scale:
        return alt.Scale(type="ordinal", domain=_STATES, range=values)

    free = alt.Scale(zero=False, nice=False, padding=6)
    chart: alt.Chart = (
        alt.Chart(width=210, height=170)
        .mark_point(filled=True)
        .encode(
            alt.X("x:Q", title=axes[0], scale=free).axis(grid=False, tickCount=4, titleFontWeight="normal"),
            alt.Y("y:Q", title=axes[1], scale=free).axis(grid=False, tickCount=4, titleFontWeight="normal"),
            alt.Color("label:N", title=target, scale=colours(labels)).legend(symbolOpacity=1, symbolSize=80),
            alt.Shape("state:N", title="rows", scale=by_state(["circle", "circle", _CROSS])).legend(
                symbolFillColor="black"
            ),
            alt.Opacity("state:N", title="rows", scale=by_state([0.95, 0.15, 0.7])),
            alt.Size("state:N", title="rows", scale=by_state([20.0, 20.0, 64.0])),
        )
    )
    return chart
