"""
The whole job on made-up payments in time order, from a frame to a stored model that scores new rows.

    python examples/in_time.py

It writes model.pickle and calibration.png in the current folder, and needs the `plot` extra.
"""

import pickle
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
            "day": np.datetime64("2026-01-01") + first_day + np.arange(rows) // 400,
            "amount": amount,
            "hour": hour,
            "channel": channel,
            "fraud": rng.random(rows) < odds / (1 + odds),
        }
    )


# 1. Test on the latest rows. Fraud takes a week to come to light, so the week before them trains nothing.
train, test = made_up_payments(0, 180).imb.split("fraud", time="day", gap="7d")

# 2. Train on fewer rows. Their weights remember how many there were.
fewer = train.imb.random_under("fraud", ratio=10, weights=True, seed=0)
print(f"Training on {fewer.height:,} of {train.height:,} rows")

# 3. Find as much fraud as possible, with alerts on 2% of the payments at most.
model = TunedClassifier(metric="recall", max_flag_rate=0.02, time="day", gap="7d", weight="imb_weight", random_state=0)
print(model.fit(fewer, "fraud"))
print(model.comparison_.select("method", "recall", "recall_diff", "precision", "flag_rate"))

# 4. Report on the test rows. The payments of one day may be alike, so the intervals resample whole days.
scored = test.with_columns(score=model.predict_proba(test)[:, 1], alert=model.predict(test))
report = scored.imb.metrics("fraud", "alert", "score", confidence=0.95, groups="day", seed=0).row(0, named=True)
print(f"Alerts on {scored['alert'].mean():.1%} of the payments")
for name in ("recall", "precision", "average_precision"):
    print(f"{name}: {report[name]:.2f} (95% interval {report[f'{name}_low']:.2f} to {report[f'{name}_high']:.2f})")
print(f"Mean probability {scored['score'].mean():.2%}, fraud {scored['fraud'].mean():.2%}")
scored.imb.plot.calibration("fraud", "score").save("calibration.png")

# 5. The stored model holds its calibration and its threshold.
Path("model.pickle").write_bytes(pickle.dumps(model))
stored = pickle.loads(Path("model.pickle").read_bytes())
today = made_up_payments(180, 1).drop("fraud")
print(today.with_columns(probability=stored.predict_proba(today)[:, 1]).filter(stored.predict(today)))
