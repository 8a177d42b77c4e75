use serde_json::json;

use crate::{
    grounded::{expect, feedback},
    kit::{check, judge, rule},
};

#[tokio::test]
async fn a_number_is_found_in_any_grouping_and_script_and_its_parts_are_not() {
    expect(&[
        (
            "Summe: 2.480,75 EUR",
            r#"[2480.75, 2480.750, "2480.75"]"#,
            "[2480, 480.75, 2.48, 75, 248075, 2]",
        ),
        ("$2,480.75.", "[2480.75]", "[2480, 2.48075, -2480.75]"),
        ("2 480,75 €", "[2480.75]", "[2, 480.75]"),
        ("1\u{202f}234\u{202f}567.5", "[1234567.5]", "[234567.5, 1234]"),
        ("CHF 1’234.50, 7'000", "[1234.5, 7000]", "[234.5, 7]"),
        ("₹12,34,567.00", "[1234567]", "[12, 34567]"),
        ("1.234.567", "[1234567]", "[1234.567, 1.234]"),
        ("1.234", "[1.234, 1234]", "[1, 234]"),
        ("0,125", "[0.125]", "[125]"),
        ("12,5 kg", "[12.5]", "[125, 12, 5]"),
        ("٢٬٤٨٠٫٧٥", "[2480.75]", "[2480]"),
        ("۱۲۳ and १,२३४.५० and ๔๕ and ৭৮", "[123, 1234.5, 45, 78]", "[12]"),
        ("合計２，４８０円", "[2480]", "[480]"),
        ("a .5 share, No.7", "[0.5, 7]", "[5, 0.7]"),
        ("1.5e-7 and 2E+3", "[0.00000015, 2000]", "[1.5, 7, -7, 3]"),
        ("12,- € or 12.–", "[12]", "[-12]"),
        ("9007199254740993", "[9007199254740993]", "[9007199254740992]"),
        ("zip 00123", "[123]", r#"["123"]"#),
        ("no figures", "[]", "[0, 1]"),
    ])
    .await;
}

#[tokio::test]
async fn a_number_keeps_its_sign() {
    let minus =
        ["-12.50", "−12,50", "-$12.50", "$-12.50", "-EUR 12.50", "12.50-", "(12.50)", "- 12.50"];
    for amount in minus {
        for source in [amount.into(), format!("Discount: {amount}\nThanks")] {
            expect(&[(&source, r#"[-12.5, "-12.50"]"#, r#"[12.5, "12.50"]"#)]).await;
        }
    }
    expect(&[
        ("Net loss (1,200)", "[-1200]", "[1200]"),
        ("Fees    ($12.50)", "[-12.5]", "[12.5]"),
        ("a mug ($12.50) and three (3) cups", "[12.5, -12.5, 3]", "[]"),
        ("VAT (7.5%), weight (2.50 kg)", "[7.5, 2.5]", "[-7.5, -2.5]"),
        ("Mug - 12.50", r#"[12.5, -12.5, "12.50"]"#, "[]"),
        ("- 12.50 for a mug", "[12.5]", "[-12.5]"),
        ("- 12.50\n- 8.00", "[12.5, 8]", "[-12.5, -8]"),
        ("+5 and -0.00", "[5, 0]", "[-5]"),
        (
            "10-12 days, $20-$30, 1500–2000",
            "[10, 12, 20, 30, 1500, 2000]",
            "[-12, -10, -30, -2000]",
        ),
        ("500-1000 units, call 555-1234", "[500, 1000]", "[555, 1234, -1000]"),
        ("Order (48213) for -EUR 5.00", r#"["48213", 48213, "EUR"]"#, "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_percentage_or_a_scale_gives_a_second_reading() {
    expect(&[
        ("19% and 7,5 % and %18", "[19, 0.19, 7.5, 0.075, 18, 0.18]", "[1.9, 1900]"),
        ("19 items, 5 km", "[19, 5]", "[0.19, 5000000000]"),
        ("$1.5 million, 2,4 Mio. €, 30k, 3万円", "[1500000, 1.5, 2400000, 30000]", "[1500, 15]"),
    ])
    .await;
}

#[tokio::test]
async fn a_part_of_a_date_a_time_or_a_code_is_no_number() {
    expect(&[
        ("on 14 March 2027 at 10:30", "[]", "[14, 2027, 10, 30]"),
        ("2027-03-14, 15.04.2028, 5/6/29", "[]", "[2027, 3, 14, -3, 15.04, 2028, 5, 6, 29]"),
        ("2027年3月14日に5個", "[5]", "[2027, 3, 14]"),
        ("due March 14th, or 15. April", "[]", "[14, 15]"),
        (
            "INV-2041, A17, 550e8400, 88-B, 2026-017, a_9",
            "[]",
            "[2041, -2041, 17, 550, 88, 2026, 9]",
        ),
        ("v1.2, 3.4.5, 10.0.0.7, 3/4, 6², 8½", "[]", "[1.2, 3.4, 10, 7, 3, 4, 6, 8]"),
        ("+49 30 1234567, DE89 3704 0044 0532", "[]", "[49, 30, 1234567, 3704, 44]"),
        ("#2041: 500g, 2x, x3, 30-day, EUR12.50, 45/hour", "[2041, 500, 2, 3, 30, 12.5, 45]", "[]"),
        ("3 set 45, founded in 1998, 4 here, Marco 6", "[3, 45, 1998, 4, 6]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn the_cells_of_a_row_are_numbers() {
    expect(&[
        ("Mug 2 150.00 300.00", "[2, 150, 300, 2150]", "[]"),
        ("Mug,2,12.50,25.00", "[2, 12.5, 25]", "[50]"),
        ("2027-03-14,12.50", r#"[12.5, "2027-03-14"]"#, "[14]"),
        (r#"{"ids":[100,200],"total":-40.5}"#, "[100, 200, -40.5]", "[40.5]"),
        ("2041 March 14, 2027 7", r#"[2041, 7, "2027-03-14"]"#, r#"["2041-03-14"]"#),
    ])
    .await;
}

#[tokio::test]
async fn signs_or_all_numbers_can_be_left_unchecked() {
    let unsigned = rule("grounded", json!({ "paths": [""], "ignore_sign": true })).await;
    assert_eq!(check(&unsigned, json!([5, "5.00", -7, 6]), "(5.00) 7").await.faults(), ["/3"]);
    let strings = rule("grounded", json!({ "paths": [""], "numbers": false })).await;
    assert_eq!(check(&strings, json!([6, "6"]), "5").await.faults(), ["/1"]);
}

#[tokio::test]
async fn feedback_names_only_the_number_that_was_misread() {
    let source = "3 Stück, Summe 2.480,75 EUR, Rabatt -12,50";
    for misread in [json!(2.48), json!(248075), json!(2480), json!(2481)] {
        let message = feedback(misread, source).await;
        assert!(message.ends_with(r#"if you mean its "2.480,75", that is 2480.75"#), "{message}");
    }
    assert!(feedback(json!(12.5), source).await.contains(r#"it has "-12,50""#));
    assert!(feedback(json!(300), source).await.ends_with("never make it up"));
}

#[tokio::test]
async fn feedback_offers_null_only_where_the_schema_allows_it() {
    let rule = rule("grounded", json!({ "paths": [""] })).await;
    let schema = json!({ "properties": {
        "a": { "type": "number" },
        "b": { "type": ["number", "null"] },
        "c": { "anyOf": [{ "type": "number" }, { "type": "null" }] },
    } });
    let judgement = judge(&rule, schema, r#"{"a": 1, "b": 1, "c": 1}"#).await;
    let offers = judgement.violations.iter().map(|it| it.message.ends_with("use null"));
    assert_eq!(Vec::from_iter(offers), [false, true, true]);
}

#[tokio::test]
async fn no_mix_of_digits_marks_and_words_makes_the_rule_fail() {
    let rule = rule("grounded", json!({ "paths": [""] })).await;
    let pieces = [
        "1",
        "03",
        "14",
        "250",
        "2027",
        "99999999999",
        "٣",
        " ",
        " ",
        "\u{202f}",
        "\n",
        ".",
        ",",
        "-",
        "–",
        "/",
        ":",
        "(",
        ")",
        "€",
        "%",
        "e",
        "T",
        "Z",
        "+",
        "März",
        "de",
        "年",
        "月",
        "令和",
        "pm",
        "時",
        "万",
        "千",
        " million",
        "½",
        "▲",
        "minus",
        "晚上",
    ];
    let mut seed = 1_u64;
    let mut text = |length: usize| {
        let mut piece = || {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            pieces[(seed >> 33) as usize % pieces.len()]
        };
        (0..length).map(|_| piece()).collect::<String>()
    };
    for length in (0..200).chain([50_000]) {
        let answer = json!([7.77, "2031-01", "2031-01-01T01:01:00Z", text(length % 9)]);
        assert_eq!(check(&rule, answer, &text(length)).await.result, "violation");
    }
}

#[tokio::test]
async fn a_number_of_several_terms_is_read_whole() {
    expect(&[
        ("1億2000万円", "[120000000]", r#"[20000000, 100000000, 2000, 1, "2000万円", "1億"]"#),
        ("3万5千円", "[35000]", "[30000, 5000, 3, 5]"),
        ("2千5百万", "[25000000]", "[2000, 5000000]"),
        ("3만 5천원", "[35000]", "[30000]"),
        ("1万5000円", "[15000]", "[5000, 10000]"),
        ("3 mil millones", "[3000000000]", "[3000, 3000000]"),
        ("2 million 500 thousand", "[2500000]", "[2000000, 500000]"),
        ("5 million 3 years ago", "[5000000, 3]", "[5000003]"),
        ("1 1/2 cups, 2 ¾ hours", "[1.5, 2.75]", r#"[1, 2, "1"]"#),
        ("2 млн. 500 тыс., 3.5B", "[2500000, 3500000000]", "[500000]"),
        ("一万二千元, 10⁻³", "[]", r#"["二千元", 10]"#),
        ("12€50", "[12.5]", r#"[12, 50, "12"]"#),
        ("3 × 10^8, 6.02 x 10²³", "[300000000, 6.02e+23]", "[3, 6.02]"),
        ("2 mil euros", "[2000]", "[2000000]"),
        ("2 mil. Kč", "[2000000]", "[]"),
        ("5 m of cable, 300 K", "[5, 300]", "[5000000, 300000]"),
        ("£5m, 7 M€, $2B", "[5000000, 7000000, 2000000000]", r#"["£5", "$2"]"#),
        ("12a Main St, Room 5B", r#"["12a"]"#, r#"[12, "12", 5000000000]"#),
    ])
    .await;
}

#[tokio::test]
async fn the_text_settles_whether_three_digits_are_a_fraction() {
    expect(&[
        ("¥12,000", "[12000]", "[12]"),
        ("$1,234", "[1234]", "[1.234]"),
        ("1.234 zł", "[1234]", "[1.234]"),
        ("population 12,000", "[12000]", r#"[12, "12"]"#),
        ("12,500 people", "[12500]", "[12.5]"),
        ("12,345円", "[12345]", "[12.345]"),
        ("Summe 1.250 € (inkl. 199,58 € MwSt)", "[1250]", "[1.25]"),
        ("2.500 kg at 12.90", "[2.5]", "[2500]"),
        ("2.500 kg zu 12,90", "[2500]", "[2.5]"),
        ("Qty 1.000, total $7.50", "[1]", "[1000]"),
        ("Weight 2.500 kg", "[2.5, 2500]", "[]"),
        ("1,5 Liter und 1.234 kg", "[1234]", "[1.234]"),
        ("a rate of 5.000%", "[5]", "[]"),
        ("KWD 1.000", "[1, 1000]", "[]"),
        ("$3.459/gal", "[3.459]", "[]"),
        ("$1.250 million", "[1250000]", "[]"),
        ("Abschnitt 3.2 vom 14.03. um 15.30 Uhr: 1.234 kg", "[1234]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_sign_may_be_a_word_or_a_mark() {
    expect(&[
        ("minus 5 degrees", "[-5]", r#"[5, "5"]"#),
        ("零下5度", "[-5]", "[5]"),
        ("5 degrees below zero", "[-5]", "[5]"),
        ("▲500", "[-500]", "[500]"),
        ("au moins 5, al menos 6", "[5, 6]", "[-5, -6]"),
        ("10 minus 5, ▲2%", "[10, 5, 2]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_long_text_is_read_as_a_short_one_is() {
    let rows = "Zeile 777 für 88 Stück\n".repeat(2000);
    let source = format!("199,58 €\n25/04/2027\n{rows}1.250 kg, INV-2041, 03/04/2027\n{rows}");
    expect(&[(&source, r#"[1250, "2027-04-03", "INV-2041"]"#, r#"[1.25, 2041, "2027-03-04"]"#)])
        .await;
}
