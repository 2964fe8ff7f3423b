"""The four estimators. Each joins a kind of outcome to a way of choosing `lam`."""

import dataclasses

from proxkit.estimators.fitting import AtBestLam, AtOneLam
from proxkit.estimators.outcomes import Classification, Regression


@dataclasses.dataclass(eq=False, repr=False)
class Regressor(Regression, AtOneLam):
    """Minimises mean loss(X w + b, y) + penalty(w).

    `loss` is an objective's name, a function of X and y that builds one, or a prox or its name,
    which then acts on the residuals. `penalty` is a prox, its name, or None. Names are built with
    `loss_options` and `penalty_options`. `lam` is by default 0.01 for a name, and an object's own.
    A fit sets `coef_`, `intercept_`, `n_iter_`, and `result_`, which holds the certificate.
    """


@dataclasses.dataclass(eq=False, repr=False)
class Classifier(Classification, AtOneLam):
    """`Regressor` for labels. A prox as the `loss` acts on the margins.

    With more than two classes the logistic loss becomes the multinomial. Any other two-class loss
    fits each class against the rest, and `result_` is then a tuple.
    """


@dataclasses.dataclass(eq=False, repr=False)
class RegressorCV(Regression, AtBestLam):
    """`Regressor` with `lam` chosen by cross-validation along a warm-started path.

    `lams` is a grid, or how many values to space from the smallest `lam` that gives zero down to
    `lam_ratio` times it. `scoring` is a scikit-learn scorer, by default minus the held-out loss.
    A fit also sets `lam_`, `lams_`, `best_score_`, and `scores_` with a column to each fold.
    """


@dataclasses.dataclass(eq=False, repr=False)
class ClassifierCV(Classification, AtBestLam):
    """`Classifier` with `lam` chosen as `RegressorCV` does, by default on stratified folds."""
