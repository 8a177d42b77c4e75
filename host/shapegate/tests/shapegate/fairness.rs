//! One app's work, or a starved machine, costs the others no answer.

use serde_json::{Value, json};

use crate::kit::*;

fn saying(schema: &Value, text: &str) -> Value {
    with(asking(schema), "say", text)
}

/// A request whose answer takes a billion comparisons.
fn endless() -> Value {
    let branches: Vec<_> = (-1900..=1).map(|most| json!({ "maximum": most })).collect();
    saying(&json!({ "items": { "anyOf": branches } }), &json!(vec![1; 600_000]).to_string())
}

#[test]
fn new_schemas_and_small_answers_do_not_wait_behind_endless_work() {
    let upstream = Upstream::new(|request, _| {
        let body = request.json();
        match body["stream"] == true {
            true => Script::stream().event(chunk(json!({ "content": body["say"] }), None)).stall(),
            false => Script::chat(request, body["say"].as_str().unwrap(), "stop"),
        }
    });
    let proxy = Proxy::start(
        &upstream,
        "workers = 1\nlimits = { judging_time = '1h', schema_time = '1h' }",
    );
    let heavy = endless();
    let count = 2 + std::thread::available_parallelism().unwrap().get();
    let _apps: Vec<_> =
        (0..count).map(|n| proxy.begin(&with(heavy.clone(), "stream", n == 0))).collect();
    eventually("the heavy answers have come", || upstream.calls() == count);
    for n in 0..20 {
        let schema = json!({ "items": { "enum": [1, n] } });
        assert_eq!(proxy.chat(&saying(&schema, "[1, 1]")).outcome(), "valid");
    }
    assert_eq!(proxy.metric("shapegate_exchanges_total", &[]), 20.0);
}

#[test]
fn a_process_that_is_paused_past_its_limits_fails_no_answer() {
    let config =
        "limits = { judging_time = '400ms', plugin_time = '400ms', schema_time = '400ms' }";
    let proxy = Proxy::start(&Upstream::parrot(), config);
    let answer = json!(vec!["OPEN"; 300]).to_string();
    std::thread::scope(|scope| {
        let pauses = scope.spawn(|| {
            for _ in 0..4 {
                proxy.signal("STOP");
                std::thread::sleep(std::time::Duration::from_millis(500));
                proxy.signal("CONT");
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        });
        for n in (0..).take_while(|_| !pauses.is_finished()) {
            let schema = json!({ "items": { "enum": ["open", format!("other {n}")] } });
            assert_eq!(proxy.chat(&saying(&schema, &answer)).ending(), "200 repaired");
        }
    });
}

#[test]
fn a_reply_lists_a_hundred_changes_and_their_total() {
    let proxy = Proxy::start(&Upstream::parrot(), "");
    let listed = |count: usize| {
        let schema = json!({ "items": { "type": "integer" } });
        let reply = proxy.chat(&saying(&schema, &json!(vec!["1"; count]).to_string()));
        assert_eq!(reply.answer(), json!(vec![1; count]));
        let mark = &reply.json()["shapegate"];
        (mark["changes"].as_array().unwrap().len(), mark["changes_total"].as_u64().unwrap())
    };
    assert_eq!([99, 100, 3000].map(listed), [(99, 99), (100, 100), (100, 3000)]);
}

#[test]
fn untitled_schemas_leave_the_contract_label_to_those_with_names() {
    let proxy = Proxy::start(&Upstream::says(&[GOOD]), "");
    let ask = |schema: Value| {
        let format = json!({ "type": "json_schema", "json_schema": { "schema": schema } });
        assert_eq!(proxy.chat(&with(plain(), "response_format", format)).outcome(), "valid");
    };
    (0..5).for_each(|n| ask(json!({ "properties": { "id": { "enum": [n] } } })));
    let metrics = proxy.admin_get("/metrics").text();
    let untitled = |line: &&str| {
        line.starts_with("shapegate_exchanges_total") && line.contains("contract=\"untitled-")
    };
    assert_eq!(metrics.lines().filter(untitled).count(), 1);

    (0..210).for_each(|n| ask(json!({ "properties": { format!("field{n}"): {} } })));
    proxy.ask(&review());
    assert_eq!(proxy.metric("shapegate_exchanges_total", &["contract=\"Review\""]), 1.0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_reload_is_tried_again_though_no_file_changes() {
    let proxy = Proxy::start(&Upstream::says(&[GOOD]), "");
    assert_eq!(proxy.ask(&review()).outcome(), "valid");
    // This connection stays usable when no other can be accepted.
    let mut app = proxy.connect();
    let mut status = || {
        app.send(&format!("POST /contracts/new{CHAT}"), &[], asking(&review()).to_string());
        app.read().unwrap().status()
    };
    assert_eq!(status(), 400);
    let allow_files = |count: u64| {
        let (id, resource) = (proxy.pid() as i32, rlimit::Resource::NOFILE);
        let hard = rlimit::getrlimit(resource).unwrap().1;
        rlimit::prlimit(id, resource, Some((count.min(hard), hard)), None).unwrap();
    };
    allow_files(3);
    proxy.folder.write("shapegate.toml", "contracts.new = {}");
    eventually("the reload has failed", || proxy.log().contains("reload failed"));
    allow_files(u64::MAX);
    eventually("the new contract serves", || status() == 200);
    assert_eq!(proxy.metric("shapegate_reloads_total", &["result=\"error\""]), 1.0);
}
