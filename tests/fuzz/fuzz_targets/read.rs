//! The reader, on any text, beside serde_json.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json, value::RawValue};
use shapegate_answer::{Finish, Live, Stop, Terms, Verdict};
use shapegate_fuzz::{kit, pieces};

static TERMS: LazyLock<[Terms; 3]> = LazyLock::new(|| {
    let object = json!({"type": "object", "properties": {"a": {}}, "required": ["a"]});
    [json!({}), json!({"type": "array", "items": object}), object].map(kit::terms)
});

fuzz_target!(|bytes: &[u8]| {
    let Some((choice, Ok(text))) =
        bytes.split_first().map(|(first, rest)| (usize::from(*first), str::from_utf8(rest)))
    else {
        return;
    };
    let (terms, size) = (&TERMS[choice % 3], 1 + choice / 9);
    let finish = [Finish::Stop, Finish::Interrupted, Finish::Length][choice / 3 % 3];
    let judgement = kit::judged_at(terms, text, finish);
    // serde_json takes an object with its private key for something else.
    if text.contains("serde_json") {
        return;
    }
    match (&judgement.verdict, serde_json::from_str::<Value>(text)) {
        (Verdict::Valid, _) => assert!(serde_json::from_str::<&RawValue>(text).is_ok()),
        (Verdict::Repaired(answer), _) => {
            assert_eq!(kit::judged(terms, answer).verdict, Verdict::Valid)
        }
        (_, Ok(value)) if terms.schema.is_met_by(&value) => {
            let code = judgement.violations[0].code.as_str();
            assert!(
                matches!(
                    code,
                    "duplicate-key" | "number-size" | "depth-limit" | "truncated" | "schema-echo"
                ),
                "{code}"
            );
        }
        _ => assert!(!judgement.violations.is_empty()),
    }
    kit::agrees_with_judge(terms, text, finish, pieces(text, size));

    let sent = |size| {
        let (mut live, mut out) = (Live::new(terms.clone(), true), String::new());
        let stop = pieces(text, size)
            .find_map(|piece| kit::wait(live.push(piece, &kit::context(), &mut out)).err());
        // Nothing leaves of the piece that reaches a limit.
        (stop.is_some(), (!matches!(stop, Some(Stop::PastLimit(_)))).then_some(out))
    };
    // A piece that ends the reasoning takes back what it held before that, so there the cuts matter.
    if !["</", "[/", "◁/", "<|", "assistantfinal"].iter().any(|closing| text.contains(closing)) {
        assert_eq!(sent(size), sent(text.len()));
    }
});
