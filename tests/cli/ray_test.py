"""cutriage.ray and --shard give the labels of a single run. The cluster is local, on loopback."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BINARY = os.environ["CUTRIAGE_BINARY"]
# Kills the Ray worker that starts the first run of shard 2.
SABOTEUR = f"""#!/bin/sh
case "$*" in *--shard=2/*) mkdir {Path("killed").absolute()} 2>/dev/null && kill -9 $PPID ;; esac
exec {BINARY} "$@"
"""


def labels(*flags):
    command = [BINARY, "triage", Path("set").absolute(), "--device=none", "--format=jsonl", *flags]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


class Cluster(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        Path("set").mkdir()
        for number in range(3):
            Path(f"set/{number}.cu").write_text(f"int a = gone{number};\n")
            Path(f"set/{number}_info.json").write_text("{}")
        cls.single = labels("--dry-run")

    def test_shards_count_from_0_or_1_and_may_be_empty(self):
        self.assertEqual(len(self.single), 3)
        parts = [labels("--dry-run", f"--shard={shard}/4") for shard in (1, 2, 3, 0)]
        self.assertEqual(sum(parts, []), self.single)

    def test_a_killed_worker_loses_nothing(self):
        Path("saboteur").write_text(SABOTEUR)
        Path("saboteur").chmod(0o755)
        # Without this file Ray asks the clouds' metadata services where it runs.
        Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ.setdefault("CUTRIAGE_CACHE", str(Path.home() / ".cache/cutriage"))
        os.environ |= {
            "HOME": os.getcwd(),
            "CUTRIAGE_BINARY": os.path.abspath("saboteur"),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Keeps it on loopback.
        }
        import cutriage.ray
        import ray

        logs = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addCleanup(logs.cleanup)
        ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, _temp_dir=logs.name)
        self.addCleanup(ray.shutdown)
        with self.assertRaisesRegex(cutriage.CutriageError, "has no GPU"):
            cutriage.ray.triage("set")
        run = cutriage.ray.triage("set", "gone.cu", device="none", cpus=1)

        self.assertTrue(Path("killed").exists())
        self.assertEqual([label.json for label in run.labels], self.single)
        self.assertEqual(len(run.problems), 1)
        self.assertIn("gone.cu: cannot read", run.problems[0])
        stored = json.loads(Path("set/2_info.json").read_text())["triage"]
        self.assertEqual(stored["root_cause"], "build.undeclared-name")


unittest.main()
