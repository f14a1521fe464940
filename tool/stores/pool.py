"""Opens and keeps the stores of one job: one for each host and user."""

from tool.cache import Cache
from tool.http.client import Client
from tool.http.limits import HostLimits
from tool.http.preconnect import Preconnector
from tool.http.range_limit import RangeMemory
from tool.http.retry import Retries
from tool.http.transport import Transport
from tool.oci.reference import Location
from tool.protocol.spec import JobSpec, RegistrySettings
from tool.stores.base import Repository, Store
from tool.stores.registry import RegistryStore
from tool.tasks import gather_all


class StorePool:
    def __init__(
        self, job: JobSpec, retries: Retries, cache: Cache, preconnector: Preconnector
    ) -> None:
        self._preconnector = preconnector
        self._job = job
        self._retries = retries
        self._cache = cache
        self._stores: dict[tuple[str, RegistrySettings], Store] = {}
        self._repositories: dict[Location, Repository] = {}
        self._limits: dict[str, HostLimits] = {}
        self._range_memory = RangeMemory()
        self._written = {location.host for location in job.destinations()}

    def store(self, location: Location) -> Store:
        key = location.host, self._job.settings_for(location)
        if key not in self._stores:
            self._stores[key] = self._open(*key)
        return self._stores[key]

    def repository(self, location: Location) -> Repository:
        if location not in self._repositories:
            self._repositories[location] = self.store(location).repository(location.path)
        return self._repositories[location]

    async def close(self) -> None:
        await gather_all(store.close() for store in self._stores.values())

    def _open(self, host: str, settings: RegistrySettings) -> Store:
        if settings.directory:
            from tool.stores.layout import LayoutStore

            return LayoutStore(host, settings, self._retries, self._job.deep)
        if host not in self._limits:
            hosts, written_to = len(self._written) + 1, host in self._written
            self._limits[host] = HostLimits(settings, hosts, written_to, self._range_memory)
        transport = Transport(settings, self._job.idle_timeout, self._preconnector)
        client = Client(host, settings, self._limits[host], self._retries, self._cache, transport)
        return RegistryStore(client, settings)
