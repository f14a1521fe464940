"""HEAD requests for one repository's manifests, and whether their 404 can be believed."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from tool.errors import NotFoundError, StoreError, is_refusal
from tool.http.client import Client
from tool.http.messages import Request, Response
from tool.oci.manifest import Descriptor
from tool.oci.reference import is_digest
from tool.stores.base import OnSend
from tool.stores.products import Product, product_of


class ManifestHeads:
    def __init__(self, client: Client, request_for: Callable[[str], Awaitable[Request]]) -> None:
        self._client = client
        self._request_for = request_for
        self._found_one = False

    async def head(
        self, reference: str, on_send: OnSend | None = None, urgent: bool = False
    ) -> Descriptor | None:
        """Returns None if HEAD tells nothing, and raises NotFoundError for a 404."""
        try:
            request = await self._request_for(reference)
            response = await self._client.send(request._replace(on_send=on_send, urgent=urgent))
        except StoreError as error:
            if isinstance(error, NotFoundError) or not is_refusal(error):
                raise
            return None
        self._found_one = True
        digest = response.header("Docker-Content-Digest")
        return Descriptor(digest, 0, content_type(response), {}) if is_digest(digest) else None

    async def are_reliable(self, digest: str) -> bool:
        """Whether HEAD finds what is there. Pass a digest that is."""
        # Nexus may answer 404 to HEAD for some manifests and not for others.
        if await product_of(self._client) is Product.NEXUS:
            return False
        with suppress(StoreError):
            return self._found_one or bool(await self.head(digest, urgent=True))
        return False


def content_type(response: Response) -> str:
    return response.header("Content-Type").partition(";")[0].strip()
