//! Real plugins in a real sandbox, judged by the proxy's own function.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use shapegate_answer::{
    Call, CallReport, Context, Finding, Finish, Judgement, Origin, Rule, Schema, SchemaOptions,
    Stage, Terms, Verdict,
};
use shapegate_sandbox::{Limits, Plugin, Sandbox};
use tokio::sync::OnceCell;

/// Time enough on the busiest machine, for tests that are not about time.
pub const PATIENT: Limits = Limits { time: Duration::from_secs(60), memory_bytes: 128 << 20 };

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    Sandbox::new(Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled"))).unwrap()
});

/// The committed component, or the one that `plugins/build FOLDER` put in `SHAPEGATE_COMPONENTS`.
pub fn component(name: &str) -> Vec<u8> {
    match (env::var_os("SHAPEGATE_COMPONENTS"), shapegate_sandbox::bundled(name)) {
        (Some(folder), _) => {
            fs::read(PathBuf::from(folder).join(name).with_extension("wasm")).unwrap()
        }
        (None, Some(bundled)) => bundled.to_vec(),
        (None, None) => fs::read(format!("tests/guests/{name}.wasm")).unwrap(),
    }
}

pub async fn plugin(name: &'static str) -> Plugin {
    type Once = Arc<OnceCell<Plugin>>;
    static PLUGINS: LazyLock<Mutex<HashMap<&str, Once>>> = LazyLock::new(Mutex::default);
    let cell = PLUGINS.lock().unwrap().entry(name).or_default().clone();
    cell.get_or_init(async || SANDBOX.load(name, &component(name)).await.unwrap()).await.clone()
}

pub async fn rule(name: &'static str, settings: Value) -> Arc<dyn Rule> {
    plugin(name).await.rule(&settings, PATIENT).await.unwrap()
}

/// Why a plugin refuses some settings.
pub async fn refusal(name: &'static str, settings: Value) -> String {
    format!(
        "{:#}",
        plugin(name).await.rule(&settings, PATIENT).await.err().expect("the settings are refused")
    )
}

#[derive(Default)]
pub struct Exchange {
    pub source: String,
    /// The result and output of each call.
    pub calls: Mutex<Vec<(&'static str, String)>>,
}

impl Context for Exchange {
    fn origin(&self) -> Origin {
        Origin {
            contract: "refund@1".into(),
            model: "small".into(),
            tool: Some("refund".into()),
            attempt: 2,
        }
    }

    fn source_text(&self) -> String {
        self.source.clone()
    }

    fn conversation(&self) -> String {
        json!({ "turns": [{ "role": "user", "text": self.source }] }).to_string()
    }

    fn called(&self, report: CallReport<'_>) {
        self.calls.lock().unwrap().push((report.result, report.output.into()));
    }
}

pub fn schema(json: Value) -> Schema {
    Schema::compile(json, SchemaOptions::default()).unwrap()
}

pub struct Called {
    pub findings: Result<Vec<Finding>, String>,
    pub result: &'static str,
    pub output: String,
}

impl Called {
    /// The path of each finding, all of which are violations.
    pub fn faults(self) -> Vec<String> {
        let path = |finding| match finding {
            Finding::Violation(violation) => violation.path,
            edit => panic!("{edit:?}"),
        };
        self.findings.unwrap().into_iter().map(path).collect()
    }
}

/// One call in the check stage.
pub async fn check(rule: &Arc<dyn Rule>, answer: Value, source: &str) -> Called {
    let exchange = Arc::new(Exchange { source: source.into(), ..Exchange::default() });
    let schema = schema(json!({ "properties": { "do": { "type": "string" } } }));
    let call = Call {
        stage: Stage::Check,
        answer: answer.into(),
        schema,
        violations: [].into(),
        context: exchange.clone(),
    };
    let findings = rule.evaluate(call).await;
    let (result, output) = exchange.calls.lock().unwrap().pop().expect("every call is reported");
    Called { findings, result, output }
}

pub async fn judge(rule: &Arc<dyn Rule>, schema: Value, text: &str) -> Judgement {
    let terms = Terms {
        schema: self::schema(schema),
        name: None,
        arguments: false,
        drop_unknown: false,
        reject_prose: false,
        rules: [rule.clone()].into(),
        limits: shapegate_answer::Limits { time: PATIENT.time, ..Default::default() },
    };
    shapegate_answer::judge(text, Finish::Stop, &terms, &(Arc::new(Exchange::default()) as _)).await
}

/// What the app gets for `{"v": value}` under a schema for `v`: the text of `v`, or none if rejected.
pub async fn delivered(rule: &Arc<dyn Rule>, schema: &Value, value: &str) -> Option<String> {
    let schema = json!({ "type": "object", "properties": { "v": schema } });
    let judgement = judge(rule, schema, &format!(r#"{{"v": {value}}}"#)).await;
    match judgement.verdict {
        Verdict::Valid => Some(value.into()),
        Verdict::Repaired(text) => {
            Some(serde_json::from_str::<Value>(&text).unwrap()["v"].to_string())
        }
        Verdict::Rejected => None,
        _ => panic!("{judgement:?}"),
    }
}
