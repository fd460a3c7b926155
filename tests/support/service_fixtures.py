"""A real service for the desktop's tests, behind a proxy that records every request and can inject faults."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tasteapp.domain.songs import Tags
from tests.support.factories import create_listens, create_songs
from tests.support.service_server import run_threaded_server

FOLK, METAL = ([f"{genre} {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"] for genre in ("Folk", "Metal"))


class Relay(ThreadingHTTPServer):
    """`answer`, as (status, headers, body), overrides the response. A path in `dropped` gets no response."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _RelayHandler)
        self.upstream, self.url = upstream, f"http://127.0.0.1:{self.server_port}"
        self.calls, self.offline, self.answer, self.dropped = [], False, None, set()
        self.app = upstream.create_app_client()
        self.token = self.app.create_token("listener")

    def dump_calls(self):
        return json.dumps(self.calls, ensure_ascii=False)

    def export_evidence(self):
        """Return the listener's stored stars and counts, by item name and kind."""
        export = self.app.post("export", user="listener")
        rows = [(row["item"], "rating", 1 + 4 * row["value"]) for row in export["ratings"]]
        rows += [(row["item"], row["kind"], row["count"]) for row in export["interactions"]]
        return {(item.partition("name:")[2], kind): amount for item, kind, amount in rows}


class _RelayHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        relay, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if relay.offline:
            return
        relay.calls.append((path := self.path.removeprefix("/v1/"), json.loads(body)))
        if relay.answer:
            status, headers, content = relay.answer
        else:
            forwarded_headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
            response = relay.upstream.http.post(self.path, content=body, headers=forwarded_headers)
            status, headers, content = response.status_code, {}, response.content
        if path not in relay.dropped:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def run_relay(data_directory):
    with run_threaded_server(data_directory) as upstream, Relay(upstream) as relay:
        thread = threading.Thread(target=relay.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield relay
        finally:
            relay.shutdown()
            thread.join()


@pytest.fixture
def service(tmp_path):
    with run_relay(tmp_path / "server") as relay:
        yield relay


@pytest.fixture
def fitted_service(service):
    rng = np.random.default_rng(0)
    plays = [
        {"user": f"fan {fan}", "item": f"person:name:{artist}", "kind": "listen", "count": int(rng.integers(20, 90))}
        for fan in range(120)
        for artist in rng.choice((FOLK, METAL)[fan % 2], 9, replace=False)
    ]
    service.app.post("interactions", interactions=plays)
    service.upstream.fit()
    return service


def create_folk_library(db, now):
    """Record listens to eight folk artists. Return the ids of unheard songs by a ninth, and by four metal bands."""
    played = create_songs(db, [Tags(f"Tune {n}", artist, "Tunes") for artist in FOLK[:8] for n in range(2)])
    for song_id in played:
        create_listens(db, song_id, now - 5000 * song_id, times=6)
    return create_songs(db, [Tags("Unheard", artist) for artist in (FOLK[8], *METAL[:4])])
