//! Plugins behind the proxy, and `shapegate plugin`. Real toolchains run in .ci/steps/plugins.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio, thread};

use serde_json::{Value, json};
use shapegate_sandbox::bundled;

use crate::kit::*;

fn with_misbehave() -> Folder {
    let component = fs::read("../sandbox/tests/guests/misbehave.wasm").unwrap();
    Folder::new()
        .file("plugins/misbehave.wasm", component)
        .file("any.json", r#"{"type": "object"}"#)
}

fn serve(upstream: &Upstream, plugin_time: &str) -> Proxy {
    let config = format!(
        r#"
        workers = 1
        limits.plugin_time = "{plugin_time}"
        contracts.strict = {{ schema = "any.json", rules = [{{ plugin = "misbehave" }}] }}
        "#
    );
    with_misbehave().start(upstream, &config)
}

fn ordering(what: &str, subject: &str) -> Value {
    with(plain(), "say", json!({ "do": what, "with": subject }).to_string())
}

#[test]
fn a_plugin_that_fails_ends_the_exchange_with_its_cause_and_no_reask() {
    let upstream = Upstream::parrot();
    let proxy = serve(&upstream, "2s");
    let failures = [
        ("loop", "", "timeout", "time limit of 2s"),
        ("sleep", "86400000", "timeout", "time limit of 2s"),
        ("flood", "a secret", "timeout", "time limit of 2s"),
        ("hog", "", "memory", "memory limit of 128 MiB"),
        ("recurse", "", "trap", "overflowed its stack"),
        ("panic", "a secret", "trap", "panicked"),
        ("fail", "a secret", "error", "a secret"),
        ("huge", "5000000", "error", "more data than its limit"),
        ("raw-edit", "a secret", "error", "not JSON"),
        ("edit-at", "/no/such", "edit", "misbehave"),
    ];
    thread::scope(|scope| {
        for (what, subject, _, cause) in failures {
            let proxy = &proxy;
            scope.spawn(move || {
                let reply = proxy.under("strict", &ordering(what, subject));
                assert_eq!(reply.ending(), "424 failed plugin-failed", "{what}");
                assert!(
                    reply.text().contains("plugin-failed") && reply.text().contains(cause),
                    "{}",
                    reply.text()
                );
            });
        }
    });
    assert_eq!(upstream.calls(), failures.len());
    for (_, _, result, _) in failures {
        let count = failures.iter().filter(|failure| failure.2 == result).count();
        assert_eq!(
            proxy.metric("shapegate_plugin_calls_total", &[&format!("result=\"{result}\"")]),
            count as f64
        );
    }
    assert_eq!(proxy.under("strict", &ordering("print", "a secret")).ending(), "200 valid");
    assert!(!proxy.log().contains("a secret"), "{}", proxy.log());
}

#[test]
fn other_exchanges_end_while_plugins_are_stuck() {
    let upstream = Upstream::parrot();
    let proxy = serve(&upstream, "1h");
    let stuck = [("loop", ""), ("loop", ""), ("flood", "x"), ("sleep", "86400000")].map(
        |(what, subject)| {
            let mut connection = proxy.connect();
            connection.send(
                &format!("POST /contracts/strict{CHAT}"),
                &[],
                ordering(what, subject).to_string(),
            );
            connection
        },
    );
    eventually("the stuck exchanges have their answers", || upstream.calls() == stuck.len());

    let miscased = with(asking(&review()), "say", r#"{"sentiment": "POSITIVE", "score": 1}"#);
    for _ in 0..10 {
        assert_eq!(proxy.chat(&miscased).ending(), "200 repaired");
        assert_eq!(proxy.under("strict", &ordering("nothing", "")).ending(), "200 valid");
    }
    assert_eq!(proxy.metric("shapegate_plugin_calls_total", &[r#"plugin="misbehave""#]), 10.0);
}

#[test]
fn a_rules_message_feeds_the_reask() {
    let config = r#"
        [contracts.review]
        schema = "review.json"
        [[contracts.review.rules]]
        plugin = "expression"
        settings = { condition = "answer.score >= 0.5", path = "/score", message = "praise scores at least a half" }
    "#;
    let upstream = Upstream::says(&[r#"{"sentiment": "positive", "score": 0.1}"#, GOOD]);
    assert_eq!(Proxy::start(&upstream, config).under("review", &plain()).ending(), "200 reasked");
    assert!(upstream.body(1).to_string().contains("praise scores at least a half"));
}

#[test]
fn grounded_reads_the_users_messages_and_not_the_system_text() {
    let config = r#"contracts.quote = { schema = "any.json", rules = [{ plugin = "grounded", settings.paths = [""] }] }"#;
    let proxy = with_misbehave().start(&Upstream::parrot(), config);
    let messages = json!([{ "role": "system", "content": "Be brief" }, { "role": "user", "content": "I love it" }]);
    let saying = |quote| json!({ "model": "m", "messages": messages, "say": json!({ "quote": quote }).to_string() });
    assert_eq!(proxy.under("quote", &saying("LOVE it")).ending(), "200 valid");
    assert_eq!(proxy.under("quote", &saying("Be brief")).ending(), "422 rejected attempts");
}

fn test_cases(plugin: &str, cases: &Value) -> Ran {
    with_misbehave().file("cases.json", cases.to_string()).run(&[
        "plugin",
        "test",
        plugin,
        "--cases",
        "cases.json",
    ])
}

#[test]
fn test_passes_cases_of_every_kind() {
    let settings = json!({ "path": "/v", "max": 1, "percent": true });
    let cases = json!([
        { "settings": settings, "answer": { "v": 1 } },
        { "settings": settings, "answer": { "v": 2 }, "findings": [{ "code": "out-of-range", "path": "/v" }] },
        { "settings": settings, "answer": { "v": "50%" }, "schema": { "properties": { "v": { "type": "number" } } },
          "findings": [{ "path": "/v", "code": "percent", "value": parse("0.50") }] },
        { "name": "no bounds", "settings": { "path": "/v" }, "answer": {}, "error": "give min" },
    ]);
    let ran = test_cases("range", &cases);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert!(
        ran.stdout.contains(" µs  case 1\n")
            && ran.stdout.ends_with("no bounds\n4 passed, 0 failed\n"),
        "{ran:?}"
    );
}

#[test]
fn test_shows_how_a_case_failed() {
    let wrong = json!({ "do": "violation-at", "with": "/do" });
    let cases = json!([
        { "answer": wrong },
        { "answer": wrong, "findings": [{ "path": "/do", "code": "seen", "message": "other words" }] },
        { "answer": { "do": "remove-at", "with": "/do" }, "findings": [{ "path": "/do", "code": "removed" }] },
        { "answer": { "do": "nothing" }, "error": "any" },
        { "answer": { "do": "panic", "with": "last words" } },
    ]);
    let ran = test_cases("plugins/misbehave.wasm", &cases);
    assert_eq!(ran.code, 1);
    for line in [
        r#"+ {"path":"/do","code":"seen","message":"wrong"}"#,
        r#"- {"path":"/do","code":"seen","message":"other words"}"#,
        r#"+ {"path":"/do","code":"removed","remove":true}"#,
        r#"+ {"error":"it panicked or aborted"}"#,
        "| last words",
        "0 passed, 5 failed",
    ] {
        assert!(ran.stdout.contains(line), "{line} is not in {}", ran.stdout);
    }
}

#[test]
fn test_refuses_cases_that_would_test_nothing() {
    for (plugin, cases, cause) in [
        ("range", json!([]), "has no cases"),
        ("range", json!([{ "answer": 1, "finding": [] }]), "unknown field `finding`"),
        ("enum-normalize", json!([{ "answer": "A" }]), "needs a schema"),
        ("absent", json!([{ "answer": 1 }]), "plugins/absent.wasm"),
    ] {
        let ran = test_cases(plugin, &cases);
        assert!(ran.code != 0 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn plugins_run_and_are_contained_where_address_space_is_limited() {
    let cases = json!([
        { "answer": { "do": "allocate", "with": "50000000" }, "findings": [{ "path": "", "code": "seen" }] },
        { "answer": { "do": "hog" }, "error": "memory limit" },
    ]);
    let folder = with_misbehave()
        .file("cases.json", cases.to_string())
        .file("shapegate.toml", r#"limits.plugin_time = "1m""#);
    let output = std::process::Command::new("sh")
        .args(["-c", r#"ulimit -v 4000000 && exec "$0" plugin test misbehave --cases cases.json --data-dir state/shapegate"#])
        .arg(env!("CARGO_BIN_EXE_shapegate"))
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn inspect_shows_what_a_plugin_is() {
    let folder = Folder::new();
    let facts = parse(&folder.run(&["plugin", "inspect", "range", "--json"]).stdout);
    assert_eq!(
        (&facts["contract"], &facts["stages"]),
        (&json!("1.1.0"), &json!(["load", "repair", "check"]))
    );
    assert_eq!(facts["settings"]["required"], json!(["path"]));
    let text = folder.run(&["plugin", "inspect", "range"]).stdout;
    assert!(
        text.contains("within min and max") && text.contains("shapegate:plugin/host@1.1.0"),
        "{text}"
    );
}

#[test]
fn new_keeps_what_is_there_and_build_says_what_to_install() {
    let folder = Folder::new().env("PATH", "");
    for (language, install) in [
        ("rust", "rustup.rs"),
        ("python", "pip install componentize-py"),
        ("js", "npm install --global componentize-qjs"),
        ("c", "apt install clang"),
    ] {
        assert_eq!(folder.run(&["plugin", "new", language, "--lang", language]).code, 0);
        let ran = folder.run(&["plugin", "build", language]);
        assert!(ran.code != 0 && ran.stderr.contains(install), "{ran:?}");
    }
    assert!(folder.run(&["plugin", "new", "js", "--lang", "c"]).stderr.contains("already exists"));
    assert!(
        folder.run(&["plugin", "new", "my rule", "--lang", "c"]).stderr.contains("a plugin's name")
    );
    assert!(folder.run(&["plugin", "build"]).stderr.contains("holds no plugin's source"));
    assert!(
        folder.run(&["plugin", "test", "js"]).stderr.contains("`shapegate plugin build` makes it")
    );
}

/// The toolchain here is a script that gives rule.js itself as the component, and no esbuild.
#[test]
fn watching_puts_each_good_build_in_the_configs_folder_and_no_bad_one() {
    let compiler = "rules/mine/node_modules/.bin/componentize-qjs";
    let folder = Folder::new()
        .env("PATH", "")
        .file("shapegate.toml", r#"plugins = "live""#)
        .file("rules/mine/rule.js", bundled("range").unwrap())
        .file(compiler, "#!/bin/sh\nfor out; do :; done\n/bin/cp rule.js \"$out\"\n");
    fs::set_permissions(folder.path(compiler), fs::Permissions::from_mode(0o755)).unwrap();

    let mut watch = folder.command(&["plugin", "build", "--watch"]);
    let log = fs::File::create(folder.path("log")).unwrap();
    let mut watch = watch
        .current_dir(folder.path("rules/mine"))
        .stdout(Stdio::null())
        .stderr(log)
        .spawn()
        .unwrap();
    let is_live = |name| fs::read(folder.path("live/mine.wasm")).ok().as_deref() == bundled(name);
    let watched = std::panic::catch_unwind(|| {
        eventually("the first build", || is_live("range"));
        folder.write("rules/mine/rule.js", "broken");
        eventually("a failed build", || {
            fs::read_to_string(folder.path("log")).unwrap().contains("stays as it was")
        });
        assert!(is_live("range"));
        folder.write("rules/mine/rule.js", bundled("enum-normalize").unwrap());
        eventually("the next build", || is_live("enum-normalize"));
    });
    watch.kill().and_then(|()| watch.wait()).unwrap();
    watched.unwrap();
}
