//! What naming a contract adds to those that `match` attaches.

use serde_json::{Value, json};

use crate::kit::*;

const CAP: &str = "[contracts.'cap@1']
match = { tool = 'pay' }
rules = [{ plugin = 'range', settings = { path = '/amount', min = 0, max = 100 } }]
";
const LOW_SCORE: &str =
    "rules = [{ plugin = 'range', settings = { path = '/score', min = 0, max = 0.5 } }]\n";

/// An upstream that calls the tool in a request's `call` key, or else just says its `say` key.
fn obeying() -> Upstream {
    Upstream::new(|request, _| {
        let body = request.json();
        let Some(tool) = body["call"].as_str() else {
            return Script::chat(request, body["say"].as_str().unwrap(), "stop");
        };
        calling("a", &[(tool, body["say"].as_str().unwrap())])
    })
}

fn paying(amount: u32) -> Value {
    let schema = json!({ "type": "object", "properties": { "amount": { "type": "number" } } });
    let request = with(with(plain(), "tools", json!([tool("pay", &schema)])), "call", "pay");
    with(request, "say", json!({ "amount": amount }).to_string())
}

#[test]
fn a_name_never_switches_off_a_matched_rule() {
    let config = format!(
        "{CAP}[contracts]
        plain = {{}}
        lax = {{ on_failure = 'forward', attempts = 1 }}
        watching = {{ mode = 'observe' }}
        for-text = {{ schema = 'review.json' }}
        same-tool = {{ match = {{ tool = 'pay', model = 'other' }} }}"
    );
    let upstream = obeying();
    let proxy = Proxy::start(&upstream, &config);
    for name in ["plain", "lax", "watching", "for-text", "same-tool"] {
        assert_eq!(proxy.under(name, &paying(9999)).ending(), "422 rejected attempts", "{name}");
        assert_eq!(proxy.under(name, &paying(50)).status(), 200, "{name}");
    }
    let tuned = proxy.under("lax", &paying(9999));
    assert_eq!(tuned.header("x-shapegate-attempts"), Some("1"));
    assert_eq!(tuned.json()["shapegate"]["contract"], "lax");
}

#[test]
fn a_name_adds_its_rules_to_a_matched_schema() {
    let config = format!(
        "[contracts.matched]\nmatch = {{ model = 'm' }}\nschema = 'review.json'\n\
         [contracts.team]\ndrop_unknown = true\n{LOW_SCORE}"
    );
    let proxy = Proxy::start(&obeying(), &config);
    let outcome =
        |text: &str| proxy.under("team", &with(plain(), "say", text)).outcome().to_owned();
    let low = r#"{"sentiment": "neutral", "score": 0.1}"#;
    let unknown_key = r#"{"sentiment": "neutral", "score": 0.1, "x": 1}"#;
    assert_eq!(
        [low, GOOD, "{}", unknown_key].map(outcome),
        ["valid", "rejected", "rejected", "rejected"]
    );
    // The same name with no match beside it has another binding.
    let alone = with(with(asking(&json!({ "type": "object" })), "model", "other"), "say", "{}");
    assert_eq!(proxy.under("team", &alone).outcome(), "valid");
    assert_eq!(proxy.under("team", &with(alone, "model", "m")).outcome(), "rejected");
}

#[test]
fn another_version_or_a_schema_for_the_same_answer_replaces_the_matched_contract() {
    let config = format!(
        "{CAP}[contracts.'cap@2']\n[contracts.own]\nschema = 'review.json'\n\
         [contracts.low]\nmatch = {{ schema_name = 'Review' }}\n{LOW_SCORE}"
    );
    let proxy = Proxy::start(&obeying(), &config);
    assert_eq!(proxy.under("cap@2", &paying(9999)).ending(), "200 valid");
    let request = with(asking(&review()), "say", GOOD);
    assert_eq!(proxy.chat(&request).outcome(), "rejected");
    assert_eq!(proxy.under("own", &request).outcome(), "valid");
}

#[test]
fn a_schema_for_the_text_leaves_the_calls_to_a_contract_that_matches_the_model() {
    let config =
        CAP.replace("tool = 'pay'", "model = 'm'") + "[contracts.own]\nschema = 'review.json'";
    let proxy = Proxy::start(&obeying(), &config);
    assert_eq!(proxy.under("own", &paying(9999)).outcome(), "rejected");
}

#[test]
fn a_matched_contract_that_observes_goes_on_observing_under_a_name() {
    let proxy = Proxy::start(&obeying(), &format!("{CAP}mode = 'observe'\n[contracts.team]"));
    assert_eq!(proxy.under("team", &paying(9999)).ending(), "200 valid");
    let labels = [r#"contract="cap@1""#, r#"path="/amount""#];
    assert_eq!(proxy.metric("shapegate_violations_total", &labels), 1.0);
}

#[test]
fn a_named_schema_governs_the_one_tool_that_the_model_must_call() {
    let proxy = Proxy::start(&obeying(), "contracts.x.schema = 'review.json'");
    let open = json!({ "type": "object" });
    let forced = json!({ "type": "function", "function": { "name": "a" } });
    let ending = |tools: &[&str], choice: Value, text: &str| {
        let tools: Value = tools.iter().map(|name| tool(name, &open)).collect();
        let request = with(with(plain(), "tools", tools), "tool_choice", choice);
        proxy.under("x", &with(with(request, "call", "a"), "say", text)).ending()
    };
    for (tools, choice) in [(&["a", "b"][..], forced), (&["a"], json!("required"))] {
        assert_eq!(ending(tools, choice.clone(), GOOD), "200 valid");
        assert_eq!(ending(tools, choice, BAD), "422 rejected attempts");
    }

    // Here the contract judges nothing, and the outcome does not claim that it did.
    assert_eq!(ending(&["a", "b"], json!("required"), BAD), "200 skipped contract-unused");
    assert_eq!(ending(&["a"], json!("auto"), "{'mended': 1}"), "200 skipped contract-unused");
    assert_eq!(ending(&["a"], json!("auto"), "[1, 2]"), "422 rejected attempts");
    let labels = [r#"contract="x""#, r#"reason="contract-unused""#];
    assert_eq!(proxy.metric("shapegate_exchanges_total", &labels), 2.0);
}

#[test]
fn replay_picks_the_contracts_that_the_proxy_picks() {
    let by_model = CAP.replace("tool = 'pay'", "model = 'm'");
    let capturing = "defaults = { capture = true, attempts = 1 }\ncontracts.team = {}\n";
    for cap in [CAP, &by_model] {
        let proxy = Proxy::start(&obeying(), &format!("{capturing}{cap}"));
        assert_eq!(proxy.under("team", &paying(9999)).outcome(), "rejected");
        assert_eq!(proxy.chat(&paying(9999)).outcome(), "rejected");
        proxy.report_of(2);
        let ran = proxy.folder.run(&["replay", "--strict"]);
        assert_eq!((ran.code, ran.stdout.trim()), (0, "2 replayed: 2 unchanged"), "{ran:?}");

        let schema = &paying(0)["tools"][0]["function"]["parameters"];
        let case = json!({ "tool": "pay", "model": "m", "schema": schema, "text": "{\"amount\": 9999}", "outcome": "valid" });
        proxy.folder.write("cases.jsonl", case.to_string());
        let ran = proxy.folder.run(&["replay", "cases.jsonl"]);
        assert!(ran.code == 1 && ran.stdout.contains("valid -> rejected"), "{ran:?}");
    }
}
