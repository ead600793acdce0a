"""The manual's examples run, and its reference pages match the code."""

import dataclasses
import inspect
import re
import shlex
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import a3c
from a3c.api.launch import TrainResult
from a3c.cli import COMMANDS, app
from a3c.settings.algorithms import ALGORITHM_SETTINGS
from a3c.settings.evaluation import LogSettings, ReplaySettings
from a3c.settings.files import parse_assignments
from a3c.settings.other_libraries import THEIR_NAMES
from a3c.settings.training import TrainingSettings

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return PAGES[page].read_text()


def section(page, title):
    return text_of(page).partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def names_in(text):
    return re.findall(r"`([\w/]+)`", text)


def commands_in(block):
    """The arguments of each a3c command, also of one that Docker or Ray is told to run."""
    calls = re.findall(r"(?:^|\s)a3c ((?!a3c )[a-z]+ [^&|\n]*)", block.replace("\\\n", ""))
    return [shlex.split(re.sub(r'"\$\S+', "", call), comments=True) for call in calls]


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("first-run.md", r"Reached the target.*stayed up for \d\d\d steps"),
        ("training.md", r"after 30,\d+ steps"),
        ("policies.md", r"Mean return 50\.00.*Push right.*\[1 0\]"),
        ("environments.md", r"Reached the target.*\n-10\.0\n"),
        ("own-algorithm.md", r"mean return \d+.*AWR"),
        ("dashboard.md", r"return [45]\d\d.*return \d\d\.\d .*return \d\d\.\d "),
        ("moving.md", r"Return [3-5]\d\d"),
    ],
    ids=lambda value: value if value in PAGES else "",
)
def test_a_guide_can_be_followed(page, printed, run_cli, capsys, tmp_path, monkeypatch):
    """In an empty folder. A block that begins with a file's name is saved, and the others run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    output, namespace = "", {}
    for language, block in BLOCK.findall(text_of(page)):
        if file := re.match(r"# (\w+\.\w+)\n", block):
            Path(file[1]).write_text(block)
        elif language == "python" and not block.startswith(("# Stable-Baselines3", "# RLlib")):
            exec(block, namespace)
            output += capsys.readouterr().out
        elif language == "sh":
            for arguments in commands_in(block):
                status, out, err = run_cli(*arguments)
                assert status == 0, err
                output += out
    assert re.search(printed, output, re.DOTALL), output


def test_the_tutorial_runs_without_ray_and_lands(tmp_path):
    pytest.importorskip("Box2D")
    blocks = [block for _, block in BLOCK.findall(text_of("tutorial.md"))]
    check = "import sys\nassert result.reached_target\nassert 'ray' not in sys.modules"
    (tmp_path / "tutorial.py").write_text("\n".join([*blocks, check]))
    done = subprocess.run([sys.executable, "tutorial.py"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    drawn = sorted(image.name for image in tmp_path.glob("*.png"))
    assert drawn == sorted(image.name for image in ROOT.glob("docs/images/tutorial-*.png"))


def test_every_command_on_every_page_parses():
    blocks = [found for page in PAGES for found in BLOCK.findall(text_of(page))]
    calls = [call for kind, block in blocks if kind in ("sh", "") for call in commands_in(block)]
    assert {call[0] for call in calls} == COMMANDS.keys()
    for call in calls:
        app().parse_args(call, exit_on_error=False)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"\]\(.*?\)|[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text_of(page))
    ):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_exactly_a_commands_options(command):
    described = section("commands.md", command)
    options = {argument.name for argument in app()[command].assemble_argument_collection()}
    options = {option for option in options if re.fullmatch(r"--[\w-]+", option)}
    assert set(re.findall(r"`(--[\w-]+)", described)) == options
    shared = re.findall(r"--[\w-]+", re.search(r"^Shared: .*", described, re.MULTILINE)[0])
    assert set(shared) <= set(re.findall(r"--[\w-]+", section("commands.md", "Shared options")))

    parameters = {*inspect.signature(getattr(a3c, command)).parameters, "json"}
    if command == "evaluate":
        parameters |= {*LogSettings.model_fields, *ReplaySettings.model_fields}
    renamed = {"--set", "--from", "--column", "--learner", "--method", "--seeds"}
    assert {option[2:].replace("-", "_") for option in options - renamed} <= parameters


def keys_of(kind):
    """Of a result, at any depth."""
    if not dataclasses.is_dataclass(kind):
        return {key for part in typing.get_args(kind) for key in keys_of(part)}
    fields = typing.get_type_hints(kind, localns={"TrainResult": TrainResult})
    return set(fields).union(*map(keys_of, fields.values()))


@pytest.mark.parametrize(
    ("function", "sections"),
    [(command, [command]) for command in COMMANDS if command != "resume"]
    + [("resume", ["train"]), ("train_seeds", ["train", "compare"])],
)
def test_the_reference_has_every_json_key(function, sections):
    returned = inspect.signature(getattr(a3c, function)).return_annotation
    keys = keys_of(TrainResult if returned == "TrainResult" else returned)
    assert keys
    assert keys <= {name for title in sections for name in names_in(section("commands.md", title))}


def defaults_by_algorithm():
    return {
        algo: TrainingSettings.parse({"target": "any", "algo": algo}).values() | {"algo": "a3c"}
        for algo in ALGORITHM_SETTINGS
    }


def test_every_training_setting_is_described_with_its_default():
    defaults, described = defaults_by_algorithm(), set()
    row = r"^\| `(\w+)` \|(?: ([a-z][^|`]*) \|)? `?([^|`]*)`? \|"
    for key, owners, shown in re.findall(row, text_of("settings.md"), re.MULTILINE):
        for algo in owners.split(", ") if owners else ["a3c"]:
            stated = parse_assignments([f"{key}={shown}"])
            assert not shown or stated == {key: defaults[algo][key]}
        described |= {(algo, key) for algo in (owners.split(", ") if owners else defaults)}
    assert {(algo, key) for algo in defaults for key in defaults[algo]} <= described


def test_other_libraries_names_are_those_that_refusals_know():
    rows = re.findall(r"^\| `(\w+)` \|([^|]*\|[^|]*)", section("moving.md", "Settings"), re.M)
    settings = set().union(*defaults_by_algorithm().values())
    assert {ours for ours, _ in rows} <= settings
    theirs = {ours: set(names_in(cells)) - settings for ours, cells in rows}
    assert {ours: names for ours, names in theirs.items() if names} == {
        ours: set(names) for ours, names in THEIR_NAMES.items()
    }


def test_every_curve_is_described(tmp_path):
    written = {"eval/mean_reward"}
    for algo in ALGORITHM_SETTINGS:
        target = "Pendulum-v1" if algo in ("ddpg", "td3", "sac", "d4pg") else "CartPole-v1"
        options = {"workers": 0, "seed": 0, "steps": 1100, "settings": {"environments": 2}}
        a3c.train(target, algo=algo, out=tmp_path / algo, **options)
        written |= {*EventAccumulator(f"{tmp_path}/{algo}/tensorboard").Reload().Tags()["scalars"]}
    assert {
        name for name in names_in(section("dashboard.md", "The curves")) if "/" in name
    } == written
