"""The size of what `regretopt mcp` sends to an assistant: the longest reply of each tool, in characters."""

import asyncio
import json
import tempfile
from collections import Counter

from common import DATA, case
from mcp import Client

import regretopt
from regretopt.service.assistant.server import AssistantServer
from regretopt.service.core import Service


async def longest_replies(client, name):
    """Answers five sets of four, and on a configurator lists every group and picks a part of the first five."""
    longest = Counter()

    async def call(tool, **arguments):
        text = (await client.call_tool(tool, arguments)).content[0].text
        longest[tool] = max(longest[tool], len(text))
        return json.loads(text)

    (problem,) = (await call("describe_problems", problem=name))["problems"]
    state = await call("start_interview", problem=name, options_per_question=4)
    own = {"interview": state["interview"]}
    while (question := state.get("question")) and state["answered"] < 5:
        state = await call("answer_question", **own, question=question["id"], preferred=[question["options"][0]["id"]])
    await call("get_recommendation", **own, alternatives=4)
    if problem["kind"] == "catalog":
        await call("search_products", **own, words="")
        return longest
    groups = []
    while page := (await call("browse_parts", **own, offset=len(groups))).get("groups"):
        groups += page
    await call("browse_parts", **own, words="1")
    for at, group in enumerate(groups):
        part = (await call("browse_parts", **own, group=group["group"]))["groups"][0]["parts"][-1]
        if at < 5:
            await call("pick_part", **own, name=part["name"], value=part.get("value", True))
    return longest


async def main(folder):
    problems = {name: case(name) for name in ("laptop_shop", "pc_richmond")}
    problems["renault_big"] = regretopt.load(DATA / "models/renault_big.xml", orders=DATA / "orders/renault_big.csv")
    async with Client(AssistantServer(Service.of(problems, f"{folder}/replies.db"))) as client:
        tools = (await client.list_tools()).tools
        inputs = sum(len(tool.description) + len(json.dumps(tool.input_schema)) for tool in tools)
        outputs = sum(len(json.dumps(tool.output_schema)) for tool in tools)
        print(f"instructions {len(client.instructions)}, descriptions with inputs {inputs}, output schemas {outputs}")
        for name in problems:
            print(name, dict(await longest_replies(client, name)))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
