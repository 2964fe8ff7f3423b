"""Binary arrays that NumPy reads: .npy, .npz and IDX. Sizes are checked from their headers."""

import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from proxkit.data.dataset import Dataset
from proxkit.data.source import Source

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_SPARSE_MEMBERS = {"format", "shape", "data"}  # as scipy.sparse.save_npz writes them


def read_npy(source: Source) -> Dataset:
    with source.binary() as file:
        source.limit_entries("the array", _declared(file))
        file.seek(0)
        return Dataset(str(source.path), "npy", {"X": _array(source, "the array", file)})


def read_npz(source: Source) -> Dataset:
    entries: dict[str, Any] = {}
    with source.binary() as file, zipfile.ZipFile(file) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        if not members:
            raise source.error("it is a zip archive without NumPy arrays. Unpack it first.")
        source.limit_entries("the archive", sum(_declared(archive.open(m)) for m in members))
        for member in members:
            name = member.removesuffix(".npy")
            entries[name] = _array(source, f"the array {name!r}", archive.open(member))
    dataset = Dataset(str(source.path), "npz", entries)
    if entries.keys() >= _SPARSE_MEMBERS and {"indptr", "row", "offsets", "coords"} & {*entries}:
        return Dataset(dataset.path, "npz", {"X": _sparse(source, dataset)})
    return dataset


def _declared(file: IO[bytes]) -> int:
    """The entries that a .npy header declares; wider ones count by their eight-byte words."""
    is_first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    return math.prod(abs(length) or 1 for length in shape) * max(1, math.ceil(dtype.itemsize / 8))


def _array(source: Source, what: str, file: IO[bytes]) -> Any:
    """The array, or the error that says why not: the rest of an archive may still be of use."""
    try:
        return npy.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
    advice = "Nothing is unpickled: save it as numbers or text, as with .astype(float)."
    return source.error(f"{what} holds Python objects. {advice}")


def _sparse(source: Source, dataset: Dataset) -> Any:
    import scipy.sparse

    source.limit_vector("the sparse matrix", int(dataset["shape"].max()))
    with source.binary() as file:
        matrix = scipy.sparse.load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # indices out of range would be read from outside the arrays
    return scipy.sparse.csr_array(matrix)


def read_idx(source: Source) -> Dataset:
    with source.binary() as file:
        *zeros, code, axes = file.read(4).ljust(4)
        if any(zeros) or code not in _IDX_TYPES:
            raise source.error("it does not begin as an IDX file does.")
        shape, dtype = np.frombuffer(file.read(4 * axes), ">u4", axes).tolist(), _IDX_TYPES[code]
        count, width = math.prod(shape), np.dtype(dtype).itemsize
        source.limit_entries("the array", count)
        content = file.read(count * width + 1)
    if len(content) != count * width:
        found = "fewer" if len(content) < count * width else "more"
        raise source.error(f"it declares the shape {tuple(shape)}, but holds {found} entries.")
    array = np.frombuffer(content, dtype).astype(dtype.lstrip(">")).reshape(shape)
    return Dataset(str(source.path), "idx", {"X": array})
