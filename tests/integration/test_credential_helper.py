"""A sync whose password comes from Docker's own helper for pass, which keeps it under GnuPG."""

import json
import os
import subprocess
import tempfile

import pytest

from syncs.models import Credential
from tests.site.setup import add_region, finished, output_of, start_release
from tests.support.programs import require


@pytest.fixture
def store():
    """The variables that name an empty password store."""
    with tempfile.TemporaryDirectory() as folder:  # short, as the agent's socket goes in it
        variables = {"GNUPGHOME": folder, "PASSWORD_STORE_DIR": f"{folder}/store"}
        new_key = ["--batch", "--passphrase=", "--quick-generate-key", "ops", "future-default"]
        run(variables, "gpg", *new_key, "default")
        run(variables, "pass", "init", "ops")
        yield variables
        run(variables, "gpgconf", "--kill", "gpg-agent")


def run(variables, program, *arguments, **options):
    command, environment = [require(program), *arguments], os.environ | variables
    subprocess.run(command, env=environment, check=True, capture_output=True, **options)


def test_workers_ask_the_helper_for_each_run(store, start_server, east, start_registry):
    west = start_registry(tls=True, auth="token")
    credential = Credential.objects.create(name="pass", host=west.host, helper="pass")
    add_region("west", west, password="", credential=credential)
    server = start_server("workers", "sync", **store)
    unknown = finished(start_release())
    assert (unknown.status, "401" in unknown.message) == ("failed", True)

    account = {"ServerURL": west.host, "Username": west.username, "Secret": west.password}
    run(store, "docker-credential-pass", "store", input=json.dumps(account).encode())
    synced = finished(start_release())
    assert (synced.status, synced.copied) == ("succeeded", 3), synced.message
    assert west.password not in repr([output_of(synced), server.log.read_text()])
