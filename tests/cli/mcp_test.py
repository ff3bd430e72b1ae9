"""`cutriage mcp` with the official SDK's client."""

import os
import unittest
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

OVERRUN = """#include <cuda_runtime.h>
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
int main() {
  int *out;
  cudaMalloc(&out, SIZE * sizeof(int));
  fill<<<1, 33>>>(out);
}
"""


def client_of(*flags):
    command, environment = os.environ["CUTRIAGE_BINARY"], dict(os.environ)
    return Client(StdioServerParameters(command=command, args=["mcp", *flags], env=environment))


async def tools_of(client):
    return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}


class Mcp(unittest.IsolatedAsyncioTestCase):
    async def test_lint_follows_the_project_and_explain_gives_advice(self):
        Path("k.cu").write_text(OVERRUN)
        Path(".cutriage.yaml").write_text("flags: [-DSIZE=32]")
        async with client_of() as client:
            result = await client.call_tool("lint", {"path": "k.cu", "verbose": True})
            self.assertFalse(result.is_error)
            self.assertRegex(result.content[0].text, r"(?s)block \[33, 1, 1\].*k.cu:2:\d+: error")
            finding = result.structured_content["findings"][0]
            page = await client.call_tool("explain", {"id": finding["cause"]})
            self.assertIn("## Advice", page.content[0].text)
            mended = {"path": "k.cu", "source": OVERRUN.replace("33", "32")}
            result = await client.call_tool("lint", mended)
            self.assertEqual(result.content[0].text, "No findings.")

    async def test_a_bad_call_is_told_the_form_and_nothing_runs_unasked(self):
        async with client_of() as client:
            tools = await tools_of(client)
            self.assertEqual(list(tools), ["lint", "explain"])
            self.assertIn("kernelbench", tools["lint"]["properties"]["preset"]["enum"])
            self.assertNotIn("trace", tools["lint"]["properties"])
            for tool, arguments, message in [
                ("lint", {}, "no source and no path"),
                ("lint", {"file": "k.cu"}, "it has path, source"),
                ("lint", {"path": "gone.cu"}, "gone.cu: cannot read"),
                ("lint", {"source": "x", "trace": True}, "--allow-run"),
                ("lint", {"source": "x", "task_source": "pass"}, "--allow-run"),
                ("triage", {"source": "x"}, "--allow-run"),
                ("explain", {"id": 1}, "the form is"),
                ("explain", {"id": "shared-rac"}, "shared-race"),
            ]:
                result = await client.call_tool(tool, arguments)
                self.assertTrue(result.is_error)
                self.assertIn(message, result.content[0].text)
            with self.assertRaisesRegex(MCPError, "there is no tool fix"):
                await client.call_tool("fix", {})

    async def test_triage_behind_its_flag(self):
        async with client_of("--allow-run") as client:
            fields = (await tools_of(client))["triage"]["properties"]
            self.assertEqual(fields["tolerance"]["type"], "number")
            arguments = {"source": "int a = gone;", "device": "none", "experiments": 0}
            result = await client.call_tool("triage", arguments)
            self.assertEqual(result.structured_content["root_cause"], "build.undeclared-name")
            self.assertIn("compile_error", result.content[0].text)


unittest.main()
