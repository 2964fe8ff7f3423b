"""The options that several commands share, and the values typed for them."""

import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from proxkit.data.loading import FORMATS
from proxkit.errors import InputError

Command = TypeVar("Command", bound=Callable[..., Any])

# The arguments of `load`, and those that say how a file's columns make up a problem.
READING = ("format", "separator", "decimal", "header", "skip", "missing", "encoding", "max_entries")
ROLES = ("target", "features", "drop", "sample_weight", "intercept", "standardize", "covariance")
LIMITS = ("tol", "max_iter", "max_time")
_WORDS = {"true": True, "false": False, "none": None}


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _flag(*names: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, is_flag=True, default=None, help=help)


def _columns(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, metavar="NAMES", multiple=True, help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
settings = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="A parameter: a number, a word, [1, 2], @FILE or @FILE:NAME.",
)
features = _columns("--features", "The columns to use, or the array. Default: all the rest.")
drop = _columns("--drop", "Columns to leave out, with commas between them.")
reading = together(
    click.option("--format", type=click.Choice(list(FORMATS)), help="Default: told from the file."),
    click.option("--separator", metavar="CHARACTER", help="Between cells; also tab or space."),
    click.option("--decimal", metavar="MARK", help="The decimal mark, a point or a comma."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--skip", type=click.IntRange(0), metavar="N", help="Pass over N lines first."),
    _flag("--missing", help="Read empty and NA cells as NaN, for matrix_completion."),
    click.option("--encoding", metavar="NAME", help="Of a text file. Default: UTF-8."),
    click.option(
        "--max-entries", type=int, metavar="N", help="Refuse larger files. Default: 250M."
    ),
)
problem = together(
    click.argument("problem"),
    click.argument("data", nargs=-1),
    _columns("--target", "The column or array to predict, by name or number. Default: y."),
    features,
    drop,
    click.option("--sample-weight", metavar="NAME", help="The column of the rows' weights."),
    _flag("--intercept", help="Add an unpenalised intercept."),
    _flag("--standardize", "--standardise", help="Scale features to variance 1 for the fit."),
    _flag("--covariance", help="Use the columns' covariance, as for graphical_lasso."),
    settings,
    click.option(
        "--option", "tuning", metavar="KEY=VALUE", multiple=True, help="Of the algorithm."
    ),
    click.option("--tol", type=float, help="The certificate to reach. Default: 1e-8."),
    click.option("--max-iter", type=int, metavar="N", help="Stop after N iterations."),
    click.option("--max-time", type=float, metavar="SECONDS", help="Stop after this long."),
    click.option("--progress", is_flag=True, help="Show progress on standard error."),
    as_json,
    click.option("--out", metavar="FILE", help="Save as .csv, .json or .npz."),
    click.option("--plot", metavar="FILE", help="Draw to a .png, .svg or .pdf file."),
    reading,
)
algorithm = click.option("--algorithm", metavar="NAME", help="Default: auto.")


def given(options: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """Those of `keys` that the user typed."""
    return {key: options[key] for key in keys if _is_given(options.get(key))}


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple) and not value)


def assignments(texts: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs, with each value as a TOML file would give it."""
    values = {}
    for text in texts:
        key, equals, value = map(str.strip, text.partition("="))
        if not (key and equals and value):
            raise InputError(f"{text!r} is not of the form KEY=VALUE, as lam=0.1 is.")
        if key in values:
            raise InputError(f"{key} is given twice.")
        values[key] = _value(key, value)
    return values


def _value(key: str, text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if reference := re.fullmatch(r"@(.{2,}?):([^/\\]+)", text):  # one letter is a Windows drive
        return {"file": reference[1], "name": reference[2]}
    if text.startswith("@"):
        return {"file": text[1:]}
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    if re.fullmatch(r"[-+\d.,e ]*\d,[-+\d.,e ]*", text):
        advice = "Write a decimal point, as in 0.25, or a list in brackets, as in [0, 25]."
        raise InputError(f"{key}={text} is ambiguous. {advice}")
    if text[0] not in "[{\"'":
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        raise InputError(f"{key}={text} is not a TOML value, as [1, 0.5] is.") from None
