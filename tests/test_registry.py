"""A broken plugin is named with its cause, and hurts only itself."""

import importlib
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import proxkit as pk
from proxkit.registry import Registry, registry
from truth import Y0, H

RIDGE = """
class Ridge:
    def value(self, x): return (x**2).sum() / 2
    def prox(self, v, step): return v / (1 + step)
"""


def hook(*lines):
    body = textwrap.indent("\n".join(lines), "    ")
    return f"import proxkit\n@proxkit.hookimpl\ndef proxkit_register(registry):\n{body}\n"


@pytest.fixture(autouse=True)
def new_session(monkeypatch):
    """The registry as it is in a new process. The real one comes back afterwards."""
    blank = Registry()
    for field in Registry.__attrs_attrs__:
        monkeypatch.setattr(registry, field.name, getattr(blank, field.name))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a module on the path as a distribution with a `proxkit` entry point."""
    installed = []

    def install(module, source):
        (tmp_path / f"{module}.py").write_text(source)
        record = tmp_path / f"{module}-1.0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (record / "entry_points.txt").write_text(f"[proxkit]\n{module} = {module}\n")
        installed.append(module)
        importlib.invalidate_caches()

    monkeypatch.syspath_prepend(tmp_path)
    yield install
    for module in installed:
        sys.modules.pop(module, None)


def assert_the_rest_works():
    np.testing.assert_allclose(pk.solve(pk.problem("lasso", H, Y0, 0.5)).x, [2.5, -0.5], atol=1e-6)


def solve_with(term):
    return pk.solve(pk.Problem(pk.objective("least_squares", H, Y0), term))


def test_an_installed_plugin_is_found(install):
    install("good", RIDGE + hook("registry.add('prox', 'my_ridge', Ridge)"))
    np.testing.assert_allclose(solve_with(pk.prox("my_ridge")).x, [1.5, -0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_missing_dependency", "No module named 'a_missing_dependency'"),
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit('no licence')", "no licence"),
        (hook("raise RuntimeError('no licence')"), "RuntimeError: no licence"),
        (hook("registry.add('proxx', 'x', int)"), "Did you mean 'prox'"),
        (hook("registry.add('prox', 'x', 3)"), "a name and a callable"),
        ("def proxkit_register(registry): pass", "hookimpl"),
    ],
)
def test_a_plugin_that_fails_to_load_is_named_and_the_rest_works(install, source, cause):
    install("a_bad_one", source)
    install("good", RIDGE + hook("registry.add('prox', 'my_ridge', Ridge)"))
    with pytest.warns(UserWarning, match=f"a_bad_one failed to load.*{cause}"):
        assert "my_ridge" in pk.names("prox")
    with pytest.raises(pk.InputError, match=f"Unknown prox 'its_prox'.*a_bad_one.*{cause}"):
        pk.prox("its_prox")
    assert_the_rest_works()


def test_a_lazy_entry_fails_only_when_it_is_used(install):
    install("lazy", hook("registry.add('prox', 'later', 'nowhere.at_all:Thing')"))
    assert "later" in pk.names("prox")
    assert_the_rest_works()
    with pytest.raises(pk.PluginError, match=r"'later' failed to load.*No module named 'nowhere'"):
        pk.prox("later")


def test_a_clash_names_both_claimants_when_the_name_is_used(install):
    for module in ("first", "second"):
        install(module, RIDGE + hook("registry.add('prox', 'shared', Ridge)"))
    assert_the_rest_works()
    with pytest.raises(pk.PluginError, match="'shared' is claimed by") as raised:
        pk.prox("shared")
    assert "first" in str(raised.value)
    assert "second" in str(raised.value)


def test_a_built_in_is_not_silently_replaced():
    pk.register("prox", "l2")(lambda: None)
    with pytest.raises(pk.PluginError, match=r"claimed by.*proxkit_plugins") as raised:
        pk.prox("l2", 1.0)
    assert __name__ in str(raised.value)
    assert_the_rest_works()


def test_one_class_registered_by_decorator_and_by_hook_is_no_clash(install):
    decorated = "import proxkit\n@proxkit.register('prox', 'twice')" + RIDGE
    install("both", decorated + hook("registry.add('prox', 'twice', 'both:Ridge')"))
    assert pk.prox("twice").value(np.ones(2)) == 1


def test_redefining_your_own_replaces_it():
    for lam in (1.0, 2.0):
        pk.register("prox", "mine")(lambda lam=lam: pk.prox("l1", lam))
        assert pk.prox("mine").lam == lam


@pytest.mark.parametrize(
    ("kind", "members", "missing"),
    [
        ("prox", ["value"], "prox"),
        ("objective", ["gradient"], "value"),
        ("lmo", ["oracle"], "lmo"),
        ("operator", ["apply", "input_shape", "output_shape"], "adjoint"),
        ("algorithm", ["suitability"], "iterate"),
    ],
)
def test_a_missing_method_is_named(kind, members, missing):
    pk.register(kind, "partial")(lambda: SimpleNamespace(**dict.fromkeys(members, abs)))
    with pytest.raises(pk.PluginError, match=f"{kind} 'partial' lacks `{missing}`"):
        registry.build(kind, "partial")


class Faulty:
    def __init__(self, **methods):
        vars(self).update({"value": lambda x: 0.0} | methods)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (Faulty(prox=lambda v, step: v * np.nan), "Faulty.prox has NaN"),
        (Faulty(prox=lambda v, step: v[:1]), r"Faulty.prox returned shape \(1,\)"),
        (Faulty(prox=lambda v, step: None), "Faulty.prox must return an array"),
        (Faulty(gradient=lambda x: x * np.nan), "Faulty.gradient has NaN"),
        (Faulty(gradient=lambda x: x[:, None]), r"Faulty.gradient returned shape \(2, 1\)"),
        (Faulty(value=lambda x: np.nan, prox=lambda v, step: v), "Faulty.value is NaN"),
        (Faulty(value=abs, prox=lambda v, step: v), "Faulty.value must return a number"),
        (Faulty(lmo=lambda direction: direction * np.nan), "Faulty.*NaN"),
        (Faulty(lmo=lambda direction: np.ones(3)), r"Faulty.*shape \(3,\)"),
    ],
)
def test_a_term_that_returns_nan_or_a_wrong_shape_is_named(term, message):
    with pytest.raises(pk.PluginError, match=message):
        solve_with(term)
    assert_the_rest_works()


def test_a_broken_algorithm_is_left_out_of_auto_with_its_cause():
    class Broken:
        def suitability(self, problem):
            raise RuntimeError("half written")

        iterate = suitability

    pk.register("algorithm", "broken")(Broken)
    with pytest.warns(UserWarning, match="'broken' is left out: half written"):
        assert_the_rest_works()


def test_an_algorithm_without_iterate_is_not_chosen_by_auto():
    boastful = SimpleNamespace(suitability=lambda problem: pk.Suitability(1000, "anything"))
    pk.register("algorithm", "boastful")(lambda: boastful)
    with pytest.warns(UserWarning, match="'boastful'.*lacks `iterate`"):
        assert_the_rest_works()


def test_an_algorithm_that_yields_a_wrong_shape_is_named():
    class Truncates:
        def suitability(self, problem):
            return pk.Suitability(1, "anything")

        def iterate(self, problem, start):
            yield pk.State(start.x[:1])

    with pytest.raises(pk.PluginError, match=r"Truncates must yield.*shape \(2,\)"):
        pk.solve(pk.problem("lasso", H, Y0, 0.5), Truncates())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pk.prox("simplx"), "Did you mean 'simplex'"),
        (lambda: pk.prox("L1", 1.0), "Did you mean 'l1'"),
        (lambda: pk.objective("least_square", H, Y0), "Did you mean 'least_squares'"),
        (lambda: pk.names("objectives"), "Did you mean 'objective'"),
        (lambda: pk.prox("l1", lamb=1.0), "Did you mean 'lam'"),
        (lambda: pk.prox("l1"), r"takes \(lam, .*missing"),
        (lambda: pk.solve(pk.problem("lasso", H, Y0, 0.5), "fist"), "Did you mean 'fista'"),
    ],
)
def test_a_mistyped_name_or_option_gets_the_nearest(call, message):
    with pytest.raises(pk.InputError, match=message):
        call()
