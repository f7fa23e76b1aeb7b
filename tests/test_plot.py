"""Charts: what they hold, how large they are, and that they render."""

import numpy as np
import polars as pl
import pytest
import vl_convert
from polars.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsClassifier

from polars_imb import ImbalanceError
from tests.helpers import blobs, frame_of, samplers, shrunk_thresholds, source

NAMES = {"x0": "a.b[0]", "x1": 'it\'s "*"', "x2": "^s:Q$", "label": "y.class"}


def tables(chart):
    return [pl.DataFrame(rows) for rows in chart.to_dict()["datasets"].values()]


def text_of(chart):
    return vl_convert.vegalite_to_svg(chart.to_json())


@pytest.fixture(scope="module")
def million():
    return frame_of(*blobs([1_000_000, 60], apart=3)).with_columns(flag=pl.col("x0") > 2).lazy()


def test_a_million_rows_make_small_charts(million):
    charts = [
        million.imb.plot.classes("label"),
        million.imb.plot.samplers("label", methods=["smote", "edited_nn"], seed=0),
        million.imb.plot.thresholds("label", "x0"),
        million.imb.plot.confusion("label", "flag"),
        million.imb.plot.precision_recall("label", "x0"),
        million.imb.plot.roc("label", ["x0", "x1"]),
        million.imb.plot.gains("label", "x0"),
        million.imb.plot.scores("label", "x0"),
        million.with_columns(pl.col("x0").clip(0, 1)).imb.plot.calibration("label", "x0"),
    ]
    assert all(len(chart.to_json(indent=None)) < 200_000 for chart in charts)
    assert tables(charts[1])[0].filter(label="1").height == 50
    assert [million.imb.best_threshold("label", "x0")] in [table["threshold"].to_list() for table in tables(charts[2])]


def test_sampled_thresholds_lie_on_the_whole_curve():
    frame = frame_of(*blobs([300, 30], apart=1)).with_columns(weight=pl.col("x1").abs())
    with shrunk_thresholds():
        chart = frame.imb.plot.thresholds("label", "x0", weight="weight")
    points = next(table for table in tables(chart) if "metric" in table).pivot("metric", index="threshold")
    curve = frame.imb.threshold_curve("label", "x0", weight="weight").select(points.columns)
    assert 30 <= points.height <= 45
    assert points["f1"].max() == pytest.approx(curve["f1"].max())
    assert_frame_equal(points, curve.join(points, on="threshold", how="semi"), check_row_order=False)


def test_the_grid_marks_removed_and_new_rows():
    frame = frame_of(*blobs([90, 30]))
    chart = frame.imb.plot.samplers("label", "x0", "x1", methods=["random_under", "smote"], seed=0)
    states = [dict(table["state"].value_counts().rows()) for table in tables(chart)]
    assert states == [{"kept": 120}, {"kept": 60, "removed": 60}, {"kept": 120, "new": 60}]
    assert sorted(tables(chart)[0]["x"]) == sorted(frame["x0"])


def test_the_default_grid_has_every_sampler_on_principal_components():
    x, y = blobs([60, 20])
    frame = frame_of(x, y).with_columns(word=pl.when(pl.col("x0") > 0).then(pl.lit("up")))
    assert [panel.title.text for panel in frame.imb.plot.samplers("label", seed=0).concat] == ["input", *samplers()]
    points = tables(frame_of(x, y).imb.plot.samplers("label", methods=[]))[0].select("x", "y").to_numpy()
    assert points.var(axis=0) == pytest.approx(np.linalg.eigvalsh(np.corrcoef(x.T))[:0:-1], rel=1e-3)


def test_names_and_labels_are_only_text():
    frame = (
        frame_of(*blobs([40, 10])).with_columns(pl.col("label").replace_strict({0: "a.b", 1: "datum[0]"})).rename(NAMES)
    )
    plot = frame.imb.with_threshold("a.b[0]", 1).imb.plot
    for chart, texts in [
        (plot.classes("y.class"), ["y.class", "datum[0]", "10 (20%)"]),
        (plot.samplers("y.class", "a.b[0]", 'it\'s "*"', methods="smote"), ["a.b[0]", "datum[0]", "30 new"]),
        (plot.thresholds("y.class", "^s:Q$", positive="datum[0]"), ["^s:Q$", "Best f1 at"]),
        (plot.precision_recall("y.class", "^s:Q$", positive="datum[0]"), ["^s:Q$", "guessing gives 0.2"]),
        (plot.calibration("y.class", "imb_prediction", positive="datum[0]"), ["y.class"]),
        (plot.confusion("y.class", "imb_prediction", positive="datum[0]"), ["y.class", "datum[0]"]),
    ]:
        svg = text_of(chart)
        assert all(text in svg for text in texts)
        assert "NaN" not in svg
        assert "undefined" not in svg


def test_the_comparison_names_methods_that_could_not_run():
    table = frame_of(*blobs([100, 20])).imb.compare("label", KNeighborsClassifier(), methods="smote", cv=2, seed=0)
    svg = text_of(table.imb.plot.comparison())
    assert "class_weights (could not run)" in svg
    assert "★ " + table.filter("recommended")["method"].item() in svg


def test_the_precision_recall_chart_states_the_exact_average_precision():
    frame = frame_of(*blobs([300, 30], apart=1))
    with shrunk_thresholds():
        chart = frame.imb.plot.precision_recall("label", "x0")
    assert f"{frame.imb.metrics('label', score='x0')['average_precision'].item():.3g};" in chart.title.subtitle


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda plot: plot.samplers("label", "x0"), "both `x` and `y`"),
        (lambda plot: plot.samplers("label", "x0", "word"), "'word' is of type String"),
        (lambda plot: plot.samplers("id"), "60 classes"),
        (lambda plot: plot.confusion("id", "id"), "60 classes"),
        (lambda plot: plot.comparison(), "result of `compare`"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt(frame_of(*blobs([50, 10])).with_columns(word=pl.lit("a")).with_row_index("id").imb.plot)


def test_costs_are_drawn():
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [0.1, 0.2, 0.3, 0.4]})
    chart = frame.imb.plot.thresholds("y", "s", costs={(1, 0): 5})
    assert next(table for table in tables(chart) if "cost" in table)["cost"].to_list() == [5, 6, 1, 2]
    assert "total cost" in text_of(chart)


def test_an_identifier_does_not_move_the_points():
    frame = frame_of(*blobs([60, 20]))
    plain, numbered = (
        rows.imb.plot.samplers("label", methods="smote", seed=0) for rows in (frame, frame.with_row_index())
    )
    assert plain.to_dict() == numbered.to_dict()


def test_the_relevance_chart_shades_the_rows_that_smogn_raises():
    frame = pl.DataFrame({"x": 0, "a.b[0]": np.random.default_rng(0).standard_t(3, 50_000)})
    chart, rare = frame.imb.plot.relevance("a.b[0]"), frame["a.b[0]"].imb.relevance() >= 0.8
    shades, bars, line = tables(chart)
    assert (shades.height, bars["rows"].sum(), line["relevance"].max()) == (2, 50_000, 1)
    assert line.height <= 400
    assert f"shaded: {rare.sum():,} of 50,000 rows" in text_of(chart)


def chances():
    frame = frame_of(*blobs([900, 100], apart=2)).with_columns(
        (pl.col("x0", "x1", "x2") * -1.5 + 4).exp().add(1).pow(-1)
    )
    return frame.rename(NAMES)


@pytest.mark.parametrize("kind", ["precision_recall", "roc", "gains", "net_benefit"])
def test_a_curve_takes_several_scores_and_names_each(kind):
    chart = getattr(chances().lazy().imb.plot, kind)("y.class", ["a.b[0]", "^s:Q$"])
    lines = next(table for table in tables(chart) if "line" in table)["line"].unique(maintain_order=True)
    assert [line[:5] for line in lines] == ["a.b[0", "^s:Q$"]
    assert all(line in text_of(chart) for line in lines)


def test_the_roc_and_gains_curves_lie_on_the_whole_curve():
    frame = chances()
    curve = frame.imb.threshold_curve("y.class", "a.b[0]").with_columns(fpr=1 - pl.col("specificity"))
    for kind, share in (("roc", "fpr"), ("gains", "flag_rate")):
        points = next(table for table in tables(getattr(frame.imb.plot, kind)("y.class", "a.b[0]")) if "line" in table)
        both = points.join(curve, on="threshold")
        assert (points["share"][0], points["share"][-1], both.height) == (0, 1, points.height - 2)
        np.testing.assert_allclose(both["share", "recall"], both[share, "recall_right"])


def test_the_histograms_are_shares_of_each_class():
    frame = chances()
    bars = tables(frame.imb.plot.scores("y.class", "a.b[0]", bins=10))[0].filter(rows="y.class is 1")
    top = frame.filter(pl.col("y.class") == 1)["a.b[0]"] >= bars["low"][-1]
    assert (bars["share"].sum(), bars["share"][-1]) == pytest.approx((1, top.mean()))


def test_the_threshold_chart_shows_a_budget_and_the_flag_rate():
    chart = chances().imb.plot.thresholds("y.class", "a.b[0]", metric="recall", max_flag_rate=0.05)
    assert "flag_rate" in next(table for table in tables(chart) if "metric" in table)["metric"]
    assert "budget 0.05" in text_of(chart)


def test_the_summary_has_the_figures_and_leaves_out_what_needs_probabilities():
    frame = chances()
    page = text_of(frame.lazy().imb.plot.summary("y.class", "a.b[0]", max_flag_rate=0.1, seed=0))
    assert f"{frame.imb.metrics('y.class', score='a.b[0]')['ks'].item():#.3g}" in page
    assert all(title in page for title in ("ROC curve", "Gains", "Calibration", "Net benefit", "budget 0.1"))
    assert "Calibration" not in text_of(frame.with_columns(s=pl.col("a.b[0]") * 9).imb.plot.summary("y.class", "s"))


def test_the_summary_tells_of_the_decisions_that_were_made_and_reads_a_query_once():
    rows = pl.DataFrame({"y": [True] * 40 + [False] * 960, "s": np.linspace(1, 0, 1000), "loss": 100, "unread": 0})
    rows, log = rows.with_columns(flag=pl.int_range(1000).is_between(10, 59)), []
    options = {"costs": {(True, False): "loss", (False, True): 5}, "max_flag_rate": 0.05, "title": "May"}
    page = text_of(source([rows], log=log).imb.plot.summary("y", "s", prediction="flag", **options))
    told = [
        "Of 1,000 rows, 40 are cases",
        "50 alerts (5.0% of the rows, for a budget of 5%)",
        "catches 30",
        "misses 10",
    ]
    told += ["20 are false alarms", "The cost is 1,100, against 4,000", "save 2,900", ">May<"]
    assert ([words for words in told if words not in page], "Least cost" in page) == ([], False)
    assert [set(columns) for columns in log] == [{"y", "s", "loss", "flag"}]
    assert "chosen on these rows" in text_of(rows.imb.plot.summary("y", "s"))


def test_a_threshold_near_zero_gets_a_logarithmic_axis():
    frame = chances().with_columns(s=pl.col("a.b[0]") ** 8)
    chart = frame.imb.plot.thresholds("y.class", "s", metric="recall", max_flag_rate=0.2)
    assert chart.to_dict()["layer"][0]["encoding"]["x"]["scale"]["type"] == "log"
    assert frame.imb.plot.scores("y.class", "s").to_dict()["encoding"]["x"]["scale"]["type"] == "log"
