"""`proxkit path`."""

from collections.abc import Iterator
from typing import Any

import attrs
import click
import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.cli import options as shared
from proxkit.cli import printing
from proxkit.cli.job import Job, make_job
from proxkit.cli.saving import Outputs, as_json, new_record
from proxkit.cli.solve import described, outcome


@click.command()
@click.option("--lams", metavar="LIST", help="Such as 1,0.1,0.01. Default: the problem's grid.")
@shared.algorithm
@shared.problem
def path(**options: Any) -> None:
    """Solve PROBLEM at each lam of a grid, warm-started. The arguments are those of solve.

    \b
    Example:
      proxkit path lasso data.csv --target y --out path.csv --plot path.png
    """
    job = make_job(options, varies_lam=True)
    outputs = Outputs(options["out"], options["plot"], job.files.paths)
    lams = job.lams if options["lams"] is None else _numbers(options["lams"])
    with printing.without_convergence_warnings():
        traced = pk.path(job.problem, lams, job.algorithm, **job.run)
    x = np.array([job.binding.restore(point) for point in traced.x])
    points = [outcome(job, result) for result in traced.results]
    columns = {key: [point[key] for point in points] for key in points[0]}
    record = new_record("path", **described(job, x.shape[1:]), lams=traced.lams, x=x, **columns)
    outputs.save(record, _rows(job, traced, x))
    outputs.draw(lambda: attrs.evolve(traced, x=x).plot(names=record["names"]))
    if options["as_json"]:
        click.echo(as_json(record))
    else:
        slopes = x[:, :-1] if job.binding.model and job.binding.model.intercept else x
        counts = np.count_nonzero(slopes.reshape(len(x), -1), axis=1).tolist()
        rows = zip(traced.lams.tolist(), columns["value"], counts, columns["status"], strict=True)
        click.echo(printing.table([("lam", "value", "nonzeros", "status"), *rows]))
    labels = (f"lam = {lam:.6g}" for lam in traced.lams)
    printing.exit_if_unconverged(dict(zip(labels, traced.results, strict=True)))


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.strip("[]").replace(",", " ").split()]
    except ValueError:
        raise pk.InputError(f"--lams must be numbers, as in 1,0.1,0.01, not {text!r}.") from None


def _rows(job: Job, traced: pk.Path, x: Array) -> Iterator[list[Any]]:
    names, columns = printing.axis_names(job.binding, x.shape[1:])
    entries = [f"{name}:{column}" if x.ndim > 2 else name for name in names for column in columns]
    yield ["lam", "value", "status", "certificate", *entries]
    for lam, result, point in zip(traced.lams.tolist(), traced.results, x, strict=True):
        evidence = job.value_of(result), str(result.status), result.certificate.value
        yield [lam, *evidence, *point.ravel().tolist()]
