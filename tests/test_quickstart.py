"""The quickstart on files as people save them."""

import gzip
import os
import runpy
import subprocess
import sys

import polars as pl
import pytest

from tests.helpers import ROOT, assert_same, counts

ROWS = [["id", "amount", "country", "label"]] + [
    [str(row), "" if row == 3 else f"{row + 100 * (row > 11)}.5", ["NA", "FR"][row % 2], str(int(row > 11))]
    for row in range(16)
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture
def quickstart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments, name="my [1].csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        monkeypatch.setattr(sys, "argv", ["quickstart.py", name, *(arguments or ["label"])])
        runpy.run_path(str(ROOT / "examples" / "quickstart.py"), run_name="__main__")
        return pl.read_parquet(tmp_path / "output" / "balanced.parquet")

    return run


def test_ids_strings_and_nulls_need_no_options(quickstart, capsys):
    result = quickstart(CLEAN)
    assert counts(result) == {0: 12, 1: 12}
    assert set(result["country"]) == {"NA", "FR"}
    assert set(result[16:]["id"]) == {12, 13, 14, 15}
    assert "identifier" in capsys.readouterr().out


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in ";\t|"),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "\n" + CLEAN.replace("\n5,", "\n\n,,,\n5,") + "\n\n",
        CLEAN.replace("3,,", "3,NA,"),
        CLEAN.replace(",label", ", label "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n5,", "\n   \n5,"),
        CLEAN.replace("\n", ",\n"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    ],
)
def test_other_ways_of_saving_give_the_same_rows(quickstart, text):
    assert_same(quickstart(text), quickstart(CLEAN))


def test_decimal_commas_need_an_option(quickstart):
    text = CLEAN.replace(",", ";").replace(".", ",")
    with pytest.raises(SystemExit, match=r"'amount' looks like numbers .* '0,5'.*--decimal-comma"):
        quickstart(text)
    assert_same(quickstart(text, "label", "--decimal-comma"), quickstart(CLEAN))


def test_dotted_thousands_need_an_option(quickstart):
    text = "amount;label\n" + "".join(f"{amount};{row % 3 // 2}\n" for row, amount in enumerate(["2.143", 29, 7] * 4))
    with pytest.raises(SystemExit, match=r"'amount', '2\.143'.*--decimal-point or --decimal-comma"):
        quickstart(text)
    assert quickstart(text, "label", "--decimal-comma")["amount"].max() == 2143
    assert quickstart(text, "label", "--decimal-point")["amount"].min() == 2.143


@pytest.mark.parametrize("above", ["Payments, 2026\n\n", "sep=,\n\n"])
def test_lines_above_the_header_need_an_option(quickstart, above):
    with pytest.raises(SystemExit, match=r"the header is line 3.*--skip-lines 2"):
        quickstart(above + CLEAN)
    assert_same(quickstart(above + CLEAN, "label", "--skip-lines", "2"), quickstart(CLEAN))


def test_the_target_may_be_in_another_case(quickstart):
    assert_same(quickstart(CLEAN, "LABEL"), quickstart(CLEAN))


def test_booleans_and_times_keep_their_types(quickstart):
    rows = pl.read_csv(CLEAN.encode()).with_columns(flag=pl.col("id") > 2, day=pl.date(2026, 1, pl.col("id") + 1))
    rows = rows.with_columns(at=pl.col("day").cast(pl.Datetime), utc=pl.col("day").cast(pl.Datetime("us", "UTC")))
    assert_same(quickstart(rows.write_csv())[:16], rows)


def test_an_ascii_locale(tmp_path):
    (tmp_path / "rows.csv").write_text(CLEAN.replace("country", "côte"), encoding="utf-8")
    command = [sys.executable, ROOT / "examples" / "quickstart.py", "rows.csv", "label"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPATH": str(ROOT)}
    assert b"Written to" in subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True).stdout


def test_parquet(quickstart, tmp_path):
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "rows")
    assert_same(quickstart((tmp_path / "rows").read_bytes(), name="my [1].parquet"), quickstart(CLEAN))


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (CLEAN, "lable", "did you mean 'label'"),
        (CLEAN.replace("3,,", "3,unknown,"), "label", "'amount' looks like numbers .* 'unknown'"),
        (CLEAN.replace(".5,", "/31/2026,"), "label", "'amount' looks like dates"),
        (CLEAN.replace("\n", "\r"), "label", "end in CR alone"),
        ("", "label", "no header"),
        (CLEAN.encode("utf-16"), "label", "(?i)utf-?8"),
        (CLEAN + "16,1.5,FR,\n", "label", "has 1 null"),
    ],
)
def test_an_error_names_the_cause_and_keeps_the_last_result(quickstart, text, target, message):
    before = quickstart(CLEAN)
    with pytest.raises(SystemExit, match=message):
        quickstart(text, target)
    assert_same(pl.read_parquet("output"), before)


def test_the_input_is_never_the_output(quickstart, capsys):
    with pytest.raises(SystemExit):
        quickstart(CLEAN, "label", "--output", "my [1].csv")
    assert "over the input" in capsys.readouterr().err
