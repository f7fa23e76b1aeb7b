"""Every sampler on public data, and textbook figures."""

import warnings

import polars as pl
import polars.selectors as cs
import pytest
from sklearn.datasets import load_breast_cancer, make_classification

from polars_imb import ImbalanceWarning
from polars_imb.testing import assert_rows_from, assert_rows_kept
from tests.helpers import PROVENANCE, counts, frame_of, real_data, run, samplers

# The target, and its largest and smallest class.
FILES = {
    "abalone": ("Sex", 1528, 1307),
    "german_credit": ("credit_risk", 700, 300),
    "car": ("acceptability", 1210, 65),
    "hypothyroid": ("diagnosis", 3012, 151),
    "glass": ("type", 76, 9),
    "ecoli": ("site", 143, 2),
    "shuttle": ("class", 45_586, 10),
}


@pytest.mark.parametrize("method", samplers())
@pytest.mark.parametrize("name", FILES)
def test_every_sampler_on_every_file(name, method):
    frame, (target, largest, smallest) = real_data(name), FILES[name]
    traced = run(frame, method, target, provenance=True)
    result, labels = traced.drop(PROVENANCE), counts(frame, target)
    assert_rows_from(frame, result.filter(traced["imb_origin"] == "original"))
    if method in samplers("clean"):
        assert counts(result, target).keys() == labels.keys()
    elif method in samplers("under"):
        assert counts(result, target) == dict.fromkeys(labels, smallest)
    else:
        assert counts(result, target) == dict.fromkeys(labels, largest)
        assert_rows_kept(frame, result)


def test_vdm_on_categorical_data():
    result = real_data("car").imb.smote("acceptability", metric="vdm", seed=0)
    assert set(counts(result, "acceptability").values()) == {1210}
    assert set(result.filter(acceptability="vgood")["safety"]) == {"high"}


def test_three_generated_classes():
    options = {"n_informative": 2, "n_redundant": 0, "n_classes": 3, "n_clusters_per_class": 1, "class_sep": 0.8}
    frame = frame_of(*make_classification(1000, 2, weights=[0.05, 0.15, 0.8], random_state=2019, **options))
    assert counts(frame) == {0: 53, 1: 154, 2: 793}
    assert counts(frame.imb.smote("label")) == {0: 793, 1: 793, 2: 793}


@pytest.mark.parametrize("method", samplers("over"))
def test_breast_cancer(method):
    rows = frame_of(*load_breast_cancer(return_X_y=True))
    frame = pl.concat([rows.filter(label=1), rows.filter(label=0).tail(38)])
    assert round(frame.imb.ratio("label"), 4) == 9.3947
    assert counts(run(frame, method)) == {0: 357, 1: 357}


@pytest.mark.parametrize("method", samplers())
@pytest.mark.parametrize(("name", "target", "every"), [("flights", "late", 97), ("bank", "subscribed", 17)])
def test_no_new_row_holds_a_value_that_its_column_could_not(name, target, every, method):
    frame = real_data(name).gather_every(every)
    with warnings.catch_warnings(action="ignore", category=ImbalanceWarning):
        result = getattr(frame.imb, method)(target)
    assert result.schema == frame.schema
    for old, new in zip(frame, result, strict=True):
        if old.dtype == pl.String:
            assert set(new) <= set(old)
        else:
            assert old.min() <= new.min() <= new.max() <= old.max()
            assert not new.has_nulls()
    together = frame.select(cs.string()).columns
    assert set(result.select(together).rows()) <= set(frame.select(together).rows())


def test_smote_keeps_a_rare_risk_factor_and_invents_no_measurement():
    sick = run(real_data("hypothyroid"), "smote", "diagnosis").filter(diagnosis="hypothyroid")
    assert (sick["thyroid_surgery"] == "t").mean() > 0.04
    assert sick["T3"].is_null().equals(sick["T3_measured"] == "n")


def test_rose_invents_no_negative_measurement():
    assert run(real_data("hypothyroid"), "rose", "diagnosis").select(cs.numeric()).min().min_horizontal().item() >= 0
