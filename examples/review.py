"""
From a raw table to one page for a reviewer. Needs the `plot` extra.

    python examples/review.py [PAGE] [TABLE.parquet TARGET]    # output/summary.png by default; .html works too

Without a table it makes up some loans.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from polars_imb.model import TunedClassifier


def made_up_loans(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    income, amount = rng.lognormal(10.3, 0.5, rows).round(), rng.lognormal(9, 0.7, rows).round(-2)
    purpose, missed = rng.choice(["car", "home", "debts"], rows), rng.poisson(0.3, rows)
    odds = np.exp(-2.4 + 1.4 * np.log(amount / income) + (purpose == "debts") + missed)
    columns = {"income": income, "amount": amount, "purpose": purpose, "missed_payments": missed}
    return pl.DataFrame({"loan_id": range(rows), **columns, "default": rng.random(rows) < odds / (1 + odds)})


page = Path(sys.argv[1] if len(sys.argv) > 1 else "output/summary.png")
table, target = (pl.read_parquet(sys.argv[2]), sys.argv[3]) if len(sys.argv) > 3 else (made_up_loans(30_000), "default")
train, test = table.imb.split(target, test_fraction=0.3, seed=0)

# The champion is a linear model, and the challenger the default one. Each may flag a tenth of the rows.
budget = {"metric": "recall", "max_flag_rate": 0.1, "random_state": 0}
champion = TunedClassifier(make_pipeline(StandardScaler(), LogisticRegression()), [], **budget).fit(train, target)
challenger = TunedClassifier(**budget).fit(train, target)
scored = test.imb.with_predictions(champion, name="champion").imb.with_predictions(challenger, name="challenger")
positive, scores = champion.positive_, ["champion_probability", "challenger_probability"]

print(scored.imb.gains(target, scores[1], positive=positive))
print(scored.imb.compare_scores(target, scores, positive=positive, seed=0).filter(score=scores[1]))

page.parent.mkdir(parents=True, exist_ok=True)
options = {"prediction": "challenger_prediction", "title": "The challenger, on the test rows", "max_flag_rate": 0.1}
scored.imb.plot.summary(target, scores[1], positive=positive, seed=0, **options).save(page)
print(f"Written to {page}")
