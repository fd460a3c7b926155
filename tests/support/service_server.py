"""A real service on loopback, in a thread, with a clock that the test controls."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import uvicorn

from tasteapp.service.api.context import Service
from tasteapp.service.api.limits import Limits
from tasteapp.service.api.server import build_app
from tasteapp.service.fitting import fit_and_publish
from tasteapp.service.storage import access
from tasteapp.service.storage.store import Store
from tests.support.service_models import NOW


class ApiClient:
    def __init__(self, http, secret):
        self.http, self.secret = http, secret
        self.headers = {"Authorization": f"Bearer {secret}"}

    def send_request(self, path, **body):
        return self.http.post(f"/v1/{path}", json=body, headers=self.headers)

    def post(self, path, **body):
        """Return the JSON of a response that must succeed."""
        response = self.send_request(path, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def create_token(self, user):
        return self.post("tokens", user=user)["token"]

    def create_token_client(self, user):
        return ApiClient(self.http, self.create_token(user))

    def send_ratings(self, user, value_by_item, **fields):
        rows = [{"user": user, "item": item, "value": value, **fields} for item, value in value_by_item.items()]
        return self.post("ratings", ratings=rows)

    def send_interactions(self, user, kind, items, **fields):
        rows = [{"user": user, "item": item, "kind": kind, **fields} for item in items]
        return self.post("interactions", interactions=rows)

    def predict_ratings(self, user, *items, **fields):
        return [result["rating"] for result in self.post("predict", user=user, items=items, **fields)["results"]]

    def list_items(self, path, **body):
        return [result["item"] for result in self.post(path, **body)["results"]]


class ThreadedServer:
    def __init__(self, data_directory, database_url, limits, port):
        self.now = NOW
        self.store = Store(data_directory, database_url)
        self.service = Service(self.store, limits, lambda: self.now)
        self.application = build_app(self.service)
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False)

    def create_app_client(self, name="player"):
        db = self.store.db
        return ApiClient(self.http, access.create_credential(db, access.get_or_create_app(db, name)))

    def fit(self):
        self.now += 1
        return fit_and_publish(self.store, lambda: self.now)


def open_stores_concurrently(data_directory, database_url, count=8):
    """Open `count` stores at the same moment, each with its own connection, and return their model directories."""
    barrier = threading.Barrier(count)

    def open_store(_):
        barrier.wait()
        with closing((store := Store(data_directory, database_url)).db):
            return store.model_directory

    with ThreadPoolExecutor(count) as executor:
        return list(executor.map(open_store, range(count)))


@contextmanager
def run_threaded_server(data_directory, database_url=None, limits=None):
    with socket.create_server(("127.0.0.1", 0)) as listening_socket:
        listening_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = ThreadedServer(data_directory, database_url, limits or Limits(), listening_socket.getsockname()[1])
        uvicorn_server = uvicorn.Server(uvicorn.Config(server.application, log_config=None))
        thread = threading.Thread(target=uvicorn_server.run, args=([listening_socket],))
        thread.start()
        try:
            yield server
        finally:
            server.http.close()
            uvicorn_server.should_exit = True
            thread.join()
            server.store.db.close()
