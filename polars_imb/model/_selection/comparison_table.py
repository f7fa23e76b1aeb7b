"""From each method's decisions in each fold to the table that `compare` gives."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.ranking import class_score_metrics
from polars_imb._queries.rates import LOWER_IS_BETTER
from polars_imb._queries.tables import as_series
from polars_imb._utils.arrays import Floats, sums
from polars_imb._utils.errors import plural
from polars_imb.model._selection.candidates import BASELINE
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes
from polars_imb.model._selection.trials import Trial, held_out_rows, held_out_scores

_POOLED_SHARE = 0.2  # If fewer of the folds have two classes, as in leave-one-out, all their rows are pooled.


def comparison_schema(options: Options, *, per_fold: bool) -> pl.Schema:
    diffs = [f"{name}_{part}" for name in _metrics(options) for part in ("diff", "diff_std") if not per_fold]
    figures = dict.fromkeys([*_metrics(options), "seconds", *diffs], pl.Float64())
    fold = {"fold": pl.UInt32()} if per_fold else {}
    texts = {"error": pl.String(), "note": pl.String()}
    return pl.Schema({"method": pl.String(), "recommended": pl.Boolean(), **fold, **figures, **texts})


def by_fold(options: Options, trials: list[Trial], outcomes: Outcomes, metrics: Sequence[str] = ()) -> pl.DataFrame:
    """A line for each fold, of means over the classes. A class that a fold lacks counts as in the other folds."""
    if sum(outcomes[trial.fold.test].has_two_classes for trial in trials) < _POOLED_SHARE * len(trials):
        trials = [_pooled(trials)]
    each, columns = [_figures(options, trial, outcomes[trial.fold.test]) for trial in trials], {}
    for metric in dict.fromkeys([*_metrics(options), *metrics, "seconds"]):
        lines = [figures.get(metric, []) for figures in each]
        values = np.array([line or [math.nan] * max(1, *map(len, lines)) for line in lines])
        known = ~np.isnan(values)
        values, known = values[:, known.any(axis=0)], known[:, known.any(axis=0)]
        filled = np.where(known, values, np.nansum(values, axis=0) / known.sum(axis=0))
        columns[metric] = np.where(known.any(axis=1), filled.sum(axis=1) / max(1, known.shape[1]), np.nan)
    if "cost" in columns:  # It is given as a total for all rows.
        columns["cost"] *= len(outcomes) * len(trials) / sum(len(trial.fold.test) for trial in trials)
    return pl.DataFrame(as_series(columns))


def comparison_table(
    options: Options, methods: Mapping[str, pl.DataFrame | Exception], *, per_fold: bool
) -> pl.DataFrame:
    """Each method has its figures `by_fold`, or else an error."""
    tables = {name: figures for name, figures in methods.items() if isinstance(figures, pl.DataFrame)}
    baseline, rows = tables[BASELINE], []
    best = _recommended(options, {name: table for name, table in tables.items() if table.height == baseline.height})
    for name, figures in methods.items():
        row: dict[str, Any] = {"method": name, "recommended": name == best}
        if isinstance(figures, Exception):
            rows.append(row | {"error": f"{type(figures).__name__}: {figures}"})
            continue
        if name == "none" and options.objective.limits.given:
            row["note"] = f"ignores {options.objective.limits}"
        if figures.height < baseline.height:
            row["note"] = f"dropped after {plural(figures.height, 'fold')}, as it was clearly behind"
        lines = figures.with_row_index("fold").to_dicts() if per_fold else [_means(options, figures, baseline)]
        rows += [row | line for line in lines]
    return pl.DataFrame(rows, comparison_schema(options, per_fold=per_fold))


def expected_figures(options: Options, trials: list[Trial], outcomes: Outcomes) -> dict[str, float]:
    """Those of all held-out rows together, as a mean over small folds would be too high."""
    pooled = _pooled([trial for trial in trials if trial.predicted is not None] or trials)
    rates = ["recall", "precision", *["flag_rate"] * (outcomes.positive is not None)]
    held_out = outcomes[pooled.fold.test]
    figures = by_fold(options, [pooled], outcomes, rates).row(0, named=True)
    if figures.get("cost") is not None:
        figures["cost"] /= outcomes.mass.sum()
    if pooled.predicted is not None and held_out.rests_on_few_heavy_rows(pooled.predicted == outcomes.positive):
        figures |= dict.fromkeys(("precision", "flag_rate", "f1", "fbeta", "mcc", "cost"))
    if held_out.rests_on_few_heavy_rows(held_out.codes == outcomes.positive):
        figures["average_precision"] = None
    names = [name for name in dict.fromkeys([options.metric, *rates, "average_precision"]) if figures[name] is not None]
    return {"cost_per_row" if name == "cost" else name: figures[name] for name in names}


def _metrics(options: Options) -> list[str]:
    limited = ["precision", "recall", "flag_rate"] if options.objective.limits.given else []
    return list(dict.fromkeys(["balanced_accuracy", "average_precision", "brier", options.metric, *limited]))


def _means(options: Options, figures: pl.DataFrame, baseline: pl.DataFrame) -> dict[str, Any]:
    """A method that was dropped is taken to stay as far from the baseline as it was."""
    means: dict[str, Any] = figures.mean().row(0, named=True)
    for metric in _metrics(options):
        paired = figures[metric] - baseline[metric].head(figures.height)
        means |= {f"{metric}_diff": paired.mean(), f"{metric}_diff_std": paired.std()}
        if figures.height < baseline.height and paired.count():
            means[metric] = (baseline[metric] + paired.mean()).mean()
    return means


def _figures(options: Options, trial: Trial, outcomes: Outcomes) -> dict[str, list[float]]:
    """Some metrics are for each class. Those that need two classes are missing without."""
    found = {"seconds": [trial.seconds]}
    if trial.scores.kind != "votes":
        counted = range(len(outcomes.classes)) if outcomes.positive is None else [outcomes.positive]
        columns = [(trial.scores.values[:, code], outcomes.codes == code) for code in counted]
        ranked = class_score_metrics(columns, outcomes.weights)
        found |= {name: [getattr(one, name) for one in ranked] for name in ("average_precision", "roc_auc")}
        if trial.scores.kind == "probabilities":
            found |= {name: [sum(getattr(one, name) for one in ranked)] for name in ("brier", "log_loss")}
    if trial.predicted is None:
        return found
    if outcomes.costs is not None:
        found["cost"] = [float(outcomes.costs.charged(outcomes.codes, trial.predicted) @ outcomes.mass)]
    if outcomes.mass.any():
        found["flag_rate"] = [float(np.average(trial.predicted == outcomes.positive, weights=outcomes.weights))]
    if outcomes.has_two_classes:
        found |= {name: [value] for name, value in outcomes.metrics(trial.predicted, options.objective.beta).items()}
        right = sums(outcomes.codes, outcomes.mass * (trial.predicted == outcomes.codes), len(outcomes.classes))
        with np.errstate(invalid="ignore"):
            found["balanced_accuracy"] = (right / sums(outcomes.codes, outcomes.weights, len(right))).tolist()
    return found


def _recommended(options: Options, tables: dict[str, pl.DataFrame]) -> str:
    """The baseline, unless others beat it by more than a standard error: then the best of those."""
    metric = options.metric
    sign = -1 if metric in LOWER_IS_BETTER else 1
    names = [name for name in tables if name != "none" or not options.objective.limits.given]
    paired = {name: (tables[name][metric] - tables[BASELINE][metric]).drop_nulls() for name in names}
    gains = {name: sign * values.to_numpy() for name, values in paired.items()}
    ahead = [name for name in gains if _beyond_standard_error(gains[name])]
    return max(ahead, key=lambda name: gains[name].mean(), default=BASELINE)


def _pooled(trials: list[Trial]) -> Trial:
    fold = trials[0].fold._replace(test=held_out_rows(trials))
    decided = [trial.predicted for trial in trials if trial.predicted is not None]
    predicted = np.concatenate(decided) if len(decided) == len(trials) else None
    return Trial(fold, held_out_scores(trials), predicted, float(np.mean([trial.seconds for trial in trials])))


def _beyond_standard_error(gains: Floats) -> bool:
    return len(gains) > 1 and bool(gains.mean() > gains.std(ddof=1) / math.sqrt(len(gains)) + 1e-12)
