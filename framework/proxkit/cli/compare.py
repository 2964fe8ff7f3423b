"""`proxkit compare`."""

from typing import Any

import attrs
import click

import proxkit as pk
from proxkit.cli import options as shared
from proxkit.cli import printing
from proxkit.cli.job import make_job
from proxkit.cli.saving import Outputs, as_json, new_record
from proxkit.selection import survey
from proxkit.starting import prepared

_DEFAULT_COUNT = 3


@click.command()
@click.option(
    "--algorithms",
    "--algorithm",
    "algorithms",
    metavar="NAMES",
    multiple=True,
    help="With commas between them. Default: the three that suit the problem best.",
)
@shared.problem
def compare(**options: Any) -> None:
    """Solve PROBLEM with several algorithms, side by side. The arguments are those of solve.

    \b
    Example:
      proxkit compare lasso data.csv --target y --set lam=0.25 --algorithms ista,fista,admm
    """
    job = make_job(options | {"algorithm": "each of several"})
    outputs = Outputs(options["out"], options["plot"], job.files.paths)
    names = [name for text in options["algorithms"] for name in text.replace(",", " ").split()]
    with printing.without_convergence_warnings():
        comparison = pk.compare(job.problem, names or _best_suited(job.problem), **job.run)
    rows = tuple(
        row._replace(value=job.value_of(comparison[row.label])) for row in comparison.table
    )
    header = ("algorithm", *rows[0]._fields[1:])
    columns = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    columns["certificate"] = [attrs.asdict(result.certificate) for result in comparison.values()]
    record = new_record("comparison", problem=job.name, **columns)
    outputs.save(record, [header, *rows])
    outputs.draw(lambda: comparison.plot())
    click.echo(as_json(record) if options["as_json"] else attrs.evolve(comparison, table=rows))
    printing.exit_if_unconverged(dict(comparison))


def _best_suited(problem: pk.Problem) -> list[str]:
    with prepared(problem) as live:
        able = [name for name, verdict in survey(live).items() if verdict.score > 0]
    return able[:_DEFAULT_COUNT] or ["auto"]  # which explains why none can
