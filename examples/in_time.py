"""
The whole job on made-up payments in time order: from a frame to a stored model that scores a file in another process.

    python examples/in_time.py          # fits, reports, stores the model, and then runs the next line
    python examples/in_time.py score    # loads the model, scores a later month, and checks it for drift

It writes its files in the current folder, and needs the `plot` extra.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from polars_imb.model import TunedClassifier


def made_up_payments(first_day: int, days: int) -> pl.DataFrame:
    rng, rows = np.random.default_rng(first_day), 400 * days
    amount, hour = rng.lognormal(3.5, 1, rows).round(2), rng.integers(24, size=rows)
    channel = rng.choice(["till", "web", "phone"], rows, p=[0.6, 0.3, 0.1])
    odds = np.exp(-11.5 + 1.4 * np.log(amount) + 2 * (channel == "web") + 2 * (hour < 5))
    return pl.DataFrame(
        {
            "payment_id": 400 * first_day + np.arange(rows),
            "day": np.datetime64("2026-01-01") + (first_day + np.arange(rows) // 400).astype("timedelta64[D]"),
            "amount": amount,
            "hour": hour,
            "channel": channel,
            "fraud": rng.random(rows) < odds / (1 + odds),
        }
    )


def fit() -> None:
    # 1. Test on the latest rows. Fraud takes a week to come to light, so the week before them is not used for training.
    train, test = made_up_payments(0, 180).imb.split("fraud", time="day", gap="7d")

    # 2. Find as much fraud as possible, with alerts on 2% of the payments at most.
    model = TunedClassifier(metric="recall", max_flag_rate=0.02, time="day", gap="7d", max_rows=20_000, random_state=0)

    # 3. Fit from a file. Above `max_rows`, 2 million by default, the honest payments are sampled as it is read.
    train.write_parquet("train.parquet")
    print(model.fit(pl.scan_parquet("train.parquet"), "fraud"))

    # 4. Report on the test rows. The payments of one day may be alike, so the intervals resample whole days.
    scored = test.imb.with_predictions(model)
    table = scored.imb.metrics("fraud", "imb_prediction", "imb_probability", confidence=0.95, groups="day", seed=0)
    print(f"Alerts on {table['flag_rate'].item():.1%} of {table['count'].item():,} payments")
    for name in ("recall", "precision", "average_precision"):
        value, low, high = table[name, f"{name}_low", f"{name}_high"].row(0)
        print(f"{name}: {value:.2f} (95% interval {low:.2f} to {high:.2f})")
    print(f"Mean probability {scored['imb_probability'].mean():.2%}, fraud {scored['fraud'].mean():.2%}")
    scored.imb.plot.calibration("fraud", "imb_probability").save("calibration.png")

    # 5. Store the model, which includes its calibration and its threshold. Keep the test scores for `prevalence`.
    Path("model.pickle").write_bytes(pickle.dumps(model))
    scored.select("imb_probability", "fraud").write_parquet("reference.parquet")


def score() -> None:
    # 6. A later month arrives without labels. In its second half, amounts are in cents by mistake.
    late = pl.col("day") >= pl.date(2026, 7, 15)
    month = made_up_payments(180, 30).with_columns(pl.col("amount") * pl.when(late).then(100).otherwise(1))
    month.drop("fraud").write_parquet("july.parquet")

    # 7. Score it from file to file.
    model = pickle.loads(Path("model.pickle").read_bytes())
    pl.scan_parquet("july.parquet").imb.with_predictions(model).sink_parquet("scored.parquet")

    # 8. Say why the first alerts were raised.
    alerts = pl.scan_parquet("scored.parquet").filter("imb_prediction").head(3).imb.with_reasons(model, 1)
    print(alerts.select("payment_id", "amount", "hour", "channel", "imb_reasons").collect())

    # 9. Check each half. The first is like the training rows. In the second, `amount` has drifted.
    scored, half = pl.scan_parquet("scored.parquet"), late.alias("second_half")
    print(scored.imb.drift(model, by=half).select("second_half", "column", "psi", "drifted").collect())
    reference = pl.read_parquet("reference.parquet")
    print(scored.imb.prevalence("imb_probability", reference=reference, target="fraud", by=half).collect())


if sys.argv[1:] == ["score"]:
    score()
else:
    fit()
    sys.stdout.flush()
    subprocess.run([sys.executable, __file__, "score"], check=True)
