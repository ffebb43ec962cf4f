"""Statements that run for every request or batch. Each is compiled once, and goes to the driver.

SQLAlchemy's own execution of a short statement costs as much as the driver's. It still writes the
SQL here, and the errors are its own. Values go by the names of the statement's parameters.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Dialect, bindparam, exc

from blackjack.api.schema import Id

IDS_MAX = 1024  # In one query, since both databases limit a query's parameters.
_KEPT_ROWS_MAX = 16  # A cursor holds on to its last result, so one with more rows is dropped.

_Values = Mapping[str, Any]


class Statement:
    def __init__(self, statement: Any) -> None:
        """Give a function of the dialect instead, if the databases need different statements."""
        self._statement = statement
        self._compiled: dict[str, _Compiled] = {}  # By dialect.

    def rows(self, connection: Connection, **values: object) -> list[Any]:
        with self._cursor(connection) as (compiled, cursor):
            cursor.execute(compiled.sql, compiled.parameters(values))
            if len(rows := cursor.fetchall()) > _KEPT_ROWS_MAX:
                del connection.info[self]
            return list(map(compiled.decoded, rows))

    def first(self, connection: Connection, **values: object) -> Any:
        """The first row, or None."""
        return next(iter(self.rows(connection, **values)), None)

    def __call__(self, connection: Connection, rows: Iterable[_Values]) -> int:
        """Write the rows in one round trip, and return how many were written."""
        if not (rows := list(rows)):
            return 0
        with self._cursor(connection) as (compiled, cursor):
            if len(rows) == 1:  # psycopg would set up a pipeline.
                cursor.execute(compiled.sql, compiled.parameters(rows[0]))
            else:
                cursor.executemany(compiled.sql, list(map(compiled.parameters, rows)))
            return int(cursor.rowcount)

    @contextmanager
    def _cursor(self, connection: Connection) -> Iterator[tuple["_Compiled", Any]]:
        dialect, driver = connection.dialect, connection.connection
        if (compiled := self._compiled.get(dialect.name)) is None:
            made = self._statement(dialect) if callable(self._statement) else self._statement
            compiled = self._compiled[dialect.name] = _Compiled(made, dialect)
        try:
            if self not in driver.info:  # A cursor that is used again keeps its type adapters.
                driver.info[self] = driver.cursor()
            yield compiled, driver.info[self]
        except dialect.loaded_dbapi.Error as error:
            if dialect.is_disconnect(error, driver, None):
                connection.invalidate(error)
            base = dialect.loaded_dbapi.Error
            raise exc.DBAPIError.instance(compiled.sql, None, error, base) from error


class QueryByIds:
    """A query for any number of ids. `make` gets the parameters that are to stand after IN."""

    def __init__(self, make: Callable[[list[Any]], Any], id_type: Any = Id) -> None:
        self._statement_for = cache(
            lambda size: Statement(make([bindparam(f"id{n}", type_=id_type) for n in range(size)]))
        )

    def rows(self, connection: Connection, ids: Iterable[object], **values: object) -> list[Any]:
        rest, found = iter(ids), []
        while some := list(islice(rest, IDS_MAX)):
            # The last id is repeated up to a power of two, so that few statements are compiled.
            size = 1 << (len(some) - 1).bit_length()
            named = {f"id{n}": id_ for n, id_ in enumerate(some + some[-1:] * (size - len(some)))}
            found += self._statement_for(size).rows(connection, **named, **values)
        return found


class _Compiled:
    def __init__(self, statement: Any, dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect)
        self.sql, self._names = compiled.string, compiled.positiontup
        binds = [compiled.binds[name] for name in self._names]
        self._constants = {
            name: bind.value
            for name, bind in zip(self._names, binds, strict=True)
            if bind.value is not None
        }
        self._ids = [n for n, bind in enumerate(binds) if isinstance(bind.type, Id)]
        types = [each.type.dialect_impl(dialect) for each in statement.exported_columns]
        decoders = enumerate(each.result_processor(dialect, None) for each in types)
        self._decoders = [(n, decode) for n, decode in decoders if decode]

    def parameters(self, values: _Values) -> list[Any]:
        if self._constants:
            values = {**values, **self._constants}
        parameters = [values[name] for name in self._names]
        for n in self._ids:
            if parameters[n] is not None:
                parameters[n] = parameters[n].encode()
        return parameters

    def decoded(self, row: Iterable[Any]) -> list[Any]:
        values = list(row)
        for n, decode in self._decoders:
            values[n] = decode(values[n])
        return values
