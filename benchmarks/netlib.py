"""The Netlib linear programs, as the arguments of an LP oracle."""

import highspy
import numpy as np
import scipy.sparse


def read_lp(path):
    """The cost, and the feasible set as a dict of A, b, E, d, lb and ub."""
    reader = highspy.Highs()
    reader.setOptionValue("output_flag", False)
    if reader.readModel(str(path)) == highspy.HighsStatus.kError:
        raise OSError(f"cannot read {path}")
    lp = reader.getLp()
    entries = lp.a_matrix_.value_, lp.a_matrix_.index_, lp.a_matrix_.start_
    rows = scipy.sparse.csc_array(entries, shape=(lp.num_row_, lp.num_col_)).tocsr()
    lower, upper = np.array(lp.row_lower_), np.array(lp.row_upper_)
    equal = lower == upper
    below, above = ~equal & (upper < np.inf), ~equal & (lower > -np.inf)
    region = {
        "A": scipy.sparse.vstack([rows[below], -rows[above]], format="csr"),
        "b": np.concatenate([upper[below], -lower[above]]),
        "E": rows[equal],
        "d": upper[equal],
        "lb": np.array(lp.col_lower_),
        "ub": np.array(lp.col_upper_),
    }
    return np.array(lp.col_cost_), region


def violation(region, x):
    """The most by which x breaks a constraint."""
    A, b, E, d, lb, ub = region.values()
    return np.concatenate([A @ x - b, np.abs(E @ x - d), lb - x, x - ub]).max()
