"""A PostgreSQL server of the tests' own, on the loopback interface."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

_ATTEMPTS = 5


def _programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert found, "PostgreSQL is not installed; scripts/test installs it"
    return Path(found).resolve().parent


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def server():
    """Give the URL, and the properties with which to log in."""
    programs = _programs()
    # pytest's folders are closed to other users, and the server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="tierup-postgresql-") as scratch:
        folder, password, identity = Path(scratch), secrets.token_hex(), {}
        (folder / "password").write_text(password)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in folder, folder / "password":
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, **identity)

        login = ["--username=tester", "--pwfile=password", "--auth=scram-sha-256"]
        created = run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        assert created.returncode == 0, created.stderr
        for _ in range(_ATTEMPTS):  # another process may take the port first
            port = _free_port()
            settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
            if run("pg_ctl", "start", "--wait", "--timeout=200", "--log=log", "-o", settings).returncode == 0:
                break
        else:
            raise AssertionError((folder / "log").read_text())
        try:
            yield f"jdbc:postgresql://127.0.0.1:{port}/postgres", {"user": "tester", "password": password}
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
