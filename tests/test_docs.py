import re
import subprocess
import sys
from pathlib import Path

import pytest

from a3c.settings.training import TrainingSettings

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("page", "last_line"), [("training.md", "1"), ("environments.md", "-10.0")]
)
def test_the_first_example_of_a_guide_runs(tmp_path, page, last_line):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (tmp_path / "example.py").write_text(example[1])
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1:] == [last_line], done.stderr


def test_every_training_setting_is_described():
    described = set(
        re.findall(r"^\| `(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    )
    assert described == set(TrainingSettings.parse({"target": "any"}).values())


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
