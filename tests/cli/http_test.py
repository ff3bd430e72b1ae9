"""`cutriage serve --http`, on a loopback port of its own."""

import http.client
import json
import os
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BROKEN = "int a = gone;"


class Http(unittest.TestCase):
    def start(self, *flags, token=""):
        server = subprocess.Popen(
            [os.environ["CUTRIAGE_BINARY"], "serve", "--http", "127.0.0.1:0", *flags],
            stderr=subprocess.PIPE,
            env={**os.environ, "CUTRIAGE_TOKEN": token},
            text=True,
        )
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        self.port = int(server.stderr.readline().rpartition(":")[2])
        return server

    def ask(self, path, /, method="POST", headers=(), **fields):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        self.addCleanup(connection.close)
        connection.request(method, path, json.dumps(fields), dict(headers))
        response = connection.getresponse()
        return response.status, response.read().decode()

    def test_by_default_it_lints_and_runs_nothing(self):
        self.start("--max-body", "1000")
        status, body = self.ask("/lint", source=BROKEN)
        self.assertEqual(status, 200)
        self.assertIn("does not compile", json.loads(body)["result"]["feedback"])
        for status, path, fields in [
            (403, "/triage", {}),
            (403, "/lint", {"task_source": "pass"}),
            (403, "/lint", {"trace": True}),
            (403, "/lint", {"task": "task.py"}),
            (403, "/lint", {"path": "k.cu"}),
            (403, "/lint", {"headers": {"Origin": "null"}}),
            (404, "/other", {}),
            (405, "/lint", {"method": "GET"}),
            (413, "/lint", {"source": "x" * 100_000}),
            (422, "/lint", {"source": ""}),
            (200, "/health", {"method": "GET"}),
        ]:
            self.assertEqual(self.ask(path, **{"source": BROKEN, **fields})[0], status, path)

    def test_a_token_is_checked(self):
        self.start(token="word")
        for status, given in [(401, ""), (401, "Bearer wor"), (200, "Bearer word")]:
            answer = self.ask("/lint", headers={"Authorization": given}, source=BROKEN)
            self.assertEqual(answer[0], status)

    def test_a_full_queue_refuses_and_a_signal_lets_open_requests_finish(self):
        # The task waits for as long as the pipe is open.
        pipe = Path("pipe").absolute()
        os.mkfifo(pipe)
        server = self.start("--allow-run", "--max-queue", "1", "--allow-read", pipe)
        with ThreadPoolExecutor() as pool:
            slow = pool.submit(
                self.ask, "/lint", source=BROKEN, task_source=f"open('{pipe}').read()"
            )
            with pipe.open("w"):
                refused = self.ask("/lint", source=BROKEN)
                server.terminate()
        self.assertEqual(refused[0], 503)
        self.assertEqual(slow.result()[0], 200)
        self.assertEqual(server.wait(), 0)


unittest.main()
