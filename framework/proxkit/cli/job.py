"""A problem and how to run it, from the command line or from a TOML file."""

import inspect
import tomllib
from pathlib import Path
from typing import Any

import attrs

import proxkit as pk
from proxkit.cli.binding import Binding, Files
from proxkit.cli.building import Builder, at, check_keys, refuse_near_miss
from proxkit.cli.options import LIMITS, READING, ROLES, assignments, given
from proxkit.data.source import Source
from proxkit.errors import InputError, ProxkitError
from proxkit.registry import conforming, registry

TOML_VERSION = 1
_TOP_KEYS = ("version", "problem", "terms", "shape", "algorithm", "lams")


@attrs.frozen(eq=False)
class Job:
    name: str
    problem: pk.Problem
    binding: Binding
    files: Files
    algorithm: str = "auto"
    run: dict[str, Any] = attrs.Factory(dict)  # the other arguments of `solve`
    lams: Any = None
    # The value to report is sense · (the problem's + offset): an MPS file may ask for both.
    sense: float = 1.0
    offset: float = 0.0

    def value_of(self, result: pk.Result) -> float:
        return self.sense * (result.value + self.offset)


def make_job(options: dict[str, Any], *, varies_lam: bool = False) -> Job:
    """What a command's options ask for. They take the place of what a TOML file says."""
    subject, files = options["problem"], Files(given(options, READING))
    settings, suffix = assignments(options["settings"]), Source(Path(subject)).suffix
    if suffix not in (".toml", ".mps"):
        job = _from_name(subject, settings, options, files, varies_lam)
    elif options["data"] or given(options, ROLES) or (settings and suffix == ".mps"):
        extra = [*options["data"], *(f"--{key}" for key in given(options, ROLES)), "--set"][0]
        raise InputError(f"{subject} says what the problem is, so {extra} does not apply.")
    elif suffix == ".toml":
        job = _from_toml(Path(subject), settings, files, varies_lam)
    else:
        job = _from_mps(Path(subject), files)
    files.limit(Path(subject), "the variable", job.problem.shape or ())
    tuning = {key: Builder(files).value(v) for key, v in assignments(options["tuning"]).items()}
    algorithm, run = options.get("algorithm") or job.algorithm, job.run
    if algorithm != job.algorithm:
        run = given(run, (*LIMITS, "x0"))  # the file's other options are for its own algorithm
    run = run | tuning | given(options, (*LIMITS, "progress"))
    return attrs.evolve(job, algorithm=algorithm, run=run)


def _from_name(
    name: str, table: dict[str, Any], options: dict[str, Any], files: Files, varies_lam: bool
) -> Job:
    if Path(name).is_file() and name not in registry.names("problem"):
        raise InputError(f"Name the problem before its data, as in `proxkit solve lasso {name}`.")
    registry.load("problem", name)
    if options["data"]:
        table = table | {"data": {"file": list(options["data"])} | given(options, ROLES)}
    elif not any(isinstance(value, dict | list) for value in table.values()):
        raise InputError(f"Give a data file after the name, as in `proxkit solve {name} data.csv`.")
    elif given(options, ROLES):
        raise InputError(f"--{next(iter(given(options, ROLES)))} needs a data file.")
    return Job(name, *_named(Builder(files), name, table, "", varies_lam), files)


def _named(
    builder: Builder, name: Any, table: dict[str, Any], place: str, varies_lam: bool
) -> tuple[pk.Problem, Binding]:
    factory = registry.load("problem", name)
    if varies_lam and "lam" in inspect.signature(factory).parameters:
        table = {"lam": 1.0} | table
    problem, binding = builder.call(name, factory, table, place)
    return conforming("problem", name, problem), binding.fitted_by(problem.terms[0])


def _from_mps(path: Path, files: Files) -> Job:
    lp = files.load(path)
    problem = pk.Problem(pk.prox("linear", lp["c"]), pk.lmo("highs", **lp.polytope()))
    binding = Binding(names=tuple(lp["names"].tolist()))
    sense, offset = float(lp["sense"]), float(lp["offset"])
    return Job(path.name, problem, binding, files, sense=sense, offset=offset)


def _from_toml(path: Path, settings: dict[str, Any], files: Files, varies_lam: bool) -> Job:
    files.paths.append(path)
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check_document(document)
        builder = Builder(files, path)
        for key, value in settings.items():
            table, own_key = _table_with(document, key)
            table[own_key] = Builder(files).value(value)
        if "problem" in document:
            with at("problem"):
                table = _with_name(document["problem"])
                problem, binding = _named(builder, table.pop("name"), table, "problem", varies_lam)
        else:
            problem, binding = _sum_of_terms(builder, document)
        with at("algorithm"):
            table = _with_name(document.get("algorithm", "auto"), "auto")
            name = table.pop("name")
            check_keys(table, ["name", *LIMITS, "x0", *_options_of(name)])
            run = {key: builder.value(value, f"algorithm.{key}") for key, value in table.items()}
        lams = builder.value(document.get("lams"), "lams")
    except (ProxkitError, ValueError) as error:
        raise InputError(f"{path}: {str(error).replace(f'{path}: ', '')}") from None
    return Job(path.name, problem, binding, files, name, run, lams)


def _check_document(document: dict[str, Any]) -> None:
    version = document.get("version")
    if version is not None and (type(version) is not int or version != TOML_VERSION):
        known = f"this release reads `version = {TOML_VERSION}`"
        raise InputError(f"its version is {version!r}, but {known}.")
    check_keys(document, _TOP_KEYS)
    if version is None:
        raise InputError(f"it needs the key `version`. Begin it with `version = {TOML_VERSION}`.")
    if ("problem" in document) == ("terms" in document):
        raise InputError("it needs either a [problem] table or [[terms]] tables.")
    if "problem" in document and "shape" in document:
        raise InputError("`shape` goes with [[terms]]: a named problem has its own.")
    terms = document.get("terms", [])
    if not isinstance(terms, list) or not all(isinstance(term, dict) for term in terms):
        raise InputError("`terms` must be a list of tables. Head each with [[terms]].")


def _with_name(table: Any, default: str | None = None) -> dict[str, Any]:
    table = dict(table) if isinstance(table, dict) else {"name": table}
    if "name" not in table and default is None:
        refuse_near_miss(table, ["name"])
        raise InputError(f"it needs the key `name`, but has {', '.join(table) or 'none'}.")
    return {"name": default, **table}


def _options_of(algorithm: Any) -> set[str]:
    names = registry.names("algorithm") if algorithm == "auto" else [algorithm]
    options: set[str] = set()
    for name in names:
        try:
            options.update(inspect.signature(registry.load("algorithm", name)).parameters)
        except pk.PluginError:
            if algorithm != "auto":
                raise
    return options


def _table_with(document: dict[str, Any], key: str) -> tuple[dict[str, Any], str]:
    """Where `--set` puts a key: in the problem, in the one term that has it, or in term N."""
    if isinstance(document.get("problem"), dict):
        return document["problem"], key
    terms, (number, _, own_key) = document.get("terms", []), key.partition(".")
    if number.isdecimal() and 1 <= int(number) <= len(terms):
        return terms[int(number) - 1], own_key
    having = [term for term in terms if key in term]
    if len(having) != 1:
        advice = f"Give the term's number too, as in --set {len(terms)}.{own_key or key}=VALUE."
        raise InputError(f"{len(having)} terms have the key {key!r}. {advice}")
    return having[0], key


def _sum_of_terms(builder: Builder, document: dict[str, Any]) -> tuple[pk.Problem, Binding]:
    builder.limit("shape", document.get("shape", ()))
    terms, bindings = [], []
    for number, table in enumerate(document["terms"], 1):
        with at(f"terms[{number}]"):
            term, binding = builder.thing(table, f"terms[{number}]")
        terms.append(term)
        bindings += [binding] * bool(binding.names or binding.column_names)
    if len(bindings) > 1 and any(b.restore is not Binding().restore for b in bindings):
        raise InputError("`standardize` and `covariance` need a problem with one `data` table.")
    return pk.Problem(*terms, shape=document.get("shape")), [*bindings, Binding()][0]
