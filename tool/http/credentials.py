"""A user's credentials, from the job or from a Docker credential helper."""

import asyncio
import base64
import json
import os
from asyncio.subprocess import PIPE
from typing import NamedTuple

from tool.errors import SignInError, printable
from tool.oci.reference import DOCKER_HUB
from tool.protocol.spec import RegistrySettings

HELPER_SECONDS = 60
HUB_LOGIN = "https://index.docker.io/v1/"


class Credentials(NamedTuple):
    username: str = ""
    password: str = ""
    identity_token: str = ""

    @property
    def basic(self) -> str:
        """The Authorization header, or "" for anonymous access."""
        pair = f"{self.username}:{self.password}".encode(errors="replace")
        return f"Basic {base64.b64encode(pair).decode()}" if self.username or self.password else ""

    @property
    def secrets(self) -> tuple[str, ...]:
        return self.password, self.identity_token, self.basic.removeprefix("Basic ")

    def __bool__(self) -> bool:
        return any(self)

    def __repr__(self) -> str:
        return f"Credentials({self.username!r}, ...)"


async def credentials_for(host: str, settings: RegistrySettings) -> Credentials:
    if not settings.helper:
        return Credentials(settings.username, settings.password, settings.identity_token)
    program = f"docker-credential-{settings.helper}"
    status, output, errors = await _run(program, HUB_LOGIN if host == DOCKER_HUB else host)
    if status:
        if b"credentials not found" in output + errors:
            return Credentials()
        words = printable((errors or output).decode(errors="replace"), 300)
        raise SignInError(f"The credential helper {program} failed: {words}")
    try:
        answer = json.loads(output)
        username, secret = str(answer["Username"]), str(answer["Secret"])
    except (ValueError, LookupError, TypeError):
        raise SignInError(f"The credential helper {program} gave no name and secret.") from None
    if username == "<token>":
        return Credentials(identity_token=secret)
    return Credentials(username, secret)


async def _run(program: str, server: str) -> tuple[int | None, bytes, bytes]:
    question, writer = os.pipe()  # written first: the helper may exit without reading it
    os.write(writer, server.encode())
    os.close(writer)
    try:
        helper = await asyncio.create_subprocess_exec(
            program, "get", stdin=question, stdout=PIPE, stderr=PIPE
        )
    except OSError:
        raise SignInError(f"The credential helper {program} is not on PATH. Install it.") from None
    finally:
        os.close(question)
    try:
        output, errors = await asyncio.wait_for(helper.communicate(), HELPER_SECONDS)
    except TimeoutError:
        raise SignInError(f"The credential helper {program} did not answer.") from None
    finally:
        if helper.returncode is None:
            helper.kill()
    return helper.returncode, output, errors
