"""`proxkit list` and `proxkit describe`."""

import inspect
import textwrap
from typing import Any

import click

from proxkit import catalogue
from proxkit.cli import options as shared
from proxkit.cli.printing import table
from proxkit.cli.saving import as_json as json_text
from proxkit.errors import InputError, ProxkitError, unknown
from proxkit.registry import KINDS, registry


@click.command("list")
@click.argument("kind", required=False)
@shared.as_json
def list_names(kind: str | None, as_json: bool) -> None:
    """List the registered names of every kind, or those of one KIND with their formulas.

    \b
    Example:
      proxkit list prox
    """
    names = {one: registry.names(one) for one in ([as_kind(kind)] if kind else KINDS)}
    if as_json:
        click.echo(json_text(names))
    elif kind:
        rows = [(name, _summary(one, name)) for one in names for name in names[one]]
        click.echo(table(rows) if rows else f"No {as_kind(kind)} is registered.")
    else:
        for one, found in names.items():
            click.echo(f"{one}\n{textwrap.indent(textwrap.fill(', '.join(found), 96), '  ')}\n")


@click.command()
@click.argument("words", metavar="[KIND] NAME", nargs=-1, required=True)
@shared.as_json
def describe(words: tuple[str, ...], as_json: bool) -> None:
    """Show the formula, parameters and capabilities of everything registered as NAME.

    \b
    Example:
      proxkit describe lasso
    """
    entries = [_entry(kind, words[-1]) for kind in kinds_of(words)]
    click.echo(json_text(entries) if as_json else "\n\n".join(map(_paragraph, entries)))


def as_kind(word: str) -> str:
    """The kind, typed in the singular or the plural."""
    forms = {kind + ending: kind for kind in KINDS for ending in ("", "s", "es")}
    if word.lower() not in forms:
        raise unknown("kind", word, KINDS)
    return forms[word.lower()]


def kinds_of(words: tuple[str, ...]) -> list[str]:
    """The kinds that have the name, which is the last word. A word before it picks one."""
    *kind, name = words
    if len(kind) > 1:
        raise InputError(f"Give a name, or a kind and a name, not {' '.join(words)!r}.")
    among = [as_kind(kind[0])] if kind else list(KINDS)
    kinds = [one for one in among if name in registry.names(one)]
    if not kinds:
        error = unknown("name", name, {known for one in among for known in registry.names(one)})
        raise InputError(f"{str(error).partition(' Choices:')[0]} See `proxkit list`.")
    return kinds


def _summary(kind: str, name: str) -> str:
    try:
        return catalogue.formula(registry.load(kind, name))
    except ProxkitError as error:
        return str(error)


def _entry(kind: str, name: str) -> dict[str, Any]:
    factory = registry.load(kind, name)
    return {
        "kind": kind,
        "name": name,
        "parameters": list(map(catalogue.spelt, inspect.signature(factory).parameters.values())),
        "description": inspect.getdoc(factory) or "",
        "capabilities": catalogue.capabilities_of(kind, factory),
    }


def _paragraph(entry: dict[str, Any]) -> str:
    heading = f"{entry['kind']} {entry['name']}({', '.join(entry['parameters'])})"
    capabilities = entry["capabilities"] and f"\n\nCapabilities: {', '.join(entry['capabilities'])}"
    return f"{heading}\n{textwrap.indent(entry['description'] + (capabilities or ''), '  ')}"
