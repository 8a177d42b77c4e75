//! Loading config, schemas and plugins, and saying what is wrong with them.

use crate::kit::*;

const SERVE: &[&str] = &["serve", "--upstream", "http://127.0.0.1:9"];

#[test]
fn an_error_names_the_file_the_place_and_the_cause() {
    let schema = "[contracts.r]\nschema = 'review.json'\n";
    let rule = "[contracts.r]\n\n[[contracts.r.rules]]\n";
    for (config, wanted) in [
        ("\n[defaults]\nattemps = 2".into(), &["line 3", "attemps", "attempts"][..]),
        ("[defaults]\nmode = 'watch'".into(), &["line 2", "observe"]),
        ("[defaults]\nattempts = 0".into(), &["line 2", "nonzero"]),
        ("[defaults]\nschema = 'review.json'".into(), &["line 2", "schema"]),
        ("[limits]\ndrain = 'soon'".into(), &["line 2", "soon"]),
        ("listen = 8700".into(), &["line 1", "address"]),
        ("[upstreams.b]\nurl = 'api.example.com'".into(), &["line 1", "upstreams.b", "https://"]),
        ("[contracts.'a/b']".into(), &["line 1", "a/b", "letters"]),
        ("[contracts.r]\nschema = 'gone.json'".into(), &["line 2", "gone.json", "No such file"]),
        (
            "[contracts.r]\nschema = 'broken.json'".into(),
            &["line 2", "broken.json", "line 2 column"],
        ),
        ("[contracts.r]\nschema = 'wrong.json'".into(), &["line 2", "wrong.json", "/properties/a"]),
        (
            format!("{schema}fallback = {{ sentiment = 'neutral', score = 2 }}"),
            &["line 3", "fallback", "/score"],
        ),
        (
            format!("{schema}fallback = {{ sentiment = 'Neutral', score = 0 }}"),
            &["line 3", "fallback", "/sentiment"],
        ),
        (format!("{rule}plugin = 'rnage'"), &["line 4", "rnage.wasm", "range"]),
        (format!("{rule}plugin = 'junk'"), &["line 4", "junk.wasm"]),
        (
            format!("{rule}plugin = 'range'\nsettings = {{ path = '/a', min = 'x' }}"),
            &["line 5", "min"],
        ),
        (
            "[contracts.a]\nmatch = { model = 'm' }\n[contracts.b]\nmatch = { schema_name = 'S' }"
                .into(),
            &["line 4", "\"a\"", "tie"],
        ),
        (
            "[tls]\ncert_file = 'review.json'\nkey_file = 'review.json'".into(),
            &["line 1", "review.json", "private key"],
        ),
    ] {
        let folder =
            Folder::new().file("shapegate.toml", &config).file("plugins/junk.wasm", "junk");
        let ran = folder
            .file("broken.json", "{\n,}")
            .file("wrong.json", r#"{"properties": {"a": {"type": "text"}}}"#)
            .run(SERVE);
        assert_eq!(ran.code, 2, "{config}");
        for part in wanted.iter().chain(&["shapegate.toml"]) {
            assert!(ran.stderr.contains(part), "{part:?} is not in: {}", ran.stderr);
        }
    }
}

#[test]
fn serve_with_no_upstream_shows_how_to_give_one() {
    let ran = Folder::new().run(&["serve"]);
    assert!(ran.code == 2 && ran.stderr.contains("--upstream https://"), "{ran:?}");
}

#[test]
fn a_busy_port_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let ran = Folder::new().run(&[SERVE, &["--listen", &address]].concat());
    assert!(ran.code == 2 && ran.stderr.contains(&address), "{ran:?}");
}

#[test]
fn files_saved_on_windows_read_like_any_other_and_paths_are_relative_to_the_config() {
    let utf8 = |text: &str| format!("\u{feff}{text}").replace('\n', "\r\n").into_bytes();
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for save in [&utf8 as &dyn Fn(&str) -> Vec<u8>, &utf16] {
        let folder = Folder::new()
            .file("etc/gate.toml", save("[contracts.\"评论@1\"]\nschema = 'schemas/root.json'\nfallback = 'fallback.json'\n"))
            .file("etc/schemas/root.json", save("{\n\"properties\": {\"tone\": {\"$ref\": \"tone.json\"}}, \"required\": [\"tone\"]\n}"))
            .file("etc/schemas/tone.json", save("{\"enum\": [\"好\", \"其他\"]}"))
            .file("etc/fallback.json", save("{\n\"tone\": \"其他\"\n}"));
        let upstream = Upstream::says(&[r#"{"tone": "差"}"#]);
        let proxy =
            folder.serve(&["serve", "--config", "etc/gate.toml", "--upstream", &upstream.url]);
        let reply = proxy.under("%E8%AF%84%E8%AE%BA@1", &plain());
        assert_eq!((reply.outcome(), reply.content().as_str()), ("degraded", r#"{"tone":"其他"}"#));
    }
}
