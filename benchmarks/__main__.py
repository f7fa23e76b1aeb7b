"""
Time polars_imb against baselines in the same run, and print Markdown tables.

  real        five samplers on real tables, against imbalanced-learn (needs --data)
  smote       SMOTE on those, as a first search and through `Sampler` (needs --data)
  text        samplers on real embeddings and TF-IDF (needs --data, and downloads a model once)
  core        the first nine samplers, with a 1% minority
  catalogue   the other samplers
  thresholds  the best F1 threshold, against scikit-learn
  shapes      the first nine on other kinds of data
  search      the neighbour search alone, against cKDTree, pykdtree, FAISS and intelex (more with --data)
  backends    the compiled search on timestamps, missing-value codes and outliers, against our other backends
  calls       every other call through each interface, against scikit-learn, imbalanced-learn or NumPy
  classes     weighted metrics, as the classes grow
  interfaces  lazy frames and scikit-learn objects, against eager frames (needs --data)
  ensembles   fitting the ensembles, against imbalanced-learn
  ranking     their ROC AUC on real tables, beside imbalanced-learn's (needs --data)
  sparse      the samplers that search a sparse matrix, against imbalanced-learn
  batches     balanced_batches, against a plain gather
  targets     numeric and multilabel targets, against smogn, denseweight and iterative-stratification
  study       what helps a model, over small public data sets (about 6 minutes)
  automl      `TunedClassifier()` on those sets, beside FLAML at the same seconds
  weights     on four large tables, a model of under-sampled rows with and without their weights (needs --data)
  fitting     `TunedClassifier` and `compare` on those, in plain fits (needs --data)
  predicting  one row and a million, against the bare estimator (needs --data)
  default     the default model on raw tables, beside a release and three peers (needs --data and --release)
  choosing    the same on the splits that its defaults were chosen by
  model-speed its time to fit and to score, beside that release (needs --data and --release)
  two-fits    two fits at once, against one (needs --data and --release)
  model-calls every way to score kick with it (needs --data)
  max-rows    fitting a file that is larger than memory (Linux)
  sample-cost the ranking that is lost by `max_rows` (needs --data)
  budgets     how much of an alert budget a blend uses, with and without its correction
  intervals   how often each interval covers the truth (about 15 minutes)
  judging     gains, bands, paired intervals and sets of labels, against the usual code
  guarantees  the recall under a guaranteed precision, beside MAPIE (needs --data)
  emotions    thresholds and sets for the 28 labels of goemotions (needs --data)
  scoring     with_predictions from file to file, against the model alone (Linux)
  prevalence  under label shift, beside QuaPy (needs --data)
  months      prevalence and drift on flights, month by month (needs --data)
  release     against another checkout of this project (needs --release and --data)
  groups      the same for thresholds, metrics and weights in many small groups (needs --release)
  large-file  the same for SMOTE on a Parquet file (needs --release)
  growth      our time and memory with ten times the rows (Linux)
  files       Parquet to Parquet, with peak memory (Linux)
  partitions  the same through polars_imb.distributed, on local threads (Linux)
  workers     one and two Dask workers, against local threads (Linux)
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import (
    backends,
    budgets,
    calls,
    chart,
    cluster,
    default_model,
    files,
    growth,
    interfaces,
    intervals,
    judging,
    large_tables,
    max_rows,
    model_speed,
    models,
    raw_tables,
    real,
    release,
    samplers,
    search,
    shipping,
    smote,
    study,
    targets,
    text,
    thresholds,
)
from benchmarks.timing import Result
from polars_imb import ImbalanceWarning

SUITES: dict[str, Callable[[argparse.Namespace], Iterable[Result | str]]] = {
    "real": lambda args: real.run(args.data, args.only),
    "smote": lambda args: smote.run(args.data, args.only),
    "text": lambda args: text.run(args.data, args.only),
    "core": lambda args: samplers.run(samplers.CORE, args.only),
    "catalogue": lambda args: samplers.run(samplers.CATALOGUE, args.only),
    "thresholds": lambda _: thresholds.run(),
    "shapes": lambda args: samplers.run(samplers.other_shapes(), args.only),
    "search": lambda args: search.run(args.data, args.only),
    "backends": lambda _: backends.run(),
    "calls": lambda args: calls.run(args.only, args.sizes),
    "classes": lambda _: calls.by_classes(),
    "interfaces": lambda args: interfaces.run(args.data),
    "release": lambda args: release.run(args.release, args.data, args.only),
    "groups": lambda args: release.small_groups(args.release, args.only),
    "large-file": lambda args: release.large_file(args.release, args.rows),
    "growth": lambda args: growth.run(args.only),
    "files": lambda args: files.run(args.rows, args.row_group, args.only),
    "partitions": lambda args: cluster.partitions(args.rows, args.only),
    "study": lambda args: study.run(args.only),
    "automl": lambda args: study.beside_flaml(args.only),
    "choosing": lambda args: default_model.run(args.data, args.release, raw_tables.CHOOSING_SPLITS, args.only),
    "default": lambda args: default_model.run(args.data, args.release, raw_tables.FRESH_SPLITS, args.only),
    "budgets": lambda _: budgets.run(),
    "intervals": lambda args: intervals.run(args.only),
    "judging": lambda _: judging.speed(),
    "guarantees": lambda args: judging.beside_mapie(args.data),
    "emotions": lambda args: judging.emotions(args.data),
    "scoring": lambda args: shipping.scoring(args.rows, args.only),
    "prevalence": lambda args: shipping.beside_quapy(args.data),
    "months": lambda args: shipping.flights_by_month(args.data),
    "model-speed": lambda args: model_speed.run(args.data, args.release, args.only),
    "two-fits": lambda args: model_speed.two_at_once(args.data, args.release),
    "model-calls": lambda args: model_speed.each_call(args.data),
    "max-rows": lambda args: max_rows.large_file(args.rows),
    "sample-cost": lambda args: max_rows.sample_cost(args.data),
    "weights": lambda args: large_tables.weights_after_under_sampling(args.data, args.only),
    "fitting": lambda args: large_tables.cost(args.data, args.only),
    "predicting": lambda args: large_tables.prediction(args.data, args.only),
    "ensembles": lambda _: models.ensembles(),
    "ranking": lambda args: models.ranking(args.data),
    "sparse": lambda _: models.sparse_samplers(),
    "batches": lambda _: models.batches(),
    "targets": lambda _: targets.run(),
    "workers": lambda _: cluster.workers(),
}
NEEDS = {
    "ranking": ["data"],
    "guarantees": ["data"],
    "emotions": ["data"],
    "prevalence": ["data"],
    "months": ["data"],
    "model-speed": ["data", "release"],
    "two-fits": ["data", "release"],
    "model-calls": ["data"],
    "sample-cost": ["data"],
    "weights": ["data"],
    "fitting": ["data"],
    "predicting": ["data"],
    "real": ["data"],
    "smote": ["data"],
    "text": ["data"],
    "interfaces": ["data"],
    "release": ["data", "release"],
    "choosing": ["data", "release"],
    "default": ["data", "release"],
    "groups": ["release"],
    "large-file": ["release"],
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="*", default=["core", "catalogue", "thresholds"])
    parser.add_argument("--only", default="", metavar="TEXT", help="just the samplers with this in their name")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="with the real tables, such as bank.parquet")
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="a checkout to compare with")
    parser.add_argument("--rows", type=int, default=20_000_000, help="for the suites that make large files")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10**6], metavar="ROWS", help="for calls")
    parser.add_argument("--row-group", type=int, default=250_000, metavar="ROWS", help="for files")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="draw the results of the first suite")
    args = parser.parse_args()
    for suite in args.suites:
        if suite not in SUITES:
            parser.error(f"there is no suite {suite!r}")
        if missing := [option for option in NEEDS.get(suite, []) if getattr(args, option) is None]:
            parser.error(f"{suite} needs --{missing[0]}")

    warnings.simplefilter("ignore", ImbalanceWarning)
    for suite in args.suites:
        print(f"\n## {suite}\n")
        results: list[Result] = []
        for line in SUITES[suite](args):
            if isinstance(line, Result):
                if not results:
                    print(Result.HEADER)
                results.append(line)
            print(line, flush=True)
        if args.chart and suite == args.suites[0]:
            chart.draw(results).save(args.chart)


main()
