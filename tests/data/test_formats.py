"""Every reader but that of tables, the size limit, and safe output."""

import gzip
import io
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import load_svmlight_file

import proxkit as pk
from proxkit.data import atomic_write, load_mnist, write_csv

X = np.arange(6.0).reshape(3, 2)
MPS = """\
NAME SMALL
OBJSENSE
    MAX
ROWS
 N COST
 L MOST
 G LEAST
 E TIE
COLUMNS
    X COST 1.5 MOST 1
    X LEAST 2
    Y COST 2 TIE -1
RHS
    RHS MOST 4.5 LEAST 1
    RHS TIE -3 COST -10
BOUNDS
 UP BND X 4
ENDATA
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return pk.load(name, **options)

    return read


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def npy_header(shape, descr="<f8"):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("X.npy", content)
    return file.getvalue()


def mat_declaring(rows, columns):
    content = saved(scipy.io.savemat, {"X": X})
    return content.replace(struct.pack("<4i", 5, 8, 3, 2), struct.pack("<4i", 5, 8, rows, columns))


WHOLE = {
    "a.npy": saved(np.save, X),
    "a.npz": saved(np.savez_compressed, X=X),
    "a.mat": saved(scipy.io.savemat, {"X": X}),
    "a.idx": idx(X.astype(np.uint8)),
}


@pytest.mark.parametrize("name", WHOLE)
def test_an_array_is_read_by_ending_by_content_and_compressed(read, name):
    content = WHOLE[name]
    for data in read(name, content), read("a", content), read(f"{name}.gz", gzip.compress(content)):
        np.testing.assert_array_equal(data.array(), X)


@pytest.mark.parametrize("name", WHOLE)
def test_a_cut_or_foreign_file_is_refused_by_name(read, name):
    content = WHOLE[name]
    for damaged in (*(content[:k] for k in range(1, len(content), 7)), b"a,b\n1,2\n" * 30):
        with pytest.raises(pk.InputError, match=name):
            read(name, damaged).array()


OVERSIZED = {
    "a.npy": npy_header((10**6, 10**6)),
    "text.npy": npy_header((10,), "<U500000000"),
    "a.npz": zipped(npy_header((10**5, 10**5))),
    "a.idx": bytes([0, 0, 8, 3]) + struct.pack(">3I", 2**32 - 1, 28, 28),
    "a.mat": mat_declaring(10**5, 10**5),
    "sparse.npz": saved(scipy.sparse.save_npz, scipy.sparse.coo_array((10**9, 10**9))),
    "a.svm": b"1 2000000000:1\n",
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_a_declared_size_past_the_limit_is_refused_before_memory_is_taken(read, name):
    with pytest.raises(pk.InputError, match="past the limit"):
        read(name, OVERSIZED[name])  # the first time also imports the reader
    tracemalloc.start()
    with pytest.raises(pk.InputError, match="past the limit"):
        pk.load(name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_text_is_limited_by_its_size_once_decompressed(read):
    with pytest.raises(pk.InputError, match="past the limit of 8,000"):
        read("a.csv.gz", gzip.compress(b"1,2\n" * 10_000), max_entries=1000)


class Marker:
    def __reduce__(self):
        return open, ("unpickled", "w")


def test_nothing_is_unpickled(read, tmp_path):
    objects = np.array([Marker()])
    archive = read("a.npz", saved(np.savez, X=X, notes=objects))
    np.testing.assert_array_equal(archive.array(), X)
    for attempt in (lambda: archive["notes"], read("a.npy", saved(np.save, objects)).array):
        with pytest.raises(pk.InputError, match="Nothing is unpickled"):
            attempt()
    with pytest.raises(pk.InputError, match="a pickle"):
        read("a.pkl", b"\x80\x04.")
    assert not (tmp_path / "unpickled").exists()


def test_sparse_matrices_stay_sparse_and_matlab_columns_are_vectors(read):
    sparse = scipy.sparse.csr_array(X)
    variables = {"A": sparse, "b": np.ones((3, 1)), "about": {"year": 1}}
    matlab = read("a.mat", saved(scipy.io.savemat, variables))
    found, y, _ = matlab.split("b")
    assert y.shape == (3,)
    for matrix in found, read("a.npz", saved(scipy.sparse.save_npz, sparse)).array():
        np.testing.assert_array_equal(matrix.toarray(), X)
    with pytest.raises(pk.InputError, match="MATLAB struct"):
        matlab["about"]


def test_libsvm_is_as_scikit_learn_reads_it(shared_data, read):
    file = shared_data / "libsvm" / "heart_scale"
    expected, labels = load_svmlight_file(file)
    typed = "\ufeff# heart\n" + file.read_text().replace("\n", "\r\n\r\n")
    for found, y, _ in pk.load(file).split(), read("heart.txt", typed).split():
        assert (found != expected).nnz == 0
        np.testing.assert_array_equal(y, labels)


@pytest.mark.parametrize(
    "item", ["3:x", "3:1,5", "1:1", "3:nan", "3", "3:", "3:4:5", "3.5:1", "99999999999:1"]
)
def test_a_bad_libsvm_item_is_named_with_its_place(read, item):
    with pytest.raises(pk.InputError, match=f"row 4, column 3: '{item}'"):
        read("a.svm", f"1 1:1\n\n-1 2:1\n1 2:1 {item} 7:1\n1 1:1\n")


def test_libsvm_with_queries_comments_and_empty_rows(read, tmp_path):
    text = "2 qid:3\t1:0.5  4:-2e3 # a: note\n-1\n0.5 2:1\n" * 20_000
    X, y, _ = read("a.svm", text).split()
    expected, labels = load_svmlight_file(tmp_path / "a.svm")
    assert (expected != X).nnz == 0
    np.testing.assert_array_equal(y, labels)
    with pytest.raises(pk.InputError, match="row 60001, column 2: '1:2:3'"):
        read("a.svm", text + "1 1:2:3 4\n")


def test_mps_is_a_polytope_with_a_cost_to_minimise(read):
    lp = read("model", "\ufeff" + MPS.replace("\n", "\r\n"))
    found = {k: (v.toarray() if k in "AE" else v).tolist() for k, v in lp.items()}
    assert found == {
        "A": [[1, 0], [-2, 0]],
        "b": [4.5, -1],
        "E": [[0, -1]],
        "d": [-3],
        "lb": [0, 0],
        "ub": [4, np.inf],
        "c": [-1.5, -2],
        "offset": -10,
        "sense": -1,
        "names": ["X", "Y"],
    }


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("X LEAST", "X LAEST", "LAEST"),
        ("BND X", "BND Z", "column 'Z'"),
        ("UP BND X 4", "BV BND X", "integer"),
        ("ENDATA\n", "", "not a sound MPS"),
    ],
)
def test_a_faulty_mps_file_is_not_read_as_another_problem(read, right, wrong, message):
    with pytest.raises(pk.InputError, match=message):
        read("a.mps", MPS.replace(right, wrong))


def test_mnist_is_the_same_from_npz_and_from_idx_files(tmp_path):
    images = np.arange(2 * 28 * 28, dtype=np.int64).astype(np.uint8).reshape(2, 28, 28)
    labels = np.array([7, 3], np.uint8)
    parts = {"x_train": images, "y_train": labels, "x_test": images[:1], "y_test": labels[:1]}
    np.savez("digits.npz", **parts)
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(images)))
    (tmp_path / "train-labels.idx1-ubyte").write_bytes(idx(labels))
    (tmp_path / "t10k-images-idx3-ubyte").write_bytes(idx(images[:1]))
    with pytest.raises(pk.InputError, match="t10k-labels"):
        load_mnist(tmp_path)
    (tmp_path / "t10k-labels-idx1-ubyte").write_bytes(idx(labels[:1]))
    for place in "digits.npz", tmp_path, "train-images-idx3-ubyte.gz":
        np.testing.assert_equal(load_mnist(place), parts)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write("out") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_an_input_is_not_replaced_under_any_name(tmp_path):
    (tmp_path / "in").write_text("data")
    (tmp_path / "soft").symlink_to("in")
    (tmp_path / "hard").hardlink_to("in")
    for name in "in", "./in", "soft", "hard":
        with pytest.raises(pk.InputError, match="is an input"):
            write_csv(name, [[1]], inputs=[tmp_path / "in"])
    assert (tmp_path / "in").read_text() == "data"


def test_text_stays_text_in_csv_and_numbers_stay_numbers(tmp_path):
    write_csv("out.csv", [["=1+1", "+a", "-b", " @c", "é,f"], [-1.5, np.float64(0.1), 2, "", "g"]])
    lines = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["'=1+1,'+a,'-b,' @c,\"é,f\"", "-1.5,0.1,2,,g"]
