"""`proxkit homework`: hand out, run and grade homeworks."""

import contextlib
import json
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from proxkit.course.bundle import write_bundle
from proxkit.course.declaration import load
from proxkit.course.grading import Grader, students, verify
from proxkit.course.results import Grade, fault_results, gradebook, plain
from proxkit.course.sandbox import Limits
from proxkit.course.scaffold import write_package
from proxkit.course.starter import write_starter
from proxkit.course.suite import DEFAULT_SEED, GraderFault
from proxkit.data import atomic_write, write_csv
from proxkit.errors import ProxkitError
from proxkit.registry import names

_FOLDER = click.Path(file_okay=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)
_DEFAULTS = Limits()

_name = click.argument("name")
_seed = click.option(
    "--seed", envvar="PROXKIT_SEED", show_envvar=True, help="Any text; it decides the inputs."
)
_time_limit = click.option(
    "--time-limit", default=_DEFAULTS.seconds, show_default=True, help="Seconds for each test."
)
_memory_limit = click.option(
    "--memory-limit", default=_DEFAULTS.memory, show_default=True, help="Megabytes for each file."
)

_user = click.option("--user", help="Run submissions as this unprivileged user. Needs root.")


@click.group()
def homework() -> None:
    """Hand out, run and grade homeworks."""


@homework.command("list")
def list_homeworks() -> None:
    """Show the installed homeworks."""
    width = max(map(len, names("homework")), default=0)
    for name in names("homework"):
        try:
            found = load(name)
            summary = f"{found.points:>4g} points  {found.title}"
        except Exception as error:  # a broken one must not hide the others
            summary = f"broken: {error}"
        click.echo(f"{name:<{width}}  {summary}")


@homework.command()
@_name
@click.argument("folder", metavar="DIR", type=_FOLDER)
def starter(name: str, folder: Path) -> None:
    """Write the handout, the stubs and the visible tests. Existing files are kept."""
    written, kept = write_starter(load(name), folder)
    if kept:
        click.echo(f"Kept, since they exist already: {', '.join(kept)}")
    click.echo(f"Wrote {len(written)} files to {folder}. Read README.md there, and run pytest.")


@homework.command()
@_name
@click.option("--out", type=_FOLDER, default="report", show_default=True, help="For report.html.")
@click.option("--data", type=click.Path(path_type=Path), help="MNIST, or a file of points.")
@click.option("--full", is_flag=True, help="Run the stated sizes.")
def run(name: str, out: Path, data: Path | None, full: bool) -> None:
    """Run the experiments, check their claims and write an HTML report."""
    from proxkit.course.report import write_report

    found = load(name)
    outcome = write_report(
        found.name,
        found.experiments,
        out,
        summary=found.title,
        data=data,
        full=full,
        progress=True,
    )
    for failure in outcome.failures:
        click.echo(f"Failed: {failure}", err=True)
    click.echo(f"Wrote {outcome.path}: {len(outcome.failures) or 'no'} failures.")
    if not outcome.ok:
        raise SystemExit(1)


@homework.command()
@_name
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--out", type=_FILE, help="[default: results.json, or gradebook.csv for a class]")
@_seed
@_time_limit
@_memory_limit
@click.option("--feedback", type=_FOLDER, help="For a class: a folder for each one's results.")
@click.option("--single", is_flag=True, help="DIR is one submission, whatever folders it holds.")
@_user
@click.option("--jobs", type=click.IntRange(1), default=4, show_default=True, help="Files at once.")
def grade(name: str, folder: Path, out: Path | None, **options: Any) -> None:
    """Grade the submission in DIR, or each of the submissions in its subfolders."""
    found = load(name)
    limits = Limits(options["time_limit"], options["memory_limit"], user=options["user"])
    settings = (found, options["seed"] or DEFAULT_SEED, limits, options["jobs"])
    wants_table = out is not None and out.suffix.lower() == ".csv"
    folders = [] if options["single"] else students(found, folder, wants_table)
    if folders or wants_table:
        table = out if out and wants_table else (out or Path("gradebook")).with_suffix(".csv")
        _grade_class(
            Grader.of(*settings), folders or [folder.resolve()], table, options["feedback"]
        )
        return
    if options["feedback"] is not None:
        raise click.UsageError("--feedback is for a class, and DIR is one submission. Use --out.")
    out = out or Path("results.json")
    with _recording_faults(out):
        result = Grader.of(*settings).grade(folder)
    _write_json(out, result.gradescope())
    click.echo(result.feedback())


def _grade_class(grader: Grader, folders: list[Path], table: Path, feedback: Path | None) -> None:
    grades: list[tuple[str, Grade | str]] = []
    table.parent.mkdir(parents=True, exist_ok=True)
    for folder in folders:
        result: Grade | str
        try:
            result = grader.grade(folder)
            summary, record = f"{result.score:g} / {result.max_score:g}", result.gradescope()
        except (GraderFault, OSError) as fault:
            result = str(fault)
            summary, record = f"not graded. {fault}", fault_results(result)
        grades.append((folder.name, result))
        # After each student, so that an interrupted run keeps what it has done.
        write_csv(table, gradebook(grader.homework, grades))
        if feedback is not None:
            _write_json(feedback / f"{folder.name}.json", record)
        click.echo(plain(f"{folder.name}: {summary}"))
    click.echo(f"Wrote {table}.")
    if faults := sum(isinstance(result, str) for _, result in grades):
        raise GraderFault(f"Through a fault of the grader's, {faults} submissions have no score.")


@contextlib.contextmanager
def _recording_faults(out: Path) -> Iterator[None]:
    try:
        yield
    except (ProxkitError, OSError) as error:
        _write_json(out, fault_results(str(error)))
        raise GraderFault(f"Grader fault, so no score was given. {error}") from error


def _write_json(path: Path, record: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(f"{json.dumps(record, indent=2)}\n".encode())


@homework.command()
@_name
@click.option("--out", type=_FILE, help="[default: NAME-autograder.zip]")
@_seed
@_time_limit
@_memory_limit
def gradescope(
    name: str, out: Path | None, seed: str | None, time_limit: float, memory_limit: int
) -> None:
    """Build the autograder zip. Without --seed it gets a random one."""
    out, chosen = out or Path(f"{name}-autograder.zip"), seed or secrets.token_hex(16)
    write_bundle(load(name), out, chosen, Limits(time_limit, memory_limit))
    click.echo(f"Wrote {out}. It holds the solutions and the seed, so keep it from students.")
    if not seed:
        click.echo(f"To get the same grades here, pass --seed {chosen}")


@homework.command()
@_name
@click.argument("folder", metavar="DIR", type=_FOLDER)
def new(name: str, folder: Path) -> None:
    """Write an installable package with a small homework to edit."""
    click.echo(f"Wrote {', '.join(write_package(name, folder))} in {folder}. Next:")
    click.echo(f"  pip install -e {folder.absolute()}\n  proxkit homework verify {name}")


@homework.command("verify")
@_name
@_seed
@_user
def verify_homework(name: str, seed: str | None, user: str | None) -> None:
    """Show that the references earn full marks, and that the stubs earn none."""
    references, stubs = verify(load(name), seed or DEFAULT_SEED, user)
    click.echo(f"references: {references.score:g} / {references.max_score:g}")
    click.echo(f"stubs: {stubs.score:g} / {stubs.max_score:g}")
    wrong = [("The reference", mark) for mark in references.marks if mark.score < mark.max_score]
    wrong += [("The stub", mark) for mark in stubs.marks if mark.score > 0]
    for who, mark in wrong:
        click.echo(f"{who} earns {mark.score:g} / {mark.max_score:g} in {mark.name}.")
        click.echo(mark.feedback)
    if wrong:
        raise ProxkitError(f"{name} does not verify: {len(wrong)} tests give the wrong marks.")
