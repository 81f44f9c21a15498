"""A loopback server that stands in for every service, with faults on request."""

import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from oncoflow.sources import transfer


class Replay(BaseHTTPRequestHandler):
    def do_GET(self):
        url, asked = urlsplit(self.path), self.headers.get("Range")
        path, service = unquote(url.path), self.server
        service.requests.append((path, asked))
        fault = service.faults[path].pop(0) if service.faults[path] else None
        fault = (asked and service.range_status) or fault
        reply = service.replies.get(path)
        body = reply(dict(parse_qsl(url.query))) if callable(reply) else reply
        status = 200
        if body is None or isinstance(fault, int):
            status, body = fault or 404, b'{"message": "no"}'
        elif fault == "corrupt":
            body = body[::-1]
        elif asked and fault != "no ranges":
            start = int(asked.removeprefix("bytes=").rstrip("-"))
            status, body = 206 if start < len(body) else 416, body[start:]
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(transfer, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Replay) as server:
        server.replies, server.faults, server.requests = {}, defaultdict(list), []
        server.range_status = None
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_text("# Our studies\nstudies:\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path
