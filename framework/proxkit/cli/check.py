"""`proxkit check`."""

import contextlib
import inspect
import io
import pkgutil
import re
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import proxkit as pk
from proxkit import catalogue
from proxkit.cli import options as shared
from proxkit.cli.binding import Files
from proxkit.cli.browse import kinds_of
from proxkit.cli.building import Builder
from proxkit.cli.job import make_job
from proxkit.cli.saving import as_json as json_text
from proxkit.errors import InputError, unknown
from proxkit.registry import registry

_CHECKED_KINDS = ("objective", "prox", "lmo", "operator", "algorithm", "step")


@click.command()
@click.argument("words", metavar="[KIND] NAME", nargs=-1, required=True)
@shared.settings
@click.option("--shape", metavar="SHAPE", help="Of the variable, such as 5 or 3,3.")
@shared.as_json
def check(words: tuple[str, ...], settings: Any, shape: str | None, as_json: bool) -> None:
    """Test that a term, operator, algorithm or step rule keeps the promises of its protocol.

    NAME is a registered name, a TOML problem, or Python of yours, which is run: FILE.py:NAME or
    MODULE:NAME. The exit code is 1 if a check fails, and the report has a counterexample.

    \b
    Examples:
      proxkit check l1 --set lam=0.5 --shape 5
      proxkit check my_terms.py:Ridge --set lam=0.5
    """
    if shape is not None and not re.fullmatch(r"[\s(\[]*\d+([\s,x×]+\d+)*[\s,)\]]*", shape):
        raise InputError(f"--shape must be lengths, such as 5 or 3,3, but it is {shape!r}.")
    lengths = shape and tuple(map(int, re.findall(r"\d+", shape)))
    Builder(Files(), Path("--shape")).limit("it", lengths or ())
    with contextlib.redirect_stdout(io.StringIO()):  # `check` prints failures itself
        reports = [pk.check(thing, lengths or own) for thing, own in _things(words, settings)]
    entries = (
        {"subject": r.subject, "ok": r.ok, "passed": r.passed, "failures": [*map(str, r.failures)]}
        for r in reports
    )
    click.echo(json_text(list(entries)) if as_json else "\n\n".join(map(str, reports)))
    if not all(reports):
        raise click.ClickException("; ".join(repr(report) for report in reports if not report))


def _things(words: tuple[str, ...], settings: Any) -> Iterator[tuple[Any, Any]]:
    """Each thing to check, with its variable's shape where a problem fixes that."""
    name = words[-1]
    if name.lower().endswith(".toml"):
        problem = make_job(
            {"problem": name, "settings": settings, "data": (), "tuning": ()}
        ).problem
        yield from ((term, problem.shape) for term in problem.terms)
        return
    if ":" in name:
        factories = [_imported(name)]
    else:
        kinds = [kind for kind in kinds_of(words) if kind in _CHECKED_KINDS]
        if not kinds:
            raise InputError(f"{name} is none of the kinds checked: {', '.join(_CHECKED_KINDS)}.")
        factories = list(dict.fromkeys(registry.load(kind, name) for kind in kinds))
    values = shared.assignments(settings)
    for factory in _taking(factories, values):
        if not (inspect.isclass(factory) or inspect.isfunction(factory)) and ":" in name:
            yield factory, None  # already an instance
        elif values or (example := catalogue.usual_instance(factory)) is factory:
            yield Builder(Files()).call(name, factory, values, "")[0], None
        else:
            yield example, None


def _taking(factories: list[Any], values: dict[str, Any]) -> list[Any]:
    """Of several things with one name, those that the typed parameters fit."""
    if len(factories) == 1 or not values:
        return factories
    fitting = []
    for factory in factories:
        with contextlib.suppress(TypeError):
            inspect.signature(factory).bind(**values)
            fitting.append(factory)
    return fitting or factories


def _imported(place: str) -> Any:
    home, _, name = place.rpartition(":")
    if not home.endswith(".py"):
        try:
            return pkgutil.resolve_name(place)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot import {place}: {error}") from None
    defined = runpy.run_path(home)
    if name not in defined:
        raise unknown(f"name in {home}:", name, (key for key in defined if key[0] != "_"))
    return defined[name]
