"""Exports in a bucket, set up as docs/exports.md says, on SeaweedFS."""

import hashlib
import json
import socket
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import boto3
import pytest
import requests
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.utils import timezone

from exports.models import Export
from portal.accounts.tokens import ApiToken
from tests.exports.making import add_history
from tests.exports.readers import read_xlsx
from tests.site.server import sharing_the_test_database, transship
from tests.site.setup import finished, make_user
from tests.support.programs import require, running
from tests.support.waiting import wait_for

KEY, SECRET, BUCKET = "transship", "s3-s3cret", "exports"
PORTS = [
    f"{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")
]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    identity = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
    with ExitStack() as probes:  # all open at once, so that no two are the same
        ports = [
            probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in PORTS
        ]
    command = [
        *(require("weed"), f"-logdir={folder}", "server", f"-dir={folder}", "-ip=127.0.0.1", "-s3"),
        *(f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=16", "-volume.max=30", "-master.peers=none"),
        *(f"-{name}={port}" for name, port in zip(PORTS, ports, strict=True)),
    ]
    client = boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{ports[0]}",
        aws_access_key_id=KEY,
        aws_secret_access_key=SECRET,
        region_name="us-east-1",
        config=Config(retries={"total_max_attempts": 1}),
    )

    def has_bucket():
        with suppress(BotoCoreError, ClientError):
            return client.create_bucket(Bucket=BUCKET)
        return None

    with (
        (folder / "log").open("w") as log,
        running(command, stdout=log, stderr=log),
        closing(client),
    ):
        wait_for(has_bucket)
        yield client
    for port in ports:  # it leaves these behind, and not all can be put elsewhere
        for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            path.unlink()


def storage(s3, **changes):
    options = {"bucket_name": BUCKET, "endpoint_url": s3.meta.endpoint_url} | changes
    return {
        "TRANSSHIP_STORAGE": "storages.backends.s3.S3Storage",
        "TRANSSHIP_STORAGE_OPTIONS": json.dumps(options),
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def stored(s3):
    return [each["Key"] for each in s3.list_objects_v2(Bucket=BUCKET).get("Contents", [])]


def export(server, token):
    return finished(
        Export.objects.get(pk=server.api(token, "exports", {"log_type": "runs"})[1]["id"])
    )


def download(server, token, made):
    url = f"{server.url}/api/v1/exports/{made.pk}/download"
    return requests.get(url, headers={"Authorization": f"Bearer {token}"})


def test_a_bucket_that_refuses_is_named_as_the_cause(s3, start_server):
    token = ApiToken.issue(make_user("Viewer"))
    server = start_server("serve", **storage(s3, secret_key="wrong", access_key=KEY))
    failed = export(server, token)
    assert (failed.status, failed.attempts) == ("failed", 1)
    assert "the storage failed" in failed.message
    assert "SignatureDoesNotMatch" in failed.message
    Export.objects.update(status="succeeded", removed=False, expires_at="2100-01-01T00:00Z")
    refused = download(server, token, failed)
    assert (refused.status_code, "The storage" in refused.text) == (503, True)


def test_an_export_is_stored_downloaded_and_removed(s3, start_server):
    run, token = add_history(), ApiToken.issue(make_user("Viewer"))
    server = start_server("serve", **storage(s3))
    kept, lost = export(server, token), export(server, token)
    assert sorted(stored(s3)) == sorted(kept.stored_names + lost.stored_names), kept.message
    content = download(server, token, kept).content
    assert hashlib.sha256(content).hexdigest() == kept.sha256
    assert [row["Title"] for row in read_xlsx(content)] == [run.title]

    s3.delete_object(Bucket=BUCKET, Key=lost.stored_names[0])
    assert download(server, token, lost).status_code == 410
    Export.objects.update(expires_at=timezone.now())
    code = "from exports.expiry import remove_expired; remove_expired()"
    transship("shell", "-c", code, **sharing_the_test_database(), **storage(s3))
    assert stored(s3) == []
