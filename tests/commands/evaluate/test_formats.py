"""Files as people, spreadsheets and data frames save them."""

import gzip
import io
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet
import pytest

from streameval.commands.evaluate import reading as reader

CLEAN = "id,label,prediction,score\n1,1,1,0.9\n2,0,1,0.75\n3,1,0,0.25\n4,0,0,0.1\n5,1,1,0.6\n"
ROWS = [
    dict(zip(CLEAN.split()[0].split(","), json.loads(f"[{row}]"), strict=True)) for row in CLEAN.split()[1:]
]
SEMICOLONS = CLEAN.replace(",", ";")
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
TIMED = "--field", "timestamp=at"


def parquet(table: pa.Table) -> bytes:
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "spreadsheet": "\ufeffID;Label ;Prediction;Score\r\n1;TRUE;1,0;0,9\r\n2;FALSE;1,0;0,75\r\n"
    "3;TRUE;0,0;0,25\r\n4;FALSE;0,0;1,0E-1\r\n5;TRUE;1,0;0,6",
    "carriage returns": CLEAN.replace("\n", "\r"),
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "titles": "Report, March\nmodel;fraud\n\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n3", "\n\n  \n,,,\n3") + ",,,\n",
    "bare separators": CLEAN + ",,,\n",
    "spaces and quotes": CLEAN.replace(",0.75", ',"0,75"').replace(",1", ", 1").replace(",0,", ', "0",'),
    "header twice": CLEAN.replace("\n3", "\nid,label,prediction,score\n3"),
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON Lines": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n").replace("label", "Label"),
    "Parquet": parquet(pa.Table.from_pylist(ROWS)),
    "gzipped Parquet": gzip.compress(parquet(pa.Table.from_pylist(ROWS))),
}


@pytest.mark.parametrize("name", SAME)
def test_a_variant_gives_the_result_of_the_clean_file(evaluate, name):
    clean, variant = evaluate(CLEAN), evaluate(SAME[name])
    assert clean.counts == (2, 1, 1, 1)
    assert (variant.error, variant.document) == (None, clean.document)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (CLEAN.encode("utf-16"), [], "not UTF-8"),
        (CLEAN.encode("utf-16-le"), [], "not UTF-8"),
        (CLEAN.encode() + b"6,\xe9,1,0.5\n", [], "not UTF-8"),
        ("", [], "is empty"),
        ("label,prediction\n", [], "has no rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], [], "cut short"),
        (SAME["Parquet"][:-9], [], "cut short"),
        (json.dumps(ROWS, indent=1), [], "not JSON Lines"),
        (json.dumps(ROWS), [], "not JSON Lines"),
        (CLEAN.replace("label", "labels"), [], "no column 'label'. Did you mean 'labels'?"),
        (CLEAN, ["--field", "score=scor"], "no column 'scor'. Did you mean 'score'?"),
        (JSON_LINES, ["--field", "label=lable"], "no column 'lable'. Did you mean 'label'?"),
        (CLEAN, ["--slice", "region"], "no column 'region'"),
        ("label,guess\n1,1\n", [], "no column 'prediction' or 'score'"),
        ("label,label,prediction\n1,0,1\n", [], "2 columns named 'label'"),
        (CLEAN.replace("0.75", '"0.75'), [], "line 3: a quote"),
        ("label,prediction,at\n1,1,46095.5\n", TIMED, "spreadsheet's day number"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_cannot_be_read_says_why(evaluate, content, flags, message):
    outcome = evaluate(content, *flags)
    assert message in outcome.error
    assert not outcome.out


def test_names_that_readers_take_for_null_or_false_are_classes(evaluate):
    result = evaluate("label,prediction\nNone,None\nNA,EU\nF,F\n", "--task", "multiclass").result
    assert (list(result["classes"]), result["accuracy"]) == (["EU", "F", "NA", "None"], 2 / 3)


def test_a_column_name_may_hold_dots_and_spaces(evaluate):
    flags = "--field", "label=true class", "--field", "score=.pred.yes", "--slice", "user.region"
    outcome = evaluate("true class,.pred.yes,user.region\n1,0.8,eu\n1,0.3,us\n", *flags)
    assert outcome.result["slices"]["user.region"]["eu"]["slice_recall"] == 1
    assert outcome.counts == (1, 0, 1, 0)


@pytest.mark.parametrize("block", [25, 60, 1 << 20])
def test_rejected_rows_have_their_true_line_numbers(evaluate, monkeypatch, block):
    monkeypatch.setattr(reader, "BLOCK_CHARACTERS", block)
    content = 'Title\nlabel,prediction,note\n1,1,"a\n' + "b\n" * 30 + 'c"\n\n'
    first = content.count("\n") + 1
    content += ",1,x\n1,1\n" + "0,0,y\n" * 40 + "1,,z\nTotal,2,3,4\n"
    outcome = evaluate(content)
    assert outcome.document["rejected"] == {"malformed": 2, "missing_label": 1, "missing_prediction": 1}
    for after, reason in ((0, "missing_label"), (1, "malformed"), (42, "missing_prediction")):
        assert f"line {first + after}: {reason}" in outcome.notes
    assert "--skip-bad-rows" in outcome.error
    skipping = evaluate(content, "--skip-bad-rows")
    assert (skipping.error, skipping.counts) == (None, (1, 0, 0, 40))


def test_the_list_of_rejected_rows_is_capped(evaluate):
    outcome = evaluate(JSON_LINES + "\n" + "{oops\n" * 1000)
    assert outcome.document["rejected"] == {"malformed": 1000}
    assert "line 7: malformed" in outcome.notes
    assert "line 16 and 990 more" in outcome.notes


@pytest.mark.parametrize(
    ("dates", "flags", "last"),
    [
        (["03/04/2026 10:00", "13/03/2026 10:00"], [], "2026-04-03 10:00:00"),
        (["03/04/2026 10:00", "2/13/2026 10:00"], [], "2026-03-04 10:00:00"),
        (["03.04.26 1:05 PM"], ["--dates", "month-first"], "2026-03-04 13:05:00"),
        (["3 Apr 2026", "March 4, 2026"], [], "2026-04-03 00:00:00"),
        (["2026/04/03 10:00:00 +02:00"], [], "2026-04-03 08:00:00"),
        (["2026-04-03T10:00:00+02:00"], [], "2026-04-03 08:00:00"),
        (["1971-01-01", "2999-01-01 00:00:01"], [], "2999-01-01 00:00:01"),
        (["1775210400123"], [], "2026-04-03 10:00:00"),
    ],
)
def test_dates_have_one_reading_for_the_whole_file(evaluate, monkeypatch, dates, flags, last):
    monkeypatch.setattr(reader, "BLOCK_CHARACTERS", 25)
    content = "label;prediction;at\n" + "".join(f"1;1;{date}\n" * 5 for date in dates)
    outcome = evaluate(content, *TIMED, *flags, text=True)
    assert outcome.error is None
    assert f"Windows as of {last} UTC" in outcome.out


def test_dates_that_settle_no_order_or_both_are_refused(evaluate):
    start = "label,prediction,at\n1,1,03/04/2026\n"
    assert "line 2: '03/04/2026' is ambiguous" in evaluate(start, *TIMED).error
    assert "two orders" in evaluate(start + "1,1,13/04/2026\n1,1,04/13/2026\n", *TIMED).error


def test_large_parquet_ids_with_nulls_join_exactly(evaluate):
    big = (1 << 53) + 1
    at = datetime(2026, 1, 1, tzinfo=UTC)
    predictions = pa.table({"id": [big, None, big - 1], "prediction": [True, True, False], "at": [at] * 3})
    outcome = evaluate(parquet(predictions), *TIMED, labels=f"id,label\n{big - 1},0\n{big},1\n")
    assert (outcome.counts, outcome.document["rejected"]) == ((1, 0, 0, 1), {"missing_id": 1})
    assert "row 2: missing_id" in outcome.notes


@pytest.mark.parametrize("write", [json.dumps, lambda row: parquet(pa.Table.from_pylist([row]))])
def test_a_batch_under_one_id(evaluate, write):
    content = write({"id": "r1", "out": {"predictions": [1, 0]}})
    outcome = evaluate(
        content, "--field", "prediction=out.predictions.*", labels="id,label\nr1:1,1\nr1:0,1\n"
    )
    assert outcome.counts == (1, 0, 1, 0)


def test_ids_are_text_unless_a_data_frame_or_spreadsheet_made_them_floats(evaluate):
    predictions = "id,prediction\n42,1\n042,0\n"
    assert evaluate(predictions, labels="id,label\n42.0,1\n").counts == (1, 0, 0, 0)
    assert "lost digits" in evaluate(predictions, labels="id,label\n1.23457E+17,1\n").error


def test_a_weight_that_may_be_thousands_is_refused(evaluate):
    start, flags = "label;prediction;w\n1;1;1.500\n", ("--field", "weight=w")
    assert "line 2" in evaluate(start + "1;0;20\n", *flags).error
    assert evaluate(start + "1;0;0.5\n", *flags).result["true_positives"] == 1.5


@pytest.mark.parametrize("units", ["(class),(class)", "[-],[-]", "-,-"])
def test_a_row_of_units_is_no_pair(evaluate, units):
    outcome = evaluate(f"label,prediction\n{units}\ncat,cat\ndog,cat\n", "--task", "multiclass")
    assert (outcome.result["window_pairs"], outcome.result["accuracy"]) == (2, 0.5)
    assert "line 2: malformed: the row looks like the columns' units" in outcome.notes


def test_classes_in_brackets_are_no_units(evaluate):
    outcome = evaluate("label,prediction\n[cat],[cat]\n[dog],[cat]\n", "--task", "multiclass")
    assert (outcome.result["window_pairs"], outcome.error) == (2, None)


def parquet_of(**columns) -> bytes:
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file)
    return file.getvalue()


def test_bytes_beside_a_nested_column_are_text(evaluate):
    content = parquet_of(label=[b"cat", b"dog"], out=[{"best": "cat", "raw": b"\xff"}, {"best": "cat"}])
    assert (
        evaluate(content, "--task", "multiclass", "--field", "prediction=out.best").result["accuracy"] == 0.5
    )


def test_nanoseconds_in_and_beside_a_nested_column(evaluate):
    times = pa.array([1_700_000_000_123_456_789] * 2, pa.timestamp("ns"))
    out = pa.StructArray.from_arrays([[1, 0], times, pa.ListArray.from_arrays([0, 1, 2], times)], list("abc"))
    outcome = evaluate(parquet_of(label=[1, 1], out=out, at=times), "--field", "prediction=out.a", *TIMED)
    assert (outcome.counts, outcome.error) == ((1, 0, 1, 0), None)


@pytest.mark.parametrize("kind", [pa.binary(2), pa.large_binary()])
def test_binary_ids_need_not_be_text(evaluate, kind):
    ids = pa.array([b"\xff\xfe", b"\xfe\xff"], kind)
    outcome = evaluate(parquet_of(id=ids, prediction=[1, 0]), labels=parquet_of(id=ids[::-1], label=[0, 1]))
    assert outcome.counts == (1, 0, 0, 1)
