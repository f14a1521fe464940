"""What keeps a query on the index that is meant for it, on SQLite and PostgreSQL alike."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from django.db import connection, models
from django.db.models.functions import Coalesce

# A row's time, in a form that no index has: else a database may walk all history to save a sort.
SORTED_TIME = Coalesce("at", "at")


class SearchField(models.CharField):
    """A lower-case copy of the field `of`, to be indexed. It fills itself in, also in bulk."""

    def __init__(self, *args: Any, of: str, **kwargs: Any) -> None:
        self.of = of
        super().__init__(*args, **{"editable": False, **kwargs})

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        return name, path, args, kwargs | {"of": self.of}

    def pre_save(self, model_instance: models.Model, add: bool) -> str:
        return self.part(getattr(model_instance, self.of)).lower()[: self.max_length]

    def part(self, text: str) -> str:
        return text


@models.CharField.register_lookup
class Prefix(models.Lookup[str]):
    """`startswith` as a stretch of an index. On PostgreSQL, it must have text_pattern_ops."""

    lookup_name = "prefix"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, _ = compiler.compile(self.lhs)
        least, below = (">=", "<") if connection.vendor == "sqlite" else ("~>=~", "~<~")
        return f"({column} {least} %s AND {column} {below} %s)", [self.rhs, f"{self.rhs}\U0010ffff"]


def filter_indexes(*columns: str, order: Sequence[str] = ("at", "id")) -> list[models.Index]:
    """For each column and each pair, an index that has its matches in the list's order."""
    groups = (*combinations(columns, 1), *combinations(columns, 2))
    return [models.Index(fields=[*group, *order]) for group in groups]


class Unindexed(models.Func):
    """A column whose index SQLite is to leave alone. It cannot tell a rare value from a common."""

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="+%(expressions)s", **context)


def distinct_values(model: type[models.Model], column: str, most: int = 1000) -> list[str]:
    """An indexed column's values. It leaps from one to the next, where DISTINCT reads every row."""
    table, column = map(connection.ops.quote_name, (model._meta.db_table, column))
    following = f"(SELECT MIN({column}) FROM {table} WHERE {column} > {{}})"
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE found(name) AS (SELECT {following.format('%s')} UNION ALL "
            f"SELECT {following.format('found.name')} FROM found WHERE found.name IS NOT NULL) "
            "SELECT name FROM found WHERE name IS NOT NULL LIMIT %s",
            ["", most],
        )
        return [name for (name,) in cursor.fetchall()]
