#!/usr/bin/env python3
"""Runs an agent on each task, in each set-up that is given a base URL, and counts the right endings.

llama-server has its tool parser on by default. With --skip-chat-parsing it still shows the model the
tools, and returns what the model writes as text.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import cast

import openai
from openai.types.chat import ChatCompletionMessage, ChatCompletionMessageParam
from pydantic import ValidationError
from tasks import SYSTEM, TASKS
from tools import TOOLS, Tool

SETUPS = {
    "direct": "Directly, with the server's parser",
    "proxied": "Through shapegate, with the server's parser",
    "direct-raw": "Directly, without the server's parser",
    "proxied-raw": "Through shapegate, without the server's parser",
}
COMPARISONS = [("proxied", "direct"), ("proxied-raw", "direct-raw"), ("proxied-raw", "direct")]
MAX_TURNS = 5

Model = Callable[[list[ChatCompletionMessageParam]], ChatCompletionMessage]


@dataclass
class Result:
    is_right: bool = False
    error: str | None = None
    # How long each request took.
    seconds: list[float] = field(default_factory=list)
    messages: list[ChatCompletionMessageParam] = field(default_factory=list)


def call_tool(name: str, arguments: str, made: list[Tool]) -> dict[str, object]:
    """A call that is not valid is not made. The model is told why, and may try again."""
    if name not in TOOLS:
        return {"error": f"unknown tool; use one of {', '.join(TOOLS)}"}
    try:
        call = TOOLS[name].model_validate_json(arguments or "{}")
    except ValidationError as error:
        return {"error": [[*fault["loc"], fault["msg"]] for fault in error.errors()]}
    if call.acts or call not in made:
        made.append(call)
    return call.run()


def run_task(model: Model, task: str) -> Result:
    """A task is right if the agent ends by itself, having made the right calls and no others."""
    result = Result(messages=[{"role": "user", "content": task}])
    made: list[Tool] = []
    for _ in range(MAX_TURNS):
        started = time.perf_counter()
        try:
            message = model([{"role": "system", "content": SYSTEM}, *result.messages])
        except openai.APIStatusError as error:
            result.error = error.message
            return result
        finally:
            result.seconds.append(round(time.perf_counter() - started, 2))
        result.messages.append(cast(ChatCompletionMessageParam, message.model_dump(exclude_none=True)))
        if not message.tool_calls:
            result.is_right = sorted(map(repr, made)) == sorted(map(repr, TASKS[task]))
            return result
        for call in message.tool_calls:
            assert call.type == "function"
            output = call_tool(call.function.name, call.function.arguments, made)
            result.messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(output)})
    result.error = "too many turns"
    return result


def remote(client: openai.OpenAI, options: argparse.Namespace, seed: int) -> Model:
    # Every request has the same tools and system prompt, so the server's prompt cache holds them.
    tools = [tool.definition() for tool in TOOLS.values()]

    def complete(messages: list[ChatCompletionMessageParam]) -> ChatCompletionMessage:
        reply = client.chat.completions.create(
            model=options.model,
            messages=messages,
            tools=tools,
            seed=seed,
            temperature=options.temperature,
            max_tokens=200,
        )
        return reply.choices[0].message

    return complete


def wilson(right: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    z = 1.96
    spread = z * math.sqrt(right * (count - right) / count + z * z / 4)
    return (right + z * z / 2 - spread) / (count + z * z), (right + z * z / 2 + spread) / (count + z * z)


def sign_test(wins: int, losses: int) -> float:
    """How likely a split at least this uneven is by chance."""
    tail = sum(math.comb(wins + losses, fewer) for fewer in range(min(wins, losses) + 1))
    return min(1, 2 * tail / (1 << wins + losses))


def report(outcomes: dict[str, dict[tuple[str, int], bool]]) -> None:
    print("| Set-up | Right | Share | 95% interval |\n|---|---|---|---|")
    for setup, runs in outcomes.items():
        if runs:
            right, count = sum(runs.values()), len(runs)
            low, high = wilson(right, count)
            interval = f"{low:z.0%} to {high:.0%}"
            print(f"| {SETUPS[setup]} | {right} of {count} | {right / count:.0%} | {interval} |")
    print()
    for one, other in COMPARISONS:
        gains = [outcomes[one][run] - outcomes[other][run] for run in outcomes[one] if run in outcomes[other]]
        if gains:
            wins, losses = gains.count(1), gains.count(-1)
            chance = sign_test(wins, losses)
            print(f"{one} against {other}: {wins} gained and {losses} lost of {len(gains)}, p = {chance:.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", type=Path, help="a JSON Lines file; the runs that it holds are not repeated"
    )
    for setup, meaning in SETUPS.items():
        parser.add_argument(f"--{setup}", dest=setup, metavar="URL", help=meaning)
    parser.add_argument("--model", default="real")
    parser.add_argument("--temperature", type=float, default=0.7)
    parser.add_argument("--rounds", type=int, default=1, help="how many seeds each task gets")
    parser.add_argument("--tasks", type=int, default=len(TASKS), help="run only so many, evenly spread")
    options = parser.parse_args()

    outcomes: dict[str, dict[tuple[str, int], bool]] = {setup: {} for setup in SETUPS}
    options.results.touch()
    for row in map(json.loads, options.results.read_text().splitlines()):
        outcomes[row["setup"]][row["task"], row["seed"]] = row["is_right"]
    chosen = list(enumerate(TASKS))[:: max(1, len(TASKS) // options.tasks)][: options.tasks]
    runs = [(task, 1000 * turn + index) for turn in range(options.rounds) for index, task in chosen]
    for setup, done in outcomes.items():
        if not (url := getattr(options, setup)):
            continue
        client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0, timeout=3600)
        for task, seed in [run for run in runs if run not in done]:
            result = run_task(remote(client, options, seed), task)
            done[task, seed] = result.is_right
            with options.results.open("a") as file:
                print(json.dumps({"setup": setup, "task": task, "seed": seed, **asdict(result)}), file=file)
            print(setup, "right" if result.is_right else "wrong", result.seconds, task, file=sys.stderr)
    report(outcomes)


if __name__ == "__main__":
    main()
