"""A note whose advice is for the table's author, and not for a paper's reader."""


class Advised(str):
    """The whole note. A paper prints only its `fact`."""

    fact: str

    def __new__(cls, fact: str, advice: str) -> "Advised":
        note = super().__new__(cls, f"{fact} {advice}")
        note.fact = fact
        return note
