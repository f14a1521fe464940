"""Converts libcurl's errors to the tool's. Its messages are quoted only if they hold no URL."""

import os
import re

import pycurl

from tool.errors import DnsError, StoreError, TlsError, TransientError, UnreachableError
from tool.http.proxy import proxy_for
from tool.http.urls import ILLEGAL_ADDRESS, Url


def error_from_curl(curl: pycurl.Curl, url: Url, code: int, words: str = "") -> StoreError:
    reason = words.rpartition(":")[2].strip()
    if (status := curl.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300:
        return UnreachableError(f"The proxy answered HTTP {status}.")
    if re.search(r"alert (certificate|bad certificate|unknown ca|unsupported cert)", words):
        return TlsError(
            f"{url.host} wants a client certificate, and got none that it accepts ({reason})."
        )
    match code:
        case pycurl.E_PEER_FAILED_VERIFICATION:
            return _untrusted(url, reason)
        case pycurl.E_SSL_CACERT_BADFILE:
            return _untrusted(url, "this system has no authorities that can be read")
        case pycurl.E_SSL_CONNECT_ERROR if "SSL routines" in words and "eof" not in reason:
            return TlsError(
                f"The TLS handshake failed ({reason}). "
                "If the registry speaks plain HTTP, declare that."
            )
        case pycurl.E_COULDNT_RESOLVE_HOST:
            return DnsError(f"DNS does not know the name {url.host}.")
        case pycurl.E_COULDNT_RESOLVE_PROXY:
            return DnsError("The proxy's address is illegal, or DNS does not know its name.")
        case pycurl.E_COULDNT_CONNECT:
            number = curl.getinfo(pycurl.OS_ERRNO)
            who = "The proxy" if proxy_for(url) else f"{url.host}:{url.port}"
            why = os.strerror(number) if number else "No connection"
            return UnreachableError(f"{who} is unreachable ({why}).")
        case pycurl.E_OPERATION_TIMEDOUT:
            return UnreachableError("The host is unreachable (connecting timed out).")
        case pycurl.E_URL_MALFORMAT:
            return StoreError(ILLEGAL_ADDRESS)
        # Libcurl uses the second code for HTTP too.
        case pycurl.E_UNSUPPORTED_PROTOCOL | pycurl.E_FTP_WEIRD_SERVER_REPLY:
            return TransientError("The answer is not valid HTTP.")
    return TransientError("The connection was cut.")


def _untrusted(url: Url, reason: str) -> TlsError:
    return TlsError(
        f"The TLS certificate of {url.host} is not trusted ({reason}). "
        "Give the CA bundle that signed it."
    )
