import pytest

import bench
from bench.errors import BenchError
from bench.tracking.options import Tracking


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wandb": "onlin"}, "Did you mean 'online'"),
        ({"wandb": "offline", "wandb_project": "a/b"}, "--wandb-project"),
        ({"wandb": "offline", "wandb_entity": "x" * 129}, "--wandb-entity"),
        ({"wandb": "offline", "wandb_tags": ["x" * 65]}, "--wandb-tags"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(BenchError, match=message):
        bench.run("synthetic", "gcn", results=tmp_path / "results", **options)
    assert not list(tmp_path.iterdir())


def test_options_win_over_the_environment(monkeypatch):
    for name, value in {"PROJECT": "p", "ENTITY": "e", "TAGS": "a, b"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    assert Tracking.parse("Offline") == Tracking("offline", "p", "e", ("a", "b"))
    given = Tracking.parse("online", "q", "f", ["c,d", "c"])
    assert given == Tracking("online", "q", "f", ("c", "d"))


def test_a_project_without_a_mode_is_pointed_out(warnings):
    assert Tracking.parse("off", "paper") == Tracking()
    assert "--wandb online" in warnings[0]
