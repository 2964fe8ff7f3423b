"""Rows on a real local cluster, and on disk."""

import itertools
import os
import pickle
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster

import proxkit as pk
from proxkit.sharded.sources import DaskRows

RNG = np.random.default_rng(0)
X = RNG.standard_normal((600, 12)) + 0.5
SIGNAL = X[:, :3] @ [2, -1, 1] + RNG.standard_normal(600)
# Sorted, so that no shard sees every label.
X, SIGNAL = X[np.argsort(SIGNAL)], np.sort(SIGNAL)
TARGETS = {
    "lasso": SIGNAL,
    "sparse_logistic": SIGNAL > 1,
    "sparse_multinomial": np.digitize(SIGNAL, [0, 2]),
}
MEMORY_LIMIT = 400e6


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": MEMORY_LIMIT}
    cluster = LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)
    # Or a nanny is closed for good if its worker is down again 15 s after an earlier kill.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patient, cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def on_cluster(client):
    with client.as_current(), dask.config.set(scheduler="distributed"):
        yield client


def assert_same(sharded, local):
    assert sharded.converged
    assert sharded.certificate.kind == local.certificate.kind
    assert sharded.value == pytest.approx(local.value, rel=1e-7)
    assert sharded.x[:-1] == pytest.approx(local.x[:-1], abs=1e-4)


def both(name, **options):
    y = TARGETS[name]
    rows = da.from_array(X, (130, 5)).persist(), da.from_array(y, 77)
    return (pk.problem(name, *data, 0.02, intercept=True, **options) for data in (rows, (X, y)))


@pytest.mark.parametrize("name", TARGETS)
def test_a_cluster_matches_one_machine(on_cluster, name):
    sharded, local = both(name)
    assert_same(pk.solve(sharded), pk.solve(local))


@pytest.mark.parametrize("name", TARGETS)
def test_a_killed_worker_changes_no_digit(on_cluster, name):
    sharded, _ = both(name)
    calm, before = pk.solve(sharded), set(on_cluster.run(os.getpid).values())

    def kill(state):
        if state.iteration == 1:
            psutil.Process(min(before)).kill()

    assert np.array_equal(pk.solve(sharded, callback=kill).x, calm.x)
    on_cluster.wait_for_workers(2, timeout=60)
    assert set(on_cluster.run(os.getpid).values()) != before


def test_data_four_times_the_workers_memory(on_cluster):
    rows = int(4 * 2 * MEMORY_LIMIT / (8 * 50))
    big = da.random.default_rng(0).random((rows, 50), chunks=(50_000, 50))
    y = 2 * big[:, 0] - big[:, 1]
    before = on_cluster.run(os.getpid)
    result = pk.solve(pk.problem("lasso", big, y, 0.01, intercept=True))
    # Uniform columns have variance 1/12, so each coefficient shrinks by 12·lam.
    assert result.x[:3] == pytest.approx([1.88, -0.88, 0], abs=1e-3)
    peaks = on_cluster.run(lambda dask_worker: max(dask_worker.monitor.quantities["memory"]))
    assert max(peaks.values()) < MEMORY_LIMIT
    assert on_cluster.run(os.getpid) == before  # none was killed for its memory


@pytest.mark.parametrize("algorithm", ["auto", "prox_newton", "fista"])
@pytest.mark.parametrize("name", ["lasso", "sparse_logistic"])
def test_the_local_scheduler_with_sample_weights(name, algorithm):
    sharded, local = both(name, sample_weight=np.arange(600) % 4)
    assert_same(pk.solve(sharded, algorithm), pk.solve(local))
    assert sharded.terms[0].lipschitz() == pytest.approx(local.terms[0].lipschitz())


@pytest.mark.parametrize(
    "build",
    [
        lambda X: pk.problem("huber_regression", X, SIGNAL, 0.1, 0.01),
        lambda X: pk.problem("ridge", X, SIGNAL, 0.1, intercept=True),
        lambda X: pk.problem("group_lasso", X, np.column_stack([SIGNAL, SIGNAL**2]), 0.3),
        lambda X: pk.Problem(
            pk.scale(pk.objective("poisson", X, SIGNAL > 0), 2), pk.prox("l2_ball", 0.3)
        ),
        lambda X: pk.Problem(pk.objective("least_squares", X, SIGNAL), pk.prox("mcp", 0.2, 3)),
    ],
)
def test_other_losses_and_penalties(build):
    sharded = pickle.loads(pickle.dumps(build(da.from_array(X, (250, 12)))))
    assert_same(pk.solve(sharded), pk.solve(build(X)))


def test_tall_chunks_are_summed_in_bands_and_keep_their_row_numbers(monkeypatch):
    monkeypatch.setattr("proxkit.sharded.sources._CACHED_ENTRIES", 1)
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    tall, y, weights = np.tile(X, (3, 1)), np.tile(SIGNAL > 1, 3), np.arange(1800) % 4
    fits = (
        pk.problem("sparse_logistic", A, y, 0.02, sample_weight=weights)
        for A in (da.from_array(tall, (1000, 12)), tall)
    )
    assert_same(*map(pk.solve, fits))
    tall[1700, 3] = np.inf
    with pytest.raises(pk.ProxkitError, match=r"X\[1700, 3\] is inf"):
        pk.problem("lasso", da.from_array(tall, (1000, 12)), y, 0.02)


def test_sparse_chunks():
    chunks = da.from_array(X * (X > 1), (200, 12)).map_blocks(sp.csr_array)
    assert_same(*(pk.solve(pk.problem("lasso", A, SIGNAL, 0.02)) for A in (chunks, X * (X > 1))))


@pytest.fixture
def trips(monkeypatch):
    """The bytes sent and returned on each round trip."""
    seen, total = [], DaskRows.total

    def counted(self, task):
        answers = total(self, task)
        seen.append(len(pickle.dumps((task, answers))))
        return answers

    monkeypatch.setattr(DaskRows, "total", counted)
    return seen


def test_only_parameter_sized_arrays_travel(trips):
    rows = da.from_array(np.tile(X, (100, 1)), (20_000, 12))
    pk.solve(pk.problem("sparse_logistic", rows, np.tile(SIGNAL > 1, 100), 0.02, intercept=True))
    assert 0 < max(trips) < 8 * 13**2 + 2000


def test_a_newton_step_takes_one_round_trip(trips):
    problem = pk.problem("sparse_logistic", da.from_array(X, (200, 12)), SIGNAL > 1, 0.02)
    counts = [len(trips) for _ in itertools.islice(pk.iterate(problem), 5)]
    assert np.diff(counts).tolist() == [1] * 4


def test_a_lasso_fetches_one_gram_matrix(trips):
    sharded, local = both("lasso")
    assert_same(pk.solve(sharded), pk.solve(local))
    assert len(trips) <= 8


@pytest.mark.parametrize("name", ["lasso", "sparse_logistic"])
def test_a_path_shares_round_trips_between_its_points(name, trips):
    sharded, local = (pk.path(problem) for problem in both(name))
    assert sharded.converged
    assert sharded.lams == pytest.approx(local.lams)
    assert sharded.x == pytest.approx(local.x, abs=1e-5)
    assert len(trips) < 150


def test_an_interrupted_path_is_continued_from_what_it_kept():
    sharded, local = both("lasso")
    lams, calls = np.geomspace(1, 0.01, 9), iter(range(100))

    def interrupt(state):
        if next(calls) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        pk.path(sharded, lams, callback=interrupt)
    done = caught.value.result
    rest = pk.path(sharded, np.setdiff1d(lams, done.lams), x0=done.x[-1])
    assert 0 < len(done) == 9 - len(rest)
    for part in (done, rest):
        assert part.x == pytest.approx(pk.path(local, part.lams).x, abs=1e-6)


def test_zarr_and_parquet(tmp_path):
    local = pk.solve(pk.problem("lasso", X, SIGNAL, 0.02))
    da.from_array(X, (100, 12)).to_zarr(tmp_path / "X.zarr")
    assert_same(
        pk.solve(pk.problem("lasso", da.from_zarr(tmp_path / "X.zarr"), SIGNAL, 0.02)), local
    )
    frame = pd.DataFrame(X, columns=list("abcdefghijkl")).assign(y=SIGNAL)
    dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path / "table")
    frame = dd.read_parquet(tmp_path / "table")
    with pytest.raises(pk.ProxkitError, match="X has chunks of unknown size"):
        pk.problem("lasso", frame.drop(columns="y").to_dask_array(), SIGNAL, 0.02)
    assert_same(pk.solve(pk.problem("lasso", frame.drop(columns="y"), frame["y"], 0.02)), local)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_a_memory_map_is_never_loaded_whole(tmp_path, dtype):
    pixels = RNG.integers(256, size=(400_000, 50), dtype=np.uint8)
    y = pixels[:, 0] > 100 + 20 * RNG.standard_normal(len(pixels))
    np.save(tmp_path / "X.npy", pixels.astype(dtype))
    local = pk.solve(pk.problem("sparse_logistic", pixels, y, 1.0, intercept=True))
    tracemalloc.start()
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    result = pk.solve(pk.problem("sparse_logistic", mapped, y, 1.0, intercept=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(result, local)
    assert peak < 8 * pixels.size / 2


def spoiled(array, index):
    array = array.astype(float)
    array[index] = np.nan
    return da.from_array(array, 130)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("lasso", (spoiled(X, (400, 3)), SIGNAL), r"X\[400, 3\] is nan"),
        ("lasso", (da.from_array(X, 200), spoiled(SIGNAL, 555)), r"y\[555\] is nan"),
        ("sparse_logistic", (da.from_array(X, 200), spoiled(SIGNAL > 1, 555)), r"y\[555\]"),
        ("lasso", (da.from_array(X, 200), SIGNAL[:-1]), "X has 600 rows, but y has 599"),
        (
            "lasso",
            (da.from_array(X, 200), (y := da.from_array(SIGNAL))[y < 99]),
            "y has chunks of unknown",
        ),
        ("svm", (da.from_array(X, 200), SIGNAL > 1), "would gather. Use .*logistic"),
    ],
)
def test_bad_shards_are_named(name, data, message):
    with pytest.raises(pk.ProxkitError, match=message):
        pk.problem(name, *data, lam=0.1)


@pytest.mark.parametrize("algorithm", pk.names("algorithm"))
def test_each_method_works_on_sums_or_names_those_that_do(algorithm):
    sharded, local = both("lasso")
    try:
        result = pk.solve(sharded, algorithm, tol=0, max_iter=2)
    except pk.ProxkitError as error:
        assert "These can: working_set" in str(error)
    else:
        assert result.value == pytest.approx(local.value(result.x))
