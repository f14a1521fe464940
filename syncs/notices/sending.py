"""The child process that delivers one notice. It needs neither Django nor the database.

Libraries and receivers repeat the URL in their errors, so none of their words are passed on:
only status codes, and the system's own names for what went wrong.
"""

import os
import re
import signal
import ssl
import sys
from typing import Any, NoReturn

import requests

from syncs.notices.signing import signed_headers
from tool import __version__
from tool.protocol.events import Finished
from tool.protocol.pipe import WorkerPipe
from tool.protocol.printers import print_json

TIMEOUT = 15  # seconds of silence
DEADLINE = 45  # seconds in all


class Undelivered(Exception):
    pass


def post_webhook(job: dict[str, Any]) -> str:
    body = job["body"].encode()
    headers = {"Content-Type": "application/json", "User-Agent": f"Transship/{__version__}"}
    headers |= signed_headers(job["id"], body, job["secret"])
    with requests.post(
        job["url"], body, headers=headers, timeout=TIMEOUT, allow_redirects=False, stream=True
    ) as reply:
        answered = f"The receiver answered {reply.status_code}"
    if reply.status_code >= 300:
        hint = ", a redirect, which is not followed" if reply.status_code < 400 else ""
        raise Undelivered(f"{answered}{hint}.")
    return f"Delivered. {answered}."


def notify_by_apprise(job: dict[str, Any]) -> str:
    import apprise

    services = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Transship", http_redirects=False))
    services.add(job["url"])
    result = services.notify(job["body"], job["title"], job["tone"], body_format="text")
    if result:
        return "Delivered."
    complaints = " ".join(entry.message for entry in result.logs())
    if status := re.search(r"\berror=([1-5]\d\d)\b", complaints):
        raise Undelivered(f"The service answered {status[1]}.")
    if "connection error" in complaints.lower():
        raise Undelivered("The service could not be reached, or refused the sign-in.")
    raise Undelivered("The service did not take the message.")


def explain(error: BaseException) -> str:
    if isinstance(error, Undelivered):
        return str(error)
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, TimeoutError):
        return f"The receiver was silent for {TIMEOUT} s."
    if isinstance(error, ssl.SSLError):
        return f"TLS with the receiver failed: {error.reason}."
    if isinstance(error, OSError) and error.strerror:
        return f"The receiver could not be reached: {error.strerror}."
    return f"It could not be sent: {type(error).__name__}."


def finish(finished: Finished) -> NoReturn:
    print_json(finished)
    os._exit(0 if finished.succeeded else 1)  # waits for no library's threads


def main() -> None:
    job = WorkerPipe().job
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    too_slow = Undelivered(f"The delivery took more than {DEADLINE} s.")
    signal.signal(signal.SIGALRM, lambda *_: finish(Finished.refused(too_slow)))
    signal.alarm(DEADLINE)
    if roots := ssl.get_default_verify_paths().cafile:  # the system's, or SSL_CERT_FILE
        os.environ["REQUESTS_CA_BUNDLE"] = roots
    try:
        finish(Finished(post_webhook(job) if job["kind"] == "webhook" else notify_by_apprise(job)))
    except Exception as error:
        finish(Finished.refused(Undelivered(explain(error))))


if __name__ == "__main__":
    main()
