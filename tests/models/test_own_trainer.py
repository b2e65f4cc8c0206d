import pytest
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import ModelCheckpoint

from bench.datamodules import GraphDataModule
from bench.errors import BenchError
from bench.models import GCN, MLGCN, PartlyMLGCN
from tests.graphs import random_graph

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")


@pytest.mark.parametrize("kind", [GCN, PartlyMLGCN, MLGCN])
@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_a_checkpoint_reloads_and_resumes(kind, task, tmp_path):
    data = GraphDataModule(random_graph(task=task), seeds=[0, 1])
    model = kind.for_data(data, hidden=5, decision={"rule": "tuned"})
    best = ModelCheckpoint(monitor="val/loss")
    options = {"default_root_dir": tmp_path, "accelerator": "cpu", "enable_progress_bar": False}
    trainer = Trainer(max_epochs=6, callbacks=[best], **options)
    trainer.fit(model, data)
    (scores,) = trainer.test(datamodule=data, ckpt_path="best", verbose=False)
    assert 0 < scores["test/micro_f1"] <= 1

    reloaded = kind.load_from_checkpoint(best.best_model_path, weights_only=True)
    assert trainer.test(reloaded, data, verbose=False) == [scores]
    probabilities = [trainer.predict(each, data)[0] for each in (model, reloaded)]
    assert probabilities[0].shape == (2, 60, 5)
    assert torch.equal(*probabilities)
    later = Trainer(max_epochs=8, **options)
    later.fit(reloaded, data, ckpt_path=best.best_model_path)
    assert later.global_step == 8


def test_a_batch_holds_its_own_phases_labels_only():
    data = GraphDataModule(random_graph())
    for phase in ("train", "val", "test"):
        batch, mask = next(iter(getattr(data, f"{phase}_dataloader")())), data.data[f"{phase}_mask"]
        assert torch.equal(batch.y[0].float(), data.data.y[mask])
        assert not any(
            held is data.graph or held is data.graph.labels for held in vars(batch.inputs).values()
        )
    assert not data.batch("all").labels


@pytest.mark.parametrize("features", ["dense", "sparse"])
def test_feature_scaling_equals_scikit_learns(features):
    from sklearn.preprocessing import normalize, scale

    graph = random_graph(features=features)
    raw = GraphDataModule(graph, data={"features": "raw"}).data.x.double().numpy()
    for name, expected in {"row": normalize(raw, "l1"), "standard": scale(raw)}.items():
        x = GraphDataModule(graph, data={"features": name}).data.x
        torch.testing.assert_close(x, torch.tensor(expected).float())


def test_clipping_that_would_couple_the_seeds_is_refused():
    data = GraphDataModule(random_graph(), seeds=[0, 1])
    trainer = Trainer(max_epochs=1, devices=1, barebones=True, gradient_clip_val=1.0)
    with pytest.raises(BenchError, match="couple the seeds"):
        trainer.fit(GCN.for_data(data), data)
