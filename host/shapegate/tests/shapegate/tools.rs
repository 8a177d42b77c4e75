//! Tool calls, whole and streamed.

use serde_json::{Value, json};

use crate::kit::*;

const OTHER: &str = r#"{"sentiment": "negative", "score": 0.1}"#;

fn offering() -> Value {
    with(plain(), "tools", json!([tool("rate", &review()), tool("file", &review())]))
}

fn forcing() -> Value {
    with(offering(), "tool_choice", json!({ "type": "function", "function": { "name": "rate" } }))
}

fn prose() -> Script {
    Script::json(200, &completion(json!({ "content": "Let me think." }), "stop"))
}

/// The id and arguments of each call.
fn calls(reply: &Message) -> Vec<(String, Value)> {
    let json = reply.json();
    let calls = json["choices"][0]["message"]["tool_calls"]
        .as_array()
        .unwrap_or_else(|| panic!("{json}"))
        .iter();
    calls
        .map(|call| {
            (
                call["id"].as_str().unwrap().into(),
                parse(call["function"]["arguments"].as_str().unwrap()),
            )
        })
        .collect()
}

#[test]
fn a_reasked_call_takes_the_failed_ones_place_and_id() {
    for (again, wanted) in [
        (&[GOOD, OTHER][..], [GOOD, OTHER]),
        (&[OTHER], [GOOD, OTHER]),
        (&[OTHER, GOOD], [OTHER, GOOD]),
    ] {
        let again: Vec<_> = again.iter().map(|arguments| ("rate", *arguments)).collect();
        let upstream =
            Upstream::plays([calling("a", &[("rate", GOOD), ("rate", BAD)]), calling("b", &again)]);
        let reply = Proxy::start(&upstream, "").chat(&offering());
        assert_eq!(
            calls(&reply),
            [("a0".into(), parse(wanted[0])), ("a1".into(), parse(wanted[1]))],
            "{again:?}"
        );
        assert_eq!(upstream.body(0), offering());
        let messages = upstream.body(1)["messages"].clone();
        assert_eq!([&messages[2]["tool_call_id"], &messages[3]["tool_call_id"]], ["a0", "a1"]);
    }
}

#[test]
fn a_repeat_of_a_good_call_does_not_fill_a_failed_place() {
    for again in [calling("b", &[("rate", GOOD)]), calling("b", &[("rate", GOOD), ("rate", GOOD)])]
    {
        let bad = BAD.replace("positive", "negative");
        let upstream = Upstream::plays([calling("a", &[("rate", GOOD), ("rate", &bad)]), again]);
        let reply = Proxy::start(&upstream, "").chat(&offering());
        assert_eq!(reply.ending(), "422 rejected attempts");
        assert!(reply.error().contains("/score"), "{}", reply.text());
    }
}

#[test]
fn prose_is_skipped_where_tools_are_offered_and_reasked_where_one_is_required() {
    let upstream = Upstream::plays([prose(), prose(), calling("b", &[("rate", GOOD)])]);
    let proxy = Proxy::start(&upstream, "");
    assert_eq!(proxy.chat(&offering()).ending(), "200 skipped no-answer");
    let reply = proxy.chat(&with(offering(), "tool_choice", "required"));
    assert_eq!((reply.outcome(), &calls(&reply)[0].1), ("reasked", &parse(GOOD)));
    assert_eq!(reply.json()["choices"][0]["finish_reason"], "tool_calls");
}

#[test]
fn a_call_of_a_tool_that_the_request_need_not_show_cannot_be_judged() {
    let mut request = offering();
    request["tools"].as_array_mut().unwrap().push(json!({ "type": "web_search" }));
    let upstream = Upstream::plays([calling("a", &[("hidden", BAD)])]);
    let proxy =
        Proxy::start(&upstream, "contracts.app = {}\ncontracts.one.match = { tool = 'rate' }");
    assert_eq!(proxy.chat(&request).ending(), "200 skipped unknown-tool");
    assert_eq!(proxy.under("app", &request).ending(), "422 rejected unknown-tool");
}

#[test]
fn a_fallback_stands_in_only_for_a_forced_tool() {
    let config = "contracts.rate = { match = { tool = 'rate' }, fallback = { sentiment = 'negative', score = 0.1 } }";
    let proxy = Proxy::start(&Upstream::plays([calling("a", &[("rate", BAD)])]), config);
    assert_eq!(proxy.chat(&offering()).outcome(), "rejected");
    let reply = proxy.chat(&forcing());
    assert_eq!((reply.outcome(), calls(&reply)), ("degraded", vec![("a0".into(), parse(OTHER))]));

    let reply = Proxy::start(&Upstream::plays([prose()]), config).chat(&forcing());
    assert_eq!((reply.outcome(), &calls(&reply)[0].1), ("degraded", &parse(OTHER)));
}

#[test]
fn a_contract_governs_its_own_tool_alone() {
    let config = "[contracts.low]\nmatch = { tool = 'rate' }
        rules = [{ plugin = 'range', settings = { path = '/score', min = 0, max = 0.5, outside = 'clamp' } }]";
    let reply =
        Proxy::start(&Upstream::plays([calling("a", &[("file", GOOD), ("rate", GOOD)])]), config)
            .chat(&offering());
    assert_eq!(
        calls(&reply)
            .iter()
            .map(|(_, arguments)| arguments["score"].to_string())
            .collect::<Vec<_>>(),
        ["0.9", "0.5"]
    );
    assert_eq!(reply.json()["shapegate"]["changes"][0]["answer"], 1);
}

#[test]
fn an_observed_call_among_enforced_ones_is_marked_and_left_alone() {
    let upstream = Upstream::plays([calling(
        "a",
        &[("file", &GOOD.replace("positive", "POSITIVE")), ("rate", BAD)],
    )]);
    let proxy =
        Proxy::start(&upstream, "contracts.new = { match = { tool = 'rate' }, mode = 'observe' }");
    let reply = proxy.chat(&offering());
    let labels = [r#"contract="new""#, r#"mode="observe""#, r#"outcome="rejected""#];
    assert_eq!(proxy.metric("shapegate_exchanges_total", &labels), 1.0);
    assert_eq!(reply.ending(), "200 skipped observed");
    assert_eq!(calls(&reply), [("a0".into(), parse(GOOD)), ("a1".into(), parse(BAD))]);
}

#[test]
fn in_a_stream_prose_flows_and_a_bad_call_never_leaves() {
    let latch = Latch::default();
    let with_call = |script: Script, id, arguments| {
        script
            .event(chunk(json!({ "tool_calls": [call(0, id, ("rate", arguments))] }), None))
            .finish("tool_calls")
    };
    let upstream = Upstream::plays([
        with_call(Script::stream().text("Hm.").wait(&latch), "a", BAD),
        with_call(Script::stream(), "b", GOOD),
    ]);
    let proxy = Proxy::start(&upstream, "");
    let mut connection = proxy.begin(&with(offering(), "stream", true));
    let mut reply = connection.read_head().unwrap();
    connection.read_until(&mut reply, "Hm.");
    latch.open();
    connection.read_rest(&mut reply);

    let deltas: Vec<_> = reply
        .events()
        .iter()
        .map(|event| event["choices"][0]["delta"]["tool_calls"][0].clone())
        .collect();
    let arguments: String =
        deltas.iter().filter_map(|delta| delta["function"]["arguments"].as_str()).collect();
    let ids: Vec<_> = deltas.iter().filter_map(|delta| delta["id"].as_str()).collect();
    assert_eq!((reply.outcome(), arguments.as_str(), ids), ("pending", GOOD, vec!["a0"]));
}

#[test]
fn a_good_call_in_another_spelling_or_place_is_still_known() {
    let failing = r#"{"sentiment": "neutral", "score": 85}"#;
    let mended = r#"{"sentiment": "neutral", "score": 0.85}"#;
    let reworded = r#"{"sentiment": "positive", "score": 0.8}"#;
    for (again, wanted) in [
        (&[r#"{"score": 0.90, "sentiment": "positive"}"#][..], None),
        (&[r#"{"sentiment": "POSITIVE", "score": "0.9"}"#], None),
        (&["{'sentiment': 'positive', 'score': 0.9,}"], None),
        (&[reworded], None),
        (&[mended, r#"{"sentiment": "POSITIVE", "score": "0.9"}"#], Some(mended)),
    ] {
        let again: Vec<_> = again.iter().map(|arguments| ("rate", *arguments)).collect();
        let upstream = Upstream::plays([
            calling("a", &[("rate", GOOD), ("rate", failing)]),
            calling("b", &again),
        ]);
        let reply = Proxy::start(&upstream, "").chat(&offering());
        assert_eq!(
            (reply.status() == 200).then(|| calls(&reply).into_iter().map(|it| it.1).collect()),
            wanted.map(|it| vec![parse(it), parse(GOOD)]),
            "{again:?}"
        );
    }
}

#[test]
fn a_reask_never_puts_another_tool_in_a_forced_ones_place() {
    let upstream = Upstream::plays([prose(), calling("b", &[("file", GOOD)])]);
    assert_eq!(Proxy::start(&upstream, "").chat(&forcing()).ending(), "422 rejected attempts");
}

#[test]
fn missing_empty_or_null_arguments_are_an_empty_object() {
    let optional = json!({ "properties": { "zone": {} } });
    for arguments in
        [Some(json!("")), Some(json!(" ")), Some(json!("null")), Some(Value::Null), None]
    {
        let mut made = json!({ "id": "a0", "type": "function", "function": { "name": "now" } });
        made["function"]
            .as_object_mut()
            .unwrap()
            .extend(arguments.map(|it| ("arguments".into(), it)));
        let upstream = Upstream::plays([Script::json(
            200,
            &completion(json!({ "tool_calls": [made] }), "tool_calls"),
        )]);
        let proxy = Proxy::start(&upstream, "");
        let reply = proxy.chat(&with(plain(), "tools", json!([tool("now", &optional)])));
        assert_eq!((reply.outcome(), calls(&reply)), ("repaired", vec![("a0".into(), json!({}))]));
        assert_eq!(upstream.calls(), 1);
        let reply = proxy.chat(&with(plain(), "tools", json!([tool("now", &review())])));
        assert_eq!(reply.json()["shapegate"]["violations"][0]["code"], "required");
    }
}
