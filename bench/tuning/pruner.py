"""Optuna's percentile rule: which candidates stop early, judged on their first seed.

The scores to reach are fixed before a candidate trains, from the stored trials alone. So no worker
asks another, and a restart changes nothing.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from bench.models.metrics import METRICS
from bench.models.settings import TrainSettings
from bench.plan.packs import Floors
from bench.store.folder import Trial
from bench.tuning.sampler import quiet
from bench.tuning.storage import StudyTrial

SHARES = 0.25, 0.5  # of the first seed's epochs; an earlier check loses the slow learners
LAST = len(SHARES)  # the check after those, of the first seed's final score
UNPRUNED = 3  # candidates that must have finished before any is pruned
PERCENTILE = 25  # to go on, a candidate must be in the best quarter of those that finished
RULE = {"percentile": PERCENTILE, "shares": list(SHARES), "unpruned": UNPRUNED}  # in a study's key
CURVES = {"micro_f1": "val/micro_f1", "macro_f1": "val/macro_f1", "accuracy": "val/micro_f1"}
GRID = 10**5  # curves are rounded to five places


@dataclass(frozen=True)
class Checks:
    """What one candidate's first seed must reach.

    Attributes:
        epochs: by check, the validation at which it is made. The last check is not among them.
        bars: by check, the lowest merit that goes on.
    """

    objective: str
    epochs: dict[int, int]
    bars: dict[int, float]

    @property
    def floors(self) -> Floors:
        """The bars by which a worker stops. Checks that fall on one epoch must all be passed."""
        rising = sorted((self.bars.get(check, 0.0), epoch) for check, epoch in self.epochs.items())
        return {CURVES[self.objective]: {epoch: bar for bar, epoch in rising}} if rising else {}

    def judge(self, first: Trial) -> tuple[dict[int, float], bool]:
        """The score at each check that was made, and whether the last of them was failed."""
        scores = {}
        if first.details and (curve := first.details.curves.get(CURVES.get(self.objective, ""))):
            for check, epoch in self.epochs.items():  # after patience ran out, the best stands
                if seen := curve.values[: bisect_left(curve.epochs, epoch + 1)]:
                    scores[check] = max(seen)
        scores[LAST] = round(first.record.scores["val"][self.objective], 5)
        for check, score in scores.items():
            if round(METRICS[self.objective].merit(score), 5) < self.bars.get(check, 0.0):
                return {made: scores[made] for made in scores if made <= check}, True
        return scores, False


def moment(check: int) -> str:
    return "after its first seed" if check == LAST else f"at {SHARES[check]:.0%} of its first seed"


def plan_checks(
    earlier: Sequence[StudyTrial], recipe: TrainSettings, objective: str, seeds: int
) -> Checks:
    """A check waits for the next validation, and is left out where it could save nothing."""
    interval = recipe.validation_interval
    due = [math.ceil(share * recipe.epochs / interval) * interval for share in SHARES]
    epochs = {c: epoch for c, epoch in enumerate(due) if epoch < recipe.epochs}
    epochs = epochs if objective in CURVES else {}
    return Checks(objective, epochs, _bars(earlier, [*epochs, LAST] if seeds > 1 else [*epochs]))


def _bars(earlier: Sequence[StudyTrial], checks: list[int]) -> dict[int, float]:
    import optuna
    from optuna.trial import create_trial

    pruner = optuna.pruners.PercentilePruner(PERCENTILE, UNPRUNED, n_min_trials=UNPRUNED)
    with quiet(optuna):
        study = optuna.create_study(direction="maximize", pruner=pruner)
        for trial in earlier:
            if trial.score is not None:
                study.add_trial(create_trial(value=trial.score, intermediate_values=trial.checks))

        def lowest_kept(check: int) -> float:
            """Optuna answers for one score at a time, and does not tell its bar."""

            def is_kept(score: int) -> bool:
                trial = create_trial(value=0, intermediate_values={check: score / GRID})
                return not pruner.prune(study, trial)

            return bisect_left(range(GRID + 1), True, key=is_kept) / GRID

        return {check: bar for check in checks if (bar := lowest_kept(check))}
