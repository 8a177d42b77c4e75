//! Reloads, caused as operators cause them.

use std::{
    fs,
    os::unix::fs::symlink,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use serde_json::{Value, json};

use crate::kit::*;

const CONFIG: &str = "[defaults]\nattempts = 2\nrules = [{ plugin = 'rule' }, { plugin = 'rule' }]";
const PLUGIN: &str = "plugins/rule.wasm";

/// A real plugin whose violation says `word`, of six letters.
fn version(word: &str) -> Vec<u8> {
    let mut component = include_bytes!("../../../sandbox/tests/guests/misbehave.wasm").to_vec();
    let at = component
        .windows(13)
        .position(|bytes| bytes == b"reacheddenied" || bytes == b"deniedreached")
        .unwrap();
    let at = at + component[at..].windows(6).position(|bytes| bytes == b"denied").unwrap();
    component[at..at + 6].copy_from_slice(word.as_bytes());
    component
}

fn upstream() -> Upstream {
    Upstream::says(&[r#"{"do": "environment"}"#])
}

/// What each rule said about the last attempt.
fn words(proxy: &Proxy, request: &Value) -> Vec<String> {
    let reply = proxy.chat(request);
    assert_eq!(reply.ending(), "422 rejected attempts", "{}", reply.text());
    let violations = reply.json()["shapegate"]["violations"].as_array().unwrap().clone();
    violations.iter().map(|violation| violation["message"].as_str().unwrap().to_owned()).collect()
}

fn serving(proxy: &Proxy) -> String {
    words(proxy, &asking(&json!({}))).remove(0)
}

fn rename_into_place(folder: &Folder, component: &[u8]) {
    folder.write("plugins/.next", component);
    fs::rename(folder.path("plugins/.next"), folder.path(PLUGIN)).unwrap();
}

#[test]
fn a_write_a_rename_and_a_burst_of_saves_change_the_next_answers() {
    let proxy = Folder::new().file(PLUGIN, version("elders")).start(&upstream(), CONFIG);
    assert_eq!(serving(&proxy), "elders");
    proxy.reload("ok", |folder| folder.write(PLUGIN, version("newest")));
    assert_eq!(serving(&proxy), "newest");
    proxy.reload("ok", |folder| rename_into_place(folder, &version("elders")));
    assert_eq!(serving(&proxy), "elders");
    for word in ["newest", "elders"].repeat(10).into_iter().chain(["latest"]) {
        proxy.folder.write(PLUGIN, version(word));
    }
    eventually("the last save serves", || serving(&proxy) == "latest");
}

#[test]
fn a_half_written_or_deleted_file_leaves_the_old_plugin_serving() {
    let proxy = Folder::new().file(PLUGIN, version("elders")).start(&upstream(), CONFIG);
    let new = version("newest");
    proxy.reload("error", |folder| folder.write(PLUGIN, &new[..new.len() / 2]));
    assert_eq!(
        (serving(&proxy).as_str(), proxy.metric("shapegate_last_reload_ok", &[])),
        ("elders", 0.0)
    );
    eventually("the log names the file", || proxy.log().contains("rule.wasm"));
    proxy.reload("error", |folder| fs::remove_file(folder.path(PLUGIN)).unwrap());
    assert_eq!(serving(&proxy), "elders");
    proxy.reload("ok", |folder| folder.write(PLUGIN, &new));
    assert_eq!(
        (serving(&proxy).as_str(), proxy.metric("shapegate_last_reload_ok", &[])),
        ("newest", 1.0)
    );
}

#[test]
fn a_file_overrides_a_bundled_plugin_until_it_is_deleted() {
    let proxy = Proxy::start(&upstream(), "[[defaults.rules]]\nplugin = 'enum-normalize'");
    assert_eq!(proxy.ask(&json!({})).outcome(), "valid");
    // The folder did not exist at the start.
    proxy.reload("ok", |folder| folder.write("plugins/enum-normalize.wasm", version("newest")));
    assert_eq!(serving(&proxy), "newest");
    proxy.reload("ok", |folder| {
        fs::remove_file(folder.path("plugins/enum-normalize.wasm")).unwrap()
    });
    assert_eq!(proxy.ask(&json!({})).outcome(), "valid");
}

#[test]
fn a_plugin_that_no_rule_uses_is_not_even_read() {
    let proxy = Folder::new().file("plugins/unused.wasm", "junk").start(&upstream(), "");
    proxy.reload("ok", |_| proxy.signal("HUP"));
}

#[test]
fn a_config_map_swaps_its_files_together() {
    let publish = |folder: &Folder, word: &str| {
        folder.write(&format!("map/..{word}/shapegate.toml"), format!("plugins = '.'\n{CONFIG}"));
        folder.write(&format!("map/..{word}/rule.wasm"), version(word));
        symlink(format!("..{word}"), folder.path("map/..data_tmp")).unwrap();
        fs::rename(folder.path("map/..data_tmp"), folder.path("map/..data")).unwrap();
    };
    let folder = Folder::new();
    publish(&folder, "elders");
    for name in ["shapegate.toml", "rule.wasm"] {
        symlink(format!("..data/{name}"), folder.path(&format!("map/{name}"))).unwrap();
    }
    let proxy =
        folder.serve(&["serve", "--config", "map/shapegate.toml", "--upstream", &upstream().url]);
    for (old, new) in [("elders", "newest"), ("newest", "latest")] {
        proxy.reload("ok", |folder| {
            publish(folder, new);
            fs::remove_dir_all(folder.path(&format!("map/..{old}"))).unwrap();
        });
        assert_eq!(serving(&proxy), new);
    }
}

#[test]
fn schemas_and_config_reload_and_a_broken_one_changes_nothing() {
    let config = "contracts.r.schema = 'root.json'\n";
    let proxy = Folder::new()
        .file("root.json", r#"{"$ref": "review.json"}"#)
        .start(&Upstream::says(&[BAD]), config);
    let outcome = || proxy.under("r", &plain()).outcome().to_owned();
    for (file, content) in [("shapegate.toml", "contracts ="), ("shapegate.toml", "")] {
        proxy.reload("error", |folder| folder.write(file, content));
        assert_eq!(outcome(), "rejected");
    }
    proxy.reload("ok", |folder| {
        folder.write("shapegate.toml", format!("{config}defaults.on_failure = 'forward'"))
    });
    assert_eq!(outcome(), "invalid");
    proxy.reload("error", |folder| folder.write("review.json", "{"));
    assert_eq!(outcome(), "invalid");
    proxy.reload("ok", |folder| folder.write("review.json", "{}"));
    assert_eq!(outcome(), "valid");
}

#[test]
fn an_exchange_keeps_the_state_that_it_began_with() {
    let latch = Latch::default();
    let answer =
        Script::json(200, &completion(json!({ "content": r#"{"do": "environment"}"# }), "stop"));
    let upstream = Upstream::plays([Script::default().wait(&latch).and(answer)]);
    let proxy = Folder::new().file(PLUGIN, version("elders")).start(&upstream, CONFIG);
    let mut app = proxy.begin(&asking(&json!({})));
    eventually("it has begun", || upstream.calls() == 1);
    proxy.reload("ok", |folder| folder.write(PLUGIN, version("newest")));
    latch.open();
    assert!(app.read().unwrap().error().contains("elders"));
}

#[test]
fn a_hundred_swaps_under_load_lose_no_request_and_never_mix_versions() {
    let upstream = upstream();
    let config = format!("limits.plugin_time = '1m'\n{CONFIG}");
    let proxy = Folder::new().file(PLUGIN, version("elders")).start(&upstream, &config);
    let done = AtomicBool::new(false);
    let load = || {
        let mut last_words = Vec::new();
        while !done.load(SeqCst) {
            let id = format!("{:?}-{}", thread::current().id(), last_words.len());
            let words = words(&proxy, &with(asking(&json!({})), "user", id.clone()));
            assert!(words.iter().all(|word| *word == words[0]), "{words:?}");
            last_words.push((id, words[0].clone()));
            thread::sleep(std::time::Duration::from_millis(5));
        }
        last_words
    };
    let last_words: std::collections::HashMap<_, _> = thread::scope(|scope| {
        let apps = [scope.spawn(load), scope.spawn(load), scope.spawn(load)];
        let swaps = scope.spawn(|| {
            for word in ["newest", "elders"].repeat(50) {
                proxy.reload("ok", |folder| rename_into_place(folder, &version(word)));
                assert_eq!(serving(&proxy), word);
            }
        });
        let swapped = swaps.join();
        done.store(true, SeqCst);
        swapped.unwrap();
        apps.into_iter().flat_map(|app| app.join().unwrap()).collect()
    });

    // A re-ask quotes what the rules said about the first attempt.
    let mut compared = 0;
    for body in upstream.requests().iter().map(Message::json) {
        if let (Some(id), Some(feedback)) =
            (body["user"].as_str(), body["messages"][2]["content"].as_str())
        {
            assert!(feedback.contains(&last_words[id]), "{feedback}");
            compared += 1;
        }
    }
    assert!(compared == last_words.len() && compared > 100, "{compared} of {}", last_words.len());
}
