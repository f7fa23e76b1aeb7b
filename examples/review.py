"""
From a raw table to one page for a reviewer. Needs the `plot` extra.

    python examples/review.py [PAGE] [TABLE.parquet TARGET]    # output/summary.png by default; .html works too

Without a table it makes up some loans.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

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

# The champion is one estimator alone, and the challenger a blend.
champion = TunedClassifier(methods=[], blend=False, cv=2, random_state=0).fit(train, target)
challenger = TunedClassifier(cv=3, random_state=0).fit(train, target)
positive = champion.positive_
column = champion.classes_.tolist().index(positive)
scored = test.with_columns(
    champion=champion.predict_proba(test)[:, column], challenger=challenger.predict_proba(test)[:, column]
)

print(scored.imb.gains(target, "challenger", positive=positive))
paired = scored.imb.compare_scores(target, ["champion", "challenger"], positive=positive, seed=0)
print(paired.filter(score="challenger"))

page.parent.mkdir(parents=True, exist_ok=True)
scored.imb.plot.summary(target, "challenger", positive=positive, metric="recall", max_flag_rate=0.1, seed=0).save(page)
print(f"Written to {page}")
