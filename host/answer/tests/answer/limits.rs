//! Limits, and inputs that would hang the validator, exhaust memory or overflow the stack.
//! Each runs on a thread with a small stack. A test that would hang has failed.

use std::time::Duration;

use serde_json::{Map, Value, json};
use shapegate_answer::{Limit, Limits, Schema, SchemaError, SchemaOptions, Stage, Terms, Verdict};

use crate::kit::{
    NO_HURRY, Native, compile, enum_case, expect, judged, parse, summary, terms, with_rules,
};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

fn nested(depth: usize, leaf: &str) -> String {
    format!("{}{leaf}{}", "[".repeat(depth), "]".repeat(depth))
}

fn within(time: Duration, mut terms: Terms) -> Terms {
    terms.limits.time = time;
    terms
}

/// `count` definitions named by number. `link` makes each from a reference to the next.
fn chain(count: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let to = |index: usize| json!({"$ref": format!("#/$defs/{index}")});
    let mut definitions: Map<_, _> =
        (0..count).map(|index| (index.to_string(), link(to(index + 1)))).collect();
    definitions.insert(count.to_string(), last);
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

fn is_past_limit(schema: Value, compile_time: Duration) -> bool {
    matches!(
        Schema::compile(schema, SchemaOptions { compile_time, ..SchemaOptions::default() }),
        Err(SchemaError::PastLimit(_))
    )
}

#[test]
fn the_size_of_an_answer() {
    let mut terms = terms(json!({}));
    terms.limits.answer_bytes = 5;
    expect(&terms, &[("[1,2]", "valid"), ("[1,23]", "size-limit")]);
    assert_eq!(judged(&terms, "[1,23]").verdict, Verdict::PastLimit(Limit::AnswerBytes));
}

#[test]
fn the_depth_of_an_answer() {
    on_small_stack(|| {
        let mut terms = terms(json!({"type": ["array", "integer"], "items": {"$ref": "#"}}));
        expect(
            &terms,
            &[
                (&nested(100, "1"), "valid"),
                (&nested(101, "1"), "depth-limit"),
                (&"[".repeat(1 << 20), "depth-limit"),
            ],
        );
        expect(&terms, &[(&nested(99, "\"[1]\""), &nested(100, "1"))]);
        assert_eq!(judged(&terms, &nested(100, "\"[1]\"")).verdict, Verdict::Rejected);
        terms.limits.depth = usize::MAX;
        expect(
            &terms,
            &[(&nested(500, "\"1\""), &nested(500, "1")), (&nested(501, "1"), "depth-limit")],
        );
    });
}

#[test]
fn the_digits_of_a_number() {
    let terms = terms(json!({"multipleOf": 7, "minimum": 0.5}));
    expect(
        &terms,
        &[
            (&"7".repeat(4000), "valid"),
            ("7e3900", "valid"),
            ("7e4001", "number-size"),
            (&format!("[{}]", "7".repeat(4001)), "number-size"),
        ],
    );
    assert!(!is_past_limit(parse(r#"{"maximum": 1e3900}"#), NO_HURRY));
    assert!(is_past_limit(parse(r#"{"multipleOf": 1e-999999999}"#), NO_HURRY));
}

#[test]
fn the_depth_of_a_schema() {
    on_small_stack(|| {
        let schema =
            |depth| (1..depth).fold(json!({"type": "integer"}), |inner, _| json!({"not": inner}));
        expect(&terms(schema(128)), &[("true", "valid"), ("1", "not")]);
        assert!(is_past_limit(schema(129), NO_HURRY));
    });
}

#[test]
fn the_time_of_judging_and_of_compiling() {
    let schema = json!({"items": {"type": "integer"}});
    let answer = json!(vec![1; 200_000]).to_string();
    expect(&terms(schema.clone()), &[(&answer, "valid")]);
    assert_eq!(
        judged(&within(Duration::from_micros(100), terms(schema)), &answer).verdict,
        Verdict::PastLimit(Limit::Time)
    );
    let wide = || json!({"properties": (0..5000).map(|key| (key.to_string(), json!({}))).collect::<Map<_, _>>()});
    assert!(is_past_limit(wide(), Duration::from_micros(100)) && !is_past_limit(wide(), NO_HURRY));
}

#[test]
fn a_rules_time_is_not_judging_time() {
    let slow = Native::new(Stage::Check, |_| {
        std::thread::sleep(Duration::from_millis(1100));
        Ok(Vec::new())
    });
    expect(&within(Limits::default().time, with_rules(json!({}), [slow])), &[("[1,]", "[1]")]);
}

#[test]
fn a_recursive_union_with_one_bad_leaf() {
    on_small_stack(|| {
        // Nothing but the leaf tells these branches apart.
        let branch = |kind| json!({"type": "object", "properties": {"next": {"$ref": "#"}, "leaf": {"type": kind}}});
        let terms = terms(json!({"anyOf": [branch("integer"), branch("null"), branch("boolean")]}));
        let answer =
            |leaf| format!("{}{{\"leaf\":{leaf}}}{}", "{\"next\":".repeat(40), "}".repeat(40));
        expect(
            &terms,
            &[
                (&answer("[]"), &format!("type{}/leaf", "/next".repeat(40))),
                (&answer("\"1\""), &answer("1")),
            ],
        );
    });
}

#[test]
fn definitions_that_double() {
    on_small_stack(|| {
        for keyword in ["allOf", "anyOf"] {
            let schema = chain(
                40,
                |next| json!({keyword: [next, next]}),
                json!({"properties": {"a": {"type": "null"}}}),
            );
            expect(&terms(schema), &[(r#"{"a":1}"#, "type/a"), (r#"{"a":null}"#, "valid")]);
        }
    });
}

#[test]
fn definitions_that_double_across_resources() {
    on_small_stack(|| {
        let resource = |name: &str, level: usize| {
            let next =
                ["a", "b"].map(|name| json!({"$ref": format!("{name}{}#/$defs/x", level + 1)}));
            let inner = if level < 40 { json!({"allOf": next}) } else { json!({"type": "null"}) };
            (
                format!("{name}{level}"),
                json!({"$id": format!("{name}{level}"), "$defs": {"x": inner}}),
            )
        };
        let definitions: Map<_, _> =
            (0..=40).flat_map(|level| [resource("a", level), resource("b", level)]).collect();
        let schema =
            json!({"$id": "https://example.com/", "$ref": "a0#/$defs/x", "$defs": definitions});
        let compiled = Schema::compile(
            schema,
            SchemaOptions { compile_time: Duration::from_millis(200), ..SchemaOptions::default() },
        );
        assert!(matches!(compiled, Ok(_) | Err(SchemaError::PastLimit(_))));
    });
}

#[test]
fn a_long_recursive_chain_of_references() {
    on_small_stack(|| {
        let last = json!({"type": ["array", "integer"], "items": {"$ref": "#"}});
        let mut terms = terms(chain(100, |next| next, last));
        terms.limits.depth = 120;
        expect(
            &terms,
            &[
                (&nested(120, "1"), "valid"),
                (&nested(120, "true"), &format!("type{}", "/0".repeat(120))),
            ],
        );
    });
}

#[test]
fn references_that_never_reach_a_value() {
    on_small_stack(|| {
        let aliases = |count| chain(count, |next| next, json!({"type": "integer"}));
        expect(&terms(aliases(2000)), &[("1", "valid"), ("true", "type")]);
        assert!(is_past_limit(aliases(2001), NO_HURRY));
        let circle = json!({"anyOf": [{"allOf": [{"$ref": "#"}]}, {"type": "null"}], "properties": {"a": {"type": "integer"}}});
        expect(&terms(circle), &[(r#"{"a":true}"#, "type/a")]);
    });
}

#[test]
fn very_many_failing_items() {
    let count = Native::new(Stage::Repair, |call| Err(call.violations.len().to_string()));
    let (schema, answer) =
        (json!({"items": {"type": "null"}}), json!(vec![true; 500_000]).to_string());
    assert_eq!(judged(&terms(schema.clone()), &answer).violations.len(), 20);
    let answer = json!(vec![true; 10_001]).to_string();
    assert!(
        judged(&with_rules(schema, [count]), &answer).violations[0].message.ends_with(": 10000")
    );
}

#[test]
fn very_many_failing_items_under_a_huge_key() {
    let terms =
        with_rules(json!({"additionalProperties": {"items": {"type": "integer"}}}), [enum_case()]);
    let answer = |item: Value| json!({"k".repeat(1 << 20): vec![item; 30]}).to_string();
    let violations = judged(&terms, &answer(json!(null))).violations;
    assert!(
        violations.len() < 20 && violations.iter().all(|violation| violation.path.len() == 1024)
    );
    assert!(
        judged(&terms, &answer(json!("1"))).changes.iter().all(|change| change.path.len() == 1024)
    );
}

#[test]
fn a_pattern_that_backtracks() {
    let (pattern, text) = (r"^(?:(a+)+\1)+$", format!("{}!", "a".repeat(60)));
    let many = json!(vec![&text; 2000]).to_string();
    for schema in
        [json!({"items": {"pattern": pattern}}), json!({"items": {"not": {"pattern": pattern}}})]
    {
        let mut terms = terms(schema);
        assert_eq!(judged(&terms, &many).verdict, Verdict::PastLimit(Limit::Pattern));
        // With little time, the long match is not begun.
        terms.limits.time = std::time::Duration::from_millis(40);
        assert_eq!(judged(&terms, &many).verdict, Verdict::PastLimit(Limit::Time));
    }
    let keyed = json!({"patternProperties": {pattern: {"type": "null"}}});
    for schema in [json!({"not": keyed}), keyed] {
        assert!(!compile(schema.clone()).is_interruptible());
        assert_eq!(
            summary(&judged(&terms(schema), &json!({&text: 1}).to_string())),
            "pattern-limit"
        );
    }
}

#[test]
fn a_long_enum_of_any_values_is_looked_up() {
    let members: Vec<_> = (0..20_000).map(|n| json!(f64::from(n) + 0.5)).collect();
    let terms = terms(json!({"items": {"enum": members}}));
    let mut answer = vec!["199995e-1"; 20_000];
    expect(&terms, &[(&format!("[{}]", answer.join(",")), "valid")]);
    answer[7] = "20000.5";
    let violations = judged(&terms, &format!("[{}]", answer.join(","))).violations;
    assert_eq!((&*violations[0].path, &*violations[0].code), ("/7", "enum"));
}

#[test]
fn ordinary_patterns_pass_long_strings() {
    let text = |length| json!(format!("a1{}", "b".repeat(length))).to_string();
    for pattern in [r"^[a-z0-9]+$", r"^(?=.*\d)(?!\s).+$"] {
        expect(&terms(json!({"pattern": pattern})), &[(&text(1 << 20), "valid")]);
    }
    // This one backtracks at each letter.
    expect(
        &terms(json!({"pattern": r"^(?:(?!foo).)*$"})),
        &[(&text(8000), "valid"), (&text(40_000), "pattern-limit")],
    );
    assert!(compile(json!({"pattern": r"^[a-z0-9]+$"})).is_interruptible());
}

#[test]
fn a_pattern_whose_matching_is_slow_on_a_long_string() {
    let text: String = (0..4_000_000_u64)
        .map(|index| if (index * index / 7).count_ones() % 2 == 0 { 'a' } else { 'b' })
        .collect();
    for pattern in ["a[ab]{900}c", "(?=[ab]*c)a"] {
        let verdict = judged(
            &within(Duration::from_millis(300), terms(json!({"pattern": pattern}))),
            &format!("\"{text}\""),
        )
        .verdict;
        assert!(matches!(verdict, Verdict::PastLimit(_) | Verdict::Rejected), "{verdict:?}");
    }
}

#[test]
fn unique_long_integers() {
    let items: Vec<_> = (0..10_000).map(|index| format!("1{index:020}")).collect();
    let terms = terms(json!({"uniqueItems": true}));
    expect(
        &terms,
        &[
            (&format!("[{}]", items.join(",")), "valid"),
            (&format!("[{},1e20]", items.join(",")), "uniqueItems"),
        ],
    );
}

#[test]
fn large_patterns() {
    let schema = |count: usize| {
        let property = |index: usize| {
            (index.to_string(), json!({"pattern": format!(r"^[\p{{L}} ]{{1,{}}}$", 100 + index)}))
        };
        json!({"properties": (0..count).map(property).collect::<Map<_, _>>()})
    };
    expect(&terms(schema(1)), &[(r#"{"0": "Zoë"}"#, "valid"), (r#"{"0": "R2"}"#, "pattern/0")]);
    // No other schema has had this pattern compiled.
    let fresh = json!({"pattern": r"^[\p{L} ]{1,99}$"});
    assert!(is_past_limit(fresh, Duration::from_millis(2)));
    assert!(is_past_limit(schema(100), NO_HURRY));
}

#[test]
fn reading_takes_linear_time() {
    let terms = terms(json!({"type": "object", "required": ["a"]}));
    for piece in [
        "{x",
        "[1 ",
        "{\"a\":1}",
        "{\"b\":1} ",
        "{a:",
        "<",
        "}",
        "</think>",
        "{\"</think>\" ",
        "{\"x\" y} :",
        "[] ",
        "' ",
    ] {
        let verdict = judged(&terms, &format!("{{\"a\":1}} {}", piece.repeat(30_000))).verdict;
        assert_ne!(verdict, Verdict::Valid);
    }
}
