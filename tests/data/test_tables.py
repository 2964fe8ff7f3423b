"""A table as people save or type it gives the clean result, or a message with its place."""

import gzip
import unicodedata
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import proxkit as pk

CLEAN = "durée,b,y\n1.5,-2,0.25\n1234.5,4,-0.125\n0.001,6,3\n"
VALUES = np.array([[1.5, -2, 0.25], [1234.5, 4, -0.125], [0.001, 6, 3]])
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(params=["as a small file", "as a large file"])
def read(tmp_path, request, monkeypatch):
    if request.param == "as a large file":
        monkeypatch.setattr("proxkit.data.table._PANDAS_BYTES", 0)

    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return pk.load(tmp_path / name, **options)

    return read


FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": GERMAN,
    "spaces and decimal commas": GERMAN.replace(";", "  "),
    "quoted decimal commas": '"' + GERMAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "tabs and spaces": HEADER.replace(",", "\t")
    + "\n"
    + BODY.replace(",", " ", 3).replace(",", "\t"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces and quotes further down": CLEAN.replace(",6,", ', "6", '),
    "spaces around separators": CLEAN.replace(",", " , "),
    "title": "Trial of 1989\n" + CLEAN,
    "title and gap": "Results, by patient\n\n" + CLEAN,
    "title as wide as the table": "Stamey, Kabalin, McNeal\n\n" + CLEAN,
    "title on two lines": '"Trial of\n1989",,\n' + CLEAN,
    "title with a stray quote": 'Nails of 5"\n' + CLEAN,
    "quoted header": '\ufeff"durée","b","y"\r\n' + BODY,
    "padded title": "Trial,,\n,,\n" + CLEAN,
    "title with a number": "Exported,2024,\n" + CLEAN,
    "title that is a year": "2024\n" + CLEAN,
    "title over semicolons": "Größen, gemessen\n" + GERMAN,
    "title over spaces": "A trial run of May\n" + CLEAN.replace(",", " "),
    "comments": "# made by, a, tool\n# on Monday\n" + CLEAN + "# end\n",
    "numpy's header": "# " + CLEAN,
    "numpy's header and spaces": "# " + CLEAN.replace(",", " "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": CLEAN.replace("\n", "\n,,\n"),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after header only": HEADER + ",\n" + BODY,
    "empty first column": "," + CLEAN.strip().replace("\n", "\n,"),
    "excel's hint": "sep=;\n" + GERMAN,
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "german thousands": GERMAN.replace("1234", "1.234"),
    "french thousands": GERMAN.replace("1234", "1\u202f234"),
    "typeset minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("0.001", "1.0D-3").replace("1.5", "+15E-1"),
    "all at once": "\ufeffÉtude;;\r\n\r\n" + GERMAN.replace(";", "; ").replace("\n", "\r\n;;\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("header", [None, "Y"])
def test_each_form_gives_the_clean_result(read, form, header):
    X, y, names = read(FORMS[form], header=header).split("Y")
    assert names == ("durée", "b")
    np.testing.assert_array_equal(np.column_stack([X, y]), VALUES)


FAULTS = {
    "a,y\n1,2\n,4\n": "row 3, column 'a': the cell is empty",
    "a\tb\ty\n1\t2\t3\n4\t\t6\n": "row 3, column 'b': the cell is empty",
    "Title\n\na,y\n1,2\n\n3,four\n5,6\n": "row 6, column 'y': 'four' is not a number",
    "a,y\nNA,NA\n1,2\n3,4\n": "row 2, column 'y': 'NA' is not a number",
    "a,y\ncm,kg\n1,2\n3,4\n": "row 2, column 'y': 'kg' is not a number",
    "a,y\n1,2\n3,inf\n": "row 3, column 'y': 'inf' is not a number",
    "a,y\n1,2\n3,1e999\n": "row 3, column 'y': '1e999' is too large",
    "a,y\n1,2\n1_0,4\n": "row 3, column 'a': '1_0' is not a number",
    "a,y\n1,2\n#N/A,4\n": "row 3, column 'a': '#N/A' is not a number",
    "a,y\n1,2\n# 3,4\n": "row 3, column 'a': '# 3' is not a number",
    "a,y\n1,2\n3\x004,5\n": "not a table of text",
    "a,y\n1,2\na,y\n3,4\n": "row 3, column 'y': 'y' is not a number",
    "a,y\nred,2\nblue,4\n": "row 2, column 'a': 'red' is not a number.*--drop a",
    "a,y\n1,cat\n2,\n3,dog\n": "row 3, column 'y': the cell is empty",
    "a,b,y\n1,2,3\n4,5\n6,7,8\n": "row 3, column 'y': no cell",
    "a,b,y\n1,2\n3,4,5\n6,7,8\n": "row 2, column 'y': no cell",
    "a,b,y\n1,2,3\n4,5,6\n7,8\n": "row 4, column 'y': no cell",
    "a,y\n1,2\n3,4,5\n6,7\n": "row 3, column 3: a cell too many",
    "a,y\n1,2\n3,4,5\n": "row 3, column 3: a cell too many",
    "a,y\n1,2,3\n4,5,6\n": "row 2, column 3: a cell too many",
    "1,2\n3,4,5\n6,7,8\n": "row 2, column 3: a cell too many",
    "1\n3,4\n6,7\n": "row 2, column 2: a cell too many",
    "a;y\n1,234;2\n5;6\n": "row 2, column 'a': '1,234' is ambiguous",
    "a;y\n1.234;2\n5;6\n": "row 2, column 'a': '1.234' is ambiguous",
    "a;y\n1.234;2,5\n5,5;6\n": "row 2, column 'a': '1.234' is ambiguous",
    'a,y\n0.5,2\n"1,234",6\n': "row 3, column 'a': '1,234' is ambiguous",
    "a\ty\n7\t2\n1,234\t6\n": "row 3, column 'a': '1,234' is ambiguous",
    "a;y\n0,5;2,5\n1.5;6\n": "row 3, column 'a': '1.5' has another decimal mark",
    "y\n1,5\n2,5\n": "row 2 is ambiguous",
    "oops,1,2\n3,4,5\n6,7,8\n": "row 1, column 1: 'oops' is not a number.*--header",
    "0,1\n0.5,1.5\n2.5,3.5\n": "row 1 counts from 0",
    ",a,y\n0,1,2\n1,3,4\n": "row 1, column 1: it has no name.*--drop",
    "a,a,y\n1,2,3\n": "row 1, columns 1 and 2: each is named 'a'",
    'a,y\n1,2\n"3,4\n5,6\n': "row 3, column 'y': no cell",
    "a,y\n": "no rows of data",
    "": "it is empty",
}


@pytest.mark.parametrize("content", FAULTS)
def test_each_fault_is_refused_with_its_place(read, content):
    with pytest.raises(pk.InputError, match=FAULTS[content]):
        read(content).split("y")


@pytest.mark.parametrize(
    ("late", "message"),
    [("1,", "is empty"), ("1", "no cell"), ("1,x", "'x' is not"), ("1,2\x003", "is not a number")],
)
def test_a_fault_far_below_the_first_lines_is_found(read, late, message):
    with pytest.raises(pk.InputError, match=f"row 5002, column 'y': .*{message}"):
        read("a,y\n" + "1.5,2\n" * 5000 + late + "\n3,4\n").split()


def test_a_decimal_comma_that_first_shows_far_down(read):
    for separator in ";\t":
        table = read(f"a{separator}y\n" + f"1{separator}2\n" * 500 + f"1,234{separator}0,5\n")
        assert table.array()[-1].tolist() == [1.234, 0.5]


@pytest.mark.parametrize("title", ["Stamey, Kabalin, McNeal", "Exported,2024,5", "Visit;1;2"])
def test_the_targets_name_tells_the_header_from_a_title_like_it(read, title):
    np.testing.assert_array_equal(read(f"{title}\n{CLEAN}", header="Y").array(), VALUES)


def test_options_settle_what_is_ambiguous(read):
    assert read("a;y\n1.234;2\n", decimal=",")["a"].tolist() == [1234]
    assert read("a;y\n1.234;2\n", decimal=".")["a"].tolist() == [1.234]
    assert read("y\n1,5\n2,5\n", decimal=",")["y"].tolist() == [1.5, 2.5]
    assert list(read("y,2019,2020\n1,2,3\n4,5,6\n", header=True)) == ["y", "2019", "2020"]
    assert read("0,1\n0.5,1.5\n", header=False).array().shape == (2, 2)
    assert list(read("a,b\nc,d\n1,2\n", skip=1)) == ["c", "d"]
    assert np.isnan(read("a,y\n1,\nNA,2\n", missing=True).array()).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    with pytest.raises(pk.InputError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert list(read(CLEAN.encode(encoding), encoding=encoding)) == ["durée", "b", "y"]


def test_without_a_header_columns_are_numbered(read):
    X, y, names = read(gzip.compress(BODY.encode()), "t.txt.gz").split(3)
    assert names == ("x1", "x2")
    np.testing.assert_array_equal(np.column_stack([X, y]), VALUES)
    assert read("1.5\n2\n-3\n").part().tolist() == [1.5, 2, -3]
    assert read("signal\n1.5\n2\n")["signal"].tolist() == [1.5, 2]


def test_labels_flags_and_columns_that_are_left_out(read):
    table = read('note,flag,a,y\n"one, two\nthree",TRUE,1,New York\n,false,2,Oslo\n')
    X, y, _ = table.split("y", drop="note")
    assert (X.tolist(), y.tolist()) == ([[1, 1], [0, 2]], ["New York", "Oslo"])


@pytest.mark.parametrize("name", ["#", "# of rooms", "% fat"])
def test_a_hash_may_begin_a_name_or_a_row_of_data(read, name):
    table = read(f"{name},kind,y\n# 1,red,3\n# 2,blue,4\n")
    assert (list(table), table["y"].tolist()) == ([name, "kind", "y"], [3, 4])


def test_names_that_differ_only_by_case_need_their_exact_spelling(read):
    table = read("ab,AB\n1,2\n")
    assert table["AB"].tolist() == [2]
    with pytest.raises(pk.InputError, match="could be 'ab' or 'AB'"):
        table["Ab"]


def test_a_wide_table(read):
    values = np.random.default_rng(0).standard_normal((3, 3000))
    lines = [[f"g{j}" for j in range(3000)], *values.tolist()]
    table = read("\n".join(",".join(map(str, line)) for line in lines))
    np.testing.assert_allclose(table.array(), values, rtol=1e-12)


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9).map(lambda x: f"{x:.4f}")] * 3), min_size=1),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    title=st.sampled_from(["", "Run 7\n", "Run 7\n\n"]),
)
def test_any_numbers_survive_any_layout(tmp_path_factory, rows, style, title):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    lines = (style[0].join(row).replace(".", style[1]) for row in ["abc", *rows])
    file.write_text(title + "\n".join(lines))
    for smallest_for_pandas in (0, 1e9):
        with mock.patch("proxkit.data.table._PANDAS_BYTES", smallest_for_pandas):
            found = pk.load(file).array()
        np.testing.assert_allclose(found, np.array(rows, dtype=float), rtol=1e-14)
