"""What a server acknowledges is there when it is started again."""

import contextlib
import lzma
import os
import random
import re
import resource
import subprocess
import threading
import time
from pathlib import Path

from servers import SOAK, ServerTest, encode


class Writer:
    """Keeps writes in flight to keys of its own. Write n sets a slot and the counter to n."""

    SLOTS = 40

    def __init__(self, name, uses_multi):
        self.name = name
        self.uses_multi = uses_multi
        self.sent = self.acknowledged = 0

    def value(self, number):
        return b"%d " % number * (1 + number * 7919 % (3000 if number % 5 == 0 else 20))

    def request(self, number):
        slot = f"{self.name}:{number % self.SLOTS}"
        if not self.uses_multi:
            return encode("MSET", slot, self.value(number), self.name, number)
        commands = ["MULTI"], ["SET", slot, self.value(number)], ["INCR", self.name], ["EXEC"]
        return b"".join(encode(*words) for words in commands)

    def replies(self, number):
        if not self.uses_multi:
            return [b"+OK\r\n"]
        return [b"+OK\r\n", b"+QUEUED\r\n", b"+QUEUED\r\n", b"*2\r\n+OK\r\n:%d\r\n" % number]

    def write(self, wire):
        with contextlib.suppress(ConnectionError):
            while True:
                self.sent += 4
                wire.send(b"".join(map(self.request, range(self.sent - 3, self.sent + 1))))
                for _ in range(4):
                    if any(wire.reply() != reply for reply in self.replies(self.acknowledged + 1)):
                        return
                    self.acknowledged += 1

    def check(self, wire):
        reply = wire.ask("GET", self.name)
        last = 0 if reply == b"$-1\r\n" else int(reply.split()[1])
        assert last in range(self.acknowledged, self.sent + 1)
        for number in range(max(1, last - self.SLOTS + 1), last + 1):
            value = wire.ask("GET", f"{self.name}:{number % self.SLOTS}").split(b"\r\n")[1]
            assert value == self.value(number), number
        self.sent = self.acknowledged = last


class TestDurability(ServerTest):
    def test_kills_under_load(self):
        kills = 200 if SOAK else 8
        chance = random.Random(1)
        writers = [Writer(f"writer{i}", i % 2 == 0) for i in range(6)]
        acknowledged = 0
        for kill in range(kills + 1):
            wire = self.start("--data", self.data, "--speed", "fast", stderr=subprocess.DEVNULL)
            for writer in writers:
                writer.check(wire)
            if kill == kills:
                break
            before = sum(writer.acknowledged for writer in writers)
            wires = [self.connect() for _ in writers]
            threads = [
                threading.Thread(target=w.write, args=[c])
                for w, c in zip(writers, wires, strict=True)
            ]
            for thread in threads:
                thread.start()
            time.sleep(chance.uniform(0.01, 0.25))
            self.server.kill()
            self.server.communicate()
            for thread, other in zip(threads, wires, strict=True):
                thread.join()
                other.close()
            wire.close()
            acknowledged += sum(writer.acknowledged for writer in writers) - before
        assert acknowledged > kills
        print(f"{kills} kills lost none of {acknowledged} acknowledged writes")

    def test_a_full_disk_fails_only_what_does_not_fit(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

        wire = self.start("--data", self.data, preexec_fn=limit)
        wire.send(b"SET a 1\r\n" + encode("SET", "a", b"x" * (3 << 20)) + b"INCR a\r\n")
        assert wire.reply() == b"+OK\r\n"
        assert re.search(b"^-ERR .*File too large", wire.reply())
        assert wire.reply() == b":2\r\n"
        for words in ["MULTI"], ["INCR", "a"], ["HELLO", 3], ["SET", "b", b"x" * (3 << 20)]:
            wire.ask(*words)
        assert re.search(b"^-ERR .*File too large", wire.ask("EXEC"))
        assert wire.ask("MGET", "a", "b") == b"*2\r\n$1\r\n2\r\n$-1\r\n"
        self.server.terminate()
        assert self.server.wait() == 0
        assert self.start("--data", self.data).ask("GET", "a") == b"$1\r\n2\r\n"

    def test_a_transaction_is_one_commit(self):
        wire = self.start("--data", self.data)
        for words in ["MULTI"], ["SET", "a", 1], ["DBSIZE"], ["INCR", "a"], ["INFO"], ["INCR", "b"]:
            wire.ask(*words)
        assert b"db0:keys=1," in wire.ask("EXEC")
        assert b"commits:1\r\n" in wire.ask("INFO")

    def test_a_file_of_version_1_opens_whole_and_becomes_private(self):
        packed = Path(__file__).parents[2] / "host/libs/kv/fixtures/version-1-server.kv.xz"
        Path(self.data).write_bytes(lzma.decompress(packed.read_bytes()))
        os.chmod(self.data, 0o644)
        wire = self.start("--data", self.data, "--speed", "fast")
        assert wire.ask("DBSIZE") == b":200\r\n"
        for i in filter(lambda i: i % 3, range(300)):
            assert wire.ask("GET", f"key:{i}").split()[1] == b"v%d." % i * (1 + i % 40)
        assert os.stat(self.data).st_mode & 0o777 == 0o600

    def test_damage_fails_only_its_own_key(self):
        wire = self.start("--data", self.data, "--cache-mib", "0")
        wire.ask("SET", "a", "first")
        wire.ask("SET", "b", "second")
        with open(self.data, "r+b") as file:
            file.seek(file.read().index(b"first"))
            file.write(b"F")
        wire.send(b"GET b\r\nGET a\r\nGET b\r\n")
        assert wire.reply() == b"$6\r\nsecond\r\n"
        assert re.search(b"^-ERR .*is damaged", wire.reply())
        assert wire.reply() == b"$6\r\nsecond\r\n"
        assert wire.ask("SET", "a", "again", "XX") == b"+OK\r\n"
