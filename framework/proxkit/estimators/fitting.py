"""Fitting at one `lam`, and at the `lam` that cross-validation chooses."""

import contextlib
import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from proxkit.arrays import Array
from proxkit.driver import solve
from proxkit.errors import InputError
from proxkit.estimators.design import Design, design_of
from proxkit.estimators.losses import Rows
from proxkit.estimators.moments import Fold
from proxkit.estimators.outcomes import LinearModel
from proxkit.estimators.penalties import penalty_term
from proxkit.estimators.validation import Validation
from proxkit.terms.lam import has_lam
from proxkit.validate import as_count, as_flag, as_nonnegative, as_positive, as_weights


class _Solving(LinearModel):
    def _settings(self) -> dict[str, Any]:
        tol = as_nonnegative("tol", self.tol)
        return {"algorithm": self.algorithm, "tol": tol, "max_iter": self.max_iter}

    def _solve(self, designs: Sequence[Design], penalty: Any, starts: Sequence[Any]) -> None:
        results = []
        for design, x0 in zip(designs, starts, strict=True):
            result = solve(design.problem(penalty), x0=x0, **self._settings())
            results.append((result, design.models(result.x[None])[0]))
        self._models = [model for _, model in results]
        self._adopt(self._models, designs[0])
        reported = [attrs.evolve(r, x=m if self.fit_intercept else m[:-1]) for r, m in results]
        self.result_ = reported[0] if len(reported) == 1 else tuple(reported)
        self.n_iter_ = max(result.iterations for result in reported)


@dataclasses.dataclass(eq=False, repr=False)
class AtOneLam(_Solving):
    lam: float | None = None
    _: dataclasses.KW_ONLY
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the weighted mean loss plus the penalty. Weights act as repeated rows."""
        intercept = as_flag("fit_intercept", self.fit_intercept)
        penalty = penalty_term(self.penalty, self.penalty_options, self.lam)
        loss, tasks = self._tasks(_with_weight(self._rows(X, y, sample_weight)))
        designs = [design_of(loss, rows, intercept) for rows in tasks]
        self._solve(designs, penalty, self._starts(designs))
        return self

    def _starts(self, designs: Sequence[Design]) -> list[Any]:
        """The last fit, if `warm_start` asks for it and the problems have kept their shapes."""
        models = getattr(self, "_models", []) if as_flag("warm_start", self.warm_start) else []
        shapes = [(len(design.means) + 1, *design.shape[1:]) for design in designs]
        if [model.shape for model in models] != shapes:
            return [None] * len(designs)
        return [design.variable(model) for design, model in zip(designs, models, strict=True)]


@dataclasses.dataclass(eq=False, repr=False)
class AtBestLam(_Solving):
    lams: Any = 100
    _: dataclasses.KW_ONLY
    lam_ratio: float = 1e-3
    cv: Any = 5
    scoring: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Trace a path on each fold, then fit all rows at the `lam` that did best when held out.

        `groups` goes to the splitter.
        """
        intercept = as_flag("fit_intercept", self.fit_intercept)
        unit = penalty_term(self.penalty, self.penalty_options, 1.0)
        if not has_lam(unit):
            raise InputError(f"The penalty {self.penalty!r} has no lam to choose.")
        given = self._rows(X, y, sample_weight)
        rows = _with_weight(given)
        loss, tasks = self._tasks(rows)
        folds = self._folds(given, groups)
        runs = [Validation(loss, task, unit, intercept, folds, self._settings()) for task in tasks]
        self.lams_ = self._grid(runs)
        jobs = (delayed(self._fold_scores)(runs, rows, k) for k in range(len(folds)))
        # Folds side by side would fight over the threads of BLAS.
        with contextlib.nullcontext() if self.n_jobs in (None, 1) else threadpool_limits(1):
            self.scores_ = np.column_stack(Parallel(self.n_jobs, prefer="threads")(jobs))
        sizes = None if rows.weights is None else [rows.weights[fold.test].sum() for fold in folds]
        sizes = sizes or [len(fold.test) for fold in folds]
        means = np.average(self.scores_, axis=1, weights=sizes)
        if np.isnan(means).all():
            raise InputError("Every held-out score is NaN. Use larger folds or another `scoring`.")
        best = int(np.nanargmax(means))  # of equals, the largest lam
        self.lam_, self.best_score_ = float(self.lams_[best]), float(means[best])
        penalty = penalty_term(self.penalty, self.penalty_options, self.lam_)
        guesses = [run.first_guess(penalty) for run in runs]
        self._solve([run.whole for run in runs], penalty, [guess and guess.x for guess in guesses])
        self.n_iter_ += max(guess.iterations if guess else 0 for guess in guesses)
        return self

    def _folds(self, given: Rows, groups: Any) -> list[Fold]:
        """The splitter's folds, as indices among the rows that have weight."""
        from sklearn.model_selection import check_cv

        splitter = check_cv(self.cv, given.y, classifier=is_classifier(self))
        kept = np.ones(len(given.y), bool) if given.weights is None else given.weights > 0
        places, y = np.where(kept, np.cumsum(kept) - 1, -1), given.y[kept]
        folds = []
        for number, split in enumerate(splitter.split(given.X, given.y, groups), 1):
            train, test = (part[part >= 0] for part in (places[split[0]], places[split[1]]))
            if len(test) == 0:
                continue
            if len(train) == 0:
                raise InputError(f"Fold {number} of cv has no weighted rows to train on.")
            if is_classifier(self) and len(lost := np.setdiff1d(self.classes_, y[train])):
                advice = "Each class needs rows in more than one fold"
                raise InputError(f"Fold {number} trains on no row of class {lost[0]}. {advice}.")
            folds.append(Fold(train, test))
        if not folds:
            raise InputError("cv holds out no weighted rows.")
        return folds

    def _grid(self, runs: Sequence[Validation]) -> Array:
        if np.ndim(self.lams):
            return np.sort(as_weights("lams", self.lams).astype(np.float64), axis=None)[::-1]
        count, ratio = as_count("lams", self.lams), as_positive("lam_ratio", self.lam_ratio)
        if ratio > 1:
            raise InputError(f"lam_ratio must be at most 1, but it is {ratio}.")
        return np.geomspace(*max(run.span(ratio) for run in runs), count)

    def _fold_scores(self, runs: Sequence[Validation], rows: Rows, number: int) -> Array:
        """Higher is better: the scorer's verdict at each `lam`, or else minus the mean loss."""
        models, losses = zip(*(run.run(number, self.lams_) for run in runs), strict=True)
        if self.scoring is None:
            return -np.mean(losses, axis=0)
        from sklearn.metrics import check_scoring

        trial: Any = copy.copy(self)
        scorer = check_scoring(self, self.scoring)
        trial.__dict__.pop("feature_names_in_", None)  # the held-out rows are a bare array by now
        X, y, weights = rows.take(runs[0].folds[number].test)
        weighted = {} if weights is None else {"sample_weight": weights}
        scores = []
        for at_lam in zip(*models, strict=True):
            trial._adopt(list(at_lam), runs[0].whole)
            scores.append(scorer(trial, X, y, **weighted))
        return np.array(scores)


def _with_weight(rows: Rows) -> Rows:
    """The rows that count. A class with no weight would have an infinite intercept."""
    if rows.weights is None or rows.weights.all():
        return rows
    return rows.take(np.flatnonzero(rows.weights))
