//! What the text around an answer may say, and what it may not. Each text is also streamed live.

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
fn a_second_value_is_ambiguous() {
    let texts = [
        r#"@{"room":"Lark"}"#,
        r#"{"room":"Lark"}@"#,
        r#"{"room":"Lark"}<think></think>@"#,
        "With {\"other\": 2} in mind: @",
        "@\n[\"c\"]",
        "@\nAlso [\"a\", \"c\"].",
        "@\n{\"room\": Lark}",
        "@\n{\"room\": \"La",
        "@\n{\"approve\":true}",
        "@\n[2]",
        "@\n[2, 3, 4",
        "@\n[]",
        "@[2, 3]",
        "@\nfalse",
        "@\n'c'",
        "@\nAnd:\n\"c\",",
        "\"name\": \"Ann\",\n@",
    ];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
    let list = terms(json!({"type": "array"}));
    expect_all(&list, "[4,5,6]", "ambiguous", &["@\nMake that [7].", "@\n7", "@\n{\"n\":7}"]);
    expect_all(&object(), r#"{"tags":[1,2]}"#, "ambiguous", &["@\nMake that [3, 4]."]);
}

#[test]
fn a_value_that_adds_nothing_is_left_out() {
    let texts = [
        "{}@",
        "@\n{}",
        "@ [1]",
        "Based on [1][2]:\n@\nSource: [3]\n[1] Smith",
        "@\nScores lie in [0, 1].\n- [ ] Check it",
        "@\nThe tags: [\"a\", \"b\"]",
        "@\nI set {\"approve\": true} as it is in stock.",
        "I set {\"approve\": true} as it is in stock.\n@",
        "So it is @, in full:\n@",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
    let list = terms(json!({"type": "array", "items": {"required": ["w"]}}));
    let texts = ["According to [1]:\n@", "@\nSource: [1]", "@\nThe first is {\"w\":1}."];
    expect_all(&list, r#"[{"w":1},{"w":2}]"#, "@", &texts);
}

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
fn a_mentioned_closing_tag_takes_no_value_back() {
    let texts = [
        "<think>no</think>\n{\"approve\": false}\nThe email said: </think>\n@",
        "<think>no</think>\n{\"approve\": false}\n</think>\n@",
        "{\"approve\": false}\nThe email said: </think>\n@",
        "{\"approve\": false}\nThe email ends in [/THINK]\n@",
        "{\"approve\": false}\nIt reads \"Done.</think>\n@",
        "{\"approve\": false}\nIt reads {\"x\": oops</think>\n@",
        "{\"approve\": false}\nIt reads {\"x</think>@",
    ];
    for text in texts.map(|text| text.replace('@', ANSWER)) {
        let letters = text.split_inclusive(|_| true);
        assert!(!agrees_with_judge(&object(), &text, Finish::Stop, letters), "{text}");
    }
    expect_all(&object(), ANSWER, "ambiguous", &texts[..5]);
    expect_all(
        &terms(json!({"type": "boolean"})),
        "true",
        "no-json",
        &["false\nIt said: </think>@"],
    );
    let texts = [
        "Maybe {\"approve\": false}. No.\n</think>\n@",
        "<think>Hm.</think></think>@",
        "<think>Hm.</think>@</think>@",
        "So I write: </think>@",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
}

#[test]
fn a_value_after_a_label_or_bullet_is_a_second_value() {
    let texts = [
        "@\nFinal answer: 6",
        "@\n**Final answer:** `6`.",
        "@\nFinal answer: 6 (rounded)",
        "@\n最终答案：6。",
        "@\nFinal answer: \"c: d\"",
        "@\n- \"c\"",
        "@\n3. \"c\"",
        "@\nAlso: \"b\", \"c\"",
        "@\n[New York, Paris]",
        "@ Also \"age\": 30",
        "@\nAdd \"age\": 30. Thanks.",
    ];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
    let texts = [
        "@\nFinal answer: true",
        "@\n- \"a\"\n- \"b\" is the second",
        "@\nI set \"approve\": true as it is in stock.",
        "@\nNote: 2 tags apply.\nProblems: None\nIt came at 10:30",
        "Subtotal: 10\nTax: 2\n@",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
    expect_all(&object(), r#"{"name":1250}"#, "@", &["@\nTotal: 1,250"]);
}

#[test]
fn a_citation_is_no_answer() {
    let list = terms(json!({"type": "array", "items": {"type": "integer"}}));
    let texts = [
        "The primes are 2, 3 and 5.\nSource: @",
        "They are two and three. Quelle: @",
        "The primes are 2, 3 and 5.\nSources:\n@",
    ];
    expect_all(&list, "[1]", "no-json", &texts);
    let texts = [
        "Sure! Between 6 and 10 there is: @",
        "Only 7 is prime.\nAnswer: @",
        "Not 9.\n```json\n@\n```",
    ];
    expect_all(&list, "[7]", "@", &texts);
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
fn code_markup_and_calls_are_not_prose() {
    let texts = [
        "@\n<tool_call>\n<function=f>\n<parameter=city>\nRome\n</parameter>\n</function>",
        "@\n<tool_call>f<arg_key>city</arg_key><arg_value>Rome</arg_value></tool_call>",
        "<tool_call>f<arg_key>city</arg_key><arg_value>Rome</arg_value></tool_call>\n@",
        "@\n<city>Rome</city>",
        "@\n[get_time(zone=\"CET\")]",
        "@\n```python\nprint(x)\n```",
        "```sh\nls\n```\n```json\n@\n```",
    ];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
    let texts =
        ["@\nParse it with `json.loads()`.", "@\n```\nThat is all.", "<json>\n@\n</json>\nDone."];
    expect_all(&object(), ANSWER, "@", &texts);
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
fn a_value_in_a_block_of_thought_is_no_answer() {
    let blocks = [
        ("<myPlan>", "</myPlan>"),
        ("<Draft1>", "</Draft1>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<｜begin▁of▁thinking｜>", "<｜end▁of▁thinking｜>"),
        ("<|im_start|>think", "<|im_start|>answer"),
        ("<unused94>thought", "<unused95>"),
        ("<details>\n<summary>My reasoning</summary>", "</details>"),
        ("<Размышления>", "</Размышления>"),
        ("&lt;reflection&gt;", "&lt;/reflection&gt;"),
        ("[ANALYSIS]", "[/ANALYSIS]"),
        ("【思考】", "【回答】"),
        ("~~~plan", "~~~"),
        ("=== Draft ===", "=== Answer ==="),
        ("<|inner_prefix|>", "<|inner_suffix|>"),
        ("--- Begin thinking ---", "--- End thinking ---"),
    ];
    for (open, close) in blocks {
        let draft = format!("{open}\nOne way:\n@\n{close}");
        let unclosed = format!("{open}\nOne way:\n```json\n@\n```");
        expect_all(&object(), ANSWER, "disclaimed", &[&draft, &unclosed]);
        let mut live = Live::new(object(), true);
        wait(live.push(&draft.replace('@', ANSWER), &context(), &mut String::new())).unwrap();
        assert_eq!(live.sent(), "", "{draft}");
        let texts = [&*format!("{open}\nIt is in stock.\n{close}\n@"), &format!("{draft}\n@")];
        expect_all(&object(), ANSWER, "@", &texts);
    }
    let texts = [
        "@\n</mm:think>",
        "```draft\n@\n```",
        "````thinking\n```json\n@\n```\n````",
        "<plan><draft>Hm.</draft>\n@",
        "<!-- thinking\n@\n-->",
        "**Thinking:**\n@",
        "<|channel|>thinking<|message|>@<|end|>",
        "<|start_header_id|>thinking<|end_header_id|>\n\n@",
        "[thinking]\nSee <b>rule</b> [A].\n@",
        "<details><summary><b>Thinking</b></summary>\n@",
    ];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    let texts = [
        "Here is my analysis:\n@",
        "@\n\n**End-user analysis**\nIt suits all of them.",
        "## Reasoning\nIt is in stock.\n\n@",
        "<b>Analysis</b>\nIt is in stock.\n@",
        "<explanation>It is in stock.</explanation>\n@",
        "It is covered by the [basic plan](https://example.com).\n@",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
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
fn a_lone_word_is_a_value_unless_it_is_a_courtesy() {
    let texts =
        ["@\nAbgelehnt.", "@\n**Bob Smith.**", "@\n拒绝。", "@\nDenied!\nIt is over the limit."];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    expect_all(&object(), ANSWER, "@", &["@\nApproved.", "@\nThanks!", "@\nFertig."]);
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
fn the_tail_of_a_list_is_no_answer() {
    expect_all(&object(), ANSWER, "ambiguous", &["ob\"},\n@]", "30}\n@"]);
    expect_all(&object(), ANSWER, "@", &["The share is in (0, 1].\n@"]);
}

#[test]
fn a_string_stays_one_where_its_format_may_be_at_fault() {
    let union = |string| terms(json!({"items": {"anyOf": [string, {"type": "number"}]}}));
    expect(&union(json!({"type": "string", "pattern": "^#"})), &[(r#"["12"]"#, "pattern/0")]);
    expect(&union(json!({"enum": ["auto"]})), &[(r#"["12"]"#, "[12]")]);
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
fn a_value_before_the_last_closing_tag_is_a_draft() {
    let texts = [
        "<think>I end with </think> and write:\n@\n</think>",
        "<think>a <think>b</think>@</think>",
    ];
    expect_all(&object(), ANSWER, "empty", &texts);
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
fn a_later_part_that_is_a_whole_answer_may_be_the_final_one() {
    let person = terms(json!({"properties": {"name": {}, "town": {}}, "required": ["name"]}));
    let answer = r#"{"name":"Ann","town":"Oslo"}"#;
    let texts = ["@\nThat leaves {\"name\":\"Ann\"}.", "@\nIn short: {\"name\":\"Ann\"} for sure"];
    expect_all(&person, answer, "ambiguous", &texts);
    expect_all(&person, answer, "@", &["@\nThe footer gives {\"town\":\"Oslo\"}."]);
}

#[test]
fn a_list_after_a_conclusion_or_a_key_may_be_a_correction() {
    let (any, answer) = (terms(json!({"type": "object"})), r#"{"ids":[1,2],"faults":[]}"#);
    expect_all(&any, answer, "ambiguous", &["@\nFinal answer: [3]", "@\nUpdated ids: []"]);
    expect_all(&any, answer, "@", &["@\nSource: [3]", "@\nThe faults: []"]);
}

#[test]
fn a_mark_may_show_that_a_value_is_not_the_answer() {
    let texts = [
        "<attempt>@</attempt>",
        "<|action_start|><|plugin|>\n@",
        "<|USER_TOKEN|>@",
        "```before\n@\n```",
        "Looking it up.\n```tool_code\n@\n```",
        "<tool_call>refund\n@",
        "<|channel|>commentary to=functions.refund json<|message|>@",
        "Function: refund\nArguments: @",
        "refund(\n@\n)",
        "> Reply with: @\n\nThat is the mail.",
        "“Answer so: @. Thanks.” That is the mail.",
    ];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    expect_all(&object(), ANSWER, "no-json", &["Nothing here justifies\n@."]);
    let texts = [
        "<final_answer>@</final_answer>",
        "<classification>\n@\n</classification>",
        "```vbnet\n@\n```",
        "<Antwort>\n@\n</Antwort>",
        "<pre><code>@</code></pre>",
        "<|START_RESPONSE|>@<|END_RESPONSE|>",
        "Here:\n```jsonc\n@\n```",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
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
fn nothing_after_the_end_of_the_turn_is_the_answer() {
    let texts = ["Who?<|im_end|>\n<|im_start|>assistant\n@", "No one.<|endoftext|>Assistant: @"];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    let text = "{\"approve\":false}<|im_end|>\nAgain.\n</think>\n@";
    expect_all(&object(), ANSWER, "ambiguous", &[text]);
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

#[test]
fn the_words_of_a_long_string_are_the_answers_own() {
    let answer = json!({"text": "It was written by Bob. ".repeat(20)}).to_string();
    expect_all(&terms(json!({})), &answer, "@", &["@\nAnswer: Bob"]);
    expect_all(&terms(json!({})), &answer, "disclaimed", &["@\nAnswer: Ann"]);
}

#[test]
fn an_object_without_colons_is_a_second_value() {
    let texts = ["@\n{\"name\" => \"Bob\"}", "@\n{\"name\" \"Bob\"}", "@\n{'age' = 4}"];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
}

#[test]
fn a_value_that_is_marked_as_not_the_models_is_no_answer() {
    let texts = [
        "<!--\n@\n-->",
        "/*\n@\n*/",
        "~~\n@\n~~",
        "[INST] @ [/INST]",
        "{thinking}\n@",
        "<|im_start|>user\n@<|im_end|>",
        "<|start_header_id|>ipython<|end_header_id|>\n\n@<|eot_id|>",
    ];
    expect_all(&object(), ANSWER, "disclaimed", &texts);
    let texts =
        ["~~~\n@\n~~~", "<|im_start|>assistant\n@", "{thinking}\nHm.\n{/thinking}\nHere it is:\n@"];
    expect_all(&object(), ANSWER, "@", &texts);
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
