"""Real cosign signs, in both of its forms."""

import base64
import json
import subprocess

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, x25519

from tests.support.cosign import FORMS, Cosign
from tests.support.images import Blob, Image, image, index
from tests.tool.running import COMMAND, mirror
from tool.errors import ConfigError
from tool.oci.keys import read_keys
from tool.oci.reference import COSIGN_SIGNATURE

both_forms = pytest.mark.parametrize("form", FORMS)


@pytest.fixture(scope="session")
def stranger(tmp_path_factory):
    return Cosign(tmp_path_factory.mktemp("stranger"))


@pytest.fixture
def copy(east, west, ns, cosign):
    def run(*signers, **options):
        keys = "".join(each.public_key.read_text() for each in signers or [cosign])
        return mirror(east, west, name=ns, signed_by={west.host: keys}, **options)

    return run


def pem_of(key):
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(serialization.Encoding.PEM, form).decode()


def signature_of(registry, repository, digest):
    """The signature's manifest, and the bytes of its one layer."""
    [name] = registry.referrers(repository, digest) or [f"{digest.replace(':', '-')}.sig"]
    manifest = registry.manifest(repository, name)
    return manifest, registry.blob(repository, manifest["layers"][0]["digest"])


def put_signature(registry, repository, subject, form, manifest, content):
    layer = Blob(content, manifest["layers"][0]["mediaType"])
    manifest["layers"][0] |= layer.descriptor
    if form == "bundle":
        manifest["subject"] = subject.descriptor
    listing = {"artifactType": layer.media_type}
    forged = Image(json.dumps(manifest).encode(), manifest["mediaType"], (layer,), (), listing)
    if form == "bundle":
        registry.attach(repository, forged)
    else:
        registry.push(repository, f"{subject.digest.replace(':', '-')}.sig", forged)


@both_forms
def test_a_signed_image_arrives_with_its_signature_and_names_its_key(
    east, west, ns, cosign, stranger, copy, form
):
    built = east.push(ns, "v1", index([image("amd"), image("arm", platform="linux/arm64")]))
    stranger.sign(east, ns, built.digest, form)
    cosign.sign(east, ns, built.digest, form)
    [key] = read_keys(cosign.public_key.read_text())
    assert copy().succeeded().image["signer"] == key.fingerprint
    assert cosign.verifies(west, ns, "v1", form)
    assert "leaving out platforms" in copy(platforms=["linux/arm64"]).error


@both_forms
def test_a_strangers_signature_is_refused_until_their_key_is_trusted(
    east, west, ns, cosign, stranger, copy, form
):
    stranger.sign(east, ns, east.push(ns, "v1", image(ns)).digest, form)
    refused = copy()
    assert ("another key" in refused.error, refused.image["cause"]) == (True, "unsigned")
    assert west.writes() == []
    copy(cosign, stranger).succeeded()


@both_forms
@pytest.mark.parametrize("forgery", ["copied", "rewritten"])
def test_another_images_signature_is_refused(east, west, ns, cosign, copy, form, forgery):
    signed, other = east.push(ns, None, image("signed")), east.push(ns, "v1", image("other"))
    cosign.sign(east, ns, signed.digest, form)
    manifest, content = signature_of(east, ns, signed.digest)
    old, new = (each.digest.partition(":")[2].encode() for each in (signed, other))
    if forgery == "rewritten" and form == "tag":
        content = content.replace(old, new)
    elif forgery == "rewritten":
        envelope = (bundle := json.loads(content))["dsseEnvelope"]
        statement = base64.b64decode(envelope["payload"]).replace(old, new)
        envelope["payload"] = base64.b64encode(statement).decode()
        content = json.dumps(bundle).encode()
    put_signature(east, ns, other, form, manifest, content)
    assert {"copied": "for another image", "rewritten": "altered"}[forgery] in copy().error
    assert west.writes() == []


@both_forms
def test_a_broken_signature_proves_nothing_and_hides_no_good_one(east, ns, cosign, copy, form):
    signed, other = east.push(ns, None, image("signed")), east.push(ns, "v1", image("other"))
    cosign.sign(east, ns, signed.digest, form)
    manifest, _ = signature_of(east, ns, signed.digest)
    manifest["layers"][0]["annotations"] = {COSIGN_SIGNATURE: "?"}
    put_signature(east, ns, other, form, manifest, b'{"critical": [], "dsseEnvelope": 1}')
    assert "has no signature" in copy().error
    cosign.sign(east, ns, other.digest, form)
    copy().succeeded()


def test_an_attestation_by_the_key_is_not_a_signature(east, ns, cosign, copy):
    cosign.attest(east, ns, east.push(ns, "v1", image(ns)).digest)
    assert "has no signature" in copy().error


def test_only_the_destination_that_asks_is_denied_an_unsigned_image(
    source, target, west, ns, cosign
):
    source.push(ns, "v1", image(ns))
    keys = {west.host: cosign.public_key.read_text()}
    assert mirror(source, target, west, name=ns, signed_by=keys).counts == (1, 0, 1, 0)
    assert west.writes() == []


def test_the_command_has_the_same_check(east, ns, cosign, tmp_path):
    cosign.sign(east, ns, east.push(ns, "signed", image("signed")).digest, "bundle")
    east.push(ns, "unsigned", image("unsigned"))
    (tmp_path / "auth.json").write_text(json.dumps({east.host: east.settings}))

    def run(key):
        ends = [f"{east.host}/{ns}", f"{east.host}/{ns}/copy"]
        flags = ["--auth", tmp_path / "auth.json", "--signed-by", key, "--cache="]
        return subprocess.run([*COMMAND, *flags, *ends], capture_output=True, text=True)

    refused = run(cosign.public_key.with_suffix(".key"))
    assert "cosign.key: This holds a private key" in refused.stdout + refused.stderr
    result = run(cosign.public_key)
    assert (result.returncode, "signed by key sha256:" in result.stdout) == (1, True)
    assert [tag for tag in east.tags(f"{ns}/copy") if "sha256" not in tag] == ["signed"]


@pytest.mark.parametrize(
    ("key", "scheme"),
    [
        (ec.generate_private_key(ec.SECP384R1()), [ec.ECDSA(hashes.SHA384())]),
        (rsa.generate_private_key(65537, 2048), [padding.PKCS1v15(), hashes.SHA256()]),
        (ed25519.Ed25519PrivateKey.generate(), []),
    ],
    ids=["ecdsa", "rsa", "ed25519"],
)
def test_each_kind_of_key_verifies_as_people_save_it(key, scheme):
    [read] = read_keys("\ufeff  " + pem_of(key).replace("\n", " \r\n") * 2)
    signature = key.sign(b"message", *scheme)
    assert (read.signed(b"message", signature), read.signed(b"other", signature)) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "ssh-ed25519 AAAA",
        "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----",
        pem_of(x25519.X25519PrivateKey.generate()),
        pem_of(ed25519.Ed25519PrivateKey.generate()) + "-----BEGIN PUBLIC KEY-----\nAA",
    ],
    ids=["ssh", "garbage", "cannot sign", "cut short"],
)
def test_what_is_not_a_signing_key_is_refused(text):
    with pytest.raises(ConfigError, match=r"such as cosign\.pub"):
        read_keys(text)
