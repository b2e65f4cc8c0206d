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
        return write_report(folder)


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
    for metric, name, score, drawn in [
        ("micro_f1", "Micro-F1", "80.0 ± 0.0", "micro_f1"),
        ("macro_f1", "Macro-F1", "40.0 ± 0.0", "macro_f1"),
        ("macro_ap", "Macro-AP", "20.0 ± 0.0", "micro_f1"),
    ]:
        text, figures = seen[metric]["text"], seen[metric]["figures"]
        assert re.findall(r"On (\S+), .* from GCN", text) == [name]
        assert re.findall(r"\d0\.0 ± 0\.0", text) == [score]
        assert [figure for figure in figures if figure.startswith("seeds")] == [f"seeds-{drawn}"]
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
    assert "No other model" in text and "their figures are left out" in text
    figures = sorted(path.stem for path in page.parent.glob("*.png"))
    assert figures == ["seeds-accuracy", "seeds-mine", "time-accuracy"]


def test_a_run_in_which_everything_failed(tmp_path):
    store(tmp_path, contents(failures=[Failure(experiment=experiment(), seed=0, reason="NaN")]))
    text = write_report(tmp_path).read_text()
    assert "No trial has finished" in text and "Failed: GCN on Yeast, seed 0: NaN." in text
