"""What regression and classification each make of y, and how each predicts."""

import dataclasses
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from proxkit.arrays import Array, densified
from proxkit.errors import InputError
from proxkit.estimators.design import Design
from proxkit.estimators.inputs import new_data, row_weights, training_data
from proxkit.estimators.losses import Loss, Rows, as_loss


# Dataclasses, because scikit-learn reads an estimator's parameters from its constructor.
@dataclasses.dataclass(eq=False, repr=False)
class LinearModel(BaseEstimator):  # type: ignore[misc]
    """Scores X·coef_ᵀ + intercept_, fitted as one problem or as one for each class."""

    loss: Any = "least_squares"
    penalty: Any = "l1"
    _: dataclasses.KW_ONLY
    loss_options: dict[str, Any] | None = None
    penalty_options: dict[str, Any] | None = None
    fit_intercept: bool = True
    algorithm: Any = "auto"
    tol: float = 1e-12  # a gap of ε leaves the coefficients within about √ε
    max_iter: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        """The validated data. A weight may still be zero."""
        raise NotImplementedError

    def _tasks(self, rows: Rows) -> tuple[Loss, list[Rows]]:
        """The loss, and the data of each problem."""
        raise NotImplementedError

    def _adopt(self, models: list[Array], design: Design) -> None:
        """Set `coef_` and `intercept_` from each problem's model."""
        raise NotImplementedError

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return new_data(self, X) @ self.coef_.T + self.intercept_


class Regression(RegressorMixin, LinearModel):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.loss in ("least_squares", "huber")
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def predict(self, X: Any) -> Array:
        """The predicted y: the scores, through the loss's `inverse_link` if it has one."""
        scores = self._scores(X)
        return scores if self._inverse_link is None else self._inverse_link(scores)

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        X, y = training_data(self, X, y, multi_output=True, y_numeric=True)
        y = densified(y).astype(X.dtype, copy=False)
        return Rows(X, y[:, 0] if y.shape[1:] == (1,) else y, row_weights(sample_weight, len(y)))

    def _tasks(self, rows: Rows) -> tuple[Loss, list[Rows]]:
        return as_loss(self.loss, self.loss_options, margins=False), [rows]

    def _adopt(self, models: list[Array], design: Design) -> None:
        (model,) = models
        self.coef_, self.intercept_ = model[:-1].T.copy(), model[-1].copy()
        self._inverse_link = getattr(
            getattr(design.term, "inner", design.term), "inverse_link", None
        )


def _has_class_columns(loss: Loss, rows: Rows) -> bool:
    """Whether the loss, built on one row of each sign, has a column for each class."""
    pair = rows.take(np.array([rows.y.argmin(), rows.y.argmax()]))
    return len(getattr(loss.term(pair, False), "shape", None) or ()) == 2


def _has_probabilities(classifier: Any) -> bool:
    return classifier.loss in ("logistic", "multinomial")


@dataclasses.dataclass(eq=False, repr=False)
class Classification(ClassifierMixin, LinearModel):  # type: ignore[misc]
    loss: Any = "logistic"
    _: dataclasses.KW_ONLY
    class_weight: Any = None

    def decision_function(self, X: Any) -> Array:
        """A score for each class, or with two classes the one that favours `classes_[1]`."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, for the logistic and multinomial losses."""
        z = self.decision_function(X)
        return expit(np.column_stack([-z, z])) if z.ndim == 1 else softmax(z, axis=1)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`, finite even where that underflows."""
        z = self.decision_function(X)
        return log_expit(np.column_stack([-z, z])) if z.ndim == 1 else log_softmax(z, axis=1)

    def _rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        X, y = training_data(self, X, y)
        if y.dtype.kind not in "biu" or 2 * len(np.unique(y)) > len(y):
            check_classification_targets(y)
        weights = row_weights(sample_weight, len(y))
        if self.class_weight is not None:
            weights = np.ones(len(y)) if weights is None else weights
            weights = row_weights(weights * self._class_factors(y, weights), len(y))
        return Rows(X, y, weights)

    def _class_factors(self, y: Array, weights: Array) -> Array:
        if self.class_weight != "balanced":
            return compute_sample_weight(self.class_weight, y)
        codes = np.unique(y, return_inverse=True)[1]
        totals = np.bincount(codes, weights)
        return 1 / np.where(totals > 0, totals, 1)[codes]

    def _tasks(self, rows: Rows) -> tuple[Loss, list[Rows]]:
        self.classes_, codes = np.unique(rows.y, return_inverse=True)
        count = len(self.classes_)
        if count < 2:
            raise InputError(f"y needs two classes or more, but has one class: {rows.y[0]}.")
        name = "multinomial" if self.loss == "logistic" and count > 2 else self.loss
        loss = as_loss(name, self.loss_options, margins=True)
        signs = [np.where(codes == k, 1.0, -1.0) for k in range(count == 2, count)]
        tasks = [rows._replace(y=y) for y in signs]
        if name != "logistic" and _has_class_columns(loss, tasks[0]):
            return loss, [rows._replace(y=codes)]
        return loss, tasks

    def _adopt(self, models: list[Array], design: Design) -> None:
        model = np.column_stack(models)
        if model.shape[1] == 2:
            model = model[:, 1:] - model[:, :1]
        self.coef_, self.intercept_ = model[:-1].T.copy(), model[-1].copy()
        if len(design.shape) == 2 and len(self.intercept_) > 1 and _has_probabilities(self):
            self.intercept_ -= self.intercept_.mean()  # a softmax ignores a common shift
