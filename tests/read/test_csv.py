import gzip

import pytest

from recspark import InputError
from tests.conftest import ENGINE
from tests.data import write

CLEAN = "user_id,item_id,rating\n007,10,4.5\n张三,20,3\n"
ROWS = [("007", "10", 4.5), ("张三", "20", 3.0)]
SAVED = {
    "clean": (CLEAN, {}),
    "bom and crlf": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1), {}),
    "semicolon": (CLEAN.replace(",", ";"), {}),
    "tab": (CLEAN.replace(",", "\t"), {}),
    "pipe": (CLEAN.replace(",", "|"), {}),
    "stray spaces": (" User ID , itemId , RATING\n 007 , 10 , 4.5 \n张三 ,20,3\n", {}),
    "quotes": ('"user_id",item_id,rating,note\n"007",10,"4.5","a, ""b""\nc\\"\n张三,20,3,\n', {}),
    "empty rows": (CLEAN.replace("\n", "\n\n,,\n"), {}),
    "repeated header": (CLEAN.replace("4.5\n", "4.5\nuser_id,item_id,rating\n"), {}),
    "float ids": (CLEAN.replace("0,", "0.0,"), {}),
    "a quote inside a cell": ('user_id\titem_id\trating\tnote\n007\t10\t4.5\t"Jaws" is great\n张三\t20\t3\tx\n', {}),
    "pandas index": (",user_id,item_id,rating\n0,007,10,4.5\n1,张三,20,3\n", {}),
    "no header": (CLEAN.split("\n", 1)[1], {"names": ["user_id", "item_id", "rating"]}),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
    "no final newline": (CLEAN.strip(), {}),
}
SPARK_ONLY = {
    "title": ("\ufeffRatings for March\n\n" + CLEAN, {}),
    "padded title": ("Ratings,,\n,,\n" + CLEAN, {}),
    "double colon": (CLEAN.replace(",", "::"), {"options": {"sep": "::"}}),
    "utf-16": (CLEAN.encode("utf-16"), {"options": {"encoding": "UTF-16"}}),
    "gb18030": (CLEAN.encode("gb18030"), {"options": {"encoding": "GB18030"}}),
}


@pytest.mark.parametrize("name", [*SAVED, *SPARK_ONLY])
def test_files_as_people_save_them(read_truth, tmp_path, name):
    content, settings = (SAVED | SPARK_ONLY)[name]
    try:
        assert read_truth({"path": write(tmp_path / "r.csv", content), **settings}) == ROWS
    except InputError:
        if ENGINE == "spark" or name in SAVED:
            raise


def test_gzip(read_truth, tmp_path):
    assert read_truth(write(tmp_path / "r.TSV.gz", gzip.compress(CLEAN.replace(",", "\t").encode()))) == ROWS


def test_files_in_one_folder_may_order_their_columns_differently(read_truth, tmp_path):
    write(tmp_path / "r/a.csv", "user_id,item_id,rating\n007,10,4.5\n")
    write(tmp_path / "r/b.csv", "Item ID;rating;userId\n20;3;张三\n")
    write(tmp_path / "r/empty.csv", "")
    write(tmp_path / "r/_SUCCESS", "not data")
    assert read_truth({"path": str(tmp_path / "r"), "format": "csv"}) == ROWS


def test_na_and_no_stay_countries(read_truth, tmp_path):
    path = write(tmp_path / "r.csv", "user_id,item_id,rating,country\n1,1,3,NA\n2,1,NaN,NO\n3,1,,\n4,1,3,(missing)\n")
    found = [row[2:] for row in read_truth(path, "label_0", segments=["country"])]
    assert found == [(3, "NA"), (None, "NO"), (None, "(missing)"), (3, "\\(missing)")]


def test_sql_compares_numbers_as_numbers(read_truth, tmp_path):
    path = write(tmp_path / "r.csv", "user_id,item_id,rating,age\n1,1,3,9\n2,1,3.5,10\n3,1,4,100\n")
    segments = [{"name": "old", "expr": "age > 20"}]
    found = read_truth({"path": path, "where": "rating > 3"}, "label_0", segments=segments)
    assert found == [("2", "1", 3.5, "false"), ("3", "1", 4, "true")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1,2,3,4\n", "doesn't fit the header"),
        (CLEAN + "1,2\n", "doesn't fit the header"),
        ("Title\n" + CLEAN + "1,2,3,4\n", "doesn't fit the header"),
        (CLEAN + "1,2,five\n", "'rating' has text that is not a number.*'five'"),
        (CLEAN + "1,2,4f\n", "not a number.*'4f'"),
        (CLEAN.replace(",", ";").replace(".", ","), "decimal: .*'4,5'"),
        (CLEAN.encode("utf-16"), "encoding"),
        (CLEAN.replace("张三", "José").encode("cp1252"), "encoding"),
        ("1,2,3\n4,5,6\n", "give `names`"),
        ("user_id,userId,item_id,rating\n1,1,2,3\n", "could be 'user_id', 'userId'"),
        ("", "no data"),
    ],
)
def test_refusals(read_truth, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_truth(write(tmp_path / "r.csv", content))


@pytest.mark.parametrize("rows", [10, 200_000])
def test_a_truncated_gzip_is_refused(read_truth, tmp_path, rows):
    packed = gzip.compress(("user_id,item_id,rating\n" + "".join(f"{i},{i},3\n" for i in range(rows))).encode())
    with pytest.raises(InputError, match="truncated or corrupt"):
        read_truth(write(tmp_path / "r.csv.gz", packed[:-20]))


def test_other_date_spellings_need_their_format(read_truth, tmp_path):
    path = write(tmp_path / "r.csv", "user_id,item_id,rating,at\n1,1,3,02/01/2026\n2,1,3,01/02/2026\n")
    source = {"path": path, "columns": {"timestamp": "at"}}
    with pytest.raises(InputError, match=r"timestamp_format.*02/01/2026"):
        read_truth(source)
    january, february = read_truth(source | {"timestamp_format": "dd/MM/yyyy"}, "recency")
    assert january[-1] < february[-1]


def test_json_lines(read_truth, tmp_path):
    lines = '{"user_id": "007", "item_id": 10, "rating": 4.5}\r\n\r\n{"rating": 3, "item_id": 20, "user_id": "张三"}\n'
    assert read_truth(write(tmp_path / "r.jsonl", lines)) == ROWS
    with pytest.raises(InputError, match="malformed"):
        read_truth(write(tmp_path / "cut.jsonl", lines[:-12]))


def test_a_late_fraction_in_json_is_kept(read_truth, tmp_path):
    lines = "".join(
        f'{{"user_id": {user}, "item_id": 1, "rating": {3 if user < 2_000 else 3.5}}}\n' for user in range(2_001)
    )
    assert max(rating for _, _, rating in read_truth(write(tmp_path / "r.jsonl", lines))) == 3.5


@pytest.mark.parametrize("closed", ["", 'on a 12"'])
def test_a_stray_quote_never_swallows_rows(read_truth, tmp_path, closed):
    path = write(tmp_path / "r.csv", f'user_id,item_id,rating,note\n1,1,3,"Best ever\n2,1,3,ok\n3,1,3,{closed}\n')
    with pytest.raises(InputError, match="a quote seems"):
        read_truth(path)


@pytest.mark.parametrize("gap", ["NA", "\\N", "NULL"])
def test_gaps_in_a_column_of_numbers_are_null(read_truth, tmp_path, gap):
    path = write(tmp_path / "r.csv", f"user_id,item_id,rating,age\n1.0,1,3,{gap}\n{gap},1,3,40\n")
    rows = read_truth(path, "label_0", segments=[{"name": "old", "expr": "age > 30"}])
    assert rows == [("1", "1", 3.0, "(missing)"), ("None", "1", 3.0, "true")]


def test_ids_that_a_spreadsheet_rounded_are_refused(read_truth, tmp_path):
    with pytest.raises(InputError, match="rounded"):
        read_truth(write(tmp_path / "r.csv", "user_id,item_id,rating\n1.23457E+17,1,3\n"))


def test_a_late_leading_zero_is_never_lost(read_truth, tmp_path):
    path = write(tmp_path / "r.csv", "user_id,item_id,rating,zip\n" + "1,1,3,94107\n" * 30_000 + "2,1,3,02134\n")
    with pytest.raises(InputError, match="02134"):
        read_truth(path, "label_0", segments=[{"name": "area", "expr": "substr(zip, 1, 2)"}])


def test_a_filter_on_text_flags_works_or_is_refused(read_truth, tmp_path):
    path = write(tmp_path / "r.csv", "user_id,item_id,rating,bot\n1,1,3,True\n2,1,4,False\n")
    try:
        assert read_truth({"path": path, "where": "NOT bot"}) == [("2", "1", 4.0)]
    except InputError:
        if ENGINE == "spark":
            raise
