"""Pages from templates, in which other people's text stays text."""

from collections.abc import Callable
from importlib.resources import files

import jinja2


def page_part(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def template(package: str, name: str, **filters: Callable[..., object]) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= filters
    return environment.from_string(page_part(package, name))
