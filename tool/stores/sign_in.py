"""Checks that a host is a registry, and that it accepts the account."""

from tool.errors import ContentError, DeniedError, NoAccountError, NotARegistryError, NotFoundError
from tool.http.client import Client
from tool.http.messages import Request
from tool.stores.products import product_of


async def check_sign_in(client: Client) -> str:
    """Raises, or returns sentences that say who is connected to what."""
    await client.first_reply()
    authenticator = client.authenticator
    if challenge := authenticator.challenge:
        await authenticator.check()
    if not (challenge and challenge.realm):  # only a registry names a token service
        await _find_api(client)
    if not challenge:
        who = "which asks for no password"
    elif account := authenticator.credentials:
        who = f"as {account.username}" if account.username else "with an identity token"
    else:
        who = "without an account, so only public repositories can be read"
    product = await product_of(client)
    return f"Connected to {client.host}, {who}." + (product and f" It seems to be {product}.")


async def _find_api(client: Client) -> None:
    try:
        reply = await client.send(Request("GET", await client.url(""), "find the registry API"))
        if reply.header("Docker-Distribution-Api-Version") or reply.body.strip() == b"{}":
            return
    except DeniedError as error:
        if error.status != 401 or client.authenticator.credentials:
            raise
        raise NoAccountError(
            f"{client.host} needs a user name and password, and none was given."
        ) from None
    except (NotFoundError, ContentError):
        pass
    raise NotARegistryError(
        f"{client.host} is a web server, but not a container registry: it has no API at /v2/. "
        "Check the host and the port."
    )
