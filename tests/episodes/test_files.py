"""One log, saved in every way that users save it."""

import bz2
import gzip
import io
import lzma
import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from a3c.episodes import limits
from a3c.episodes.reader import open_log, read_log
from a3c.episodes.tables.sources import compact
from a3c.errors import InputError

CLEAN = """episode,step,observation,action,reward,probability,terminated
u2,1,low,send,1200.5,0.25,false
u1,2,high,send,-2,0.25,true
u1,1,low,wait,0.125,0.75,false
u2,2,Zürich,wait,0,0.75,false
"""
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def with_steps(first, second):
    return CLEAN.replace(",1,", f",{first},").replace(",2,", f",{second},")


SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "percentages": CLEAN.replace("0.25", "25%").replace("0.75", "75%"),
    "letter case": CLEAN.replace(HEADER, HEADER.title()).replace("false", "FALSE"),
    "spaces": CLEAN.replace(",", ", "),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "empty rows": CLEAN.replace(ROWS[1], f"\n,,,,,,\n  \n{ROWS[1]}") + "\n\n",
    "title": f"Export, March\n\n{SEMICOLONS}",
    "padded title": f"Export,,,,,,\n,,,,,,\n{CLEAN}",
    "separator line": f"sep=;\n{SEMICOLONS}",
    "line break in a remark": f'{HEADER},remark\n{ROWS[0]},"a\nb"\n' + "\n".join(ROWS[1:]),
    "ISO times": with_steps("2024-01-01T23:00:00+09:00", "2024-01-01T15:00:00Z"),
    "day first": with_steps("31.01.2024 9:05", "01.02.2024 8:00"),
    "month first": with_steps("12/31/23 11:00 PM", "1/1/24 1:00 AM"),
    "month names": with_steps("30 Sep 2024", "1 Oct 2024"),
    "year first": with_steps("2024/1/31 9:05 PM", "2024/2/1 8:00 AM"),
    "two forms of date": with_steps("31.01.2024 9:05", "1.2.24"),
    "dates in words": with_steps('"Monday, Sept 30th, 2024 9:05am"', '"Tue, 01-OCT-2024 1:00"'),
    "offsets": with_steps("31/01/2024 23:00:00 +09:00", "31/01/2024 15:00:00 -0100"),
    "named zones": with_steps("2024-01-01 23:00:00 Asia/Tokyo", "2024-01-01 15:00:00 UTC"),
    "one abbreviated zone": with_steps("2024-07-01 9:00:00 BST", "2024-07-01 10:00:00 BST"),
    "a zone after the half of the day": with_steps("1/31/24 11:00 AM PST", "1/31/24 1:00 PM PST"),
    "fractions of a second": with_steps("31.01.2024 9:05:01.25", "31.01.2024 9:05:01.5"),
    "ten-millionths": with_steps(
        "2024-01-31 9:05:01.2500000 UTC", "2024-01-31 9:05:01.5000000 UTC"
    ),
    "turn of the century": with_steps("12/31/99", "1/1/00"),
    "clock alone": with_steps("12:30 AM", "1:00 AM"),
    "nanoseconds": with_steps(1700000000000000001, 1700000000000000002),
}


def assert_is_the_log(log):
    assert log.starts.tolist() == [0, 2, 4]
    assert log.features[0].labels == ("Zürich", "high", "low")
    assert log.observations.tolist() == [2, 1, 2, 0]
    assert [log.action_labels[action] for action in log.actions] == ["wait", "send", "send", "wait"]
    assert log.rewards.tolist() == [0.125, -2, 1200.5, 0]
    assert log.terminated.tolist() == [True, False]
    np.testing.assert_allclose(np.exp(log.log_probabilities), [0.75, 0.25, 0.25, 0.75])


def saved(folder, content, name="log.csv"):
    file = folder / name
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("log.csv", data)
    return buffer.getvalue()


@pytest.fixture(autouse=True, params=["plain", "compact"])
def columns_in_memory(request, monkeypatch):
    """Large files keep their text as dictionaries. Here small ones do too."""
    if request.param == "compact":
        monkeypatch.setattr(compact, "_is_repetitive", lambda cells: cells.type == pa.string())


@pytest.fixture
def frame():
    return pd.read_csv(io.StringIO(CLEAN))


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_log(tmp_path, way):
    assert_is_the_log(read_log(saved(tmp_path, SAVED[way])))


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zip", zipped),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_files_are_read_whole_or_refused(tmp_path, suffix, pack):
    packed = pack(CLEAN.encode())
    assert_is_the_log(read_log(saved(tmp_path, packed, f"log.csv.{suffix}")))
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_log(saved(tmp_path, packed[:-12], f"cut.csv.{suffix}"))


def test_parquet_json_and_tables_in_memory(tmp_path, frame):
    frame.astype({"action": "category"}).to_parquet(tmp_path / "log.parquet")
    frame.to_json(tmp_path / "log.jsonl.gz", orient="records", lines=True)
    frame.to_json(tmp_path / "log.json", orient="records")
    frame.to_parquet(tmp_path / "partitioned", partition_cols=["episode"])
    tables = [frame, frame.set_index(["episode", "step"]), pa.table(frame)]
    for source in [*tmp_path.iterdir(), *tables]:
        assert_is_the_log(pickle.loads(pickle.dumps(open_log(source))).read())
    assert open_log(frame).fingerprint != open_log(frame.assign(reward=1.0)).fingerprint


def test_a_folder_is_one_log_in_the_order_of_its_numbers(tmp_path, frame):
    for day, step in ((2, 1), (10, 2)):
        frame[frame.step == step].drop(columns="step").to_csv(tmp_path / f"day-{day}.csv")
    saved(tmp_path, "About", "README.md")
    log = read_log(tmp_path)
    assert_is_the_log(log)
    assert "README.md" in " ".join(log.notes)

    frame.to_csv(tmp_path / "day-11.csv")
    with pytest.raises(InputError, match=r"day-11\.csv has the column 'step'"):
        read_log(tmp_path)
    frame.to_parquet(tmp_path / "all.parquet")
    with pytest.raises(InputError, match="different formats"):
        read_log(tmp_path)


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("separator", ",;")
def test_files_that_differ_in_their_decimal_mark_are_never_misread(tmp_path, order, separator):
    def read(reward):
        point, comma = (f"{name}.csv" for name in order)
        saved(tmp_path, "action,reward,probability\n0,1.5,0.5\n".replace(",", separator), point)
        saved(tmp_path, f"action;reward;probability\n1;{reward};0,5\n", comma)
        return sorted(read_log(tmp_path).rewards.tolist())

    assert read("1.200,5") == [1.5, 1200.5]
    with pytest.raises(InputError, match="differ in their decimal mark"):
        read("1.200")


def test_a_file_of_whole_numbers_says_nothing_of_the_decimal_mark(tmp_path):
    saved(tmp_path, "action,reward\n0,1.125\n1,2.5\n", "a.csv")
    saved(tmp_path, "action;reward\n" + "0;1\n" * 600, "b.csv")
    assert read_log(tmp_path).rewards.sum() == 603.625
    saved(tmp_path, "action;reward\n" + "0;1\n" * 600 + "0;1.200\n", "b.csv")
    with pytest.raises(InputError, match="differ in their decimal mark"):
        read_log(tmp_path)


def test_odd_names_stay_text(tmp_path, frame):
    name = 'it\'s "pay"); DROP TABLE x; --'
    frame = frame.rename(columns={"reward": name})
    frame.to_csv(tmp_path / "o'clock [1]*.csv")
    frame.to_json(tmp_path / "o'clock [1]*.jsonl", orient="records", lines=True)
    for file in tmp_path.iterdir():
        assert_is_the_log(read_log(file, {"reward": name}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("reward", "pay"), "no 'reward' column. Name it with --column reward=NAME"),
        (CLEAN.replace("observation", "state"), "--column observation=NAME"),
        (CLEAN.replace("probability", "Reward").replace("reward", "REWARD"), "2 columns named"),
        (CLEAN.replace("-2", ""), "row 3, column 'reward': the cell is empty.*--missing reward="),
        (CLEAN.replace("-2", "N/A"), "row 3, column 'reward': the cell is empty"),
        (
            f"Title\n\n{SAVED['empty rows']}".replace("-2", "x"),
            "row 8, column 'reward': 'x' is not",
        ),
        (CLEAN.replace("-2", "inf"), "row 3, column 'reward': 'inf' is not a finite"),
        (CLEAN.replace("-2,0.25", "-2,0"), r"row 3, column 'probability': '0' is not in \(0, 1\]"),
        (CLEAN.replace("-2,0.25", "-2,1.5"), "row 3, column 'probability': '1.5' is not in"),
        (CLEAN.replace(",0.25,", ",-1.4,").replace("0.75", "-0.3"), "log_probability=probability"),
        (
            CLEAN.replace("u2,2", "u2,1"),
            "row 5, column 'step': step '1' of episode 'u2' is repeated",
        ),
        (CLEAN.replace("0.75,false", "0.75,true"), "row 4, column 'terminated': the episode ends"),
        (CLEAN.replace("-2", "-2,5"), "row 3 has more cells than the header"),
        (CLEAN.replace("high", '"high'), "quote that is not closed"),
        (CLEAN.replace("high,send", "high,Send"), "row 3, column 'action'.*only in letter case"),
        (CLEAN.replace("high,send", "high,send."), "row 3, column 'action'.*full stop"),
        (CLEAN.replace("high,send", "high,\uff53end"), "row 3, column 'action'.*width"),
        (CLEAN + "Total\n", "row 6, column 'step': the cell is empty"),
        (f"{HEADER},remark\n{ROWS[0]},\n,,,,,,,see below\n", "row 3, column 'episode'"),
        (f"{ROWS[0]}\n{CLEAN}", "rows of data above its header"),
        ('action,reward\n0,"1,200"\n1,3\n', "row 2, column 'reward'.*thousands separator"),
        ("action;reward\n0;1.200\n1;3\n", "row 2, column 'reward'.*thousands separator"),
        (with_steps("01/02/2024", "02/01/2024"), "day or the month first"),
        (with_steps("24-01-31", "24-02-01"), "day or the year first"),
        (with_steps("23-12-01", "24-01-01"), "day or the year first"),
        (with_steps("31.01.2024 9:00 EDT", "31.01.2024 8:30 EST"), "abbreviation E[DS]T"),
        (with_steps("2024-03-31 00:30:00 GMT", "2024-03-31 02:30:00 BST"), "abbreviation BST"),
        (
            with_steps("2024-03-31 0:30 Asia/Tokyo", "2024-03-31 2:30 IST"),
            "abbreviation IST",
        ),
        (with_steps("Mon 9:00", "Tue 8:00"), "row 2.*not a number or a time"),
        (with_steps("31.01.2024", "32.01.2024"), "row 3.*'32.01.2024' is not a number or a time"),
        ("action;reward\n" + "0;0,5\n" * 600 + "1;0.5\n1;1.234\n", "row 603.*thousands separator"),
        ("action,reward,observation.a,observation.a\n0,1,2,3\n", "2 columns named"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (HEADER, "no rows"),
        ("", "is empty"),
    ],
    ids=lambda value: "" if len(value) > 80 or isinstance(value, bytes) else value[:30],
)
def test_faults_are_refused_by_their_place(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"log\.csv.*{message}"):
        read_log(saved(tmp_path, content))


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_rows_beyond_the_readers_sample_keep_their_values(tmp_path, suffix):
    first, row, last = {
        "csv": ("action,reward\n", "1,1\n", '"a ""b""",0.5\n'),
        "jsonl": ("", '{"action": 1, "reward": 1}\n', '{"action": "a \\"b\\"", "reward": 0.5}\n'),
    }[suffix]
    log = read_log(saved(tmp_path, first + row * 50_000 + last, f"log.{suffix}"))
    assert (log.rewards[-1], log.action_labels) == (0.5, ("1", 'a "b"'))


@pytest.mark.parametrize("late", ["1,1,5", "1,1,5,5,5", '1,"1\n1,1'])
def test_a_bad_row_beyond_the_readers_sample_is_refused(tmp_path, late):
    with pytest.raises(InputError, match=r"5000[23]"):
        read_log(saved(tmp_path, "action,reward\n" + "1,1\n" * 50_000 + f"{late}\n1,1\n"))


def test_lists_of_real_numbers_survive_a_csv(tmp_path):
    seen = [np.array([0.5, -1e-9]), np.array([2.0, 30.25])]
    frame = pd.DataFrame({"observation": seen, "action": ["[0.0,0.5]", "(0.5,1.0]"], "reward": 0})
    frame.assign(probability=[[0.25, 0.75]] * 2).to_csv(tmp_path / "log.csv")
    log = read_log(tmp_path / "log.csv")
    np.testing.assert_equal(log.observations, np.array(seen, np.float32))
    assert log.distributions.tolist() == [[0.25, 0.75]]
    assert log.action_labels == ("(0.5,1.0]", "[0.0,0.5]")


def test_offers_with_commas_are_not_fractions(tmp_path):
    log = read_log(saved(tmp_path, 'action,reward,available\n0,1.250,"0,1"\n1,2,1\n0,3,0\n'))
    assert log.available.tolist() == [[True, True], [False, True], [True, False]]
    assert log.rewards.tolist() == [1.25, 2, 3]
    log = read_log(saved(tmp_path, "action;reward;available\na;1;1,0\nb;2;0,0\n"))
    assert log.available.tolist() == [[True, True], [False, True]]


def test_tables_that_differ_only_in_a_dictionary_have_different_fingerprints():
    def fingerprint(labels):
        actions = pa.DictionaryArray.from_arrays(pa.array([0, 1, 1], pa.int32()), labels)
        return open_log(pa.table({"action": actions, "reward": [0, 1, 2]})).fingerprint

    assert fingerprint(["a", "b"]) == fingerprint(["a", "b"]) != fingerprint(["b", "a"])


def test_json_faults_name_their_line(tmp_path):
    row = '{"action": 1, "reward": 1}\n'
    with pytest.raises(InputError, match="row 3, column 'reward'"):
        read_log(saved(tmp_path, f'{row}\n{{"action": 0}}\n', "log.jsonl"))
    with pytest.raises(InputError, match="not JSON Lines"):
        read_log(saved(tmp_path, row + row[:12], "log.jsonl"))


def test_a_json_key_that_first_appears_late_is_not_dropped(tmp_path):
    early = '{"action": 1, "reward": 1, "observation": {"age": 1.5}}\n'
    late = '{"action": 0, "reward": 1, "observation": {"age": 2.5, "dose": 3.5}}\n'
    with pytest.raises(InputError, match=r"observation\.dose"):
        read_log(saved(tmp_path, early * 30_000 + late, "log.jsonl"))


def test_json_keys_that_differ_only_in_letter_case_keep_their_own_values(tmp_path):
    row = '{"r": 0.5, "R": 5, "R_1": 7, "action": 1, "seen": {"x": [1.5]}}\n'
    for name in ("1.jsonl", "2.jsonl"):
        saved(tmp_path, row, name)
    log = read_log(tmp_path, {"reward": "R", "observation": "r,R_1,seen"})
    assert (log.rewards.tolist(), log.observations.tolist()) == ([5, 5], [[0.5, 7, 1.5]] * 2)
    saved(tmp_path, '{"action": 1, "reward": 1, "observation": {"x": 1, "X": 2}}', "3.jsonl")
    with pytest.raises(InputError, match="differ only in letter case"):
        read_log(tmp_path / "3.jsonl")


def test_what_is_no_log_is_refused(tmp_path):
    for name, message in (("a.parquet", "not Parquet"), ("a.xlsx", "Save it as CSV")):
        with pytest.raises(InputError, match=message):
            read_log(saved(tmp_path, b"PK\x03\x04", name))
    with pytest.raises(InputError, match="There is no log at"):
        read_log(tmp_path / "absent")


def test_a_file_that_changes_after_it_was_opened_is_refused(tmp_path):
    source = open_log(saved(tmp_path, CLEAN))
    saved(tmp_path, CLEAN + "u3,1,low,wait,0,0.75,false\n")
    with pytest.raises(InputError, match="changed"):
        source.read()


def test_too_much_text_is_refused_while_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(InputError, match="the most that a log may have"):
        read_log(saved(tmp_path, gzip.compress(CLEAN.encode() * 100), "log.csv.gz"))
