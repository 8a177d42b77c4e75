//! Short ways to judge an answer, and small native rules.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use shapegate_answer::{
    Call, Context, Evaluation, Finding, Finish, Judgement, Limits, Live, Origin, Rule, Schema,
    SchemaOptions, Stage, Terms, Verdict, Violation, judge,
};

/// Only tests of the time limit depend on the machine's speed.
pub const NO_HURRY: Duration = Duration::from_secs(600);

pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

pub fn compile(schema: Value) -> Schema {
    Schema::compile(schema, SchemaOptions { compile_time: NO_HURRY, ..SchemaOptions::default() })
        .unwrap()
}

pub fn terms(schema: Value) -> Terms {
    let limits = Limits { time: NO_HURRY, ..Limits::default() };
    Terms {
        schema: compile(schema),
        name: None,
        arguments: false,
        drop_unknown: false,
        reject_prose: false,
        rules: Arc::new([]),
        limits,
    }
}

pub fn with_rules(schema: Value, rules: impl IntoIterator<Item = Native>) -> Terms {
    Terms {
        rules: rules.into_iter().map(|rule| Arc::new(rule) as Arc<dyn Rule>).collect(),
        ..terms(schema)
    }
}

pub fn context() -> Arc<dyn Context> {
    struct Blank;
    impl Context for Blank {
        fn origin(&self) -> Origin {
            Origin::default()
        }
        fn conversation(&self) -> String {
            unreachable!("no rule of these tests reads it")
        }
        fn source_text(&self) -> String {
            String::new()
        }
    }
    Arc::new(Blank)
}

/// Polls a future that must be `Send`.
pub fn wait<T>(future: impl Future<Output = T> + Send) -> T {
    pollster::block_on(future)
}

pub fn judged_at(terms: &Terms, text: &str, finish: Finish) -> Judgement {
    wait(judge(text, finish, terms, &context()))
}

pub fn judged(terms: &Terms, text: &str) -> Judgement {
    judged_at(terms, text, Finish::Stop)
}

/// The text that the app would get.
pub fn delivered(judgement: &Judgement, text: &str) -> Option<String> {
    match &judgement.verdict {
        Verdict::Valid => Some(text.to_owned()),
        Verdict::Repaired(repaired) => Some(repaired.clone()),
        _ => None,
    }
}

/// Each violation as its code, followed by its path.
pub fn faults(violations: &[Violation]) -> String {
    violations
        .iter()
        .map(|violation| format!("{}{}", violation.code, violation.path))
        .collect::<Vec<_>>()
        .join(" ")
}

/// `valid`, the repaired text, or the faults.
pub fn summary(judgement: &Judgement) -> String {
    match &judgement.verdict {
        Verdict::Valid => "valid".into(),
        Verdict::Repaired(repaired) => repaired.clone(),
        _ => faults(&judgement.violations),
    }
}

/// Checks the [`summary`] of each text, and shows all that differ.
#[track_caller]
pub fn expect_at(terms: &Terms, finish: Finish, cases: &[(&str, &str)]) {
    let differs = |(text, expected): &(&str, &str)| {
        let got = summary(&judged_at(terms, text, finish));
        (got != *expected).then(|| format!("{text}\n  expected {expected}\n  got      {got}"))
    };
    let differences: Vec<_> = cases.iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "\n{}", differences.join("\n"));
}

#[track_caller]
pub fn expect(terms: &Terms, cases: &[(&str, &str)]) {
    expect_at(terms, Finish::Stop, cases);
}

/// The stream gives what the whole judgement gives, or an error after text that does not parse.
/// Returns whether it gave the answer.
pub fn agrees_with_judge<'a>(
    terms: &Terms,
    text: &str,
    finish: Finish,
    pieces: impl Iterator<Item = &'a str>,
) -> bool {
    let (mut live, mut out) = (Live::new(terms.clone(), true), String::new());
    let stopped =
        pieces.filter(|piece| wait(live.push(piece, &context(), &mut out)).is_err()).count() > 0;
    assert_eq!(out, live.sent());
    assert!(serde_json::from_str::<Value>(&out).is_err(), "{out}");
    let Some(answer) = delivered(&judged_at(terms, text, finish), text) else { return false };
    let rest = live.rest(&answer).ok().filter(|_| !stopped);
    rest.inspect(|rest| assert_eq!(parse(&(out + rest)), parse(&answer))).is_some()
}

#[path = "../../src/symbol.rs"]
mod symbol;

type Findings = Result<Vec<Finding>, String>;

pub struct Native {
    pub stages: Vec<Stage>,
    pub local: bool,
    pub reask: bool,
    pub watches: Vec<String>,
    pub evaluate: Box<dyn Fn(&Call) -> Findings + Send + Sync>,
}

impl Native {
    pub fn new(stage: Stage, evaluate: impl Fn(&Call) -> Findings + Send + Sync + 'static) -> Self {
        Self {
            stages: vec![stage],
            local: false,
            reask: true,
            watches: Vec::new(),
            evaluate: Box::new(evaluate),
        }
    }
}

impl Rule for Native {
    fn name(&self) -> &str {
        "native"
    }

    fn serves(&self, stage: Stage) -> bool {
        self.stages.contains(&stage)
    }

    fn is_local(&self) -> bool {
        self.local
    }

    fn allows_reask(&self) -> bool {
        self.reask
    }

    fn watches(&self) -> &[String] {
        &self.watches
    }

    fn evaluate(&self, call: Call) -> Evaluation<'_> {
        Box::pin(async move { (self.evaluate)(&call) })
    }
}

pub fn edit(path: &str, value: impl Into<Option<Value>>) -> Finding {
    Finding::Edit { path: path.into(), code: "edited".into(), value: value.into() }
}

/// Maps a string to the one enum member that differs in case or separators, from what a plugin can know.
pub fn enum_case() -> Native {
    let fold = |value: &Value| Some(value.as_str()?.trim().to_lowercase().replace(' ', "_"));
    let rule = Native::new(Stage::Repair, move |call| {
        let repair = |violation: &Violation| {
            let given = fold(call.answer.pointer(&violation.path)?)?;
            let schemas = call.schema.schemas_at(&call.answer, &violation.path);
            let members = schemas.iter().flat_map(|schema| {
                schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]])
            });
            let mut alike = members.filter(|member| fold(member).as_ref() == Some(&given));
            let member = alike.next().filter(|first| alike.all(|other| other == *first))?;
            let spelt = call.answer.pointer(&violation.path)?.as_str()?;
            (!symbol::may_differ(spelt, member.as_str()?))
                .then(|| edit(&violation.path, member.clone()))
        };
        Ok(call
            .violations
            .iter()
            .filter(|violation| matches!(&*violation.code, "enum" | "const"))
            .filter_map(repair)
            .collect())
    });
    Native { local: true, ..rule }
}
