"""Stock clients, and clients that misbehave."""

import contextlib
import random
import resource
import subprocess

import pytest
import redis

from servers import CAPER_KV, ServerTest, encode

MIB = 1 << 20


class TestClients(ServerTest):
    def run_tool(self, tool, *arguments, typed=None):
        command = [tool, "-h", "127.0.0.1", "-p", str(self.port), *arguments]
        result = subprocess.run(command, input=typed, capture_output=True, timeout=200, check=True)
        assert result.stderr == b""
        return result.stdout

    def peak_memory(self):
        with open(f"/proc/{self.server.pid}/status") as status:
            return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))

    def test_redis_cli(self):
        self.start("--afu", "kv-rtl")
        assert self.run_tool("redis-cli", typed=b"set a 1\nincr a\n") == b"OK\n2\n"
        assert self.run_tool("redis-cli", "-3", "mget", "a", "b") == b"2\n\n"
        assert self.run_tool("redis-cli", "--scan") == b"a\n"
        bulk = b"".join(encode("SET", i, i) for i in range(5000))
        assert b"errors: 0, replies: 5000" in self.run_tool("redis-cli", "--pipe", typed=bulk)

    def test_redis_benchmark(self):
        wire = self.start("--speed", "fast")
        tests = "ping,set,get,incr,mset"
        report = self.run_tool("redis-benchmark", "-t", tests, "-n", "4000", "-P", "8", "--csv")
        assert len(report.splitlines()) == 7
        assert int(wire.ask("GET", "counter:__rand_int__").split()[1]) >= 4000

    def test_redis_py(self):
        self.start("--data", self.data)
        client = self.cleanup.enter_context(redis.Redis("127.0.0.1", self.port, client_name="me"))
        assert client.ping() and client.mset({"a": "1", "b": b"\0"})
        replies = client.pipeline().incr("a").get("b").delete("b", "c").execute()
        assert replies == [2, b"\0", 1]
        assert list(client.scan_iter()) == [b"a"]
        info = client.info()
        assert (info["db0"]["keys"], info["card_lookups"]) == (1, 4)
        assert min(info["card_modelled_cycles"], info["flash_bytes_written"]) > 0
        with pytest.raises(redis.ResponseError, match="unknown command"):
            client.lpush("list", 1)
        with pytest.raises(redis.ResponseError, match="can't expire"):
            client.set("a", 1, ex=5)

    def test_the_limits_of_size(self):
        wire = self.start("--speed", "fast")
        key, value = b"k" * 65536, random.Random(1).randbytes(64 * MIB)
        assert wire.ask("SET", key, value) == b"+OK\r\n"
        assert wire.ask("GET", key) == b"$%d\r\n%b\r\n" % (len(value), value)
        assert b"up to 64 KiB" in wire.ask("MSET", "a", 1, key + b"k", 2)
        assert b"up to 256 MiB" in wire.ask("MGET", *[key] * 5)
        assert wire.ask("EXISTS", "a", *[key] * 2) == b":2\r\n"
        assert wire.ask("MGET", *range(100_000)) == b"*100000\r\n" + b"$-1\r\n" * 100_000
        wire.send(encode("MSET", "b", b"x" * 5000) + encode("MGET", "b", *[key] * 5))
        assert wire.reply() == b"+OK\r\n"
        assert b"up to 256 MiB" in wire.reply()
        wire.ask("SET", "k", value)
        for words in ["MULTI"], ["SET", "c", 1], *[["GET", "k"]] * 5:
            wire.ask(*words)
        assert b"may read up to 256 MiB" in wire.ask("EXEC")
        replies = [wire.ask(*words) for words in (["MULTI"], *[["SET", "c", value]] * 4, ["EXEC"])]
        assert b"may have up to 256 MiB" in replies[-2]
        assert b"EXECABORT" in replies[-1]
        wire.send(encode("DEL", "k") + encode("MGET", "b", *"kkkkk"))
        assert (wire.reply(), wire.reply()[:11]) == (b":1\r\n", b"*6\r\n$5000\r\n")
        assert b"invalid bulk length" in wire.ask("SET", "a", value + b"x")
        assert self.connect().ask("DBSIZE") == b":2\r\n"

    def test_clients_that_never_read_cost_little(self):
        wire = self.start("--speed", "fast")
        wire.ask("SET", "large", b"x" * MIB)
        deaf = [self.connect() for _ in range(8)]
        for other in deaf:
            other.send(encode("GET", "large") * 2000)
            other.send(b"*2\r\n$4\r\nECHO\r\n$60000000\r\n")
        for count in range(1, 200):
            assert wire.ask("INCR", "n") == b":%d\r\n" % count
        assert self.peak_memory() < 100 * MIB
        assert {len(deaf[0].reply()) for _ in range(100)} == {MIB + 12}

    def test_when_memory_runs_short_it_is_they_who_go(self):
        wire = self.start("--speed", "fast")
        deaf = [self.connect() for _ in range(36)]
        wire.ask("SET", "large", b"x" * 40 * MIB)
        for other in deaf:
            other.send(encode("GET", "large"))
            with contextlib.suppress(ConnectionError):
                other.socket.recv(1)
        assert wire.ask("SET", "other", b"x" * 60 * MIB) == b"+OK\r\n"
        assert int(wire.ask("INFO", "clients").split(b":")[1]) < 1 + len(deaf)

    def test_a_request_that_is_unfinished_at_the_limit(self):
        wire = self.start()
        head = b"*5\r\n" + encode(*[b"x" * 64 * MIB] * 3)[4:]
        size = 256 * MIB - len(head) - len(b"$67108000\r\n\r\n")
        wire.send(head + encode(b"x" * size)[4:])
        assert b"up to 256 MiB" in wire.reply()

    def test_a_long_pipeline_that_is_sent_before_any_reply_is_read(self):
        wire = self.start("--speed", "fast")
        wire.send(encode("ECHO", b"x" * 1000) * 30_000)
        assert {len(wire.reply()) for _ in range(30_000)} == {1009}

    def test_junk_and_web_pages_change_nothing(self):
        wire = self.start()
        chance = random.Random(2)
        for _ in range(300):
            junk = bytearray(encode("MGET", "a", "bc") * 3)
            for _ in range(3):
                junk[chance.randrange(len(junk))] = chance.choice(b'*$\r\n-09"\0')
            other = self.connect()
            other.send(junk)
            other.close()
        browser = self.connect()
        browser.send(b"POST / HTTP/1.1\r\nHost: x\r\n\r\nSET a 1\r\n")
        assert browser.reply() == b""
        assert wire.ask("DBSIZE") == b":0\r\n"

    def test_more_clients_than_descriptors_wait_their_turn(self):
        self.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
        for wire in [self.connect() for _ in range(50)]:
            assert wire.ask("PING") == b"+PONG\r\n"
            wire.close()

    def test_wrong_flags(self):
        self.start("--data", self.data)
        for flags, words in [
            (["--port", "65536"], "--port takes"),
            (["--port", str(self.port)], "in use"),
            (["--speed", "slow"], "--speed takes"),
            (["--afu", "nosuch"], "no AFU"),
            (["--afu", "walk"], "not a key-value AFU"),
            (["--data", ""], "--data needs"),
            (["--data", self.data], "open already"),
            (["--data", self.folder], "directory"),
            (["--nosuch"], "--help"),
            (["file"], "--help"),
        ]:
            command = [CAPER_KV, "--port", "0", *flags]
            result = subprocess.run(command, capture_output=True, text=True, timeout=100)
            assert result.returncode == 2, flags
            assert words in result.stderr
