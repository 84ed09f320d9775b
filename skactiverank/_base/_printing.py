"""Users' names and values as printed lines."""


def shortened(value: object, width: int) -> str:
    """Return a user's text without control characters, cut in the middle to fit."""
    text = str(value)
    if len(text) > width:
        # Ids and names often differ only at their ends.
        text = f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"
    return "".join(c if c.isprintable() else " " for c in text)


def aligned(rows: list[list[str]]) -> str:
    """Write a table as text."""
    # A line break in a name must not pass for another row.
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
