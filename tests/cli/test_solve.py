"""solve, path and compare give what Python gives, and predict applies it."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler

import proxkit as pk

LASSO = "lasso h.csv --target y --set lam=0.5"
SAVED = Path(__file__).parent / "saved"


def rows_of(name):
    return list(csv.reader(Path(name).read_text("utf-8-sig").splitlines()))


def test_a_result_is_readable_or_json_alone(shell):
    lines = [line.split() for line in shell(f"solve {LASSO}").stdout.splitlines()]
    assert lines[0][:2] == ["status", "converged"]
    assert lines[-2:] == [["a", "2.5"], ["b", "-0.5"]]
    result = shell.json(f"solve {LASSO}")
    assert (result["x"], result["value"], result["status"]) == ([2.5, -0.5], 1.75, "converged")
    assert result["certificate"]["kind"] == "duality gap"


def from_csv(file):
    frame = pd.read_csv(file)
    return frame.drop(columns=["id", "train", "lpsa"]), frame["lpsa"]


def from_mat(file):
    variables = scipy.io.loadmat(file)
    return variables["trainRatings"], variables["trainLabels"]


def from_npz(file):
    return np.load(file)["X"], np.load(file)["y"]


@pytest.mark.parametrize(
    ("name", "file", "words", "read"),
    [
        ("lasso", "regression/prostate.csv", "--target lpsa --drop id,train", from_csv),
        ("lasso", "regression/diabetes.npz", "", from_npz),
        ("sparse_logistic", "libsvm/heart_scale", "", load_svmlight_file),
        ("lasso", "libsvm/reuters_small.test", "", load_svmlight_file),
        ("sparse_logistic", "mat/hwk4_moviesTrain.mat", "--target trainLabels", from_mat),
    ],
)
def test_each_public_format_gives_pythons_answer(shell, shared_data, name, file, words, read):
    result = shell.json(f"solve {name} {shared_data / file} {words} --set lam=0.01")
    expected = pk.solve(pk.problem(name, *read(shared_data / file), lam=0.01))
    assert np.count_nonzero(expected.x) > 0
    assert_allclose(result["x"], expected.x, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", ["afiro", "adlittle", "boeing2"])
def test_an_mps_file_reaches_its_published_optimum(shell, shared_data, name):
    optima = pd.read_csv(shared_data / "netlib" / "optima.csv", index_col="name")
    result = shell.json(f"solve {shared_data}/netlib/{name}.mps")
    assert result["value"] == pytest.approx(optima["published_optimum"][name], rel=1e-8)


def test_an_mps_file_that_maximises_reports_its_own_value(shell):
    columns = "COLUMNS\n X GAIN 2 MOST 1\nRHS\n RHS MOST 3 GAIN -10\nENDATA\n"
    shell.write("a.mps", f"NAME\nOBJSENSE\n MAX\nROWS\n N GAIN\n L MOST\n{columns}")
    assert shell.json("solve a.mps")["value"] == 16


def test_idx_images_and_labels_come_from_two_files(shell, shared_data):
    mnist = np.load(shared_data / "mnist.npz")
    images, labels = mnist["x_test"][:40], mnist["y_test"][:40]
    for name, array in ("images", images), ("labels", labels):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        Path(name).write_bytes(header + array.tobytes())
    expected = pk.solve(pk.problem("lasso", images.reshape(40, -1), labels, lam=50))
    assert_allclose(shell.json("solve lasso images labels --set lam=50")["x"], expected.x)


def test_a_file_may_be_one_array_or_several_by_name(shell, shared_data):
    signal = np.array([0.0, 0.2, 3, 3.1])
    np.save("signal.npy", signal)
    shell.write("signal.txt", "level\n0\n0.2\n3\n3.1\n")
    expected = pk.solve(pk.problem("tv_denoise", signal, 0.3)).x
    for words in "signal.npy", "signal.txt", "--set Y=@signal.txt:level":
        assert_allclose(shell.json(f"solve tv_denoise {words} --set lam=0.3")["x"], expected)
    np.savez("q.npz", A=np.diag([-1.0, 2]), b=[1.0, 0])
    result = shell.json("solve trust_region q.npz")
    assert_allclose([*result["x"], result["multiplier"]], [-1, 0, 2], atol=1e-8)
    sachs = shared_data / "covariance" / "sachs.npz"
    result = shell.json(f"solve graphical_lasso {sachs} --covariance --set lam=500")
    S = np.cov(np.load(sachs)["X"].T, bias=True)
    assert_allclose(result["x"], pk.solve(pk.problem("graphical_lasso", S, 500)).x, atol=1e-10)
    assert result["names"][0] == "Raf"


def test_points_with_a_column_named_y_are_clustered_whole(shell):
    shell.write("points.csv", "X,Y\n0,0\n0.1,0\n5,5\n5.1,5\n")
    shell("solve convex_clustering points.csv --set gamma=0.5 --out r.csv")
    header, *rows = rows_of("r.csv")
    assert header == ["name", "label", "X", "Y"]
    expected = [[1, 0, 0.05, 0], [2, 0, 0.05, 0], [3, 1, 5.05, 5], [4, 1, 5.05, 5]]
    assert_allclose(np.array(rows, dtype=float), expected, atol=1e-4)


def test_a_large_solution_shows_its_nonzero_rows(shell):
    np.savez("wide.npz", X=np.eye(100), y=np.eye(100)[70])
    lines = shell("solve lasso wide.npz --set lam=0.005").stdout.splitlines()
    assert lines[-2].split() == ["x71", "0.5"]
    assert "All 100 entries" in shell("solve lasso wide.npz --set lam=1").stdout


def test_missing_cells_are_for_matrix_completion(shell):
    shell.write("m.csv", "a,b\n1,2\n2,\n")
    assert "row 3, column 'b'" in shell.error("solve matrix_completion m.csv --set lam=0.1")
    expected = pk.solve(pk.problem("matrix_completion", [[1, 2], [2, np.nan]], 0.1)).x
    result = shell.json("solve matrix_completion m.csv --set lam=0.1 --missing")
    assert_allclose(result["x"], expected)


@pytest.mark.parametrize("file", ["d.csv", "d.svm"])
@pytest.mark.parametrize("intercept", [False, True])
def test_a_standardised_fit_is_reported_in_the_original_units(shell, file, intercept):
    rng = np.random.default_rng(0)
    X = rng.normal([5, -300, 0.2], [1, 100, 0.01], (30, 3))
    y = X @ [1, 0.02, 50] + rng.standard_normal(30)
    pd.DataFrame(np.c_[X, y], columns=[*"abcy"]).to_csv("d.csv", index=False)
    dump_svmlight_file(X, y, "d.svm")
    scaler = StandardScaler(with_mean=intercept).fit(X)
    truth = Lasso(0.1, fit_intercept=intercept, tol=1e-14, max_iter=10**6)
    truth.fit(scaler.transform(X), y)
    flags = "--standardize --tol 1e-12" + " --intercept" * intercept
    result = shell.json(f"solve lasso {file} --set lam=0.1 {flags} --out fit.json")
    assert len(result["x"]) == 3 + intercept
    assert_allclose(result["x"][:3], truth.coef_ / scaler.scale_, rtol=1e-5)
    predictions = shell.json(f"predict fit.json {file}")["predictions"]
    assert_allclose(predictions, truth.predict(scaler.transform(X)), rtol=1e-5)
    traced = shell.json(f"path lasso {file} --lams 1,0.1 {flags}")
    assert_allclose(traced["x"][1], result["x"], rtol=1e-5)


def test_weights_constant_columns_and_a_target_among_numbered_columns(shell):
    shell.write("w.csv", "A,B,k,w,Y\n1,1,.1,50,2\n1,-1,.1,1,4\n-1,1,.1,1,-4\n-1,-1,.1,1,-2\n")
    words = "solve lasso w.csv --set lam=0.5 --sample-weight w"
    assert_allclose(shell.json(f"{words} --features a --features 2")["x"], [167 / 106, 0])
    assert shell.json(f"{words} --standardize --intercept")["x"][2] == 0
    shell.write("years.csv", "y,2019,2020\n2,1,1\n4,1,-1\n-4,-1,1\n-2,-1,-1\n")
    result = shell.json("solve lasso years.csv --target Y --set lam=0.5 --out fit.json")
    assert (result["names"], result["x"]) == (["2019", "2020"], [2.5, -0.5])
    shell.write("new.csv", "2020,2019\n1,2\n")
    assert shell.json("predict fit.json new.csv")["predictions"] == [4.5]


@pytest.mark.parametrize("command", ["solve", "path", "compare"])
def test_an_unconverged_run_is_shown_and_exits_with_3(shell, command):
    shell.write("c.csv", "a,b,y\n1,2,1\n2,4.1,3\n3,5.9,2\n")
    words = "lasso c.csv --set lam=0.001 --algorithm ista --max-iter 2 --json"
    outcome = shell(f"{command} {words}", code=3)
    assert "iteration limit" in json.loads(outcome.stdout)["status"]
    assert "--max-iter" in outcome.stderr


@pytest.mark.parametrize("command", ["solve", "path", "compare"])
def test_every_output_is_written(shell, command):
    printed = shell.json(f"{command} {LASSO} --out r.json --plot r.svg")
    assert json.loads(Path("r.json").read_text()) == printed
    assert b"<svg" in Path("r.svg").read_bytes()
    shell(f"{command} {LASSO} --out r.npz")
    with np.load("r.npz", allow_pickle=False) as archive:
        assert {key: archive[key].tolist() for key in archive}["format_version"] == 1
        assert_allclose(archive["value"], printed["value"])
    shell(f"{command} {LASSO} --out r.csv")
    assert len(rows_of("r.csv")) == {"solve": 3, "path": 101, "compare": 4}[command]


def test_path_and_compare_give_the_known_answers(shell):
    traced = shell.json("path lasso h.csv --lams 0.5,2,3")
    assert_allclose(traced["x"], [[2.5, -0.5], [1, 0], [0, 0]])
    table = shell.json(f"compare {LASSO} --algorithms ista,fista --option step=backtracking")
    assert table["algorithm"] == ["ista", "fista"]
    assert_allclose(table["value"], 1.75)


def test_names_stay_text_in_csv_and_on_a_terminal(shell):
    shell.write("n.csv", "=1+1,\x1b[2Jb,y\n1,1,2\n1,-1,4\n-1,1,-4\n-1,-1,-2\n")
    assert r"\x1b[2Jb" in shell("solve lasso n.csv --set lam=0.5 --out r.csv").stdout
    assert rows_of("r.csv")[1] == ["'=1+1", "2.5"]
    shell("path lasso n.csv --out p.csv")
    assert "'=1+1" in rows_of("p.csv")[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve laso h.csv", "Did you mean 'lasso'"),
        ("solve h.csv", "Name the problem"),
        ("solve lasso", "Give a data file"),
        ("solve lasso gone.csv", "gone.csv: no such file"),
        ("solve gone.toml", "gone.toml: No such file"),
        ("solve lasso h.csv", "--set lam=VALUE"),
        ("solve lasso h.csv --set lamm=1", "Did you mean 'lam'"),
        ("solve lasso h.csv --set lam", "KEY=VALUE"),
        ("solve lasso h.csv --set lam=0,5", "ambiguous"),
        ("solve lasso h.csv --set lam=-1", "lam must be nonnegative"),
        ("solve lasso h.csv --set lam=big", "lam must be a finite number"),
        ("solve lasso h.csv --set lam=1 --target yy", "Did you mean 'y'"),
        ("solve lasso text.csv --set lam=1", "row 2, column 'y': 'low' is not a number"),
        (f"solve {LASSO} --features a,y", "cannot also be a feature"),
        (f"solve {LASSO} --set X=@w.csv", "X is given twice"),
        (f"solve {LASSO} --drop a,b", "no column is left"),
        (f"solve {LASSO} --algorithm fsta", "Did you mean 'fista'"),
        (f"solve {LASSO} --out h.csv", "is an input"),
        (f"solve {LASSO} --set weights=@w.csv --out w.csv", "is an input"),
        (f"solve {LASSO} --out no/r.csv", "does not exist"),
        (f"solve {LASSO} --out r.xlsx", ".csv or .json or .npz"),
        (f"solve {LASSO} --plot r.txt", ".png or"),
        ("solve tv_denoise h.csv --set lam=1 --intercept", "--intercept does not apply"),
        ("path lasso h.csv --lams 1,x", "--lams must be numbers"),
        ("predict h.csv h.csv", "not JSON"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(shell, line, message):
    shell.write("text.csv", "a,y\n1,low\n2,high\n")
    shell.write("w.csv", "1\n2\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in shell.error(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("file", ["result_v1.json", "result_v1.npz"])
def test_results_saved_by_earlier_releases_still_predict(shell, file):
    shell.write("new.csv", "id;B;A\nfirst;1;0,5\nsecond;-2;0\n")
    printed = shell(f"predict {SAVED / file} new.csv").stdout.split()
    assert printed[0] == "prediction"
    assert_allclose(np.array(printed[1:], dtype=float), [10.75, 11])


def test_predict_refuses_what_does_not_fit(shell):
    result = shell.json(f"solve {LASSO} --out fit.json")
    shell.write("less.csv", "a,c\n1,2\n")
    assert "Unknown column 'b'" in shell.error("predict fit.json less.csv")
    np.save("wide.npy", np.ones((2, 3)))
    assert "3 features, but the result has 2" in shell.error("predict fit.json wide.npy")
    assert "is an input" in shell.error("predict fit.json h.csv --out fit.json")
    for change, message in ({"format_version": 2}, "version is 2"), ({"x": [1]}, "damaged"):
        shell.write("other.json", json.dumps(result | change))
        assert message in shell.error("predict other.json h.csv")


@pytest.mark.parametrize("name", ["sparse_logistic", "svm", "sparse_multinomial"])
def test_a_classifier_predicts_its_own_labels(shell, name):
    shell.write("c.csv", "a,kind\n1,=low\n2,=low\n8,élevé\n9,élevé\n")
    shell(f"solve {name} c.csv --target kind --set lam=0.01 --intercept --out fit.npz")
    shell("predict fit.npz c.csv --out p.csv")
    assert [row[0] for row in rows_of("p.csv")[1:]] == ["'=low", "'=low", "élevé", "élevé"]


def test_labels_that_differ_only_by_case_get_a_warning(shell):
    shell.write("c.csv", "a,y\n1,low\n2,Low\n8,high\n")
    assert "'Low' and 'low'" in shell("solve sparse_multinomial c.csv --set lam=0.1").stderr


def test_a_libsvm_file_is_aligned_with_the_fit(shell):
    shell.write("train.svm", "2 0:1 1:1\n4 0:1 1:-1\n-4 0:-1 1:1\n-2 0:-1 1:-1\n")
    shell("solve lasso train.svm --set lam=0.5 --out fit.json")
    shell.write("test.svm", "0 1:2 5:1\n")
    outcome = shell("predict fit.json test.svm")
    assert outcome.stdout.split() == ["prediction", "-1.0"]
    assert "never saw" in outcome.stderr


def test_the_help_imports_no_command_and_formulas_survive_an_ascii_console():
    script = "import sys; from proxkit.cli import main; main({}, standalone_mode=False); {}"
    heavy = "{'proxkit.cli.solve', 'pandas', 'scipy', 'numba', 'matplotlib', 'sklearn'}"
    check = f"assert not {heavy} & sys.modules.keys(); sys.stdout.reconfigure(encoding='latin-1')"
    code = script.format(["--help"], f"{check}; main(['describe', 'lasso'])")
    assert b"problem lasso(X, y, lam" in subprocess.check_output([sys.executable, "-c", code])
