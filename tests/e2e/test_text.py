"""Tables of numbers in text, read and written."""

import csv
import gzip
import io
import json
from fractions import Fraction

import numpy as np
import pytest
from harness import TYPES, assert_same_bits, random_values

NAN = np.nan
TABLE = [[0.5, -12.25, 1200], [1.5, 1234.5, 34]]
CLEAN = "time,temp,count\n0.5,-12.25,1200\n1.5,1234.5,34\n"
ROWS = CLEAN.partition("\n")[2]
GERMAN = "Zeit;Temp;Zahl\n0,5;-12,25;1.200\n1,5;1.234,5;34\n"

# A title, the text, what it holds, and any items.
SPELLINGS = [
    ("csv", CLEAN, TABLE),
    ("one column", "1\n2\n3", [1, 2, 3]),
    ("one row", "1 2 3\n", [[1, 2, 3]]),
    ("one number", "7", [7]),
    ("aligned", "  t  x  n\n  0.5\t-12.25   1200 \n 1.5 1234.5\t 34\n", TABLE),
    ("tabs", CLEAN.replace(",", "\t"), TABLE),
    ("bars", CLEAN.replace(",", " | "), TABLE),
    ("excel", "\ufeffsep=;\r\n" + GERMAN.replace("\n", ";\r\n") + ";;;\r\n" * 900, TABLE),
    ("old mac", CLEAN.replace("\n", "\r"), TABLE),
    ("utf-16", CLEAN.replace("temp", "°C 🌡").encode("utf-16"), TABLE),
    ("utf-16 big", ("\ufeff" + CLEAN).encode("utf-16-be"), TABLE),
    ("latin-1", CLEAN.replace("temp", "°C").encode("latin-1"), TABLE),
    ("chinese", "时间时间,温度温度\n1,2\n", [[1, 2]]),
    ("quoted", '"a,b","c""d",e\n"0.5",-12.25,"1,200"\n1.5," 1,234.5",34\n', TABLE),
    ("wrapped name", 'time,"temp\n(C)",count\n' + ROWS, TABLE),
    ("french", "0,5\t\u221212,25\t1\u202f200\n1,5\t1 234,5\t34\n", TABLE),
    ("swiss", "0.5;-12.25;1'200\n1.5;1\u2019234.5;34\n", TABLE),
    ("commas between spaces", "0,5 -12,25 1200\n1,5 1234,5 34\n", TABLE),
    ("fortran", "5.0D-01 -.1225E+02 +1200.\n15e-1 1234.50 034\n", TABLE),
    ("title", "Run 5,,\n,,\nSamples,2\n" + CLEAN, TABLE),
    ("title alone", "Results, March 2020\n" + ROWS, TABLE),
    ("title over one column", "Report 2020\n\n1\n2\n", [1, 2]),
    ("units", "time,temp,count\ns,degC,-\n" + ROWS, TABLE),
    ("comments", "# 1 2\n% 1 2\n```\n1 2 # first\n\n  \n#3 4\n5 6\n```\n", [[1, 2], [5, 6]]),
    ("commented header", "#gain,2.5,1\n#time,temp,count\n" + ROWS, TABLE),
    ("commented out", CLEAN + "# 1,2,3\n#2.5,2,3\n#-1,2,3\n##1,2,3\n#see, or not, 3x\n", TABLE),
    ("hash=comment", "id,x\n#1,5\n2,6\n", [[2, 6]], "hash=comment"),
    ("rules", "####\n1\n" + "#" * 40 + "\n#why?\n#5\n2\n", [1, 2]),
    ("missing", "#N/A,NA,\n,,\nnull,1,n/a\n", [[NAN] * 3, [NAN] * 3, [NAN, 1, NAN]]),
    ("empty first row", "a,b\n,\n1,2\n", [[NAN, NAN], [1, 2]]),
    ("empty last column", "a,b\n1,\n2,\n", [[1, NAN], [2, NAN]]),
    ("empty lone cell", 'Na\n""\n-Infinity\n', [NAN, -np.inf]),
    ("integers with commas", "1,500\n2,250\n", [[1, 500], [2, 250]]),
    ("exponents", "1.234e+02;5\n", [[123.4, 5]]),
    ("a late comma", "1;2\n" * 600 + "3,5;4\n", [[1, 2]] * 600 + [[3.5, 4]]),
    ("complex", "(1+2j) 3\n-2j 1-1i\n", [[1 + 2j, 3], [complex(0, -2), 1 - 1j]]),
    ("a quoted decimal comma", '"1,5",2,\n1,2,\n', [[1.5, 2], [1, 2]]),
    ("decimal=", "temp\n1,5\n2,25\n", [1.5, 2.25], "decimal=comma"),
    ("decimal= point", "1.234;1,234\n", [[1.234, 1234]], "decimal=point"),
    ("separator=", "2020,01\n", [[2020, 1]], "separator=comma"),
    ("separator= none", "1 234,5\n2 000,5\n", [1234.5, 2000.5], "separator=none"),
    ("header=", "3 rows\n2019,2020\n1,2\n", [[1, 2]], "header=2"),
    ("missing=", "1\n-999\n", [1, NAN], "missing=-999"),
]

# The text, the line that is blamed, words of the cause, and any items or slice.
FAULTS = [
    ("1,2\r\n\r\n3\r\n4,5\r\n", 3, "1 cell, where other rows have 2"),
    ("1,2,\n1,200,5,\n3,4,\n", 2, "4 cells"),
    ("2 3\n1 2 3\n4 5 6\n", 1, "header="),
    ("t,x\nabout 0.5,1\n2,3\n", 2, "'about 0.5' in column 1 (t)"),
    ("x\n1O\n2\n", 2, "'1O'"),
    ("x\n-\n2\n", 2, "'-'"),
    ("name,x\nA,bad\nB,2\nC,3\n", 2, "'bad'", ":/x"),
    ("a,b\n1,2\0\n" + "3,4\n" * 9, 2, "zero bytes"),
    ("1.5,2\n3;4\n", 1, "1 cell"),
    ("city,a,b\nOslo,1\nRome,2,3\n", 2, "2 cells", "[:, 1:]"),
    ("1,2\n#DIV/0!,3\n4,5\n", 2, "#DIV/0!"),
    *[(f"1\n{word}\n3\n", 2, word) for word in ["#VALUE!", "#¡DIV/0!", "#ЗНАЧ!", "#N/B", "#Num!"]],
    ("#VALUE!;1\n2;3\n", 1, "#VALUE!"),
    ("1|2\n####|3\n4|5\n", 2, "'####'"),
    ("1,2\n#YOK,3\n4,5\n", 2, "'#YOK,3' may be a comment or a row"),
    ("Order no.,x\n1000,2\n#1001,3\n", 3, "hash=row", ":/x"),
    ("k,x\n" + "#1001,2\n" * 9000 + "# a note\nD12,3\n", 2, "'#1001,2'", ":/x"),
    ("tag,x\n#rust,2\nc,3\n", 2, "'#rust,2'", ":/x"),
    ("colour,x\nred,2\n#12e345,3\n", 3, "'#12e345,3'", ":/x"),
    ("A7 2\n  #1001 3\n", 2, "'#1001 3'", "[:, 1]"),
    ("#1,2\n#2,3\n3,4\n", 1, "like most of the lines"),
    ("1\n(2)\n3\n", 2, "not a number"),
    ("1\n2-\n3\n", 2, "not a number"),
    ("1\n0x10\n3\n", 2, "not a number"),
    ("1\n2\n3,5\n", 3, "decimal="),
    ("1.234;5\n", 1, "decimal="),
    ("1,234\t5\n", 1, "decimal="),
    ("1,5;2\n" * 600 + "1.5;2\n", 601, "decimal="),
    ("temp\n1,5\n2,25\n", 2, "one number or several"),
    ("1,000\n2,500\n", 1, "one number or several"),
    ("1 234,5\n2 000,5\n", 1, "one number or several"),
    ("a,b\n1,5,2,5\n", 1, "2 names"),
    ('"a" "b"\n"1" 5 6\n', 1, "2 names"),
    ("1\t\t2\n3\t\t4\n", 1, "separator=tab"),
    (",0,1\n0,5,6\n", 1, "header=1"),
    ("a,b\n1,2\na,b\n3,4\n5,6\n", 3, "'a'", "[-1]"),
    ('1,x\n2,"y\n3,z"\n4,x\n', 2, "quote", "[-1, 0]"),
    ("day,x\n2020-01-01,1\n", 2, "FILE:/NAME"),
    ("1\n" * 600 + "2\0\0\n", 601, "zero bytes"),
    ("1\n1e999\n", 2, "range of float64"),
    ("1\n128\n", 2, "range of int8", ":as=int8"),
    ("1\n-1\n", 2, "range of uint64", ":as=uint64"),
    ("1\n9223372036854775808\n", 2, "range of int64", ":as=int64"),
    ("1\n2.0000000000000000001\n", 2, "not whole", ":as=int64"),
    ("1,\n2,3\n", 1, "missing value", ":as=int64"),
    ("1\n2j\n", 2, "complex", ":as=float64"),
    ("1\n2\n".encode("utf-16")[:-1], 2, "truncated"),
]


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


@pytest.mark.parametrize("case", SPELLINGS, ids=lambda case: case[0])
def test_text_as_people_save_it(host, case):
    _, text, want, *items = case
    got = host.array("convert", ":".join([host.write("x.csv", as_bytes(text)), *items]))
    np.testing.assert_array_equal(got, np.array(want) * 1.0, strict=True)


@pytest.mark.parametrize("case", FAULTS, ids=lambda case: case[2])
def test_a_doubt_or_a_fault_names_its_line(host, case):
    text, line, cause, *rest = case
    message = host.error(65, "print", host.write("x.csv", as_bytes(text)) + "".join(rest))
    assert f": line {line}: " in message and cause in message


@pytest.mark.parametrize(
    ("text", "items", "want"),
    [
        ("k,x\n#1001,2.5\n# a note\n#1002,3\n", "", [2.5, 3]),
        ("k,x\n#1001,2.5\n# 1002,7\nD12,3\n#N/A,4\n", ",hash=row", [2.5, 3, 4]),
        ("# k x\n #1001 2.5\n1002 3\n", ",hash=row", [2.5, 3]),
        ("k,x\n#1001,2.5\nD12,3\n", ",hash=comment", [3]),
        ("k,x\n#1001,2.5\nD12,3\n", ",header=2", [3]),
        ("#gain,7\n#k,x\nA,3\n", "", [3]),
        ('k,x\n#2020-01-01,1\n2020-01-02,3\n#1/3/20,1\n#12:30,1\n#2020-02,1\n#"a b",1\n', "", [3]),
    ],
)
def test_labels_that_begin_like_comments(host, text, items, want):
    name = host.write("x.csv", text.encode())
    assert host.array("convert", f"{name}:/x{items}").tolist() == want


@pytest.mark.parametrize(
    ("separator", "word"),
    [(",", "#"), (",", "##ing"), (" ", "#"), (" ", "%"), ("\t", "##"), (";", "```")],
)
def test_no_word_of_a_vocabulary_passes_for_a_comment(host, separator, word):
    def table(word):
        lines = ["the|1.5|2", "# of 2", "% 5 7 9", f"{word}|3.5|4", "of|5.5|6\n"]
        return host.write("x.txt", "\n".join(lines).replace("|", separator).encode())

    message = host.error(65, "print", table(word) + "[:, 1]")
    assert "line 4: " in message and "a comment or a row" in message
    assert host.text("print", "x.txt:hash=comment[:, 1]") == "1.5\n5.5\n"
    name = "x.txt:hash=row" if "hash=row" in message else table(f'"{word}"')
    assert host.text("print", name + "[:, 1]") == "1.5\n3.5\n5.5\n"


def test_comments_that_a_spreadsheet_has_padded_are_no_words(host):
    name = host.write("x.csv", b"name,a,b\nthe,1,2\n#,,\n##Part,,\nof,3,4\n")
    assert host.array("convert", f"{name}[:, 1:]").tolist() == [[1, 2], [3, 4]]


def test_a_comment_that_could_be_a_row_is_reported(host):
    rows = [f"{i},2\n" for i in range(200_000)]
    rows[150_000] = rows[-1] = "#1001,3\n"
    host.write("x.csv", "".join(rows).encode())
    message = host.warning("convert", "x.csv[:, 1]", "-o", "out.npy", "--threads", 2)
    assert "line 150001: it and 1 more" in message and "hash=row" in message
    assert host.load("out.npy").tolist() == [2] * 199_998
    assert host.array("convert", "x.csv:hash=row[:, 1]").sum() == 400_002
    for text in (b"1\n#####\n3\n", b"1 2\n##### 2\n3 4\n"):
        assert "line 2: " in host.error(65, "print", "-", "--strict", stdin=text)
    assert "takes comment or row" in host.error(64, "print", "x.csv:hash=label")


def test_what_is_no_table(host):
    assert "no row of numbers" in host.error(65, "print", host.write("x.csv", b"a,b\n"))
    assert "is for text" in host.error(64, "print", host.store([1]) + ":as=int8")
    assert "is for text" in host.error(64, "print", "x.csv:as=int8,dtype=int8")
    assert "takes comma" in host.error(64, "print", "x.csv:separator=dash")


def test_named_columns(host):
    host.write("x.csv", b'Day,"T, max",t,T,u/v,u/v\n2020-01-01 12:00,1,2,3,0,0\n"a, b",4,5,6,0,0\n')
    for name, want in {
        r":/T\, max": [1, 4],
        ":t": [2, 5],
        ":/T": [3, 6],
        r":t\, MAX[1:]": [4],
    }.items():
        assert host.array("convert", "x.csv" + name).tolist() == want
    assert host.array("convert", "x.csv[::-1, 1:4:2]").tolist() == [[4, 6], [1, 3]]
    assert "'Day', 'T, max'" in host.error(66, "print", "x.csv:/other")
    assert "2 columns have that name" in host.error(65, "print", "x.csv:/u/v")
    listed = json.loads(host.text("info", "--json", "x.csv"))
    assert [(item["name"], item["dtype"], item["shape"]) for item in listed[:3]] == [
        (None, "float64", [2, 6]),
        ("/Day", "string", [2]),
        ("/T, max", "float64", [2]),
    ]
    np.savetxt(host.folder / "y.txt", TABLE, header="time temp count")
    assert host.text("print", "y.txt:/count,as=int16") == "1200\n34\n"
    assert host.text("print", "-:/temp", stdin=b"Values,,\ntime,temp,n\ns,C,-\n1,2,3\n") == "2\n"
    assert "no header" in host.error(66, "print", "-:/x", stdin=b"1,2\n")


@pytest.mark.sweep(4)
@pytest.mark.parametrize(
    "dtype",
    list(dict.fromkeys(["float64", "complex64", "float16", "uint64", "complex128", *TYPES])),
)
def test_what_is_printed_reads_back(host, dtype):
    rng = np.random.default_rng(1)
    if "complex" in dtype:
        values = random_values(rng, np.dtype(dtype).type().real.dtype, (300, 14)).view(dtype)
    else:
        values = random_values(rng, dtype, (300, 7))
    for part in (values.real, values.imag) if values.dtype.kind == "c" else (values,):
        if part.dtype.kind == "f":
            part[np.isnan(part)] = NAN
    items = "" if dtype in ("float64", "complex128") else f":as={dtype}"
    for array, output in (
        (values, "out.csv"),
        (values[:1], "out.tsv"),
        (values.ravel(), "out.txt"),
    ):
        host.text("convert", host.store(array), "-o", output, "--dtype", dtype)
        got = host.array("convert", output + items, "--dtype", dtype)
        assert (got.dtype, got.shape, got.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_csv_and_tsv_are_written_with_their_separators(host):
    name = host.store(np.array(TABLE))
    host.text("convert", name, "-o", "out.CSV")
    assert (host.folder / "out.CSV").read_text() == ROWS
    rows = csv.reader(io.StringIO(host.text("convert", name, "--format", "tsv")), "excel-tab")
    assert [[float(cell) for cell in row] for row in rows] == TABLE


def test_float64_is_correctly_rounded(host):
    rng = np.random.default_rng(2)
    values = random_values(rng, "float64", 4000)
    values = np.abs(values[np.abs(values) < 1e308]).tolist()
    texts = [f"{value:.{rng.integers(22)}e}" for value in values]
    texts += [f"{rng.random():.{rng.integers(25)}f}" for _ in range(2000)]
    # Halfway between two floats, to 19 digits and in full.
    for value in [*values[:300], *(2.0**53 + 2 * rng.integers(1000, size=50))]:
        half = (Fraction(value) + Fraction(np.nextafter(value, np.inf))) / 2
        places = half.denominator.bit_length() - 1
        digits = str(half.numerator * 5**places)
        texts += [f"{digits}e-{places}", f"{digits[:19]}e{len(digits[19:]) - places}"]
    got = host.array("convert", "-", stdin="\n".join(texts).encode())
    assert_same_bits(got, np.array([float(text) for text in texts]))


@pytest.mark.parametrize("dtype, half", [("f4", "000000059604644775390625"), ("f2", "00048828125")])
def test_narrow_floats_are_rounded_once(host, dtype, half):
    """Each of these is the same float64, halfway between 1 and the next float."""
    texts = [f"1.{half}", f"1.{half}0000000000001", f"1.{half[:-1]}49999999999999"]
    got = host.array("convert", f"-:as={dtype}", "--dtype", dtype, stdin="\n".join(texts).encode())
    assert_same_bits(got, np.array([1, 1 + np.finfo(dtype).eps, 1], dtype))


def test_integers_are_exact(host):
    host.write("x.txt", b"9007199254740993\n-9223372036854775808\n9.007199254740993e15\n1200e-2\n")
    want = [2**53 + 1, -(2**63), 2**53 + 1, 12]
    assert host.array("convert", "x.txt:as=int64").tolist() == want
    assert "as=int64" in host.warning("print", "x.txt")


@pytest.fixture(scope="module")
def long_table():
    """Several threads' worth of rows, among lines that are none."""
    values = np.arange(180_000).reshape(-1, 3) * 1001
    lines = [f"{a},{b},{c}\r\n" for a, b, c in values.tolist()]
    lines[20_000] += "# a note\n\n"
    lines[40_000] = ' "{}",{},{}\r'.format(*values[40_000])
    return values.astype("f8"), ("a,b,c\n" + "".join(lines) + ",,\n" * 200_000).encode()


def test_a_long_table_in_any_order(host, long_table):
    values, text = long_table
    host.write("x.csv", text)
    host.write("x.csv.gz", gzip.compress(text, 1))
    host.options = ["--threads", "3"]
    assert_same_bits(host.array("convert", "x.csv", "--chunk", "100K"), values)
    assert_same_bits(host.array("convert", "x.csv.gz[50001:7:-13, ::2]"), values[50001:7:-13, ::2])
    assert_same_bits(
        host.array("eval", "x.T - x[:, 0]", "x=-", stdin=text), values.T - values[:, 0]
    )
    assert_same_bits(host.array("merge", *host.shards(2, "convert", "x.csv:/b")), values[:, 1])
    host.write("x.csv", text.replace(b"\n174174000,", b"\n174174000x,"))
    assert ": line 58004: " in host.error(65, "stats", "x.csv")


def test_a_wide_table(host):
    values = np.arange(90_000.0).reshape(3, -1)
    np.savetxt(host.folder / "x.txt", values, "%d")
    assert_same_bits(
        host.array("eval", "x.T - sum(x, axis=0)[:, None]", "x=x.txt", "--chunk", "64K"),
        values.T - values.sum(axis=0)[:, None],
    )


def test_a_stream_needs_tmpdir_only_if_it_is_long(host, long_table):
    nowhere = {"TMPDIR": host.folder / "absent"}
    assert host.text("eval", "sum(x)", "x=-", stdin=b"1\n2\n3\n4\n5\n", env=nowhere) == "15\n"
    assert "TMPDIR" in host.error(74, "stats", "-", stdin=long_table[1], env=nowhere)


def test_a_line_must_fit_the_memory(host):
    host.write("x.txt", b"1\n2\n3" + b" " * (3 << 20) + b"\n4\n")
    assert host.text("print", "x.txt") == "1\n2\n3\n4\n"
    assert "line 3: is longer than 2.0 MiB" in host.error(69, "print", "x.txt", "--memory", "1M")


def test_rows_with_labels(host):
    host.write("x.csv", b"Place,,Values\ncity,day,n\n-,-,-\nOslo,Mon,\nRome,Tue,2\nTotal,,2\n")
    assert host.text("print", "x.csv:/n[:-1]") == "nan\n2\n"
    assert "looks like a total" in host.warning("print", "x.csv:/n")
    assert host.text("print", "-:/n", stdin=b"city,n\nOslo,\nRome,2\n") == "nan\n2\n"


def test_patterns_and_update(host):
    host.write("day1.csv", b"a,b\n1,2\n")
    host.write("day2.csv", gzip.compress(b"a;b\n3,5;4\n5;6\n"))
    job = ["convert", "day*.csv", "-o", "all.tsv", "--update"]
    host.text(*job)
    made = (host.folder / "all.tsv").stat()
    host.text(*job)
    assert (host.folder / "all.tsv").stat().st_ino == made.st_ino
    assert (host.folder / "all.tsv").read_text() == "1\t2\n3.5\t4\n5\t6\n"
    host.write("day10.csv", b"b,a\n8,7\n")
    assert "day10.csv: has its columns in another order" in host.error(65, *job)
    assert host.text("print", "day*.csv:/b") == "2\n4\n6\n8\n"


def test_only_quotes_need_libcsv(host):
    assert host.text("print", "-:/temp", stdin=CLEAN.encode(), shim="libcsv.so.3")
    assert "libcsv3" in host.error(69, "print", "-", stdin=b'"1"\n', shim="libcsv.so.3")


def test_a_header_that_numbers_the_columns_is_a_warning(host):
    name = host.write("x.csv", b"0,1,2\n0.5,1.5,2.5\n")
    assert "header=1" in host.warning("print", name)
    assert host.text("print", f"{name}:header=1") == "0.5 1.5 2.5\n"
    assert host.text("print", f"{name}:header=0") == "0 1 2\n0.5 1.5 2.5\n"
    assert host.text("print", "-", stdin=b"0,1,2\n3,4,5\n") == "0 1 2\n3 4 5\n"


@pytest.mark.parametrize("shape", [(3000, 7), (0,)])
def test_gzipped_output(host, shape):
    job = ["convert", host.store(np.random.default_rng(1).normal(size=shape)), "--chunk", "8K"]
    host.text(*job, "-o", "x.csv")
    host.text(*job, "-o", "x.csv.gz", "--compress", "gzip:1")
    plain, packed = ((host.folder / name).read_bytes() for name in ("x.csv", "x.csv.gz"))
    assert gzip.decompress(packed) == plain
