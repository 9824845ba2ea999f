"""Workbooks and pandas tables."""

import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest

import softmanifold as sm

pytestmark = pytest.mark.usefixtures("_in_process")

HEADER = ["object", "kind", "a", "b"]
ROWS = [["chat", 1, 1.234, -2], ["chat", 1, 0.25, 1e-20], ["007", 0, 3, 1234.5]]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def read(source, **options):
    return sm.io.read_samples(source, group="object", label="kind", **options)


def assert_clean(dataset):
    assert dataset.samples.X.tolist() == [row[2:] for row in ROWS]
    assert repr(dataset.labels) == "{'007': 0, 'chat': 1}"
    assert dataset.feature_names == ("a", "b")


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *ROWS],
        [["Pilot data"], [], [None, *HEADER], [], *([None, *row] for row in ROWS)],
        [HEADER, ROWS[0], ["chat", "1", "0,25", 1e-20], ["007", 0, 3, "1.234,5"]],
    ],
)
def test_a_sheet_as_people_fill_it(workbook, rows):
    assert_clean(read(workbook(notes=[["see the next sheet"]], data=rows)))


def test_the_decimal_mark_leaves_stored_numbers_alone(workbook):
    assert_clean(read(workbook(data=[HEADER, *ROWS]), decimal=","))


def test_a_choice_of_sheets_is_the_users(workbook):
    path = workbook(V1=[HEADER, ROWS[0]], V4=[HEADER, *ROWS])
    for options in ({}, {"sheet": "IT"}):
        with pytest.raises(ValueError, match=r"'V1', 'V4'.*use sheet="):
            read(path, **options)
    assert_clean(read(path, sheet="v4"))


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    FRAME.set_index(["object", "kind"]).to_excel(tmp_path / "book.xlsx", engine="openpyxl")
    assert openpyxl.load_workbook(tmp_path / "book.xlsx").active.merged_cells.ranges
    assert_clean(read(tmp_path / "book.xlsx"))


def test_an_open_document_sheet(tmp_path):
    FRAME.to_excel(tmp_path / "book.ods", index=False, engine="odf")
    assert_clean(read(tmp_path / "book.ods"))


def test_a_strict_workbook(workbook, tmp_path):
    usual, strict = b"schemas.openxmlformats.org/%s/2006/", b"purl.oclc.org/ooxml/%s/"
    with (
        zipfile.ZipFile(workbook(data=[HEADER, *ROWS])) as source,
        zipfile.ZipFile(tmp_path / "STRICT.XLSX", "w") as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            for part in (b"spreadsheetml", b"officeDocument"):
                content = content.replace(usual % part, strict % part)
            target.writestr(name, content)
    assert_clean(read(tmp_path / "STRICT.XLSX"))


def test_dates_name_manifolds(workbook):
    path = workbook(data=[HEADER, [datetime.date(2024, 1, 2), 1, 2, 3]])
    assert read(path).labels == {"2024-01-02 00:00:00": 1}


def test_empty_cells_are_missing_values(workbook):
    assert read(workbook(data=[HEADER, *ROWS, ["chat", 1]])).n_dropped == 1
    with pytest.raises(ValueError, match=r"line 5, column 'b'.*'chat' is missing"):
        read(workbook(data=[HEADER, *ROWS, ["chat", 1, 2]]))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype(object),
        FRAME.astype({"object": "category", "kind": "category"}),
        FRAME.set_index(["object", "kind"]),
        FRAME.set_axis([7, 7, 2]).rename_axis("trial"),
        FRAME.reindex(range(4)),
        FRAME.convert_dtypes().reindex(range(4)),
    ],
)
def test_a_pandas_table(frame):
    dataset = read(frame)
    assert_clean(dataset)
    assert dataset.n_dropped == len(frame) - 3


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.assign(note="fine"), "column 'note' holds .*use ignore="),
        (FRAME.assign(a=[1, None, 2]), "row 1, column 'a'.*'chat' is missing"),
        (FRAME.assign(object=["a", None, "b"]), "row 1 has features but no group"),
        (FRAME.drop(columns="object"), r"no column 'object' \(it has 'kind', 'a', 'b'\)"),
        (FRAME[:0], "no rows"),
    ],
)
def test_a_fault_of_a_pandas_table_is_named(frame, message):
    with pytest.raises(ValueError, match=f"cannot read this DataFrame: .*{message}"):
        read(frame)
