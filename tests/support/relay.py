"""A slow link to loopback servers: a TCP relay, in a process of its own.

Bytes queue for the link's bandwidth, then arrive half a round trip later. A new connection
waits one more round trip, as for TCP's handshake.
"""

import asyncio
import json
import socket
import subprocess
import sys
import time
from collections import deque
from math import inf
from typing import NamedTuple

import uvloop

WINDOW = 4_000_000  # bytes of one connection that may be on their way, like TCP's window
QUEUE_SECONDS = 0.02  # a sender waits once the link has this much to send
SMALL = 16_384  # a message up to this size passes the queue, as under fair queueing


class Link(NamedTuple):
    round_trip: float = 0.06  # seconds
    bandwidth: float = 50_000_000  # bytes a second, each way
    connection_rate: float = inf  # the same for one connection, as under packet loss
    cut_after: float = inf  # each connection is cut once it has carried so many bytes one way
    stall_at: float = inf  # the connection that carries this byte of the link goes silent


class Traffic(NamedTuple):
    up: int  # bytes towards the servers
    down: int
    connections: int


class Relay:
    """A context manager. It takes the fields of `Link`."""

    def __init__(self, *arguments, **options):
        self._command = [sys.executable, "-P", __file__, json.dumps(Link(*arguments, **options))]
        self._ports = {}

    def __enter__(self):
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.communicate()

    def forward(self, port):
        """Return a loopback port that leads to this one over the link."""
        if port not in self._ports:
            self._ports[port] = self._ask(port)
        return self._ports[port]

    def traffic(self):
        """All that the link has carried so far."""
        return Traffic(*self._ask("traffic"))

    def _ask(self, question):
        print(question, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


class _Lane:
    """One direction of the link, shared by all connections."""

    def __init__(self, link):
        self.link, self.delay = link, link.round_trip / 2
        self.carried = 0
        self.busy_until = 0.0

    def book(self, size, earliest):
        """Take the link's time for `size` bytes, and return when the last of them has left."""
        self.carried += size
        self.busy_until = max(self.busy_until, time.monotonic()) + size / self.link.bandwidth
        duration = size / min(self.link.bandwidth, self.link.connection_rate)
        return max(earliest + duration, 0 if size <= SMALL else self.busy_until)


class _End(asyncio.Protocol):
    """One of a relayed connection's two sockets. What it reads goes to its peer, late."""

    def __init__(self, lane, opens_at):
        self.lane = lane
        self.sent_at = opens_at
        self.peer = self.transport = None
        self.travelling = deque()  # of (arrival, bytes); no bytes stand for the end
        self.travelling_bytes = self.carried = 0
        self.waiting = self.full = self.silent = False

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        now, lane = time.monotonic(), self.lane
        self.silent |= lane.carried <= lane.link.stall_at < lane.carried + len(data)
        self.sent_at = lane.book(len(data), max(now, self.sent_at))
        self.carried += len(data)
        if not self.silent:
            self._send(data)
        if self.carried >= lane.link.cut_after:
            self.transport.abort()
        if self.sent_at - now > QUEUE_SECONDS and len(data) > SMALL:
            self.waiting = True
            _call_at(self.sent_at - QUEUE_SECONDS / 2, self._stop_waiting)
        self._regulate()

    def connection_lost(self, error):
        self.sent_at = max(self.sent_at, time.monotonic())
        self._send(b"")

    def pause_writing(self):
        self.full = True
        self.peer._regulate()

    def resume_writing(self):
        self.full = False
        self.peer._regulate()

    def _send(self, data):
        self.travelling.append((self.sent_at + self.lane.delay, data))
        self.travelling_bytes += len(data)
        if len(self.travelling) == 1:
            _call_at(self.travelling[0][0], self._deliver)

    def _deliver(self):
        target = self.peer.transport
        while self.travelling and self.travelling[0][0] <= time.monotonic() + 0.001:
            _, data = self.travelling.popleft()
            self.travelling_bytes -= len(data)
            if not data:
                target.close()
            elif not target.is_closing():
                target.write(data)
        if self.travelling:
            _call_at(self.travelling[0][0], self._deliver)
        self._regulate()

    def _stop_waiting(self):
        self.waiting = False
        self._regulate()

    def _regulate(self):
        if self.transport.is_closing():
            return
        if self.waiting or self.silent or self.peer.full or self.travelling_bytes > WINDOW:
            self.transport.pause_reading()
        else:
            self.transport.resume_reading()


def _call_at(moment, callback):
    asyncio.get_running_loop().call_later(moment - time.monotonic(), callback)


class _Server:
    def __init__(self, link):
        self.round_trip = link.round_trip
        self.up, self.down = _Lane(link), _Lane(link)
        self.connections = 0

    async def answer_questions(self):
        """Serve until stdin closes, which it does when the parent ends."""
        async with asyncio.TaskGroup() as tasks:
            while question := (await asyncio.to_thread(sys.stdin.readline)).strip():
                if question == "traffic":
                    answer = [self.up.carried, self.down.carried, self.connections]
                else:
                    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
                    tasks.create_task(self._accept(listener, int(question)))
                    answer = listener.getsockname()[1]
                print(json.dumps(answer), flush=True)
            sys.exit()

    async def _accept(self, listener, port):
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            client, _ = await loop.sock_accept(listener)
            self.connections += 1
            try:
                server = socket.create_connection(("127.0.0.1", port))
            except ConnectionError:
                client.close()
                continue
            opens_at = time.monotonic() + self.round_trip
            near, far = _End(self.up, opens_at), _End(self.down, opens_at)
            near.peer, far.peer = far, near
            await asyncio.gather(_adopt(client, near), _adopt(server, far))


async def _adopt(connection, end):
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    await asyncio.get_running_loop().connect_accepted_socket(lambda: end, connection)


if __name__ == "__main__":
    uvloop.run(_Server(Link(*json.loads(sys.argv[1]))).answer_questions())
