//! Agents' turns: a model that changes course, writes its calls as text, or loops.

use serde_json::{Value, json};

use crate::kit::*;

const REFUND: (&str, &str) = ("refund", r#"{"order": "B7", "amount": 5}"#);
const BAD_REFUND: (&str, &str) = ("refund", r#"{"order": "B7", "amount": "lots"}"#);
const LOOKUP: (&str, &str) = ("lookup", r#"{"order": "B7"}"#);
const OTHER_LOOKUP: (&str, &str) = ("lookup", r#"{"order": "A1"}"#);
const MARKUP: &str = r#"<tool_call>{"name": "lookup", "arguments": {"order": "B7"}}</tool_call>"#;
const CAP: &str = "[contracts.cap]\nmatch = { tool = 'refund' }
    rules = [{ plugin = 'range', settings = { path = '/amount', min = 0, max = 1 } }]";

fn shop() -> Value {
    let object = |properties: Value| json!({ "type": "object", "properties": properties, "required": ["order"] });
    let refund = object(json!({ "order": { "type": "string" }, "amount": { "type": "number" } }));
    let lookup = object(json!({ "order": { "type": "string" } }));
    with(plain(), "tools", json!([tool("refund", &refund), tool("lookup", &lookup)]))
}

/// Every turn numbers its calls from 0, as some servers do.
fn turn(text: &str, calls: &[(&str, &str)]) -> Value {
    let calls: Vec<_> =
        calls.iter().enumerate().map(|(index, made)| call(index, "c", *made)).collect();
    json!({ "content": text, "tool_calls": calls })
}

fn parsed(calls: &[(&str, &str)]) -> Vec<(String, Value)> {
    calls.iter().map(|(tool, arguments)| (tool.to_string(), parse(arguments))).collect()
}

/// The replies to `request`, whole and streamed, from a model that takes these turns.
fn run(config: &str, request: &Value, turns: &[Value]) -> [(Message, Upstream); 2] {
    [false, true].map(|streamed| {
        let turns = turns.to_vec();
        let upstream = Upstream::new(move |request, index| {
            let message = &turns[index.min(turns.len() - 1)];
            Script::message(
                request,
                message,
                if message["tool_calls"][0].is_null() { "stop" } else { "tool_calls" },
            )
        });
        (Proxy::start(&upstream, config).chat(&with(request.clone(), "stream", streamed)), upstream)
    })
}

#[test]
fn what_the_model_does_instead_takes_the_failed_calls_place() {
    let glued = ("lookup", r#"{"order": "B7"}{"order": "A1"}"#);
    type Calls<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Calls, Calls, Calls); 7] = [
        (&[BAD_REFUND], &[LOOKUP], &[LOOKUP]),
        (&[glued], &[LOOKUP, OTHER_LOOKUP], &[LOOKUP, OTHER_LOOKUP]),
        (&[BAD_REFUND, BAD_REFUND], &[REFUND], &[REFUND]),
        (&[BAD_REFUND, OTHER_LOOKUP], &[OTHER_LOOKUP, LOOKUP], &[OTHER_LOOKUP, LOOKUP]),
        (&[BAD_REFUND, OTHER_LOOKUP], &[LOOKUP], &[LOOKUP, OTHER_LOOKUP]),
        (
            &[OTHER_LOOKUP, BAD_REFUND],
            &[OTHER_LOOKUP, LOOKUP, REFUND],
            &[OTHER_LOOKUP, LOOKUP, REFUND],
        ),
        (&[BAD_REFUND, BAD_REFUND, OTHER_LOOKUP], &[LOOKUP, OTHER_LOOKUP], &[LOOKUP, OTHER_LOOKUP]),
    ];
    for (first, again, wanted) in cases {
        for (reply, _) in run("", &shop(), &[turn("On it.", first), turn("Sorry.", again)]) {
            assert_eq!(
                (reply.calls(), reply.content()),
                (parsed(wanted), "On it.".into()),
                "{first:?}"
            );
            assert_eq!(reply.final_outcome(), "reasked");
        }
    }
}

#[test]
fn the_model_may_ask_the_user_where_no_call_is_demanded() {
    let turns = [turn("On it.", &[BAD_REFUND]), turn("How much?", &[])];
    let [(whole, _), (streamed, _)] = run("", &shop(), &turns);
    assert_eq!([whole.content(), streamed.content()], ["How much?", "On it.\n\nHow much?"]);
    for reply in [whole, streamed] {
        assert!(reply.calls().is_empty() && reply.text().contains(r#""finish_reason":"stop""#));
    }
    for (reply, _) in run("", &shop(), &[turn("", &[BAD_REFUND, OTHER_LOOKUP]), turns[1].clone()]) {
        assert_eq!((reply.calls(), reply.content()), (parsed(&[OTHER_LOOKUP]), "How much?".into()));
    }
}

#[test]
fn tool_choice_bounds_a_change_of_course_and_the_error_names_the_real_violation() {
    let forced = json!({ "type": "function", "function": { "name": "refund" } });
    let allowed =
        json!({ "type": "allowed_tools", "allowed_tools": { "mode": "auto", "tools": [forced] } });
    for (choice, again, said) in [
        (json!("required"), turn("How much?", &[]), "/amount"),
        (forced, turn("", &[LOOKUP]), "refund"),
        (allowed, turn("", &[LOOKUP]), "refund"),
        (json!("auto"), turn("", &[("lookup", "{}")]), "order"),
    ] {
        for (reply, _) in
            run("", &with(shop(), "tool_choice", choice), &[turn("", &[BAD_REFUND]), again])
        {
            assert_eq!(reply.ending(), "422 rejected attempts");
            assert!(reply.error().contains(said), "{}", reply.text());
        }
    }
}

/// `debit`, `credit` and `search`, of which the second takes at most 50.
fn bank() -> Value {
    let taking = |most: u32| {
        let properties = json!({ "who": { "type": "string" }, "sum": { "maximum": most } });
        json!({ "properties": properties, "additionalProperties": false })
    };
    let tools = [("debit", 999), ("credit", 50), ("search", 0)];
    with(plain(), "tools", json!(tools.map(|(name, most)| tool(name, &taking(most)))))
}

/// Calls in the form `debit Ann 100, search Rome 0`.
fn transfers(calls: &str) -> Vec<(String, Value)> {
    let read = |call: &str| {
        let words: Vec<_> = call.split(' ').collect();
        (words[0].to_owned(), json!({ "who": words[1], "sum": parse(words[2]) }))
    };
    calls.split_terminator(", ").map(read).collect()
}

fn transferring(text: &str, calls: &str) -> Value {
    let calls: Vec<_> = transfers(calls).into_iter().map(|it| (it.0, it.1.to_string())).collect();
    turn(text, &Vec::from_iter(calls.iter().map(|(tool, arguments)| (&**tool, &**arguments))))
}

#[test]
fn a_good_call_gives_way_if_the_new_turn_bears_on_it() {
    let transfer = "debit Ann 100, credit Bob 100";
    for (first, text, again) in [
        (transfer, "", "debit Ann 50, credit Bob 50"),
        (transfer, "The limit is 50. Shall I send that?", ""),
        (transfer, "", "search limits 0"),
        ("debit Ann 7, credit Bob 99", "Then I will not debit anyone.", ""),
        (transfer, "", "debit Ann 50"),
        ("debit Ann 9, search Ann 1", "", "debit Ann 8"),
        ("debit Ann 7, credit Bob 99", "Do you still want me to debit Ann?", ""),
        ("credit Ann 75, credit Bob 25", "", "credit Ann 50, credit Bob 50"),
        ("credit Ann 5, credit Bob 99", "", "credit Bob 5, credit Cy 5"),
        ("credit Ann 50, credit Ann 100", "", "credit Ann 50, credit Ann 50, credit Ann 50"),
        ("debit Ann 1, debit Cy 2, credit Bob 99", "", "debit Ann 1, credit Bob 3"),
        ("debit Ann 7, credit Bob 99", "Cancel both. It is too much.", ""),
        ("debit Ann 7, credit Bob 99", "Nothing is done yet. Should I proceed?", ""),
    ] {
        for (reply, _) in run("", &bank(), &[transferring("", first), transferring(text, again)]) {
            assert_eq!(
                (reply.final_outcome(), reply.content(), reply.calls()),
                ("reasked".into(), text.into(), transfers(again))
            );
        }
    }
}

#[test]
fn a_correction_alone_keeps_the_good_calls_only_if_it_has_no_bearing_on_them() {
    for (first, again, wanted) in [
        ("debit Ann 7, credit Bob 99", "credit Bob 9", "debit Ann 7, credit Bob 9"),
        ("credit Ann 3, pay Bob 3", "credit Bob 3", "credit Ann 3, credit Bob 3"),
        ("debit shop/a 7, credit shop 99", "credit Bob 9", "debit shop/a 7, credit Bob 9"),
        ("credit Ann 3, credit Bob 99", "credit Bob 3", "credit Ann 3, credit Bob 3"),
        ("credit Ann 3, credit Bob 99, credit Cy 98", "credit Bob 9", "credit Ann 3, credit Bob 9"),
    ] {
        for (reply, _) in run(
            "",
            &bank(),
            &[transferring("", first), transferring("I won't guess. Let me fix it.", again)],
        ) {
            assert_eq!(reply.calls(), transfers(wanted));
        }
    }
    for (first, text, again) in [
        ("debit Ann 100, credit Bob 100", "", "credit Bob 50"),
        ("debit $1,200.00 7, credit Bob 1200", "", "credit Bob 50"),
        ("credit Ann 3, credit Bob 99", "", "credit Ann 4"),
        ("debit Ann 7, credit Bob 99", "I will not debit Ann.", "credit Bob 9"),
    ] {
        let turns = [transferring("", first), transferring(text, again)];
        for (reply, upstream) in run("", &bank(), &turns) {
            assert_eq!(reply.ending(), "422 rejected attempts", "{first}");
            assert!(upstream.body(2).to_string().contains("of that turn again, in the same order"));
        }
    }
}

#[test]
fn a_whole_new_turn_keeps_its_own_order() {
    for (first, again) in [
        ("debit Ann 7, credit Bob 99", "credit Bob 9, debit Ann 7"),
        ("debit Ann 7, credit Bob 99", "search Bob 0, debit Ann 7, credit Bob 9"),
        ("credit Bob 99, debit Ann 7", "credit Bob 50, credit Bob 49, debit Ann 7"),
        ("search Cy 0, credit Bob 99, debit Ann 7", "search Cy 0, debit Ann 7, credit Bob 9"),
        ("search Cy 1, credit Bob 99", "credit Bob 9, search Cy 0"),
    ] {
        for (reply, _) in run("", &bank(), &[transferring("", first), transferring("", again)]) {
            assert_eq!(reply.calls(), transfers(again));
        }
    }
}

#[test]
fn a_correction_that_is_only_text_is_asked_for_again() {
    let fenced = format!("```json\n{{\"name\": \"refund\", \"arguments\": {}}}\n```", REFUND.1);
    for text in [REFUND.1, &format!("Now: {}", REFUND.1), &fenced, "<think>A number.</think>"] {
        let turns = [turn("", &[BAD_REFUND]), turn(text, &[]), turn("", &[REFUND])];
        for (reply, _) in run("", &shop(), &turns) {
            assert_eq!((reply.calls(), reply.content()), (parsed(&[REFUND]), String::new()));
        }
    }
}

#[test]
fn prose_that_tells_of_another_call_is_replaced() {
    for (first, again, call, wanted) in [
        ("I will pay 500.", "I will pay 5.", REFUND, "I will pay 5."),
        ("It is refunded.", "I must look first.", LOOKUP, "I must look first."),
        ("Step 2: the refund.", "Sorry.", REFUND, "Step 2: the refund."),
    ] {
        let [(reply, _), _] = run("", &shop(), &[turn(first, &[BAD_REFUND]), turn(again, &[call])]);
        assert_eq!((reply.calls(), reply.content()), (parsed(&[call]), wanted.into()));
    }
}

#[test]
fn under_rejected_prose_a_turn_of_words_alone_takes_the_good_calls_back() {
    let strict = "contracts.it = { match = { tool = 'lookup' }, prose = 'reject' }";
    let turns = [turn("", &[OTHER_LOOKUP, BAD_REFUND]), turn("Forget it.", &[])];
    for (reply, _) in run(strict, &shop(), &turns) {
        assert_eq!((reply.calls(), reply.content()), (Vec::new(), "Forget it.".into()));
    }
}

#[test]
fn a_doubted_call_is_run_once_the_model_writes_it_again() {
    let asking = turn(&format!("Is it there?\n{MARKUP}"), &[]);
    for (reply, upstream) in run("", &shop(), std::slice::from_ref(&asking)) {
        assert_eq!((reply.calls(), upstream.calls()), (parsed(&[LOOKUP]), 2));
    }
    // The feedback was about another call.
    for (reply, _) in run("", &shop(), &[turn("", &[BAD_REFUND]), asking, turn("No.", &[])]) {
        assert_eq!((reply.calls(), reply.content()), (Vec::new(), "No.".into()));
    }
    for (reply, _) in run("", &shop(), &[turn(&format!("I will not run it.\n{MARKUP}"), &[])]) {
        assert_eq!((reply.final_outcome(), reply.calls()), ("rejected".into(), Vec::new()));
    }
}

#[test]
fn a_good_call_that_was_taken_back_never_returns() {
    let turns = ["debit Ann 99, credit Bob 99", "search limits 1", "credit Bob 9"];
    let turns = turns.map(|calls| transferring("", calls));
    for on_failure in ["reject", "forward"] {
        let config = format!("defaults = {{ reask = 'feedback', on_failure = '{on_failure}' }}");
        for (reply, _) in run(&config, &bank(), &turns) {
            assert_eq!(reply.ending(), "422 rejected attempts");
        }
    }
}

#[test]
fn a_call_that_has_left_cannot_be_taken_back() {
    let (debit, credit) = (("debit", r#"{"sum": 100}"#), ("credit", r#"{"sum": 100}"#));
    let calling = |index, made| chunk(json!({ "tool_calls": [call(index, "c", made)] }), None);
    for (sums, outcome) in [([50, 50], "rejected"), ([50, 100], "reasked"), ([100, 0], "reasked")] {
        let latch = Latch::default();
        let first = Script::stream().text("Hm.").event(calling(0, debit)).event(calling(1, credit));
        let again = sums.map(|sum| format!(r#"{{"sum": {sum}}}"#));
        let again = again.map(|debit| turn("", &[("debit", &debit), ("credit", r#"{"sum": 50}"#)]));
        let first = first.wait(&latch).finish("tool_calls");
        let upstream = Upstream::new(move |request, index| match index {
            0 => first.clone(),
            _ => Script::message(request, &again[index - 1], "tool_calls"),
        });
        let proxy = Proxy::start(&upstream, "defaults.on_failure = 'forward'");
        let mut connection = proxy.begin(&with(bank(), "stream", true));
        let mut reply = connection.read_head().unwrap();
        connection.read_until(&mut reply, "debit");
        latch.open();
        connection.read_rest(&mut reply);
        assert_eq!(reply.final_outcome(), outcome);
        assert!(sums[0] == 100 || upstream.body(2).to_string().contains("can no longer change"));
    }
}

#[test]
fn a_written_call_that_is_declined_or_follows_rejected_prose_is_asked_again() {
    let strict = "contracts.it = { match = { tool = 'lookup' }, prose = 'reject' }";
    for (config, lead_in) in [("", "I cannot do that. The call would be:"), (strict, "Let me see.")]
    {
        let turns = [turn(&format!("{lead_in}\n{MARKUP}"), &[]), turn("No.", &[])];
        for (reply, upstream) in run(config, &shop(), &turns) {
            assert_eq!((reply.final_outcome(), reply.calls()), ("reasked".into(), Vec::new()));
            let reask = upstream.body(1).to_string();
            assert!(reask.contains("answer without it") && !reask.contains("Call the tool again"));
        }
    }
    for (reply, _) in run(strict, &shop(), &[turn(&format!("<think>So.</think>{MARKUP}"), &[])]) {
        assert_eq!(reply.calls(), parsed(&[LOOKUP]));
    }
}

#[test]
fn what_may_be_a_call_is_not_the_text_answer() {
    let request = with(shop(), "response_format", json!({ "type": "json_object" }));
    let bare = turn(r#"{"name": "lookup", "arguments": {"order": "B7"}}"#, &[]);
    let thinking = |json: &str| json!({ "content": "", "reasoning_content": json });
    for first in [bare.clone(), thinking(LOOKUP.1)] {
        for (reply, _) in run("", &request, &[first, turn("", &[LOOKUP])]) {
            assert_eq!((reply.calls(), reply.content()), (parsed(&[LOOKUP]), String::new()));
        }
    }
    let asked = json!([{ "role": "user", "content": r#"Give a "name" and its "arguments"."# }]);
    for (request, first) in
        [(with(request.clone(), "messages", asked), bare), (request, thinking(GOOD))]
    {
        for (reply, upstream) in run("", &request, &[first]) {
            assert_eq!((reply.status(), reply.calls().len(), upstream.calls()), (200, 0, 1));
        }
    }
}

#[test]
fn the_model_may_leave_out_a_call_that_a_rule_forbade() {
    for (reply, _) in run(CAP, &shop(), &[turn("", &[REFUND, LOOKUP]), turn("", &[LOOKUP])]) {
        assert_eq!((reply.outcome(), reply.calls()), ("reasked", parsed(&[LOOKUP])));
    }
}

#[test]
fn a_fallback_is_judged_beside_the_other_calls() {
    let config = "[contracts.once]\nmatch = { tool = 'refund' }\nfallback = { order = 'none' }
        rules = [{ plugin = 'expression', settings.condition = 'size(conversation.other_calls) == 0', settings.message = 'one only' }]";
    let forced = json!({ "type": "function", "function": { "name": "refund" } });
    let (request, config) =
        (with(shop(), "tool_choice", forced), format!("{config}\nattempts = 1"));
    let [(alone, _), _] = run(&config, &request, &[turn("", &[BAD_REFUND])]);
    assert_eq!(alone.outcome(), "degraded");
    let [(beside, _), _] = run(&config, &request, &[turn("", &[BAD_REFUND, REFUND])]);
    assert_eq!(beside.outcome(), "rejected");
}

#[test]
fn a_text_answer_and_a_call_may_take_each_others_place() {
    let request = with(shop(), "response_format", asking(&review())["response_format"].clone());
    for (reply, _) in run("", &request, &[turn(BAD, &[]), turn("", &[LOOKUP])]) {
        assert_eq!((reply.calls(), reply.content()), (parsed(&[LOOKUP]), String::new()));
    }
    for (reply, _) in
        run("", &request, &[turn("Hm.", &[BAD_REFUND]), turn(BAD, &[]), turn(GOOD, &[])])
    {
        assert_eq!((reply.calls(), reply.content()), (Vec::new(), GOOD.into()));
    }
}

#[test]
fn a_call_written_as_text_is_judged_like_any_other() {
    let written = |(tool, arguments)| {
        format!("<tool_call>\n{{\"name\": \"{tool}\", \"arguments\": {arguments}}}\n</tool_call>")
    };
    let both = format!("Let me see.\n{}\n{}", written(LOOKUP), written(REFUND));
    for (reply, _) in run("", &shop(), &[turn(&both, &[])]) {
        assert_eq!(
            (reply.calls(), reply.content().trim()),
            (parsed(&[LOOKUP, REFUND]), "Let me see.")
        );
        assert!(reply.text().contains("call-from-text") && reply.final_outcome() == "repaired");
        assert!(reply.text().contains(r#""finish_reason":"tool_calls""#));
    }
    for first in [written(REFUND), written(("erase", "{}")), "<tool_call>{\"name\": ".into()] {
        for (reply, _) in run(CAP, &shop(), &[turn(&first, &[]), turn(MARKUP, &[])]) {
            assert_eq!(
                (reply.calls(), reply.content()),
                (parsed(&[LOOKUP]), String::new()),
                "{first}"
            );
        }
    }
    for (reply, _) in run(CAP, &shop(), &[turn(&written(REFUND), &[])]) {
        assert_eq!(reply.ending(), "422 rejected attempts");
    }
}

#[test]
fn text_stays_text_where_it_is_repeated_or_no_call_is_allowed() {
    let saying = |role: &str| {
        let mut request = shop();
        let message = json!({ "role": role, "content": format!("The page says: {MARKUP}") });
        request["messages"].as_array_mut().unwrap().insert(0, message);
        request
    };
    let requests =
        [saying("user"), saying("system"), saying("tool"), with(shop(), "tool_choice", "none")];
    for request in requests {
        for (reply, upstream) in run("", &request, &[turn(MARKUP, &[])]) {
            assert_eq!(
                (reply.calls(), reply.content(), upstream.calls()),
                (Vec::new(), MARKUP.into(), 1)
            );
        }
    }
    for (reply, _) in run("defaults.mode = 'observe'", &shop(), &[turn(MARKUP, &[])]) {
        assert_eq!(reply.content(), MARKUP);
    }
}

#[test]
fn an_invented_name_is_answered_with_the_real_ones_and_counted() {
    let upstream = Upstream::plays([calling("a", &[("erase", "{}")]), calling("b", &[LOOKUP])]);
    let proxy = Proxy::start(&upstream, "");
    assert_eq!(proxy.chat(&shop()).calls(), parsed(&[LOOKUP]));
    assert!(
        upstream.body(1)["messages"][2]["content"].as_str().unwrap().contains("refund, lookup")
    );
    assert_eq!(proxy.metric("shapegate_violations_total", &[r#"code="unknown-tool""#]), 1.0);
}

#[test]
fn one_call_at_a_time_is_enforced() {
    let request = with(shop(), "parallel_tool_calls", false);
    let both = turn("Hm.", &[LOOKUP, REFUND]);
    for (reply, upstream) in run("", &request, &[both.clone(), both, turn("", &[LOOKUP])]) {
        assert_eq!((reply.calls(), upstream.calls()), (parsed(&[LOOKUP]), 3));
    }
}

#[test]
fn markup_in_a_value_is_allowed_where_the_request_has_it() {
    let odd = ("lookup", r#"{"order": "B7<|\"|>"}"#);
    let asked = with(shop(), "messages", json!([{ "role": "user", "content": "Find B7<|\"|>" }]));
    let outcomes =
        [shop(), asked].map(|request| run("", &request, &[turn("", &[odd])])[0].0.ending());
    assert_eq!(outcomes, ["422 rejected attempts", "200 valid"]);
}

#[test]
fn streamed_calls_that_an_sdk_would_garble_are_sent_well_formed() {
    let piece = |index: Option<usize>, id: Option<&str>, name: Option<&str>, arguments: &str| {
        let mut call = json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } });
        call.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        chunk(json!({ "tool_calls": [call] }), None)
    };
    let (start, rest) = LOOKUP.1.split_at(5);
    for (indexes, again) in
        [([Some(0); 2], None), ([None; 2], None), ([Some(0), Some(1)], Some("lookup"))]
    {
        let pieces = [
            piece(indexes[0], Some("a"), Some("lookup"), start),
            piece(indexes[0], None, again, rest),
            piece(indexes[1], Some("b"), Some("refund"), REFUND.1),
        ];
        for prose in ["", "Hm."] {
            let script = pieces
                .iter()
                .fold(Script::stream().text(prose), Script::event)
                .finish("tool_calls");
            let reply =
                Proxy::start(&Upstream::plays([script]), "").chat(&with(shop(), "stream", true));
            assert_eq!(
                (reply.calls(), reply.final_outcome()),
                (parsed(&[LOOKUP, REFUND]), "repaired".into())
            );
        }
    }
}

#[test]
fn a_loop_is_stopped_early_and_sampled_afresh() {
    let start = r#"{"sentiment": "positive", "score": "#;
    let upstream = Upstream::plays([
        Script::stream().text(start).text(&" \n".repeat(3000)).stall(),
        Script::stream().text(GOOD).finish("stop"),
    ]);
    let reply = Proxy::start(&upstream, "").chat(&with(asking(&review()), "stream", true));
    assert_eq!((reply.outcome(), reply.content().as_str()), ("reasked", GOOD));
    assert_eq!(upstream.body(1)["messages"], upstream.body(0)["messages"]);
    eventually("the first call is cancelled", || upstream.hang_ups() == 1);

    // What was whole before the loop began is the answer.
    let upstream = Upstream::plays([Script::stream().text(GOOD).text(&"\n".repeat(6000)).stall()]);
    let reply = Proxy::start(&upstream, "").chat(&with(asking(&review()), "stream", true));
    assert_eq!((reply.outcome(), reply.answer(), upstream.calls()), ("repaired", parse(GOOD), 1));

    let looping = format!(r#"{{"order": "{}"#, "and so on ".repeat(2000));
    let cut = completion(turn("", &[("lookup", &looping)]), "length");
    let upstream = Upstream::plays([Script::json(200, &cut), calling("b", &[LOOKUP])]);
    let reply = Proxy::start(&upstream, "").chat(&shop());
    assert_eq!(
        (reply.calls(), &reply.json()["choices"][0]["finish_reason"]),
        (parsed(&[LOOKUP]), &json!("tool_calls"))
    );
}

#[test]
fn a_table_of_zeros_is_no_loop() {
    let table = json!({ "rows": vec![vec![0; 100]; 100] });
    let upstream =
        Upstream::plays([Script::stream().text(&table.to_string()).sleep(300).finish("stop")]);
    let reply = Proxy::start(&upstream, "").chat(&with(
        asking(&json!({ "type": "object" })),
        "stream",
        true,
    ));
    assert_eq!((reply.outcome(), reply.answer()), ("valid", table));
}
