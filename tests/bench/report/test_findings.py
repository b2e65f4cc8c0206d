from bench.report.page.findings import findings
from bench.report.statistics.comparison import compare
from tests.bench.report.factory import contents, records

LOW, HIGH = [0.50, 0.60, 0.40, 0.55], [0.52, 0.621, 0.419, 0.571]
NOISY = [0.53, 0.58, 0.41, 0.54]


def said(*groups):
    return findings(compare(contents(*groups), baseline="gcn"), "micro_f1")


def test_each_verdict_is_named():
    assert said(
        *(records(dataset, "gcn", LOW) for dataset in ("cora", "yeast", "movie")),
        records("cora", "ml-gcn", LOW),
        records("yeast", "ml-gcn", HIGH),
        records("movie", "ml-gcn", NOISY),
        records("pcg", "gcn", HIGH),
        records("pcg", "ml-gcn", LOW),
        records("yeast", "mlp", NOISY),
    ) == [
        "On Micro-F1, 2 of 4 differences from GCN are significant "
        "(paired t-test, Holm's correction, p < 0.05).",
        "ML-GCN is better than GCN on Yeast (+2.02 points), and worse on PCG (−2.02 points); "
        "1 other difference is not significant.",
        "No difference is significant for MLP.",
        "Not tested (identical scores): ML-GCN on Cora.",
        "ML-GCN has the best mean rank across 4 datasets (1.38 of 2); "
        "the critical-difference diagram tests the ranks.",
    ]


def test_no_claim_without_a_test():
    assert said(records("yeast", "gcn", LOW), records("yeast", "mlp", HIGH[:2])) == [
        "On Micro-F1, no difference from GCN could be tested.",
        "Not tested (too few seeds): MLP on Yeast.",
    ]
    assert said(records("yeast", "gcn", LOW)) == [
        "No other model has a Micro-F1 score to compare with GCN."
    ]


def test_a_lower_loss_is_better_and_a_cost_is_not_tested():
    def losses(model, values):
        scores = [{"test": {"hamming_loss": value}} for value in values]
        made = records("yeast", model, values)
        return [r.model_copy(update={"scores": own}) for r, own in zip(made, scores, strict=True)]

    stored = contents(losses("gcn", HIGH), losses("mlp", LOW))
    comparison = compare(stored, ["hamming_loss", "seconds"], baseline="gcn")
    assert findings(comparison, "hamming_loss")[1:] == [
        "Lower is better for Hamming loss.",
        "MLP is better than GCN on Yeast (−2.02 points).",
    ]
    assert "neither tested nor ranked" in findings(comparison, "seconds")[0]
