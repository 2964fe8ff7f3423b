"""The `proxkit` command. Each subcommand's module loads when it is used."""

import gc
import importlib
import sys
import warnings
from typing import Any

import click

from proxkit.errors import ProxkitError, unknown

# Each command's module and its line in the help, so that the help imports none of them.
_COMMANDS = {
    "solve": ("solve", "Solve a named problem on a data file, or a TOML file."),
    "predict": ("predict", "Apply a saved result to the rows of another file."),
    "path": ("path", "Solve a problem along a grid of lam."),
    "compare": ("compare", "Run several algorithms on one problem."),
    "list": ("browse", "List the registered terms, algorithms and problems."),
    "describe": ("browse", "Show the formula and parameters behind a name."),
    "check": ("check", "Test a term, operator, algorithm or step rule."),
    "homework": ("homework", "Hand out, grade and run the course's homeworks."),
}


class _Root(click.Group):
    def __call__(self, *args: Any, **options: Any) -> Any:
        """Run as a program. Full collections find little in one so short, and slow its imports."""
        gc.set_threshold(2000, 10, 1000)
        try:
            return super().__call__(*args, **options)
        finally:
            gc.freeze()  # the interpreter's exit would search every imported module for cycles

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(str(unknown("command", cmd_name, _COMMANDS)))
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name][0]}")
        commands = (found for found in vars(module).values() if isinstance(found, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        if hasattr(sys.stdout, "reconfigure"):  # formulas and names may not fit a console's codec
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise  # click ends each of these in its own way
        except Exception as error:
            if ctx.params["traceback"]:
                raise
            raise click.ClickException(" ".join(_explained(error).splitlines())) from None


def _explained(error: Exception) -> str:
    if isinstance(error, ProxkitError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"{type(error).__name__}: {error} (`proxkit --traceback ...` shows where.)"


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="proxkit", prog_name="proxkit")
@click.option("--traceback", is_flag=True, help="Show where an error arose.")
def main(traceback: bool) -> None:
    """Composite optimisation with certificates.

    \b
    Example:
      proxkit solve lasso data.csv --target y --set lam=0.25
    """
