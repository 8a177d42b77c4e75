//! The contract key `confirm`: a second model, a tie-breaker, and checks on the side.

use serde_json::{Value, json};

use crate::kit::*;

pub const A: &str = r#"{"total": 10, "payee": "Ann", "note": "first"}"#;
pub const LIKE_A: &str = r#"{"total": 10.0, "payee": " ANN", "note": "other"}"#;
pub const B: &str = r#"{"total": 20, "payee": "Ann", "note": "second"}"#;
pub const LIKE_B: &str = r#"{"total": 2e1, "payee": "ann", "note": "third"}"#;
const C: &str = r#"{"total": 30, "payee": "Ann", "note": "third"}"#;
pub const INVALID: &str = r#"{"total": "lots"}"#;

const PAIR: &str = "confirm = { model = 'second', paths = ['/total', '/payee'] }";
const THIRD: &str = "escalate_to = 'third'";

pub fn invoice() -> Value {
    let properties = json!({
        "total": { "type": "number" },
        "payee": { "type": "string" },
        "note": { "type": "string" },
        "lines": { "type": "array", "items": { "properties": { "price": { "type": "number" } } } }
    });
    json!({ "type": "object", "properties": properties, "required": ["total"] })
}

/// An upstream at which each model says what the request's key of its name holds: a text, a whole
/// message, a status, or nothing ever.
fn models() -> Upstream {
    Upstream::new(|request, _| {
        let body = request.json();
        match &body[body["model"].as_str().unwrap()] {
            Value::String(text) => Script::chat(request, text, "stop"),
            Value::Number(status) => Script::json(status.as_u64().unwrap() as u16, &json!({})),
            Value::Null => Script::default().stall(),
            message => Script::message(request, message, "tool_calls"),
        }
    })
}

fn saying(request: Value, said: [Value; 3]) -> Value {
    let models = ["m", "second", "third"].into_iter().zip(said);
    models.fold(request, |request, (model, said)| with(request, model, said))
}

fn texts(said: [&str; 3]) -> Value {
    saying(asking(&invoice()), said.map(Value::from))
}

fn start(upstream: &Upstream, keys: &[&str]) -> Proxy {
    let config = format!("[contracts.c]\nmatch.model = 'm'\n{}", keys.join("\n"));
    Proxy::start(upstream, &config)
}

fn asked(upstream: &Upstream) -> Vec<String> {
    let model = |request: &Message| request.json()["model"].as_str().unwrap().to_owned();
    let mut models: Vec<_> = upstream.requests().iter().map(model).collect();
    models.sort();
    models
}

fn compared(proxy: &Proxy, result: &str) -> f64 {
    proxy.metric("shapegate_comparisons_total", &[&format!("result=\"{result}\"")])
}

fn disagreements(proxy: &Proxy, path: &str) -> f64 {
    proxy.metric("shapegate_disagreements_total", &[&format!("path=\"{path}\"")])
}

fn violations(reply: &Message) -> Vec<String> {
    let json = reply.json();
    let each = json["shapegate"]["violations"].as_array().unwrap().iter();
    each.map(|it| format!("{} {}", it["path"].as_str().unwrap(), it["code"].as_str().unwrap()))
        .collect()
}

#[test]
fn the_app_gets_a_whole_answer_from_the_majority_or_none() {
    let upstream = models();
    let proxy = start(&upstream, &[PAIR, THIRD, "stream = 'live'"]);
    let fenced = format!("```json\n{LIKE_A}\n```");
    let cases = [
        ([A, LIKE_A, C], "200 valid", Some(A), 2),
        ([A, &fenced, C], "200 valid", Some(A), 2),
        ([A, B, LIKE_A], "200 valid", Some(A), 3),
        ([A, B, LIKE_B], "200 reasked", Some(LIKE_B), 3),
        ([A, INVALID, LIKE_A], "200 valid", Some(A), 3),
        ([A, B, C], "422 rejected unconfirmed", None, 3),
        ([A, INVALID, B], "422 rejected unconfirmed", None, 3),
        ([A, B, INVALID], "422 rejected unconfirmed", None, 3),
    ];
    for streamed in [false, true] {
        for (said, ending, answer, calls) in cases {
            let before = upstream.calls();
            let reply = proxy.chat(&with(texts(said), "stream", streamed));
            assert_eq!(reply.ending(), ending, "{said:?}");
            assert_eq!((reply.status() == 200).then(|| reply.content()).as_deref(), answer);
            assert_eq!(upstream.calls() - before, calls, "{said:?}");
        }
    }
    eventually("all are counted", || proxy.metric("shapegate_comparisons_total", &[]) == 16.0);
    let results = ["agreed", "upheld", "overruled", "disagreed"].map(|it| compared(&proxy, it));
    assert_eq!(results, [6.0, 2.0, 2.0, 6.0]);
    assert_eq!((disagreements(&proxy, "/total"), disagreements(&proxy, "/payee")), (10.0, 0.0));
    assert_eq!(proxy.metric("shapegate_violations_total", &["code=\"unconfirmed\""]), 6.0);
}

#[test]
fn both_models_get_the_same_request_at_once_and_their_tokens_are_counted() {
    let second_came = Latch::default();
    let upstream = Upstream::new(move |request, _| {
        if request.json()["model"] == "second" {
            second_came.open();
        }
        Script::default().wait(&second_came).and(Script::chat(request, A, "stop"))
    });
    let proxy = start(&upstream, &[PAIR]);
    let reply = proxy.ask(&invoice());
    assert_eq!(reply.header("x-shapegate-attempts"), Some("1"));
    assert_eq!(with(upstream.body(0), "model", ""), with(upstream.body(1), "model", ""));

    let json = reply.json();
    assert_eq!(json["usage"]["total_tokens"], 30);
    assert_eq!(json["shapegate"]["usage"][1]["model"], "second");
    assert_eq!(json["shapegate"]["comparisons"][0]["result"], "agreed");
    let tokens = || proxy.metric("shapegate_tokens_total", &["model=\"second\""]);
    eventually("the second model's tokens are counted", || tokens() == 15.0);
    assert_eq!(proxy.metric("shapegate_reask_tokens_total", &[]), 0.0);
}

#[test]
fn values_are_compared_by_what_they_mean() {
    let upstream = models();
    let paths = "confirm = { model = 'second', paths = ['/v', '/list/*/p', '/map/*', '/a~1b/1'] }";
    let proxy = start(&upstream, &[paths]);
    let cases = [
        (r#""v": 1.50"#, r#""v": 15e-1"#, None),
        (r#""v": 9007199254740993"#, r#""v": 9007199254740992"#, Some("/v")),
        (r#""v": 1"#, r#""v": "1""#, Some("/v")),
        (r#""v": true"#, r#""v": false"#, Some("/v")),
        (r#""v": "Große  Straße 5""#, r#""v": " GROSSE\nstrasse5""#, None),
        (r#""v": "1 1/2""#, r#""v": "11/2""#, Some("/v")),
        (r#""v": "resume""#, r#""v": "résumé""#, Some("/v")),
        (r#""v": null"#, r#""w": 1"#, None),
        (r#""v": 0"#, r#""w": 1"#, Some("/v")),
        (r#""v": null"#, r#""v": """#, Some("/v")),
        (r#""v": {"a": 1, "b": [2], "c": null}"#, r#""v": {"b": [2.0], "a": 1}"#, None),
        (r#""v": {"a": 1, "b": [2]}"#, r#""v": {"a": 1, "b": [3]}"#, Some("/v/b/0")),
        (r#""list": [{"p": 1, "q": 1}]"#, r#""list": [{"p": 1, "q": 2}]"#, None),
        (r#""list": [{"p": 1}, {"p": 2}]"#, r#""list": [{"p": 2}, {"p": 1}]"#, Some("/list/0/p")),
        (r#""list": [{"p": 1}]"#, r#""list": [{"p": 1}, {"p": 2}]"#, Some("/list")),
        (r#""list": [{"p": 1}]"#, r#""list": null"#, Some("/list")),
        (r#""list": []"#, r#""w": 1"#, None),
        (r#""map": {"x": 1}"#, r#""map": {"x": 1, "y": 2}"#, Some("/map/y")),
        (r#""a/b": [1, 2]"#, r#""a/b": [0, 2, 3]"#, None),
        (r#""a/b": [1, 2]"#, r#""a/b": [1]"#, Some("/a~1b/1")),
    ];
    for (left, right, differs) in cases {
        for pair in [[left, right], [right, left]] {
            let [first, second] = pair.map(|members| json!(format!("{{{members}}}")));
            let request = asking(&json!({ "type": "object" }));
            let reply = proxy.chat(&saying(request, [first, second, Value::Null]));
            let expected = Vec::from_iter(differs.map(|path| format!("{path} unconfirmed")));
            assert_eq!(violations(&reply), expected, "{pair:?}");
            assert_eq!(reply.status(), if differs.is_some() { 422 } else { 200 });
        }
    }
    eventually("those with nothing to compare show", || compared(&proxy, "empty") == 4.0);
    let metrics = proxy.admin_get("/metrics").text();
    assert!(!metrics.contains("/map"), "a key that no schema declares is no label");
}

#[test]
fn an_unconfirmed_answer_gets_the_fallback_and_is_never_forwarded() {
    let upstream = models();
    let reply = start(&upstream, &[PAIR, "fallback = { total = 0 }"]).chat(&texts([A, B, C]));
    assert_eq!(reply.ending(), "200 degraded unconfirmed");
    assert_eq!(reply.answer(), json!({ "total": 0 }));
    assert_eq!(violations(&reply), ["/total unconfirmed"]);

    let reply = start(&upstream, &[PAIR, "on_failure = 'forward'"]).chat(&texts([A, B, C]));
    assert_eq!(reply.ending(), "422 rejected unconfirmed");
}

#[test]
fn a_model_that_fails_has_no_vote_and_the_error_says_why() {
    let upstream = models();
    let proxy = start(&upstream, &[PAIR, THIRD]);
    let ask = |said| proxy.chat(&saying(asking(&invoice()), said));
    assert_eq!(ask([json!(A), json!(500), json!(LIKE_A)]).ending(), "200 valid");
    let reply = ask([json!(A), json!(404), json!(INVALID)]);
    assert_eq!(reply.ending(), "422 rejected unconfirmed");
    let why = "second gave no answer (the upstream answered 404), and third gave no good answer";
    assert!(reply.error().ends_with(why), "{}", reply.error());
    // The app's own error is its own, and waits for nobody.
    assert_eq!(ask([json!(429), Value::Null, Value::Null]).status(), 429);
}

#[test]
fn a_reasked_answer_is_compared_and_no_model_breaks_its_own_tie() {
    let upstream = models();
    let proxy = start(&upstream, &[PAIR, THIRD, "attempts = 2"]);
    assert_eq!(proxy.chat(&texts([INVALID, A, B])).ending(), "422 rejected unconfirmed");
    assert_eq!(asked(&upstream), ["m", "second", "third"]);
    assert_eq!(proxy.chat(&texts([INVALID, B, LIKE_B])).content(), LIKE_B);

    for model in ["m", "second"] {
        let upstream = models();
        let proxy = start(&upstream, &[PAIR, &format!("escalate_to = '{model}'")]);
        assert_eq!(proxy.chat(&texts([A, B, C])).status(), 422);
        assert_eq!(asked(&upstream), ["m", "second"]);
    }
}

#[test]
fn the_budget_stops_the_tie_breaker_and_the_deadline_a_slow_model() {
    let upstream = models();
    let proxy = start(&upstream, &[PAIR, THIRD, "[reask_budget]\nshare = 0\nfloor = 0"]);
    assert_eq!(proxy.chat(&texts([A, LIKE_A, C])).ending(), "200 valid");
    let error = proxy.chat(&texts([A, B, LIKE_A])).error();
    assert!(error.ends_with("third was not asked (reask-budget)"), "{error}");

    let proxy = start(&upstream, &[PAIR, "[limits]\nreask_time = '300ms'"]);
    let reply = proxy.chat(&with(texts([A, B, C]), "second", Value::Null));
    assert_eq!(reply.ending(), "422 rejected unconfirmed");
}

#[test]
fn a_hang_up_ends_both_calls() {
    let upstream = models();
    let proxy = start(&upstream, &[PAIR]);
    let connection = proxy.begin(&asking(&invoice()));
    eventually("both are asked", || upstream.calls() == 2);
    drop(connection);
    eventually("both calls end", || upstream.hang_ups() == 2);
}

#[test]
fn a_second_reply_counts_against_the_limits() {
    let upstream = Upstream::new(|request, _| {
        let padding = if request.json()["model"] == "m" { 0 } else { 9 << 20 };
        Script::chat(request, &format!("{A}{}", " ".repeat(padding)), "stop")
    });
    for limit in ["buffered", "reply_size"] {
        let proxy = start(&upstream, &[PAIR, &format!("[limits]\n{limit} = '8 MiB'")]);
        let error = proxy.ask(&invoice()).error();
        assert!(error.contains(&format!("limits.{limit}")), "{error}");
    }
}

#[test]
fn each_candidate_is_put_to_the_vote() {
    let upstream = Upstream::new(|request, _| {
        let said: &[_] = if request.json()["n"] == 2 { &[A, LIKE_B] } else { &[B] };
        let choice = |(index, text)| json!({ "index": index, "message": { "content": text }, "finish_reason": "stop" });
        let reply = json!({ "choices": said.iter().enumerate().map(choice).collect::<Value>() });
        Script::json(200, &reply)
    });
    let json = start(&upstream, &[PAIR, THIRD]).chat(&with(asking(&invoice()), "n", 2)).json();
    let content = |index: usize| json["choices"][index]["message"]["content"].as_str().unwrap();
    assert_eq!(([content(0), content(1)], upstream.calls()), ([B, LIKE_B], 3));
}

fn turn(id: &str, calls: &[(&str, &str)]) -> Value {
    let calls = calls.iter().enumerate().map(|(index, made)| call(index, id, *made));
    json!({ "content": "On it.", "tool_calls": calls.collect::<Value>() })
}

fn agent(turns: [&[(&str, &str)]; 3]) -> Value {
    let tools = json!([tool("pay", &invoice()), tool("look", &json!({ "type": "object" }))]);
    let said = [turn("own", turns[0]), turn("second", turns[1]), turn("third", turns[2])];
    saying(with(plain(), "tools", tools), said)
}

#[test]
fn a_models_calls_win_or_lose_together() {
    let pay = |arguments| ("pay", arguments);
    let (look, other_look) = (("look", r#"{"q": 1}"#), ("look", r#"{"q": 2}"#));
    let (a, b, c) = (pay(A), pay(B), pay(C));
    let cases: [([&[_]; 3], Option<&[_]>); 7] = [
        ([&[a, look], &[other_look, pay(LIKE_A)], &[]], Some(&[a, look])),
        ([&[a, b], &[b, a], &[]], Some(&[a, b])),
        ([&[look], &[a], &[]], Some(&[look])),
        ([&[a, look], &[b], &[pay(LIKE_B)]], Some(&[pay(LIKE_B), look])),
        ([&[a, b], &[a, c], &[c, b]], None),
        ([&[a, b], &[a], &[a]], None),
        ([&[a], &[look], &[look]], None),
    ];
    let upstream = models();
    for attached in ["match.tool = 'pay'", "match.model = 'm'"] {
        let proxy = Proxy::start(&upstream, &format!("[contracts.c]\n{attached}\n{PAIR}\n{THIRD}"));
        for (streamed, (turns, expected)) in cases.iter().flat_map(|it| [(false, it), (true, it)]) {
            let reply = proxy.chat(&with(agent(*turns), "stream", streamed));
            let Some(expected) = expected else {
                let text = reply.text();
                assert!(text.contains("unconfirmed") && !text.contains("own0"), "{text}");
                continue;
            };
            let expected = expected.iter().map(|(tool, text)| (tool.to_string(), parse(text)));
            assert_eq!(reply.calls(), Vec::from_iter(expected), "{turns:?}");
            assert!(reply.text().contains("own0") && !reply.text().contains("third0"));
        }
    }
}

#[test]
fn a_call_that_leaves_out_what_the_others_give_is_compared_too() {
    let (upstream, own) = (models(), [("pay", r#"{"total": 1}"#)]);
    let other = [("pay", r#"{"total": 1, "lines": [{"price": 1}]}"#)];
    for path in ["/lines", "/lines/*", "/lines/0", "/lines/*/price"] {
        let proxy =
            start(&upstream, &[&format!("confirm = {{ model = 'second', paths = ['{path}'] }}")]);
        assert_eq!(proxy.chat(&agent([&own, &other, &[]])).status(), 422, "{path}");
    }
}

#[test]
fn a_stream_holds_its_call_while_its_prose_flows() {
    let second_may_answer = Latch::default();
    let latch = second_may_answer.clone();
    let upstream = Upstream::new(move |request, _| {
        let delta = |index, made| chunk(json!({ "tool_calls": [call(index, "id", made)] }), None);
        let script = Script::stream().text("On it.");
        match request.json()["model"] == "m" {
            true => script.event(delta(0, ("pay", A))).event(delta(1, ("look", "{}"))).sleep(50),
            false => script.wait(&latch).event(delta(0, ("pay", B))),
        }
        .finish("tool_calls")
    });
    let limits = "[limits]\nheader_wait = '10ms'\nkeep_alive = '200ms'";
    let proxy = start(&upstream, &[PAIR, "stream = 'live'", limits]);
    let mut connection = proxy.begin(&with(agent([&[]; 3]), "stream", true));
    let mut reply = connection.read_head().unwrap();
    connection.read_until(&mut reply, "t.");
    second_may_answer.open();
    connection.read_rest(&mut reply);
    assert!(
        reply.text().contains("unconfirmed") && !reply.text().contains("Ann"),
        "{}",
        reply.text()
    );
}

#[test]
fn a_name_cannot_loosen_the_matched_contract() {
    let upstream = models();
    let named = "[contracts.lax]\nconfirm = { model = 'third', paths = ['/note'], share = 0 }\n\
                 [contracts.live]\nstream = 'live'\n\
                 [contracts.more]\nconfirm = { model = 'second', paths = ['/note'] }";
    let proxy = start(&upstream, &[PAIR, named]);
    for name in ["lax", "live", "more"] {
        let reply = proxy.under(name, &with(texts([A, B, A]), "stream", true));
        assert_eq!(reply.ending(), "422 rejected unconfirmed", "{name}");
    }
    assert_eq!(violations(&proxy.under("more", &texts([A, LIKE_A, A]))), ["/note unconfirmed"]);
}

#[test]
fn the_structured_endpoint_is_confirmed_too() {
    let upstream = Upstream::new(|request, _| {
        Script::chat(request, if request.json()["model"] == "m" { A } else { B }, "stop")
    });
    let query = with(with(plain(), "schema", invoice()), "contract", "c");
    let reply = start(&upstream, &[PAIR, THIRD]).post("/v1/structured", &query);
    assert_eq!(reply.json()["data"], parse(B));
}

#[test]
fn a_request_with_side_effects_is_not_sent_twice() {
    let text = json!({ "type": "output_text", "text": A });
    let output = json!([{ "type": "message", "role": "assistant", "content": [text] }]);
    let upstream =
        Upstream::plays([Script::json(200, &json!({ "status": "completed", "output": output }))]);
    let format = json!({ "format": { "type": "json_schema", "name": "n", "schema": invoice() } });
    let request = json!({ "model": "m", "input": "x", "conversation": "c1", "text": format });
    let error = start(&upstream, &[PAIR]).post("/v1/responses", &request).error();
    assert!(error.ends_with("second was not asked (unrepeatable)"), "{error}");
    assert_eq!(upstream.calls(), 1);
}

#[test]
fn a_share_or_an_observing_contract_compares_on_the_side() {
    let sampled = PAIR.replace(" }", ", share = 1 }");
    for keys in [[&*sampled, THIRD], [PAIR, "mode = 'observe'"]] {
        let app_has_it = Latch::default();
        let latch = app_has_it.clone();
        let upstream = Upstream::new(move |request, _| match request.json()["model"] == "m" {
            true => Script::chat(request, A, "stop"),
            false => Script::default().wait(&latch).and(Script::chat(request, B, "stop")),
        });
        let proxy = start(&upstream, &keys);
        for streamed in [false, true] {
            let reply = proxy.chat(&with(asking(&invoice()), "stream", streamed));
            assert!(reply.content() == A && !reply.text().contains("shapegate"));
        }
        app_has_it.open();
        eventually("they are compared", || disagreements(&proxy, "/total") == 2.0);
        assert_eq!(proxy.metric("shapegate_exchanges_total", &["outcome=\"valid\""]), 2.0);
        assert_eq!(proxy.metric("shapegate_tokens_total", &["model=\"second\""]), 30.0);
        assert_eq!(asked(&upstream), ["m", "m", "second", "second"]);
    }
}

#[test]
fn a_share_is_a_part_of_the_traffic() {
    // By chance, a quarter of 200 falls outside 15 to 100 less than once in a billion runs.
    for (share, expected) in [(0.0, 0..=0), (0.25, 15..=100)] {
        let upstream = Upstream::says(&[A]);
        let proxy = start(&upstream, &[&PAIR.replace(" }", &format!(", share = {share} }}"))]);
        (0..200).for_each(|_| assert_eq!(proxy.ask(&invoice()).ending(), "200 valid"));
        eventually("all have ended", || proxy.metric("shapegate_exchanges_total", &[]) == 200.0);
        assert!(expected.contains(&(upstream.calls() - 200)), "{}", upstream.calls());
        assert_eq!(compared(&proxy, "agreed"), (upstream.calls() - 200) as f64);
    }
}

#[test]
fn a_mistake_in_the_config_is_named() {
    let lint = |keys: &str| {
        let config = format!("[contracts.c]\nschema = 'invoice.json'\nconfirm = {{ {keys} }}");
        let folder = Folder::new().file("invoice.json", invoice().to_string());
        folder.file("shapegate.toml", config).run(&[
            "lint",
            "--config",
            "shapegate.toml",
            "--upstream",
            "http://127.0.0.1:9",
        ])
    };
    let good =
        lint("model = 'x', paths = ['', '/total', '/lines', '/lines/*/price', '/lines/0', '/*']");
    assert_eq!(good.code, 0, "{}", good.stderr);
    for (keys, cause) in [
        (
            "model = 'x', paths = ['/totl']",
            "line 3, contracts.c.confirm.paths: the contract's schema has no field /totl",
        ),
        ("model = 'x', paths = ['/lines/price']", "has no field /lines/price"),
        ("model = 'x', paths = ['/lines/*/cost']", "has no field /lines/*/cost"),
        ("model = 'x', paths = ['/total/net']", "has no field /total/net"),
        ("model = 'x', paths = ['total']", "\"total\" must be a JSON Pointer"),
        ("model = 'x', paths = []", "give a path"),
        ("model = 'x'", "missing field `paths`"),
        ("model = '', paths = ['']", "name is empty"),
        ("model = 'x', paths = [''], share = 5", "from 0 to 1"),
        ("model = 'x', paths = [''], share = nan", "from 0 to 1"),
        ("model = 'x', paths = [''], upstream = 'gone'", "no upstream \"gone\""),
    ] {
        let ran = lint(keys);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{keys}: {}", ran.stderr);
    }
}

#[test]
fn the_playground_says_that_it_asks_no_second_model() {
    let proxy = start(&models(), &[PAIR]);
    let input = json!({ "contract": "c", "schema": invoice().to_string(), "answers": [A] });
    let headers = [("content-type", "application/json")];
    let played = proxy.admin_request("POST /api/playground", &headers, &input.to_string()).json();
    assert_eq!(played["reply"]["outcome"], "valid");
    assert_eq!(played["advice"][0]["code"], "confirm");
}
