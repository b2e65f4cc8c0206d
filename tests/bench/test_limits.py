"""Input past a limit is refused at once, by name."""

import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.plan.config import read_yaml
from tests.bench.execute.harness import ROOT, TINY_RUN, command

ALIASES = "a0: &a0 [x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10)
)
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}\n" for n in range(1, 10)
)
CHAIN = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 1200))
YAML = {
    "aliases": (ALIASES, "line 7: its aliases make it longer"),
    "merges": (MERGES, "its aliases make it longer"),
    "brackets": ("a: " + "[" * 5000 + "]" * 5000, "line 1: it nests over 50"),
    "depth by aliases": (CHAIN, "nests over 50"),
    "holds itself": ("a: &a [*a]", "nests over 50"),
    "long": ("#" * 1_000_001, "longer than 1,000,000"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(ROOT / "examples/graph", tmp_path / "g")


def refusal(*arguments):
    done = command(*arguments)
    assert done.returncode == 2 and len(done.stderr) < 1000
    return done.stderr


@pytest.mark.parametrize("case", YAML)
@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("mine.yaml", ["run", "--config", "mine.yaml"]),
        ("mine.yaml", ["tune", "--space", "mine.yaml"]),
        ("g/dataset.yaml", ["inspect", "g"]),
    ],
)
def test_yaml_that_would_explode(tmp_path, case, file, arguments):
    text, message = YAML[case]
    (tmp_path / file).write_text(text)
    said = refusal(*arguments)
    assert file in said and message in said


@given(st.integers(1, 45))
def test_aliases_and_nesting_within_the_limits_are_read(tmp_path_factory, depth):
    path = tmp_path_factory.mktemp("yaml") / "mine.yaml"
    path.write_text(f"a: &a {{x: {'[' * depth}{']' * depth}}}\nb: {{<<: *a}}\nc: *a")
    document = read_yaml(path)
    assert (
        document["a"] == document["b"] == document["c"] and str(document["a"]).count("[") == depth
    )


def test_a_long_chain_of_configs(tmp_path):
    for number in range(60):
        (tmp_path / f"{number}.yaml").write_text(f"extends: {number + 1}.yaml")
    assert "extends more than 50 files" in refusal("run", "--config", "0.yaml")


MANY = ",".join(map(str, range(1, 41)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seeds", 10**7], "--seeds is a count of 1 or more, and at most 100,000"),
        (["--seeds", 10**5, "--set", "model.hidden=1,2"], "limit of 500,000 trials"),
        (["--workers", 10**7], "--workers takes at most"),
        (["--threads", 10**400], "--threads takes at most"),
        (["--set", "model.layers=1000000000"], "model.layers=1000000000: Input should be less"),
        (["--set", f"model.hidden={10**400}"], "less than or equal to 1000000"),
        (["--set", f"model.negatives={10**400}"], "less than or equal"),
        (["--set", f"train.epochs={10**400}"], "less than or equal"),
        (["--set", "model.hidden=1000000", "model.layers=3"], "GB are free"),
        (["--models", "cheb", "--set", "model.order=1000000000"], "less than or equal"),
        (["--models", "appnp", "--set", "model.steps=1000000000"], "less than or equal"),
        (["--models", "gat", "--set", "model.output_heads=1000000000"], "less than or equal"),
        (
            ["--set", *(f"model.{n}={MANY}" for n in ("layers", "hidden", "negatives"))],
            "a grid of 64,000",
        ),
        (["--set", "model.hidden=" + "[" * 5000], "nests over 50"),
        (
            [
                "--models",
                "torch_geometric.nn.models:GCN",
                "--set",
                "model.hidden_channels=4",
                "model.num_layers=1000000000",
            ],
            "limit of 1,000 layers",
        ),
    ],
    ids=range(15),
)
def test_huge_numbers(options, message):
    assert message in refusal(*TINY_RUN, "--dry-run", *options)


def test_huge_numbers_of_other_commands(tmp_path):
    (tmp_path / "mine.yaml").write_text("seeds: 10000000")
    assert "at most 100,000" in refusal("run", "--config", "mine.yaml")
    assert "at most 100,000" in refusal("tune", "--seeds", 10**7)
    assert "--seed takes" in refusal(
        "predict", "--datasets", "g", "--output", "p.csv", "--seed", 2**70
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_names_that_are_not_utf8(tmp_path, folder):
    odd = folder.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    shutil.copy(ROOT / "examples/model.py", odd)
    for options in (["--datasets", odd], ["--models", f"{odd}/model.py:Sage"]):
        assert r"caf\xe9" in (said := refusal("run", *options)) and "not UTF-8. Rename it" in said
    shutil.copytree(ROOT / "tests/fixtures/results-v1", odd / "results")
    line = [sys.executable, "-m", "bench", "archive", odd / "results", "--output", odd / "kept"]
    strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    assert subprocess.run(line, env=strict, capture_output=True).returncode == 0
