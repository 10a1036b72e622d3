"""Starts caper-kv and redis-server, and talks to them in raw bytes."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time

import pytest

CAPER_KV = os.path.join(os.environ["CAPER_BUILD"], "bin/caper-kv")
SOAK = "CAPER_SOAK" in os.environ


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


class Wire:
    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        self.socket.settimeout(120)
        self.file = self.socket.makefile("rb")
        self.socket.connect(address)
        self.send = self.socket.sendall

    def close(self):
        self.file.close()
        self.socket.close()

    def reply(self):
        """The bytes of one whole reply; none at the end."""
        line = self.file.readline()
        if line[:1] in (b"$", b"=") and line[1:2] != b"-":
            return line + self.file.read(int(line[1:]) + 2)
        if line[:1] in (b"*", b"%"):
            items = int(line[1:]) * (2 if line[:1] == b"%" else 1)
            return line + b"".join(self.reply() for _ in range(items))
        return line

    def ask(self, *words):
        self.send(encode(*words))
        return self.reply()


class ServerTest:
    @pytest.fixture(autouse=True)
    def workspace(self):
        # Not tmp_path, which can be too long for a socket.
        with tempfile.TemporaryDirectory() as self.folder, contextlib.ExitStack() as self.cleanup:
            self.data = os.path.join(self.folder, "the data.kv")
            yield

    def launch(self, *command, **options):
        process = self.cleanup.enter_context(subprocess.Popen(command, **options))
        self.cleanup.callback(process.kill)
        return process

    def start(self, *flags, **options):
        self.server = self.launch(
            CAPER_KV, "--port", "0", *flags, stdout=subprocess.PIPE, text=True, **options
        )
        greeting = self.server.stdout.readline()
        assert "listening on 127.0.0.1," in greeting
        self.port = int(greeting.split()[-1])
        return self.connect()

    def connect(self, address=None):
        wire = Wire(address or ("127.0.0.1", self.port))
        self.cleanup.callback(wire.close)
        return wire

    def start_redis(self):
        self.redis = os.path.join(tempfile.mkdtemp(dir=self.folder), "socket")
        flags = ["--port", "0", "--unixsocket", self.redis, "--save", "", "--databases", "1"]
        # Debian's redis-tools has the server's program under this other name.
        program = shutil.which("redis-server") or shutil.which("redis-check-rdb")
        self.launch(
            "redis-server", *flags, executable=program, cwd=self.folder, stdout=subprocess.DEVNULL
        )
        for _ in range(6000):
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.redis) == 0:
                    break
            time.sleep(0.01)
        return self.connect(self.redis)
