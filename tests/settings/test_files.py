import pytest

from a3c.errors import InputError
from a3c.settings.files import parse_assignments, read_settings, settings_text
from a3c.storage import Location

CLEAN = "algo: a3c\nlearning_rate: 0.0001\nsteps: 10\nrecord: true\nenv:\n  Size: 2\n"
VALUES = {"algo": "a3c", "learning_rate": 1e-4, "steps": 10, "record": True, "env": {"Size": 2}}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


def read(folder, content):
    (folder / "s.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_settings(Location.of(folder / "s.yaml"))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.encode("utf-16"),
        f"# Title\n---\n{CLEAN}---\n",
        CLEAN.replace("0.0001", "1e-4"),
        CLEAN.replace("0.0001", "0,0001"),
        CLEAN.replace("10", "010"),
        CLEAN.replace("true", "TRUE").replace("algo: a3c", "ALGO: A3C"),
        CLEAN.replace("learning_rate", "Learning Rate"),
    ],
    ids=range(8),
)
def test_every_way_of_saving_gives_the_same_settings(tmp_path, content):
    assert read(tmp_path, content) == VALUES


def test_the_arguments_of_a_users_class_keep_their_case(tmp_path):
    assert read(tmp_path, "algo: mine.py:Mine\nK: 3\n") == {"algo": "mine.py:Mine", "K": 3}


def test_what_is_written_is_read_back(tmp_path):
    texts = ["1e5", "0,5", "089", "1:30", "no", "2024-01-01", "é"]
    values = {"labels": texts, "numbers": [1e-9, 10**20, -0.5, float("inf")]}
    assert read(tmp_path, settings_text(values)) == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "steps: 20\n", "line 7.*'steps' is set twice"),
        (CLEAN + "Steps: 20\n", "sets 'steps' twice"),
        ("My settings\n" + CLEAN, "line 2.*title"),
        (CLEAN.replace("  ", "\t"), "line 6.*indent with spaces"),
        (f"{CLEAN}---\n{CLEAN}", "2 YAML documents"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: é".encode("cp1252"), "not UTF-8"),
        ("a: " + "[" * 2000, "nested"),
        ("a: &a [*a]", "nested"),
        (BOMB, "expands"),
        ("", "key: value"),
    ],
    ids=range(11),
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_assignments():
    parsed = parse_assignments(["rate=3e-4", "hidden=[0,64]", "env.Map=4x4", "sizes=64,64"])
    assert parsed == {"rate": 3e-4, "hidden": [0, 64], "env.Map": "4x4", "sizes": "64,64"}
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_assignments(["rate"])
