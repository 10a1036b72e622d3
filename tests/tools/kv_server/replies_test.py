"""caper-kv beside a real redis-server, byte for byte."""

import random
import re
import socket
import threading

from servers import SOAK, ServerTest, encode

KEYS = [b"", b"a", b"\r\n", b"\x00\xff", b"k" * 300] + [b"key:%d" % i for i in range(12)]
NUMBERS = [b"0", b"-1", b"41", b"007", b"-0", b"+1", b" 1", b"1.5", b"", b"9223372036854775806"]
NUMBERS += [b"-9223372036854775808", b"9223372036854775808"]


def random_command(chance):
    def key():
        return chance.choice(KEYS)

    def value():
        if chance.random() < 0.5:
            return chance.choice(NUMBERS)
        return chance.randbytes(chance.randrange(1 << chance.randrange(15)))

    def some(*makers):
        return [make() for _ in range(chance.randint(1, 4)) for make in makers]

    def option():
        return chance.choice(["NX", "xx", "GET", "keepttl", "what"])

    weight, words = zip(
        (20, lambda: ["GET", key()]),
        (15, lambda: ["set", key(), value()]),
        (8, lambda: ["SET", key(), value(), *some(option)]),
        (8, lambda: ["MGET", *some(key)]),
        (6, lambda: ["MSet", *some(key, value)]),
        (8, lambda: ["DEL", *some(key)]),
        (8, lambda: ["EXISTS", *some(key)]),
        (12, lambda: ["INCR", key()]),
        (4, lambda: ["INCRBY", key(), chance.choice(NUMBERS)]),
        (3, lambda: ["DBSIZE"]),
        (3, lambda: ["MULTI"]),
        (8, lambda: ["EXEC"]),
        (1, lambda: chance.choice([["DISCARD"], ["EXEC", 1], ["MULTI", 1], ["DISCARD", 1]])),
        (1, lambda: ["FLUSHALL", *chance.choice([[], ["async"], ["SYNC"], ["no"], ["sync"] * 2])]),
        (2, lambda: [chance.choice(["PING", "ECHO"]), value()]),
        (2, lambda: [chance.choice([b"NOSUCH", b"no\r\nsuch", b""]), *some(value)]),
        (
            4,
            lambda: [
                chance.choice(
                    ["GET", "SET", "MGET", "MSET", "DEL", "INCR", "PING", "ECHO", "DBSIZE"]
                ),
                *[key() for _ in range(chance.randrange(4))],
            ],
        ),
        strict=True,
    )
    return chance.choices(words, weight)[0]()


class TestReplies(ServerTest):
    def compare_streams(self, ours, theirs, seed, commands):
        chance = random.Random(seed)
        while commands > 0:
            pipeline = [random_command(chance) for _ in range(chance.choice([1, 5, 60, 700]))]
            commands -= len(pipeline)
            if commands <= 0:
                pipeline.append(["EXEC"])
            stream = b"".join(encode(*words) for words in pipeline)
            theirs.send(stream)
            cuts = sorted(chance.randrange(len(stream)) for _ in range(3))
            for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True):
                ours.send(stream[start:end])
            for words in pipeline:
                assert ours.reply() == theirs.reply(), f"seed {seed}: {words}"

    def test_random_streams(self):
        ways = [["--speed", "fast"], ["--afu", "kv-rtl"], ["--data", self.data, "--cache-mib", "0"]]
        for seed, flags in enumerate(ways):
            ours, theirs = self.start(*flags), self.start_redis()
            self.compare_streams(ours, theirs, seed, 100_000 if SOAK else 3000)
            for wire in ours, theirs:
                assert wire.ask("HELLO", 3).startswith(b"%7\r\n")
            self.compare_streams(ours, theirs, seed + 10, 500)

    def test_scans(self):
        def keys_of(wire, *options):
            keys, cursor = [], 0
            while True:
                lines = wire.ask("SCAN", cursor, *options).split(b"\r\n")
                cursor, keys = int(lines[2]), keys + lines[5::2]
                if cursor == 0:
                    return sorted(keys)

        wires = self.start(), self.start_redis()
        chance = random.Random(1)
        pairs = ["".join(chance.choices("ab-]*\\\0", k=chance.randint(1, 4))) for _ in range(600)]
        for wire in wires:
            wire.ask("MSET", *pairs)
        assert keys_of(wires[0]) == sorted({key.encode() for key in pairs[::2]})
        signs = "ab-]**?[[^\\"
        patterns = ["".join(chance.choices(signs, k=chance.randrange(7))) for _ in range(300)]
        for options in [["MATCH", p, "COUNT", 100] for p in patterns] + [["TYPE", "list"]]:
            ours, theirs = (keys_of(wire, *options) for wire in wires)
            assert ours == theirs, options

    def test_handshakes_and_lines_typed_by_hand(self):
        wires = self.start(), self.start_redis()
        lines = [
            b"select 0",
            b"select 1",
            b"select x",
            b"auth secret",
            b"auth default x",
            b"auth me x",
            b"hello 4",
            b"hello x",
            b"hello 2 what",
            b"client getname",
            b"client setname me",
            b"client getname",
            b'client setname "a b"',
            b"client nosuch",
            b"config get appendonly",
            b"config get",
            b"config nosuch",
            b"scan x",
            b"scan 0 count 0",
            b"scan 0 count x",
            b"scan 0 match",
            b"\r\n\n  ping  ",
            b'echo "a\\tb\\x41\\"\\xg"',
            b"echo 'it\\'s \\n'",
            b'echo ""',
            b'echo a"b c"',
            b"*0\r\n*-1\r\nping",
            b"multi",
            b"client setname you",
            b"client getname",
            b"select 1",
            b"ping a b",
            b"exec",
            b"multi",
            b"client nosuch",
            b"exec",
            b"multi",
            b"config get",
            b"exec",
            b"mset a 1 b 2",
            b"multi",
            b"del a b",
            b"set c 3",
            b"scan 0 count 99",
            b"flushall",
            b"set d 4",
            b"scan 0",
            b"dbsize",
            b"exec",
            b"multi",
            b"quit",
        ]
        for line in lines:
            for wire in wires:
                wire.send(line + b"\r\n")
            ours, theirs = (wire.reply() for wire in wires)
            assert ours == theirs, line
        assert wires[0].reply() == b""

    def test_what_is_refused_changes_nothing(self):
        wire = self.start("--speed", "fast")
        for refused in [
            ["SET", "b", 1, "EX", 5],
            ["SETEX", "b", 5, 1],
            ["EXPIRE", "a", 5],
            ["WATCH", "a"],
            ["CONFIG", "SET", "requirepass", "x"],
            ["MSET", "b", 1, b"k" * 65537, 2],
        ]:
            assert re.search(b"^-ERR", wire.ask(*refused))
            replies = [wire.ask(*words) for words in (["MULTI"], ["INCR", "a"], refused, ["EXEC"])]
            assert re.search(rb"^\+OK\s+\+QUEUED\s+-ERR.*\s+-EXECABORT", b"".join(replies))
        assert re.search(b"^-WRONGPASS", wire.ask("HELLO", 3, "SETNAME", "me", "AUTH", "me", "x"))
        assert wire.ask("CLIENT", "GETNAME") == b"$-1\r\n"
        other = self.connect()
        other.send(b"MULTI\r\nINCR a\r\n")
        other.socket.shutdown(socket.SHUT_WR)
        assert other.file.read() == b"+OK\r\n+QUEUED\r\n"
        assert wire.ask("DBSIZE") == b":0\r\n"

    def test_no_client_sees_half_a_transaction(self):
        self.start("--data", self.data, "--speed", "fast")
        wires = [self.connect() for _ in range(6)]
        for wire in wires:
            wire.send(b"MULTI\r\nINCR a\r\nDBSIZE\r\nINCR b\r\nEXEC\r\nMGET a b\r\n" * 50)
        counts = []
        for wire in wires * 50:
            *_, done, read = (wire.reply().split() for _ in range(6))
            assert (done[1], read[2]) == (done[3], read[4])
            assert done[2] == (b":1" if done[1] == b":1" else b":2")
            counts.append(int(done[1][1:]))
        assert sorted(counts) == list(range(1, 301))

    def test_malformed_requests(self):
        bystander = self.start()
        self.start_redis()
        for request in [
            b"*x\r\n",
            b"*99999999999\r\n",
            b"*1\r\nPING\r\n",
            b"*1\r\n$-1\r\n",
            b"*1\r\n$01\r\n",
            b"*1\r\n$999999999999\r\n",
            b'echo "open\r\n',
            b'echo "a"b\r\n',
            b"x" * 70_000,
        ]:
            wires = self.connect(), self.connect(self.redis)
            for wire in wires:
                wire.send(b"PING\r\n" + request)
            ours, theirs = ([wire.reply(), wire.reply()] for wire in wires)
            assert ours == theirs, request[:40]
            assert wires[0].reply() == b""
        assert bystander.ask("PING") == b"+PONG\r\n"

    def test_a_request_that_comes_byte_by_byte_and_then_an_end(self):
        other = self.start()
        wire = self.connect()
        wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in encode("SET", "key", "some\r\nvalue") + b"GET key\r\nGET":
            wire.send(bytes([byte]))
            other.ask("PING")
        wire.socket.shutdown(socket.SHUT_WR)
        assert wire.file.read() == b"+OK\r\n$11\r\nsome\r\nvalue\r\n"

    def test_increments_from_many_clients_are_all_counted(self):
        first = self.start("--data", self.data)
        counts = []

        def count(wire):
            for _ in range(20):
                wire.send(encode("INCR", "n") * 10)
                counts.extend([int(wire.reply()[1:]) for _ in range(10)])

        threads = [threading.Thread(target=count, args=[self.connect()]) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert sorted(counts) == list(range(1, 1601))
        assert first.ask("GET", "n") == b"$4\r\n1600\r\n"
