"""Keeping SciPy's BLAS threads out of the way of NumPy's.

Their wheels each bring a BLAS whose idle threads spin. Calling the two in turn then costs several
times the work itself, unless one of them keeps to the calling thread.
"""

import contextlib
import functools
from pathlib import Path
from typing import Any

# Factorisations outside these sizes start no threads, or outlast the other library's spinning.
_CONTENDED = range(64, 1500)


def serial_scipy(size: int) -> contextlib.AbstractContextManager[Any]:
    """A context for SciPy's LAPACK calls on a matrix of this size, between NumPy's products."""
    return _own_blas().limit(limits=1) if size in _CONTENDED else contextlib.nullcontext()


@functools.cache
def _own_blas() -> Any:
    """The libraries that only SciPy uses, which are none if it shares NumPy's."""
    import scipy.linalg
    from threadpoolctl import ThreadpoolController

    loaded, home = ThreadpoolController(), str(Path(scipy.__file__).resolve().parent)
    paths = [library["filepath"] for library in loaded.info()]
    return loaded.select(filepath=[path for path in paths if path.startswith(home)])
