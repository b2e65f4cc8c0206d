"""Every metric, in the order of the tables. Imports no torch.

An entry is all that a metric needs: records, tables, selection, tuning and `rescore` read it here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.models.scoring.answers import Answers


@dataclass(frozen=True)
class Metric:
    """A score in 0 to 1.

    Attributes:
        compute: gives None where the score is undefined.
        task: `multilabel`, `multiclass` or `binary`, if it is not for every task.
        uses_true_labels: whether its decisions look at the labels of the nodes being scored.
        needs_validation: whether it takes the tuned threshold under any decision rule.
    """

    title: str
    compute: Callable[["Answers"], float | None]
    task: str | None = None
    lower_is_better: bool = False
    uses_true_labels: bool = False
    needs_validation: bool = False

    @property
    def sign(self) -> int:
        """Times this, a higher score is better."""
        return -1 if self.lower_is_better else 1

    def why_undefined(self, multilabel: bool, labels: int) -> str | None:
        """What it is about a graph that leaves it without this metric, if anything."""
        if self.task and multilabel != (self.task == "multilabel"):
            return f"is {'multilabel' if multilabel else 'multiclass'}"
        return f"has {labels} classes" if self.task == "binary" and labels != 2 else None


def _under(rule: str, mark: str = "", **details: bool) -> dict[str, Metric]:
    def f1(average: str) -> Metric:
        title = f"{average.title()}-F1@{rule}{mark}"
        return Metric(title, lambda a: a.f1(average, rule), "multilabel", **details)

    return {f"{average}_f1@{rule}": f1(average) for average in ("micro", "macro")}


METRICS = {
    "micro_f1": Metric("Micro-F1", lambda a: a.f1("micro")),
    "macro_f1": Metric("Macro-F1", lambda a: a.f1("macro")),
    "roc_auc": Metric("ROC AUC", lambda a: a.binary_auroc, "binary"),
    "accuracy": Metric("Accuracy", lambda a: a.f1("micro"), "multiclass"),
    "macro_ap": Metric("Macro-AP", lambda a: a.ranking_by_label.mean_ap),
    "macro_auroc": Metric("Macro-AUROC", lambda a: a.ranking_by_label.mean_auroc),
    **_under("0.5"),
    **_under("tuned", needs_validation=True),
    **_under("topk", "†", uses_true_labels=True),
    "micro_ap": Metric("Micro-AP", lambda a: a.pooled_ranking.mean_ap),
    "micro_auroc": Metric("Micro-AUROC", lambda a: a.pooled_ranking.mean_auroc),
    "lrap": Metric("LRAP", lambda a: a.ranking_by_node.precision),
    "ranking_loss": Metric("Ranking loss", lambda a: a.ranking_by_node.loss, lower_is_better=True),
    "hamming_loss": Metric("Hamming loss", lambda a: a.hamming_loss, lower_is_better=True),
    "subset_accuracy": Metric("Subset accuracy", lambda a: a.exactly_right.mean()),
    "micro_precision": Metric("Micro-precision", lambda a: a.counts.pooled.precision),
    "micro_recall": Metric("Micro-recall", lambda a: a.counts.pooled.recall),
    "macro_precision": Metric("Macro-precision", lambda a: a.macro(a.counts.precision)),
    "macro_recall": Metric("Macro-recall", lambda a: a.macro(a.counts.recall)),
}
# What may choose an epoch or a candidate.
OBJECTIVES = [name for name, metric in METRICS.items() if not metric.uses_true_labels]
