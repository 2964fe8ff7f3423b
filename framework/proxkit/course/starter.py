"""What students are given: the handout, the stubs, and visible tests that need no proxkit."""

import dataclasses
import inspect
import json
import textwrap
from pathlib import Path

from proxkit.course.declaration import Exercise, File, Homework
from proxkit.course.portable import kit_files, spelling
from proxkit.course.sandbox import Limits
from proxkit.course.suite import trials_of
from proxkit.course.templates import filled


def write_starter(homework: Homework, folder: Path) -> tuple[list[str], list[str]]:
    """Write each file that is not there yet. Returns the names written, and the names kept."""
    return write_new(starter_files(homework), folder)


def write_new(files: dict[str, str], folder: Path) -> tuple[list[str], list[str]]:
    written, kept = [], []
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("x", encoding="utf-8") as stream:
                stream.write(text)
            written.append(name)
        except FileExistsError:
            kept.append(name)
    return written, kept


def starter_files(homework: Homework) -> dict[str, str]:
    """The text of each file, by its path."""
    exercises = [exercise for file in homework.files for exercise in file.exercises]
    kit = kit_files([], [function for e in exercises for function in (e.compare, e.call)])
    files = {"README.md": handout(homework)}
    # Named for the homework, so that several starters can share a folder or a run of pytest.
    package = f"checks_{''.join(c if c.isalnum() else '_' for c in homework.name)}"
    files |= {f"{package}/{name}": text for name, text in kit.items()}
    for file in homework.files:
        cases = {e.name: _cases(e) for e in file.exercises}
        header = filled("visible_tests.py", package=package, module=file.module)
        files[file.name] = stub_of(file)
        files[f"test_{file.name}"] = "\n\n".join([header, *map(_test_of, file.exercises)])
        files[f"{package}/{file.module}.json"] = json.dumps(cases)
    return files


def _cases(exercise: Exercise) -> list[dict[str, object]]:
    return [dataclasses.asdict(trial) for trial in trials_of(exercise, "starter", hidden=False)]


def _test_of(exercise: Exercise) -> str:
    name = exercise.name
    call = f", custom.{spelling(exercise.call)}" if exercise.call else ""
    check = f"check({name!r}, trial, custom.{spelling(exercise.compare)}{call})"
    return f"@cases({name!r})\ndef test_{name}(trial):\n    {check}\n"


def stub_of(file: File) -> str:
    """The file as it is handed out."""
    header = f'"""See README.md for {file.name}."""\n\n{file.imports.strip()}\n'
    return "\n\n".join([header, *map(_stub, file.exercises)])


def _stub(exercise: Exercise) -> str:
    if exercise.stub is not None:
        return textwrap.dedent(exercise.stub).strip() + "\n"
    text = inspect.cleandoc(exercise.statement).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 92) or [""]]
    body = "\n".join([f'"""{lines[0] if lines else ""}', *lines[1:], '"""'])
    body = textwrap.indent(f"{body}\nraise NotImplementedError\n", "    ")
    return f"def {exercise.signature}:\n{body}"


def handout(homework: Homework) -> str:
    """The statement of every exercise, in Markdown."""
    needs = {"numpy", "pytest"}.union(*(file.requires for file in homework.files))
    parts = [f"# {homework.title}", inspect.cleandoc(homework.introduction)]
    parts.append(
        filled(
            "instructions.md",
            points=f"{homework.points:g}",
            files=", ".join(f"`{file.name}`" for file in homework.files),
            packages=" ".join(
                name if name.isidentifier() else repr(name) for name in sorted(needs)
            ),
            seconds=f"{Limits().seconds:g}",
        ).strip()
    )
    for file in homework.files:
        parts += [f"## `{file.name}` ({file.points:g} points)", inspect.cleandoc(file.introduction)]
        for exercise in file.exercises:
            parts.append(f"### `{exercise.signature}` ({exercise.points:g} points)")
            parts.append(inspect.cleandoc(exercise.statement))
            parts += [f"Leave `{name}` unchanged." for name in exercise.unchanged]
        if file.rules:
            rules = (f"- {r.statement} Otherwise you lose {r.costs:.0%}." for r in file.rules)
            parts += [
                "### Rules",
                "The grader applies these to the file's score.",
                "\n".join(rules),
            ]
    return "\n\n".join(filter(None, parts)) + "\n"
