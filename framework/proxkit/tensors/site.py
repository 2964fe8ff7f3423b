"""Where a run's arithmetic happens, and the way there and back for arrays and terms."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array, detached, is_foreign, is_tensor, is_tracked, to_numpy
from proxkit.lazy import cached
from proxkit.terms.lam import has_lam, with_lam
from proxkit.terms.traversal import ENTER, holds_number, is_bilingual, is_outside_code, rebuilt

# The methods of a term or an operator that return more code.
_DERIVED = {"kinks", "restrict", "scaled", "take_rows", "take_columns", "normal_solver"}


@attrs.frozen(eq=False)
class Site:
    """`kind` has the caller's library, dtype and device. `on_host`, a run works on NumPy arrays."""

    kind: Array
    on_host: bool

    def lowered(self, thing: Any, *, recheck: bool = False) -> Any:
        """A term or an array as a run takes it: detached, and on the host a view if it can be.

        With `recheck`, parameters that an optimizer may have changed are validated again.
        """

        def visit(value: Any, field: Any) -> Any:
            if is_foreign(value):
                plain = _plain(value, field, self.on_host)
                converter = getattr(field, "converter", None)
                if recheck and isinstance(converter, attrs.Converter) and is_tracked(value):
                    return _validated(converter, plain, field)
                return plain
            if is_outside_code(value) and not is_bilingual(value):
                return _stand_in_named(type(value).__name__)(value, self)
            return ENTER

        return rebuilt(thing, visit)

    def raised(self, thing: Any) -> Any:
        """An array, or a tuple or dict of them, in the caller's library and on their device."""
        return _over_arrays(self._raised, thing)

    def _raised(self, array: Array) -> Array:
        return as_kind(array, self.kind) if isinstance(array, np.ndarray) else array

    def working(self, thing: Any) -> Any:
        """An array, or a tuple or dict of them, as a run takes it."""
        return _over_arrays(_on_host if self.on_host else self._raised, thing)


def as_kind(array: Array, kind: Array) -> Array:
    """A NumPy array in the library and on the device of `kind`, shared if it can be."""
    if array.dtype.kind not in "biuf":
        return array  # labels may be text
    if not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.copy()
    if is_tensor(kind):
        tensor = sys.modules["torch"].from_numpy(array)
        return tensor if kind.is_cpu else tensor.to(kind.device)
    return kind.__array_namespace__().asarray(array, device=kind.device)


def on_host(thing: Any) -> Any:
    """An array, or a tuple or dict of them, in NumPy and without its graph."""
    return _over_arrays(_on_host, thing)


def _on_host(array: Array) -> Array:
    if not is_foreign(array):
        return array
    return to_numpy(detached(array)) if array.ndim else float(detached(array))


def _over_arrays(change: Callable[[Array], Any], thing: Any) -> Any:
    kind = type(thing)
    if kind is tuple or kind is list:
        return kind([_over_arrays(change, part) for part in thing])
    if kind is dict:
        return {name: _over_arrays(change, part) for name, part in thing.items()}
    if thing is None or kind is float:
        return thing
    return change(thing) if isinstance(thing, np.ndarray) or is_foreign(thing) else thing


def _plain(array: Array, field: Any, on_host: bool) -> Array | float:
    array = detached(array)
    if array.ndim == 0 and holds_number(field):
        return float(array)
    return to_numpy(array) if on_host or array.ndim == 0 else array


def _validated(converter: Any, value: Any, field: Any) -> Any:
    is_ours = converter.takes_field and not converter.takes_self
    return converter.converter(value, field) if is_ours else value


def _converted(thing: Any, change: Callable[[Array], Any]) -> Any:
    return rebuilt(thing, lambda v, _: change(v) if is_foreign(v) else ENTER, entered=True)


class _StandIn:
    """A user's term or function, which is handed the arrays of whichever library it is written in.

    The caller's library is tried first, and NumPy if that fails. No call records a graph.
    """

    def __init__(self, original: Any, site: Site) -> None:
        self._site, self._native = site, _converted(original, detached)
        self._wants_numpy: dict[str, bool] = {}

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # `isinstance` asks this
        return type(self._native)

    @cached
    def _in_numpy(self) -> Any:
        return rebuilt(
            self._native, lambda v, f: _plain(v, f, True) if is_foreign(v) else ENTER, entered=True
        )

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._call("__call__", *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name in ("_native", "evaluate"):  # an evaluation would hold the other library's arrays
            raise AttributeError(name)
        if name == "with_lam" and has_lam(self._native):
            return lambda lam: self._site.lowered(with_lam(self._native, lam))
        member = getattr(self._native, name)
        if name == "prepare":
            return self._prepared
        if not callable(member):
            return self._site.working(member)
        method = vars(self)[name] = functools.partial(self._call, name)
        return method

    @contextlib.contextmanager
    def _prepared(self) -> Iterator[Any]:
        with self._native.prepare() as live:
            yield self._site.lowered(live)

    def _call(self, name: str, /, *args: Any, **options: Any) -> Any:
        known = self._wants_numpy.get(name)
        with _without_graph():
            try:
                with _strictly() if known is None else contextlib.nullcontext():
                    answer = self._call_in(bool(known), name, args, options)
                self._wants_numpy[name] = bool(known)
            except Exception as failure:
                try:
                    answer = self._call_in(not known, name, args, options)
                except Exception:
                    raise failure  # noqa: B904 (each library's complaint stays in the traceback)
                self._wants_numpy[name] = not known
        return self._site.lowered(answer) if name in _DERIVED else self._site.working(answer)

    def _call_in(self, numpy: bool, name: str, args: Any, options: dict[str, Any]) -> Any:
        if numpy:
            return getattr(self._in_numpy, name)(*on_host(args), **options)
        given = (self._site.raised(a) if _has_floats(a) else a for a in args)  # indices are NumPy's
        return getattr(self._native, name)(*given, **options)


def _has_floats(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


@functools.cache
def _stand_in_named(name: str) -> type:
    return type(name, (_StandIn,), {})  # messages name a term by its class


def _without_graph() -> Any:
    torch = sys.modules.get("torch")
    return contextlib.nullcontext() if torch is None else torch.no_grad()


@contextlib.contextmanager
def _strictly() -> Iterator[None]:
    """Make a NumPy function fail on a tensor, which it would otherwise take with a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "__array", DeprecationWarning)
        yield
