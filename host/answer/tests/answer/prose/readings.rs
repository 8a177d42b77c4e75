//! Comments, quotes, commas and backslashes that give a mended answer a second reading.

use super::*;

#[test]
fn a_comment_may_stand_for_values() {
    let in_list = ["[1, // moja\n2]", "[/* 一 */ 1]", "[1\n# x\n]", "[ // x\n]"];
    for list in in_list {
        expect_all(&object(), list, "placeholder/tags", &[r#"{"approve":true,"tags":@}"#]);
    }
    let in_object = ["{\"x\": 1,\n// na kadhalika\n}", "{ /* x */ }", "{\"x\": 1 // made up\n}"];
    for members in in_object {
        expect_all(&object(), members, "placeholder/tags", &[r#"{"approve":true,"tags":@}"#]);
    }
    expect_all(&terms(json!({"type": "array"})), "[1]", "disclaimed", &["@\n// na kadhalika"]);
    let text = "{\"tags\": [{\n// The size\n\"x\": 1, // in metres\n}]}";
    expect(&object(), &[(text, r#"{"tags":[{"x":1}]}"#)]);
}

#[test]
fn mismatched_quotes_do_not_merge_values() {
    let list = terms(json!({"type": "array"}));
    expect_all(&list, "", "syntax", &["[‘Paris', ‘Rome’]", "['Paris’, ‘Rome']", "['a\", \"b']"]);
    let texts = [r#"{'name': 'Ann", "city": "Rome', 'age': 3}"#, r#"{name: 'Ann", city: "Rome'}"#];
    expect_all(&object(), "", "syntax/name", &texts);
    expect(&list, &[(r#"['say "a", "b"', '5", long']"#, r#"["say \"a\", \"b\"","5\", long"]"#)]);
}

#[test]
fn a_comment_may_change_a_number() {
    let text = ["{\"name\":1.5@\n}"];
    for scale in [" // million", " /* 万 */", ", // in thousands", " # Mio."] {
        expect_all(&object(), scale, "placeholder", &text);
    }
    for arithmetic in
        ["//3", " // (2 + 1)", " /* ×1000 */", " // len(a)", " // a.size", " // n * 2"]
    {
        expect_all(&object(), arithmetic, "syntax", &text);
    }
    expect(&object(), &[("{\"name\":1.5 // metres\n}", r#"{"name":1.5}"#)]);
}

#[test]
fn commas_that_may_group_thousands_are_not_mended() {
    let list = terms(json!({"type": "array"}));
    let texts =
        ["```json\n[1,250, 2,500]\n```", "[1，250]", "Here: [7, 1,250.5]", "[1,250\n2,500]"];
    expect_all(&list, "", "syntax", &texts);
    let amounts = ["[1,250]", "[-12,500.5]", "[1,234,567]", "[1,250,2,500]", "[1,299.99,49.99]"];
    for numbers in amounts.into_iter().chain(["[1,000,000]", "[1,5, 2,5]", "[1.299,99]"]) {
        expect_all(&list, numbers, "syntax", &["```json\n@\n```"]);
    }
    let pairs = ["[3,4]", "[1,2]", "[12,5]", "[640,480]", "[0,255]", "[0.5,1.5]", "[[1,2],[3,4]]"];
    let longer = ["[1,2,300]", "[100,200,300]", "[50,100,150]", r#"[{"box":[100,200,300,400]}]"#];
    for numbers in pairs.into_iter().chain(longer) {
        expect_all(&list, numbers, "@", &["```json\n@\n```"]);
    }
    expect(&list, &[("[1,250, 2,500]", "valid"), ("[1， 250]", "[1,250]"), ("[1，25]", "[1,25]")]);
}

#[test]
fn a_string_with_a_second_reading_is_not_mended() {
    let list = terms(json!({"type": "array"}));
    let slips = [r#"["Paris', 'Rome"]"#, r#"["Paris”, “Rome"]"#, r#"[{"a":"x', 'b': 'y"}]"#];
    for slip in slips {
        expect_all(&list, slip, "syntax", &["```json\n@\n```", "Here: @"]);
        expect(&list, &[(slip, "valid")]);
    }
    let sound = r#"["f('a', 'b')","the dogs', cats' and Ann's","“a”, “b”","the boys',","\\frac"]"#;
    expect_all(&list, sound, "@", &["```json\n@\n```"]);
}

#[test]
fn a_backslash_may_be_meant_as_it_stands() {
    let list = terms(json!({"type": "array"}));
    let slips =
        [r#"["x \to y"]"#, r#"["$a \nprec b$"]"#, r#"["in C:\new"]"#, r#"["src\notes.txt"]"#];
    for slip in slips {
        expect_all(&list, slip, "syntax", &["```json\n@\n```"]);
        expect(&list, &[(slip, "valid")]);
    }
    expect_all(&list, "[\"import os\nprint('a\\nb')\"]", "syntax", &["@"]);
    let sound = r#"["one\ntwo","if x:\n\t\treturn","a\r\nb","$5\nor $6","C:\\new"]"#;
    expect_all(&list, sound, "@", &["```json\n@\n```"]);
}

#[test]
fn a_string_that_may_go_on_is_not_ended() {
    for start in ["print(", "<a href=", "if x == ", "print(f", "他说", ""] {
        expect_all(&object(), start, "truncated", &[r#"{"name":"@""#]);
    }
    let list = terms(json!({"type": "array"}));
    expect_all(&list, "", "syntax", &["['the long'\n'est']", "[\"the long \"\n\"sentence\"]"]);
}

#[test]
fn aligning_makes_no_items_up() {
    let list = json!({"type": "array", "items": {"properties": {"name": {"type": "string"}}}});
    let terms = terms(json!({"properties": {"tags": list}}));
    let values = [r#""[12,500, 13,250]""#, r#""[2,5, 3,75]""#, r#"{"name":null}"#];
    for value in values {
        expect_all(&terms, value, "type/tags", &[r#"{"tags":@}"#]);
    }
}

#[test]
fn any_separator_may_stand_between_mismatched_quotes() {
    let list = terms(json!({"type": "array"}));
    for slip in [r#"["a” and “b"]"#, r#"["a' | 'b"]"#, r#"["a」「b"]"#, r#"["a’・‘b"]"#]
    {
        expect_all(&list, slip, "syntax", &["```json\n@\n```"]);
    }
    let sound = r#"["“a”、“b”","s.split(' ')","x = ''","'a' 'b'","「a」「b」"]"#;
    expect_all(&list, sound, "@", &["```json\n@\n```"]);
}

#[test]
fn a_string_stays_one_where_its_format_may_be_at_fault() {
    let union = |string| terms(json!({"items": {"anyOf": [string, {"type": "number"}]}}));
    expect(&union(json!({"type": "string", "pattern": "^#"})), &[(r#"["12"]"#, "pattern/0")]);
    expect(&union(json!({"enum": ["auto"]})), &[(r#"["12"]"#, "[12]")]);
}

#[test]
fn phone_numbers_paths_and_guillemets_have_a_second_reading() {
    let (any, fenced) = (terms(json!({})), ["```json\n@\n```"]);
    for slip in [r#"[".\node_modules"]"#, r#"["%APPDATA%\npm"]"#, r#"["a», «b"]"#] {
        expect_all(&any, slip, "syntax", &fenced);
    }
    expect(&any, &[(r#"{"a":+14155550123}"#, "syntax/a")]);
    expect_all(&any, r#"["»a«, »b«","«a», «b»","Done.\nnext"]"#, "@", &fenced);
}
