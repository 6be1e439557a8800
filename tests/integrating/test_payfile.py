"""Reading files. What is done with them is in test_pay.py."""

import datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vettai.cli.payfile import read_payouts
from vettai.cli.payfile_amounts import read_amount
from vettai.cli.payfile_cells import read_grid
from vettai.client import PayoutRequest
from vettai.errors import Invalid, Refusal

TO = "0x" + "ab" * 20
HEADER = ["id", "asset", "to", "amount"]
BOTH = [PayoutRequest("a", "USDC", TO, "1.5"), PayoutRequest("7", "NIM", TO, "2000")]


@pytest.fixture
def read(tmp_path):
    def read(content, sheet=None):
        if isinstance(content, openpyxl.Workbook):
            content.save(path := tmp_path / "file.xlsx")
        else:
            (path := tmp_path / "file.csv").write_bytes(
                content.replace("@", TO).encode() if isinstance(content, str) else content
            )
        return read_payouts(read_grid(path, sheet), ["USDC", "NIM"])

    return read


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffid,asset,to,amount\r\na,USDC,@,1.5\r\n7,NIM,@,2000",
        "id,asset,to,amount\ra,USDC,@,1.5\r7,NIM,@,2000\r",
        "sep=;\nid;asset;to;amount\na;USDC;@;1,5\n7;NIM;@;2 000\n",
        "Amount\tTO\tAsset\tID\n1.5\t@\tusdc\ta\n2000\t@\tNim\t7\n",
        ' id , asset , to , amount \n "a" , USDC\u00a0, @ , "1,5" \n7,NIM,@,2000\n',
        '"May" prizes; final\n,,,\nid,asset,to,amount,,\n\na,USDC,@,1.5,,\n,,,\n7,NIM,@,2000,,\n\n',
        'id,asset,to,amount,note\na,USDC,@,1.5,"two\nlines"\n7,NIM,@,2000,17\n',
        "id,asset,to,amount\na,USDC,@,1.5\nid,asset,to,amount\n7,NIM,@,2000\na,usdc,@,1.50\n",
    ],
)
def test_files_as_people_save_them_say_the_same(read, text):
    file = read(text)
    assert (list(file.requests.values()), file.faults) == (BOTH, {})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("0,001", "0.001"),
        ("1,5", "1.5"),
        ("1234,567", "1234.567"),
        ("1,000.50", "1000.50"),
        (".5", "0.5"),
        ("1.000,5", "1000.5"),
        ("1,000,000", "1000000"),
        ("1'000", "1000"),
        ("1,0000", "1.0000"),
    ],
)
def test_an_amount_with_one_meaning_is_read(written, meant):
    assert read_amount(written, decimal_point=False) == meant


@pytest.mark.parametrize(
    "written", ["1,000", "12,345", "1.000", "1E-05", "1,23E+11", "01-May", "1.5.2024", "####", "$5", "-1", "1,00,0"]
)
def test_a_doubtful_or_mangled_amount_is_refused_with_its_row(read, written):
    file = read(f"Prizes\nid;asset;to;amount\na;USDC;@;0,5\n\nb;USDC;@;{written}\n")
    assert list(file.faults) == [5]
    assert f'"{written}"' in file.faults[5]


@pytest.mark.parametrize(
    ("delimiter", "other", "taken"),
    [(",", "2", True), (",", "2,5", False), (";", "2", False), (";", "2.5", True), ("\t", "2", False)],
)
def test_a_point_before_three_digits_is_decimal_only_where_the_file_shows_it(read, delimiter, other, taken):
    file = read(f'id|asset|to|amount\na|USDC|@|1.250\nb|USDC|@|"{other}"\n'.replace("|", delimiter))
    assert list(file.faults) == ([] if taken else [2])


@pytest.mark.parametrize(
    ("text", "row", "why"),
    [
        ("id,asset,to,amount\na,USDC,@,1,000\n", 2, "no comma"),
        ("id,asset,to,amount,note\na,USDC,@,1,500,\n", 2, "no comma"),
        ("id,asset,to,amount,note\na,USDC,@,1,500\nb,USDC,@,2\n", 2, "no comma"),
        ("id,asset,to,amount,note\na,USDC,@,1,500\n", 2, "no comma"),
        ("id,asset,to,amount,note\na,USDC,@,1.0,500\nb,USDC,@,12,500.25\n", 3, "no comma"),
        ("id,asset,to,amount,\na,USDC,@,1,5\n", 2, "no comma"),
        ("id,asset,to,amount\na,USDC,@,1.5,x\n", 2, "more cells"),
        ("id,asset,to,amount\na,USDC,@\n", 2, "empty"),
        ('id,asset,to,amount,note\na,USDC,@,1,"\nb,USDC,@,1,"\n', 2, "quotation mark"),
        ("id,asset,to,amount\na,USDC,@,1\na,USDC,@,2\n", 3, "row 2"),
        ("a,USDC,@,1\nid,asset,to,amount\nb,USDC,@,1\n", 1, "above"),
    ],
)
def test_a_row_that_could_be_misread_or_dropped_is_named(read, text, row, why):
    [(number, fault)] = read(text).faults.items()
    assert number == row
    assert why in fault


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,asset,to,amount".encode("utf-16"), "not UTF-8"),
        ("id,asset,to,amount".encode("utf-16-le"), "UTF-16"),
        ("", "empty"),
        ("id,asset,to,amount\n", "no payouts"),
        ("id,asset,address,amount\n", "names the columns"),
        ("id,asset,to,amount,Amount\n", "two columns"),
        ("id,asset,to,amount,budget\n", "budget"),
        ('id,asset,to,amount,note\na,USDC,@,1,"open\nb,USDC,@,1,\n', "row 2: a quotation mark"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, content, cause):
    with pytest.raises(Refusal, match=cause):
        read(content)


def test_a_workbook_is_read_as_it_was_typed(read):
    rows = [["a", "usdc", TO, 1.5], [7, "NIM", TO, 2000], ["c", "NIM", TO, 1e-5], ["d", "NIM", TO, 1.125]]
    file = read(workbook(["Prizes"], [], HEADER, *rows, ["e", "NIM", TO, "0,5"]))
    assert [file.requests[4], file.requests[5]] == BOTH
    assert [file.requests[number].amount for number in (6, 7, 8)] == ["0.00001", "1.125", "0.5"]


def test_what_a_workbook_has_mangled_is_refused(read):
    amounts = [datetime.date(2027, 5, 1), 1.23456789012345, True, "#REF!", "=1+1", 0.05, 10**18]
    book = workbook(HEADER, *([f"p{n}", "NIM", TO, each] for n, each in enumerate(amounts)), [7, "NIM", TO, 1])
    book.active["D7"].number_format, book.active["A9"].number_format = "0%", "000"
    file = read(book)
    assert (file.requests, list(file.faults)) == ({}, list(range(2, 10)))


def test_no_sheet_is_chosen_by_guessing(read):
    book = workbook(HEADER, BOTH[0][:4])
    book.copy_worksheet(book.active).title = "June"
    book["June"]["A2"] = "june"
    with pytest.raises(Refusal, match="--sheet"):
        read(book)
    assert read(book, "June").requests[2].id == "june"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.integers(1, 10**10),
    st.integers(0, 6),
    st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")]),
)
def test_an_amount_in_any_convention_is_read_exactly_or_refused(units, decimals, marks):
    meant = Decimal(units).scaleb(-decimals)
    written = f"{meant:,f}".translate({ord(","): marks[0], ord("."): marks[1]})
    try:
        assert Decimal(read_amount(written, decimal_point=marks[1] == ".")) == meant
    except Invalid:
        assert len(written) <= 7
        assert written[-4] in ".,"
