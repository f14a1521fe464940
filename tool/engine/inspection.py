"""Tests the connection to one registry, and lists its repositories."""

from tool.errors import DnsError, GaveUpError, SignInError, TlsError, ToolError, UnreachableError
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
}


async def inspect(stores: StorePool, registry: Location, emit: Emit) -> Finished:
    try:
        store = stores.store(registry)
        await store.check()
    except ToolError as error:
        cause = error.last if isinstance(error, GaveUpError) else error
        emit(Inspected(_RESULTS.get(type(cause), "error"), None, str(error), "error"))
        return Finished(f"The connection to {registry} failed.", failed=1, level="error")
    emit(await _list_catalog(store))
    return Finished(f"The connection to {registry} works.")


async def _list_catalog(store: Store) -> Inspected:
    try:
        names = sorted(filter(is_repository, await store.catalog()))
    except ToolError as error:
        return Inspected("ok", None, f"Connected to {store.host}. {error}")
    size = count(len(names), "repository", "repositories")
    return Inspected("ok", names, f"Connected to {store.host}, which has {size}.")
