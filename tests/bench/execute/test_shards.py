import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BenchError
from bench.plan.packs import Shard
from tests.bench.execute.harness import TINY_RUN, command, quick_command, scores


@given(st.integers(0, 2**64), st.integers(1, 40), st.integers(1, 50), st.sampled_from([0, 1]))
def test_shards_are_even_and_cover_each_seed_once(key, seeds, count, first):
    shards = [Shard.parse(f"{index}/{count}") for index in range(first, first + count)]
    parts = [shard.seeds(f"{key:016x}", seeds) for shard in shards]
    assert sorted(seed for part in parts for seed in part) == list(range(seeds))
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


def test_the_cut_follows_from_the_experiment_alone():
    parts = [Shard.parse(f"{index}/3").seeds("00000000000000ff", 10) for index in (1, 2, 3)]
    assert parts == [[4, 5, 6], [7, 8, 9], [0, 1, 2, 3]]


@pytest.mark.parametrize("text", ["3/2", "0/0", "1", "-1/2", "/4", "a/b", "1/2/3"])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(BenchError, match="--shard takes I/N"):
        Shard.parse(text)


def test_merged_shards_give_the_table_of_one_run(tmp_path):
    run = [*TINY_RUN, "--models", "gcn", "ml-gcn", "--seeds", 4, "--results"]
    whole = quick_command(*run, tmp_path / "whole")
    parts = [tmp_path / f"part-{index}" for index in (1, 2, 3)]
    for index, part in enumerate(parts, 1):
        assert quick_command(*run, part, "--shard", f"{index}/3").returncode == 0
    assert sum(len(scores(part)) for part in parts) == 8
    merged = command("merge", *parts, "--results", tmp_path / "merged")
    assert (merged.returncode, merged.stdout) == (0, whole.stdout)
    assert scores(tmp_path / "merged") == scores(tmp_path / "whole")
