"""Which columns count, and as what: identifiers, codes and `column_roles`."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

from polars_imb import ImbalanceError
from tests.helpers import assert_same, blobs, frame_of, kept, real_data, run, samplers, source

FRAME = frame_of(*blobs([80, 20]))
IDS = ["id", "ID", "customer_id", "CustomerID", "customerId", "IDNumber", "Order ID", "order-uuid", "GUID", "id.x"]
INDEXES = ["index", "row_nr", "Unnamed: 0", "__index_level_0__", ""]


def roles(frame, *arguments, **options):
    return dict(frame.imb.column_roles("label", *arguments, **options).lazy().collect().rows())


@pytest.mark.parametrize("name", [*IDS, *INDEXES, "user_id2"])
def test_names_of_identifiers(name):
    assert roles(FRAME.rename({"x0": name}))[name] == "identifier"


@pytest.mark.parametrize("name", ["paid", "PAID", "price_index", "idle", "Valid", "has_id_card", "guide", "Käid"])
def test_names_of_features(name):
    assert roles(FRAME.rename({"x0": name}))[name] == "number"


def test_every_role_from_the_schema_alone():
    frame, log = FRAME.with_columns(id=0, word=pl.lit("a"), record=pl.struct("x0"), imb_weight=1.0), []
    assert roles(source([frame], log=log), cs.exclude("x2"), "x1") == {
        "x0": "number",
        "x1": "category",
        "x2": "carried",
        "label": "target",
        "id": "identifier",
        "word": "category",
        "record": "carried",
        "imb_weight": "carried",
    }
    assert log == []


@pytest.mark.parametrize(
    ("features", "role"),
    [
        *((named, "number") for named in ("id", ["x0", "id"], pl.col("id", "x0"), cs.by_name("id") | cs.float())),
        *((selector, "identifier") for selector in (None, cs.numeric(), cs.all(), cs.exclude("x0"), "x0")),
    ],
)
def test_an_identifier_counts_only_if_it_is_named(features, role):
    assert roles(FRAME.with_row_index("id"), features)["id"] == role


@pytest.mark.parametrize("method", samplers(taking="features"))
def test_identifiers_change_nothing_and_are_copied(method):
    frame = FRAME.sort("label").with_row_index("id")
    frame = frame.with_columns(merchant_id=np.resize([1001, 5005, 9009], 100))
    result = run(frame, method, provenance=True)
    assert_same(result.drop("id", "merchant_id"), run(FRAME.sort("label"), method, provenance=True))
    assert_same(result.select("id", "merchant_id"), frame.select("id", "merchant_id")[result["imb_row"]])


def test_glass_is_edited_as_without_its_id():
    glass = real_data("glass")
    assert kept(glass, "edited_nn", target="type") == kept(glass.drop("id"), "edited_nn", target="type")
    assert len(kept(glass, "edited_nn", target="type")) == pytest.approx(125, abs=5)
    assert len(kept(glass, "edited_nn", target="type", features=glass.columns[:-1])) == pytest.approx(152, abs=5)


@pytest.mark.parametrize("method", [*samplers(taking="features"), "with_regions"])
@pytest.mark.parametrize("dtype", [pl.Int16, pl.Float64])
def test_numeric_codes_count_as_text_does(method, dtype):
    frame = FRAME.with_columns(zip=pl.Series(np.resize([1001, 5005, None, 9009, 0], 100).tolist()))
    expected = run(frame.cast({"zip": pl.String}), method).cast({"zip": dtype})
    assert_same(run(frame.cast({"zip": dtype}), method, categorical=cs.starts_with("z")), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": "label"}, "'label' is the target or is nested"),
        ({"categorical": "zap"}, "no column 'zap'"),
        ({"categories": "mode"}, "`categories` must be one of"),
        ({"features": cs.integer()}, r"name any identifier that should count \('id'\)"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ImbalanceError, match=message):
        FRAME.with_row_index("id").lazy().imb.smote("label", **options)


@pytest.mark.parametrize("method", samplers(taking="features"))
def test_flags_and_named_codes_count_whatever_they_are_called(method):
    frame = FRAME.with_columns(id_verified=pl.col("x0").sin() > 0, shop_id=np.resize([7, 3, 9], 100))
    plain = {"id_verified": "verified", "shop_id": "shop"}
    assert list(roles(frame, categorical="shop_id").values())[-2:] == ["number", "category"]
    expected = run(frame.rename(plain), method, categorical="shop")
    assert_same(run(frame, method, categorical="shop_id").rename(plain), expected)
