import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from bench.datamodules import GraphDataModule
from bench.errors import BenchError
from bench.models.catalog import resolve_model
from bench.plan.config import load_config
from bench.plan.recipes import recipes_for
from bench.training.fit import build
from tests.graphs import random_graph
from tests.jobs import logits_of, named, plan_jobs, train

EXAMPLES = Path(__file__).parents[2] / "examples"
SAGE = f"{EXAMPLES}/model.py:Sage"
GRAPH = random_graph(features="dense")
SHORT = {"train.epochs": 8}
TEMPLATE = """
import torch
class Net(torch.nn.Linear):
    def forward(self, {arguments}):
        return {result}
def make({signature}):
    return {made}
"""


def write_model(folder, **changes):
    parts = {"arguments": "x, edge_index", "result": "super().forward(x)"}
    parts |= {"signature": "a, b, widths=(1, 2), rate=0", "made": "Net(a, b)"}
    (folder / "net.py").write_text(TEMPLATE.format(**parts | changes))
    return f"{folder}/net.py:make"


def test_a_plain_module_trains_as_in_a_plain_loop():
    settings = SHORT | {"train.select": "last", "model.hidden": 9}
    (trial,) = train(GRAPH, SAGE, settings, seeds=[3])
    (job,) = plan_jobs(GRAPH, SAGE, settings)

    data = GraphDataModule(GRAPH, seeds=[3]).data
    torch.manual_seed(3)
    module = job.spec.load_target()(23, 5, hidden=9)
    optimizer = torch.optim.Adam(module.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(8):
        optimizer.zero_grad()
        logits = module(data.x, data.edge_index)[0][data.train_mask]
        torch.nn.BCEWithLogitsLoss()(logits, data.y[data.train_mask]).backward()
        optimizer.step()
    expected = module.eval()(data.x, data.edge_index)[0][data.test_mask].detach()
    np.testing.assert_allclose(logits_of(trial), expected, atol=1e-4)


def test_ml_gcns_losses_wrap_an_encoder():
    (plain,) = train(GRAPH, SAGE, SHORT)
    (wrapped,) = train(GRAPH, f"ml-gcn+{SAGE}", SHORT)
    (off,) = train(GRAPH, f"partly-ml-gcn+{SAGE}", SHORT | {"model.lambda_node": 0})
    assert wrapped.record.experiment.model == "ml-gcn+model:Sage"
    assert {"train/loss_node", "train/loss_label"} < wrapped.details.curves.keys()
    assert logits_of(off).tolist() == logits_of(plain).tolist() != logits_of(wrapped).tolist()
    built_in = (logits_of(train(GRAPH, name, SHORT)[0]) for name in ("ml-gcn", "ml-gcn+gcn"))
    np.testing.assert_array_equal(*built_in)


def test_a_subclass_adds_a_loss():
    calm = f"{EXAMPLES}/extra_loss.py:CalmGCN"
    off, on = (train(GRAPH, calm, SHORT | {"model.calm": weight})[0] for weight in (0, 10))
    np.testing.assert_array_equal(logits_of(off), logits_of(train(GRAPH, "gcn", SHORT)[0]))
    assert abs(logits_of(on)).mean() < abs(logits_of(off)).mean()
    assert "train/loss_calm" in on.details.curves


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"signature": "a"}, "in_channels and out_channels"),
        ({"signature": "a, b, depth"}, "--set model.depth=VALUE"),
        ({"signature": "a b"}, "Cannot import.*SyntaxError"),
        ({"made": "None"}, "must return a torch.nn.Module, not NoneType"),
        ({"made": "1 / 0"}, r"ZeroDivisionError.*net\.py, line 7"),
        ({"made": "Net(a, b + 1)"}, r"\(60, 5\), but returned \(60, 6\)"),
        ({"made": "Net(a, b).requires_grad_(False)"}, "no parameters"),
        ({"arguments": "x"}, r"module\(x, edge_index\)"),
        ({"result": "super().forward(x).log_softmax(1)"}, "raw logits"),
        ({"result": "super().forward(x).softmax(1)"}, "raw logits"),
        ({"result": "{}"}, "but returned dict"),
    ],
)
def test_a_wrong_model_is_explained_before_training(tmp_path, changes, message):
    with pytest.raises(BenchError, match=message):
        plan_jobs(GRAPH, write_model(tmp_path, **changes))


def test_wrong_names_and_missing_hidden_vectors_are_explained(tmp_path):
    source = write_model(tmp_path)
    for wrong, message in {
        f"ml-gcn+{source}": r"\(logits, hidden\)",
        f"{source}r": "It defines: Net, make",
        f"{tmp_path}/net.py": "Name the function",
        f"{tmp_path}/other.py:make": "no file",
        "no.such.module:make": "Cannot import",
        "mlgcn": "Did you mean 'ml-gcn'",
    }.items():
        with pytest.raises(BenchError, match=message):
            plan_jobs(GRAPH, wrong)


def test_a_factorys_settings_come_from_the_config(tmp_path):
    jobs = plan_jobs(GRAPH, write_model(tmp_path), ["model.widths=[4,8]", "model.rate=0.5,1"])
    settings = [job.experiment.settings["model"] for job in jobs]
    assert settings == [{"widths": [4, 8], "rate": 0.5}, {"widths": [4, 8], "rate": 1}]


def test_editing_the_file_or_what_it_imports_makes_a_new_experiment(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = write_model(tmp_path)
    with (tmp_path / "net.py").open("a") as file:
        file.write("import own_layers\n")
    (tmp_path / "own_layers.py").write_text("WIDTH = 1\n")
    first = resolve_model(source)
    assert resolve_model(source).revision == first.revision
    (tmp_path / "own_layers.py").write_text("WIDTH = 2\n")
    second = resolve_model(source)
    write_model(tmp_path, made="Net(a, b, False)")
    assert len({first.revision, second.revision, resolve_model(source).revision}) == 3
    with pytest.raises(BenchError, match="edited during the run"):
        first.check_unchanged()


def test_closures_and_partials_differ_by_what_they_hold():
    sage = resolve_model(SAGE).load_target()

    def closure(width):
        return lambda a, b: sage(a, b, width)

    factories = closure(4), closure(5), partial(sage, hidden=4), partial(sage, hidden=5)
    assert len({plan_jobs(GRAPH, f)[0].experiment.key for f in factories}) == 4


def built(source, settings=None, graph=GRAPH):
    return build(plan_jobs(graph, source, settings)[0], [0])[0]


def test_pygs_own_model_classes_work_and_their_first_layer_is_whole():
    settings = ["model.hidden_channels=7", "model.num_layers=2", "model.aggr=max"]
    settings += ["train.decay_on=first_layer"]
    model = built("torch_geometric.nn.models:GraphSAGE", settings)
    first, last = model.module.convs
    assert (first.out_channels, last.out_channels, first.aggr) == (7, 5, "max")
    assert set(model.parameter_groups()[0]["params"]) == set(first.parameters())


def test_defaults_reach_the_factory_untouched(tmp_path):
    signature = "a, b, fan={1: 4}, clip=float('inf'), shape=(1, 2)"
    made = "Net(a, b) if (fan[1], clip > 1e300, shape) == (4, True, (1, 2)) else None"
    assert built(write_model(tmp_path, signature=signature, made=made)).module.out_features == 5


def test_a_model_may_hold_a_vector_for_each_node(tmp_path):
    source = write_model(tmp_path, result="self.weight.T")
    assert built(source, graph=random_graph(features=None)).module.weight.shape == (5, 60)


def test_recipes_come_by_inheritance_and_never_by_name():
    layers = load_config("default").layers
    sage, calm, gcn = (
        recipes_for(layers, named("cora"), resolve_model(source))[0].model.model_dump()
        for source in (SAGE, f"{EXAMPLES}/extra_loss.py:CalmGCN", "gcn")
    )
    assert sage["hidden"] == 32
    assert calm == gcn | {"calm": 0.01}
