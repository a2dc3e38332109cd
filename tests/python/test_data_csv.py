import gzip
import math

import pytest
from support import fails

import adjoin as aj

PLAIN = "größe,weight,label\n1.5,-20,0\n0.25,3e2,1\n"
ROWS = [[1.5, -20, 0], [0.25, 300, 1]]


@pytest.fixture
def csv(tmp_path):
    def write(contents, *args, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return aj.data.from_csv(path, *args, **options)

    return write


def rows(dataset):
    return [aj.tree.map(lambda x: x.tolist(), row) for row in aj.data.Loader(dataset)]


@pytest.mark.parametrize(
    "contents",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r"),
        PLAIN.encode("cp1252"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        ("\ufeff" + PLAIN).encode("utf-16-be"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ";").replace(".", ","),
        "sep=;\r\n" + PLAIN.replace(",", ";"),
        PLAIN.replace(",", " , "),
        "\n" + PLAIN.replace("\n", ",,\n,,,,\n\n"),
        "".join(f",{line}\n" for line in PLAIN.splitlines()),
        '"größe", "weight","label"\n"1.5","-20","FALSE"\n"+.25","300.",TRUE\n',
        gzip.compress(PLAIN.encode(), mtime=0),
    ],
)
def test_as_spreadsheets_save_it(csv, contents):
    assert rows(csv(contents)) == rows(csv(contents, ["größe", "weight", "label"])) == ROWS


def test_thousands(csv):
    assert rows(csv('a,b\n"1,234.5","\u22121,000,000"')) == [[1234.5, -1e6]]
    assert rows(csv("a;b;c\n1.234,5;1\xa0000;2'000")) == [[1234.5, 1000, 2000]]
    assert rows(csv("a;b\n1\xa0234,5;2".encode("cp1252"))) == [[1234.5, 2]]
    assert rows(csv("a;b\n1,250;1.250", decimal=",")) == [[1.25, 1250]]


def test_spaces_are_between_columns_or_thousands_as_told(csv):
    text = "a b\n  1   200\n3 400 \n"
    assert rows(csv(text, delimiter=" ")) == [[1, 200], [3, 400]]
    assert rows(csv("# " + text, "b", delimiter=" ")) == [200, 400]
    assert rows(csv("a b\n1 200", delimiter=",")) == [[1200]]


def test_columns_and_types(csv):
    text = 'id,"a ""b""; c",note,y\n9007199254740993,1.5,"two\nlines, é",3.0\n'.encode("cp1252")
    columns = {"x": ['a "b"; c'], "y": "y", "id": "id"}
    dataset = csv(text, columns, {"x": aj.float64, "y": aj.uint8, "id": aj.int64})
    assert rows(dataset) == [{"x": [1.5], "y": 3, "id": 2**53 + 1}]
    assert aj.data.Loader(dataset).next().data["y"].dtype == aj.uint8
    assert rows(csv("1,2,a\n3,4,b", (range(2), 0), header=False)) == [([1, 2], 1), ([3, 4], 3)]
    assert rows(csv("0,1\n3,4", header=True)) == [[3, 4]]
    assert rows(csv("Results; 2020\n\n" + PLAIN, skip_lines=1)) == ROWS
    assert rows(csv('a,b\n"1,250",NA\n,2', decimal=",", missing=-1)) == [[1.25, -1], [-1, 2]]
    assert math.isnan(rows(csv("a,b\n,1", "a", missing=math.nan))[0])
    assert rows(csv('a\n1\n""\n\n3\n', "a", missing=-1)) == [1, -1, 3]
    assert rows(csv("a,b\n")) == []


@pytest.mark.parametrize(
    ("contents", "options", "cause"),
    [
        ("1,2\n3,4", {}, "line 1 has a number.*set header"),
        ("5.1,setosa\n4.9,setosa", {"columns": 0}, "set header"),
        ("a;b\n1,234;5", {}, '"1,234" in line 2 may be a fraction or thousands'),
        ("a;b\n1.234;5", {}, "fraction or thousands"),
        ("a;b\n1.5;2,5", {}, "both . and ,"),
        ("a;b\n1.234;2,5", {}, 'line 2, column "a" has "1.234", whose decimal mark is in doubt'),
        ('a,b\n"1,234",5', {}, "set decimal"),
        (",a\n0,1.5", {}, "column 1 has no name"),
        ("Results\n" + PLAIN, {}, "line 2 has 3 cells, and line 1 has 1.*skip_lines"),
        ("Results,,\n" + PLAIN, {}, "skip_lines"),
        (PLAIN, {"columns": "size"}, '0 columns are named "size", among "größe, weight, label"'),
        ("a,a\n1,2", {"columns": "a"}, "2 columns are named"),
        ('a,b\n"x\ny",2\n\n3,12%', {"columns": "b"}, 'line 5, column "b" has "12%"'),
        ("a b\n1 200\n3 400", {}, "has \"1 200\"; set delimiter to ' '"),
        ("a\nabout 12", {}, "not a number"),
        ("a\nNaN", {}, "has no value"),
        ('a\n"12,34.5"', {}, "not a number"),
        ('a\n"1,2345"', {"decimal": "."}, "not a number"),
        ("a,b\n1,\n", {}, 'column "b" has no value; set missing'),
        ("a,b\n1\n", {}, "line 2 has 1 cells"),
        ("a\n256", {"dtype": aj.uint8}, "not a number that u8 can hold"),
        ("a\n1.5", {"dtype": aj.int32}, "not a number that i32 can hold"),
        ("a\n1e39", {}, "not a number that f32 can hold"),
        ('a\n"1\n2', {"skip_damaged": True}, "line 2 opens a quote"),
        ("", {}, "no rows"),
        (b"PK\3\4\0\0", {}, "not text"),
    ],
)
def test_doubt_and_damage_are_errors(csv, contents, options, cause):
    with pytest.raises(aj.ValueError, match=rf"table\.csv: .*{cause}"):
        csv(contents, **options)


def test_damaged_rows_can_be_skipped_and_counted(csv):
    dataset = csv("a,b\n1,0\nx,0\n3\n4,0,0\n5,0\n6,0\n?,0\n", "a", skip_damaged=True)
    loader = aj.data.Loader(dataset.batch(2))
    assert [batch.tolist() for batch in loader] == [[1], [5, 6]]
    assert loader.skipped == 4
    with pytest.raises(aj.ValueError, match="every sample"):
        aj.data.Loader(csv("a\nx\n", skip_damaged=True).repeat().batch(4)).next()


def test_a_row_of_totals_is_not_a_sample(csv):
    table = "name,a\nx,1.5\ny,2\nTotal,{}\n"
    with pytest.raises(aj.ValueError, match="line 4 is the total of the rows above"):
        csv(table.format(3.5), "a")
    assert rows(csv(table.format(3.5), "a", skip_damaged=True)) == [1.5, 2]
    assert rows(csv(table.format(7), "a")) == [1.5, 2, 7]


def test_a_missing_file(tmp_path):
    with fails(aj.FileError, "cannot read"):
        aj.data.from_csv(tmp_path / "table.csv")
