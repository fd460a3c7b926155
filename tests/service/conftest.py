import os

import pytest

from tests.support.postgres_cluster import find_server_programs, run_private_cluster
from tests.support.service_server import run_threaded_server


@pytest.fixture(scope="session")
def cluster():
    if find_server_programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server programs are not installed")
    with run_private_cluster("-c fsync=off -c max_connections=300") as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """The --database URL, or None for SQLite."""
    return request.getfixturevalue("cluster").create_database() if request.param == "postgresql" else None


@pytest.fixture
def server(tmp_path, database_url):
    with run_threaded_server(tmp_path, database_url) as server:
        yield server


@pytest.fixture
def app(server):
    return server.create_app_client()
