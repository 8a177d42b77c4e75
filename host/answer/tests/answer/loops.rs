//! Loops, and answers that are only repetitive.

use serde_json::json;
use shapegate_answer::{LoopFinder, ends_in_loop};

/// How much of `text` has come, in pieces of `step` bytes, when it is stopped.
fn stopped_at(text: &str, step: usize) -> Option<usize> {
    let mut finder = LoopFinder::default();
    let cuts = (0..text.len()).step_by(step).map(|cut| text.floor_char_boundary(cut));
    cuts.chain([text.len()]).find(|cut| finder.is_looping(&text[..*cut]))
}

#[test]
fn a_loop_is_stopped_early() {
    let sentence = "I am sorry, but I have to say this once more. ";
    for (start, unit, within) in [
        ("", "\n", 1100),
        (r#"{"people": "#, "  \n", 1600),
        (r#"{"people": [1, "#, " \t\r\n", 1600),
        (r#"{"people": 1}"#, "\n\n", 1600),
        ("{", r#""tags": ["a", "b"], "#, 1600),
        (r#"{"note": "It is "#, "very ", 6200),
        (r#"{"note": ""#, "ha", 5200),
        (r#"{"note": ""#, "非常好，", 13_400),
        (r#"{"note": ""#, "哈", 5200),
        (r#"{"note": ""#, "\\n", 9300),
        (r#"{"note": ""#, " \\n\\t", 9300),
        (r#"{"note": [""#, sentence, 17_500),
        (r#"{"note": ""#, "And then it ended.\\n", 17_500),
        ("<think>", sentence, 17_500),
        ("", "{\"city\": \"Bergen\"}\n", 17_500),
    ] {
        let text = start.to_owned() + &unit.repeat(40_000 / unit.len());
        for step in [1, 37] {
            let at = stopped_at(&text, step);
            assert!(at.is_some_and(|at| at <= within), "{start}{unit}: {at:?}");
        }
    }
}

#[test]
fn white_space_needs_no_pattern_to_be_a_loop() {
    let mut random = fastrand::Rng::with_seed(1);
    let blank: String = (0..1600).map(|_| [' ', '\n', '\t'][random.usize(..3)]).collect();
    assert!(stopped_at(&format!("{{\"a\": {blank}"), 5).is_some());
}

#[test]
fn a_repetitive_answer_is_never_stopped() {
    let row = json!({"name": "no name was given", "sizes": [0, 0]});
    let deep = (0..90).fold(json!(0), |inner, _| json!({"a": inner}));
    let texts = [
        ("0,".repeat(99) + "0\n").repeat(300),
        "0 ".repeat(30_000),
        "n/a,none,open\n".repeat(3000),
        "| none | none |\n".repeat(3000),
        "<td>empty</td>".repeat(3000),
        "0x00, ".repeat(9000),
        "-".repeat(30_000),
        "=-".repeat(30_000),
        "─".repeat(30_000),
        "A".repeat(30_000),
        "x".repeat(30_000),
        "QUJD".repeat(9000),
        format!("a{}b", " ".repeat(4000)),
        "buffalo ".repeat(999),
        "I will not talk in class. ".repeat(500),
        (0..3000).map(|line| format!("This is line {line}. ")).collect(),
    ];
    let lists = [
        json!(vec![vec![0; 100]; 200]),
        json!(vec![row; 1000]),
        json!(vec!["the same words"; 3000]),
        json!(vec![(); 9000]),
        deep,
    ];
    for value in texts.into_iter().map(|text| json!(text)).chain(lists) {
        let answer = json!({"answer": value});
        let after_reasoning = format!("<think>It opens with {{\"answer.</think>{answer}");
        for text in [answer.to_string(), format!("{answer:#}"), after_reasoning] {
            assert_eq!(stopped_at(&text, 61), None, "{}", &text[..text.floor_char_boundary(90)]);
        }
    }
}

#[test]
fn a_text_that_was_cut_off_needs_only_a_short_loop() {
    for (unit, times, is_loop) in [
        ("  \n", 40, true),
        ("again and ", 12, true),
        (r#"{"tag": "red"}, "#, 8, true),
        ("0", 200, true),
        ("好的", 30, true),
        (" ", 40, false),
        ("again and ", 3, false),
        ("[0, 0, 0], ", 200, false),
    ] {
        let text = format!(r#"{{"city": "Bergen", "people": {}"#, unit.repeat(times));
        assert_eq!(ends_in_loop(&text), is_loop, "{text}");
        assert_eq!(ends_in_loop(&text[..text.floor_char_boundary(text.len() - 2)]), is_loop);
    }
    assert!(!ends_in_loop(""));
    assert!(!ends_in_loop(&(0..500).map(|id| format!(r#"{{"id": {id}}}, "#)).collect::<String>()));
}
