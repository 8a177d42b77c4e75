//! JSON that reads well and meets its schema, but was meant otherwise.

use serde_json::{Value, json};
use shapegate_answer::{Finish, Live, Terms};

use crate::kit::{agrees_with_judge, context, expect, judged, parse, terms, wait};

fn text_and_count() -> Terms {
    terms(json!({"properties": {"text": {}, "count": {"type": "integer"}}}))
}

/// Judges `value` as it stands, in a fence, and beside a value that needs aligning.
#[track_caller]
fn expect_value(value: &str, as_it_stands: &str, when_mended: Option<&str>) {
    let text = format!(r#"{{"text":{value},"count":2}}"#);
    let compact = parse(&text).to_string();
    let mended = when_mended.unwrap_or(&compact);
    let (fenced, unaligned) = (format!("```json\n{text}\n```"), text.replace(":2}", r#":"2"}"#));
    expect(&text_and_count(), &[(&text, as_it_stands), (&fenced, mended), (&unaligned, mended)]);
}

#[test]
fn a_sure_slip_of_an_escape_is_never_delivered() {
    for text in [
        r"\frac{a}{b}",
        r"so \binom{4}{2}",
        r"5\times5",
        r"Let\n\theta be",
        r"$$\n\text{kg}\n$$",
        r"$x\to 0$",
        r"p \neq q",
        r"A \rightarrow B",
        r"Z\u0000fcrich",
        r"it\u0019s",
        r"d\u000e9j\u000e0",
        r"said \u001cno\u001d",
        r"it\u00002019s",
        r"$$f = c\nu$$",
        r"$$ \rho g h $$",
        r"\\(p \ne 1\\)",
        r"\\left[ y \right]",
        r"\textsl{a}",
        r"in \ref{eq:2}",
        r"$p \trianglelefteq q$",
        r"\b(a|b)\b",
        r"\b\\w+",
    ] {
        expect_value(&format!("\"{text}\""), "syntax", Some("syntax"));
    }
}

#[test]
fn a_bare_none_may_be_a_member_of_an_enum() {
    let risk = terms(json!({"properties": {"risk": {"enum": ["None", "Low"]}, "note": {}}}));
    let cases = [
        (r#"{"risk": None}"#, "ambiguous/risk"),
        (r#"{"risk": null, "note": 1}"#, r#"{"note":1}"#),
        (r#"{"risk": "None", "note": None}"#, r#"{"risk":"None","note":null}"#),
    ];
    expect(&risk, &cases);
}

#[test]
fn an_answer_that_is_one_string_is_searched_too() {
    let cases = [("```json\n\"C:\\new\"\n```", "syntax"), (r#""\frac{1}{2}""#, "syntax")];
    expect(&terms(json!({"type": "string"})), &cases);
}

#[test]
fn a_doubtful_escape_is_refused_however_the_answer_is_mended() {
    for text in [
        r"end\b",
        r"a\u001eb",
        r"E:\f2",
        r"e:\news",
        r"so\n\tan(a)",
        r"a \not= b",
        r"a\ne b",
        r"\neg q",
        r"Old Files\notes.md",
        r"src\tests",
        r"\\host\news",
    ] {
        expect_value(&format!("\"{text}\""), "valid", Some("syntax"));
    }
}

#[test]
fn lines_and_columns_pass() {
    for text in [
        r"id\tname\tcity\n1\tann\trome",
        r"x\ty",
        r"\tbreak",
        r"if a {\n\to = 1\n}",
        r"django\nrequests==2.0",
        r"Q:\nwhy?\nA:\nbecause",
        r"Caro Luca,\ne poi",
        r"d) x\ne) y",
        r"cd $A\nls $(pwd)",
        r"Bo\nbo@example.com",
        r"Rome\nwww.example.it",
        r"\\frac{1}{2} \\times 3",
        r"a\u0000b",
        r"x\u0000about\u0000date",
        r"\u001b[1mok\u001b[m\u000fdone\u0007",
        r"l\bls\bs _\bf",
        r"one\n\f\ntwo\fThree",
        r"n=$2\ni=$#",
        r"3$\ne.g. 4$",
        r"cost ($)\tweight ($)",
        r"k = 2\ni = 0\nu = 1",
        r"p {\n\text{\n}\n\tbody{margin:0}\n}\nh1{x}",
        r"\tvalues{1, 2}",
        r"# Options:\n# \tname\n#\top\tthe action",
        r"\tadd\t$A,$B\n\tret",
        r"AS $$\n\tselect 1\n$$",
        r"\\begin{align}\nu = 0\n\\end{align}",
        r"cut -d ',' -f 1 | tr ':' ';'",
        r"log(f'{n}:', 'done')",
        r"# it's\nx = b'a', 'b'",
    ] {
        expect_value(&format!("\"{text}\""), "valid", None);
    }
}

#[test]
fn the_feedback_on_an_escape_names_a_way_to_write_each_reading() {
    let judgement = judged(&text_and_count(), r#"{"text":"2\times"}"#);
    let message = &judgement.violations[0].message;
    assert!(message.contains(r"\\t for a backslash") && message.contains(r"\u0009 for a tab"));
    expect_value(r#""2\\times""#, "valid", None);
    expect_value(r#""2\u0009imes""#, "valid", None);
}

#[test]
fn a_list_shows_a_comma_within_a_number() {
    for list in [r#"["Tee", 3,50]"#, r#"[["Rent", 120,500]]"#, "[\n 4,99\n]", "[310,250.75]"] {
        expect_value(list, "valid", Some("syntax"));
    }
    for list in ["[\n1,2,3,\n4,5,6\n]", "[\n[1,2],\n[3,4]\n]", r#"["a",1,2]"#, "[[1,2], [3,4]]"] {
        expect_value(list, "valid", None);
    }
}

#[test]
fn a_quoted_ellipsis_stands_for_values() {
    for value in [r#"["a", "..."]"#, r#"["a","… 12 more"]"#, r#"{"a":1,"...":"..."}"#] {
        expect_value(value, "valid", Some("placeholder"));
    }
    expect_value(r#"["so","...and then",{"pause":"..."}]"#, "valid", None);
}

#[test]
fn a_comment_in_a_map_stands_for_members() {
    let map = terms(json!({"additionalProperties": {"type": "integer"}}));
    expect(&map, &[("{\"a\": 1,\n// b to y\n\"z\": 2}", "placeholder")]);
    expect(
        &text_and_count(),
        &[
            (r#"{"text": 1, /* usw */}"#, "placeholder"),
            ("{\"text\": 1, // one\n\"count\": 2}", r#"{"text":1,"count":2}"#),
        ],
    );
}

#[test]
fn a_dot_that_groups_thousands_makes_no_integer() {
    let optional = json!({"anyOf": [{"type": "integer"}, {"type": "null"}]});
    let terms =
        terms(json!({"properties": {"all": {"items": optional}, "size": {"type": "number"}}}));
    expect(
        &terms,
        &[
            (r#"{"all":[7, 45.000]}"#, "ambiguous/all/1"),
            (r#"{"all":[45.0, 0.000, 1234.000],"size":45.000}"#, "valid"),
        ],
    );
    let (mut live, mut out) = (Live::new(terms, true), String::new());
    assert!(wait(live.push(r#"{"all":[7, 45.000, "#, &context(), &mut out)).is_err());
    assert_eq!(out, r#"{"all":[7"#);
}

fn order() -> Value {
    let line = json!({"type": "object", "properties": {"unit_price": {"type": "number"}}});
    let lines = json!({"anyOf": [{"type": "array", "items": line}, {"type": "null"}]});
    json!({"title": "Order", "type": "object", "properties": {"title": {}, "dry_run": {}, "lines": lines}})
}

#[test]
fn a_value_is_not_left_under_an_undeclared_key() {
    let cases = [
        (r#"{"title":"a","dryRun":true}"#, r#"{"title":"a","dry_run":true}"#),
        (r#"{"lines":[{},{"UnitPrice":"2"}]}"#, r#"{"lines":[{},{"unit_price":2}]}"#),
        (r#"{"Order":{"dryRun":true}}"#, r#"{"dry_run":true}"#),
        (r#"{"data":"{\"title\":1}"}"#, r#"{"title":1}"#),
        (r#"{"dryRun":true,"DryRun":false}"#, "ambiguous/dryRun"),
        (r#"{"purchase":{"title":"a"}}"#, "ambiguous/purchase"),
        (r#"{"title":"Order","properties":{"title":"a"}}"#, "ambiguous/properties"),
        (r#"{"lines":[],"note":"x","parent":{"title":"b"}}"#, "valid"),
        (r#"{"dry_run":true,"dryRun":true}"#, "valid"),
        (r#"{" title ":"a","dry\\_run:":true}"#, r#"{"title":"a","dry_run":true}"#),
        (r#"{"title":"a","\"dry_run\"":true}"#, r#"{"title":"a","dry_run":true}"#),
        (r#"{"title'":"a","Lines":"two"}"#, "valid"),
        (r#"{"title":"a","data":{"title":"b"}}"#, "valid"),
        (r#"{"title":"ok","data":{"title":"b","lines":[]}}"#, "ambiguous/data"),
        (r#"{"output":{"order":{"title":"a"}}}"#, "ambiguous/output"),
        (r#"{"lines":[{"line":{"unit_price":2}}]}"#, "ambiguous/lines/0/line"),
        (r#"{"lines":[{"unit_price":1,"old":{"unit_price":2}},{"a":{"b":1}}]}"#, "valid"),
        ("```json\n{\"error\":\"unreadable\"}\n```", "no-json"),
    ];
    let terms = terms(order());
    expect(&terms, &cases);
    for (text, expected) in cases {
        let is_good = expected == "valid" || expected.starts_with('{');
        let pieces = text.split_inclusive(|_| true);
        assert_eq!(agrees_with_judge(&terms, text, Finish::Stop, pieces), is_good, "{text}");
    }
}

#[test]
fn a_call_is_not_taken_for_its_arguments() {
    expect(
        &terms(json!({"title": "Pet", "properties": {"name": {}, "age": {}}})),
        &[
            (r#"{"name":"add_pet","arguments":"{\"name\":\"Rex\"}"}"#, "ambiguous/arguments"),
            (r#"{"name":"Pet","input":{"age":2}}"#, "ambiguous/input"),
            (r#"{"name":"Rex","parameters":{"name":"x"}}"#, "valid"),
            (r#"{"name":"rex","args":{"loud":true}}"#, "valid"),
        ],
    );
}

#[test]
fn further_keys_that_the_schema_speaks_of_are_respelled_only_with_one_that_fails() {
    let mut schema = order();
    schema["additionalProperties"] = true.into();
    schema["required"] = json!(["title"]);
    expect(
        &terms(schema),
        &[
            (r#"{"title":1,"dryRun":true,"data":{"title":2}}"#, "valid"),
            (r#"{"Title":1,"dryRun":true}"#, r#"{"title":1,"dry_run":true}"#),
        ],
    );
}
