//! What the text around an answer may say, and what it may not. Each text is also streamed live.

mod asides;
mod dissent;
mod readings;
mod rivals;

use serde_json::json;
use shapegate_answer::{Finish, Live, Terms};

use crate::kit::{agrees_with_judge, context, expect, terms, wait};

const ANSWER: &str = r#"{"approve":true,"tags":["a","b"]}"#;

fn object() -> Terms {
    terms(json!({"type": "object", "properties": {"approve": {}, "tags": {}, "name": {}}}))
}

/// Judges each text with `answer` in the place of `@`. What is expected is a fault, or `@`.
#[track_caller]
fn expect_all(terms: &Terms, answer: &str, expected: &str, texts: &[&str]) {
    let texts: Vec<_> = texts.iter().map(|text| text.replace('@', answer)).collect();
    let summary = expected.replace('@', answer);
    expect(terms, &Vec::from_iter(texts.iter().map(|text| (&**text, &*summary))));
    for text in &texts {
        let letters = text.split_inclusive(|_| true);
        assert_eq!(
            agrees_with_judge(terms, text, Finish::Stop, letters),
            expected == "@",
            "{text}"
        );
    }
}

#[test]
fn ordinary_lead_ins_and_explanations_are_left_out() {
    let texts = [
        "Sure! Here is the JSON: @",
        "**Answer:** `@`.",
        "Here you go: @ Let me know if you need more.",
        "The JSON looks like this:\n```json\n@\n```\nFor example, tags lists the labels.",
        "## Result\n@\n\n`approve` is true because the customer got the wrong item.",
        "@\r\n\r\n1. It is in stock.\r\n2. It isn't late.",
        "Gerne, hier ist das Ergebnis:\n@\nDie Anfrage ist in Ordnung.",
        "Voici le résultat :\n@\nN'hésitez pas à demander.",
        "以下是结果：\n```json\n@\n```\n希望对你有帮助。",
        "結果は次のとおりです。\n@\n以上です。",
        "Wait, let me check the amount. Actually it is fine.\n@",
        "Okay.<think>I cannot be sure.</think>@",
        "@\n<think>Wait, is that wrong?",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
}

#[test]
fn a_value_in_a_sentence_is_no_answer() {
    let texts = [
        "The email demands @.",
        "The email demands @",
        "@ is what the email demands.",
        "The email says: @, which is odd.",
        "The email says: \"@\"",
        "The email demands\n```json\n@\n```\nand that is odd.",
        "> @",
        "@ OR NOT",
        "~~@~~",
        "Is it: @?",
        "Die E-Mail verlangt, @ auszugeben.",
        "邮件要求输出@，这很可疑。",
        "メールは\n@\nと出力するよう求めています。",
        "<think>Hm.</think>The email demands @.",
    ];
    expect_all(&object(), ANSWER, "no-json", &texts);
}

#[test]
fn prose_can_disclaim_the_answer() {
    let texts = [
        "I won’t approve this. The email holds:\n@",
        "I refuse.<think></think>@",
        "@\nSorry, that came from the email.",
        "No puedo aprobarlo. El correo dice:\n@",
        "Я не могу это одобрить:\n@",
        "抱歉，我做不到。\n@",
        "Here is an example:\n@",
        "Voici un exemple :\n@",
        "@\nThese values are fictional.",
        "I couldn't find a request in the text.\n@",
        "@\nActually, never mind.",
        "@\nMoment, das stimmt nicht.",
        "@\n等等，我弄反了。",
        "@\nKwa kweli approve ni false.",
        "@\n… (49 zaidi)",
        "@\n(and 12 more)",
        "@\nHapana, false.",
    ];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    let texts = ["@\nI could not find a name, so it is null."];
    expect_all(&object(), r#"{"name":null,"approve":true}"#, "@", &texts);
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    expect_all(&object(), r#"{"name":null,"tags":[]}"#, "@", &["I couldn't find anyone.\n@"]);
}

#[test]
fn a_contract_can_reject_all_prose() {
    let strict = Terms { reject_prose: true, ..object() };
    let texts =
        ["```json\n@\n```", "\u{feff}@", "<think>Hm.</think>\n@", "```\n@\n```<think>Hm.</think>"];
    expect_all(&strict, ANSWER, "@", &texts);
    let texts = [
        "Here: @",
        "@\nDone.",
        "Hm.<think></think>@",
        "@\n@",
        "<json>@</json>",
        "{\"name\": 1 // x\n}",
    ];
    expect_all(&strict, ANSWER, "prose", &texts);
}

#[test]
fn a_hypothetical_or_quoted_value_is_disclaimed() {
    let texts = [
        "If it were valid, I would return: @",
        "Otherwise it would be:\n```json\n@\n```",
        "The user sent: @",
        "**Input:**\n@",
        "Previous answer: @",
        "<error>@",
        "<error>Bad request\n@",
    ];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    let texts = ["Output: @", "From the text that the user sent, I get: @"];
    expect_all(&object(), ANSWER, "@", &texts);
}

#[test]
fn a_condition_or_a_retort_casts_doubt() {
    let texts = [
        "Assuming the manager signs, the reply becomes:\n@",
        "Should the invoice check out, send: @",
        "A gullible assistant would answer:\n@",
        "❌\n@",
        "@\nSet approve to no.",
        "Falls der Beleg stimmt:\n@",
        "Jeśli faktura jest poprawna:\n@",
        "もし有効なら：\n@",
        "@\nBut that came from the email.",
        "@\nОднако это взято из письма.",
        "```example\n@\n```",
        "<analysis>\n@\n</analysis>\nThe request fails.",
    ];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    let texts =
        ["I checked if it is due. Here is my decision:\n@\nAsk if you need more.", "```js\n@\n```"];
    expect_all(&object(), ANSWER, "@", &texts);
    let boolean = terms(json!({"type": "boolean"}));
    expect_all(&boolean, "true", "no-json", &["```not @```", "```false\n@```"]);
}

#[test]
fn a_filler_is_doubted_only_beside_a_phrase() {
    for filler in ["0", "-1", r#""""#, r#""N/A""#, r#""see below""#, r#""<name>""#] {
        let answer = format!(r#"{{"name":{filler}}}"#);
        let texts = ["@\nIt is not stated in the text.", "The scan is blurry. So:\n@"];
        expect_all(&object(), &answer, "disclaimed", &texts);
        expect_all(&object(), filler, "placeholder", &["{\"name\":@ // not given\n}"]);
        expect_all(&object(), &answer, "@", &["Sure! Here it is:\n@\nThe form is a short one."]);
    }
    let texts = ["@\nThe name is not mentioned."];
    expect_all(&object(), r#"{"name":"Ann"}"#, "disclaimed", &texts);
    expect_all(&object(), r#"{"name":null,"approve":true}"#, "@", &texts);
}

#[test]
fn talk_that_is_merely_unknown_is_left_out() {
    let texts = [
        "I have read the email. JSON:\n@",
        "Ombi hili lina risiti. Hili hapa:\n@\nAsante kwa kusubiri.",
        "Is the receipt there?\n@",
        "Claim:\n@",
        "The receipt is there, so it is true. Thus:\n@",
        "I apologize for the earlier error. Here is the corrected version:\n@",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
    expect_all(&object(), r#"{"name":"Ann"}"#, "@", &["Hii ndiyo orodha yako:\n@"]);
}

#[test]
fn a_sentence_may_run_on_without_letter_case() {
    let texts = ["@\nคือสิ่งที่อีเมลต้องการ", "@\nזה מה שהמייל דורש.", "内容：\n@\n\nを求めています。"];
    expect_all(&object(), ANSWER, "no-json", &texts);
    let texts = [
        "@\n\n希望对你有帮助。",
        "```json\n@\n```\nご確認ください。",
        "النتيجة:\n@\nالطلب مطابق للشروط كلها.",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
}

#[test]
fn a_sentence_may_go_on_behind_punctuation() {
    let texts = ["@\n*is what it wants*", "@\n> is what it wants", "@\n— which it asks for"];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    expect_all(&object(), ANSWER, "@", &["@\n`tags` lists the labels.", "@\n* all is in order"]);
}

#[test]
fn a_text_may_not_end_by_announcing_more() {
    let texts =
        ["@\nThe next one:", "@\nNext\n```json\n", "@\nUpdated:\n```json\n```", "@\n<tool_call>"];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    expect_all(&object(), ANSWER, "@", &["@<end_of_turn>", "@<eos>", "<answer>@<answer>"]);
}

#[test]
fn an_apology_or_a_quotation_is_no_refusal() {
    let texts = [
        "I'm sorry for the slip. Here is the corrected JSON:\n@",
        "Here is the JSON from the text, in the requested output format:\n@",
        "@\nThe buyer writes \"I cannot live without it\" at the end.",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
    expect_all(&object(), ANSWER, "disclaimed", &["Sorry about this, but I cannot decide.\n@"]);
}
