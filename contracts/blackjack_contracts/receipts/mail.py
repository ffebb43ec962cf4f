"""Undoing what mail does to a receipt: its encodings, its HTML, and the links that it adds."""

import html
import re
from email import message_from_bytes

from blackjack_contracts.receipts.receipt import HEADER, RECEIPT_BYTES_MAX, Receipt
from blackjack_contracts.receipts.text import Unreadable, text_of

# A mail program writes a link's target after its text, as in `example.com<https://example.com>`.
_LINK_TARGET = re.compile(r"[<(\[](https?://|mailto:)[^\s<>()\[\]]*[>)\]]")
_INLINE_TAG = re.compile(r"</?(a|b|i|u|span|font|wbr)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_NAME = HEADER.partition("/")[2].partition("@")[0]  # Every version's first line has it.


def receipt_in(data: bytes | str, origin: str) -> Receipt:
    """The one receipt in a text or a saved mail. `origin` is that of the log which signed it."""
    whole = text_of(data, "receipt", RECEIPT_BYTES_MAX)
    texts = [text for text in _parts_of(whole) if _NAME in text] or [whole]
    first, *others = [Receipt.parse(_unlinked(text, origin)) for text in texts]
    if any(other != first for other in others):
        raise Unreadable("it holds several receipts, and each needs a file of its own")
    return first


def _parts_of(text: str) -> list[str]:
    """A mail's body and attachments. A text that is no mail has none."""
    try:
        mail = message_from_bytes(text.encode(errors="replace"))
        parts = list(mail.walk()) if mail["Content-Type"] else []
    except RecursionError:
        raise Unreadable("its parts are nested too deeply") from None
    texts = []
    for part in parts:
        if isinstance(body := part.get_payload(decode=True), bytes):
            content = text_of(body, "receipt", RECEIPT_BYTES_MAX)
            if part.get_content_type() == "text/html":
                content = html.unescape(_TAG.sub("\n", _INLINE_TAG.sub("", content)))
            texts.append(content)
    return texts


def _unlinked(text: str, origin: str) -> str:
    """The header and the origin look like addresses, so they are what gets linked."""
    address = f"({re.escape(HEADER)}|{re.escape(origin)})"
    return re.sub(rf"\[?(?:https?://)?{address}\]?", r"\1", _LINK_TARGET.sub("", text))
