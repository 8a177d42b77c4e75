"""The invoice example, with the scripted upstream as both the local and the hosted one."""

import json

import pytest

import rig
from answers import says
from conftest import EXAMPLES

INVOICE = (EXAMPLES / "invoice/invoice.txt").read_text(encoding="utf-8")
RIGHT = {
    "number": "RE-0417",
    "due": "2027-03-14",
    "lines": [{"description": "Eichenregal", "price": 1840}, {"description": "Montage", "price": 244.66}],
    "total": 2480.75,
}
INVENTED, NET, TAX = (RIGHT | {"total": total} for total in (2840.75, 2084.66, 396.09))
LOCAL, SECOND, THIRD = ("granite", "test-key"), ("gpt-5-mini", "hosted-key"), ("gpt-5", "hosted-key")


@pytest.fixture
def read(run, upstream, tmp_path, monkeypatch):
    config = (EXAMPLES / "invoice/shapegate.toml").read_text(encoding="utf-8")
    assert config.count("https://") == config.count("https://api.openai.com") == 1
    (tmp_path / "shapegate.toml").write_text(config.replace("https://api.openai.com", upstream.url))
    monkeypatch.setenv("HOSTED_API_KEY", "hosted-key")

    def read(*answers, **expected):
        upstream.says(*map(says, answers))
        return run("invoice/app.py", stdin=INVOICE, OPENAI_BASE_URL=f"{proxy.url}/v1", **expected)

    with rig.shapegate(tmp_path / "shapegate.toml", upstream) as proxy:
        yield read


def test_the_app_gets_the_true_invoice_or_none(read, upstream):
    for answers, callers in [
        ([RIGHT, RIGHT], [LOCAL, SECOND]),
        ([INVENTED, RIGHT, RIGHT], [LOCAL, LOCAL, SECOND]),
        ([NET, RIGHT, RIGHT], [LOCAL, SECOND, THIRD]),
    ]:
        assert json.loads(read(*answers)) == RIGHT
        heard = [(it.body["model"], it.headers["authorization"]) for it in upstream.heard()]
        assert heard == [(model, f"Bearer {key}") for model, key in callers]
    assert "/total: no other model confirms it" in read(NET, RIGHT, TAX, succeeds=False)
