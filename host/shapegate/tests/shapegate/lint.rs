//! `shapegate lint`.

use serde_json::json;

use crate::kit::*;

const UPSTREAM: &str = "[upstreams.default]\nurl = \"http://127.0.0.1:9\"\n";

#[test]
fn advice_fails_only_a_strict_run_and_can_be_allowed() {
    let folder =
        Folder::new().file("open.json", with(review(), "additionalProperties", true).to_string());
    assert_eq!(
        folder.run(&["lint", "review.json", "--strict", "--allow", "ignored-keyword"]).code,
        0
    );
    let ran = folder.run(&["lint", "review.json", "open.json"]);
    assert!(ran.code == 0 && ran.stdout.contains("open.json [open-object]"), "{ran:?}");
    assert_eq!(
        folder.run(&["lint", "open.json", "--strict", "--allow", "ignored-keyword"]).code,
        1
    );
    assert_eq!(
        folder
            .run(&[
                "lint",
                "open.json",
                "--strict",
                "--allow",
                "ignored-keyword",
                "--allow",
                "open-object"
            ])
            .code,
        0
    );
}

#[test]
fn what_serve_would_refuse_is_an_error() {
    let bad_fallback =
        format!("{UPSTREAM}[contracts.a]\nschema = \"review.json\"\nfallback = {{ score = 7 }}");
    for (config, why) in [
        ("", "there is no upstream"),
        ("lisen = 1", "unknown field"),
        (&bad_fallback, "line 5, contracts.a.fallback"),
    ] {
        let ran = Folder::new().file("shapegate.toml", config).run(&["lint"]);
        assert!(ran.code == 2 && ran.stderr.contains(why), "{ran:?}");
    }
    assert!(Folder::new().run(&["lint"]).stderr.contains("there is no shapegate.toml here"));
}

#[test]
fn a_rule_whose_path_the_schema_lacks_is_named_with_its_line() {
    let number = json!({ "type": "number" });
    let schema = json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "score": number,
            "lines": { "anyOf": [{ "type": "null" }, { "type": "array", "items": { "properties": { "price": number } } }] },
            "by_name": { "additionalProperties": number },
            "child": { "$ref": "#" }
        }
    });
    let known =
        ["/score", "/lines/*/price", "/lines/3/price", "/by_name/anyone", "/child/child/score"];
    let unknown = ["/scor", "/score/*", "/lines/price", "/lines/*/cost"];
    let rule = |path: &&str| {
        format!(
            "[[contracts.a.rules]]\nplugin = \"range\"\nsettings = {{ path = {path:?}, min = 0, max = 1 }}\n"
        )
    };
    let rules: String = unknown.iter().chain(&known).map(rule).collect();
    let config = format!("{UPSTREAM}[contracts.a]\nschema = \"a.json\"\n{rules}");
    let ran = Folder::new()
        .file("a.json", schema.to_string())
        .file("shapegate.toml", config)
        .run(&["lint"]);

    let named = ran.stdout.lines().filter_map(|line| {
        line.strip_prefix("  The schema declares nothing at ")?.split(',').next()
    });
    assert_eq!(named.collect::<Vec<_>>(), unknown, "{ran:?}");
    assert!(
        ran.stdout.contains("shapegate.toml, line 7, contracts.a.rules.0.settings [unknown-path]"),
        "{ran:?}"
    );
    assert!(ran.stdout.contains("Loaded 1 contract and 2 plugins"), "{ran:?}");
}

#[test]
fn a_path_that_grounded_cannot_check_is_named() {
    let schema = json!({ "properties": {
        "paid": { "type": "boolean" },
        "flags": { "items": { "anyOf": [{ "type": "boolean" }, { "type": "null" }] } },
        "term": { "type": "string", "format": "duration" },
        "total": { "type": ["number", "null"] },
        "due": { "type": "string", "format": "date" },
        "either": { "type": ["boolean", "string"] },
        "any": {},
    } });
    let named = |more: &str| {
        let paths = r#"["/paid", "/flags/*", "/term", "/total", "/due", "/either", "/any"]"#;
        let rule = format!("{{ plugin = 'grounded', settings = {{ paths = {paths}{more} }} }}");
        let config = format!("{UPSTREAM}[contracts.a]\nschema = 'a.json'\nrules = [{rule}]");
        let folder =
            Folder::new().file("a.json", schema.to_string()).file("shapegate.toml", config);
        let advice = folder.run(&["lint"]).stdout;
        let paths = advice.split("[uncheckable-path]\n  The grounded rule cannot check ").skip(1);
        paths.filter_map(|rest| rest.split(':').next()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(named(""), "/paid /flags/* /term");
    assert_eq!(named(", numbers = false"), "/paid /flags/* /term /total");
}
