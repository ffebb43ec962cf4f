"""Reading --database. No error quotes it, since it may hold a password."""

import os
import re

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, exc, make_url

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable

_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?://")
# Several hosts, or a socket's folder. SQLAlchemy reads neither, but allows more in a password.
_LIBPQ_HOSTS = re.compile(r"([^@/]*@)?[^@/?]*[,%][^@/?]*([/?][^@]*)?")
_FORMS = "--database must be sqlite:///FILE or postgresql://USER@HOST/NAME."


def parse_url(text: str) -> URL:
    text = text.strip()  # A secret that was made from a file ends in a line feed.
    try:
        if scheme := _POSTGRES.match(text):
            return _postgres_url(text[scheme.end() :])
        url = make_url(text)
    except (exc.ArgumentError, ValueError, ProgrammingError):
        raise CannotRun(_FORMS) from None
    if url.get_backend_name() != "sqlite" or "uri" in url.query:
        raise CannotRun(_FORMS)
    if url.database in (None, "", ":memory:"):
        raise CannotRun("--database needs a file, as in sqlite:///FILE: readers share it.")
    return url.set(drivername="sqlite+pysqlite")


def name_of(url: URL) -> str:
    """For messages."""
    hosts = ",".join(url.normalized_query.get("host", ()))
    return printable(url.set(host=url.host or hosts or None, query={}).render_as_string())


def _postgres_url(rest: str) -> URL:
    if _LIBPQ_HOSTS.fullmatch(rest):
        given = {key: str(value) for key, value in conninfo_to_dict(f"postgres://{rest}").items()}
        if "," in given.get("host", ""):  # Else it may settle on a standby, and never write.
            given.setdefault("target_session_attrs", "read-write")
        user, password, name = (given.pop(key, None) for key in ("user", "password", "dbname"))
        url = URL.create("postgresql+psycopg", user, password, database=name, query=given)
    else:
        url = make_url(f"postgresql+psycopg://{rest}")
    password = os.environ.get("PGPASSWORD", "").rstrip("\r\n")
    if password and not (url.password or "password" in url.query):
        return url.update_query_dict({"password": password})
    return url
