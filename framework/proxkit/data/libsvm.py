"""LIBSVM files, kept sparse. Importing scikit-learn's reader takes longer than reading most."""

import bisect
from typing import NamedTuple

import numpy as np
import scipy.sparse

from proxkit.arrays import Array
from proxkit.data.dataset import Dataset
from proxkit.data.source import Source

# Lines are parsed this many characters at a time, since each item becomes three Python objects.
_BATCH_CHARACTERS = 1 << 17
_NOT_JOINTS = bytes(set(range(256)) - set(b": "))


class _Rows(NamedTuple):
    labels: Array
    lengths: Array
    indices: Array
    values: Array


def read_libsvm(source: Source) -> Dataset:
    """`X`, `y`, and `first_index`: 0 if the file uses that index, and otherwise 1."""
    source.limit_bytes()
    batches, above = [_parsed([])], 0
    with source.text() as file:
        while lines := [line.encode() for line in file.readlines(_BATCH_CHARACTERS)]:
            try:
                batches.append(_parsed(lines))
            except ValueError:
                raise _first_fault(source, lines, above) from None
            above += len(lines)
    y, lengths, indices, values = map(np.concatenate, zip(*batches, strict=True))
    if not len(y):
        raise source.error("it has no rows.")
    last = int(indices.max(initial=0))
    source.limit_vector("its largest index", last)
    first = int(indices.min(initial=last) > 0)
    ends = np.cumsum(np.append(0, lengths), dtype=np.int32 if len(values) < 2**31 else np.int64)
    X = scipy.sparse.csr_array((values, indices - first, ends), shape=(len(y), last + 1 - first))
    return Dataset(str(source.path), "libsvm", {"X": X, "y": y, "first_index": np.array(first)})


def _parsed(lines: list[bytes]) -> _Rows:
    labels, lengths, items = [], [], []
    for line in lines:
        if words := line.partition(b"#")[0].split():
            start = 1 + (len(words) > 1 and words[1].startswith(b"qid:"))
            labels.append(words[0])
            lengths.append(len(words) - start)
            items += words[start:]
    joined = b" ".join(items)
    fields = joined.replace(b":", b" ").split()
    joints = joined.translate(None, _NOT_JOINTS)
    if len(fields) != 2 * len(items) or joints != (b": " * len(items))[:-1]:
        raise ValueError("it is no such pair")
    rows = _Rows(
        _numbers(labels), np.array(lengths, int), _indices(fields[::2]), _numbers(fields[1::2])
    )
    owners = np.repeat(np.arange(len(lengths)), rows.lengths)
    if np.any((np.diff(rows.indices) <= 0) & (np.diff(owners) == 0)):
        raise ValueError("its index does not rise")
    return rows


def _numbers(words: list[bytes]) -> Array:
    try:
        numbers = np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        raise ValueError("its value is not a number") from None
    if not np.isfinite(numbers).all():
        raise ValueError("its value is not finite")
    return numbers


def _indices(words: list[bytes]) -> Array:
    try:
        indices = np.fromiter(map(int, words), np.int32, len(words))
    except OverflowError:
        raise ValueError("its index is too large") from None
    except ValueError:
        raise ValueError("its index is not a whole number") from None
    if np.any(indices < 0):
        raise ValueError("its index is negative")
    return indices


def _first_fault(source: Source, lines: list[bytes], above: int) -> Exception:
    """The first line that is refused, and in it the first item that its prefix is refused for."""
    row = next(i for i, line in enumerate(lines) if _objection(line))
    items = lines[row].split()
    item = bisect.bisect(range(len(items)), False, key=lambda k: bool(_objection(*items[: k + 1])))
    form = "A row is a label and then index:value pairs, with rising indices."
    where, cause = f"row {above + row + 1}, column {item + 1}", _objection(*items[: item + 1])
    return source.error(f"{where}: {items[item].decode()[:40]!r} is refused ({cause}). {form}")


def _objection(*items: bytes) -> str:
    """Why a line of these items is refused; empty if it is not."""
    try:
        _parsed([b" ".join(items)])
    except ValueError as error:
        return str(error)
    return ""
