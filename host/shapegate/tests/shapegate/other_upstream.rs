//! An upstream with the operator's own key, which only `confirm` and `escalate_to` can reach.

use serde_json::{Value, json};

use crate::{
    confirm::{A, B, INVALID, LIKE_A, LIKE_B, invoice},
    kit::*,
};

const KEY: &str = "operators-secret";
const APPS_KEY: &str = "apps-secret";
const CONFIRM: &str = "confirm = { model = 'second', upstream = 'hosted', paths = ['/total'] }";
const ESCALATE: &str = "escalate_to = { model = 'third', upstream = 'hosted' }";

fn start(own: &Upstream, hosted: &Upstream, keys: &[&str]) -> Proxy {
    let config = format!(
        "[upstreams.hosted]\nurl = '{}/api/v1'\nkey_env = 'HOSTED_KEY'\n\
         [contracts.c]\nmatch.model = 'm'\n{}",
        hosted.url,
        keys.join("\n")
    );
    let folder = Folder::new().env("HOSTED_KEY", &format!("{KEY}\n"));
    let args = ["serve", "--upstream", &own.url, "--log", "json"];
    folder.env("SHAPEGATE_LOG_LEVEL", "debug").file("shapegate.toml", config).serve(&args)
}

/// A request that has the app's key wherever one can stand.
fn ask(proxy: &Proxy, body: Value) -> Message {
    let names = ["authorization", "x-api-key", "api-key", "cookie", "x-novel-token", "user-agent"];
    let start = format!("POST /{APPS_KEY}{CHAT}?key={APPS_KEY}");
    let body = with(body, "api_key", APPS_KEY).to_string();
    proxy.request(&start, &names.map(|name| (name, APPS_KEY)), body)
}

fn everything(message: &Message) -> String {
    format!("{} {:?} {}", message.line, message.headers, message.text())
}

#[test]
fn each_upstream_gets_its_own_key_alone() {
    let cases: [(_, &[_], _); 3] = [
        (A, &[CONFIRM], 1),
        (INVALID, &[ESCALATE, "attempts = 2"], 1),
        (B, &[CONFIRM, ESCALATE], 2),
    ];
    for (first, keys, calls) in cases {
        let (own, hosted) = (Upstream::says(&[first]), Upstream::says(&[A]));
        let proxy = start(&own, &hosted, keys);
        assert_eq!(ask(&proxy, asking(&invoice())).content(), A);
        assert_eq!((own.calls(), hosted.calls()), (1, calls));
        for request in hosted.requests() {
            assert_eq!(request.target(), "/api/v1/chat/completions");
            assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")));
            assert!(!everything(&request).contains(APPS_KEY), "{}", everything(&request));
        }
        assert_eq!(own.requests()[0].header("authorization"), Some(APPS_KEY));
        let tokens = || proxy.metric("shapegate_tokens_total", &["upstream=\"hosted\""]);
        eventually("its tokens are its own", || tokens() == 15.0 * calls as f64);
    }
}

#[test]
fn the_apps_own_upstream_keeps_the_apps_key_after_a_reask_went_elsewhere() {
    let own = Upstream::says(&[INVALID, LIKE_B]);
    let hosted = Upstream::says(&[B]);
    let aside = "confirm = { model = 'second', paths = ['/total'], share = 1 }";
    let proxy = start(&own, &hosted, &[aside, ESCALATE, "attempts = 2"]);
    assert_eq!(ask(&proxy, asking(&invoice())).content(), B);
    eventually("the second model is asked", || own.calls() == 2);
    let second = &own.requests()[1];
    assert!(second.header("authorization") == Some(APPS_KEY) && !everything(second).contains(KEY));
}

#[test]
fn no_path_or_header_reaches_it() {
    let (own, hosted) = (Upstream::says(&[A]), Upstream::says(&[A]));
    let proxy = start(&own, &hosted, &[CONFIRM]);
    let query = with(plain(), "schema", invoice());
    for prefix in
        ["/upstreams/hosted", "/upstreams/h%6Fsted", "/apps/a/upstreams/hosted/contracts/c"]
    {
        for path in [CHAT, "/v1/structured", "/v1/embeddings"] {
            let error = proxy.post(&format!("{prefix}{path}"), &query).error();
            assert!(error.contains("has no upstream"), "{error}");
        }
        let upgrade = [("connection", "upgrade"), ("upgrade", "websocket")];
        assert_eq!(proxy.request(&format!("GET {prefix}/v1/realtime"), &upgrade, "").status(), 400);
    }
    let host = hosted.url.trim_start_matches("http://");
    let headers = [("x-shapegate-upstream", "hosted"), ("x-forwarded-host", host)];
    assert_eq!(proxy.request("POST /v1/embeddings", &headers, "{}").status(), 200);
    assert_eq!((own.calls(), hosted.connections()), (1, 0));
}

#[test]
fn it_is_not_called_unless_the_apps_own_upstream_accepts() {
    let error = json!({ "error": { "message": "bad key", "code": 401 } });
    let generation = json!({ "error": { "code": "json_validate_failed", "failed_generation": A } });
    let refusals = [
        Script::json(401, &error),
        Script::json(200, &error),
        Script::json(400, &generation),
        Script::http(200, "content-type: text/html\r\n", "<p>Sign in</p>"),
        Script::http(200, "content-type: text/event-stream\r\n", format!("data: {error}\n\n")),
        Script::http(307, "location: /sign-in\r\n", ""),
        Script::default().close(),
    ];
    let refusal = refusals.clone();
    let own = Upstream::new(move |request, _| {
        refusal[request.json()["case"].as_u64().unwrap() as usize].clone()
    });
    let hosted = Upstream::says(&[A]);
    let sampled = CONFIRM.replace(" }", ", share = 1 }");
    for keys in [[CONFIRM, ESCALATE], [&sampled, ESCALATE], [CONFIRM, "mode = 'observe'"]] {
        let proxy = start(&own, &hosted, &keys);
        (0..refusals.len())
            .for_each(|case| drop(ask(&proxy, with(asking(&invoice()), "case", case))));
        let ended = || proxy.metric("shapegate_exchanges_total", &[]);
        eventually("all have ended", || ended() == refusals.len() as f64);
    }
    assert_eq!(hosted.connections(), 0);
}

#[test]
fn it_is_called_as_soon_as_a_stream_has_begun() {
    let hosted_is_asked = Latch::default();
    let (start_of_a, rest_of_a) = A.split_at(8);
    let script = Script::stream().text(start_of_a).wait(&hosted_is_asked).text(rest_of_a);
    let own = Upstream::plays([script.finish("stop")]);
    let hosted = Upstream::new(move |request, _| {
        hosted_is_asked.open();
        Script::chat(request, LIKE_A, "stop")
    });
    let reply = start(&own, &hosted, &[CONFIRM]).chat(&with(asking(&invoice()), "stream", true));
    assert_eq!(reply.content(), A);
}

#[test]
fn its_errors_and_its_key_show_nowhere() {
    for (first, status) in [(A, 401), (INVALID, 401), (INVALID, 429), (INVALID, 200)] {
        let echo = json!({ "error": { "message": format!("the key {KEY} is spent") } });
        let headers = format!("content-type: application/json\r\nx-account: {KEY}\r\n");
        let hosted = Upstream::plays([Script::http(status, &headers, echo.to_string())]);
        let own = Upstream::says(&[first]);
        let proxy = start(&own, &hosted, &[CONFIRM, ESCALATE, "capture = true"]);
        let reply = ask(&proxy, asking(&invoice()));
        assert!(matches!(reply.status(), 422 | 502), "{}", reply.line);
        assert!(hosted.calls() > 0);
        proxy.report_of(1);
        let exchange = format!("/api/exchange?id={}", reply.id());
        let pages = ["/metrics", "/api/status", &exchange].map(|page| proxy.admin_get(page));
        assert!(pages.iter().all(|page| page.status() == 200));
        let shown = pages.iter().chain([&reply]).map(everything).chain([proxy.log()]);
        shown.for_each(|text| assert!(!text.contains(KEY), "{text}"));
    }
}

#[test]
fn it_is_not_asked_about_turns_that_the_apps_own_upstream_keeps() {
    let text = json!({ "type": "output_text", "text": A });
    let output = json!([{ "type": "message", "role": "assistant", "content": [text] }]);
    let reply = Script::json(200, &json!({ "status": "completed", "output": output }));
    let (own, hosted) = (Upstream::plays([reply.clone()]), Upstream::plays([reply]));
    let proxy = start(&own, &hosted, &[CONFIRM]);
    let format = json!({ "format": { "type": "json_schema", "name": "n", "schema": invoice() } });
    let request = json!({ "model": "m", "input": "x", "text": format });
    let error =
        proxy.post("/v1/responses", &with(request.clone(), "previous_response_id", "r1")).error();
    assert!(error.contains("earlier turns") && hosted.calls() == 0, "{error}");
    assert_eq!(proxy.post("/v1/responses", &request).ending(), "200 valid");
    assert_eq!(hosted.body(0)["store"], false);
}

#[test]
fn it_serves_only_upstreams_of_its_dialect() {
    let (own, hosted) = (Upstream::says(&[A]), Upstream::says(&[A]));
    let claude = format!("[upstreams.claude]\nurl = '{}'\ndialect = 'anthropic'", own.url);
    let proxy = start(&own, &hosted, &[CONFIRM, &claude]);
    let error = proxy.post(&format!("/upstreams/claude{CHAT}"), &asking(&invoice())).error();
    assert!(error.contains("another dialect") && hosted.calls() == 0, "{error}");
}

#[test]
fn a_mistake_in_the_config_is_named() {
    let hosted = |keys: &str| format!("[upstreams.hosted]\nurl = 'http://127.0.0.1:9'\n{keys}");
    let escalating = |keys: &str| format!("[defaults]\nescalate_to = {{ {keys} }}");
    for (config, cause) in [
        (
            hosted("key_env = 'UNSET'"),
            "line 3, upstreams.hosted.key_env: the environment variable UNSET is not set",
        ),
        (hosted("key_env = 'BROKEN'"), "BROKEN holds a character"),
        (hosted(&format!("key_env = '{KEY}'")), "that key_env names is not set"),
        ("[upstreams.default]\nkey_env = 'GOOD'".into(), "`default` serves apps"),
        (
            hosted(&format!("dialect = 'gemini'\n[contracts.c]\n{CONFIRM}")),
            "has the dialect gemini",
        ),
        (
            escalating("model = 'x', upstream = 'gone'"),
            "defaults.escalate_to: the config has no upstream",
        ),
        (escalating("model = 'x', upstrem = 'hosted'"), "unknown field `upstrem`"),
    ] {
        let folder = Folder::new().env("GOOD", KEY).env("BROKEN", &format!("{KEY}\nmore"));
        let ran = folder.file("shapegate.toml", &config).run(&[
            "serve",
            "--upstream",
            "http://127.0.0.1:9",
        ]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{config}: {}", ran.stderr);
        assert!(!ran.stderr.contains(KEY), "{}", ran.stderr);
    }
}
