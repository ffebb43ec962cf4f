"""The office's pages as a reader sees them, without a browser."""

import html
import re
from urllib.parse import urljoin

from blackjack.api.guard import Tokens


class Page:
    def __init__(self, api, response):
        self.api, self.response, self.status = api, response, response.status_code
        self.path, self.html = response.url.path, response.text.partition("<main")[2]
        self.text = words_of(f"<main{self.html}")

    def rows(self, within="cursor"):
        """The cells of the first table after the element with this id."""
        part = self.html.partition(f'id="{within}"')[2].partition("</section>")[0]
        body = part.partition("<tbody>")[2].partition("</tbody>")[0]
        rows = [row for row in body.split("<tr>")[1:] if 'class="none"' not in row]
        return [list(map(words_of, re.findall("<td.*?</td>", row, re.DOTALL))) for row in rows]

    def links(self, label):
        found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', self.html)
        here = str(self.response.url)
        return [urljoin(here, html.unescape(to)) for to, text in found if words_of(text) == label]

    def follow(self, label, index=0):
        return Page(self.api, self.api.http.get(self.links(label)[index]))


def words_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup.replace("<br>", " "))).split())


def visit(api, page="", **parameters):
    return Page(api, api.http.get(f"/office/{page}", params=parameters, follow_redirects=True))


def tokens_of(folder, *tokens):
    (file := folder / "tokens").write_text("\n".join(tokens))
    return Tokens(file)
