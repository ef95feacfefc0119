"""A real server with one template, `shop`. Only .ci/postgres runs this."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

PROGRAMS = Path(os.environ["POSTGRES_BIN"])
PASSWORD = "the-real/password"
# Each role logs in by another method.
ACCESS = """local all all trust
host all by_trust 127.0.0.1/32 trust
host all by_password 127.0.0.1/32 password
host all by_md5 127.0.0.1/32 md5
host all all 127.0.0.1/32 scram-sha-256
"""


def eventually(check):
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Server:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port

    def url(self, role="app", database="shop", password=PASSWORD):
        return (
            f"postgresql://{role}:{password.replace('/', '%2F')}@127.0.0.1:{self.port}/{database}"
        )

    def dsn(self, database):
        return f"host={self.folder} port={self.port} user=admin dbname={database}"

    def connect(self, database="postgres"):
        return psycopg.connect(self.dsn(database), autocommit=True)

    def ask(self, sql, database="postgres"):
        with self.connect(database) as connection:
            cursor = connection.execute(sql)
            return [row[0] for row in cursor] if cursor.description else None

    def databases(self):
        return set(self.ask("SELECT datname FROM pg_database"))

    def dump(self):
        dumped = subprocess.check_output([PROGRAMS / "pg_dump", self.dsn("shop")], text=True)
        # `\restrict` has a new key each time.
        return [line for line in dumped.splitlines() if "restrict " not in line]


@pytest.fixture(scope="session")
def started():
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    folder = Path(tempfile.mkdtemp(prefix="postgres-"))
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Server(folder, free.getsockname()[1])
    data, process = folder / "data", None
    try:
        initdb = [PROGRAMS / "initdb", "-N", "-U", "admin", "-E", "UTF8", "--no-locale", data]
        subprocess.run(initdb, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (data / "pg_hba.conf").write_text(ACCESS)
        listen = ["-h", "127.0.0.1", "-p", str(server.port), "-k", folder]
        command = [PROGRAMS / "postgres", "-F", "-D", data, *listen, "-c", "max_wal_size=64MB"]
        process = subprocess.Popen(command, user=user, cwd=folder, stderr=subprocess.DEVNULL)
        ready = [PROGRAMS / "pg_isready", "-q", "-d", server.dsn("postgres")]
        eventually(lambda: subprocess.run(ready, check=False).returncode == 0)
        fill(server)
        yield server
    finally:
        if process:
            process.send_signal(signal.SIGQUIT)
            process.wait()
        shutil.rmtree(folder)


def fill(server):
    server.ask(f"""CREATE ROLE app LOGIN CREATEDB PASSWORD '{PASSWORD}';
        GRANT SET ON PARAMETER session_replication_role TO app;
        CREATE ROLE by_trust LOGIN SUPERUSER;
        CREATE ROLE by_password LOGIN SUPERUSER PASSWORD '{PASSWORD}';
        CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}';
        CREATE ROLE limited LOGIN CREATEDB PASSWORD '{PASSWORD}';
        SET password_encryption = md5;
        CREATE ROLE by_md5 LOGIN SUPERUSER PASSWORD '{PASSWORD}'""")
    server.ask("CREATE DATABASE shop OWNER app")
    server.ask("CREATE DATABASE bare OWNER limited")
    server.ask("ALTER DATABASE shop SET search_path = public, billing")
    server.ask("ALTER DATABASE shop SET timezone = 'Asia/Tokyo'")
    # It looks like a copy whose owner is gone.
    server.ask(f"CREATE DATABASE asof_{'0' * 24}_1_{'0' * 12} OWNER app")
    server.ask("SET ROLE app;" + (Path(__file__).parent / "shop.sql").read_text(), "shop")
    server.ask("ALTER DATABASE shop SET default_transaction_read_only = on")
    server.ask("ALTER DATABASE shop IS_TEMPLATE true")


@pytest.fixture
def server(started):
    """After each test the template is as it was, and so is the list of databases."""
    before = started.dump(), started.databases()
    yield started
    assert (started.dump(), started.databases()) == before
