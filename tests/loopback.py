"""A scripted HTTP server on loopback, and a way to run a system on bare queries."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from pydantic import TypeAdapter

from harness.core.query import Query
from harness.systems.base import AnySystem, Task

AWKWARD = [
    'say "hi", it\'s \\ here',
    '"}, "size": 1, "x": {"',
    "{depth} {id} {query} {{0}} %s",
    "${HARNESS_TEST_TOKEN} $(touch pwned) `id`; |",
    "two\nlines\r\n\tand\u2028more",
    "a&b=c#d/e?f+g%20h",
    "..",
    "Amélie 千と千尋 🐻",
]


def system(**settings):
    return TypeAdapter(AnySystem).validate_python(settings)


def search(settings, queries=None, depth=10, checkpoint=None):
    """A query is a text, or a text and its fields."""
    given = (queries or {"q1": "bear"}).items()
    by_id = {id_: Query(id_, *([q] if isinstance(q, str) else q)) for id_, q in given}
    dataset = SimpleNamespace(queries=lambda: by_id)
    return system(**settings).search(Task(dataset, depth, checkpoint=checkpoint))


def numbered(n):
    return {f"q{i}": f"text {i}" for i in range(n)}


@dataclass
class Received:
    method: str
    target: str
    headers: dict
    json: object

    @property
    def params(self):
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)


@dataclass
class Response:
    body: object = b""
    """Bytes, or else what is sent as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    trickle: bool = False


class Server(ThreadingHTTPServer):
    """`respond(received)` gives a Response, or the JSON of a good one."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.respond = lambda received: []
        self.received = []
        self.stopping = Event()
        self.lock = Lock()
        self.busy = self.most_busy = 0

    def script(self, *responses):
        """Give these in turn, and the last one from then on. Functions are called."""
        waiting = list(responses)

        def respond(received):
            with self.lock:
                response = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            return response(received) if callable(response) else response

        self.respond = respond

    def hang(self, received):
        self.stopping.wait()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(content) if content else None
        received = Received(self.command, self.path, dict(self.headers), body)
        with server.lock:
            server.received.append(received)
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        response = server.respond(received)
        with server.lock:
            server.busy -= 1
        with suppress(OSError):
            self._send(response if isinstance(response, Response) else Response(response))

    do_GET = do_POST

    def _send(self, response):
        body = response.body
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(response.status)
        length = 10**6 if response.trickle else len(content)
        for name, value in ({"Content-Length": length} | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        while response.trickle and not self.server.stopping.wait(0.02):
            self.wfile.write(b" ")

    def log_message(self, *arguments):
        pass
