"""After shipping: scoring a large file, and estimating the prevalence without labels."""

from __future__ import annotations

import json
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks import files
from benchmarks.timing import megabytes
from polars_imb import imb
from polars_imb.model import TunedClassifier

TRAINING_ROWS, CALL_ROWS = 200_000, 10**6
DRAWS = 100


def scoring(rows: int, only: str) -> Iterator[str]:
    """From one Parquet file to another, against the model's own `predict_proba` on rows that are in memory already."""
    yield "| model | rows | time | `predict_proba` alone | ratio | peak memory |\n|---|--:|--:|--:|--:|--:|"
    models = {
        "TunedClassifier()": TunedClassifier(random_state=0),
        "TunedClassifier(blend=False)": TunedClassifier(blend=False, random_state=0),
        "HistGradientBoostingClassifier()": HistGradientBoostingClassifier(random_state=0),
        "LogisticRegression()": LogisticRegression(),
    }
    with tempfile.TemporaryDirectory() as folder:
        files.write(source := Path(folder, "in.parquet"), rows, 250_000, 0.01)
        train = pl.read_parquet(source, n_rows=TRAINING_ROWS)
        for name, model in [pair for pair in models.items() if any(part in pair[0] for part in only.split("|"))]:
            Path(folder, "model").write_bytes(pickle.dumps(model.fit(train.drop("y"), train["y"])))
            command = [sys.executable, "-m", "benchmarks.shipping", folder]
            seconds, peak = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            alone = 0.0
            for batch in pl.read_parquet(source).drop("y").iter_slices(CALL_ROWS):
                started = time.perf_counter()
                model.predict_proba(batch)
                alone += time.perf_counter() - started
            times = f"{seconds:.1f} s | {alone:.1f} s | {seconds / alone:.2f}"
            yield f"| {name} | {rows / 1e6:g}M | {times} | {peak:.0f} MB |"


def _score_file(folder: Path) -> None:
    model, started = pickle.loads((folder / "model").read_bytes()), time.perf_counter()
    imb(pl.scan_parquet(folder / "in.parquet")).with_predictions(model).sink_parquet(folder / "out.parquet")
    print(json.dumps([time.perf_counter() - started, megabytes("VmHWM")]))


def beside_quapy(folder: Path) -> Iterator[str]:
    """Each draw takes a new reference of 5,000 rows and 5,000 new rows, from those that the model has not seen."""
    from quapy.method.aggregative import ACC, EMQ, HDy

    peers = {"EMQ": EMQ, "ACC": ACC, "HDy": HDy}
    yield f"| table | rate | fits | covered | our error | {' | '.join(peers)} |\n|---|" + "--:|" * (4 + len(peers))
    for name, target in {"bank": "subscribed", "diabetes_readmission": "readmitted_30"}.items():
        train, rest = imb(pl.read_parquet(folder / f"{name}.parquet")).split(target, test_fraction=0.7, seed=0)
        model, rng = TunedClassifier(random_state=0).fit(train, target), np.random.default_rng(0)
        scored = imb(rest).with_predictions(model).select(s="imb_probability", y=pl.col(target) == model.positive_)
        for rate in (scored["y"].mean() / 3, scored["y"].mean() * 3):
            ours, theirs = [], []
            for _ in range(DRAWS):
                reference, new = _label_shift(scored, rate, rng)
                ours.append(imb(new).prevalence("s", reference=reference, target="y"))
                theirs.append([_quapy(kind, reference, new) for kind in peers.values()])
            fitting = pl.concat(ours).filter("fits")
            covered = ((fitting["prevalence_low"] <= rate) & (rate <= fitting["prevalence_high"])).mean()
            errors = [(fitting["prevalence"] - rate).abs().mean(), *np.abs(np.array(theirs) - rate).mean(axis=0)]
            cells = [f"{rate:.1%}", f"{fitting.height / DRAWS:.0%}", f"{covered:.0%}", *(f"{e:.2%}" for e in errors)]
            yield f"| {name} | {' | '.join(cells)} |"


def _label_shift(scored: pl.DataFrame, rate: float, rng: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    shuffled = scored[rng.permutation(scored.height)]
    reference, rest, positives = shuffled[:5000], shuffled[5000:], rng.binomial(5000, rate)
    return reference, pl.concat([rest.filter("y").head(positives), rest.filter(y=False).head(5000 - positives)])


class _Scores(LogisticRegression):
    """A fitted classifier whose one feature is the probability, so that every method is given the same scores."""

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (X[:, 0] > 0.12).astype(int)  # about the prevalence, which suits ACC far better than a half


def _quapy(kind: type, reference: pl.DataFrame, new: pl.DataFrame) -> float:
    known = reference[["s"]].to_numpy(), reference["y"].cast(int).to_numpy()
    method = kind(
        _Scores().fit([[0], [1]], [0, 1]), fit_classifier=False, val_split=None if kind.__name__ == "EMQ" else known
    )
    return float(method.fit(*known).predict(new[["s"]].to_numpy())[1])


def flights_by_month(folder: Path) -> Iterator[str]:
    """A model of January to March. A fifth of those rows, at random, are the reference."""
    from quapy.method.aggregative import EMQ

    flights = pl.read_parquet(folder / "flights.parquet").drop("tailnum", "flight")
    flights = flights.with_columns(month=pl.col("date").dt.month()).drop("date")
    train, known = imb(flights.filter(pl.col("month") <= 3).drop("month")).split("late", seed=0)
    model = TunedClassifier(random_state=0).fit(train, "late")
    reference, later = (
        imb(rows).with_predictions(model).rename({"imb_probability": "s", "late": "y"})
        for rows in (known, flights.filter(pl.col("month") > 3))
    )
    yield f"The reference has {reference.height:,} rows, of which {reference['y'].mean():.1%} are late.\n"
    yield "| month | late | mean probability | EM | `prevalence` | PSI of the probability |\n|--:|--:|--:|--:|---|--:|"
    for (month,), rows in later.sort("month").group_by("month", maintain_order=True):
        estimate, low, high, fits = imb(rows).prevalence("s", reference=reference, target="y").row(0)
        ours = f"{estimate:.1%} ({low:.1%} to {high:.1%})" if fits else "does not fit"
        rates = [rows["y"].mean(), rows["s"].mean(), _quapy(EMQ, reference, rows)]
        psi = imb(rows).drift(model).filter(column="imb_probability")["psi"].item()
        yield f"| {month} | {' | '.join(f'{rate:.1%}' for rate in rates)} | {ours} | {psi:.3f} |"


if __name__ == "__main__":
    _score_file(Path(sys.argv[1]))
