//! Seeded properties of the reader and of live streams.

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use shapegate_answer::{Finish, Stage, Terms, Verdict};

use crate::kit::{
    Native, agrees_with_judge, delivered, enum_case, judged, judged_at, parse, terms, with_rules,
};

fn seeded() -> Config {
    Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(20_261_231),
        failure_persistence: None,
        ..Config::default()
    }
}

const PIECES: [&str; 36] = [
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    "\"",
    "'",
    "“",
    "”",
    "\\",
    "\\u",
    "d83d",
    "\n",
    " ",
    "//",
    "/*",
    "*/",
    "```",
    "<think>",
    "</think>",
    "a",
    "\"a\":",
    "{\"a\":",
    "\"list\":[",
    "1",
    ".",
    "e",
    "-",
    "true",
    "None",
    "，",
    "｛",
    "物",
    "😀",
    "result",
];

/// Text full of what means something to the reader.
fn noise(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(&PIECES[..]), 0..most).prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let number =
        "-?(0|[1-9][0-9]{0,25})(\\.[0-9]{1,6})?(e[+-][0-9]{1,2})?".prop_map(|text| parse(&text));
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        number,
        noise(5).prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        let members =
            prop::collection::vec((prop_oneof!["[a-c]{1,3}", noise(3)], inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            members.prop_map(Value::from_iter)
        ]
    })
}

fn answer() -> impl Strategy<Value = Value> {
    (value(), value()).prop_map(|(a, b)| json!({"a": a, "b": b}))
}

/// `value` without fillers, and without line breaks that read as LaTeX or a path.
fn undoubted(value: Value) -> Value {
    match value {
        Value::String(text) => format!("v{}", text.replace('\n', "\n ")).into(),
        Value::Number(number) if matches!(number.as_f64(), Some(0.0 | -1.0 | 999.0 | 9999.0)) => {
            json!(7)
        }
        Value::Array(items) => items.into_iter().map(undoubted).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, it)| (key, undoubted(it))).collect()
        }
        other => other,
    }
}

fn object() -> Terms {
    terms(json!({"type": "object", "required": ["a"]}))
}

/// Writes values with the kinds of damage that the reader claims to mend.
struct Sloppy(std::iter::Cycle<std::vec::IntoIter<usize>>);

impl Sloppy {
    fn pick<'a>(&mut self, ways: &[&'a str]) -> &'a str {
        ways[self.0.next().unwrap() % ways.len()]
    }

    fn string(&mut self, text: &str) -> String {
        let quoted = Value::from(text).to_string();
        let inner = &quoted[1..quoted.len() - 1];
        match self.pick(&["plain", "single", "curly", "raw"]) {
            "single" => format!("'{}'", inner.replace('\'', "\\'")),
            "curly" if !text.contains(['“', '”']) => format!("“{inner}”"),
            "raw" if !text.contains(['\\', ',', '，']) => quoted.replace("\\n", "\n"),
            _ => quoted,
        }
    }

    fn members(&mut self, members: Vec<String>, is_object: bool) -> String {
        // Next to a list a comment may stand for items.
        let may_comment = is_object && !members.iter().any(|it| it.ends_with([']', '}']));
        let comment = |text| if may_comment && !members.is_empty() { text } else { "" };
        let mut text = self.pick(&["", "\n", comment(" /* note */ "), "\u{a0}"]).to_owned();
        for (index, member) in members.iter().enumerate() {
            let is_last = index + 1 == members.len();
            let is_quoted_next =
                members.get(index + 1).is_some_and(|next| !next.starts_with(char::is_alphabetic));
            let separators: &[&str] = if is_last {
                &["", ",", comment(" // note\n")]
            } else if !is_object && member.ends_with(char::is_numeric) {
                // A comma between digits may be a part of a number.
                &[", ", "\n"]
            } else if is_quoted_next && !is_object && member.ends_with(['"', '\'', '”']) {
                // In a list, two strings without a comma may be one.
                &[",", "，"]
            } else if is_quoted_next {
                &[",", "\n", "，"]
            } else {
                &[", "]
            };
            text = text + member + self.pick(separators);
        }
        text
    }

    fn write(&mut self, value: &Value) -> String {
        match value {
            Value::Null => self.pick(&["null", "None"]).into(),
            Value::Bool(true) => self.pick(&["true", "True"]).into(),
            Value::Bool(false) => self.pick(&["false", "False"]).into(),
            Value::Number(number) => match number.as_str().strip_prefix("0.") {
                Some(fraction) => [self.pick(&["0.", "."]), fraction].concat(),
                None => number.to_string(),
            },
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                let items = items.iter().map(|item| self.write(item)).collect();
                format!("[{}]", self.members(items, false))
            }
            Value::Object(members) => {
                let mut member = |(key, value): (&String, &Value)| {
                    let is_bare = !key.is_empty()
                        && key.chars().all(char::is_alphabetic)
                        && self.pick(&["", "bare"]) == "bare";
                    let key = if is_bare { key.clone() } else { self.string(key) };
                    [key, self.pick(&[":", ": ", "："]).into(), self.write(value)].concat()
                };
                let members = members.iter().map(&mut member).collect();
                format!("{{{}}}", self.members(members, true))
            }
        }
    }
}

fn damaged(answer: impl Strategy<Value = Value>) -> impl Strategy<Value = (Value, String)> {
    (answer, prop::collection::vec(0..12_usize, 1..40)).prop_map(|(answer, choices)| {
        let mut sloppy = Sloppy(choices.into_iter().cycle());
        let before =
            sloppy.pick(&["", "```json\n", "Here [as asked]:\n", "<think>{\"a\": 0}</think>"]);
        let text =
            [before, &sloppy.write(&answer), sloppy.pick(&["", "\n```", "\nThat's all."])].concat();
        (answer, text)
    })
}

/// Answers to [`cards`] that are good, can be mended, or cannot.
fn card_answers() -> impl Strategy<Value = Value> {
    let key = select(&["n", "n", "n", "N", "tone", "Tone", "tag", "list", "x"][..]);
    let leaf = select(vec![
        json!(1),
        json!("2"),
        json!("warm"),
        json!("Warm"),
        json!(null),
        json!([]),
        json!("[{\"n\":3}]"),
    ]);
    let good = prop_oneof![
        Just(("n", json!(1.5))),
        Just(("N", json!("7"))),
        Just(("tone", json!("WARM"))),
        Just(("tag", json!(4)))
    ];
    let card = prop::collection::vec(prop_oneof![4 => good, 1 => (key, leaf)], 0..3)
        .prop_map(Value::from_iter);
    let list = prop_oneof![4 => prop::collection::vec(card.clone(), 0..5).prop_map(Value::from), 1 => card];
    (list, 0..8).prop_map(|(list, wrap)| {
        if wrap == 0 { json!({"result": {"list": list}}) } else { json!({"list": list}) }
    })
}

fn cards(closed: bool) -> Terms {
    let properties = json!({"n": {"type": "number"}, "tone": {"enum": ["warm", null]}, "tag": {"type": "string"}, "list": {"$ref": "#/$defs/list"}});
    let card = json!({"type": "object", "properties": properties, "additionalProperties": !closed, "required": if closed { vec![] } else { vec!["n"] }});
    let list = json!({"type": "array", "maxItems": 3, "items": card});
    with_rules(
        json!({"properties": {"list": {"$ref": "#/$defs/list"}}, "required": ["list"], "$defs": {"list": list}}),
        [enum_case()],
    )
}

fn pieces<'a>(text: &'a str, cuts: &[Index]) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut ends: Vec<_> = cuts
        .iter()
        .map(|cut| text.floor_char_boundary(cut.index(text.len() + 1)))
        .chain([0, text.len()])
        .collect();
    ends.sort_unstable();
    (1..ends.len()).map(move |index| &text[ends[index - 1]..ends[index]])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn valid_json_comes_through_unchanged(value in value()) {
        for text in [value.to_string(), format!("{value:#}\n")] {
            prop_assert_eq!(judged(&terms(json!({})), &text).verdict, Verdict::Valid);
        }
    }

    #[test]
    fn mended_damage_gives_the_original_back((answer, text) in damaged(answer().prop_map(undoubted))) {
        prop_assert_eq!(delivered(&judged(&object(), &text), &text).map(|text| parse(&text)), Some(answer));
    }

    #[test]
    fn a_cut_answer_gives_no_value(answer in answer(), cut: Index) {
        let text = answer.to_string();
        let text = &text[..text.floor_char_boundary(cut.index(text.len()))];
        for finish in [Finish::Length, Finish::Interrupted] {
            prop_assert_eq!(judged_at(&object(), text, finish).verdict, Verdict::Rejected);
        }
        // After a natural stop, the root's brace alone may be missing.
        if let Some(completed) = delivered(&judged(&object(), text), text) {
            prop_assert_eq!(completed, format!("{text}}}"));
        }
    }

    #[test]
    fn any_text_is_judged_and_only_json_is_valid(text in noise(40), cuts: Vec<Index>) {
        for terms in [object(), terms(json!({})), cards(true)] {
            if let Some(answer) = delivered(&judged(&terms, &text), &text) {
                prop_assert!(terms.schema.is_met_by(&parse(&answer)));
            }
            agrees_with_judge(&terms, &text, Finish::Stop, pieces(&text, &cuts));
        }
    }

    #[test]
    fn a_stream_gives_the_judged_answer_however_it_is_cut(
        (_, text) in damaged(card_answers()), cuts: Vec<Index>, closed: bool, drop_unknown: bool,
    ) {
        let terms = Terms { drop_unknown, ..cards(closed) };
        let is_good = delivered(&judged(&terms, &text), &text).is_some();
        prop_assert_eq!(agrees_with_judge(&terms, &text, Finish::Stop, pieces(&text, &cuts)), is_good);
    }
}

/// Plain JSON, spelt in every way that is allowed, and with keys that may repeat.
fn plain_json() -> impl Strategy<Value = String> {
    let leaf = select(
        &[
            "null",
            "true",
            "0",
            "-0",
            "1",
            "1.0",
            "2.50",
            "1E2",
            "0.3",
            "18446744073709551616",
            r#""a""#,
            r#""\u0061""#,
            r#""é\/\n""#,
            r#""\\u""#,
            r#""\ud83d\ude00""#,
            r#""\ud83d""#,
            r#""</think>""#,
            r#""object""#,
        ][..],
    );
    let container = |inner: BoxedStrategy<String>| {
        let key = select(&["a", "b", "c", r"\u0061", "type", "properties"][..]);
        let member = (key, inner.clone()).prop_map(|(key, value)| format!("\"{key}\" :{value}"));
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(|all| format!("[{} ]", all.join(","))),
            prop::collection::vec(member, 0..4).prop_map(|all| format!("\n{{{}}}", all.join(", ")))
        ]
    };
    container(leaf.prop_map(String::from).prop_recursive(2, 8, 3, container).boxed())
}

proptest! {
    #![proptest_config(Config { cases: 1000, ..seeded() })]

    /// An answer that may have been interrupted is always read into a tree.
    #[test]
    fn plain_json_is_judged_as_its_tree_is(
        text in plain_json(),
        inner in select(vec![
            json!({}),
            json!({"type": ["integer", "string", "array"], "maxLength": 1, "maximum": 1}),
            json!({"enum": ["a", 1, null, [], {"a": 1}]}),
            json!({"multipleOf": 0.1, "uniqueItems": true, "maxProperties": 1, "pattern": "^[aé]"}),
            json!({"anyOf": [{"$ref": "#"}, {"type": "number"}], "unevaluatedProperties": false}),
        ]),
    ) {
        let schema = json!({"properties": {"a": inner, "b": inner}, "items": inner, "uniqueItems": true});
        let quoting = Native::new(Stage::Check, |call| {
            assert_eq!(*call.answer.text(), call.answer.to_string());
            Err(call.answer.text().clone())
        });
        for terms in [terms(schema.clone()), with_rules(schema, [quoting])] {
            let [flat, tree] = [Finish::Stop, Finish::Interrupted].map(|at| judged_at(&terms, &text, at));
            if tree.violations.iter().all(|violation| violation.code != "truncated") {
                prop_assert_eq!((flat.verdict, flat.violations), (tree.verdict, tree.violations));
            }
        }
    }
}
