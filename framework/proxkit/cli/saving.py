"""Results as files: JSON and .npz, which carry a version and can be read back, CSV, and plots."""

import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.cli.binding import Files
from proxkit.cli.model import Model
from proxkit.data import atomic_write, check_output, write_csv
from proxkit.data.source import Source
from proxkit.errors import InputError

FORMAT_VERSION = 1
Record = dict[str, Any]
_RESULT_SUFFIXES, _PLOT_SUFFIXES = (".csv", ".json", ".npz"), (".png", ".svg", ".pdf")


def new_record(kind: str, **contents: Any) -> Record:
    header = {"format": f"proxkit {kind}", "format_version": FORMAT_VERSION}
    return header | {"proxkit_version": pk.__version__} | contents


def as_json(record: Any) -> str:
    """Strict JSON: a number that is not finite is null."""
    return json.dumps(_plain(record), allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        is_finite = value.dtype.kind == "f" and np.isfinite(value).all()
        return value.tolist() if is_finite else _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@attrs.frozen
class Outputs:
    """Where a command writes. Checked when built, so that no long run ends in a refusal."""

    out: str | None
    plot: str | None
    inputs: list[Path]

    def __attrs_post_init__(self) -> None:
        for path, suffixes in ((self.out, _RESULT_SUFFIXES), (self.plot, _PLOT_SUFFIXES)):
            if path is not None:
                check_output(path, self.inputs)
                if Path(path).suffix.lower() not in suffixes:
                    raise InputError(f"Cannot write {path}: end it in {' or '.join(suffixes)}.")

    def save(self, record: Record, rows: Iterable[Iterable[Any]]) -> None:
        """Write the record, or for CSV the rows."""
        if self.out is None:
            return
        suffix = Path(self.out).suffix.lower()
        if suffix == ".csv":
            write_csv(self.out, rows, self.inputs)
            return
        with atomic_write(self.out, self.inputs) as file:
            if suffix == ".json":
                file.write(f"{as_json(record)}\n".encode())
            else:
                np.savez(file, allow_pickle=False, **{k: _storable(v) for k, v in record.items()})

    def draw(self, plot: Callable[[], Any]) -> None:
        """Write the figure of the axes that `plot` returns."""
        if self.plot is None:
            return
        from matplotlib import pyplot

        pyplot.switch_backend("agg")  # needs no display
        figure = np.ravel(plot())[0].figure
        with atomic_write(self.plot, self.inputs) as file:
            figure.savefig(file, format=Path(self.plot).suffix[1:].lower(), dpi=150)
        pyplot.close(figure)


def _storable(value: Any) -> Array:
    """An array that needs no pickling: anything nested becomes JSON text."""
    array = np.asarray(value)
    return np.asarray(as_json(value)) if array.dtype == object else array


def read_model(path: Path, files: Files) -> tuple[Model, Array, str]:
    """The model, the solution and the status in a file that `solve --out` wrote."""
    source, record = Source(path), _read_record(path, files)
    if not isinstance(record, dict) or not str(record.get("format")).startswith("proxkit "):
        raise source.error("it is not a result that `proxkit solve --out` saved.")
    if record.get("format_version") not in range(1, FORMAT_VERSION + 1):
        found = f"its format version is {record.get('format_version')!r}"
        raise source.error(f"{found}, but this release reads numbers up to {FORMAT_VERSION}.")
    if record["format"] != "proxkit result" or not record.get("model"):
        raise source.error("it holds no single fit of a target. Save one with `proxkit solve`.")
    try:
        fields = record["model"]
        model = Model(**(json.loads(fields) if isinstance(fields, str) else fields))
        x, rows = np.array(record["x"], dtype=np.float64), len(model.features) + model.intercept
        if x.shape not in ((rows,), (rows, len(model.outputs))) or not np.isfinite(x).all():
            raise ValueError(f"x must have {rows} rows of finite numbers")
        return model, x, record["status"]
    except (KeyError, TypeError, ValueError) as error:
        raise source.error(f"the saved result is damaged: {error}.") from None


def _read_record(path: Path, files: Files) -> Any:
    files.paths.append(path)
    if path.suffix.lower() == ".npz":
        return {key: array.tolist() for key, array in pk.load(path).items()}
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        advice = "Only results saved as .json or .npz can be read back."
        raise InputError(f"{path}: it is not JSON ({error}). {advice}") from None
