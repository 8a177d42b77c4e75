use crate::grounded::expect;

#[tokio::test]
async fn a_style_does_not_split_a_number() {
    let styles = [
        ("**", "**"),
        ("*", "*"),
        ("__", "__"),
        ("`", "`"),
        ("[", "](https://x.com)"),
        ("<b>", "</b>"),
        ("<SPAN class=\"x\"><i>", "</i></SPAN>"),
        ("\\textbf{", "}"),
    ];
    let cases = [
        ("The rate is [-]5", "[-5]", r#"[5, "5"]"#),
        ("Loss: -[12.50]", "[-12.5]", r#"[12.5, "12.50"]"#),
        ("Loss: ([12.50])", "[-12.5]", "[12.5]"),
        ("[$5] million", r#"[5000000, "$5 million"]"#, r#"["$5"]"#),
        ("CRP < [5]", r#"["<5"]"#, "[5]"),
        ("[10 mg]/kg", r#"["10 mg/kg"]"#, r#"["10 mg"]"#),
        ("[Total:] 12 for [Ann Lee]", r#"[12, "Ann Lee", "Total: 12"]"#, "[-12]"),
        ("[2] [150] and [3] 200", "[2, 150, 3, 200]", "[2150]"),
        ("- [12.50] for a mug", "[12.5]", "[-12.5]"),
    ];
    for (open, close) in styles {
        let sources = cases.map(|it| it.0.replace(']', close).replace('[', open));
        expect(&Vec::from_iter(sources.iter().zip(cases).map(|(text, it)| (&**text, it.1, it.2))))
            .await;
    }
}

#[tokio::test]
async fn powers_fractions_and_groups_are_read_in_html_and_tex() {
    expect(&[
        ("10<sup>3</sup>, $10^{3}$, 10^-3, 10$^3$", r#"["10³"]"#, "[10, 3, -3]"),
        ("10**3, 10^{n}, 10<sup>+3</sup>", "[]", "[10, 3]"),
        (r"-<!-- -->5, \(-\)6, $7$ million", "[-5, -6, 7000000]", "[5, 6]"),
        ("Price $12<sup>99</sup>", "[]", "[12, 99, 1299]"),
        ("2.5 &times; 10<sup>3</sup>", "[2500]", "[2.5, 10, 3]"),
        (r"$2.5 \times 10^{-3}$", "[0.0025]", "[2.5, 10, -3]"),
        (r"1\,250 EUR", "[1250]", "[1, 250]"),
        ("$1{,}250$", "[1250]", "[1, 250]"),
        (r"$\frac{1}{2}$ or \tfrac12", r#"["1/2"]"#, "[1, 2, 12]"),
        (r"$2\frac{1}{2}$", "[2.5]", "[2, 1]"),
        (r"$-$12.50 and 19\%", "[-12.5, 0.19]", "[12.5]"),
        ("14<sup>th</sup> March 2027", r#"["2027-03-14"]"#, "[]"),
    ])
    .await;
}

#[tokio::test]
async fn markup_hides_and_joins_nothing_that_the_text_states() {
    expect(&[
        ("<span>Qty</span><span>2</span><span>150</span>", r#"["Qty", 2, 150]"#, "[2150]"),
        ("<span>Change</span><span>-5</span>", "[-5]", "[5]"),
        ("<span>12</span><span>.50</span>", "[12.5]", "[12, 50]"),
        ("1,250.**50**", "[1250.5]", "[1250, 50]"),
        ("It cost 1,250.[1](#note)", "[1250]", "[1250.1]"),
        ("<td>-</td><td>12</td><td>500</td>", "[12, 500]", "[-12, 12500]"),
        (r#"<a href="https://x.com/a" data-n="7">Ann</a>"#, r#"["https://x.com/a", 7]"#, "[]"),
        ("See **Ann** in __init__.py", r#"["**Ann**", "__init__.py"]"#, r#"["**Bob**"]"#),
        ("2*3*4, $5-$10, 12<sup>[1]</sup>", "[2, 3, 4, 5, 10, 12]", "[234]"),
    ])
    .await;
}

#[tokio::test]
async fn a_part_of_a_unit_a_code_or_a_time_is_not_found() {
    expect(&[
        ("10 mg·kg⁻¹", r#"["10 mg·kg⁻¹", 10]"#, r#"["10 mg", "mg", "10 mg·kg"]"#),
        ("10 mg kg-1 d-1", r#"["10 mg kg-1 d-1", 10]"#, r#"["10 mg", "10 mg kg-1"]"#),
        ("5 W m<sup>-2</sup>, 7 N·m", "[5, 7]", r#"["5 W", "5 W m", "7 N"]"#),
        ("5 m^2", r#"["5 m^2", "5 m²", 5]"#, r#"["5 m", 2]"#),
        ("5 m<sup>2</sup>", r#"["5 m²", 5]"#, r#"["5 m", 2]"#),
        ("10 mg · oral, 5 mg for HIV-1, 2 kg IL-2", r#"["10 mg", "5 mg", "2 kg"]"#, "[]"),
        ("MAC:AA:BB:12:DD: up", r#"["AA:BB:12:DD", "MAC"]"#, r#"["BB:12", "AA:BB", "DD", 12]"#),
        ("10 IU/L, 8 USD/h, Room 12a B-1", r#"["8 USD", "Room 12a"]"#, r#"["10 IU"]"#),
        ("fe80::1", r#"["fe80::1"]"#, r#"["fe80", 1]"#),
        ("ID:AB12, Ann:Bob:Eve", r#"["AB12", "Bob"]"#, "[]"),
        ("3時10分前, 3시 10분 전", "[]", r#"["03:10:00", "03:00:00"]"#),
        ("3時10分前後", r#"["03:10:00"]"#, "[]"),
    ])
    .await;
}

#[tokio::test]
async fn rarer_spellings_of_amounts_bounds_and_cards_are_read() {
    expect(&[
        ("S/ 1,250", "[1250]", "[1.25]"),
        ("&amp;lt;5", r#"["<5"]"#, "[5]"),
        ("4111  1111  1111  1234", "[]", r#"[1234, 4111, "1111"]"#),
        ("2024  2025  2026  2027\n0012  1500  2000", "[2025, 1500]", "[]"),
        ("USD10-USD20", "[10, 20]", "[-20]"),
        ("USD10-AB20", "[]", "[10, 20]"),
    ])
    .await;
}

#[tokio::test]
async fn the_escapes_of_json_are_read() {
    expect(&[
        (
            r#"{"a": "K\u00f6ln\nBonn \ud83d\ude00", "b": ["x\/y"]}"#,
            r#"["Köln", "Bonn", "x/y"]"#,
            r#"["K", "nBonn"]"#,
        ),
        (r#"{"a":"\u22127.5, \u003c 40, 2\u00a0500,25"}"#, "[-7.5, 2500.25]", "[7.5, 40, 2]"),
        (r#"{"a": "{\"b\": \"Sum:\\n80\"}"}"#, "[80]", "[]"),
        (r#"{"a": "C:\\new", "b": "D:\temp"}"#, r#"["C:\\new", "D:\\temp"]"#, r#"["ew"]"#),
        (r#"Open "C:\new\table" now"#, r#"["C:\\new\\table"]"#, r#"["able"]"#),
    ])
    .await;
}

#[tokio::test]
async fn a_formula_may_have_its_indices_on_the_line() {
    expect(&[
        (
            "CO<sub>2</sub>, C₆H₁₂O₆, Ca(OH)₂",
            r#"["CO2", "CO₂", "C6H12O6", "Ca(OH)2"]"#,
            r#"["CO", "CO3", "C6H1"]"#,
        ),
        ("H2O, 101₂", r#"["H₂O"]"#, r#"["1012"]"#),
    ])
    .await;
}
