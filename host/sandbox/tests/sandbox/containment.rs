use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use serde_json::json;
use shapegate_answer::{Finding, Rule, Verdict};
use shapegate_sandbox::{Limits, Sandbox};
use tokio::{runtime, task::JoinSet};

use crate::{
    kit::{Called, PATIENT, SANDBOX, check, component, judge, plugin, rule},
    loading::Wat,
};

const HASTY: Limits = Limits { time: Duration::from_millis(50), ..PATIENT };
const FOR_EVER: Limits = Limits { time: Duration::from_secs(3600), ..PATIENT };

async fn order(rule: &Arc<dyn Rule>, what: &str, with: &str) -> Called {
    check(rule, json!({ "do": what, "with": with }), "the source").await
}

async fn misbehave(limits: Limits, what: &str, with: &str) -> Called {
    order(&plugin("misbehave").await.rule(&json!({}), limits).await.unwrap(), what, with).await
}

/// What the guest says that it saw.
fn seen(called: Called) -> String {
    match &called.findings.unwrap()[..] {
        [Finding::Violation(violation)] => violation.message.clone(),
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn assert_fails(called: &Called, result: &str, cause: &str) {
    let error = called.findings.as_ref().unwrap_err();
    assert!(called.result == result && error.contains(cause), "{}: {error}", called.result);
}

#[tokio::test]
async fn a_loop_or_a_sleep_ends_at_the_time_limit() {
    for (what, with) in [("loop", ""), ("loop-on-host", ""), ("sleep", "86400000")] {
        assert_fails(&misbehave(HASTY, what, with).await, "timeout", "time limit of 50ms");
    }
    assert_eq!(seen(misbehave(PATIENT, "sleep", "20").await), "woke");
}

#[tokio::test]
async fn memory_ends_at_its_limit() {
    assert_fails(&misbehave(PATIENT, "hog", "").await, "memory", "memory limit of 128 MiB");
    let limits = Limits { memory_bytes: 32 << 20, ..PATIENT };
    assert_eq!(seen(misbehave(limits, "allocate", "30000000").await), "30000000");
    assert_fails(&misbehave(limits, "allocate", "34000000").await, "memory", "32 MiB");
}

#[tokio::test]
async fn the_limit_is_on_the_sum_of_all_memories() {
    let three_of_10_mib = Wat { core: "(memory 160) (memory 160) (memory 160)", ..Wat::default() };
    let plugin = SANDBOX.load("many", &three_of_10_mib.build()).await.unwrap();
    for (mebibytes, result) in [(31, "pass"), (29, "memory")] {
        let rule = plugin
            .rule(&json!({}), Limits { memory_bytes: mebibytes << 20, ..PATIENT })
            .await
            .unwrap();
        assert_eq!(check(&rule, json!({}), "").await.result, result);
    }
}

#[tokio::test]
async fn host_resources_cannot_be_hoarded() {
    assert_fails(&misbehave(PATIENT, "hoard", "").await, "trap", "resource table");
}

#[tokio::test]
async fn a_stack_overflow_is_a_trap() {
    assert_fails(&misbehave(PATIENT, "recurse", "").await, "trap", "overflowed its stack");
}

#[tokio::test]
async fn a_panic_is_a_trap_whose_words_stay_in_the_output() {
    let called = misbehave(PATIENT, "panic", "a secret").await;
    assert_eq!((called.result, called.findings), ("trap", Err("it panicked or aborted".into())));
    assert!(called.output.contains("a secret"), "{}", called.output);
}

#[tokio::test]
async fn an_error_is_one_short_line() {
    assert_eq!(
        misbehave(PATIENT, "fail", "no rate\nfor EUR").await.findings,
        Err("no rate for EUR".into())
    );
    assert_eq!(
        misbehave(PATIENT, "fail", &"é".repeat(9000)).await.findings,
        Err("é".repeat(500) + "…")
    );
}

#[tokio::test]
async fn output_is_kept_but_a_flood_is_not() {
    assert_eq!(misbehave(PATIENT, "print", "hi").await.output, "out hi\nerr hi\nhi\n");
    assert_eq!(misbehave(PATIENT, "print", &"x".repeat(1 << 20)).await.output.len(), 16 << 10);
    let flood = misbehave(HASTY, "flood", "0123456789").await;
    assert_fails(&flood, "timeout", "time limit");
    assert!(flood.output.len() <= 16 << 10);
}

#[tokio::test]
async fn a_huge_result_is_refused_and_a_long_message_is_cut() {
    assert_fails(
        &misbehave(PATIENT, "huge", "20000000").await,
        "error",
        "more data than its limit",
    );
    assert_fails(&misbehave(PATIENT, "many", "200000").await, "error", "more data than its limit");
    assert_eq!(misbehave(PATIENT, "many", "10000").await.faults().len(), 10_000);
    assert_eq!(seen(misbehave(PATIENT, "huge", "100000").await), "x".repeat(2000) + "…");
}

#[tokio::test]
async fn a_malformed_result_is_the_plugins_failure() {
    for (what, with, cause) in [
        ("raw-edit", "{oops", "not JSON"),
        ("raw-edit", &"[".repeat(100_000), "not JSON"),
        ("edit-at", "with", "not a JSON Pointer"),
        ("violation-at", "/a~2", "not a JSON Pointer"),
        ("code", "", "not one short word"),
        ("code", "the total is 12", "not one short word"),
        ("code", &"x".repeat(65), "not one short word"),
    ] {
        assert_fails(&misbehave(PATIENT, what, with).await, "error", cause);
    }
    // An error whose text lies outside the guest's memory, and a result that is neither ok nor error.
    for result in [r"\01\00\00\00\00\00\00\7f\10", r"\07"] {
        let plugin = SANDBOX.load("liar", &Wat { result, ..Wat::default() }.build()).await.unwrap();
        let rule = plugin.rule(&json!({}), PATIENT).await.unwrap();
        assert_fails(&check(&rule, json!({}), "").await, "trap", "it trapped");
    }
}

#[tokio::test]
async fn an_edit_to_a_path_that_cannot_exist_is_the_plugins_failure() {
    let rule = rule("misbehave", json!({})).await;
    for (what, path) in [
        ("edit-at", "/no/such"),
        ("edit-at", "/do/x"),
        ("edit-at", "/list/4000000000"),
        ("remove-at", ""),
    ] {
        let answer = json!({ "do": what, "with": path, "list": [] }).to_string();
        let judgement = judge(&rule, json!({ "type": "object" }), &answer).await;
        assert_eq!(
            (judgement.verdict, &*judgement.violations[0].code),
            (Verdict::PluginFailed, "plugin-failed"),
            "{path}"
        );
    }
}

#[tokio::test]
async fn files_the_environment_and_the_network_are_out_of_reach() {
    let folder = tempfile::tempdir().unwrap();
    let [there, absent] =
        ["there", "absent"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&there, "private").unwrap();
    for (what, with) in [
        ("read", &*there),
        ("read", "."),
        ("write", &absent),
        ("environment", ""),
        ("tcp", ""),
        ("udp", ""),
        ("resolve", "localhost"),
    ] {
        assert_eq!(seen(misbehave(PATIENT, what, with).await), "denied", "{what}");
    }
    assert!(!std::fs::exists(absent).unwrap());
}

#[tokio::test]
async fn no_state_passes_from_one_call_to_the_next() {
    let rule = rule("misbehave", json!({})).await;
    for _ in 0..100 {
        assert_eq!(seen(order(&rule, "count", "").await), "1");
    }
}

#[tokio::test]
async fn a_guest_can_ask_about_its_own_exchange() {
    let context = r#"Context { stage: Check, contract: "refund@1", model: "small", tool: Some("refund"), attempt: 2 }"#;
    assert_eq!(
        seen(misbehave(PATIENT, "ask", "/do").await),
        format!(r#"{context} the source {{"type":"string"}}"#)
    );
}

/// All on one thread, and with more stuck calls than the whole pool has slots.
#[tokio::test]
async fn other_calls_end_while_a_plugin_is_stuck_and_its_slots_return_when_it_is_dropped() {
    let sandbox = Sandbox::new(None).unwrap();
    let stuck = sandbox
        .load("misbehave", &component("misbehave"))
        .await
        .unwrap()
        .rule(&json!({}), FOR_EVER)
        .await
        .unwrap();
    let other = sandbox
        .load("other", &Wat::default().build())
        .await
        .unwrap()
        .rule(&json!({}), PATIENT)
        .await
        .unwrap();

    let mut calls = JoinSet::new();
    for n in 0..600 {
        let stuck = stuck.clone();
        calls.spawn(async move {
            order(&stuck, if n < 2 { "loop" } else { "sleep" }, "86400000").await
        });
    }
    tokio::task::yield_now().await;
    for _ in 0..20 {
        assert_eq!(check(&other, json!({}), "").await.result, "pass");
    }
    assert!(calls.try_join_next().is_none(), "a stuck call ended first");

    calls.shutdown().await;
    assert_eq!(order(&stuck, "nothing", "").await.result, "pass");
}

/// The last calls wait in line for longer than their limit.
#[tokio::test]
async fn waiting_for_a_slot_is_not_the_plugins_time() {
    let plugin =
        Sandbox::new(None).unwrap().load("misbehave", &component("misbehave")).await.unwrap();
    let slow = plugin.rule(&json!({}), PATIENT).await.unwrap();
    let hasty =
        plugin.rule(&json!({}), Limits { time: Duration::from_secs(1), ..PATIENT }).await.unwrap();
    let mut ahead = JoinSet::new();
    for _ in 0..128 {
        let slow = slow.clone();
        ahead.spawn(async move { order(&slow, "sleep", "86400000").await });
    }
    tokio::task::yield_now().await;

    let release = async {
        tokio::time::sleep(Duration::from_millis(1200)).await;
        ahead.shutdown().await;
    };
    let (called, ()) = tokio::join!(order(&hasty, "sleep", "5"), release);
    assert_eq!(seen(called), "woke");
}

#[test]
fn limits_hold_on_every_runtime_and_on_blocking_threads() {
    let (results, heard) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
                    async {
                        let handle = runtime::Handle::current();
                        let blocking = tokio::task::spawn_blocking(move || {
                            handle.block_on(misbehave(HASTY, "sleep", "86400000"))
                        });
                        results.send(misbehave(HASTY, "loop", "").await.result).unwrap();
                        results.send(blocking.await.unwrap().result).unwrap();
                    },
                );
            });
        }
    });
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["timeout"; 4]);
}
