"""The command's start-up and the table reader, each against the library beneath it."""

import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.workload import Solver, Workload, ours

COLUMNS = 100


def printed_by(*command):
    return lambda data, _: subprocess.check_output(command, text=True)


def table(rows, style):
    """About 100 MB of normal numbers, under a header."""

    def write():
        values = np.random.default_rng(0).standard_normal((rows, COLUMNS))
        folder = tempfile.TemporaryDirectory()
        path, header = Path(folder.name, "table.csv"), ",".join(f"c{j}" for j in range(COLUMNS))
        np.savetxt(path, values, style, ",", header=header, comments="")
        return SimpleNamespace(values=values, path=path, folder=folder)

    return write


def with_proxkit(data, _):
    import proxkit as pk

    return pk.load(data.path).array()


def with_pandas(data, _):
    import pandas as pd

    return pd.read_csv(data.path).to_numpy()


def reading(name, description, load):
    return Workload(
        name,
        description,
        0.67,
        load,
        [ours(with_proxkit, (None,)), Solver("pandas.read_csv", with_pandas)],
        objective=lambda data, matrix: np.abs(matrix - data.values).max(),
        start=lambda data: np.abs(data.values).max(),
        reference=("pandas.read_csv", None),
    )


WORKLOADS = [
    Workload(
        "help",
        '`proxkit --help`, against `python -c "import numpy"`',
        0.5,
        lambda: None,
        [
            ours(printed_by(Path(sys.executable).with_name("proxkit"), "--help"), (None,)),
            Solver(
                "import numpy", printed_by(sys.executable, "-c", "import numpy; print('Usage')")
            ),
        ],
        objective=lambda _, printed: float(not printed.startswith("Usage")),
        start=lambda _: 1.0,
        reference=("import numpy", None),
    ),
    reading("csv", "A 100 MB CSV of 17-digit numbers, to a matrix", table(50_000, "%.17g")),
    reading("csv_short", "A 100 MB CSV of 4-digit numbers, to a matrix", table(154_000, "%.3f")),
]
