"""The data that experiments run on: the user's file, or the digits that scikit-learn ships."""

from pathlib import Path

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.data import load, load_mnist
from proxkit.data.output import FilePath
from proxkit.errors import InputError

_BUNDLED_TRAINING_IMAGES = 1200


@attrs.frozen(eq=False)
class Images:
    """Pictures along the first axis, as stored, with their labels and the brightest grey level."""

    pictures: Array
    labels: Array
    white: int

    def __len__(self) -> int:
        return len(self.labels)

    def first(self, count: int) -> "Images":
        return Images(self.pictures[:count], self.labels[:count], self.white)

    def rows(self) -> Array:
        """A row of pixels between 0 and 1 for each picture."""
        return np.divide(self.pictures.reshape(len(self), -1), self.white, dtype=np.float64)


@attrs.frozen(eq=False)
class Digits:
    """Handwritten digits. `source` names them for a reader."""

    train: Images
    test: Images
    source: str


@attrs.define(eq=False)
class Material:
    """What the user gave, if anything, and whether an experiment has asked for it."""

    name: str = ""
    given: Digits | Array | None = None
    _used: bool = False
    _bundled: Digits | None = None

    @classmethod
    def read(cls, path: FilePath | None) -> "Material":
        """MNIST, or a table of two columns."""
        if path is None:
            return cls()
        place = Path(path).expanduser()
        is_mnist = place.is_dir() or place.suffix == ".npz" or "idx" in place.name
        if place.suffix in (".txt", ".csv", ".tsv") and not place.is_dir():
            is_mnist = False
        return cls(place.resolve().name, _mnist(place) if is_mnist else _points(place))

    def digits(self) -> Digits:
        if isinstance(self.given, Digits):
            self._used = True
            return self.given
        self._bundled = self._bundled or _bundled_digits()
        return self._bundled

    def points(self) -> Array | None:
        if self.given is None or isinstance(self.given, Digits):
            return None
        self._used = True
        return self.given

    def describe(self) -> str:
        """A sentence on the data that the experiments so far have used."""
        if self._used:
            return f"Data: {self.name}."
        unused = f" No experiment here uses {self.name}." if self.name else ""
        return f"Data: {self._bundled.source if self._bundled else 'seeded'}.{unused}"


def _bundled_digits() -> Digits:
    from sklearn.datasets import load_digits

    digits = load_digits()
    halves = slice(_BUNDLED_TRAINING_IMAGES), slice(_BUNDLED_TRAINING_IMAGES, None)
    train, test = (Images(digits.images[half], digits.target[half], 16) for half in halves)
    return Digits(train, test, "scikit-learn's 8 × 8 digits")


def _mnist(path: Path) -> Digits:
    parts = load_mnist(path)
    train, test = (_images(path, parts[f"x_{h}"], parts[f"y_{h}"]) for h in ("train", "test"))
    if train.pictures.shape[1:] != test.pictures.shape[1:]:
        raise InputError(f"{path}: the training and the test images differ in shape.")
    return Digits(train, test, "MNIST")


def _images(path: Path, pictures: Array, labels: Array) -> Images:
    if pictures.shape[1:] == (784,):
        pictures = pictures.reshape(-1, 28, 28)
    if pictures.ndim != 3 or pictures.size == 0:
        raise InputError(f"{path}: images must have shape (n, 28, 28), not {pictures.shape}.")
    if pictures.dtype.kind not in "iuf" or not 0 <= pictures.min() < pictures.max() <= 255:
        raise InputError(f"{path}: images must hold grey levels from 0 to 255.")
    if not np.isin(labels, range(10)).all():
        raise InputError(f"{path}: labels must be the digits 0 to 9.")
    # Some copies have been divided by 255 already.
    return Images(pictures, labels.astype(int), 255 if pictures.max() > 1 else 1)


def _points(path: Path) -> Array:
    points = np.asarray(load(path).array(), dtype=np.float64)
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 2:
        wanted = "MNIST (.npz or IDX files), or at least two rows of two columns"
        raise InputError(f"{path}: the data must be {wanted}, but its shape is {points.shape}.")
    if not np.isfinite(points).all():
        raise InputError(f"{path}: the points must be finite numbers.")
    return points
