"""The four estimators. Each states its parameters in full, as scikit-learn requires."""

from typing import Any

from proxkit.estimators.fitting import AtBestLam, AtOneLam
from proxkit.estimators.outcomes import Classification, Regression

# A gap of ε leaves the coefficients within about √ε, and equal problems must predict alike.
_TOL = 1e-12


class Regressor(Regression, AtOneLam):
    """Minimises mean loss(X w + b, y) + penalty(w).

    `loss` is an objective's name, a function of X and y that builds one, or a prox or its name,
    which then acts on the residuals. `penalty` is a prox, its name, or None. Names are built with
    `loss_options` and `penalty_options`. `lam` is by default 0.01 for a name, and an object's own.
    A fit sets `coef_`, `intercept_`, `n_iter_`, and `result_`, which holds the certificate.
    """

    def __init__(
        self,
        loss: Any = "least_squares",
        penalty: Any = "l1",
        lam: float | None = None,
        *,
        loss_options: dict[str, Any] | None = None,
        penalty_options: dict[str, Any] | None = None,
        fit_intercept: bool = True,
        algorithm: Any = "auto",
        tol: float = _TOL,
        max_iter: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.lam = lam
        self.loss_options = loss_options
        self.penalty_options = penalty_options
        self.fit_intercept = fit_intercept
        self.algorithm = algorithm
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start


class Classifier(Classification, AtOneLam):
    """`Regressor` for labels. A prox as the `loss` acts on the margins.

    With more than two classes the logistic loss becomes the multinomial. Any other two-class loss
    fits each class against the rest, and `result_` is then a tuple.
    """

    def __init__(
        self,
        loss: Any = "logistic",
        penalty: Any = "l1",
        lam: float | None = None,
        *,
        loss_options: dict[str, Any] | None = None,
        penalty_options: dict[str, Any] | None = None,
        fit_intercept: bool = True,
        class_weight: Any = None,
        algorithm: Any = "auto",
        tol: float = _TOL,
        max_iter: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.lam = lam
        self.loss_options = loss_options
        self.penalty_options = penalty_options
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.algorithm = algorithm
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start


class RegressorCV(Regression, AtBestLam):
    """`Regressor` with `lam` chosen by cross-validation along a warm-started path.

    `lams` is a grid, or how many values to space from the smallest `lam` that gives zero down to
    `lam_ratio` times it. `scoring` is a scikit-learn scorer, by default minus the held-out loss.
    A fit also sets `lam_`, `lams_`, `best_score_`, and `scores_` with a column to each fold.
    """

    def __init__(
        self,
        loss: Any = "least_squares",
        penalty: Any = "l1",
        lams: Any = 100,
        *,
        lam_ratio: float = 1e-3,
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        loss_options: dict[str, Any] | None = None,
        penalty_options: dict[str, Any] | None = None,
        fit_intercept: bool = True,
        algorithm: Any = "auto",
        tol: float = _TOL,
        max_iter: int | None = None,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.lams = lams
        self.lam_ratio = lam_ratio
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.loss_options = loss_options
        self.penalty_options = penalty_options
        self.fit_intercept = fit_intercept
        self.algorithm = algorithm
        self.tol = tol
        self.max_iter = max_iter


class ClassifierCV(Classification, AtBestLam):
    """`Classifier` with `lam` chosen as `RegressorCV` does, by default on stratified folds."""

    def __init__(
        self,
        loss: Any = "logistic",
        penalty: Any = "l1",
        lams: Any = 100,
        *,
        lam_ratio: float = 1e-3,
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        loss_options: dict[str, Any] | None = None,
        penalty_options: dict[str, Any] | None = None,
        fit_intercept: bool = True,
        class_weight: Any = None,
        algorithm: Any = "auto",
        tol: float = _TOL,
        max_iter: int | None = None,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.lams = lams
        self.lam_ratio = lam_ratio
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.loss_options = loss_options
        self.penalty_options = penalty_options
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.algorithm = algorithm
        self.tol = tol
        self.max_iter = max_iter
