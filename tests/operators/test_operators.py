"""Each named operator against its definition, written out by other means."""

import pickle

import array_api_strict
import numpy as np
import pytest
import scipy.signal
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import proxkit as pk

RNG = np.random.default_rng(0)
EDGES = np.array([[0, 1], [1, 2], [4, 2], [0, 1], [3, 3], [0, 4]])
WEIGHTS = np.array([1.0, 0.5, 2.0, 0.25, 7.0, 0.0])
SEEN = RNG.random((4, 5)) < 0.5
KERNEL = RNG.standard_normal((2, 3))


def gradient_rows(x):
    planes = [np.diff(x, axis=k, append=x.take([-1], axis=k)) for k in range(x.ndim)]
    return np.stack([plane.ravel() for plane in planes], axis=1)


def periodic(kernel, x):
    tiled = scipy.signal.convolve(np.tile(x, (7,) * x.ndim), kernel, "same", "direct")
    return tiled[tuple(slice(3 * n, 4 * n) for n in x.shape)]


def convolution(kernel, shape, mode):
    def direct(x):
        if mode == "circular":
            return periodic(kernel, x)
        return scipy.signal.convolve(x, kernel, mode, "direct")

    return ("convolution", kernel, shape, mode), direct


CASES = [
    (("difference", 6), np.diff),
    (("difference", 2), np.diff),
    (("difference", 7, 3), lambda x: np.diff(x, 3)),
    (("difference", 3, 2), lambda x: np.diff(x, 2)),
    (("difference", (4, 3), 1, 0), lambda x: np.diff(x, axis=0)),
    (("difference", (2, 5, 3), 2, -2), lambda x: np.diff(x, 2, axis=1)),
    (("grid_gradient", (4, 5)), gradient_rows),
    (("grid_gradient", (3, 1, 4)), gradient_rows),
    (("grid_gradient", 5), gradient_rows),
    (("graph_difference", EDGES), lambda x: x[EDGES[:, 0]] - x[EDGES[:, 1]]),
    (
        ("graph_difference", EDGES, 6, WEIGHTS),
        lambda x: WEIGHTS * (x[EDGES[:, 0]] - x[EDGES[:, 1]]),
    ),
    *(convolution(KERNEL, (4, 5), mode) for mode in ("circular", "same", "full", "valid")),
    *(convolution(np.arange(1.0, 7), 3, mode) for mode in ("circular", "same", "full")),
    (("mask", SEEN), lambda x: x[SEEN]),
    (("mask", scipy.sparse.csr_array(SEEN)), lambda x: x[SEEN]),
    (("block", (2, 3, 2), 1), lambda x: x[1]),
    (("block", (3, 3, 2), [0, -1]), lambda x: x[0] + x[2]),
    (("block", (3, 4), np.s_[1:, ::2]), lambda x: x[1:, ::2]),
    (("block", 5, [slice(0, 3), slice(2, 5)]), lambda x: x[:3] + x[2:]),
    (("block", 4, 2), lambda x: x[2]),
]
each_case = pytest.mark.parametrize(("spec", "definition"), CASES, ids=[c[0][0] for c in CASES])


def matrix_of(function, shape):
    units = np.eye(int(np.prod(shape))).reshape(-1, *shape)
    return np.stack([np.ravel(function(unit)) for unit in units], axis=1)


def test_every_operator_is_covered():
    assert {spec[0] for spec, _ in CASES} <= set(pk.names("operator"))
    assert len({spec[0] for spec, _ in CASES}) == 6


@each_case
def test_products_norm_and_normal_equations(spec, definition):
    A = pickle.loads(pickle.dumps(pk.operator(*spec)))
    M = matrix_of(definition, A.input_shape)
    b = np.random.default_rng(1).standard_normal(A.input_shape)
    b.flags.writeable = False
    assert A.apply(b).shape == np.shape(definition(b)) == A.output_shape
    assert_allclose(matrix_of(A.apply, A.input_shape), M, atol=1e-12)
    assert_allclose(matrix_of(A.adjoint, A.output_shape), M.T, atol=1e-12)
    exact = spec[0] in ("grid_gradient", "mask") or getattr(A, "mode", None) == "circular"
    assert 1 - 1e-12 <= A.norm_bound() / np.linalg.norm(M, 2) <= (1 + 1e-12 if exact else 2.5)
    if getattr(A, "frame_bound", None):
        assert_allclose(M @ M.T, A.frame_bound * np.eye(len(M)))
    if hasattr(A, "normal_solver"):
        for shift, weight in [(1.0, 0.0), (0.3, 2.0), (1e-4, 10.0)]:
            expected = np.linalg.solve(shift * np.eye(b.size) + weight * M.T @ M, b.ravel())
            assert_allclose(A.normal_solver(shift, weight)(b), expected.reshape(b.shape), 1e-7)


@each_case
@pytest.mark.parametrize("library", ["float32", "strict", "torch"])
def test_arrays_keep_their_kind(spec, definition, library):
    A = pk.operator(*spec)
    x = np.random.default_rng(2).standard_normal(A.input_shape)
    if library == "float32":
        given = x.astype(np.float32)
    else:
        given = (array_api_strict if library == "strict" else pytest.importorskip("torch")).asarray(
            x
        )
    maps = [lambda z: A.adjoint(A.apply(z))]
    maps += [A.normal_solver(0.5, 2.0)] if hasattr(A, "normal_solver") else []
    for function in maps:
        image = function(given)
        assert type(image) is type(given) and image.dtype == given.dtype
        assert_allclose(np.from_dlpack(image), function(x), rtol=1e-4, atol=1e-4)


@each_case
def test_complex_and_misshapen_arguments_are_refused(spec, definition):
    A = pk.operator(*spec)
    with pytest.raises(pk.InputError, match="complex"):
        A.apply(np.ones(A.input_shape, complex))
    with pytest.raises(pk.InputError, match="complex"):
        A.adjoint(np.ones(A.output_shape, complex))
    with pytest.raises(pk.InputError, match="takes shape"):
        A.apply(np.ones(99))


def test_unsigned_pixels_do_not_wrap_round():
    assert_allclose(pk.operator("difference", 2).apply(np.uint8([200, 100])), [-100])


@pytest.mark.parametrize(("nodes", "edges"), [(30, 200), (500, 900), (500, 20000)])
def test_a_graph_of_each_size_acts_on_the_first_axis(nodes, edges):
    rng = np.random.default_rng(3)
    pairs, weights = rng.integers(nodes, size=(edges, 2)), rng.random(edges)
    A = pk.operator("graph_difference", pairs, nodes, weights)
    for tail in [(), (2,), (2, 3), (9,)]:
        b = rng.standard_normal((nodes, *tail))
        assert_allclose(A.apply(b).T, weights * (b[pairs[:, 0]] - b[pairs[:, 1]]).T, atol=1e-14)
        x = A.normal_solver(0.5, 3.0)(b)
        assert_allclose(0.5 * x + 3 * A.adjoint(A.apply(x)), b, atol=1e-10)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.floats(0, 9)), min_size=1))
def test_the_bound_holds_on_any_weighted_multigraph(edges):
    table = np.array(edges)
    A = pk.operator("graph_difference", table[:, :2], 6, table[:, 2])
    assert np.linalg.norm(A.apply(np.eye(6)), 2) <= A.norm_bound() * (1 + 1e-12) + 1e-150


def test_the_complete_graph_has_its_exact_norm():
    A = pk.operator("graph_difference", np.transpose(np.triu_indices(9, 1)))
    assert A.norm_bound() == pytest.approx(3)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (("difference", 3, 3), "order must be less"),
        (("difference", 3, 0), "order"),
        (("difference", (3, 3), 1, 2), "axis is 2"),
        (("difference", (3, 0)), "shape"),
        (("grid_gradient", np.ones((3, 3))), "shape must be a length"),
        (("grid_gradient", ()), "shape"),
        (("graph_difference", [[0, 1, 2]]), "two nodes"),
        (("graph_difference", [[0, -1]]), r"edges\[0, 1\]"),
        (("graph_difference", [[0, 1.5]]), r"edges\[0, 1\]"),
        (("graph_difference", [[0, 3]], 3), "below nodes"),
        (("graph_difference", [[0, 1]], 2, [1, 2]), "weights has shape"),
        (("graph_difference", [[0, 1]], 2, [1j]), "complex"),
        (("convolution", [1j, 1], 4), "complex"),
        (("convolution", [np.nan, 1], 4), r"kernel\[0\]"),
        (("convolution", [1, 1], (4, 4)), "as many axes"),
        (("convolution", [1, 1, 1], 2, "valid"), "leaves nothing"),
        (("convolution", [1, 1], 4, "circlar"), "Did you mean 'circular'"),
        (("mask", [0, 2]), r"mask\[1\]"),
        (("mask", [False, False]), "one true entry"),
        (("mask", [1j]), "complex"),
        (("block", (2, 3), 2), "does not fit"),
        (("block", (2, 3), slice(2, 2)), "takes nothing"),
        (("block", (2, 3), [0, np.s_[:, 0]]), "one shape"),
        (("block", (2, 3), []), "one shape"),
        (("block", (2, 3), 0.5), "integers and slices"),
    ],
)
def test_impossible_parameters_are_refused(spec, message):
    with pytest.raises(pk.InputError, match=message):
        pk.operator(*spec)


def test_a_singular_system_is_refused():
    with pytest.raises(pk.InputError, match="shift must be positive"):
        pk.operator("grid_gradient", (3, 3)).normal_solver(0.0, 1.0)
    with pytest.raises(pk.InputError, match="round-off"):
        pk.operator("difference", 4).normal_solver(1e-30, 1.0)


def test_scaled_rows_leave_the_first_operator_alone():
    A, factors = pk.operator("graph_difference", EDGES, 5, WEIGHTS), np.arange(1.0, 7)
    M = A.apply(np.eye(5))
    scaled = A.scaled_rows(factors)
    assert_allclose(scaled.apply(np.eye(5)), factors[:, None] * M)
    inverse = np.linalg.inv(np.eye(5) + M.T * factors**2 @ M)
    assert_allclose(scaled.normal_solver(1.0, 1.0)(np.eye(5)), inverse, atol=1e-14)
    assert_allclose(A.apply(np.eye(5)), M)


@pytest.mark.parametrize("size", [1e-60, 1.0, 1e60])
@pytest.mark.parametrize(("shift", "weight"), [(1.0, 1e3), (1.0, 1e9), (1e-50, 1e-49)])
def test_a_rough_solve_has_three_digits_in_any_units(shift, weight, size):
    A = pk.operator("grid_gradient", (100, 30))
    x = size * RNG.standard_normal((100, 30))
    b = shift * x + weight * A.adjoint(A.apply(x))
    assert_allclose(A.rough_normal_solver(shift, weight)(b), x, atol=1e-3 * size)
