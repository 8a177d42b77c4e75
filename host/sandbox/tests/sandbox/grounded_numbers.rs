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
        " euros ",
        " and a half",
        "半",
        " to ",
        "<",
        "*",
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

#[tokio::test]
async fn cents_belong_to_the_amount_before_them() {
    expect(&[
        ("12 euros 50", "[12.5]", r#"[12, 50, "12 euros"]"#),
        ("Das macht 12 Euro 50.", "[12.5]", "[12, 50]"),
        ("12 dollars and 50 cents", "[12.5]", "[12, 50]"),
        ("$12 and 5 cents", "[12.05]", "[12, 12.5]"),
        ("100 руб. 50 коп.", "[100.5]", "[100, 50]"),
        ("12 zł 50 gr", "[12.5]", "[12]"),
        ("12 euros 50 each, 13 euros con 50, 14元5角", "[]", "[12, 13, 14]"),
        ("12 euros 30 days ago", "[]", "[12.3]"),
        ("Mug 12 euros 24 euros", "[12, 24]", "[12.24]"),
        ("It costs 100 euros. 25 people came.", "[100, 25]", "[100.25]"),
        ("5 euros for 50 centimetres, 4 EUR 50 gr, 9 euros 19%", "[5, 4, 9]", "[5.5, 4.5, 9.19]"),
        ("12,50 euros 20, 500원 30개", "[12.5, 20, 500, 30]", "[12.7]"),
    ])
    .await;
}

#[tokio::test]
async fn a_fraction_in_words_belongs_to_the_figure_before_it() {
    expect(&[
        ("2 and a half hours", "[2.5]", r#"[2, "2"]"#),
        ("2 and 1/2 cups, 3-1/4 inches, 4 and three quarters", "[2.5, 3.25, 4.75]", "[2, 3, 4]"),
        ("2 kilos y medio de arroz", "[2.5]", "[2]"),
        ("2 heures et demie", "[2.5]", "[2]"),
        ("2 с половиной часа", "[2.5]", "[2]"),
        ("2年半", "[2.5]", "[2]"),
        ("3 pizzas and a half bottle", "[]", "[3.5]"),
        (
            "2 and a friend, 3 half-pints, 5 and a quarterly report, 2027年上半期",
            "[2, 3, 5, 2027]",
            "[2.5]",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_currency_is_known_in_its_own_language() {
    expect(&[
        ("1.234 руб.", "[1234]", "[1.234]"),
        ("1.234 złotych", "[1234]", "[1.234]"),
        ("1.234 Franken", "[1234]", "[1.234]"),
        ("1.234 TL", "[1234]", "[1.234]"),
        ("1,234 บาท", "[1234]", "[1.234]"),
        ("1.234,-", "[1234]", "[1.234]"),
        ("1,859 Euro pro Liter", "[1.859]", "[]"),
        ("1 EUR = 1.085 USD", "[1.085]", "[]"),
        ("电价7.123元", "[7.123]", "[]"),
        ("-kr 40; -Rs. 30; 12,50 €-", "[-40, -30, -12.5]", "[40, 30, 12.5]"),
        ("USD1200, Wine 7.99B", "[1200, 7.99]", "[7990000000]"),
    ])
    .await;
}

#[tokio::test]
async fn a_mark_is_a_minus_only_where_it_can_be_one() {
    expect(&[
        ("▼500, ▽1,200, ↓3.2%", "[-500, -1200, -3.2]", "[500, 1200, 3.2]"),
        ("Hb ↓10.2 g/dL", "[10.2]", "[-10.2]"),
        ("Smith (2020), Jones - 2021", "[2020, 2021]", "[-2020, -2021]"),
        ("three (3) mugs, Article 6(1), (415) 555-0132", "[3]", "[-3, -1, -415]"),
        ("Costs    (300)    (250)", "[-300, -250]", "[300, 250]"),
        ("Loss ($1.2 million)", "[-1200000]", "[]"),
        ("135 - 145 mmol/L, 10%-20%, Cl- 101", "[145, 20, 101]", "[-145, -20, -101]"),
        ("Tax------3.60", "[3.6]", "[-3.6]"),
        ("HIV negative 0.12", "[0.12]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_bound_is_no_value_and_an_estimate_is_one() {
    expect(&[
        (
            "CRP < 0.5\neGFR>90, PSA ≤0,01, &lt;7, <$50",
            r#"["<0.5"]"#,
            r#"[0.5, "0.5", 90, 0.01, 7, 50]"#,
        ),
        ("~5 mg, 6.2 ± 0.3", r#"[5, "5 mg", 6.2, 0.3]"#, "[]"),
        ("<td>12.50</td> -> 6\n> 7\n>> 8", "[12.5, 6, 7, 8]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn reports_and_web_pages_are_read() {
    expect(&[
        ("WBC 7.2 x10^9/L", "[7.2, 7200000000]", "[]"),
        ("5 per cent, 3 Prozent, 99¢", "[0.05, 0.03, 0.99]", "[]"),
        ("2019-2021", "[2019, 2021]", "[-2021]"),
        ("1&nbsp;234,50 €", "[1234.5]", "[234.5]"),
    ])
    .await;
}

#[tokio::test]
async fn a_currency_may_be_joined_to_its_amount() {
    expect(&[
        ("Rp12.500", r#"[12500, "Rp", "12.500"]"#, "[12.5]"),
        ("Rs1,250", "[1250]", "[1.25]"),
        ("EUR1.250", r#"[1250, "EUR"]"#, "[1.25]"),
        ("RM1,250", "[1250]", "[1.25]"),
        ("N1,250", "[1250]", "[1.25]"),
        ("kr1.250", "[1250]", "[1.25]"),
        ("合计USD12,500", r#"[12500, "12,500"]"#, "[12.5]"),
        ("EUR1 250", "[1250]", "[1, 250]"),
        ("KWD1.250", "[1.25]", "[]"),
        ("Rs500, R17, X-USD40", "[500]", "[17, 40]"),
    ])
    .await;
}

#[tokio::test]
async fn a_middle_dot_is_a_decimal_mark() {
    expect(&[
        ("Dose 0·5 mg", r#"[0.5, "0.5 mg", "0·5 mg"]"#, r#"[5, 0, "5 mg"]"#),
        ("2⋅5 and 1·250 and 7&middot;10", "[2.5, 1.25, 7.1]", "[2, 5, 1250, 7]"),
        ("95% CI 1·2–3·4", "[1.2, 3.4]", "[2, 3, -3.4]"),
        ("3·10⁸", "[300000000]", "[3.1]"),
        ("4 · 6 comments", "[4, 6]", "[4.6]"),
    ])
    .await;
}

#[tokio::test]
async fn cents_may_follow_an_amount_with_a_leading_currency() {
    expect(&[
        ("£5 50p", "[5.5]", r#"[5, 50, "£5"]"#),
        ("$5 50¢, €6 20c, Rs 7 25 paise", "[5.5, 6.2, 7.25]", "[5, 6, 7]"),
        ("Eggs $5 12 ct, £3 20 pens", "[5, 12, 3, 20]", "[5.12, 3.2]"),
    ])
    .await;
}

#[tokio::test]
async fn a_bound_is_known_in_any_spelling() {
    let bounds = [
        "&le;", "&geq; ", "&#8804;", "&#x3C;", ">= ", "> = ", ">/= ", "⩾", "<  ", "\\leq ",
        "$\\ge$ ",
    ];
    for bound in bounds {
        for lead in ["", "CRP ", "n=3, CRP ", r#"{"range": ""#] {
            expect(&[(&format!("{lead}{bound}5 mg"), "[]", r#"[5, "5 mg"]"#)]).await;
        }
    }
    expect(&[
        (r#"n=3, eGFR >60, {"range": ">90"}"#, "[3]", "[60, 90]"),
        (r#"class="price">12 <b>= 7</b>, x => 8"#, "[12, 7, 8]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn a_group_of_a_telephone_or_card_number_is_no_value() {
    expect(&[
        ("Tel (030) 1234567", r#"["(030) 1234567"]"#, r#"["1234567", 1234567, "030", 30]"#),
        ("030 1234 5678", r#"["030 1234 5678"]"#, r#"["1234", "5678", 1234]"#),
        ("030 / 123456, (415) 5550132", r#"["030 / 123456"]"#, r#"[123456, "5550132"]"#),
        ("+49 (0)30 1234 5678", r#"["+49 (0)30 1234 5678"]"#, r#"["1234", 49, 5678]"#),
        ("415 555 1234, Phone: 9123 4567", r#"["9123 4567"]"#, r#"[1234, "4567"]"#),
        ("4111 1111 1111 1234 12.50", r#"["4111 1111 1111 1234", 12.5]"#, r#"[1234, "4111"]"#),
        ("4111 1111 1111 1234 12/27", r#"["4111 1111 1111 1234"]"#, "[1234]"),
        ("030-1234 5678, +5 - 10", "[5, 10]", r#"[5678, "5678"]"#),
        ("3782 822463 10005", "[]", "[822463]"),
        ("ES91 2100 1418 4512 1005 1332", "[]", "[1418]"),
        ("2019 2020 2021 2022\n1200 3500 4100 9000", "[2020, 3500]", "[]"),
        ("Sales 1234 1456 1678 1891, costs (300) 1500", "[1456, 1500]", "[]"),
        ("0012 150000, card **** 4242", r#"[150000, "4242"]"#, "[]"),
        ("10:00 +0100, 11:00 -0530", r#"["+0100"]"#, "[100, -530]"),
    ])
    .await;
}

#[tokio::test]
async fn a_price_may_have_three_decimals() {
    expect(&[
        ("Petrol is £1.459 today", "[1.459]", "[]"),
        ("Precio $12.990", "[12990]", "[]"),
        ("Precio $5.000", "[5000]", "[5]"),
        ("Super 1,849 €", "[1.849, 1849]", "[]"),
        ("Gasolina R$ 5,899", "[5.899]", "[]"),
        ("30,10 l x 1,849 EUR", "[1.849]", "[1849]"),
        ("$14.625 per share on 3,500 shares", "[14.625, 3500]", "[14625, 3.5]"),
        ("Price/gal: $3.299", "[3.299]", "[3299]"),
        ("$2.750/gal", "[2.75]", "[2750]"),
        ("PRICE $3.299\nGALLONS 10.125\nTOTAL $33.40", "[3.299, 10.125]", "[3299, 10125]"),
        ("Unit price $2.125, quantity 4,500", "[2.125, 4500]", "[]"),
        ("$1,250 per month, €1,455", "[1250, 1455]", "[1.25, 1.455]"),
        ("1.250 €/Monat", "[1250]", "[1.25]"),
        ("a coupon of 4.375%", "[4.375, 0.04375]", "[4375, 43.75]"),
        ("creció un 1.200%", "[1200]", "[]"),
        ("24.503p per kWh", "[24.503]", "[24503]"),
        ("$2.345 billion", "[2345000000]", "[2345000000000]"),
        ("£2,345 million", "[2345000000]", "[2345000, 2.345]"),
        ("$2.345 millones", "[2345000000]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn parentheses_make_a_loss_of_a_share_or_a_scaled_amount() {
    expect(&[
        ("| Margin | (2.5%) | 4.1% |", "[-2.5, -0.025, 4.1]", "[2.5, 0.025]"),
        ("Growth\t8%\t(11 %)", "[-11]", "[11]"),
        ("Margin: (2.5%)", "[-2.5, 2.5]", "[]"),
        ("Growth (2.5%) 4.1%", "[-2.5]", "[]"),
        ("Women | 120 | (45.5%) |, men 143 (54.5%)", "[45.5, 54.5]", "[-54.5]"),
        ("a margin of (2.5)%", "[-2.5, -0.025]", "[2.5]"),
        ("a loss of $(4.2) million in all", "[-4200000, -4.2]", "[4.2, 4200000]"),
        ("$(7)M, EUR (8) million, ($1.5) bn", "[-7000000, -8000000, -1500000000]", "[7, 8, 1.5]"),
        ("Net loss $ (1,234) $ (987)", "[-1234, -987]", "[1234, 987]"),
        ("five (5) million, a mug 12 € (15 $)", "[5, 15]", "[-5, -5000000]"),
    ])
    .await;
}

#[tokio::test]
async fn spaces_and_links_do_not_part_the_terms_of_a_number() {
    expect(&[
        ("4만 2000원", "[42000]", "[40000, 2000]"),
        ("2억 1234만 5,678원", "[212345678]", "[212340000, 5678]"),
        ("31 bin 7 lira", "[31007]", "[31000, 7]"),
        ("14 mil 250 personas", "[14250]", "[14000, 250]"),
        ("7 тыс. 200 рублей", "[7200]", "[7000, 200]"),
        ("4 milhões e 200 mil, 3 mil e 50 reais", "[4200000, 3050]", "[4000000, 200000, 3000]"),
        ("۴ میلیون و ۲۰۰ هزار", "[4200000]", "[4000000]"),
        ("Giá 3 triệu 2", "[]", "[3000000, 2, 3000002]"),
        ("It cost 5 thousand. 300 people came.", "[5000, 300]", "[5300]"),
        ("4 million and 200 thousand respectively", "[4000000, 200000]", "[4200000]"),
        ("1.5 million and 200 thousand", "[1500000, 200000]", "[1700000]"),
        ("2 million and 40 stores, 5k 300", "[2000000, 40, 5000, 300]", "[2000040, 5300]"),
        ("3万 500, 6 mil 12%", "[30000, 500, 6000, 12]", "[30500, 6012]"),
    ])
    .await;
}

#[tokio::test]
async fn a_minus_may_stand_apart_from_its_figure() {
    let minus = [
        "-US $7.50",
        "-NZ $7.50",
        "-C $7.50",
        "-Mex$7.50",
        "-R7.50",
        "-R 7.50",
        "(-)7.50",
        "(-) R$ 7,50",
        "./. 7,50",
        "<7.50>",
        "—7.50",
    ];
    for amount in minus {
        expect(&[(&format!("Discount: {amount}"), "[-7.5]", "[7.5]")]).await;
    }
    expect(&[
        (r"\textminus 5", "[-5]", "[5]"),
        (r"It is \textminus 5 degrees", "[-5]", "[5]"),
        ("10 − 5, x − 6, 9 kg − 7 kg", "[5, 6, 7]", "[]"),
        ("コーヒー500円, the total—12.50", "[500, 12.5]", "[-500, -12.5]"),
        ("-TV $500\n-R10.13 pain", r#"[500, "R10.13"]"#, "[-500]"),
    ])
    .await;
}

#[tokio::test]
async fn a_tolerance_or_a_closing_dash_is_no_minus() {
    expect(&[
        ("25 +/-0.2 mm, +/- 3.15%, 8+/-4, +-6", "[0.2, 3.15, 4, 6]", "[-0.2, -3.15, -4, -6]"),
        ("10 + -5", "[-5]", "[5]"),
        ("￥33,000－ 8,000円-", "[33000, 8000]", "[-33000, -8000]"),
        ("金額 44,000-, $50- thanks", "[44000, 50]", "[]"),
        ("Balance 44,000-", "[-44000]", "[44000]"),
    ])
    .await;
}

#[tokio::test]
async fn a_header_shows_which_commas_part_cells() {
    expect(&[
        ("id,qty,price\n4,120,350\n5,110,900", "[4, 120, 350, 900]", "[4120350, 5110900]"),
        ("name,age,score\r\n\"Lee, Ann\",29,75\r\n", "[29, 75]", "[29.75]"),
        ("item,price\nMug,\"1,250\"", "[1250]", "[250]"),
        ("item,price\nMug,1,250", "[1250]", "[]"),
        ("Thanks, Ann\n12,50", "[12.5]", "[12, 50]"),
        ("您好，张先生\n共1,250元", "[1250]", "[250]"),
    ])
    .await;
}

#[tokio::test]
async fn scores_measures_and_the_scales_of_trade_are_read() {
    expect(&[
        ("BP 125/82, pain 7/10, GPA 3.6/4.0, won 2-0", "[125, 82, 7, 3.6, 2, 0]", "[]"),
        ("No. 12/2027, 7/10/2027, exp 09/28", "[]", "[12, 7, 9, 28]"),
        ("72m2, A 31-YEAR-OLD, 1150-1450", "[72, 31, 1150, 1450]", "[2]"),
        ("between 4 and 9 million", r#"[4000000, 4, "9 million"]"#, "[]"),
        ("from 900 to 1.2 million", "[900]", "[900000000]"),
        ("$60k-90k", "[60000, 90000]", "[-90000]"),
        ("₹3.5 Cr, 14 LPA, 320 TEUR", "[35000000, 1400000, 320000]", "[]"),
        ("250 lakh", "[25000000]", "[]"),
        ("25.000 TEUR", "[25000000]", "[]"),
        ("$6MM, 2,5 Md€", "[6000000, 2500000000]", "[]"),
        ("6 mm, ₹500.00 Cr", "[6, 500]", "[6000000, 5000000000]"),
    ])
    .await;
}

#[tokio::test]
async fn feedback_gives_a_reading_only_if_there_is_no_other() {
    for (misread, source) in [(json!(1.25), "1.250 €"), (json!(25_000_000), "2.5 khokha")] {
        let message = feedback(misread, source).await;
        assert!(message.ends_with("check its decimal mark and its scale"), "{message}");
    }
    assert!(feedback(json!(125), "Mug - 12.50").await.ends_with("that is 12.5 or -12.5"));
}

#[tokio::test]
async fn a_list_a_clause_or_a_time_shows_no_decimal_mark() {
    expect(&[
        ("Years 5,6 and 7 have 14,000 pupils", "[14000]", "[14]"),
        ("Rooms 21,22 cost $1,450", "[1450]", "[1.45]"),
        ("See refs 8,11 for 2,345 cases", "[2345]", "[]"),
        ("Laut Ziffer 7.11 sind es 3.000 Stück", "[3000]", "[3]"),
        ("Abholung um 11.00 am Tor, 2.345 Stück", "[2345]", "[]"),
        ("Laptop 13.3 in, 2.345 Stück", "[2345]", "[]"),
        ("2,3 kg und 2.345 Stück", "[2345]", "[2.345]"),
        ("Preis 12,13 € für 2.345 Stück", "[2345]", "[2.345]"),
        ("2.345 kg, total 12.50", "[2.345]", "[2345]"),
    ])
    .await;
}

#[tokio::test]
async fn a_number_of_json_has_one_reading() {
    expect(&[
        (r#"{"note": "7,90 EUR für 1.450 Stück", "kg": 3.125}"#, "[3.125, 1450]", "[3125, 1.45]"),
        (r#"{"price": 7.99, "note": "1.450 Stück"}"#, "[1450]", "[]"),
        ("{\n  \"lat\": -33.868\n}", "[-33.868]", "[-33868]"),
        (
            r#"{"size":[800,600],"box":[[1,25],[2.125,4]]}"#,
            "[800, 600, 25, 2.125]",
            "[800600, 800.6, 1.25, 2125]",
        ),
        ("[201,202,203]", "[202]", "[201202203]"),
        (r#"Posten "Tasse": 1.450, zu 7,90 €"#, "[1450]", "[1.45]"),
        ("Gewicht [12,5] kg", "[12.5]", "[]"),
    ])
    .await;
}

#[tokio::test]
async fn an_exponent_may_have_lost_its_raising() {
    expect(&[
        ("4.1 × 10−6", "[4.1e-06]", r#"[4.1, "4.1", 6, -6, 10]"#),
        ("4.1 × 10–6", "[4.1e-06]", r#"[4.1, "4.1", 6, -6, 10]"#),
        ("4.1 x 10-6 mol", "[4.1e-06]", r#"[4.1, "4.1", 6, -6, 10]"#),
        ("4.1e−6", "[4.1e-06]", r#"[4.1, "4.1", 6, -6, 10]"#),
        ("4.1 E-06", "[4.1e-06]", r#"[4.1, "4.1", 6, -6, 10]"#),
        (
            "3 x 10-12 reps, 4 x 10-packs, 5 x 100 m, 6.5 EUR",
            "[3, 10, 12, 4, 5, 100, 6.5]",
            "[3e-12]",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_dash_is_a_minus_where_nothing_else_needs_one() {
    expect(&[
        ("—8°C, 6 Grad minus", "[-8, -6]", "[8, 6]"),
        ("Rabatt: € - 7,50", "[-7.5]", "[7.5]"),
        ("| Change | - 32 |", "[-32]", "[32]"),
        ("5 € - 7,50 €, | - 3 mugs |", "[7.5, 3]", "[]"),
        ("headache-12%, covid-19", r#"[12, -12, "headache"]"#, "[19]"),
        ("Ann Lee (1788-1861)", "[1788, 1861]", "[-1861]"),
    ])
    .await;
}
