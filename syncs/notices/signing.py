"""Webhook signatures, as the Standard Webhooks specification has them."""

import base64
import hmac
import time

PREFIX = "whsec_"


def key_of(secret: str) -> bytes:
    """Raises ValueError for a whsec_ secret that does not go on in base64."""
    if secret.startswith(PREFIX):
        encoded = secret.removeprefix(PREFIX).rstrip("=")
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    return secret.encode()


def signed_headers(message_id: str, body: bytes, secret: str) -> dict[str, str]:
    timestamp = str(int(time.time()))
    signature = hmac.digest(key_of(secret), f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
