"""Keeps users' names as text when a spreadsheet opens a CSV file."""


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if it would be taken for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
