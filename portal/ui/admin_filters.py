from typing import Any

from django.contrib import admin


def titled(title: str) -> type[admin.RelatedFieldListFilter]:
    """A filter on a relation, under a heading of its own."""

    class Filter(admin.RelatedFieldListFilter):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.title = title

    return Filter
