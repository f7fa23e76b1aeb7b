"""The examples and the code in the manual run, and the manual keeps up with the code."""

import inspect
import os
import re
import subprocess
import sys

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from imblearn import combine, ensemble, metrics, over_sampling, under_sampling

import polars_imb
from tests.helpers import ROOT, blobs, samplers

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def example(name, folder, *arguments):
    command = [sys.executable, "-X", "utf8", ROOT / "examples" / f"{name}.py", *arguments]
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("quickstart", [], "9.394737"),
        ("large_file", ["600000"], "Resampled 600,000 rows"),
        ("cluster", ["100000"], "The workers wrote"),
        ("gallery", [], "samplers.png"),
        ("in_time", [], "prevalence_high"),
        ("review", [], "summary.png"),
        ("mixed_data", [], "specificity"),
        ("property_testing", [], "Both properties hold"),
    ],
)
def test_examples(name, arguments, expected, tmp_path):
    done = example(name, tmp_path, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    assert expected in done.stdout


def test_the_cost_falls(tmp_path):
    before, after = re.search(r"from (\d+) to (\d+)", example("costs", tmp_path).stdout).groups()
    assert int(after) < int(before) / 2


@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    x, y = blobs([360, 40], width=2, apart=2)
    score, shop = 1 / (1 + np.exp(1 - x[:, 0])), ["web", "till"] * 200
    payments = pl.DataFrame(
        {"id": range(400), "amount": x[:, 0], "age": x[:, 1], "shop": shop, "score": score, "fraud": y == 1}
    )
    payments = payments.with_columns(day=(20_000 + pl.int_range(400) // 4).cast(pl.Date))
    claims = payments.select("age", region="shop", paid=(5 + pl.col("amount")).exp())
    articles = payments.select(
        "age", topics=pl.concat_list("shop", pl.when("fraud").then(pl.lit("crime"))).list.drop_nulls()
    )
    monkeypatch.chdir(tmp_path)
    payments.write_parquet("payments/0.parquet", mkdir=True)
    text, names = page.read_text(encoding="utf-8"), {"pl": pl, "cs": cs, "polars_imb": polars_imb, "payments": payments}
    names |= {"claims": claims, "articles": articles}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert re.search(rf"^#+ {anchor.replace('-', '.')}$", target.read_text(encoding="utf-8"), re.I | re.M)


def test_the_migration_table_is_complete():
    text = (ROOT / "docs" / "migration.md").read_text(encoding="utf-8")
    classes = [getattr(module, name) for module in (over_sampling, under_sampling, combine) for name in module.__all__]
    arguments = {argument for kind in classes for argument in inspect.signature(kind).parameters}
    names = {kind.__name__ for kind in classes} | {*ensemble.__all__, *metrics.__all__, *samplers()}
    assert [name for name in names | arguments if f"`{name}" not in text] == []


def test_the_reference_has_every_frame_method_once():
    text = (ROOT / "docs" / "reference" / "frames.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)`", text, re.MULTILINE)
    assert listed == ", ".join(re.findall(r"members: \[(.*)\]", text)).split(", ")
    assert sorted(listed) == [name for name in dir(polars_imb.FrameNamespace) if not name.startswith("_")]


def test_the_regression_example_shows_the_trade(tmp_path):
    rows = re.findall(
        r"│ (plain|density weights|SMOGN) +┆ (\S+) +┆ \S+ +┆ (\S+)", example("rare_values", tmp_path).stdout
    )
    (name, rmse, sera), *others = [(name, float(rmse), float(sera)) for name, rmse, sera in rows]
    assert (name, len(others)) == ("plain", 2)
    assert all(own_rmse > rmse and own_sera < sera for _, own_rmse, own_sera in others)
