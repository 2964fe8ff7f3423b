"""Values published by others, and inputs that have tripped other libraries."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import proxkit as pk

PUBLISHED = {
    "NormL2(0.5)": ("l2", 0.5),
    "NormL1(0.6)": ("l1", 0.6),
    "NormL0(0.6)": ("l0", 0.6),
    "NormL0(0.45)": ("l0", 0.45),
    "IndBallL0(5)": ("l0_ball", 5),
    "IndBallL0(4)": ("l0_ball", 4),
    "IndBallL1(3.5)": ("l1_ball", 3.5),
    "IndNonnegative()": ("nonnegative",),
    "IndNonpositive()": ("box", -np.inf, 0),
    "IndZero()": ("box", 0, 0),
    "IndSOC()": ("second_order_cone",),
}


@pytest.mark.parametrize("function", PUBLISHED)
def test_values_of_proximal_operators_jl(shared_data, function):
    published = json.loads((shared_data / "expected" / "prox.json").read_text())
    cases = [case for case in published if case["f"] == function]
    assert cases
    for case in cases:
        z = pk.prox(*PUBLISHED[function]).prox(np.array(case["x"]), case["gamma"])
        assert_allclose(z, case["prox"], atol=1e-12)


@pytest.mark.parametrize(
    ("term", "v", "step", "expected"),
    [
        (("l1_ball", 1), [0.2, -0.1], 1, [0.2, -0.1]),
        (("linf", 1), [0.2, -0.1], 1, [0, 0]),
        (("simplex",), [0.2, 0.1, -1], 1, [0.55, 0.45, 0]),
        (("simplex",), [0.6, 0.3], 1, [0.65, 0.35]),
        (("simplex",), [1e20, 1e20, 0], 1, [0.5, 0.5, 0]),
        (("simplex", 0), [1, 2], 1, [0, 0]),
        (("simplex", 2), [-7], 1, [2]),
        (("l1_ball", 0), [1, -2], 1, [0, 0]),
        (("capped_simplex", 2), [1e20, 1, 1, -1e20], 1, [1, 0.5, 0.5, 0]),
        (("capped_simplex", 3), [5, -1, 0], 1, [1, 1, 1]),
        (("capped_simplex", 0.3, 0.1), [5, -1, 0], 1, [0.1, 0.1, 0.1]),
        (("capped_simplex", 0), [5, -1], 1, [0, 0]),
        (("l0", 2), [0.7, 1.2], 0.25, [0, 1.2]),
        (("huber", 1, 1), [0.5, 2, 5], 2, [1 / 6, 2 / 3, 3]),
        (("group_l2", 1, [[0, 1], [2, 3]]), [0, 0, 3, 4], 1, [0, 0, 2.4, 3.2]),
        (("group_l2", 1, [range(2)]), [3, 4, 5], 1, [2.4, 3.2, 5]),
        (("group_l2", 0, None, [np.inf, 1]), [[3, 4], [3, 4]], 1, [[0, 0], [3, 4]]),
        (("group_l2", 1), [3, -0.5], 1, [2, 0]),
        (("l2_ball",), [3e200, 4e200], 1, [0.6, 0.8]),
        (("sphere",), [3e-200, 4e-200], 1, [0.6, 0.8]),
        (("tv1d", 1), [1, 2, 6], 1e18, [3, 3, 3]),
        (("tv1d", 1), [[1], [2]], 1, [[1], [2]]),
        (("log_barrier", 1), [-1e12, 1e200], 1, [1e-12, 1e200]),
        (("negative_entropy", 1), [1e5 + np.log(1e5) + 1, -1e5], 1, [1e5, 0]),
        (("hyperplane", [1, 1], 1), [1e20, 1e20], 1, [0.5, 0.5]),
    ],
)
def test_hard_inputs(term, v, step, expected):
    assert_allclose(pk.prox(*term).prox(np.array(v, float), step), expected, rtol=1e-12, atol=0)


def test_a_halfspace_is_supported_only_along_its_outward_normal():
    term = pk.prox("halfspace", [2, 0], 6)
    assert [term.conjugate(np.array([u, 0.0])) for u in (1, 0, -1)] == [3, 0, np.inf]


def test_an_infinite_weight_pins_a_group_at_no_cost():
    term = pk.prox("group_l2", 2, weights=[np.inf, 1])
    assert term.value(np.array([[0.0, 0.0], [3.0, 4.0]])) == 10
    assert term.value(np.array([[1e-9, 0.0], [3.0, 4.0]])) == np.inf
    assert_array_equal(term.subgradient(np.zeros((2, 2))), 0)


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        (("l2", -1), "lam must be nonnegative"),
        (("tv1d", np.nan), "lam must be a finite"),
        (("l1_ball", -1), "radius"),
        (("simplex", np.inf), "radius"),
        (("capped_simplex", 1, 0), "cap"),
        (("box", [0, 2], 1), r"lower\[1\] is 2.0.*empty"),
        (("box", np.inf, np.inf), "lower"),
        (("box", -np.inf, -np.inf), "upper"),
        (("box", [0, np.nan], 1), r"lower\[1\]"),
        (("box", [0, 0], [1, 1, 1]), "do not match"),
        (("elastic_net", 1, 1.5), "l1_ratio"),
        (("pinball", 1, -0.1), "quantile"),
        (("hinge", 1, [0, 1]), r"y\[0\]"),
        (("lq", 1, 1), "q must"),
        (("mcp", 1, 0), "gamma"),
        (("scad", 1, 2), "gamma"),
        (("log_sum", 1, 0), "epsilon"),
        (("log_barrier", 0), "lam"),
        (("huber", 1, 0), "delta"),
        (("l0_ball", 1.5), "k must"),
        (("sum_largest", 1, 0), "k must"),
        (("slope", [1, 2]), r"weights\[1\]"),
        (("slope", [1, -1]), r"weights\[1\]"),
        (("group_l2", 1, [[0, 1], [1, 2]]), r"overlap.* 1 is in groups\[0\].*groups\[1\]"),
        (("group_l2", 1, [[0], [-1]]), r"groups\[1\].*negative"),
        (("group_l2", 1, [[0], []]), r"groups\[1\]"),
        (("group_l2", 1, [[0.5]]), r"groups\[0\]"),
        (("group_l2", 1, [0, 0, 1]), "list of lists"),
        (("group_l2", 1, np.array([0, 0, 1])), r"groups\[0\]"),
        (("group_l2", 1, [[0], [1]], [1]), "weights has 1 entries"),
        (("hyperplane", [0, 0], 1), "a must"),
        (("halfspace", [0, 0], -1), "a must"),
        (("affine", [[1, 1], [2, 2]], [1, 3]), "inconsistent"),
        (("affine", [[1e-9, 1e-9], [1, 1]], [2e-9, 1]), "inconsistent"),
        (("affine", [[0, 0], [1, 0]], [1e-3, 1]), "inconsistent"),
        (("affine", [[1, 1]], [1, 3]), "1 rows, but b has 2"),
        (("linear", [1j]), "complex"),
    ],
)
def test_impossible_parameters_are_refused_when_built(term, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.prox(*term)


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        (("capped_simplex", 4), "only 3 entries"),
        (("sum_largest", 1, 4), "only 3 entries"),
        (("slope", [2, 1]), "weights has 2"),
        (("group_l2", 1, [[0, 3]]), "index 3"),
        (("group_l2", 1, None, [1, 1]), "3 rows"),
        (("hyperplane", [1, 1], 1), "a has shape"),
    ],
)
def test_parameters_that_do_not_fit_the_variable_are_named(term, cause):
    with pytest.raises(pk.InputError, match=cause):
        pk.prox(*term).prox(np.ones(3), 1.0)
