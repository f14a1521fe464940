"""Events as a registry sends them."""

from django.test import Client

from portal.encryption import encrypt
from syncs.models import Registry

SECRET = "heron-Lamp-5521"
BEARER = {"Authorization": f"Bearer {SECRET}"}
MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def set_secrets():
    Registry.objects.update(webhook_secret=encrypt(SECRET))


def distribution(repository, tag="v1", action="push", media_type=MANIFEST):
    target = {"mediaType": media_type, "repository": repository, "tag": tag}
    return {"events": [{"action": action, "target": target}]}


def events_path(region="east"):
    return f"/api/v1/registries/{Registry.objects.get(region__name=region).host}/events"


def send(body, region="east", headers=BEARER):
    return Client().post(events_path(region), body, "application/json", headers=headers)


def report(repository, tag="v1", region="east"):
    """Returns the ids of the runs that will look at the push."""
    reply = send(distribution(repository, tag), region)
    assert reply.status_code == 202, reply.text
    return reply.json()["runs"]
