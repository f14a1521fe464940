"""Public keys that sign images. Import this only when a job has keys: cryptography loads slowly."""

import hashlib
import re
from contextlib import suppress

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

from tool.errors import ConfigError

MAX_KEYS = 100
LEAST_RSA_BITS = 2048
_BLOCK = re.compile(r"-----BEGIN ([A-Z ]+)-----([^-]*)-----END \1-----")
_HINT = "Give an ECDSA, RSA or Ed25519 key in PEM form, such as cosign.pub."
# cosign hashes with SHA-256, or with the hash that matches a larger curve.
_CURVE_HASHES: dict[int, list[hashes.HashAlgorithm]] = {
    384: [hashes.SHA384()],
    521: [hashes.SHA512()],
}


class PublicKey:
    def __init__(self, label: str, body: str) -> None:
        pem = f"-----BEGIN {label}-----\n{''.join(body.split())}\n-----END {label}-----\n"
        try:
            key = serialization.load_pem_public_key(pem.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise ConfigError(f"This is not a public key. {_HINT}") from None
        if not isinstance(
            key, ec.EllipticCurvePublicKey | rsa.RSAPublicKey | ed25519.Ed25519PublicKey
        ):
            raise ConfigError(f"This kind of key cannot sign images. {_HINT}")
        if isinstance(key, rsa.RSAPublicKey) and key.key_size < LEAST_RSA_BITS:
            raise ConfigError(f"An RSA key needs {LEAST_RSA_BITS} bits or more.")
        self._key = key
        form = serialization.PublicFormat.SubjectPublicKeyInfo
        self.pem = key.public_bytes(serialization.Encoding.PEM, form).decode()
        der = key.public_bytes(serialization.Encoding.DER, form)
        self.fingerprint = f"sha256:{hashlib.sha256(der).hexdigest()}"

    def signed(self, message: bytes, signature: bytes) -> bool:
        key = self._key
        curve = key.key_size if isinstance(key, ec.EllipticCurvePublicKey) else 0
        for algorithm in (hashes.SHA256(), *_CURVE_HASHES.get(curve, [])):
            with suppress(InvalidSignature):
                if isinstance(key, ec.EllipticCurvePublicKey):
                    key.verify(signature, message, ec.ECDSA(algorithm))
                elif isinstance(key, rsa.RSAPublicKey):
                    key.verify(signature, message, padding.PKCS1v15(), algorithm)
                else:
                    key.verify(signature, message)
                return True
        return False


def read_keys(text: str) -> list[PublicKey]:
    """Reads one or more keys. Any other text is an error, so that no key is lost unnoticed."""
    if "PRIVATE KEY" in text:
        raise ConfigError("This holds a private key. Give the public key alone.")
    if text.count("-----BEGIN") > MAX_KEYS:
        raise ConfigError(f"Give up to {MAX_KEYS} keys.")
    blocks = _BLOCK.findall(text)
    if not blocks or _BLOCK.sub("", text).replace("\ufeff", "").strip():
        raise ConfigError(f"This is not a public key. {_HINT}")
    keys = (PublicKey(label, body) for label, body in blocks)
    return list({key.fingerprint: key for key in keys}.values())
