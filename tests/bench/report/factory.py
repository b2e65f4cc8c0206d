"""Made-up records for testing tables and reports."""

import hashlib
import json
import math
import random

from bench.models.settings import TrainSettings
from bench.report.comparison import compare
from bench.store.folder import Contents, ResultsFolder, Trial
from bench.store.records import Asked, Command, Curve, Details, Experiment, Record, Search, Slice

SINGLE_LABEL = {"cora", "citeseer", "pubmed", "cora-linqs"}
HOSTILE = [
    "=cmd|' /C calc'!A0",
    "<script>document.title='broken'</script>",
    r"$\frac{a$ 50% #1 & _x^ ~{",
    "[a](b) **c** `d` | e",
    "*Zürich Łódź façade ệ 图 😀",
    "two\nlines\r\x1b[31m",
    "../../up",
]


def experiment(dataset="yeast", model="gcn", changes=None, **fields):
    single = dataset in SINGLE_LABEL
    published = {"kind": "published", "train": None, "val": None, "test": None}
    settings = {
        "data": {"features": "raw"},
        "split": published if single else published | {"kind": "random", "train": 0.6, "val": 0.2},
        "model": {"layers": 2, "hidden": 16},
        "train": TrainSettings(select="last").model_dump(),
        "decision": {"rule": "argmax" if single else "0.5"},
    }
    for key, value in (changes or {}).items():
        section, name = key.split(".")
        settings.setdefault(section, {})[name] = value
    fields = {
        "dataset": dataset,
        "model": model,
        "task": "multiclass" if single else "multilabel",
        "dataset_source": dataset,
        "model_source": model,
        "fingerprint": hashlib.sha256(dataset.encode()).hexdigest()[:16],
        "revision": "1",
        "settings": settings,
    } | fields
    return Experiment(
        **{"key": hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:12]} | fields
    )


def record(experiment, seed, score, **fields):
    test = {"micro_f1": score, "macro_f1": score / 2, "macro_ap": score / 4, "macro_auroc": score}
    if experiment.task == "multiclass":
        test["accuracy"] = score
    else:
        for rule in ("0.5", "tuned", "topk"):
            test |= {f"micro_f1@{rule}": score, f"macro_f1@{rule}": score / 2}
    split = experiment.settings["split"]
    usual = {
        "split_digest": "fixed" if split["kind"] == "published" else f"{split['train']}-{seed}",
        "split_sizes": {"train": 60, "val": 20, "test": 20},
        "scores": {"val": {metric: 1 - value for metric, value in test.items()}, "test": test},
        "threshold": None,
        "labels_left_out": {"val": 0, "test": 0},
        "epochs": 200,
        "selected_epoch": 200,
        "seconds": 2.0,
        "device": "cpu",
        "device_name": "Some CPU",
        "threads": 1,
        "pack_size": 10,
        "libraries": {"torch": "2.13.0"},
        "code_version": "0.1.0",
        "created": "2026-01-02T03:04:05+00:00",
    }
    return Record(experiment=experiment, seed=seed, **usual | fields)


def records(dataset, model, scores, changes=None, **fields):
    """A record for each score, with seeds from 0."""
    shared = experiment(dataset, model, changes)
    return [record(shared, seed, score, **fields) for seed, score in enumerate(scores)]


def sliced(made, by, parts):
    """The records with slices. `parts` has each slice's micro-F1 by seed; None leaves it out."""

    def slices(seed):
        return tuple(
            Slice(by=by, name=name, size=10 + seed, scores={"micro_f1": x, "macro_f1": x / 2})
            for name, scores in parts.items()
            if (x := scores[seed]) is not None
        )

    return [r.model_copy(update={"slices": r.slices + slices(r.seed)}) for r in made]


def contents(*groups, failures=(), omissions=()):
    everything = [record for group in groups for record in group]
    return Contents.joined(Contents(everything, list(failures), list(omissions)))


def sweep(datasets, models, seeds=10, changes=None):
    """Noisy scores that rise by a point from each model to the next."""
    made = []
    for dataset in datasets:
        for place, model in enumerate(models):
            noise = random.Random(f"{dataset} {model} {changes}")
            level = random.Random(dataset).uniform(0.3, 0.7) + place / 100
            scores = [level + noise.gauss(0, 0.01) for _ in range(seeds)]
            made += records(dataset, model, scores, changes, seconds=noise.uniform(0.3, 30))
    return made


def details(record, labels=6):
    noise = random.Random(f"{record.experiment.key} {record.seed}")
    epochs = list(range(1, 201, 10))
    terms = ["train/loss", "train/loss_fit", "val/loss"]
    embeds = "ml-gcn" in record.experiment.model
    terms += ["train/loss_node", "train/loss_label"] if embeds else []
    curves = {
        term: Curve(epochs=epochs, values=[math.exp(-e / 80) + noise.random() / 9 for e in epochs])
        for term in terms
    }
    curves["val/micro_f1"] = Curve(epochs=epochs, values=[e / 300 for e in epochs])
    pairs = [[1 / (1 + abs(i - j)) for j in range(labels)] for i in range(labels)]
    return Details(
        curves=curves,
        label_names=[*HOSTILE, *(f"label {i}" for i in range(labels))][-labels - 3 : -3],
        label_counts=[60 // (i + 1) for i in range(labels)],
        label_f1=[noise.random() / (i + 1) for i in range(labels)],
        compared_labels=list(range(labels)),
        label_similarity=pairs if embeds else None,
        label_cooccurrence=[[round(9 * x) for x in line] for line in pairs] if embeds else None,
    )


def store(folder, stored, with_details=False):
    results = ResultsFolder(folder)
    for record in stored.records:
        results.add(Trial(record, details(record) if with_details else None))
    for failure in stored.failures:
        results.add_failure(failure)
    for omission in stored.omissions:
        results.add_omission(omission)
    return folder


def rows_of(made):
    return compare(contents(made), superseded=True).rows


def cells(stored, metric="micro_f1", **options):
    """By the name of each row."""
    comparison = compare(stored, [metric], **options)
    return {comparison.rows[own.row].name: own for own in comparison.cells.itertuples()}


def searched(dataset, model, val, test, losses=None, settings=None):
    """A search with these scores, each candidates × seeds."""
    points = ({"train.lr": (1 + i) / 100} | (settings or {}) for i in range(len(val)))
    made = [experiment(dataset, model, point) for point in points]
    trials = [
        record(
            own,
            seed,
            0,
            scores={"val": {"micro_f1": val[i][seed]}, "test": {"micro_f1": test[i][seed]}},
            val_loss=losses and losses[i][seed],
        )
        for i, own in enumerate(made)
        for seed in range(len(val[0]))
    ]
    identities = [own.identity for own in made]
    space = {"train.lr": {"low": 0.01, "high": 1}}
    search = Search(candidates=identities, space=space, objective="micro_f1", seeds=len(val[0]))
    asked = dict.fromkeys(identities, Asked(code={}, is_candidate=True))
    return Contents(trials, manifest=[Command(time="2026", experiments=asked, searches=[search])])
