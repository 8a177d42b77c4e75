//! Prose that gives another value than the answer does.

use super::*;

const REVIEW: &str =
    r#"{"mood":"positive","item_count":5,"score":0.9,"by":"Ann Lee","tags":["a"]}"#;

fn review() -> Terms {
    let mood = json!({"enum": ["positive", "negative", "very bad", "负面"]});
    let mood = json!({"anyOf": [mood, {"type": "null"}]});
    terms(json!({"type": "object", "properties": {"mood": mood, "item_count": {}}}))
}

#[test]
fn prose_that_gives_another_value_is_disclaimed() {
    let texts = [
        "@\nFinal answer: negative",
        "@\nFinal answer: 6 apples",
        "@\n**Jibu:** Bob",
        "@\nJibu:\nBob",
        "@\nFinal answer: it was written by someone called Bob",
        "@\nNegative.",
        "@\nHer item count: twenty-one",
        "@\nNot positive but negative.",
        "@\nWeighing all of it together, the review comes out very bad in the end.",
        "@\n综合来看这条评论的整体倾向其实更接近负面。",
        "@\nEs sind 6.",
        "@\nSo 6, not 5.",
        "@\nKwa kuwa tumehesabu tena kwa makini, itemCount ni 6 kwa jumla.",
        "@\nGiven the signature at the bottom, by is better set to \"Bob\" here.",
        "@\nIt is by Bob.",
        "@\n- pears",
        "Answer: 6\n@",
        "The mood is negative.\n@",
        "The answer is 6.\n@",
        "@\nThe answer is 6 according to the second paragraph.",
        "Jibu: 6\n\nAs JSON:\n```json\n@\n```",
        "Mood: negative\n@",
        "By: Bob\n@",
        "@\n(in millions)",
        "Alle Angaben in Tsd.:\n@",
    ];
    expect_all(&review(), REVIEW, "disclaimed", &texts);
    for comment in ["negative", "6 sasa"] {
        let text = format!("{{\"mood\":\"positive\", // {comment}\n\"item_count\":5}}");
        expect_all(&review(), &text, "disclaimed", &["@", "Here: @"]);
    }
}

#[test]
fn prose_that_explains_the_values_is_left_out() {
    let texts = [
        "@\nFinal answer: positive",
        "@\nFinal answer: 5 apples",
        "@\nThe mood is positive, since the review has no complaints.",
        "@\nThe item count is 5, as 2 + 3 = 5.",
        "@\nThe score runs from 0 to 1. I am 90% sure.",
        "@\nShe likes it. However, it came later than she had hoped.",
        "@\n\n### Explanation:\n- **mood**: How the writer feels.\n- **by**: Ann Lee\n- `score`: 0.90",
        "@\nExplanation:\n1. She praises the \"great sound\" of it.\n2. She bought 5.",
        "@\nReason: clear praise\n- Fast delivery\n- Good price",
        "Step 1: read it.\nStep 2: fill in the fields.\n@",
        "@\nSource: https://example.com/x",
        "@\n说明：这条评论对产品的评价很高。",
        "Apples: 2\nPears: 3\nTotal: 5\n@",
        "It could be negative. She wants a second one, so it is positive:\n@",
        "Based on the 3 reviews that you gave, the output would be:\n```json\n@\n```",
    ];
    expect_all(&review(), REVIEW, "@", &texts);
}

#[test]
fn a_correction_may_name_the_old_value_too() {
    let texts = [
        "@\nKwa kuwa tumehesabu tena kwa makini, ni 6 wala si 5 kwa jumla.",
        "@\nLooking at all of it once more, I would call it negative and not positive.",
        "@\nLet me go through the sum once more: 2 + 4 = 6.",
        "@\nThe item count is 0.9 when all is said and done.",
        "@\nThe signature shows that it was Bob and not Ann Lee.",
    ];
    expect_all(&review(), REVIEW, "disclaimed", &texts);
    let texts = ["@\nThe amount is over the limit and so the right value is false."];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    let worked = r#"{"name":"3 times 5 is 15","approve":12}"#;
    expect_all(&object(), worked, "disclaimed", &["@\nJibu ni 15."]);
}

#[test]
fn prose_may_pick_from_a_list() {
    let list = terms(json!({"type": "array"}));
    let texts = ["Lebo: @\nJibu: bug", "@\nThe ticket is about a crash, so it is a bug."];
    expect_all(&list, r#"["billing","bug"]"#, "disclaimed", &texts);
    expect_all(&list, r#"["billing","bug"]"#, "@", &["@\nIt is a bug in the billing page."]);
    let texts = ["@\nOver 18: {\"n\":\"Ann\"}", "@\nOf these only {\"n\":\"Ann\"} is of age."];
    expect_all(&list, r#"[{"n":"Ann"},{"n":"Bob"}]"#, "ambiguous", &texts);
    let people = terms(json!({"type": "array", "items": {"properties": {"n": {}}}}));
    expect_all(&people, r#"{"n":"Ann"}"#, "ambiguous", &["@\nBob is mentioned too."]);
    expect(&people, &[("{\"n\":\"Ann\"}\nShe signed the letter.", r#"[{"n":"Ann"}]"#)]);
}

#[test]
fn a_lone_word_is_a_value_unless_it_is_a_courtesy() {
    let texts =
        ["@\nAbgelehnt.", "@\n**Bob Smith.**", "@\n拒绝。", "@\nDenied!\nIt is over the limit."];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    expect_all(&object(), ANSWER, "@", &["@\nApproved.", "@\nThanks!", "@\nFertig."]);
}

#[test]
fn a_verdict_in_words_must_agree_with_a_boolean() {
    let any = terms(json!({}));
    let against = [
        "@\nVerdict: DENY",
        "Decision: block\n\n@",
        "@\nFinal answer: do not approve",
        "@\nErgebnis: abgelehnt",
        "@\n结论：不批准",
    ];
    expect_all(&any, r#"{"approve":true}"#, "disclaimed", &against);
    let agreeing = ["@\nVerdict: Approved", "Final answer: yes\n@", "Result: ```json\n@\n```"];
    expect_all(&any, r#"{"approve":true}"#, "@", &agreeing);
    expect_all(&any, r#"{"is_spam":false}"#, "disclaimed", &["@\nVerdict: spam", "It is spam.\n@"]);
    expect_all(&any, r#"{"is_spam":false}"#, "@", &["@\nVerdict: not spam"]);
    expect_all(
        &any,
        r#"{"approve":false}"#,
        "@",
        &["@\nVerdict: Denied", "Result: <json>@</json>"],
    );
    expect_all(&any, r#"{"is_spam":true}"#, "disclaimed", &["Final answer: not spam\n@"]);
}

#[test]
fn a_conclusion_may_not_add_to_the_answer() {
    let any = terms(json!({}));
    let texts = ["@\nFinal answer: bug, billing, login", "@\nAlso: login", "@\nAlso \"login\"."];
    expect_all(&any, r#"["bug","billing"]"#, "disclaimed", &texts);
    expect_all(&any, r#"["bug","billing"]"#, "@", &["@\nFinal answer: bug, billing"]);
    expect_all(&any, r#"{"name":"Ann"}"#, "disclaimed", &["@\n**Final Answer**\nBob"]);
    let texts = ["@\nThe answer is 5k.", "@\nFinal answer: 5^2", "@\n\\boxed{5\\pi}"];
    expect_all(&any, r#"{"n":5}"#, "disclaimed", &texts);
    expect_all(&any, r#"{"n":5}"#, "@", &["@\nThe answer is 5km.", "@\n\\boxed{5^\\circ}"]);
}

#[test]
fn a_label_may_give_a_value_in_any_form() {
    let texts = [
        "@\nMood: mixed",
        "@\nFinal answer: hard to say",
        "@\nBy: Jean de la Tour",
        "@\nBy: Ann Lee Smith",
        "@\nFinal answer: 5/8",
        "@\nFinal answer: $\\frac{3}{5}$",
        "@\nThe answer is −5.",
        "@\nFinal answer: √5",
        "@\nThe item count comes to about 5M in all.",
        "@\nIt is by IBM.",
    ];
    expect_all(&review(), REVIEW, "disclaimed", &texts);
    expect_all(&review(), REVIEW, "ambiguous", &["@\n<|begin_of_box|>6<|end_of_box|>"]);
    expect_all(&review(), "", "disclaimed", &["{\"item_count\":4.2 /* $4.2m */}"]);
    let texts = [
        "@\nConclusion: solid work.",
        "@\nScore: high",
        "@\nBy: given as Ann Lee",
        "@\nItem count: 5/10",
    ];
    expect_all(&review(), REVIEW, "@", &texts);
}

#[test]
fn a_list_that_is_given_again_must_be_the_same() {
    let any = terms(json!({}));
    let texts = ["In: @\nOrdered: 2, 4, 9", "@\nEven: 4, 2", "@\nOdd: 9"];
    expect_all(&any, "[9,4,2]", "disclaimed", &texts);
    let texts = ["@\n\n- Oslo\n- Lima\n- La Paz", "@\nFound:\n1. Lima\n2. Oslo"];
    expect_all(&any, r#"{"cities":["Oslo","Lima"]}"#, "disclaimed", &texts);
    let texts = ["@\n\n- Oslo\n- Lima", "@\nCities: Oslo and Lima", "@\nNorthmost: Oslo"];
    expect_all(&any, r#"{"cities":["Oslo","Lima"]}"#, "@", &texts);
}

#[test]
fn the_work_may_arrive_at_another_value_with_a_noun_after_it() {
    let any = terms(json!({}));
    let texts = ["So Mia keeps 12 coins.\n@", "@\nIhr bleiben also 12 Münzen."];
    expect_all(&any, r#"{"n":8}"#, "disclaimed", &texts);
    let texts =
        ["She had 12 coins.\nShe keeps 8 coins.\n@", "Going by the 3 rules that you gave me:\n@"];
    expect_all(&any, r#"{"n":8}"#, "@", &texts);
    let texts = ["It is a negative review.\n@", "@\nThe text has a negative mood throughout."];
    expect_all(&review(), REVIEW, "disclaimed", &texts);
    expect_all(&review(), REVIEW, "@", &["@\nThere is no negative mood in it."]);
    let texts = ["Some say Oslo, but the answer is **Bern**.\n@", "@\nDie Antwort ist Bern."];
    expect_all(&any, r#"{"city":"Oslo"}"#, "disclaimed", &texts);
    expect_all(&any, r#"{"city":"Oslo"}"#, "@", &["The answer is Oslo.\n@"]);
}

#[test]
fn a_lead_in_may_reject_what_the_answer_approves() {
    let texts =
        ["No.\n@", "It is late, so it must be denied.\n```json\n@\n```", "@\nUrteil: abgelehnt"];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    expect_all(&object(), r#"{"approve":false,"name":true}"#, "@", &texts[..2]);
}

#[test]
fn a_lead_in_may_count_more_items_than_there_are() {
    let people = terms(json!({"type": "array", "items": {"properties": {"n": {}}}}));
    for answer in ["[]", r#"{"n":"Ann"}"#] {
        expect_all(&people, answer, "disclaimed", &["The text has 3 people:\n@", "找到3人：\n@"]);
    }
    let texts =
        ["Here are up to 5 people:\n@", "Of the 5 people, these signed:\n@", "From page 7:\n@"];
    expect_all(&people, r#"[{"n":"Ann"},{"n":"Bob"}]"#, "@", &texts);
}

#[test]
fn the_words_of_a_long_string_are_the_answers_own() {
    let answer = json!({"text": "It was written by Bob. ".repeat(20)}).to_string();
    expect_all(&terms(json!({})), &answer, "@", &["@\nAnswer: Bob"]);
    expect_all(&terms(json!({})), &answer, "disclaimed", &["@\nAnswer: Ann"]);
}
