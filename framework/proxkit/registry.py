"""Named plugins: found by entry point, imported on first use, and isolated from each other."""

import importlib
import inspect
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import pluggy

from proxkit.errors import InputError, PluginError, unknown

Factory = Callable[..., Any]
FactoryT = TypeVar("FactoryT", bound=Factory)

ENTRY_POINT_GROUP = "proxkit"
hookimpl = pluggy.HookimplMarker(ENTRY_POINT_GROUP)

# Each kind, and the members that a built thing of that kind must have.
KINDS: dict[str, tuple[str, ...]] = {
    "objective": ("value", "gradient"),
    "prox": ("value", "prox"),
    "lmo": ("lmo",),
    "operator": ("apply", "adjoint", "input_shape", "output_shape"),
    "algorithm": ("suitability", "iterate"),
    "step": ("start",),
    "problem": ("terms",),
    "homework": (),
}


class Hooks:
    """What a plugin module may implement."""

    @pluggy.HookspecMarker(ENTRY_POINT_GROUP)
    def proxkit_register(self, registry: "Registry") -> None:
        """Call `registry.add(kind, name, factory)` for each thing on offer."""


@attrs.define
class Registry:
    """Every claim to a name, by kind, with the plugins that failed to load."""

    broken: dict[str, str] = attrs.Factory(dict)
    # kind -> name -> owner -> factory or "module:attribute"
    _claims: dict[str, dict[str, dict[str, Factory | str]]] = attrs.Factory(
        lambda: {kind: {} for kind in KINDS}
    )
    _registering: str | None = None
    _discovered: bool = False

    def add(self, kind: str, name: str, factory: Factory | str) -> None:
        """Offer `factory`, or the "module:attribute" that holds it, under `name`."""
        if not isinstance(name, str) or not (callable(factory) or isinstance(factory, str)):
            raise PluginError(f"A {kind} needs a name and a callable, not {name!r}, {factory!r}.")
        home = factory.partition(":")[0] if isinstance(factory, str) else factory.__module__
        self._of_kind(kind).setdefault(name, {})[self._registering or home] = factory

    def add_all(self, kind: str, package: str, places: dict[str, str]) -> None:
        """Offer several lazily imported things, each at "module:attribute" under `package`."""
        for name, place in places.items():
            self.add(kind, name, f"{package}.{place}")

    def names(self, kind: str) -> list[str]:
        """The registered names of one kind, sorted."""
        self._discover()
        return sorted(self._of_kind(kind))

    def load(self, kind: str, name: str) -> Factory:
        """The factory registered under `name`, imported now if need be."""
        self._discover()
        claims = self._of_kind(kind).get(name) if isinstance(name, str) else None
        if not claims:
            failures = "".join(f" Plugin {k} failed to load: {v}" for k, v in self.broken.items())
            kinds = [other for other in KINDS if name in self.names(other)]
            elsewhere = f" That name is of the kind {' and '.join(kinds)}." if kinds else ""
            raise InputError(f"{unknown(kind, name, self.names(kind), elsewhere)}{failures}")
        if len(claims) == 1 and not isinstance(only := next(iter(claims.values())), str):
            return only
        factories = {owner: _imported(kind, name, claim) for owner, claim in claims.items()}
        claims.update(factories)
        first, *others = factories.values()
        if any(other is not first for other in others):
            owners = " and ".join(factories)
            raise PluginError(f"The {kind} {name!r} is claimed by {owners}. Rename or remove one.")
        return first

    def build(self, kind: str, name: str, /, *args: Any, **options: Any) -> Any:
        """Call the factory registered under `name`, and check what it returns."""
        factory = self.load(kind, name)
        try:
            thing = factory(*args, **options)
        except TypeError:
            _explain_arguments(f"{kind} {name!r}", factory, args, options)
            raise
        return conforming(kind, name, thing)

    def _of_kind(self, kind: str) -> dict[str, dict[str, Factory | str]]:
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        return self._claims[kind]

    def _discover(self) -> None:
        if self._discovered:
            return
        from importlib.metadata import entry_points

        self._discovered = True
        for entry in entry_points(group=ENTRY_POINT_GROUP):
            self._registering = entry.value
            try:
                self._call_hook(entry.load())
            except (Exception, SystemExit) as error:
                self.broken[entry.value] = f"{type(error).__name__}: {error}"
            except BaseException:
                self._discovered = False  # Ctrl-C must not leave the rest unregistered for good
                raise
            finally:
                self._registering = None
        for owner, cause in self.broken.items():
            warnings.warn(f"The proxkit plugin {owner} failed to load: {cause}", stacklevel=2)

    def _call_hook(self, plugin: object) -> None:
        # A manager to each plugin, so that one's exception cannot stop the others' hooks.
        manager = pluggy.PluginManager(ENTRY_POINT_GROUP)
        manager.add_hookspecs(Hooks)
        manager.register(plugin)
        if not manager.hook.proxkit_register.get_hookimpls():
            raise PluginError("it has no `proxkit_register` marked with `@proxkit.hookimpl`")
        manager.hook.proxkit_register(registry=self)


def conforming(kind: str, name: str, thing: Any) -> Any:
    """`thing`, if it has the members that its kind requires."""
    missing = [member for member in KINDS[kind] if not hasattr(thing, member)]
    if missing:
        raise PluginError(f"The {kind} {name!r} lacks `{'`, `'.join(missing)}`.")
    return thing


def _imported(kind: str, name: str, claim: Factory | str) -> Factory:
    if not isinstance(claim, str):
        return claim
    module, _, attribute = claim.partition(":")
    try:
        factory: Factory = getattr(importlib.import_module(module), attribute)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise PluginError(f"The {kind} {name!r} failed to load from {claim}: {cause}") from error
    return factory


def _explain_arguments(
    what: str, factory: Factory, args: tuple[Any, ...], options: dict[str, Any]
) -> None:
    """Raise a clear error if the arguments do not fit the factory's signature."""
    signature = inspect.signature(factory)
    try:
        signature.bind(*args, **options)
    except TypeError as error:
        for option in options.keys() - signature.parameters.keys():
            raise unknown(f"option of the {what}:", option, signature.parameters) from None
        raise InputError(
            f"The {what} takes ({', '.join(signature.parameters)}): {error}."
        ) from None


registry = Registry()


def register(kind: str, name: str) -> Callable[[FactoryT], FactoryT]:
    """A decorator that registers a class or function under `name`."""

    def decorate(factory: FactoryT) -> FactoryT:
        registry.add(kind, name, factory)
        return factory

    return decorate


def names(kind: str) -> list[str]:
    """The registered names of one kind."""
    return registry.names(kind)


def _builder(kind: str) -> Callable[..., Any]:
    def build(name: str, /, *args: Any, **options: Any) -> Any:
        return registry.build(kind, name, *args, **options)

    build.__name__ = kind
    build.__doc__ = f"Build the {kind} registered as `name` from the other arguments."
    return build


objective = _builder("objective")
prox = _builder("prox")
lmo = _builder("lmo")
operator = _builder("operator")
problem = _builder("problem")
step = _builder("step")
