"""Figures, notebook tables and data frames show the numbers of the run."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import proxkit as pk
from truth import Y0, H

matplotlib.use("agg")
ODD_NAMES = ["<b>$a^</b>$", "_größe"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    return pk.problem("lasso", rng.standard_normal((20, 30)), rng.standard_normal(20), 0.05)


@pytest.fixture(scope="module")
def comparison(problem):
    return pk.compare(problem, dict(zip(ODD_NAMES, ["ista", "fista"], strict=True)))


@pytest.fixture(scope="module")
def path():
    return pk.path(pk.problem("lasso", H, Y0, 1.0), [0.5, 4.0, 2.0])


def legend_of(ax):
    ax.figure.savefig(io.BytesIO())  # a label read as a formula would fail here
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_result_draws_its_certificates_on_the_callers_axes(problem):
    result, ax = pk.solve(problem, "fista"), Figure().subplots()
    assert result.plot(ax) is ax and ax.get_yscale() == "log" and not pyplot.get_fignums()
    assert ax.lines[0].get_xydata().tolist() == [
        [r.iteration, r.certificate] for r in result.history
    ]
    result.plot(ax, label="again")
    assert legend_of(ax) == ["fista", "again"]
    assert result.plot(against="time").lines[0].get_xdata()[-1] == result.time


def test_runs_that_end_at_once_or_diverge_still_draw(problem):
    at_once = pk.solve(problem.with_lam(100.0))
    assert np.all(at_once.plot().lines[0].get_ydata() > 0)
    with pytest.warns(pk.ConvergenceWarning):
        wild = pk.compare(problem, {"wild": ("ista", {"step": 1e3}), "calm": "fista"})
    assert legend_of(wild.plot()[1]) == ["wild", "calm"]


def test_a_path_draws_soft_thresholding_in_order_of_lam(path):
    ax = path.plot(names=ODD_NAMES)
    assert ax.get_xscale() == "log" and legend_of(ax) == ODD_NAMES
    assert np.allclose(ax.lines[0].get_xydata(), [[0.5, 2.5], [2, 1], [4, 0]])
    assert np.allclose(ax.lines[1].get_ydata(), [-0.5, 0, 0])


def test_a_path_may_reach_zero_be_all_zero_or_hold_matrices():
    lasso = pk.problem("lasso", H, Y0, 1.0)
    assert pk.path(lasso, [1, 0]).plot().get_xscale() == "symlog"
    assert legend_of(pk.path(lasso, [9, 8]).plot()) == ["x[0]"]
    tasks = pk.path(pk.problem("lasso", H, np.column_stack([Y0, 2 * Y0]), 1.0), [2.5, 2.2])
    assert legend_of(tasks.plot(names=["a", "b"])) == ["a[1]", "a[0]"]


def test_a_wide_path_names_ten_entries_and_draws_a_thousand():
    y = np.arange(1.0, 1501)
    wide = pk.path(pk.Problem(pk.objective("squared_distance", y), pk.prox("l1", 1)), [0.5, 0.1])
    ax = wide.plot()
    assert len(ax.lines) == 1000
    assert legend_of(ax) == [*(f"x[{1499 - k}]" for k in range(10)), "990 smaller"]


def test_a_comparison_draws_errors_against_iterations_and_time(comparison):
    left, right = comparison.plot(optimum=-1)
    assert left.get_yscale() == right.get_yscale() == "log" and legend_of(right) == ODD_NAMES
    for k, result in enumerate(comparison.values()):
        iterations, times, values, _ = np.array(result.history).T
        assert np.allclose(left.lines[k].get_xydata().T, [iterations, values + 1])
        assert np.array_equal(right.lines[k].get_xdata(), times)
    assert all(line.get_ydata()[-1] < 1e-8 for line in comparison.plot()[0].lines)


def test_a_comparison_takes_one_axes_or_two(comparison):
    axes = Figure().subplots(1, 3)
    assert list(comparison.plot(axes[:2])) == list(axes[:2])
    assert comparison.plot(axes[2], error="certificate").get_ylabel() == "duality gap"
    assert comparison.plot(against="time").get_xlabel() == "time (s)"
    with pytest.raises(pk.InputError, match="2 matplotlib Axes"):
        comparison.plot(axes)


def test_mistakes_are_named_and_leave_no_figure(path, comparison):
    with pytest.raises(pk.InputError, match="Did you mean 'time'"):
        comparison.plot(against="tim")
    with pytest.raises(pk.InputError, match="2 names"):
        path.plot(names=["only"])
    with pytest.raises(pk.InputError, match="ax must be"):
        path.plot("figure.png")
    assert not pyplot.get_fignums()


def test_frames_hold_copies_of_the_numbers(path, comparison):
    frame = path.to_frame(["lam", "b"])
    assert list(frame) == ["lam", "value", "status", "certificate", "nonzeros", "x[lam]", "b"]
    assert np.allclose(frame[["lam", "nonzeros", "x[lam]"]], [[0.5, 2, 2.5], [4, 0, 0], [2, 1, 1]])
    solution = path.results[0].to_frame(["a", "b"])
    assert solution["x"].to_dict() == pytest.approx({"a": 2.5, "b": -0.5})
    solution.iloc[0, 0] = 7
    assert path.x[0, 0] == pytest.approx(2.5)
    table = comparison.to_frame().set_index("algorithm")
    assert table["iterations"].to_dict() == {k: r.iterations for k, r in comparison.items()}


def test_notebook_tables_keep_labels_as_text(problem, comparison):
    table = comparison._repr_html_()
    assert "&lt;b&gt;$a^&lt;/b&gt;$" in table and "<b>" not in table
    result = pk.solve(problem)
    assert f"{result.value:.10g}" in result._repr_html_()
    long = pk.path(problem)._repr_html_()
    assert long.count("<tr>") == 11 and "100 converged" in long and ">99<" in long


def test_solving_and_showing_load_neither_matplotlib_nor_pandas():
    script = (
        "import sys, proxkit as pk\n"
        "pk.path(pk.problem('lasso', [[1.0], [2.0]], [1.0, 2.0], 0.1))._repr_html_()\n"
        "assert not {'matplotlib', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_tensors_that_require_gradients_draw_and_convert():
    torch = pytest.importorskip("torch")
    lasso = pk.problem("lasso", torch.tensor(H), torch.tensor(Y0, requires_grad=True), 0.5)
    result, path = pk.solve(lasso), pk.path(lasso, [2.0, 0.5])
    assert np.allclose(result.to_frame()["x"], [2.5, -0.5]) and result.plot().lines
    assert path.to_frame()["nonzeros"].tolist() == [1, 2] and len(path.plot().lines) == 2


def test_a_summary_says_when_the_precision_set_the_tolerance():
    single = pk.solve(pk.problem("lasso", H.astype(np.float32), Y0, 0.5))
    assert "the finest that float32 can certify" in repr(single)
    assert "finest" not in repr(pk.solve(pk.problem("lasso", H, Y0, 0.5)))
