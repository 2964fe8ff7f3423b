"""MNIST, in the forms in which it is handed out."""

from pathlib import Path

from proxkit.arrays import Array
from proxkit.data.loading import load
from proxkit.data.output import FilePath
from proxkit.errors import InputError

# Each array, and how the name of its IDX file begins.
_PARTS = {
    "x_train": "train-images",
    "y_train": "train-labels",
    "x_test": "t10k-images",
    "y_test": "t10k-labels",
}


def load_mnist(path: FilePath) -> dict[str, Array]:
    """`x_train`, `y_train`, `x_test` and `y_test`, as stored, with images along the first axis.

    `path` is a .npz file with those names, one of the four IDX files, or a folder with either.
    """
    place = Path(path).expanduser()
    if place.is_dir() and (place / "mnist.npz").is_file():
        place /= "mnist.npz"
    if place.is_dir() or place.name.startswith(tuple(_PARTS.values())):
        folder = place if place.is_dir() else place.parent
        parts = {name: load(_idx_file(folder, start)).array() for name, start in _PARTS.items()}
    else:
        archive = load(place)
        parts = {name: archive[name] for name in _PARTS}
    for half in ("train", "test"):
        images, labels = parts[f"x_{half}"].shape, parts[f"y_{half}"].shape
        if len(images) < 2 or labels != images[:1]:
            found = f"x_{half} has the shape {images}, and y_{half} {labels}"
            raise InputError(f"{path}: each image needs one label, but {found}.")
    return parts


def _idx_file(folder: Path, start: str) -> Path:
    # Some archives put each file in a folder of its own name.
    candidates = [*sorted(folder.glob(f"{start}*")), *sorted(folder.glob(f"{start}*/{start}*"))]
    for candidate in filter(Path.is_file, candidates):
        return candidate
    raise InputError(f"{folder}: it has neither mnist.npz nor an IDX file named {start}….")
