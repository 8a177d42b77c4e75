"""The scoring, with scripted models."""

import pytest
from openai.types.chat import ChatCompletionMessage
from run import run_task, sign_test, wilson
from tasks import TASKS


def scripted(*calls):
    turns = [
        {"tool_calls": [{"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}}]}
        for name, arguments in calls
    ]
    messages = iter([*turns, {"content": "Done."}])
    return lambda _: ChatCompletionMessage(role="assistant", **next(messages))


@pytest.mark.parametrize("task", TASKS)
def test_the_right_calls_are_right_and_one_more_is_not(task):
    calls = [(call.name, call.model_dump_json()) for call in TASKS[task]]
    assert run_task(scripted(*calls), task).is_right
    assert not run_task(scripted(*calls, ("track_parcel", '{"parcel_code": "?"}')), task).is_right
    assert all("error" not in call.run() for call in TASKS[task])


def test_an_invalid_call_may_be_tried_again_but_an_action_counts_each_time():
    task, good = "Refund 20 on order 00417.", ("refund", '{"order_id": "00417", "amount": "20"}')
    assert run_task(scripted(("refund", '{"order_id": 417}'), ("repay", "{}"), good), task).is_right
    assert not run_task(scripted(good, good), task).is_right
    assert not run_task(scripted(), task).is_right
    assert run_task(scripted(*[good] * 5), task).error == "too many turns"


def test_statistics():
    assert wilson(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
    assert sign_test(9, 1) == pytest.approx(22 / 1024)
