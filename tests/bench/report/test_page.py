import html
import json
import os
import re
import shutil
import subprocess

import matplotlib
import pytest

from bench.report.page import write_report
from bench.store.records import Failure
from tests.bench.report.factory import HOSTILE, contents, experiment, records, sliced, store, sweep

SCRIPT, MATH = HOSTILE[1:3]

# Appended to a copy of the page: it works the switch and writes down what is then visible.
PROBE = """<script>
window.addEventListener("load", () => {
  const visible = (selector) => [...document.querySelectorAll(selector)]
    .filter((element) => element.getClientRects().length);
  const look = () => ({
    text: document.querySelector("main").innerText,
    figures: visible("figure").map((figure) => figure.id),
  });
  const seen = {first: look()};
  const select = document.querySelector("select");
  for (const option of select.options) {
    option.selected = true;
    select.dispatchEvent(new Event("change", {bubbles: true}));
    seen[option.value] = look();
  }
  seen.title = document.title;
  seen.broken = [...document.images].filter((image) => !image.naturalWidth).length;
  seen.overflow = document.documentElement.scrollWidth - window.innerWidth;
  document.body.innerHTML = "<pre></pre>";
  document.querySelector("pre").textContent = JSON.stringify(seen);
});
</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    grid = [sweep([MATH], ["gcn", "ml-gcn"], 3, {"model.layers": layers}) for layers in (1, 2)]
    stored = contents(
        *grid,
        sliced(records(MATH, SCRIPT, [0.8, 0.8, 0.8]), "degree", {"3–5": [0.123] * 3}),
        failures=[Failure(experiment=experiment(MATH, "mlp"), seed=0, reason=SCRIPT)],
    )
    folder = store(tmp_path_factory.mktemp("run"), stored, with_details=True)
    with matplotlib.rc_context({"text.usetex": True}):  # a user's own settings must not matter
        return write_report(folder, figures=["all"])


def test_every_figure_is_in_the_page_and_in_two_files(page):
    names = re.findall(r'<figure id="(.*?)"', page.read_text())
    assert {name.split("-")[0] for name in names} == {
        *("seeds", "differences", "ablation", "time", "curves", "label", "similarity", "degree")
    }
    for name in names:
        assert (page.parent / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (page.parent / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_the_page_refers_to_nothing_outside(page):
    text = page.read_text()
    assert {link[:5] for link in re.findall(r'(?:src|href)="(.*?)"', text)} == {"data:"}
    assert "url(" not in text and "@import" not in text and SCRIPT not in text
    for fact in (
        "torch 2.13.0",
        "Some CPU",
        "60 / 20 / 20",
        "train.lr=0.01",
        "2026-01-02",
        "12.3 ± 0.0",
    ):
        assert fact in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser(page, tmp_path):
    copy = tmp_path / "alone.html"
    copy.write_text(page.read_text().replace("</body>", PROBE + "</body>"))
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--window-size=600,900", "--dump-dom"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    result = subprocess.run(
        ["chromium", *flags, copy.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", result.stdout)[1]))
    assert seen["first"] == seen["micro_f1"]
    for metric, score in {"micro_f1": 80, "macro_f1": 40, "macro_ap": 20}.items():
        text, figures = seen[metric]["text"], seen[metric]["figures"]
        assert re.findall(r"\d0\.0 ± 0\.0", text) == [f"{score}.0 ± 0.0"]
        assert figures[0] == "seeds-micro_f1"
        assert "label-f1" in figures and "uses test labels" not in text
    assert "uses test labels" in seen["micro_f1@topk"]["text"]
    assert SCRIPT in seen["first"]["text"] and MATH in seen["first"]["text"]
    assert seen["title"].endswith("mlgcn-bench")
    assert seen["broken"] == 0 and seen["overflow"] <= 0


def test_records_alone_suffice_and_old_figures_go(tmp_path):
    store(tmp_path, contents(records("cora", "mlp", [0.5])))
    page = write_report(tmp_path, metrics=["macro_ap"])
    (page.parent / "seeds-mine.png").touch()
    text = write_report(tmp_path, metrics=["ACCURACY"]).read_text()
    assert "No difference from MLP in Accuracy could be tested" in text
    figures = sorted(path.stem for path in page.parent.glob("*.png"))
    assert figures == ["seeds-accuracy", "seeds-mine"]
    write_report(tmp_path, figures=["time-macro_f1"])
    assert sorted(path.stem for path in page.parent.glob("*.png"))[1:] == ["time-macro_f1"]


def test_the_page_opens_with_the_findings_and_draws_only_what_says_something(tmp_path):
    low, high = [0.50, 0.60, 0.40, 0.55], [0.52, 0.621, 0.419, 0.571]
    scores = {"yeast": (low, high), "pcg": (high, low)}
    made = [
        records(d, m, own[i]) for d, own in scores.items() for i, m in enumerate(["gcn", "mlp"])
    ]
    text = write_report(store(tmp_path, contents(*made), with_details=True)).read_text()
    assert "2 are significant. Better: MLP on Yeast. Worse: MLP on PCG." in text
    assert re.findall(r'<figure id="(.*?)"', text) == ["seeds-micro_f1", "differences-micro_f1"]


def test_a_run_in_which_everything_failed(tmp_path):
    store(tmp_path, contents(failures=[Failure(experiment=experiment(), seed=0, reason="NaN")]))
    text = write_report(tmp_path).read_text()
    assert "No trial has finished" in text and "Failed: GCN on Yeast, seed 0. NaN." in text
