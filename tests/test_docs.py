"""The manual's commands run, and its links and settings are true."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from bench.plan.config import load_config
from bench.plan.request import Request
from bench.tuning.search import searching
from tests.bench.execute.harness import command
from tests.jobs import plan_jobs

ROOT = Path(__file__).parents[1]
MANUAL = {page.stem: page for page in sorted((ROOT / "docs").rglob("*.md"))}
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *MANUAL.values()]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    return FENCED.findall(MANUAL[page].read_text(encoding="utf-8"))


def prose(path):
    return FENCED.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.usefixtures("beside_the_examples", "in_threads")
@pytest.mark.parametrize(
    "page", [page for page in MANUAL if "bash" in dict(blocks(page)) and page != "paper"]
)
def test_a_pages_commands_run(page):
    text = "".join(code for kind, code in blocks(page) if kind == "bash").replace("\\\n", "")
    assert text
    for words in (shlex.split(line, comments=True) for line in text.splitlines()):
        assert words[:3] == ["python", "-m", "bench"]
        is_idle = words[3] in ("inspect", "check", "rescore", "table") or "--load-model" in words
        one_thread = [] if is_idle else ["--workers", 1]  # two would share this process's globals
        done = command(*words[3:], *one_thread)
        assert done.returncode == 0, f"{words}\n{done.stderr}"


@pytest.mark.usefixtures("beside_the_examples", "in_threads")
def test_the_manuals_python_runs(monkeypatch):
    monkeypatch.setattr("bench.execute.devices.usable_cores", lambda: 1)
    monkeypatch.setattr("bench.execute.devices.find_gpus", lambda asked: "this is a test")
    scripts = [code for page in MANUAL for kind, code in blocks(page) if kind == "python"]
    assert len(scripts) > 3
    for script in scripts:
        exec(script, {"__name__": "__main__"})


def test_the_example_config_resolves(tmp_path):
    (tmp_path / "example.yaml").write_text(dict(blocks("configuration"))["yaml"])
    (job,) = plan_jobs("synthetic", "gcn", config=load_config(tmp_path / "example.yaml"))
    assert job.experiment.flat_settings["train.weight_decay"] == 1e-5


def test_the_example_search_is_planned(tmp_path):
    (tmp_path / "search.yaml").write_text(dict(blocks("tuning"))["yaml"])
    plan = searching(Request.read("synthetic", None, tmp_path / "search.yaml")).plan()
    assert [len(search.candidates) for search in plan.searches] == [24, 24]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in prose(PAGES[0])] == []
