import numpy as np
import pandas as pd
import pytest

import softmanifold as sm
from softmanifold._base import _checks
from softmanifold.io import _delimited

CLEAN = """\
group,label,a,b
chat,bête,1.5,-2
chat,bête,0.25,1234.5
cup,thing,3,0.001
"""
X = [[1.5, -2], [0.25, 1234.5], [3, 0.001]]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return sm.io.read_samples(path, **{"label": True} | options)

    return read


def assert_clean(dataset):
    assert dataset.samples.X.tolist() == X
    assert dataset.samples.groups.tolist() == ["chat", "chat", "cup"]
    assert dataset.labels == {"chat": "bête", "cup": "thing"}
    assert dataset.feature_names == ("a", "b")


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned columns": "".join(f"  {line.replace(',', '   ')} \n" for line in CLEAN.splitlines()),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": '"' + SEMICOLONS.replace(";", '","').replace("\n", '"\n"')[:-1],
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "title": '"Pilot" data, by group, day 2\nlabel,kind\n\n' + CLEAN,
    "padded title": "sep=;\nRates, V4;;;\n;;;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "delimiter after the header": CLEAN.replace("a,b\n", "a,b,\n"),
    "delimiter after the rows": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace("group,label", "Group,LABEL"),
    "commented header": "# " + CLEAN,
    "repeated header": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "decomposed accent": CLEAN.replace("ê", "e\u0302", 1),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "full-width signs": CLEAN.replace("-2", "－２．０"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "continental thousands": SEMICOLONS.replace("1234", "1.234"),
    "spaced thousands": SEMICOLONS.replace("1234", "1\u202f234"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, form):
    assert_clean(read(SAVED_FORMS[form]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_option(read, encoding):
    with pytest.raises(ValueError, match="not utf-8 text; use encoding="):
        read(CLEAN.encode(encoding))
    assert_clean(read(CLEAN.encode(encoding), encoding=encoding))


@pytest.mark.parametrize("times_saved", [1, 2, 3])
def test_a_pandas_index_is_not_a_feature(read, tmp_path, times_saved):
    read(CLEAN)
    path = tmp_path / "table.csv"
    for _ in range(times_saved):
        pd.read_csv(path).to_csv(path)
    with pytest.warns(UserWarning, match="taken for a row index") as caught:
        assert_clean(sm.io.read_samples(path, label=True))
    assert len(caught) == times_saved


@pytest.mark.parametrize("delimiter", " \t,")
def test_the_row_names_of_r_are_an_index(read, delimiter):
    rows = "".join(f'"{number}",{row}' for number, row in enumerate(ROWS, 1))
    text = '"group","label","a","b"\n' + rows.replace("chat", '"chat"')
    with pytest.warns(UserWarning, match="taken for a row index"):
        assert_clean(read(text.replace(",", delimiter)))


@pytest.mark.parametrize("names", ["0,1,2", "0,101,205"])
def test_numbers_as_names_of_columns(read, names):
    dataset = read(f"{names}\napple,0,1\npear,2,0\n", group="0", label=False)
    assert dataset.samples.X.tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize("group", ["1", "2", "0"])
def test_a_sample_is_not_taken_for_the_header(read, group):
    with pytest.raises(ValueError, match="it has no header, as line 1 looks like a sample"):
        read("1,9.5,3.5\n1,8.5,4.5\n2,1.5,0.5\n2,0.5,1.5\n", group=group, label=False)


def test_labelled_rows_with_no_group_are_each_a_manifold(read):
    assert read("label,a\nx,0.5\n\nx,1.5\ny,2.5\n").labels == {2: "x", 4: "x", 5: "y"}


def test_bytes_under_an_unknown_suffix_are_not_blamed_on_the_encoding(read):
    with pytest.raises(ValueError, match=r"is unknown.*what can be read is") as caught:
        read(b"\x1f\x8b\x08\0", name="table.rds")
    assert "encoding" not in str(caught.value).split("rds'")[1]


def test_an_index_can_be_the_group(read):
    dataset = read(CLEAN.removeprefix("group"), group="Unnamed: 0")
    assert_clean(dataset)


def test_floats_written_by_pandas_are_read_exactly(read):
    values = np.random.default_rng(0).normal(size=(30, 4)) * [1e-20, 1, 1e3, 1e20]
    table = pd.DataFrame(values).assign(group=np.arange(30) // 3, y=True)
    dataset = read(table.to_csv(index=False, sep=";", decimal=","))
    assert np.array_equal(dataset.samples.X, values)
    assert dataset.feature_names == ("0", "1", "2", "3")


def test_a_column_that_counts_rows_is_pointed_out(read):
    text = "trial,group,label,a\n" + "".join(f"{row + 1},g,l,0.5\n" for row in range(8))
    with pytest.warns(UserWarning, match="'trial' only counts the rows"):
        assert read(text).feature_names == ("trial", "a")
    assert read(text, ignore="trial").feature_names == ("a",)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["NA", "null"], ["NA", "null"]),
        (["007", "7"], ["007", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["2e5", "3"], ["2e5", "3"]),
        (["-1", "+1"], [-1, 1]),
        (["0.5", "1"], [0.5, 1.0]),
        (["FALSE", "TRUE"], [False, True]),
    ],
)
def test_names_become_numbers_only_if_nothing_is_lost(read, cells, names):
    dataset = read(f"group,label,a\ng,{cells[0]},1\nh,{cells[1]},2\n")
    assert repr(list(dataset.labels.values())) == repr(names)


@pytest.mark.parametrize(
    "names", [("Cat", "cat"), ("cat", "cat."), ("cat", "ｃａｔ"), ("1", "1.0"), ("1", "NA")]
)
def test_doubtful_groups_stay_apart_with_a_warning(read, names):
    with pytest.warns(UserWarning, match=repr(names[1])):
        dataset = read(f"group,label,a\n{names[0]},l,1\n{names[1]},l,2\n")
    assert tuple(dataset.labels) == names


def test_columns_are_chosen_by_name(read):
    text = "object,side,note,kind,a\na/b,c,x,0,1\na,b/c,y,1,2\na,d,z,1,TRUE\n"
    dataset = read(text, group=["object", "side"], label="kind", ignore=["note"])
    assert dataset.labels == {r"a\/b/c": 0, r"a/b\/c": 1, "a/d": 1}
    assert dataset.samples.X.tolist() == [[1], [2], [1]]


def test_a_column_that_counts_each_groups_trials_is_pointed_out(read):
    text = "group,trial,a\n" + "".join(f"{row % 2},{row // 2},0.5\n" for row in range(8))
    with pytest.warns(UserWarning, match="'trial' only counts each group's rows"):
        read(text, label=False)


@pytest.mark.parametrize("last", ["Total,20,8", "Mean,5.0,2.0"])
def test_a_row_of_totals_is_pointed_out(read, last):
    text = "group,a,b\ng,2,1\ng,4,1\nh,6,3\nh,8,3\n"
    with pytest.warns(UserWarning, match="line 6 looks like a row of totals or means"):
        read(text + last, label=False)
    read(text + "Total,20,7", label=False)


def test_classes_are_no_features_even_when_they_are_not_wanted(read):
    with pytest.warns(UserWarning, match="'label' is taken for classes and left out"):
        dataset = read(CLEAN, label=False)
    assert (dataset.samples.X.tolist(), dataset.labels) == (X, None)
    with pytest.warns(UserWarning, match="'y' is taken for classes"):
        assert read("group,y,a\ng,1,2\n", label=False).feature_names == ("a",)
    assert read("group,x,y\ng,1,2\n", label=False).feature_names == ("x", "y")


def test_a_pattern_ignores_several_columns(read):
    text = "group,label,v1 (a),V1 (b),v4 (a)\ng,l,1,2,3\n"
    assert read(text, ignore="v1 (*").feature_names == ("v4 (a)",)


def test_y_is_a_feature_beside_a_label(read):
    assert read("group,label,x,y\ng,l,1,2\n").feature_names == ("x", "y")


def test_features_may_share_a_name(read):
    with pytest.warns(UserWarning, match="several columns are named 'a'"):
        assert read(CLEAN.replace("a,b", "a,a")).samples.X.tolist() == X


def test_rows_with_no_features_are_dropped_and_counted(read):
    dataset = read(CLEAN + "chat,bête,NaN,nan\ncup,thing,,\ncup,,NA,NA\nend of data,,,\n")
    assert_clean(dataset)
    assert dataset.n_dropped == 4


@pytest.mark.parametrize("mark", ".,")
def test_an_ambiguous_number_needs_the_decimal_mark(read, mark):
    text = f"group;label;a\ng;l;17\ng;l;1{mark}234\n"
    with pytest.raises(ValueError, match=f"line 3: '1{mark}234' could be .* use decimal="):
        read(text)
    for decimal in ".,":
        assert read(text, decimal=decimal).samples.X[1, 0] == (1.234 if decimal == mark else 1234)
    assert read(f"{text}g;l;0{mark}5\n").samples.X[1, 0] == 1.234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("\n \n", "it is empty"),
        (HEADER, "no rows under the header"),
        (HEADER + "g,l,,\n", "no samples"),
        (HEADER + "g,l,0,0\n", "every feature of every sample is zero"),
        ("group,label\ng,l\n", "no column is left to be a feature"),
        (CLEAN.replace(",", ":"), "taken as the header, has 'group:label:a:b'"),
        ("1,0.5,2\n1,0.25,3\n", "it has no header, as line 1 looks like a sample"),
        ("".join(ROWS), "no column 'label' .line 1, taken as the header, has 'chat'"),
        (ROWS[0] + HEADER + ROWS[1], "line 1 looks like a sample"),
        (SEMICOLONS.replace("group", "object"), "has 'object', 'label', 'a', 'b'.; use group="),
        (CLEAN.replace("a,b", "a,label"), "columns 2, 4 share the name 'label'"),
        (CLEAN.replace("a,b", "a,class"), "both 'label' and 'class'"),
        ("Title\n\n" + CLEAN.replace("0.25", "NaN"), "line 5, column 'a'.*'chat' is missing"),
        (CLEAN.replace("0.001", "-inf"), "line 4, column 'b'.*'cup' is infinite"),
        (CLEAN.replace("0.001", "1e999"), "line 4, column 'b'.*'cup' is infinite"),
        (CLEAN.replace("0.25", "1_2"), "line 3, column 'a': '1_2' is not a number; use ignore="),
        (SEMICOLONS.replace("0,25", "0.25"), "line 3, .* does not fit the table's decimal mark"),
        (CLEAN[:-7], "the header has 4 cells but line 4 has 3"),
        (CLEAN.replace("0.25", "0,25"), "the header has 4 cells but line 3 has 5"),
        (CLEAN.replace("a,b", "a,"), "line 2 has '-2' in column 4, which has no name"),
        (CLEAN.replace("chat", '"chat', 1), "line 2 cannot be split into cells"),
        (CLEAN + ",thing,1,2\n", "line 5 has features but no group"),
        (CLEAN + "Total,,1,2\n", "line 5 has features but no label"),
        (CLEAN + "dog,bête,,\n", "manifold 'dog' is empty.*line 5"),
        (CLEAN + "cup,bête,1,2\n", "'cup' has label 'thing' at line 4 but 'bête' at line 5"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(ValueError, match=f"^cannot read .*table.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "a,b"}, "no column 'a,b'.*each name separately"),
        ({"matrix": "X"}, "it is a table; use matrix="),
        ({"group": 0}, "group must be a name"),
        ({"label": ["a"]}, "label must be a name"),
        ({"decimal": ";"}, "decimal must be one of"),
        ({"encoding": "klingon"}, "encoding must name a text encoding"),
        ({"encoding": "hex"}, "encoding must name a text encoding"),
        ({"name": "table.pkl"}, r"\.pkl files are not supported; what can be read is"),
    ],
)
def test_a_bad_option_is_named(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_an_oversized_table_is_refused(read, monkeypatch):
    with pytest.raises(ValueError, match="line 1 has over 1048576 cells"):
        read("," * 2**20)
    monkeypatch.setattr(_checks, "memory_limit", lambda: 7000)
    with pytest.raises(ValueError, match="the table up to line 257 would need"):
        read(HEADER + ROWS[0] * 300)
    monkeypatch.setattr(_delimited, "_LONGEST_LINE", 100)
    with pytest.raises(ValueError, match="line 1 is longer than 100"):
        read("a" * 200)
