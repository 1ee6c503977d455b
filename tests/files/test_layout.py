import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from statselect.datasets import load_ames
from statselect.errors import StatselectError

CLEAN = pd.DataFrame(
    {
        "town": ["Ames, IA", "None", "Zoë's", "NA"],
        "price": [215000, 950, 1234567, 12000],
        "area": [1234.5, -0.25, np.nan, 17.0],
        "new": [True, False, False, True],
    }
)


def csv(frame=CLEAN, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


FORMS = {
    "clean": csv(),
    "N/A for missing": csv(na_rep="N/A"),
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs": csv(sep="\t"),
    "pipes": csv(sep="|"),
    "everything quoted": csv(quoting=1),
    "byte order mark and CRLF": "\ufeff" + csv(lineterminator="\r\n"),
    "carriage returns": csv(lineterminator="\r"),
    "double spacing": csv(lineterminator="\r\r\n"),
    "no last line break": csv().rstrip(),
    "title": "House sales\n\n" + csv(),
    "title with commas": "Sales, Iowa, 2010\n\n" + csv(),
    "padded title": "House sales,,,\n,,,\n" + csv(),
    "export details": "# Source: county\nExported:,2024-01-31\n" + csv(),
    "group names": "Where,What,,\n" + csv(),
    "Excel's hint": "sep=;\n" + csv(sep=";"),
    "spaces": csv(sep=";").replace(";", " ; "),
    "trailing separators": csv().replace("\n", ",\n") + ",,,,,,,,\n",
    "trailing separators on data only": csv().replace("e\n", "e,\n"),
    "trailing separator on the header only": csv().replace("new\n", "new,\n"),
    "empty rows": csv().replace("\nNone", "\n\n,,,\n  \nNone"),
    "thousands commas": csv(CLEAN.assign(price=CLEAN.price.map("{:,}".format))),
    "thousands points": csv(CLEAN.assign(price=["215.000", "950", "1.234.567", "12.000"]), sep=";", decimal=","),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(form, read):
    assert_frame_equal(read(FORMS[form]), CLEAN)


def test_gzip(read):
    assert_frame_equal(read(gzip.compress(csv(sep="\t").encode()), "data.tsv.gz"), CLEAN)


def test_ames_reads_back(read):
    ames = load_ames()
    assert_frame_equal(read(csv(ames)), ames.assign(Sale_Type=ames.Sale_Type.str.strip()))


@pytest.mark.parametrize(
    "content",
    [",x,g\nb,1.5,u\na,2,v\n", "Unnamed: 0,x,g\nb,1.5,u\na,2,v\n", "x,g\nb,1.5,u\na,2,v\n",
     '"x" "g"\n"b" 1.5 "u"\n"a" 2 "v"\n'],
)  # fmt: skip
def test_row_labels_become_the_index(content, read):
    assert_frame_equal(read(content, "data.txt"), pd.DataFrame({"x": [1.5, 2], "g": ["u", "v"]}, index=["b", "a"]))


@pytest.mark.parametrize(
    "content, expected",
    [
        ("price\n12\n15\n", {"price": [12, 15]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("x\n\n1\n\n3\n\n", {"x": [None, 1, None, 3]}),
        ("firm,x\nBP,1\nEni,2\nTotal,9\nShell,4\n", {"firm": ["BP", "Eni", "Total", "Shell"], "x": [1, 2, 9, 4]}),
        ("2019 sales,2020 sales\n1,2\n", {"2019 sales": [1], "2020 sales": [2]}),
        ("full name\nAda King\nJo March\n", {"full name": ["Ada King", "Jo March"]}),
        (",x\n0,5\n1,6\n", {"x": [5, 6]}),
        ("Sales\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("0,1,2\n5,4,3\n", {"0": [5], "1": [4], "2": [3]}),
        ("land,2020,2019\nFiji,1,2\n", {"land": ["Fiji"], "2020": [1], "2019": [2]}),
        ("#,x\n1,2\n", {"#": [1], "x": [2]}),
        ("a,,c\nu,v,w\nx,y,z\n", {"a": ["u", "x"], "column_2": ["v", "y"], "c": ["w", "z"]}),
        ("tags,x\na;b;c,1\nd;e;f,2\n", {"tags": ["a;b;c", "d;e;f"], "x": [1, 2]}),
        ("mass, kg;size, m\n1,5;2,5\n", {"mass, kg": [1.5], "size, m": [2.5]}),
        ('"a\nb",x\n"one\n\ntwo",1\n5" nail,2\n', {"a\nb": ["one\n\ntwo", '5" nail'], "x": [1, 2]}),
        ("x,y\n1,2\nNA,NA\n3,4\n", {"x": [1, None, 3], "y": [2, None, 4]}),
        ("firm,x\nBP,1\nEni,2\nTotal,9\n", {"firm": ["BP", "Eni", "Total"], "x": [1, 2, 9]}),
        ("g,x\nu,unknown\nv,1\nw,2\n", {"g": ["u", "v", "w"], "x": ["unknown", "1", "2"]}),
    ],
)
def test_clean_files_that_resemble_faults(content, expected, values):
    assert values(content) == expected


LONG = "g,x,y\n" + "some level,1.5,2\n" * 3000


@pytest.mark.parametrize(
    "content, message",
    [
        ("x,y\nkg,m\n1,2\n3,4\n", "Line 2 has 'kg'.*--skip-rows 1"),
        ("g,x\n,(m2)\nu,2\nv,4\n", r"Line 2 has '\(m2\)'"),
        ("g,x\nu,1\nv,2\nTotal,3\n", "'Total'.*totals"),
        ("x,y\n" + "1,2\n" * 6 + "6,12\n", "totals"),
        ("g,x\nu,1\nu,2\nu total,3\nv,4\nv,5\nv total,9\nGrand total,12\n", "Row 3.*'u total'.*subtotals"),
        ("g,x\nu,1\nu,2\n,3\nv,4\nv,5\n,9\nw,1\n", "Row 3.*with no g.*subtotals"),
        ("g,x\nTotal,6\nu,1\nv,5\n", "Row 1.*'Total'"),
        ("g,x\nu,1\nv,2\nSubtotal,3\nw,7\n", "Row 3.*'Subtotal'"),
        ("x,y\n1,2\n3\0,4\n", "Line 3 holds a NUL"),
        ("x,y,x\n1,2,3\n", "Line 1 has 2 columns called 'x'.*--header-row"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "Line 1.*looks like data.*--header-row 1"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 .* has 3 cells.*--sep"),
        ("x,y\n1.5,2,3\n4.5,5,6\n", "Line 2 .* has 3 cells"),
        (LONG + "u,1\nv,2,3\n", "Line 3002 .* has 2 cells"),
        (LONG + '"u,v",1\nv,2,3\n', "Line 3002 .* has 2 cells"),
        (LONG + "u,1,2,3\n", "Line 3002 .* has 4 cells"),
        (LONG + '"u,1,2\nv,3,4\n', "Line 3002 opens a quotation mark"),
        (LONG + '"u,1,2\n"v,3,4', "Line 3002 opens a quotation mark"),
        ("x,y\n", "no rows of data"),
        ("\n\n", "empty"),
    ],
    ids=lambda text: text[-24:],
)
def test_refusals_name_the_place(content, message, read):
    with pytest.raises(StatselectError, match=message):
        read(content)


@pytest.mark.parametrize(
    "content, options",
    [
        ("x,y\nkg,m\n1,2\n3,4\n", {"skip_rows": 1}),
        ('an,"old\n\nx,y\nkg,m\n1,2\n3,4\n', {"header_row": 3, "skip_rows": 1}),
        ("x:y\n1:2\n3:4\n", {"sep": ":"}),
        ("x\ty\n1\t2\n3\t4\n", {"sep": "\\t"}),
        ("x   y\n 1  2\n 3  4\n", {"sep": "space"}),
        ("x,y\n1,2\n3,4\n".encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_options_settle_the_layout(content, options, values):
    assert values(content, **options) == {"x": [1, 3], "y": [2, 4]}


def test_a_first_row_of_words_can_be_declared_data(values):
    assert values("x,y\nlow,low\n1,2\n", skip_rows=0) == {"x": ["low", "1"], "y": ["low", "2"]}


def test_twenty_thousand_columns(read):
    frame = read(",".join(f"x{at}" for at in range(20_000)) + "\n" + (",".join(["1.5"] * 20_000) + "\n") * 2)
    assert frame.shape == (2, 20_000) and frame["x19999"].tolist() == [1.5, 1.5]


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_read_back_in_any_dialect(seed, read):
    random = np.random.default_rng(seed)
    rows = int(random.integers(3, 40))
    makers = [
        lambda: random.integers(-5000, 5000, rows),
        lambda: np.where(random.random(rows) < 0.2, np.nan, random.integers(0, 10**6, rows) / 16),
        lambda: ["word", *random.choice(["a;b", "c, d", 'say "hi"', "two\nlines", "None", "é|ü"], rows - 1)],
        lambda: random.random(rows) < 0.5,
        lambda: (np.datetime64("2020-01-01") + random.integers(0, 999, rows)).astype("datetime64[us]"),
    ]
    frame = pd.DataFrame({f"c{at}": makers[kind]() for at, kind in enumerate(random.integers(0, 5, 4))})
    frame.insert(int(random.integers(0, 5)), "y", np.arange(rows) + 0.5)
    sep, decimal = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")][seed % 6]
    body = csv(frame, sep=sep, decimal=decimal, na_rep=random.choice(["", "NA", "#N/A"]), quoting=seed // 6 % 2)
    assert_frame_equal(read(random.choice(["", "A title\n\n"]) + body + random.choice(["", "\n", sep * 4])), frame)


def test_any_text_gives_a_table_or_a_message(read):
    random = np.random.default_rng(0)
    pieces = [",", ",", ";", "\t", "\n", "\n", "\r", '"', " ", "a", "b", "1", "2.5", "NA", "#", "1/2/2024", "true"]
    for _ in range(300):
        try:
            assert len(read("".join(random.choice(pieces, random.integers(1, 25)))))
        except StatselectError as error:
            assert error.__cause__ is None
