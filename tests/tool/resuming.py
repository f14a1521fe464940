"""A registry that keeps what arrived of a cut upload, as distribution 3 does. Debian has 2.8."""

import threading
from collections import defaultdict

from tests.support.images import digest_of
from tests.tool.faulty import ROUTE, FaultyRegistry, Reply, error


class ResumingRegistry(FaultyRegistry):
    """With a `relay`, `host` is behind it."""

    sign_ins = 0

    def __init__(self, relay=None):
        super().__init__()
        self.relay = relay
        self._in_use = defaultdict(threading.Lock)

    def __enter__(self):
        super().__enter__()
        if self.relay:
            self.host = f"127.0.0.1:{self.relay.forward(int(self.host.partition(':')[2]))}"
        return self

    def answer(self, call):
        match = ROUTE.fullmatch(call.route)
        if not (match and match[2] == "blobs/uploads" and match[3]):
            return super().answer(call)
        with self._in_use[match[3]]:  # so that its status counts all that has arrived
            try:
                return super().answer(call)
            except ConnectionError:
                self.sessions[int(match[3])] += call._body
                raise

    def _blobs_uploads(self, call, name, session, body):
        if call.command == "POST":
            return super()._blobs_uploads(call, name, session, body)
        kept = self.sessions[int(session)]
        if call.command == "GET":
            location = f"{call.route}?state=a%2F{len(kept)}"
            return Reply(204, headers={"Location": location, "Range": f"0-{max(len(kept) - 1, 0)}"})
        if call.command == "PATCH" and not call.headers["Content-Range"].startswith(
            f"{len(kept)}-"
        ):
            return error(416, "RANGE_INVALID")
        if call.command == "PUT" and digest_of(kept + body) != call.query["digest"][0]:
            return error(400, "DIGEST_INVALID")
        return super()._blobs_uploads(call, name, session, body)
