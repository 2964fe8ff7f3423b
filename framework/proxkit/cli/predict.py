"""`proxkit predict`."""

from pathlib import Path
from typing import Any

import attrs
import click
import numpy as np

from proxkit.arrays import Array, is_sparse
from proxkit.cli import options as shared
from proxkit.cli.binding import Files, names_in
from proxkit.cli.model import Model
from proxkit.cli.saving import Outputs, as_json, new_record, read_model
from proxkit.data import Dataset, csv_text
from proxkit.errors import InputError
from proxkit.validate import refuse_entries


@click.command()
@click.argument("result", type=Path)
@click.argument("data", type=Path)
@shared.features
@shared.drop
@shared.as_json
@click.option("--out", metavar="FILE", help="Save as .csv, .json or .npz instead of printing.")
@shared.reading
def predict(result: Path, data: Path, **options: Any) -> None:
    """Apply a RESULT that solve saved to each row of DATA, and print the predictions as CSV.

    A table's columns are matched by name, in any order. A classifier gives labels and scores.

    \b
    Example:
      proxkit solve lasso data.csv --target y --set lam=0.25 --out fit.json
      proxkit predict fit.json new.csv
    """
    files = Files(shared.given(options, shared.READING))
    model, x, status = read_model(result, files)
    dataset = files.load(data, model.features[0] if model.by_name else None)
    outputs = Outputs(options["out"], None, files.paths)
    if status != "converged":
        click.echo(f"Warning: the run that gave {result} ended unconverged ({status}).", err=True)
    scores = model.scores(x, _features(model, dataset, options))
    refuse_entries(f"{data}: the prediction", scores, ~np.isfinite(scores), "finite")
    columns = scores.reshape(len(scores), -1).tolist()
    if model.classes:
        record = new_record("predictions", predictions=model.labels(scores), scores=scores)
        names = [f"score {label}" for label in model.outputs] if scores.ndim == 2 else ["score"]
        labelled = zip(record["predictions"], columns, strict=True)
        rows = [["prediction", *names], *([label, *row] for label, row in labelled)]
    else:
        record = new_record("predictions", predictions=scores)
        rows = [list(model.outputs) if scores.ndim == 2 else ["prediction"], *columns]
    outputs.save(record, rows)
    if options["as_json"]:
        click.echo(as_json(record))
    elif options["out"] is None:
        click.echo(csv_text(rows).replace("\r\n", "\n"), nl=False)


def _features(model: Model, dataset: Dataset, options: dict[str, Any]) -> Array:
    chosen, drop = names_in(dataset, options["features"]), names_in(dataset, options["drop"]) or []
    if dataset.has_header and model.by_name and chosen is None:
        # Numbers must not stand for positions here: a missing column "2" is not the second.
        return attrs.evolve(dataset, numbered=False).array(model.features)
    if not dataset.is_table or len(dataset) - len(drop) > len(model.features):
        drop += [name for name in model.target if name in dataset.entries and len(dataset) > 1]
    X, names = dataset.features(chosen, drop)
    if dataset.format == "libsvm":
        return _aligned(X, int(dataset["first_index"]) - model.first_index, model, dataset)
    if X.shape[1] != len(model.features):
        counts = f"it has {len(names)} features, but the result has {len(model.features)}"
        raise InputError(f"{dataset.path}: {counts}. Choose with --features or --drop.")
    return X if is_sparse(X) else np.asarray(X, dtype=np.float64)


def _aligned(X: Any, shift: int, model: Model, dataset: Dataset) -> Any:
    """A LIBSVM file states no width, and its first index is a guess that the fit's may correct."""
    if shift < 0:
        raise InputError(f"{dataset.path}: it counts features from 0, but the fit's file from 1.")
    width = len(model.features)
    X = type(X)((X.data, X.indices + shift, X.indptr), (X.shape[0], max(X.shape[1] + shift, width)))
    if X.shape[1] > width:
        unseen = f"{dataset.path} has {X[:, width:].nnz} entries of features that the fit never saw"
        click.echo(f"Warning: {unseen}. Their coefficients are zero.", err=True)
    return X[:, :width]
