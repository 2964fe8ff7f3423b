"""Ten-class logistic regression on random Fourier features of digits."""

from typing import Any

import attrs
import numpy as np

import proxkit as pk
from proxkit.arrays import Array
from proxkit.course import Images, Lab
from proxkit_problems.homeworks.common import certified
from proxkit_problems.homeworks.proximal_methods.model import softmax_regression

STEP = 1e-4


@attrs.frozen(eq=False)
class Task:
    """The features of the training and test images, and the problem at λ = 1 with its optimum."""

    train: Images
    test: Images
    X: Array
    X_test: Array
    problem: pk.Problem
    optimum: pk.Result
    iterations: int

    @classmethod
    def of(cls, lab: Lab) -> "Task":
        """The same task for every experiment, since each lab's generator starts afresh."""
        from scipy.spatial.distance import pdist

        train, test = lab.digits().train.first(1000), lab.digits().test
        pixels, count = train.rows(), lab.size(150, 500)
        waves = lab.rng.normal(size=(pixels.shape[1], count)) / np.median(pdist(pixels))
        phases = lab.rng.uniform(0, 2 * np.pi, count)
        X, X_test = (np.cos(rows @ waves + phases) for rows in (pixels, test.rows()))
        X, X_test = X - X.mean(axis=0), X_test - X.mean(axis=0)
        # The loss's curvature is at most ‖X‖²/2, so this scale makes STEP equal to 1/L.
        scale = np.sqrt(2 / STEP) / np.linalg.norm(X, 2)
        problem = softmax_regression(scale * X, train.labels, 1.0)
        optimum = certified(problem, 1e-11)
        return cls(train, test, scale * X, scale * X_test, problem, optimum, lab.size(1500, 5000))

    def errors(self, lab: Lab, algorithm: str, **options: Any) -> Array:
        """F − F* after each iteration of a run from zero."""
        heights: list[float] = []

        def record(state: pk.State) -> None:
            heights.append(float(self.problem.value(state.x)))
            lab.progress(state.iteration / self.iterations, algorithm)

        pk.solve(
            self.problem, algorithm, tol=0, max_iter=self.iterations, callback=record, **options
        )
        return np.array(heights) - self.optimum.value

    def doubts(self, B: Array) -> Array:
        """For each test image, the probability of all the labels but the likeliest."""
        from scipy.special import softmax

        return np.sort(softmax(self.X_test @ B, axis=1))[:, :-1].sum(axis=1)

    def predictions(self, B: Array) -> Array:
        return np.unique(self.train.labels)[np.argmax(self.X_test @ B, axis=1)]
