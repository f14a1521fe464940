"""A throwaway certificate authority, and a certificate from it for loopback servers and clients."""

import functools
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

AUTHORITY = "Transship test authority"


class Certificates:
    """Writes `ca_file`, `certificate_file` and `key_file` into a folder.

    One authority signs for the whole process, so one `ca_file` serves for every test server.
    """

    def __init__(self, folder):
        self.ca_pem, certificate_pem, self.key = _issue()
        folder.mkdir(parents=True, exist_ok=True)
        # skopeo takes a folder, and reads every *.crt in it as an authority.
        self.ca_file = folder / "ca.crt"
        self.certificate_file = folder / "server.pem"
        self.key_file = folder / "server-key.pem"
        self.ca_file.write_text(self.ca_pem)
        self.certificate_file.write_text(certificate_pem)
        self.key_file.write_bytes(
            self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate_file, self.key_file)
        return context

    def client_context(self):
        context = ssl.create_default_context(cadata=self.ca_pem)
        context.load_cert_chain(self.certificate_file, self.key_file)
        return context

    @property
    def client_settings(self):
        return {
            "client_certificate": self.certificate_file.read_text(),
            "client_key": self.key_file.read_text(),
        }


@functools.cache
def _issue():
    ca_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs_certificates = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    authority = (
        _draft(AUTHORITY, ca_key, ca_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )
    names = [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
    purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    server = (
        _draft("localhost", server_key, ca_key)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
    )
    ca_pem, server_pem = (
        draft.sign(ca_key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()
        for draft in (authority, server)
    )
    return ca_pem, server_pem, server_key


def _draft(subject, key, ca_key):
    """What both certificates share. Strict X.509 checks ask for the key identifiers."""
    now = datetime.now(UTC)
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, AUTHORITY)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=30))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(signer, critical=False)
    )


def unrelated_key(passphrase=b""):
    encryption = BestAvailableEncryption(passphrase) if passphrase else NoEncryption()
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption).decode()
