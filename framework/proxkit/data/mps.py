"""Linear programs in MPS files, through HiGHS."""

import re
import tempfile
from pathlib import Path
from typing import Any

import highspy
import numpy as np
import scipy.sparse

from proxkit.data.dataset import Dataset
from proxkit.data.source import Source


def read_mps(source: Source) -> Dataset:
    """The polytope {A x ≤ b, E x = d, lb ≤ x ≤ ub}, and ⟨c, x⟩ + offset to minimise over it.

    Where the file maximises, `sense` is −1, and `c` and `offset` are the file's negated.
    """
    lp = _linear_program(source)
    stored = lp.a_matrix_.value_, lp.a_matrix_.index_, lp.a_matrix_.start_
    rows = scipy.sparse.csc_array(stored, shape=(lp.num_row_, lp.num_col_)).tocsr()
    lower, upper = np.array(lp.row_lower_), np.array(lp.row_upper_)
    equal = lower == upper
    below, above = ~equal & (upper < np.inf), ~equal & (lower > -np.inf)
    sign = -1.0 if lp.sense_ == highspy.ObjSense.kMaximize else 1.0
    entries = {
        "A": scipy.sparse.vstack([rows[below], -rows[above]], format="csr"),
        "b": np.concatenate([upper[below], -lower[above]]),
        "E": rows[equal],
        "d": upper[equal],
        "lb": np.array(lp.col_lower_),
        "ub": np.array(lp.col_upper_),
        "c": sign * np.array(lp.col_cost_),
        "offset": np.array(sign * lp.offset_),
        "sense": np.array(sign),
        "names": np.array(lp.col_names_, dtype=str),
    }
    return Dataset(str(source.path), "mps", entries)


def _linear_program(source: Source) -> Any:
    source.limit_bytes()
    reader: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    reader.setOptionValue("log_to_console", False)
    reader.setOptionValue("small_matrix_value", 1e-12)
    log: list[str] = []
    reader.cbLogging.subscribe(lambda event: log.append(" ".join(event.message.split())))
    # HiGHS goes by a file's ending, and knows no byte-order mark.
    with source.text() as file, tempfile.TemporaryDirectory() as folder:
        text = file.read()
        copy = Path(folder, "model.mps")
        copy.write_text(text, encoding="utf-8")
        status = reader.readModel(str(copy))
    # It skips entries that it cannot place, with only a warning.
    faults = [line for line in log if line.startswith("ERROR") or "ignored" in line]
    lp = reader.getLp()
    if status == highspy.HighsStatus.kError or faults or not lp.num_col_:
        cause = faults[0].replace(str(copy), "it") if faults else "it has no columns"
        raise source.error(f"it is not a sound MPS file. HiGHS says: {cause}")
    # It also takes a mistyped name among the bounds for a new, last column.
    last = "".join(lp.col_names_[-1:])
    declared = rf"(?ims)^COLUMNS\b(?:(?!^BOUNDS\b).)*?^\s*{re.escape(last)}\s"
    if lp.a_matrix_.start_[-2] == lp.a_matrix_.start_[-1] and not re.search(declared, text):
        raise source.error(f"BOUNDS names the column {last!r}, which is not among the COLUMNS.")
    if any(kind != highspy.HighsVarType.kContinuous for kind in lp.integrality_):
        raise source.error("it has integer variables, so its feasible set is not a polytope.")
    if reader.getHessianNumNz():
        raise source.error("its cost is quadratic, and only linear programs are read.")
    return lp
