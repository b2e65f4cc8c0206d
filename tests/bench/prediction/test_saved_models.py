"""--save-model and --load-model."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from torch_geometric.data import Data

import bench
from tests.bench.execute.harness import ROOT, command, quick_command
from tests.bench.prediction.tables import P, fixed_split, loaded, made_up, read, trained, write

FIXTURES = ROOT / "tests/fixtures"
KEPT = FIXTURES / "saved-models-v1"
EXAMPLE = ROOT / "examples/labels.py"


@pytest.fixture(scope="module")
def saved_gcn(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("saved"))
        write("g", made_up())
        trained("data.features=standard split.kind=random --models gcn --save-model kept")
    return folder / "kept"


@pytest.fixture
def kept(saved_gcn):
    """A GCN of the 60 nodes, and nothing else of its training."""
    return Path(shutil.copy(saved_gcn, "kept"))


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    about = json.loads(members["model.json"])
    change(about)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(about)}).items():
            archive.writestr(name, content)


def test_a_grown_graph_gets_the_gcn_of_the_textbook(kept):
    old, new = made_up()["features"], made_up(80)
    given = new["features"].assign(shoe=np.arange(80) % 7).replace({"Lund": "Oslo"})
    given.loc[70, "wage"] = np.nan
    write(
        "new", new, labels=None, features=given[["node", "wage", "shoe", "town", "height", "age"]]
    )
    said = loaded("new")
    assert "'shoe'" in said and "'town=Oslo'" in said and "Taking 60 nodes" in said
    assert {path.name for path in Path().iterdir()} == {"kept", "new", "out.csv"}

    arrays = np.load(kept)
    names = json.loads(arrays["model.json"])["feature_names"]
    then, x = (
        pd.get_dummies(own, prefix_sep="=").reindex(columns=names, fill_value=0).astype(float)
        for own in (old, given)
    )
    x = ((x.fillna(then.mean()) - then.mean()) / then.std(ddof=0)).to_numpy()
    a = np.eye(80)
    a[new["edges"].source, new["edges"].target] = a[new["edges"].target, new["edges"].source] = 1
    a /= np.sqrt(np.outer(a.sum(0), a.sum(0)))
    for layer in range(2):
        weight, bias = (arrays[f"member-0/convs.{layer}.{name}"][0] for name in ("weight", "bias"))
        x = a @ (x.clip(min=0) if layer else x) @ weight + bias
    table = read()
    np.testing.assert_allclose(table.filter(like="p_"), expit(x), atol=1e-5)
    assert set(table.split[60:]) == {"new"} and "new" not in set(table.split[:60])
    assert set(table.true) == {""}


@pytest.mark.parametrize(
    "options",
    [
        "data.features=standard decision.rule=tuned --models ml-gcn --seeds 2",
        "data.features=standard split.inductive=true train.batch_size=16 --models sage",
        "data.direction=along --models label-propagation",
        "model.dimensions=4 --models fusion",
        "model.eigenvectors=0 --models trees",
    ],
)
def test_its_own_graph_gets_the_same_file(options):
    tables = made_up()
    tables["features"].loc[::7, "age"] = np.nan
    write("g", tables, split=fixed_split())
    trained(f"{options} --save-model kept --output plain.csv")
    loaded("g")
    assert Path("out.csv").read_text() == Path("plain.csv").read_text()


@pytest.mark.parametrize("model", ["label-propagation", "fusion --set model.dimensions=4"])
def test_saved_labels_reach_the_model_on_the_same_nodes_only(model):
    write("g", made_up())
    trained(f"--models {model} --save-model kept --output plain.csv")
    grown = made_up(61)
    write("grown", grown)
    loaded("grown")
    table, plain = read(), read("plain.csv")
    assert list(table.split[:60]) == list(plain.split)
    assert (table[P][:60] - plain[P]).abs().mean(axis=None) < 0.02

    write("grown", grown, labels=grown["labels"].assign(labels=["law", "zoo", "art|zoo"] * 19))
    assert "predicts none: 'zoo'" in loaded("grown")
    assert read()[P].equals(table[P]) and list(read().true[:3]) == ["law", "zoo", "art;zoo"]

    assert "relies on the known labels" in loaded("grown", "--nodes new")
    assert set(read().split) == {"new"}
    write("same-edges", grown, features=made_up(61, seed=1)["features"])
    assert "only 0 of them have the same features" in loaded("same-edges")
    loaded("same-edges", "--nodes same")
    assert list(read().split) == list(table.split)

    other = made_up(seed=1)
    write("other", other, labels=None)
    assert "Taking all nodes for new: 60 ids recur" in loaded("other")
    reused = read()
    ids = {"edges": ["source", "target"], "features": ["node"]}
    write("other", {n: other[n].assign(**(other[n][own] + 500)) for n, own in ids.items()})
    assert "none has an id from training" in loaded("other")
    assert read()[P].equals(reused[P]) and set(reused.split) == {"new"}


def test_a_gcns_file_holds_no_labels_ids_or_path():
    tables = made_up()
    ids = {"edges": ["source", "target"], "features": ["node"], "labels": ["node"]}
    write("g", {n: t.assign(**("patient" + t[ids[n]].astype(str))) for n, t in tables.items()})
    trained("--models gcn --save-model kept")
    files = dict(np.load("kept"))
    content = b"".join(own if isinstance(own, bytes) else own.tobytes() for own in files.values())
    assert b"patient" not in content and str(Path.cwd()).encode() not in content
    assert files["nodes/labels"].size == 0


def test_gaps_do_not_make_old_nodes_new_and_other_ids_do():
    def with_gaps(nodes, offset=0):
        tables = made_up(nodes)
        tables["features"].loc[tables["features"].node % 4 > 0, "age"] = np.nan
        ids = {"edges": ["source", "target"], "features": ["node"], "labels": ["node"]}
        return {name: own.assign(**(own[ids[name]] + offset)) for name, own in tables.items()}

    write("g", with_gaps(60))
    trained("--models gcn --save-model kept")
    write("grown", with_gaps(61))
    assert "Taking 60 nodes" in loaded("grown")
    write("renamed", with_gaps(60, 1000))
    assert "All nodes are new" in loaded("renamed")


def test_the_default_model_labels_unrelated_nodes_without_fusion():
    write("g", made_up())
    trained("model.rounds=5 --save-model kept --output plain.csv")
    assert "no edge to an old one" not in loaded("g")
    assert Path("out.csv").read_text() == Path("plain.csv").read_text()
    write("other", made_up(seed=1), labels=None)
    said = loaded("other", "--nodes new")
    assert "60 new nodes have no edge to an old one, and are labelled by" in said
    before, arrays = read(), dict(np.load("kept"))
    members = json.loads(arrays["model.json"])["members"]
    fusion = [i for i, own in enumerate(members) if own["experiment"]["model"] == "fusion"]
    assert fusion and not any(name.endswith("/table") for name in arrays)
    assert "those of ml-gcn" in loaded("g", "--label-embeddings vectors.csv")
    for place in fusion:
        arrays[f"member-{place}/prior"] += 5
    with zipfile.ZipFile("kept", "w") as archive:
        archive.writestr("model.json", arrays.pop("model.json"))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, array)
    loaded("other", "--nodes new")
    assert read().equals(before)
    loaded("g")
    assert not read().equals(read("plain.csv"))


def test_missing_features_are_named(kept):
    tables = made_up()
    features = tables["features"].rename(columns={"height": "Height_cm", "town": "city"})
    write("new", tables, features=features)
    said = loaded("new", status=2)
    assert "'height', 'town'" in said and "'Height_cm' for 'height'" in said
    write("bare", tables, features=None)
    assert "has no features" in loaded("bare", status=2)


def test_from_python_unnamed_features_match_by_count(kept):
    tables = made_up()
    write("g", tables)
    loaded("g")
    x = pd.get_dummies(tables["features"].drop(columns="node")).to_numpy(np.float32)
    data = Data(torch.tensor(x), torch.tensor(tables["edges"].to_numpy().T))
    bench.predict(data, output="python.csv", load_model=kept)
    assert read("python.csv")[P].equals(read()[P])
    data.x = data.x[:, 1:]
    with pytest.raises(bench.BenchError, match="has 5 features, and the model needs 6"):
        bench.predict(data, output="python.csv", load_model=kept)


def test_idle_options_and_overwriting_are_refused(kept):
    write("g", made_up())
    for option in (
        "--seed 0",
        "--seeds 2",
        "--set a=1",
        "--results r",
        "--models gcn",
        "--workers 2",
    ):
        assert option.split()[0] in loaded("g", option, status=2)
    before = kept.rename("kept.csv").read_bytes()
    assert "not write over" in loaded("g", "--node-embeddings kept.csv", 2, "kept.csv")
    assert "part of the dataset" in loaded("g", "--node-embeddings g/nodes.csv", 2, "kept.csv")
    Path("alias").symlink_to("g/edges.csv")
    assert "not write over" in trained("--save-model alias", 2)
    assert "no other graph" in trained("data.features=none --models gcn --save-model m", 2)
    assert Path("kept.csv").read_bytes() == before and not Path("results").exists()


def test_files_that_are_no_usable_model_are_explained(kept):
    whole = kept.read_bytes()
    for content, message in [
        (whole[:900], "damaged"),
        (whole[:-3000] + bytes(8) + whole[-2992:], "damaged"),
        (b"node,label", "no saved model"),
        (next(FIXTURES.rglob("*.pt")).read_bytes(), "no saved model"),
    ]:
        kept.write_bytes(content)
        assert message in loaded("synthetic", status=2)
    Path("named.py").write_text("open('imported', 'w')")
    for change, message in [
        (lambda about: about.update(format_version=3), "format version 3"),
        (lambda about: about.update(members=about["members"] * 2), "damaged"),
        (
            lambda about: about["members"][0]["experiment"].update(model_source="named.py:f"),
            "release lacks",
        ),
    ]:
        kept.write_bytes(whole)
        rewrite(kept, change)
        assert message in loaded("synthetic", status=2)
    assert not Path("imported").exists()


def test_a_users_code_is_named_again_and_their_loss_is_not_needed():
    write("g", made_up())
    shutil.copy(EXAMPLE, "net.py")
    Path("loss.py").write_text("def square(logits, y): return (logits - y).square().mean()")
    options = "train.loss=loss.py:square train.label_masking=0.5 --models net.py:LabelSage"
    trained(f"{options} --save-model kept --output plain.csv")
    assert "Add --models" in loaded("g", status=2)
    Path("loss.py").unlink()
    moved, models = Path("net.py").rename("moved.py"), "--models moved.py:LabelSage"
    assert "changed" not in loaded("g", models)
    assert Path("out.csv").read_text() == Path("plain.csv").read_text()
    write("other", made_up(seed=1), labels=None)
    moved.write_text(moved.read_text() + "# a remark")
    assert "has changed since" in loaded("other", models)
    moved.write_text(moved.read_text().replace("hidden, 2,", "hidden, 3,"))
    assert "do not fit" in loaded("g", models, status=2)


def test_a_model_whose_state_is_not_all_of_it_is_not_saved():
    write("g", made_up())
    code = "from bench.models.gcn import GCN\nclass Net(GCN):\n    shift = 0\n"
    code += "    def before_training(self, batch): self.shift = 1\n"
    code += "    def forward(self, batch):\n        found = super().forward(batch)\n"
    Path("net.py").write_text(f"{code}        return found._replace(logits=found[0] + self.shift)")
    assert "They lack shift" in trained("--models net.py:Net --save-model kept", 1)
    assert not Path("kept").exists()


def test_weights_of_the_first_release_can_be_kept():
    shutil.copytree(FIXTURES / "results-v1", "old")
    options = "--config", FIXTURES / "results-v1.yaml", "--results", "old", "--save-model", "kept"
    options += "--models", "gcn", "--set", "split.kind=random"
    done = quick_command("predict", "--datasets", "synthetic", *options, "--output", "plain.csv")
    assert "Using the saved weights" in done.stderr
    loaded("synthetic")
    assert Path("out.csv").read_text() == Path("plain.csv").read_text()


@pytest.mark.parametrize("name", ["ml-gcn", "fusion"])
def test_models_of_format_1_predict_as_they_did(name):
    model, graph = KEPT / f"{name}.model", KEPT / "grown"
    done = command("predict", "--load-model", model, "--datasets", graph, "--output", "out.csv")
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    pd.testing.assert_frame_equal(read(), read(KEPT / f"{name}.csv"), atol=1e-4)
