"""`proxkit solve`."""

from typing import Any

import attrs
import click
import numpy as np

import proxkit as pk
from proxkit.cli import options as shared
from proxkit.cli import printing
from proxkit.cli.job import Job, make_job
from proxkit.cli.saving import Outputs, Record, as_json, new_record


@click.command()
@shared.algorithm
@shared.problem
def solve(**options: Any) -> None:
    """Solve the named PROBLEM on a DATA file, or the problem in a .toml or .mps file.

    A second DATA file holds the targets. Coefficients are in the file's own units, with any
    intercept last. The exit code is 3 if the run ends without a certificate.

    \b
    Examples:
      proxkit solve lasso data.csv --target y --set lam=0.25
      proxkit solve problem.toml --out result.json
    """
    job = make_job(options)
    outputs = Outputs(options["out"], options["plot"], job.files.paths)
    with printing.without_convergence_warnings():
        result = pk.solve(job.problem, job.algorithm, **job.run)
    x = job.binding.restore(result.x)
    record = new_record("result", **described(job, x.shape), x=x, **outcome(job, result))
    if job.binding.restore is np.asarray:  # they would be in other units than x
        record |= {k: v for k, v in _details(result).items() if k not in record}
    labels = record.get("labels")
    outputs.save(record, printing.solution_rows(job.binding, x, labels))
    outputs.draw(result.plot)
    if options["as_json"]:
        click.echo(as_json(record))
    else:
        summary = repr(attrs.evolve(result, value=job.value_of(result))).splitlines()
        click.echo("\n".join(line for line in summary if not line.startswith(("x ", "advice "))))
        click.echo(f"\n{printing.solution_table(job.binding, x, labels)}")
    printing.exit_if_unconverged({result.algorithm: result})


def described(job: Job, shape: tuple[int, ...]) -> Record:
    """The problem, and the names for the first axis of its variable."""
    model, names = job.binding.model, job.binding.names
    return {
        "problem": job.name,
        "names": names if len(names) == shape[0] else None,
        "model": model and attrs.asdict(model, recurse=False),
    }


def outcome(job: Job, result: pk.Result) -> Record:
    return {
        "value": job.value_of(result),
        "status": str(result.status),
        "converged": result.converged,
        "certificate": attrs.asdict(result.certificate),
        "tol": result.tol,
        "infeasibility": result.infeasibility,
        "iterations": result.iterations,
        "algorithm": result.algorithm,
    }


def _details(result: pk.Result) -> Record:
    """What the problem adds to a result, such as cluster labels, if it is plain numbers."""
    plain = int | float | np.ndarray
    return {key: value for key, value in result.details.items() if isinstance(value, plain)}
