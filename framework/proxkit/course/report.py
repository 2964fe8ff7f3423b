"""Run a homework's experiments, and write what they found as one HTML file."""

import time
import traceback
from collections.abc import Sequence
from pathlib import Path

import attrs

from proxkit.course.experiments import Claim, Experiment, Lab
from proxkit.course.experiments_bar import Bar
from proxkit.course.experiments_data import Material
from proxkit.course.report_html import FIGURE_STYLE, Section, page, rendered
from proxkit.data.output import FilePath, atomic_write, check_output
from proxkit.errors import InputError


@attrs.frozen
class Outcome:
    """Where the report is, each claim in it, and a line for each that failed or could not run."""

    path: Path
    claims: tuple[Claim, ...]
    failures: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.failures


def write_report(
    name: str,
    experiments: Sequence[Experiment],
    out: FilePath,
    *,
    summary: str = "",
    data: FilePath | None = None,
    full: bool = False,
    progress: bool = False,
) -> Outcome:
    """Write `out`/report.html. An experiment that raises is reported, and the others still run.

    `data` is MNIST (an .npz file, or the IDX files' folder) or a text file of two columns.
    """
    import matplotlib.style

    if not experiments:
        raise InputError(f"The homework {name!r} declares no experiments.")
    material, path = Material.read(data), Path(out) / "report.html"
    _prepare(path, [] if data is None else [data])
    began, sections = time.perf_counter(), []
    with matplotlib.style.context(["default", FIGURE_STYLE]):
        for number, experiment in enumerate(experiments, 1):
            bar = Bar(progress, f"{number}/{len(experiments)} {experiment.title}")
            sections.append(_run(experiment, Lab(full, material, bar=bar)))
    sizes = "the full sizes" if full else "reduced sizes (--full runs the stated ones)"
    facts = f"Run at {sizes} in {time.perf_counter() - began:.0f} s. {material.describe()}"
    with atomic_write(path) as file:
        file.write(page(name, summary, facts, sections).encode(errors="replace"))
    claims = tuple(claim for section in sections for claim in section.claims)
    return Outcome(path, claims, tuple(line for section in sections for line in section.failures))


def _prepare(path: Path, inputs: Sequence[FilePath]) -> None:
    """Fail now, and not after the experiments."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path.parent}: {error.strerror}.") from None
    check_output(path, inputs)


def _run(experiment: Experiment, lab: Lab) -> Section:
    section = Section(experiment.title)
    try:
        lab.progress(0.0)
        for finding in experiment.run(lab):
            section.parts.append(rendered(finding))
            if isinstance(finding, Claim):
                section.claims.append(finding)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error}"
        section.error = f"{cause} ({Path(place.filename).name}, line {place.lineno})"
    else:
        lab.progress(1.0)
    finally:
        lab.bar.release()
    return section
