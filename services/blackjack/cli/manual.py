"""Write the manual's tables, which include the commands and flags: `make generate`."""

from pathlib import Path

from blackjack.cli.main import blackjack
from blackjack.dev.manual import generated_pages

if __name__ == "__main__":
    for page, text in generated_pages(Path.cwd(), blackjack):
        page.write_text(text, encoding="utf-8")
