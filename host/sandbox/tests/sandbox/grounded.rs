use serde_json::{Value, json};
use shapegate_answer::Finding;

use crate::kit::{check, refusal, rule};

/// Each case is a source text, a JSON list of the values that it grounds, and one of some that it does not.
pub async fn expect(cases: &[(&str, &str, &str)]) {
    let (rule, mut wrong) = (rule("grounded", json!({ "paths": [""] })).await, Vec::new());
    for (source, grounded, ungrounded) in cases {
        for (values, result) in [(grounded, "pass"), (ungrounded, "violation")] {
            for value in serde_json::from_str::<Vec<Value>>(values).unwrap() {
                let got = check(&rule, json!([value]), source).await.result;
                wrong.extend((got != result).then(|| format!("{value} in {source:?}: {got}")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// What the model reads about a value that is not grounded.
pub async fn feedback(value: Value, source: &str) -> String {
    let rule = rule("grounded", json!({ "paths": [""] })).await;
    match &check(&rule, json!([value]), source).await.findings.unwrap()[..] {
        [Finding::Violation(violation)] => violation.message.clone(),
        other => panic!("{other:?}"),
    }
}

const SOURCE: &str = "Bill to: Joann  van\nder Berg <JOANN@example.com>, Hauptstraße 12.\nRef #INV-2041, 500g. 收件人是王小明。";

#[tokio::test]
async fn a_string_must_occur_whatever_its_case_and_spacing() {
    let rule = rule("grounded", json!({ "paths": ["/v"] })).await;
    for value in [
        "Joann van der Berg",
        "joann@example.com",
        "HAUPTSTRASSE 12",
        "inv - 2041",
        "500",
        "王小明",
    ] {
        assert_eq!(check(&rule, json!({ "v": value }), SOURCE).await.result, "pass", "{value}");
    }
    for value in
        ["", " ", "John", "ann@example.com", "joann@example.co", "INV-204", "Berg Joann", "王大明"]
    {
        assert_eq!(check(&rule, json!({ "v": value }), SOURCE).await.faults(), ["/v"], "{value}");
    }
}

#[tokio::test]
async fn a_part_of_a_number_a_code_or_a_name_does_not_occur() {
    let rule = rule("grounded", json!({ "paths": ["/*"] })).await;
    for (source, parts) in [
        ("1.234,50", &["234,50", "1.234", "1", ",50"][..]),
        ("12,500.00", &["12", "500.00", "12,"]),
        ("1\u{202f}234,50", &["234,50"]),
        ("1'234.50", &["234.50"]),
        ("-12.50", &["12.50"]),
        ("-$12.50", &["12.50", "$12.50"]),
        ("-EUR 12.50", &["12.50"]),
        ("12.50-", &["12.50"]),
        ("(12.50)", &["12.50"]),
        ("($12.50)", &["12.50", "$12.50"]),
        ("- 12.50", &["12.50"]),
        (".5", &["5"]),
        ("-.5", &[".5", "5"]),
        ("10²", &["10"]),
        ("m²", &["m"]),
        ("C++", &["C", "C+"]),
        ("F#", &["F"]),
        ("A-", &["A"]),
        ("BBB-", &["BBB"]),
        ("5 mW", &["5 MW", "MW", "5 mw"]),
        ("8 Mb", &["8 MB"]),
        ("3 Mmol", &["3 mmol"]),
        ("١٢٣", &["١٢"]),
        ("INV-2026-017", &["INV-2026", "2026-017", "INV-"]),
        ("AB12CD", &["AB12", "12CD"]),
        ("10:30:45", &["30:45"]),
        ("03/04/2026", &["04/2026"]),
        ("jo.ann@example.com.au", &["ann@example.com.au", "jo.ann@example.com"]),
        ("O’Brien-Smith", &["Brien-Smith", "O'Brien"]),
        ("Jose\u{301}", &["Jose"]),
    ] {
        let text = format!("Paid: {source}, thanks.");
        assert_eq!(check(&rule, json!(parts), &text).await.faults().len(), parts.len(), "{source}");
        assert_eq!(check(&rule, json!([source]), &text).await.result, "pass", "{source}");
    }
}

#[tokio::test]
async fn punctuation_and_capitals_of_prose_are_no_part_of_a_value() {
    let rule = rule("grounded", json!({ "paths": ["/*"] })).await;
    let source = "- $12.50 for Smith¹ and Jones- both at 12 MAIN ST, 5TH floor, 5 PM, 7 mW or 7 MW";
    let values =
        json!(["12.50", "Smith", "Jones", "12 Main St", "5th floor", "5 pm", "7 MW", "7 mW"]);
    assert_eq!(check(&rule, values, source).await.result, "pass");
}

#[tokio::test]
async fn quotes_dashes_and_unicode_forms_are_alike() {
    let rule = rule("grounded", json!({ "paths": ["/*"] })).await;
    for (one, other) in [
        ("O'Brien", "O’Brien"),
        ("José", "Jose\u{301}"),
        ("한", "\u{1112}\u{1161}\u{11ab}"),
        ("10-12", "10–12"),
        ("550e8400-446b", "550E8400-446B"),
        ("AB12", "ＡＢ１２"),
        ("AB12", "AB١٢"),
    ] {
        assert_eq!(check(&rule, json!([one]), other).await.result, "pass", "{one}");
        assert_eq!(check(&rule, json!([other]), one).await.result, "pass", "{other}");
    }
    assert_eq!(check(&rule, json!(["Ann", "102"]), "Ann's 10²").await.faults(), ["/1"]);
}

#[tokio::test]
async fn whole_words_can_be_turned_off() {
    let rule = rule("grounded", json!({ "paths": ["/*"], "whole_words": false })).await;
    assert_eq!(check(&rule, json!(["Haupt", "Neben"]), SOURCE).await.faults(), ["/1"]);
}

#[tokio::test]
async fn every_string_and_number_at_or_under_the_paths_is_checked_and_nothing_else() {
    let rule =
        rule("grounded", json!({ "paths": ["/people/*/name", "/address", "/absent"] })).await;
    let answer = json!({
        "people": [{ "name": "Joann", "role": "buyer" }, { "name": "Piet" }, { "name": null }, { "name": "Piet" }],
        "address": { "lines": ["Hauptstraße 12", "Berlin"], "floor": 3, "lift": true },
    });
    assert_eq!(
        check(&rule, answer, SOURCE).await.faults(),
        ["/people/1/name", "/people/3/name", "/address/lines/1", "/address/floor"]
    );
}

#[tokio::test]
async fn nothing_is_grounded_in_an_empty_source() {
    let rule = rule("grounded", json!({ "paths": [""] })).await;
    assert_eq!(check(&rule, json!(["Joann"]), "").await.faults(), ["/0"]);
}

#[tokio::test]
async fn refuses_settings_that_would_check_nothing() {
    assert!(refusal("grounded", json!({ "paths": [] })).await.contains("settings/paths"));
    assert!(refusal("grounded", json!({ "paths": ["email"] })).await.contains("settings/paths/0"));
}

#[tokio::test]
async fn a_code_an_address_or_an_amount_is_copied_whole() {
    expect(&[
        (
            "IBAN DE89 3704 0044 0532 0130 00 12.50 EUR",
            r#"["DE89 3704 0044 0532 0130 00", "DE89370400440532013000"]"#,
            r#"["DE89 3704 0044 0532 0130", "DE89", "3704 0044 0532 0130 00"]"#,
        ),
        (
            "GB29 NWBK 6016 1331 9268 19 BIC",
            r#"["GB29 NWBK 6016 1331 9268 19"]"#,
            r#"["GB29 NWBK 6016", "GB29"]"#,
        ),
        (
            "Tel. +49 30 1234 5678\n10115 Berlin",
            r#"["+49 30 1234 5678", "10115 Berlin"]"#,
            r#"["+49 30 1234", "30 1234 5678"]"#,
        ),
        ("030 1234567, src/lib.rs:10, 10 mg / kg", r#"["src/lib.rs"]"#, r#"["030", "10 mg"]"#),
        ("(415) 555-0132", r#"["(415) 555-0132"]"#, r#"["555-0132"]"#),
        ("London SW1A 1AA", r#"["sw1a 1aa"]"#, r#"["SW1A"]"#),
        (
            "INV-2041 2 A17 5 Main St 12 10115 Berlin",
            r#"["INV-2041", "A17", "Main St 12", "10115 Berlin"]"#,
            "[]",
        ),
        (
            "See https://x.com/a/b?id=5&t=2.",
            r#"["https://x.com/a/b?id=5&t=2", "x.com"]"#,
            r#"["https://x.com/a", "https://x.com/a/b", "https://x.com/a/b?id=5"]"#,
        ),
        (
            "https://Bit.ly/aBcDeF, key xK9mPq2z",
            r#"["https://bit.ly/aBcDeF"]"#,
            r#"["https://bit.ly/abcdef", "xk9mpq2z"]"#,
        ),
        (
            "o'brien@example.com, 'ann@example.com'",
            r#"["ann@example.com"]"#,
            r#"["brien@example.com"]"#,
        ),
        (
            "10 mg/kg, <5 mg, CA$50, $12/hour",
            r#"["10 mg/kg", "<5 mg", "$12"]"#,
            r#"["10 mg", "5 mg", "$50"]"#,
        ),
        ("> 5 mg\n<td>6 mg</td> -> 7 mg", r#"["5 mg", "6 mg", "7 mg"]"#, "[]"),
        ("Qty\tPrice\n2\t150\n12\n34, 1 23", r#"["150"]"#, r#"["2150", "1234", "123"]"#),
        ("Version 3.10 for 12.50", r#"["3.10", "12.5"]"#, r#"["3.1"]"#),
    ])
    .await;
}

#[tokio::test]
async fn a_symbol_keeps_its_marks_and_a_unit_its_parts() {
    expect(&[
        ("Grades: A*, A*, B", r#"["A*", "B"]"#, r#"["A"]"#),
        ("* Maths: A*\n**Art** B*", "[]", r#"["A", "B"]"#),
        ("**A**, *B* and **Grade: C**", r#"["A", "B", "C"]"#, "[]"),
        ("Name* $12.50*", r#"["Name", "$12.50"]"#, "[]"),
        ("CYP2C19*2, f′, B♮", r#"["CYP2C19*2"]"#, r#"["CYP2C19", "f", "B"]"#),
        ("AT&amp;T", r#"["AT&T"]"#, r#"["AT"]"#),
        ("5.4 mmol/L", r#"["mmol/L"]"#, r#"["mmol"]"#),
        (
            "No.0012, file.001, card XXXX-4242, Vitamin B12 450",
            r#"["0012", "4242", "Vitamin B12"]"#,
            r#"["001"]"#,
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_code_is_whole_whatever_its_dashes() {
    for dash in ["–", "—", "‒", "−", "‑", "―", "&ndash;"] {
        for (code, whole, parts) in [
            ("INV-2026-017", r#"["INV-2026-017"]"#, r#"["INV-2026", "017", 2026, "2026-017"]"#),
            ("INV-2041", r#"["INV-2041"]"#, r#"[2041, -2041, "INV"]"#),
            ("2026-017, 94105-1234, 88-B", "[]", r#"[2026, "94105", 88]"#),
            ("AB12-CD34", r#"["AB12-CD34"]"#, r#"["AB12", "CD34"]"#),
        ] {
            expect(&[(&format!("Ref {}", code.replace('-', dash)), whole, parts)]).await;
        }
    }
    expect(&[
        ("Order–88123, 2 INV–2041, 100 Stück–200 Stück", "[2, 200]", "[88123, 2041]"),
        ("London–Paris, Q1–Q3, 1250–1375", r#"["Paris", "Q1", 1250, 1375]"#, "[]"),
        ("9 AM–5 PM, 10 EUR–20 EUR", r#"["9 AM", "17:00", 20]"#, "[]"),
        ("2027-03-14–2027-03-16", r#"["2027-03-14", "2027-03-16"]"#, "[]"),
        ("The total—500—was paid, 3–1", "[500, 3, 1]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_path_keeps_its_root_and_a_verb_its_denial() {
    expect(&[
        (
            "/var/log/app.log",
            r#"["/var/log/app.log", "app.log"]"#,
            r#"["/log/app.log", "var/log/app.log"]"#,
        ),
        ("~/a/b ../c/d ./e/f path:/g/h", r#"["e/f", "/g/h"]"#, r#"["/a/b", "a/b", "c/d", "/c/d"]"#),
        (r"C:\Users\ann", r#"["C:\\Users\\ann"]"#, r#"["\\Users\\ann", "\\ann"]"#),
        ("https://x.com/a/b", r#"["x.com/a/b"]"#, r#"["/a/b"]"#),
        ("I can't come, WE WON’T", r#"["I can't"]"#, r#"["I can", "we won"]"#),
        ("Ann'll see l'hôtel d'Anne", r#"["Ann", "hôtel", "Anne"]"#, "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_word_is_whole_across_lines_and_in_any_spaced_script() {
    expect(&[
        ("Outlook BB–, code M54.50A, 1.5kg", r#"["BB-", "1.5"]"#, r#"["BB", "M54.50"]"#),
        (
            "a non-\nresident inves-\r\ntor",
            r#"["non-resident", "investor"]"#,
            r#"["resident", "inves", "tor"]"#,
        ),
        ("Eva Lang-\nWeber", r#"["Eva Lang-Weber"]"#, r#"["Eva Lang"]"#),
        ("Grade: A-\nBob\nMail-\nbob@x.com", r#"["Bob", "bob@x.com"]"#, "[]"),
        ("Dan Ames, Mc Donald", r#"["DanAmes", "McDonald"]"#, r#"["Dana Mes"]"#),
        ("सीताराम वर्मा", r#"["सीताराम", "वर्मा"]"#, r#"["सीता", "राम वर्मा"]"#),
        ("גבריאל גר בחיפה", r#"["גבריאל", "חיפה"]"#, r#"["גברי", "אל"]"#),
        ("عبدالكريم بالقاهرة", r#"["القاهرة"]"#, r#"["عبد", "الكريم"]"#),
        (
            "an Oslo-based, HIV-negative user of Acme™ at 10.1.2.3:443",
            r#"["Oslo", "Acme", "10.1.2.3"]"#,
            r#"["HIV", "10.1.2"]"#,
        ),
        ("ООО «Вега», İZMİR", r#"["ООО \"Вега\"", "Izmir"]"#, "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_short_code_is_not_found_in_a_common_word() {
    expect(&[
        (
            "Send it to us in May, it's n/a or late",
            r#"["May"]"#,
            r#"["IT", "US", "IN", "OR", "S", "A"]"#,
        ),
        ("In stock - call", "[]", r#"["IN", "-"]"#),
        ("50 usd to austin tx in the us, size m", r#"["USD", "TX", "US", "M"]"#, "[]"),
        ("Portland, OR and Salem. Paid: no", r#"["OR", "NO"]"#, "[]"),
        ("Fax: -\n", r#"["-"]"#, "[]"),
        ("| Ann | – | 5 |", r#"["-"]"#, "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_footnote_a_dash_or_an_item_number_is_no_part_of_a_word() {
    expect(&[
        ("in liver cells.12 Later, ẞ-carotene.3,4 Next", r#"["liver cells", "ß-carotene"]"#, "[]"),
        ("see app.log.1 Next, and backup.001 Next", "[]", r#"["app.log", "backup"]"#),
        ("in the Senate-the vote failed", r#"["in the Senate"]"#, "[]"),
        ("over-the-counter, state-of-the art", "[]", r#"["over", "state-of"]"#),
        (
            "| 3.apples |\n4.green pears\n5.example.com",
            r#"["apples", "green pears"]"#,
            r#"["example.com"]"#,
        ),
        ("v4.20.1, Version 5.1", r#"["4.20.1", "5.1"]"#, r#"["4.20", "5.10"]"#),
    ])
    .await;
}
