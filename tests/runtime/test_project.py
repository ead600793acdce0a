"""What is sent to a cluster, as judged in a fresh process that has imported the user's code."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from a3c.api.outputs import new_folder

SCRIPT = """
import json, sys
from ray._private.runtime_env.packaging import _zip_files
from a3c import user_code
from a3c.runtime import project

project.MAX_BYTES = 1000
user_code.load(sys.argv[1])
found = project.find_project()
if found.folder:
    _zip_files(str(found.folder), found.left_out, sys.argv[2], include_gitignore=True)
print(json.dumps(found.runtime_env()))
"""


@pytest.fixture
def home(tmp_path):
    for name, text in {
        "code/env.py": "import helpers\nclass Env: pass",
        "code/helpers/__init__.py": "",
        "code/helpers/map.txt": "",
        "code/requirements.txt": "coins",
        "code/.env": "SECRET=1",
        "code/.gitignore": "ignored.bin",
        "code/ignored.bin": "0" * 2000,
        "code/old [1]/run.json": "0" * 2000,
        "code/python/pyvenv.cfg": "0" * 2000,
        "elsewhere/notes.txt": "",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def sent(home, folder, target):
    done = subprocess.run(
        [sys.executable, "-P", "-c", SCRIPT, target, home / "sent.zip"],
        cwd=home / folder,
        env=os.environ | {"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize(
    ("folder", "target"),
    [("code", "env:Env"), ("elsewhere", "../code/env.py:Env"), (".", "code/env.py:Env")],
)
def test_the_codes_folder_is_sent_without_secrets_or_outputs(home, folder, target):
    found, _ = sent(home, folder, target)
    assert found["working_dir"] == str(home / "code")
    assert found["pip"] == str(home / "code/requirements.txt")
    assert "py_modules" not in found
    files = {name for name in zipfile.ZipFile(home / "sent.zip").namelist() if name[-1] != "/"}
    assert files == {"env.py", "helpers/__init__.py", "helpers/map.txt", "requirements.txt"}


def test_of_a_folder_that_is_too_large_only_the_imported_packages_are_sent(home):
    (home / "code/video.mp4").write_text("0" * 2000)
    found, messages = sent(home, "code", "env.py:Env")
    assert "working_dir" not in found
    assert found["py_modules"] == [str(home / "code/helpers")]
    assert ".rayignore" in messages


def test_the_home_folder_is_never_sent(home):
    (home / "mine.py").write_text("class Env: pass")
    found, _ = sent(home, ".", "mine:Env")
    assert "working_dir" not in found
    assert found["py_modules"] == [str(home / "mine.py")]


def test_a_jobs_output_outlives_its_copy_of_the_folder(tmp_path, monkeypatch):
    (copy := tmp_path / "runtime_resources/working_dir_files/package").mkdir(parents=True)
    monkeypatch.chdir(copy)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert new_folder("runs", "cartpole").parent.uri == str(tmp_path / "home/runs")
