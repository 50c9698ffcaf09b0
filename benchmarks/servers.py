"""Database servers of our own, each on a free local port, for the tests and the benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"


class NotInstalledError(Exception):
    """A server's programs are not on this machine."""


@contextmanager
def postgres() -> Iterator[Any]:
    """A connection. The server's zone is far from UTC, so that a query cannot lean on that."""
    import pg8000.dbapi

    programs = _program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
    port, password = _free_port(), secrets.token_hex()
    with _folder(password) as (folder, user):

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-Utest", "-Amd5", "--pwfile=secret", "-EUTF8", "--no-locale", "-N")
        settings = f"-h {HOST} -p {port} -k '' -c fsync=off -c TimeZone=Asia/Tokyo"
        run("pg_ctl", "start", "--wait", "-t", "600", "-l", "log", "-o", settings)
        try:
            with closing(pg8000.dbapi.connect("test", HOST, "postgres", port, password)) as client:
                client.autocommit = True
                yield client
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def mysql() -> Iterator[Any]:
    """A connection to MariaDB, or to the server that the variable MYSQLD names."""
    program = _program(os.environ.get("MYSQLD", "mariadbd"), Path("/usr/sbin"))
    port, password = _free_port(), secrets.token_hex()
    start = (
        f"CREATE USER test@'{HOST}' IDENTIFIED BY '{password}';\n"
        f"CREATE DATABASE test CHARACTER SET utf8mb4;\nGRANT ALL ON test.* TO test@'{HOST}';\n"
    )
    with _folder(start) as (folder, user), (folder / "log").open("w") as log:
        own = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        options: dict[str, Any] = {"cwd": folder, "user": user, "stdout": log, "stderr": log}
        if program.name == "mariadbd":
            installer = _program("mariadb-install-db")
            subprocess.run([installer, *own, "--skip-test-db"], check=True, **options)
        else:
            subprocess.run([program, *own, "--initialize"], check=True, **options)
        own += [f"--bind-address={HOST}", f"--port={port}", f"--socket={folder}/socket"]
        own += [f"--init-file={folder}/secret", "--local-infile", "--skip-name-resolve"]
        own += ["--loose-mysqlx=OFF", "--innodb-flush-log-at-trx-commit=0"]
        with subprocess.Popen([program, *own], **options) as server:
            try:
                with closing(_mysql_client(server, port, password, folder / "log")) as client:
                    yield client
            finally:
                server.kill()


def _mysql_client(server: subprocess.Popen[Any], port: int, password: str, log: Path) -> Any:
    """Waits for as long as the server is alive, and not yet listening."""
    import pymysql

    account = {"user": "test", "password": password, "database": "test"}
    while server.poll() is None:
        try:
            return pymysql.connect(
                host=HOST, port=port, local_infile=True, autocommit=True, **account
            )
        except pymysql.OperationalError as error:
            if error.args[0] != pymysql.constants.CR.CR_CONN_HOST_ERROR:
                raise
            time.sleep(0.1)
    raise RuntimeError(log.read_text())


def _program(name: str, *folders: Path) -> Path:
    """Debian keeps servers off the PATH."""
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if os.name != "posix" or not (found := shutil.which(name, path=path)):
        raise NotInstalledError(f"{name} is not installed")
    return Path(found).resolve()


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as spare:
        return int(spare.getsockname()[1])


@contextmanager
def _folder(secret: str) -> Iterator[tuple[Path, str | None]]:
    """With the file `secret`, and the user to run as: no server will run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # which that user can reach
        Path(name, "secret").write_text(secret)
        if user:
            shutil.chown(name, user)
            shutil.chown(Path(name, "secret"), user)
        yield Path(name), user
