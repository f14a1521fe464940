"""Tests the connection to one registry, and finds out what the account may do there."""

from tool.errors import (
    DnsError,
    GaveUpError,
    NoAccountError,
    NotARegistryError,
    NotFoundError,
    SignInError,
    TlsError,
    ToolError,
    UnreachableError,
)
from tool.oci.reference import Location, is_repository
from tool.protocol.events import Emit, Finished, Inspected
from tool.stores.base import Store
from tool.stores.pool import StorePool
from tool.units import count

_RESULTS: dict[type[ToolError], str] = {
    DnsError: "dns",
    UnreachableError: "unreachable",
    TlsError: "tls",
    SignInError: "password",
    NoAccountError: "no_account",
    NotARegistryError: "not_registry",
}
PULLS_TRIED = 3


async def inspect(stores: StorePool, registry: Location, emit: Emit) -> Finished:
    try:
        store = stores.store(registry)
        found = await store.check()
    except ToolError as error:
        cause = error.last if isinstance(error, GaveUpError) else error
        emit(Inspected(_RESULTS.get(type(cause), "error"), None, str(error), "error"))
        return Finished(f"The connection to {registry} failed.", failed=1, level="error")
    emit(await _try_rights(store, found))
    return Finished(f"The connection to {registry} works.")


async def _try_rights(store: Store, found: str) -> Inspected:
    """Pushing is not tried: on some registries, even asking for the right creates a repository."""
    try:
        names = sorted(filter(is_repository, await store.catalog()))
    except ToolError as error:
        return Inspected("ok", None, f"{found} {error.sentence} Pulling was not tried.")
    size = count(len(names), "repository", "repositories")
    return Inspected("ok", names, f"{found} It lists {size}. {await _try_pull(store, names)}")


async def _try_pull(store: Store, names: list[str]) -> str:
    result = "No image was found to try a pull with."
    for repository in map(store.repository, names[:PULLS_TRIED]):
        try:
            tag = min(await repository.tags(), default="")
            if tag and await repository.head_manifest(tag):
                return f"Pulling works: {repository.name}:{tag} can be read."
        except NotFoundError:
            continue
        except ToolError as error:
            result = f"Pulling failed. {error.sentence}"
    return result
