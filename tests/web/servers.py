"""Real servers that start in a fraction of a second.

Run as a script, this file imports everything once and then forks a `serve` for each
request. Each server forks its workers in turn, where the product would spawn them.
"""

import gc
import json
import multiprocessing
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from urllib.parse import urlsplit

import pytest


def installed(program):
    """Return a program's path, or skip the test; in CI, fail it."""
    if (
        path := shutil.which(program) or shutil.which(program, path="/usr/sbin")
    ) is None:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing(f"{program} is not on PATH; on Debian, run apt-get install {program}")
    return path


class Server:
    """A running `serve`, with the links that it printed."""

    def __init__(self, pid, output):
        self.pid, self._output, self.printed = pid, output, ""

    def wait_for_links(self):
        while "Ctrl-C stops" not in self.printed:
            line = self._output.readline()
            assert line, self.printed
            self.printed += line
        self.links = dict(re.findall(r"^  (.+?)  +(http\S+)$", self.printed, re.M))
        self.port = urlsplit(self.links["owner"]).port
        self.url = self.links["owner"].partition("/join/")[0]
        return self

    def stop(self, how=signal.SIGKILL):
        """Signal the server alone. Its output ends once its workers have followed it."""
        if not self._output.closed:
            with suppress(ProcessLookupError):
                os.kill(self.pid, how)
            with self._output:
                self.printed += self._output.read()
        assert "Traceback" not in self.printed, self.printed


class Launcher:
    """The process from which servers are forked."""

    def __init__(self, cache):
        self._line, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, __file__, cache], stdin=theirs
            )

    def start(self, *arguments):
        reading, writing = os.pipe()
        request = json.dumps(["serve", *map(str, arguments)]).encode()
        socket.send_fds(self._line, [request], [writing])
        os.close(writing)
        return Server(int(self._line.recv(20)), open(reading, encoding="utf-8"))

    def close(self):
        self._line.close()
        self._process.wait()


def _fork_on_request(cache):
    import flask
    import jinja2
    import pyarrow.pandas_compat  # noqa: F401
    import rich.status  # noqa: F401

    import skactiverank._cli._serve
    import skactiverank.report
    from skactiverank._web._worker import Worker

    make, forking = Worker.__init__, multiprocessing.get_context("fork")

    def make_and_start(worker, *arguments, **options):
        make(worker, *arguments, **options)
        worker._pipe()  # now, since forking is safe only until threads run

    Worker.__init__ = make_and_start
    multiprocessing.get_context = lambda _=None: forking
    flask.Flask.jinja_options = {
        "bytecode_cache": jinja2.FileSystemBytecodeCache(cache)
    }
    gc.freeze()
    line = socket.socket(fileno=os.dup(0))
    while (request := socket.recv_fds(line, 2**16, 1))[0]:
        arguments, (output,) = json.loads(request[0]), request[1]
        if (pid := os.fork()) == 0:
            line.close()
            _serve(skactiverank._cli.main, arguments, output)
        os.close(output)
        line.sendall(str(pid).encode())
    with suppress(ChildProcessError):  # not sooner, so that no server's id is reused
        while True:
            os.wait()


def _serve(main, arguments, output):
    os.dup2(output, 1)
    os.dup2(output, 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        main(arguments)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _fork_on_request(sys.argv[1])
