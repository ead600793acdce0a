"""Users' text on a terminal."""


def printable(text: str) -> str:
    """Without the control characters by which a label could steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
