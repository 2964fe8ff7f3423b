import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import proxkit as pk
from proxkit.linear import as_operator, squared_norm
from proxkit.linear.intercept import with_ones

RNG = np.random.default_rng(0)
KINDS = [np.array, np.asfortranarray, sp.csr_array, sp.csc_matrix]


def matrix(rows, columns):
    rng = np.random.default_rng(rows)
    return rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < 0.5)


@pytest.mark.parametrize("ones", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_stored_matrices_agree_with_their_entries(kind, ones):
    A = matrix(9, 6)
    operator = as_operator("A", kind(A))
    if ones:
        operator, A = with_ones(operator), np.column_stack([A, np.ones(9)])
    x, u, weights = RNG.random((A.shape[1], 2, 3)), RNG.random(9), RNG.random(9)
    some = np.array([1, 1, A.shape[1] - 1])
    assert operator.apply(x) == pytest.approx(np.tensordot(A, x, 1))
    assert operator.adjoint(u) == pytest.approx(A.T @ u)
    assert operator.gram(weights) == pytest.approx(A.T * weights @ A)
    assert operator.squared_column_norms(weights) == pytest.approx(weights @ A**2)
    assert operator.take_columns(some).gram(2.0) == pytest.approx(2 * A[:, some].T @ A[:, some])
    assert operator.take_rows(some).adjoint(u[:3]) == pytest.approx(u[:3] @ A[some])


@pytest.mark.parametrize("shape", [(1, 1), (40, 3), (300, 400)])
def test_the_spectral_norm(shape):
    A = np.random.default_rng(1).standard_normal(shape)
    assert squared_norm(as_operator("A", A)) == pytest.approx(np.linalg.norm(A, 2) ** 2, rel=1e-10)
    assert squared_norm(as_operator("A", 0 * A)) == 0


@pytest.mark.parametrize("outputs", [(), (2,)])
@pytest.mark.parametrize("shape", [(12, 5), (5, 12)])
@pytest.mark.parametrize("kind", [np.array, sp.csr_array, aslinearoperator])
def test_the_prox_of_least_squares_solves_its_normal_equations(kind, shape, outputs):
    A, weights = matrix(*shape), RNG.random(shape[0])
    y, v = RNG.random((shape[0], *outputs)), RNG.random((shape[1], *outputs))
    term = pk.objective("least_squares", kind(A), y, reduction="sum", sample_weight=weights)
    for step in (0.3, 7.0):
        system = np.eye(shape[1]) + step * A.T * weights @ A
        assert term.prox(v, step) == pytest.approx(
            np.linalg.solve(system, v + step * A.T * weights @ y)
        )


@pytest.mark.parametrize(
    ("rmatvec", "message"), [(None, "needs `rmatvec`"), (lambda u: 2 * u, "not the transpose")]
)
def test_a_matrix_free_operator_needs_a_true_adjoint(rmatvec, message):
    with pytest.raises(pk.ProxkitError, match=message):
        pk.objective("least_squares", LinearOperator((3, 3), lambda x: x, rmatvec), np.ones(3))


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("kind", KINDS[2:])
def test_a_sparse_matrix_gains_its_ones_beside_empty_rows(kind, by_rows):
    A = matrix(9, 6)
    A[[0, 4, 5, 8]] = 0
    entries = with_ones(as_operator("A", kind(A))).array(by_rows)
    entries.check_format()
    assert entries.has_canonical_format and entries.format == ("csr" if by_rows else "csc")
    np.testing.assert_array_equal(entries.toarray(), np.column_stack([A, np.ones(9)]))


def test_products_with_few_columns_agree_before_and_after_the_copy_by_columns():
    A = matrix(900, 500)
    operator, x = as_operator("A", sp.csr_array(A)), np.zeros(500)
    for column in range(20):
        x[7 * column] = column + 1
        np.testing.assert_allclose(operator.apply(x), A @ x, atol=1e-12)
    assert "_by_columns" in vars(operator)
