"""Runs gunicorn and a Celery worker as children of `up`, and ends them with it."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from quadrat.home import Home
from retrieval.errors import SetupError

STOP_GRACE_S = 3
READY_TIMEOUT_S = 120


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-12:])
            raise SetupError(f"The {self.name} process stopped. The end of {self.log}:\n{ending}")


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.") from error


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{_in_url({'0.0.0.0': '127.0.0.1', '::': '::1'}.get(host, host))}:{port}/"


@contextmanager
def serving(home: Home, listener: socket.socket, host: str) -> Iterator[list[Child]]:
    """The web server and the worker, from when the site answers until the block ends."""
    cores = max(2, os.cpu_count() or 1)
    web = ["gunicorn", "quadrat.wsgi", f"--bind=fd://{listener.fileno()}", f"--workers={min(cores, 4)}"]
    web += ["--threads=8", "--timeout=120", "--graceful-timeout=2", "--no-control-socket"]
    worker = ["celery", "--app=quadrat.celery", "worker", f"--concurrency={cores}", "--loglevel=INFO"]
    worker += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    env = {
        **os.environ,
        "QUADRAT_HOME": str(home.path),
        "QUADRAT_HOSTS": ",".join([os.environ.get("QUADRAT_HOSTS", ""), *_names(listener, host)]),
    }
    with ExitStack() as stack:
        children = [
            stack.enter_context(_child("worker", worker, home, env, ())),
            stack.enter_context(_child("web", web, home, env, (listener.fileno(),))),
        ]
        _wait_for_site(address(listener), children)
        yield children


def watch(children: list[Child]) -> None:
    """Wait until interrupted, or until a child fails."""
    while True:
        for child in children:
            child.check()
        time.sleep(0.5)


@contextmanager
def _child(name: str, command: list[str], home: Home, env: dict[str, str], fds: tuple[int, ...]) -> Iterator[Child]:
    log = home.logs / f"{name}.log"
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "quadrat.child", *command],
            cwd=Path(__file__).parent.parent,
            env=env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=fds,
            start_new_session=True,
        )
    try:
        yield Child(name, process, log)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_GRACE_S)
        # A job cut short here is taken up again at the next start.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait_for_site(url: str, children: list[Child]) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + READY_TIMEOUT_S
    while time.monotonic() < deadline:
        for child in children:
            child.check()
        with suppress(OSError), opener.open(url, timeout=2):
            return
        time.sleep(0.2)
    raise SetupError(f"The site does not answer at {url}. See {children[-1].log}.")


def _names(listener: socket.socket, host: str) -> list[str]:
    """What browsers will call this server."""
    bound = listener.getsockname()[0]
    if bound not in ("0.0.0.0", "::"):
        return [_in_url(host), _in_url(bound)]
    addresses = [entry for entries in psutil.net_if_addrs().values() for entry in entries]
    return [socket.gethostname(), *(_in_url(entry.address) for entry in addresses if entry.family == listener.family)]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
