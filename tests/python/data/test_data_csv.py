import gzip
import math

import pytest

import adjoin as aj
from support.checks import fails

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
        PLAIN.replace(",", " "),
        "# " + PLAIN,
        "# Made today; in metres\n#\n# " + PLAIN + "# The end\n",
        "# Made today, in metres, by us\n" + PLAIN,
        "# " + PLAIN.replace(",", " "),
        ",größe,weight,label\n0,1.5,-20,0\n1,0.25,3e2,1\n",
        '"","größe","weight","label"\n"Mazda RX4",1.5,-20,FALSE\n"2",0.25,300,TRUE\n',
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


@pytest.mark.parametrize(
    "encoding",
    [
        "windows-1252",
        "cp1250",
        "iso8859_15",
        "mac_roman",
        "utf-8-sig",
        "UTF-16",
        "utf_16_be",
        "utf-32",
    ],
)
def test_an_encoding_is_given_and_never_guessed(csv, encoding):
    names = ["Preis (€)", "Größe"]
    contents = f"{';'.join(names)}\r\n1,5;2\r\n".encode(encoding)
    assert rows(csv(contents, names, encoding=encoding)) == [[1.5, 2]]
    for columns in () if encoding == "utf-8-sig" else (None, names):
        with pytest.raises(aj.ValueError, match="line 1 is not text in utf-8; set encoding"):
            csv(contents, columns)


def test_columns_that_are_not_chosen_hold_any_bytes(csv):
    junk = bytes(set(range(256)) - set(b',"\r\n'))
    contents = b"a,%b,b\n1,%b\xe2,2\n3,\x81,4" % (junk, junk)
    for encoding in ("utf-8", "ascii", "windows-1252", "latin-1", "shift_jis"):
        assert rows(csv(contents, ["a", "b"], encoding=encoding)) == [[1, 2], [3, 4]]
    halved = "a,b\n1,\ud800\n2,x\n".encode("utf-16", "surrogatepass")
    assert rows(csv(halved, "a", encoding="utf-16")) == [1, 2]


def test_a_long_file_is_decoded_whole(csv):
    contents = ("a,b\n" + "".join(f"{k},{'€' * 50}\n" for k in range(2000))).encode("cp1252")
    assert rows(csv(contents, "a", encoding="cp1252")) == list(range(2000))


@pytest.mark.parametrize("encoding", ["klingon", "", "utf-8//IGNORE"])
def test_an_unknown_encoding(csv, encoding):
    with pytest.raises(aj.ValueError, match=r"the encoding .* is not known"):
        csv(PLAIN, encoding=encoding)


@pytest.mark.parametrize(
    "cell",
    ["-nan", "+NaN", "-nan(ind)", "-1.#IND00", "1.#QNAN", "None", "<NA>", "NaT", "\\N", "#NA"],
)
def test_each_spelling_of_a_missing_value(csv, cell):
    for dtype in (aj.float32, aj.int32):
        assert rows(csv(f"a,b\n{cell},1", dtype=dtype, missing=0)) == [[0, 1]]
    with pytest.raises(aj.ValueError, match="has no value; set missing"):
        csv(f"a,b\n{cell},1")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_row_of_missing_values_keeps_its_place(csv, delimiter):
    text, expected = ",\n1,2\n,\n\n3,4\n,\n".replace(",", delimiter), [[0, 0], [1, 2]]
    expected += [[0, 0], [3, 4], [0, 0]]
    assert rows(csv(text, header=False, missing=0)) == expected
    for header in ("a,b\n", "# a,b\n"):
        assert rows(csv(header.replace(",", delimiter) + text, missing=0)) == expected


def test_comments_and_what_only_looks_like_one(csv):
    assert rows(csv("# x,y\nnan,nan\n1,2\n", "x", missing=0)) == [0, 1]
    assert rows(csv("#x,y\n1,2\n", "x")) == [1]
    assert rows(csv("# x\n1\n2\n", "x")) == [1, 2]
    assert rows(csv("# A title\n1,2\n", header=False)) == [[1, 2]]
    assert rows(csv("# of rooms,price\n3,4\n", "# of rooms")) == [3]
    assert rows(csv("# 1,5\n#2,6\n# 3,NA\n", 1, header=False, missing=0)) == [5, 6, 0]


def test_delimiters_within_names(csv):
    assert rows(csv("time; s,a|b\n1,2\n", ["time; s", "a|b"])) == [[1, 2]]
    assert rows(csv("id,note; free\n1,a;b\n", "id")) == [1]
    assert rows(csv("Preis, netto;Menge, kg\n1,5;2,5\n")) == [[1.5, 2.5]]
    assert rows(csv('a,b;c\n1,"x;"\n', "a")) == [1]


def test_row_labels(csv):
    assert rows(csv(",0,1\n0,5,6\n1,7,8\n")) == [[5, 6], [7, 8]]
    assert rows(csv(",,a\nx,0,5\nx,1,7\n")) == [[5], [7]]
    assert rows(csv(",a\n3,5\n", "")) == [3]


def test_the_whole_range_of_u64(csv):
    assert rows(csv(f"a\n{2**64 - 1}\n{2**63}\n2.0", "a", aj.uint64)) == [2**64 - 1, 2**63, 2]


def test_thousands(csv):
    assert rows(csv('a,b\n"1,234.5","\u22121,000,000"')) == [[1234.5, -1e6]]
    assert rows(csv("a;b;c\n1.234,5;1\xa0000;2'000")) == [[1234.5, 1000, 2000]]
    assert rows(csv("a;b\n1\xa0234,5;2".encode("cp1252"), encoding="cp1252")) == [[1234.5, 2]]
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
        ("a,,b\n0,1.5,2", {}, "column 2 has no name"),
        ("nan,nan\n1,2", {}, "may be names or data"),
        ("# 1,5\n2,6", {}, "may be names or data"),
        (b"a\n1\xa0000", {"skip_damaged": True}, 'line 2, column "a" is not text.*set encoding'),
        (f"a\n{2**64}", {"dtype": aj.uint64}, "not a number that u64 can hold"),
        ("a\n-1", {"dtype": aj.uint64}, "not a number that u64 can hold"),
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
