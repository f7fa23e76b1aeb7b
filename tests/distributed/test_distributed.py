"""Partitioned Parquet frames give the rows of the lazy query, on threads and on worker processes."""

import gc
import os
import sys
import warnings
from datetime import date
from functools import partial
from unittest import mock

import boto3
import dask
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

from polars_imb import Config, ImbalanceError, ImbalanceWarning
from polars_imb._engine.dataset import Dataset
from polars_imb._execution.executor import ThreadExecutor
from polars_imb._utils import progress, tuning
from polars_imb._utils.config import Settings
from polars_imb.distributed import _transport, scan_parquet
from polars_imb.distributed._dask import DaskExecutor
from polars_imb.model import TunedClassifier
from tests.helpers import assert_same, blobs, call, frame_of, samplers, shrunk_thresholds, takes

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

_rng = np.random.default_rng(0)
FRAME = frame_of(*blobs([400, 60, 20], apart=2)).with_columns(
    pl.col("x2").round(),
    shop=pl.Series(_rng.choice(["web", "till", "post", None], 480).tolist(), dtype=pl.Categorical),
    group=pl.int_range(480) % 3,
    w=_rng.integers(1, 5, 480) / 2,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Uneven files and row groups, and one file with no rows."""
    folder = tmp_path_factory.mktemp("rows")
    for number, (start, stop, group) in enumerate([(0, 7, 100), (7, 7, 1), (7, 300, 40), (300, 480, 1000)]):
        FRAME[start:stop].write_parquet(folder / f"{number}.parquet", row_group_size=group)
    return folder


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with warnings.catch_warnings(action="ignore"), LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(params=["threads", "cluster"])
def scan(request):
    client = request.getfixturevalue("client") if request.param == "cluster" else None
    return partial(scan_parquet, client=client)


@pytest.fixture
def small_blocks():
    sizes = {"MIN_INDEX_ROWS": 100, "HELD_ROWS": 4, "REMOTE_QUERY_ROWS": 30, "PARQUET_BYTES": 8000, "DOUBTFUL_ROWS": 60}
    with mock.patch.multiple(tuning, SHARED_ARRAY_BYTES=200, **sizes), Config(memory_budget=0):
        yield


def chain(rows):
    fewer = rows.imb.random_under("label", ratio=9, weights=True, provenance=True, seed=0)
    return fewer.imb.smote("label", by="group", seed=0).imb.tomek_links("label").imb.random_over("label", seed=0)


@pytest.mark.parametrize("method", [*samplers(), "with_regions"])
def test_every_sampler_gives_the_rows_of_the_lazy_query(method, scan, folder, request):
    options = {"provenance": True} if takes(method, "provenance") else {}
    expected = call(pl.scan_parquet(folder), method, **options).collect()
    request.getfixturevalue("small_blocks")
    assert_same(call(scan(folder), method, **options).collect(), expected)


@pytest.mark.usefixtures("small_blocks")
def test_a_chain_is_written_as_numbered_parts_in_order(scan, folder, tmp_path):
    def step(rows):
        return rows.filter(pl.col("x0") > -1).with_columns(double=pl.col("x1") * 2)

    chain(scan(folder / "*.parquet").map_partitions(step)).sink_parquet(tmp_path / "train", compression="snappy")
    assert_same(pl.read_parquet(tmp_path / "train"), chain(step(pl.scan_parquet(folder))).collect())
    names = sorted(os.listdir(tmp_path / "train"))
    assert names == [f"part-{number:05}.parquet" for number in range(len(names))]
    assert (len(names) > 3, os.listdir(tmp_path)) == (True, ["train"])


@pytest.mark.parametrize("include_key", [False, True])
def test_hive_partitions_lists_of_files_and_no_rows(include_key, tmp_path):
    days = pl.Series([date(2026, 1, 1), date(2026, 1, 2)]).gather(FRAME["group"] % 2)
    FRAME.with_columns(day=days).lazy().sink_parquet(
        pl.PartitionBy(tmp_path / "hive", key=["day", "label"], include_key=include_key), mkdir=True
    )
    assert_same(chain(scan_parquet(tmp_path / "hive")).collect(), chain(pl.scan_parquet(tmp_path / "hive")).collect())
    files = sorted(sorted((tmp_path / "hive").rglob("*.parquet"))[:2] * 2)
    assert_same(scan_parquet(files).collect(), pl.read_parquet(files))
    FRAME.clear().write_parquet(tmp_path / "empty.parquet")
    scan_parquet(tmp_path / "empty.parquet").sink_parquet(tmp_path / "out")
    assert_same(pl.read_parquet(tmp_path / "out"), FRAME.clear())
    with pytest.raises(ImbalanceError, match="no labelled rows"):
        scan_parquet(tmp_path / "empty.parquet").imb.smote("label").collect()


def test_a_scan_fixes_its_files_once(scan, tmp_path):
    rows = FRAME.with_row_index("id")
    rows[100:].write_parquet(tmp_path / "b.parquet")
    train, test = scan(tmp_path).imb.split("label", seed=0)
    tested = test.collect()
    rows[:100].write_parquet(tmp_path / "a.parquet")
    assert_same(pl.concat([train.collect(), tested]).sort("id"), rows[100:])


@pytest.mark.parametrize("change", [lambda path: FRAME.reverse().write_parquet(path), os.remove])
def test_a_file_that_changes_between_two_passes_is_named(change, tmp_path):
    FRAME.write_parquet(tmp_path / "rows.parquet")
    pending = [change]

    def after_reading(rows):
        if rows.collect().height and pending:
            pending.pop()(tmp_path / "rows.parquet")
        return rows

    with pytest.raises(ImbalanceError, match=r"rows\.parquet has changed"):
        scan_parquet(tmp_path).map_partitions(after_reading).imb.smote("label").collect()


@pytest.mark.parametrize(
    "source", ["hive", "hive/label=1/a b.parquet", "~/hive", "file://{}/hive/label=1/a%20b.parquet"]
)
@pytest.mark.parametrize("hive", [None, True, False])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Int128])
def test_paths_keys_and_dtypes_are_read_as_polars_reads_them(source, hive, dtype, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for key in (0, 1):  # the files store other labels than their paths
        FRAME.cast({"group": dtype}).write_parquet(f"hive/label={key}/a b.parquet", mkdir=True)
    rows, expected = (read(source.format(tmp_path), hive_partitioning=hive) for read in (scan_parquet, pl.scan_parquet))
    assert_same(rows.collect(), expected.collect())
    assert_same(rows.imb.class_counts("label"), expected.imb.class_counts("label").collect())


def flagged(rows):
    return rows.imb.with_threshold("x0", 1)


def with_chance(rows):
    chance = (1 / (1 + (1 - pl.col("x0") - pl.col("x2")).exp())).round(2)
    columns = {"chance": chance, "rest": 1 - chance, "rank": pl.col("x2").cast(pl.Int64)}
    if isinstance(rows, pl.DataFrame):
        return rows.with_columns(**columns).imb
    return rows.map_partitions(lambda part: part.with_columns(**columns)).imb


QUERIES = {
    "curve": lambda rows: flagged(rows).imb.threshold_curve("imb_prediction", "x2", costs={(True, False): pl.col("w")}),
    "curve by": lambda rows: rows.imb.threshold_curve("label", "x2", positive=2, by="shop", weight="w"),
    "gains": lambda rows: rows.imb.gains("label", "x2", positive=2, by="group", bins=40),
    "calibration": lambda rows: with_chance(rows).calibration("label", "chance", positive=1),
    "weighted calibration": lambda rows: with_chance(rows).calibration("label", "chance", positive=1, weight="w"),
    "net_benefit": lambda rows: with_chance(rows).net_benefit("label", "chance", positive=1, by="shop"),
    "score": lambda rows: with_chance(rows).metrics("label", "group", "chance", positive=1, max_fpr=0.2, by="shop"),
    "weighted score": lambda rows: with_chance(rows).metrics("label", score="chance", positive=2, weight="w"),
    "no probability": lambda rows: rows.imb.metrics("label", score="x1", positive=2),
    "whole scores": lambda rows: with_chance(rows).metrics("label", score="rank", positive=2),
    "class scores": lambda rows: with_chance(rows).metrics("label", score={0: "rest", 1: "chance", 2: "w"}),
    "class_counts": lambda rows: rows.imb.class_counts("label", by="shop"),
    "ratio": lambda rows: rows.imb.smote("label", ratio=2).imb.ratio("label"),
    "class_weights": lambda rows: rows.imb.class_weights("label", scheme="sqrt", weight="w"),
    "with_weights": lambda rows: rows.imb.with_weights("label"),
    "with_weights by": lambda rows: rows.imb.with_weights("label", weight="w", by="shop", costs={(2, 0): 4}),
    "with_threshold": lambda rows: rows.imb.with_threshold("x0", pl.col("x1") + 1),
    "best_threshold": lambda rows: rows.imb.best_threshold("label", "x0", positive=2),
    "best_threshold by": lambda rows: rows.imb.best_threshold("label", "x2", positive=2, by="shop", weight="w"),
    "least cost": lambda rows: flagged(rows).imb.best_threshold("imb_prediction", "x1", costs={(True, False): 3}),
    "odd costs": lambda rows: flagged(rows).imb.best_threshold("imb_prediction", "x1", costs={(False, False): 1.5}),
    "confusion": lambda rows: rows.imb.confusion("label", "group", by="shop"),
    "report": lambda rows: rows.imb.report("label", "group", weight="w"),
    "metrics": lambda rows: flagged(rows).imb.metrics("label", "imb_prediction", positive=2),
    "train": lambda rows: rows.imb.split("label", seed=0)[0],
    "test": lambda rows: rows.imb.split("label", groups="shop", seed=0)[1],
    "with_folds": lambda rows: rows.imb.with_folds("label", 3, seed=0),
    "column_roles": lambda rows: rows.imb.column_roles("label"),
}


@pytest.mark.parametrize("name", QUERIES)
def test_the_other_methods_agree_with_the_eager_ones(name, scan, folder):
    result, expected = QUERIES[name](scan(folder)), QUERIES[name](FRAME)
    if isinstance(expected, pl.DataFrame):
        assert_frame_equal(result if isinstance(result, pl.DataFrame) else result.collect(), expected)
    else:
        assert result == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("attempt", "spoil"),
    [
        (lambda rows: rows.imb.smote("label").collect(), pl.col("label").replace(2, None)),
        (lambda rows: rows.imb.adasyn("label").collect(), pl.col("x0") / 0),
        (lambda rows: rows.imb.with_weights("label", weight="w").collect(), pl.col("w").replace(1, -1)),
        (lambda rows: rows.imb.best_threshold("label", "x2", positive=2), pl.col("x2").replace(0, None)),
        (lambda rows: rows.imb.best_threshold("label", "x2"), pl.col("x2")),
        (
            lambda rows: rows.imb.metrics("label", score="x2", positive=2).lazy().collect(),
            pl.col("x2").replace(0, None),
        ),
        (lambda rows: rows.imb.gains("label", "x2", positive=2).lazy().collect(), pl.col("label").replace(1, None)),
        (lambda rows: rows.imb.smote("label").imb.split("label")[0].collect(), pl.col("x2")),
    ],
)
def test_an_error_about_the_data_is_the_same(attempt, spoil, scan, folder):
    with pytest.raises(ImbalanceError) as expected:
        attempt(FRAME.lazy().with_columns(spoil))
    with pytest.raises(ImbalanceError) as found:
        attempt(scan(folder).map_partitions(lambda rows: rows.with_columns(spoil)))
    assert str(found.value).splitlines()[0] == str(expected.value).splitlines()[0]  # Polars may add the expression


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda rows: rows.imb.with_threshold("x0", pl.col("x0").mean()), "depends on other rows"),
        (lambda rows: rows.imb.metrics("label", "group", confidence=0.9), "all rows in one place"),
    ],
)
def test_what_needs_all_rows_at_once_is_refused(attempt, message, folder):
    with pytest.raises(ImbalanceError, match=message):
        attempt(scan_parquet(folder))


def test_warnings_and_progress_reach_the_caller(scan, folder, capsys):
    with mock.patch.object(progress, "QUIET_SECONDS", 0), Config(progress=True):
        query = scan(folder).imb.kmeans_smote("label", clusters=1)
    with mock.patch.object(progress, "QUIET_SECONDS", 0), pytest.warns(ImbalanceWarning, match="leads no cluster"):
        query.collect()
    assert "collect: reading" in capsys.readouterr().err


def test_workers_keep_to_their_threads_and_to_the_clients_settings(client, folder):
    def report(rows):
        from polars_imb._utils.threads import thread_count

        seen = [pl.thread_pool_size(), thread_count(), Settings().refreshed().memory_budget]
        return rows.select(seen=pl.lit(seen))

    with Config(memory_budget=12345):
        assert scan_parquet(folder, client=client).map_partitions(report).collect()["seen"][0].to_list() == [
            1,
            1,
            12345,
        ]


@pytest.mark.usefixtures("small_blocks")
def test_a_worker_that_dies_changes_nothing(client, folder, tmp_path):
    marker, caller = tmp_path / "died", os.getpid()

    def die_once(rows):
        if os.getpid() != caller and not marker.exists():
            marker.touch()
            os._exit(1)
        return rows

    smoted = scan_parquet(folder, client=client).imb.smote("label", seed=0).map_partitions(die_once)
    smoted.imb.edited_nn("label").sink_parquet(tmp_path / "out")
    assert marker.exists()
    assert_same(pl.read_parquet(tmp_path / "out"), FRAME.imb.smote("label", seed=0).imb.edited_nn("label"))
    client.wait_for_workers(2)


def failing(error):
    def step(rows):
        if rows.collect().height == 180:
            raise error
        return rows

    return step


@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()])
def test_a_run_that_fails_leaves_nothing(error, folder, tmp_path):
    with pytest.raises(type(error)):
        scan_parquet(folder).map_partitions(failing(error)).sink_parquet(tmp_path / "out")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("in", "in", "within the input"),
        ("in", "in/train", "within the input"),
        ("in/*.parquet", "in", "within the input"),
        ("*/*.parquet", "train", "within the input"),
        ("in/**/*.parquet", "in/a/b", "within the input"),
        ("in/0.parquet", "in/0.parquet", "within the input"),
        ("in/0.parquet", "in", "not an empty folder"),
        ("in", "notes.txt", "not an empty folder"),
        ("in", ".", "not an empty folder"),
    ],
)
def test_writing_into_the_input_or_over_files_is_refused(source, target, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.write_parquet("in/0.parquet", mkdir=True)
    (tmp_path / "notes.txt").write_text("mine")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(ImbalanceError, match=message):
        scan_parquet(source).imb.smote("label").sink_parquet(target)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
    (tmp_path / "in" / "empty").mkdir()
    scan_parquet("in/*.parquet").sink_parquet("in/empty/")
    assert_same(pl.read_parquet("in/empty"), FRAME)


@pytest.mark.parametrize("target", [".", "~/out", "file://{}/o%75t", "../link"])
def test_the_folder_stays_itself(target, folder, tmp_path, monkeypatch):
    out = tmp_path / "out"
    out.mkdir(mode=0o700)
    (tmp_path / "link").symlink_to(out)
    monkeypatch.chdir(out)
    monkeypatch.setenv("HOME", str(tmp_path))
    before, parent_before = out.stat(), tmp_path.stat()
    with pytest.raises(OSError, match="disk full"):
        scan_parquet(folder).map_partitions(failing(OSError("disk full"))).sink_parquet(target.format(tmp_path))
    assert os.listdir(out) == []
    scan_parquet(folder).sink_parquet(target.format(tmp_path))
    assert_same(pl.read_parquet("."), FRAME)
    assert (out.stat().st_ino, out.stat().st_mode) == (before.st_ino, before.st_mode)
    assert tmp_path.stat().st_mtime_ns == parent_before.st_mtime_ns  # so it need not be writable, nor on the same disk
    with pytest.raises(ImbalanceError, match="within the input"):
        scan_parquet("~/out").sink_parquet(out / "more")


def test_a_folder_does_not_read_as_whole_while_it_is_written(folder, tmp_path):
    seen = []

    def look(rows):
        if rows.collect().height:
            with pytest.raises(pl.exceptions.PolarsError):
                pl.read_parquet(tmp_path / "out")
            with pytest.raises(ImbalanceError, match="not an empty folder"):
                scan_parquet(folder).sink_parquet(tmp_path / "out")
            seen.append(True)
        return rows

    scan_parquet(folder / "0.parquet").map_partitions(look).sink_parquet(tmp_path / "out")
    assert seen


@pytest.fixture(scope="module")
def bucket():
    """An S3 server on loopback, with dummy credentials."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    with warnings.catch_warnings(action="ignore"):
        server.start()
        endpoint, keys = (
            f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            {"aws_access_key_id": "x", "aws_secret_access_key": "x"},
        )
        boto3.client("s3", "us-east-1", endpoint_url=endpoint, **keys).create_bucket(Bucket="rows")
    yield {**keys, "aws_endpoint_url": endpoint, "aws_region": "us-east-1", "aws_allow_http": "true"}
    server.stop()


def test_object_storage(scan, bucket, tmp_path):
    root = f"s3://rows/{tmp_path.name}"
    for number, (start, stop) in enumerate([(0, 300), (300, 480)]):
        FRAME[start:stop].write_parquet(f"{root}/in/{number}.parquet", storage_options=bucket)
    rows = scan(f"{root}/in/", storage_options=bucket)
    chain(rows).sink_parquet(f"{root}/out/")
    assert_same(pl.read_parquet(f"{root}/out/", storage_options=bucket), chain(FRAME))
    for target, message in [("out", "not an empty folder"), ("in/more", "within the input")]:
        with pytest.raises(ImbalanceError, match=message):
            rows.sink_parquet(f"{root}/{target}")
    with pytest.raises(OSError, match="disk full"):
        rows.map_partitions(failing(OSError("disk full"))).sink_parquet(f"{root}/failed")
    with pytest.raises(pl.exceptions.ComputeError):
        pl.read_parquet(f"{root}/failed/", storage_options=bucket)


@pytest.mark.parametrize("name", ["run[1]", "données", "a b", "a%20b", "st*r?"])
def test_a_second_run_into_object_storage_is_refused(name, folder, bucket):
    rows, target = scan_parquet(folder), f"s3://rows/{name}"
    rows.sink_parquet(target, storage_options=bucket)
    with pytest.raises(ImbalanceError, match="not an empty folder"):
        rows.imb.random_under("label").sink_parquet(target, storage_options=bucket)
    assert_same(pl.read_parquet(f"{target}/", glob=False, storage_options=bucket), FRAME)


def test_an_object_that_changes_between_the_halves_is_named(bucket):
    FRAME.write_parquet("s3://rows/changing/0.parquet", storage_options=bucket)
    train, test = scan_parquet("s3://rows/changing/", storage_options=bucket).imb.split("label", seed=0)
    test.collect()
    FRAME.reverse().write_parquet("s3://rows/changing/0.parquet", storage_options=bucket)
    with pytest.raises(ImbalanceError, match=r"changing/0\.parquet has changed"):
        train.collect()


STREAMING = sorted(
    set(samplers())
    - {"condensed_nn", "one_sided_selection", "svm_smote", "kmeans_smote", "instance_hardness", "cluster_centroids"}
)


@pytest.mark.parametrize("by", [None, "group"])
@pytest.mark.parametrize("method", STREAMING)
@pytest.mark.usefixtures("small_blocks")
def test_the_largest_class_is_never_gathered(method, by, folder):
    gathered, gather = [], Dataset._gathered
    with (
        mock.patch.multiple(tuning, GROUP_BYTES=0, INDEX_ROWS_PER_QUERY=0, MIN_INDEX_ROWS=40),
        mock.patch.object(Dataset, "_gathered", lambda d, c, n: gathered.append(n) or gather(d, c, n)),
    ):
        for rows in (scan_parquet(folder), pl.scan_parquet(folder)):
            call(rows, method, by=by).collect()
    assert max(gathered, default=0) <= 80


@pytest.mark.parametrize("method", ["smote", *sorted(set(samplers()) - set(STREAMING))])
def test_rows_that_cannot_fit_are_refused_before_their_features_are_read(method, folder):
    no_room = mock.patch.object(ThreadExecutor, "memory", return_value=1000)
    no_reading = mock.patch("polars_imb._engine.dataset.fit_space", side_effect=AssertionError)
    with shrunk_thresholds(), no_room, no_reading, pytest.raises(ImbalanceError, match="rows in one place"):
        call(scan_parquet(folder), method).collect()


def test_a_model_scores_the_rows_on_the_workers(scan, folder):
    model = TunedClassifier(LogisticRegression(), [], cv=2, random_state=0).fit(FRAME, "label")
    assert_frame_equal(
        scan(folder).imb.with_predictions(model).collect(), FRAME.imb.with_predictions(model), rel_tol=1e-12
    )
    assert_frame_equal(scan(folder).imb.drift(model, by="group"), FRAME.imb.drift(model, by="group"))


def test_counts_that_cannot_fit_are_refused(folder):
    no_room = mock.patch.object(ThreadExecutor, "memory", return_value=1000)
    with shrunk_thresholds(), no_room, pytest.raises(ImbalanceError, match="round the scores"):
        scan_parquet(folder).imb.gains("label", "x0", positive=2)


@pytest.mark.parametrize(
    ("values", "share"),
    [
        (np.arange(10**4) / 8, 0.5),
        (np.append(np.arange(10**4), [np.inf, -0.0]), 0.5),
        (np.arange(10**4) / 7, 1),
        (np.full(10**4, 1e300), 1),
        (np.arange(10**4).reshape(-1, 4)[:, ::2], 0.5),
        (np.arange(10**4) + 2**31 - 5, 1),
    ],
)
def test_an_array_travels_in_half_the_bytes_only_if_no_value_changes(values, share):
    data = _transport.dumps(values)
    arrived = _transport.loads(data, {})
    assert (arrived.tobytes(), arrived.dtype, arrived.shape) == (values.tobytes(), values.dtype, values.shape)
    assert len(data) == pytest.approx(share * values.nbytes, rel=0.02)


def test_points_travel_once_unless_they_change_and_are_dropped_with_the_array(client):
    executor, values = DaskExecutor(client, Settings()), np.ones(10**4)
    with mock.patch.object(executor, "_send", wraps=executor._send) as send:
        totals = [next(executor.map(np.dot, [np.ones(10**4)], values)) for _ in range(2)]
        values[0] = 2
        totals += executor.map(np.dot, [np.ones(10**4)], values)
        assert (totals, sum(sent.args[0] is values for sent in send.call_args_list)) == ([10**4, 10**4, 10**4 + 1], 2)
    del send, values
    gc.collect()
    assert not executor._arrays


def test_nothing_is_copied_to_a_temporary_file_and_dask_is_not_needed(folder):
    without_dask = mock.patch.dict(sys.modules, {"distributed": None, "dask": None})
    with without_dask, mock.patch("tempfile.TemporaryFile", side_effect=AssertionError), Config(memory_budget=0):
        sys.modules.pop("polars_imb.distributed._dask", None)
        assert_same(chain(scan_parquet(folder)).collect(), chain(FRAME))
        with pytest.raises(ModuleNotFoundError, match="`dask` extra"):
            scan_parquet(folder, client=object())


def test_a_warning_on_a_worker_reaches_the_caller_each_time(client, folder):
    def step(rows):
        if rows.collect().height:
            warnings.warn("from a worker", RuntimeWarning, stacklevel=1)
        return rows

    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="from a worker"):
            scan_parquet(folder, client=client).map_partitions(step).collect()


def test_an_adaptive_cluster_starts_a_worker(folder):
    options = {"n_workers": 0, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with warnings.catch_warnings(action="ignore"), LocalCluster(**options) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=100)
        before = dask.config.get("distributed.admin.large-graph-warning-threshold")
        assert_same(scan_parquet(folder, client=client).collect(), FRAME)
        assert dask.config.get("distributed.admin.large-graph-warning-threshold") == before


def test_a_model_is_fitted_to_a_sample_that_the_workers_draw(folder, scan):
    options = {"methods": [], "cv": 2, "max_rows": 200, "random_state": 0}
    ours, theirs = (TunedClassifier(**options).fit(rows, "label") for rows in (scan(folder), FRAME))
    np.testing.assert_array_equal(ours.predict_proba(FRAME), theirs.predict_proba(FRAME))
    assert_same(scan(folder).imb.with_reasons(ours).collect(), FRAME.imb.with_reasons(ours))
