"""Asks a registry's referrers API, and remembers where there is none."""

from collections.abc import Awaitable, Callable

from tool.errors import StoreError
from tool.oci.manifest import Descriptor
from tool.stores.pages import NO_SUCH_API
from tool.tasks import KeyedLock

Ask = Callable[[], Awaitable[list[Descriptor]]]


class ReferrersApi:
    """Remembers by namespace, as one host may route each to a different kind of repository."""

    def __init__(self) -> None:
        self._exists: dict[str, bool] = {}
        self._locks = KeyedLock()

    async def exists(self, namespace: str, ask: Ask) -> bool:
        if namespace not in self._exists:
            async with self._locks.lock(namespace):
                if namespace not in self._exists:
                    await self.referrers(namespace, ask)
        return self._exists[namespace]

    async def referrers(self, namespace: str, ask: Ask) -> list[Descriptor]:
        try:
            entries = await ask()
        except StoreError as error:
            if error.status not in NO_SUCH_API:
                raise
            # These say that the subject is unknown, not that the API is missing. Quay's is a 400.
            unknown = error.status == 400 or error.code in ("MANIFEST_UNKNOWN", "NAME_UNKNOWN")
            self._exists.setdefault(namespace, unknown)
            return []
        self._exists[namespace] = True
        return entries
