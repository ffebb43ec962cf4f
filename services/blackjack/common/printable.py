"""Other people's text, made safe to show."""


def printable(text: str) -> str:
    """`text` with control characters, escapes and direction marks spelt out, as in `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
