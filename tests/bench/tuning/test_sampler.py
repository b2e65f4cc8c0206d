import math
import statistics

from bench.tuning.dimensions import Choice, Range
from bench.tuning.sampler import RANDOM_TRIALS, suggest
from bench.tuning.storage import StudyTrial

RATE = Range(1e-5, 1.0, log=True)


def search(dimensions, score, count):
    trials = [StudyTrial(number=0, values=dict.fromkeys(dimensions, "outside"), score=0.0)]
    while len(trials) <= count:
        values = suggest(dimensions, trials)
        trials.append(StudyTrial(number=len(trials), values=values, score=score(values)))
    return [trial.values for trial in trials[1:]]


def test_the_search_follows_the_scores():
    def later_exponents(peak):
        tried = search({"lr": RATE}, lambda v: 1 - abs(math.log10(v["lr"]) - peak) / 9, 20)
        return statistics.median(math.log10(values["lr"]) for values in tried[RANDOM_TRIALS:])

    assert abs(later_exponents(-4) + 4) < 0.5 and abs(later_exponents(-1) + 1) < 0.5


def test_every_kind_of_value_stays_in_its_dimension_even_when_trials_fail():
    dimensions = {
        "whole": Range(2, 10, step=4),
        "stepped": Range(0.0, 0.8, step=0.1),
        "rate": RATE,
        "choice": Choice([None, [8, 8], "row"]),
    }
    for values in search(dimensions, lambda v: v["stepped"] if v["choice"] else None, 14):
        assert values["whole"] in (2, 6, 10) and type(values["whole"]) is int
        assert values["stepped"] in [step / 10 for step in range(9)]
        assert 1e-5 <= values["rate"] <= 1 and values["choice"] in (None, [8, 8], "row")


def test_models_try_the_same_random_values_of_shared_settings():
    plain = search({"lr": RATE}, lambda values: 0.5, RANDOM_TRIALS)
    wider = search({"lambda": RATE, "lr": RATE}, lambda values: 0.1, RANDOM_TRIALS)
    assert [v["lr"] for v in plain] == [v["lr"] for v in wider] != [v["lambda"] for v in wider]


def test_a_small_space_is_covered_before_anything_repeats():
    tried = search({"a": Choice([1, 2]), "b": Choice([1, 2])}, lambda values: 0.5, 5)
    assert len({tuple(values.values()) for values in tried[:4]}) == 4
