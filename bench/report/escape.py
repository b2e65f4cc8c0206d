"""Keeping users' text as text in a terminal, CSV, Markdown and LaTeX."""

import re
import unicodedata
from itertools import pairwise

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # After a row's closing \\, a bare [ or * would be read as its argument.
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    "‘": "`",
    "’": "'",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\rightarrow$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "°": r"$^\circ$",
    "²": "$^2$",
    "\N{MICRO SIGN}": r"$\mu$",
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].title().replace('Lamda', 'Lambda')}$"
        for letter in "ΓΔΘΛΞΠΣΦΨΩ"
    },
    **{
        letter: f"\\{command}{{}}"
        for letter, command in zip(
            "ßæÆœŒøØłŁı", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"], strict=True
        )
    },
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def one_line(text: str) -> str:
    """`text` without line breaks, terminal codes or other invisible characters."""
    return "".join(c if c.isprintable() else " " for c in text)


def csv_text(text: str) -> str:
    """`text` as a CSV cell that no spreadsheet takes for a formula. Not meant for numbers."""
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky else text


def markdown_text(text: str) -> str:
    """`text` for a Markdown cell, paragraph or list item."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text).strip())
    # At the start, these would open a list or draw a rule.
    text = re.sub(r"^[-+](?!\d)", r"\\\g<0>", text)
    text = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_text(text: str) -> str:
    """`text` in ASCII that pdflatex sets without any package."""
    characters = unicodedata.normalize("NFC", one_line(text))
    pieces = [_latex_character(character) for character in characters]
    for position, pair in enumerate(pairwise(characters)):
        if pair in {("-", "-"), ("'", "'")}:  # they would join into a dash or a quotation mark
            pieces[position] += "{}"
    return "".join(pieces)


def _latex_character(character: str) -> str:
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and all(accent in _ACCENTS for accent in accents):
        for accent in accents:
            letter = f"\\{_ACCENTS[accent]}{{{letter}}}"
        return letter
    return f"(U+{ord(character):04X})"
