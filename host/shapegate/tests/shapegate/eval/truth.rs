//! Inputs with `expected` values, and tool calls.

use std::fs;

use serde_json::{Value, json};

use super::{RESULTS, eval, rows};
use crate::kit::{Folder, Script, Upstream, calling, parse};

const TEXT: &str = "[contracts.order]\nschema = \"order.json\"\n";
const TOOL: &str = "[contracts.order]\nschema = \"order.json\"\nmatch = { tool = \"order\" }\n";

fn order() -> Value {
    let line = json!({ "type": "object", "properties": { "price": { "type": "number" } } });
    json!({
        "description": "Places an order",
        "type": "object",
        "properties": {
            "name": { "type": "string" },
            "total": { "type": ["number", "null"] },
            "lines": { "type": "array", "items": line },
        },
        "required": ["name"],
    })
}

/// Each case is an input and what is expected of it.
fn folder(config: &str, cases: &[(&str, Value)]) -> Folder {
    let line =
        |(input, it): &(&str, Value)| format!("{}\n", json!({ "input": input, "expected": it }));
    Folder::new()
        .file("shapegate.toml", config)
        .file("order.json", order().to_string())
        .file("inputs.jsonl", String::from_iter(cases.iter().map(line)))
}

/// Answers with the input's first line. With a tool, each part between bars is a call of it.
fn echoing() -> Upstream {
    Upstream::new(|request, _| {
        let body = request.json();
        let said = body["messages"][0]["content"].as_str().unwrap().lines().next().unwrap();
        match body.get("tools").is_some() && said.starts_with('{') {
            true => calling("call", &Vec::from_iter(said.split('|').map(|it| ("order", it)))),
            false => Script::chat(request, said, "stop"),
        }
    })
}

/// The grade of each case under `variant`.
fn grades(config: &str, variant: &str, cases: &[(&str, Value)]) -> Vec<String> {
    let folder = folder(config, cases);
    rows(&eval(&folder, &echoing(), &["-v", variant, "-j", "1", "--json"]));
    let kept = fs::read_to_string(folder.path(RESULTS)).unwrap();
    kept.lines().map(|line| parse(line)["truth"]["answer"].as_str().unwrap().to_owned()).collect()
}

fn counts(grades: &Value) -> [u64; 3] {
    ["right", "wrong", "refused"].map(|grade| grades[grade]["count"].as_u64().unwrap())
}

#[test]
fn an_answer_is_right_by_its_values_and_not_their_spelling() {
    let two = r#"{"name":"Ann","lines":[{"price":1},{"price":2}]}"#;
    let cases = [
        (
            r#"{"total":1.250e1,"name":" ANN  lee"}"#,
            json!({ "name": "Ann Lee", "total": 12.5 }),
            "right",
        ),
        (r#"{"name":"Ann","total":null}"#, json!({ "name": "Ann" }), "right"),
        (r#"{"name":"Ann"}"#, json!({ "name": "Ann", "total": null }), "right"),
        (r#"{"name":"Ann","total":0}"#, json!({ "name": "Ann" }), "wrong"),
        (r#"{"name":"Ann","age":3}"#, json!({ "name": "Ann" }), "wrong"),
        (r#"{"name":"Ann","total":null}"#, json!({ "name": "Ann", "total": 3 }), "wrong"),
        (
            r#"{"name":"Ann","total":9007199254740993}"#,
            json!({ "/total": 9007199254740992_u64 }),
            "wrong",
        ),
        (r#"{"name":"Bob","total":3}"#, json!({ "/total": 3 }), "right"),
        (r#"{"name":"Bob"}"#, json!({ "/total": null }), "right"),
        (two, json!({ "/lines/*/price": [1, 2], "/lines/1/price": 2, "/lines/2": null }), "right"),
        (two, json!({ "/lines/*/price": [2, 1] }), "wrong"),
        (two, json!({ "/lines/*/price": [1] }), "wrong"),
        (r#"{"name":"Ann"}"#, json!({ "": { "name": "Ann" } }), "right"),
        (r#"{"total":3}"#, json!({ "/total": 3 }), "refused"),
    ];
    let (inputs, wanted): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|(said, expected, grade)| ((said, expected), grade)).unzip();
    for variant in ["direct", "repair"] {
        assert_eq!(grades(TEXT, variant, &inputs), wanted, "{variant}");
    }
}

#[test]
fn variants_are_ranked_by_right_answers_and_then_by_wrong_ones() {
    // Ann's total is misread, and Bob's answer needs mending.
    let config = format!(
        "{TEXT}rules = [{{ plugin = \"range\", settings = {{ path = \"/total\", max = 100 }} }}]"
    );
    let folder = folder(
        &config,
        &[
            (r#"{"name":"Ann","total":1250}"#, json!({ "name": "Ann", "total": 12.5 })),
            (r#"{"name":"Bob","total":3,}"#, json!({ "name": "Bob", "total": 3 })),
            (r#"{"name":"Cy","total":4}"#, json!({ "name": "Cy", "total": 4 })),
        ],
    );
    let (upstream, variants) = (echoing(), "direct,prompt,repair");
    let rows = rows(&eval(&folder, &upstream, &["-v", variants, "--json"]));
    let ranked = rows.iter().map(|row| (row["variant"].as_str().unwrap(), counts(&row["truth"])));
    assert_eq!(
        Vec::from_iter(ranked),
        [("repair", [2, 0, 1]), ("prompt", [1, 0, 2]), ("direct", [1, 1, 1])]
    );
    assert_eq!(rows[0]["against_direct"], json!({ "gained": 1, "lost": 0 }));
    assert_eq!(rows[0]["truth"]["right"]["interval"], json!([0.2077, 0.9385]));
    let fields = &rows[2]["contracts"]["order"]["fields"];
    assert_eq!([counts(&fields["/name"]), counts(&fields["/total"])], [[2, 0, 1], [1, 1, 1]]);

    let shown = eval(&folder, &upstream, &["-v", variants]).stdout;
    let cells = |line: &str| Vec::from_iter(line.split('|').map(str::trim)).join(";");
    let lines = Vec::from_iter(shown.lines().map(cells));
    assert_eq!(lines[0], ";variant;right;valid but wrong;refused;against direct;");
    assert_eq!(lines[2], ";repair;2/3 (21 to 94%);0/3 (0 to 56%);1/3 (6 to 79%);+1 -0;");
    let first_field = lines.iter().position(|line| line.starts_with(";order;")).unwrap();
    assert_eq!(
        lines[first_field + 2],
        ";order;/total;direct;1/3 (6 to 79%);1/3 (6 to 79%);1/3 (6 to 79%);"
    );
    assert_eq!(upstream.calls(), 9);
    assert!(!fs::read_to_string(folder.path(RESULTS)).unwrap().contains("Ann"));
}

#[test]
fn an_input_runs_again_when_what_is_expected_changes() {
    let (upstream, said) = (echoing(), r#"{"name":"Ann"}"#);
    let folder = folder(TEXT, &[]);
    for (name, wanted) in [("Bob", [0, 1, 0]), ("Ann", [1, 0, 0])] {
        let known = json!({ "input": said, "expected": { "name": name } });
        folder.write("inputs.jsonl", format!("{known}\n{}", json!({ "input": said })));
        let row = &rows(&eval(&folder, &upstream, &["-v", "direct", "--json"]))[0];
        assert_eq!((counts(&row["truth"]), &row["usable"]), (wanted, &json!(2)));
    }
    assert_eq!(upstream.calls(), 3);
}

#[test]
fn what_no_answer_could_match_is_refused_before_any_call() {
    let upstream = echoing();
    for (expected, cause) in [
        (json!({ "total": 3 }), "write paths such as"),
        (json!(null), "expected fails the schema"),
        (json!({ "/totl": 3 }), "no field \"/totl\""),
        (json!({ "/total": 3, "name": "Ann" }), "\"name\" must be a JSON Pointer"),
        (json!({ "/lines/*/price": 3 }), "give a list"),
    ] {
        let ran = eval(&folder(TEXT, &[("a", expected)]), &upstream, &[]);
        assert!(
            ran.code == 2 && ran.stderr.contains("line 1") && ran.stderr.contains(cause),
            "{ran:?}"
        );
    }
    let folder = folder(TOOL, &[("a", json!(null))]);
    for (more, cause) in [
        (["-v", "raw-schema"], "raw-schema is for text answers"),
        (["--body", r#"{"tools":[]}"#], "do not include \"order\""),
    ] {
        let ran = eval(&folder, &upstream, &more);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
    assert_eq!(upstream.calls(), 0);
}

#[test]
fn a_tool_must_be_called_once_or_not_at_all() {
    let ann = || json!({ "name": "Ann" });
    let cases = [
        (r#"{"name":"Ann"}"#, ann()),
        (r#"{"name":"Ann",}"#, ann()),
        (r#"{"name":"Bob"}"#, ann()),
        (r#"{"name":"Ann"}|{"name":"Bob"}"#, ann()),
        ("Hello", ann()),
        ("Hello", json!(null)),
        (r#"{"name":"Ann"}"#, json!(null)),
        ("{}", json!(null)),
    ];
    let rest = ["wrong", "wrong", "refused", "right", "wrong", "refused"];
    assert_eq!(grades(TOOL, "direct", &cases), [&["right", "refused"][..], &rest].concat());
    assert_eq!(grades(TOOL, "repair", &cases), [&["right", "right"][..], &rest].concat());

    let rows = rows(&eval(&folder(TOOL, &cases[..1]), &echoing(), &["--json"]));
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["variant"])),
        ["direct", "repair", "reask-feedback", "reask-resample", "reask-auto", "delivery-auto"]
    );
    let rows = super::rows(&eval(&folder(TOOL, &cases[4..5]), &echoing(), &["--json"]));
    assert!(rows.iter().all(|row| row["usable"] == 0), "{rows:?}");
}

#[test]
fn the_tool_is_offered_in_each_dialect() {
    let declared =
        |key: &str| json!({ "name": "order", "description": "Places an order", key: order() });
    let function = json!({ "type": "function", "function": declared("parameters") });
    let call = json!({ "name": "order", "arguments": { "name": "Ann" } });
    let message = json!({ "role": "assistant", "tool_calls": [{ "id": "1", "function": call }] });
    let block =
        json!({ "type": "tool_use", "id": "1", "name": "order", "input": { "name": "Ann" } });
    let part = json!({ "functionCall": { "name": "order", "args": { "name": "Ann" } } });
    for (dialect, tool, reply) in [
        ("openai-chat", function.clone(), calling("1", &[("order", r#"{"name":"Ann"}"#)])),
        ("ollama", function, Script::json(200, &json!({ "message": message, "done": true }))),
        (
            "anthropic",
            declared("input_schema"),
            Script::json(
                200,
                &json!({ "type": "message", "content": [block], "stop_reason": "tool_use" }),
            ),
        ),
        (
            "gemini",
            json!({ "functionDeclarations": [declared("parametersJsonSchema")] }),
            Script::json(
                200,
                &json!({ "candidates": [{ "content": { "parts": [part] }, "finishReason": "STOP" }] }),
            ),
        ),
    ] {
        let upstream = Upstream::plays([reply]);
        let config = format!(
            "{TOOL}[upstreams.default]\nurl = \"{}\"\ndialect = \"{dialect}\"",
            upstream.url
        );
        let folder = folder(&config, &[("a", json!({ "name": "Ann" }))]);
        for row in rows(&eval(&folder, &upstream, &["-v", "direct,repair", "--json"])) {
            assert_eq!(counts(&row["truth"]), [1, 0, 0], "{dialect}");
        }
        assert_eq!(upstream.body(0)["tools"], json!([tool]));
        assert_eq!(upstream.body(0), upstream.body(1));
    }
}

#[test]
fn confirm_counts_where_the_contract_is_kept_as_it_is() {
    let upstream = Upstream::new(|request, _| {
        let total = if request.json()["model"] == "m" { 1 } else { 2 };
        Script::chat(request, &json!({ "name": "Ann", "total": total }).to_string(), "stop")
    });
    let config = format!("{TEXT}confirm = {{ model = \"other\", paths = [\"/total\"] }}");
    let folder = folder(&config, &[("a", json!({ "/total": 2 }))]);
    let rows = rows(&eval(&folder, &upstream, &["-v", "direct,repair,delivery-auto", "--json"]));
    let ranked =
        rows.iter().map(|row| (counts(&row["truth"]), row["input_tokens"].as_f64().unwrap()));
    assert_eq!(Vec::from_iter(ranked), [([0, 0, 1], 20.0), ([0, 1, 0], 10.0), ([0, 1, 0], 10.0)]);
}
