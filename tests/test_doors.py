"""What users' programs rely on: commands, documented imports and fingerprints."""

import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from bench.cli import app
from bench.datamodules import load_graph
from bench.datamodules.settings import DataSettings

ROOT = Path(__file__).parents[1]
REQUEST = "datasets models config set results data-dir"
HARDWARE = "devices workers threads memory time-limit executor ray-address"
VIEW = "results datasets models names published baseline metrics"
OPTIONS = {
    "run": f"{REQUEST} {HARDWARE} ranks pack-size seeds strict dry-run save-weights shard wandb "
    "wandb-project wandb-entity wandb-tags",
    "predict": f"{REQUEST} devices workers threads ranks memory output save-model load-model nodes "
    "node-embeddings label-embeddings seed seeds",
    "tune": f"{REQUEST} {HARDWARE} ranks pack-size trials seeds objective space output prune",
    "verify": f"{HARDWARE} results datasets models seeds all tolerance data-dir",
    "table": f"{VIEW} format layout by split best-on-val no-deviations caption label standalone",
    "report": f"{VIEW} figure-width",
    "check": "config set",
    "inspect": "json set data-dir",
    "fetch": "datasets strict json data-dir",
    "merge": "results",
    "archive": "output replace",
    "rescore": "results metrics data-dir",
}
IMPORTS = {
    "bench": "run load predict BenchError Results",
    "bench.datamodules": "GraphDataModule NodeBatch load_graph",
    "bench.models": "NodeClassifier Output Term GCN PartlyMLGCN MLGCN MLP SAGE GAT Cheb APPNP "
    "GCNII Prior LabelPropagation DeepWalk Fusion Planetoid GRAND MultiFix CorGCN",
    "bench.models.layers": "Linear GraphConvolution Dropout ReluDropout Normalization Streams "
    "receptive_field own_features as_dense glorot transform plus_bias gather_rows SparseOperator",
    "bench.models.settings": "GCNSettings LayerSettings",
    "bench.models.catalog": "DeepWalkSettings",
    "bench.models.baselines.walks": "random_walks ENDED",
    "bench.models.baselines.embedding_cache": "cached_embedding",
    "bench.models.baselines.polynomial": "normalized_adjacency",
    "bench.report.tables": "render_table",
    "bench.store.folder": "ResultsFolder",
}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_command_keeps_its_options(name):
    parameters = typer.main.get_command(app).commands[name].params
    found = {option.removeprefix("--") for parameter in parameters for option in parameter.opts}
    assert found >= set(OPTIONS[name].split())


@pytest.mark.parametrize("module", IMPORTS)
def test_the_documented_names_import(module):
    for name in IMPORTS[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}") is not None


def test_a_graph_keeps_its_fingerprint():
    """Stored trials are found by it. `test_published.py` covers the real datasets."""
    unweighted = DataSettings(weighted=False)
    assert load_graph(ROOT / "examples/graph", unweighted).fingerprint == "bb39c509193bd858"
    assert load_graph("synthetic").fingerprint == "e649063edac45b57"


def test_planning_imports_no_torch(tmp_path):
    plan = "bench.run('synthetic', 'all', dry_run=True, devices='cpu')"
    code = f"import sys, bench; {plan}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
