"""Four databases. The two servers listen only on a socket in a temporary folder."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import psycopg
import pymysql
import pytest


@dataclass
class Database:
    dialect: str
    connection: Any

    def quoted(self, name):
        mark = "`" if self.dialect == "mariadb" else '"'
        return mark + name.replace(mark, 2 * mark) + mark

    def create(self, table, types, rows):
        """Make a table whose first column, `id`, numbers its rows."""
        cursor, table = self.connection.cursor(), self.quoted(table)
        columns = ", ".join(f"{self.quoted(n)} {t}" for n, t in types.items())
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
        cursor.execute(f"CREATE TABLE {table} (id INTEGER, {columns})")
        mark = "?" if self.dialect in ("sqlite", "duckdb") else "%s"
        row = f"({', '.join([mark] * (len(types) + 1))})"
        cursor.execute(
            f"INSERT INTO {table} VALUES {', '.join([row] * len(rows))}",
            [value for k, values in enumerate(rows) for value in (k, *values)],
        )

    def read(self, sql):
        """Return what `pandas.read_sql` makes of a query, by id."""
        if self.dialect == "duckdb":
            found = self.connection.execute(sql).df()
        else:
            found = pd.read_sql(sql, self.connection)
        return found.set_index("id").sort_index()


def program(name, folders, package):
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]]))
    if found is None:
        absent = pytest.fail if os.environ.get("CI") else pytest.skip
        absent(f"{name} is not installed; on Debian it comes with {package}")
    return found


@contextmanager
def server(command, folder, connect, stop, **how):
    log = Path(folder, "log")
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, **how)
    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                connection = connect()
                break
            except (psycopg.OperationalError, OSError):
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.1)
        with closing(connection):
            yield connection
    finally:
        process.send_signal(stop)
        process.wait()


@contextmanager
def postgres(folder):
    homes = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = Path(program("initdb", homes, "postgresql"))
    how = {"cwd": folder}
    if os.geteuid() == 0:  # which PostgreSQL refuses to run as
        shutil.chown(folder, "nobody")
        how["user"] = "nobody"
    settings = [
        "-D",
        "data",
        "-U",
        "test",
        "-A",
        "trust",
        "-E",
        "UTF8",
        "--no-locale",
        "--no-sync",
    ]
    subprocess.run([initdb, *settings], check=True, capture_output=True, **how)
    settings = f"-D data -k {folder} -F -c listen_addresses= -c TimeZone=Asia/Tokyo"
    with server(
        [initdb.with_name("postgres"), *settings.split()],
        folder,
        lambda: psycopg.connect(
            host=folder, user="test", dbname="postgres", autocommit=True
        ),
        signal.SIGINT,
        **how,
    ) as connection:
        yield connection


@contextmanager
def mariadb(folder):
    def connect():
        # PyMySQL leaves its own socket open if nothing listens yet.
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(f"{folder}/socket")
        return pymysql.connect(unix_socket=f"{folder}/socket", user="test")

    settings = (
        f"--no-defaults --datadir={folder} --socket={folder}/socket --skip-networking "
        "--skip-grant-tables --skip-innodb --default-storage-engine=MyISAM "
        "--character-set-server=utf8mb4" + " --user=root" * (os.geteuid() == 0)
    )
    with server(
        [program("mariadbd", ["/usr/sbin"], "mariadb-server-core"), *settings.split()],
        folder,
        connect,
        signal.SIGTERM,
    ) as connection:
        connection.query("CREATE DATABASE test")
        connection.select_db("test")
        yield connection


@contextmanager
def duck(_):
    # With no extension to fetch, and far from UTC.
    config = {"autoinstall_known_extensions": False, "threads": 1}
    with duckdb.connect(config=config) as connection:
        yield connection.execute("SET TimeZone = 'Asia/Tokyo'")


OPENERS = {
    "sqlite": lambda _: closing(sqlite3.connect(":memory:")),
    "duckdb": duck,
    "postgres": postgres,
    "mariadb": mariadb,
}


@pytest.fixture(
    scope="module",
    params=[pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in OPENERS],
)
def database(request):
    # pytest's own folders have paths too long for a socket.
    with (
        tempfile.TemporaryDirectory() as folder,
        OPENERS[request.param](folder) as connection,
    ):
        yield Database(request.param, connection)
