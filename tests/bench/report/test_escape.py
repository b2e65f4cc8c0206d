import html

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bench.report.escape import csv_text, latex_text, markdown_text, one_line

PUNCTUATED = st.text(alphabet=r"ab1 _*`[]()<>&|\~$#!+-=.;:" + "\n", min_size=1, max_size=12)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1"])
def test_a_formula_stays_text(text):
    assert csv_text(text) == "'" + text


@pytest.mark.parametrize("text", ["", "ml-gcn", "micro_f1@topk", "a=b"])
def test_other_cells_are_left_alone(text):
    assert csv_text(text) == text


@given(PUNCTUATED)
@example("1. a")
@example("<b>a</b> &amp; __a__ a_b_c ~~a~~ ![a](b)")
def test_a_markdown_reader_gives_the_text_back(text):
    reader = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    expected = html.escape(one_line(text).strip())
    assert f"<td>{expected}</td>" in reader.render(f"| h |\n| - |\n| {markdown_text(text)} |")
    assert f"<li>{expected}</li>" in reader.render(f"- {markdown_text(text)}")


@given(st.text())
def test_latex_is_one_line_of_ascii(text):
    assert latex_text(text).isascii() and latex_text(text).isprintable()


def test_latex_keeps_accents_and_names_what_it_cannot_set():
    assert latex_text("Zürich 图 a--b") == r"Z\"{u}rich (U+56FE) a-{}-b"


def test_greek_letters_are_set_in_latex():
    assert latex_text("\N{MICRO SIGN}m λΩ") == r"$\mu$m $\lambda$$\Omega$"
