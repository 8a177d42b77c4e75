use std::{fs, path::Path};

use serde_json::json;
use shapegate_answer::{Finding, Stage, Violation};
use shapegate_sandbox::{CONTRACT, CONTRACT_VERSION, Limits, Sandbox, bundled_names};

use crate::kit::{PATIENT, SANDBOX, check, component, plugin};

/// The smallest plugin, with the parts that tests vary.
pub struct Wat<'a> {
    pub version: &'a str,
    pub description: &'a str,
    /// The bytes of what `evaluate` returns. Zeroes are no findings.
    pub result: &'a str,
    pub imports: &'a str,
    /// More fields for its core module.
    pub core: &'a str,
}

impl Default for Wat<'_> {
    fn default() -> Self {
        Self { version: "1.0.0", description: "{}", result: "", imports: "", core: "" }
    }
}

impl Wat<'_> {
    pub fn build(&self) -> Vec<u8> {
        let Self { version, description, result, imports, core } = self;
        let length = description.len();
        let text = format!(
            r#"(component
              {imports}
              (core module $module
                (memory (export "memory") 1)
                {core}
                (data (i32.const 16) "{result}")
                (data (i32.const 64) {description:?})
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 4096)
                (func (export "describe") (result i32)
                  (i32.store (i32.const 0) (i32.const 64))
                  (i32.store (i32.const 4) (i32.const {length}))
                  i32.const 0)
                (func (export "evaluate") (param i32 i32 i32 i32) (result i32) i32.const 16))
              (core instance $core (instantiate $module))
              (alias core export $core "memory" (core memory $memory))
              (alias core export $core "realloc" (core func $realloc))
              (type $violation (record (field "path" string) (field "code" string) (field "message" string)))
              (type $edit (record (field "path" string) (field "code" string) (field "value" (option string))))
              (type $finding (variant (case "edit" $edit) (case "violation" $violation)))
              (func $describe (result string) (canon lift (core func $core "describe") (memory $memory)))
              (func $evaluate (param "value" string) (param "settings" string)
                (result (result (list $finding) (error string)))
                (canon lift (core func $core "evaluate") (memory $memory) (realloc $realloc)))
              (instance $guest
                (export "violation" (type $violation)) (export "edit" (type $edit)) (export "finding" (type $finding))
                (export "describe" (func $describe)) (export "evaluate" (func $evaluate)))
              (export "shapegate:plugin/guest@{version}" (instance $guest)))"#
        );
        wat::parse_str(text).unwrap()
    }
}

async fn refusal(component: &[u8]) -> String {
    format!("{:#}", SANDBOX.load("bad", component).await.err().expect("the component is refused"))
}

#[tokio::test]
async fn what_is_not_a_rule_is_refused_with_the_cause() {
    let unknown_function =
        r#"(import "shapegate:plugin/host@1.7.0" (instance (export "teleport" (func))))"#;
    let http = r#"(import "wasi:http/outgoing-handler@0.2.0" (instance (export "handle" (func))))"#;
    let described = |description| Wat { description, ..Wat::default() }.build();
    for (component, cause) in [
        (vec![], "empty"),
        (b"print('hello')".to_vec(), "not WebAssembly"),
        (wat::parse_str("(module)").unwrap(), "core WebAssembly module, not a component"),
        (wat::parse_str("(component)").unwrap(), "does not export shapegate:plugin/guest@1.1.0"),
        (
            Wat { version: "2.0.0", ..Wat::default() }.build(),
            "contract 2.0.0, and this shapegate has 1.1.0",
        ),
        (
            Wat { version: "0.9.0", ..Wat::default() }.build(),
            "contract 0.9.0, and this shapegate has 1.1.0",
        ),
        (
            Wat { version: "1.7.0", imports: unknown_function, ..Wat::default() }.build(),
            "contract 1.7.0, and this",
        ),
        (Wat { imports: http, ..Wat::default() }.build(), "wasi:http/outgoing-handler"),
        (
            Wat { core: "(func $fail unreachable) (start $fail)", ..Wat::default() }.build(),
            "`describe` failed",
        ),
        (described("hello"), "description is not valid"),
        (described(r#"{"stages": ["chek"]}"#), r#"unknown stage "chek""#),
        (described(r#"{"stages": []}"#), "would never run"),
        (described(r#"{"settings": {"type": "objekt"}}"#), "settings schema is not valid"),
    ] {
        let refusal = refusal(&component).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_file_cut_off_anywhere_is_refused() {
    let whole = component("range");
    for tenths in 1..10 {
        let refusal = refusal(&whole[..whole.len() * tenths / 10]).await;
        assert!(refusal.contains("cut off"), "{refusal}");
    }
}

#[tokio::test]
async fn a_later_minor_version_runs_if_it_needs_nothing_new() {
    let later = Wat { version: "1.7.0", description: r#"{"colour": "red"}"#, ..Wat::default() };
    let plugin = SANDBOX.load("later", &later.build()).await.unwrap();
    assert_eq!(
        (plugin.contract_version(), &*plugin.description().stages),
        ("1.7.0", &[Stage::Check][..])
    );
    assert_eq!(
        check(&plugin.rule(&json!(null), PATIENT).await.unwrap(), json!({}), "").await.result,
        "pass"
    );
}

#[tokio::test]
async fn a_plugin_that_cannot_start_within_its_memory_is_refused_at_load() {
    let limits = Limits { memory_bytes: 1 << 19, ..PATIENT };
    let refusal = plugin("misbehave").await.rule(&json!({}), limits).await.err().unwrap();
    assert_eq!(
        refusal.to_string(),
        "it needed more than its memory limit of 0.5 MiB just to start"
    );
}

/// The file is never rebuilt: it stands for every plugin that users have compiled for 1.0.0.
#[tokio::test]
async fn a_plugin_compiled_for_contract_1_0_0_still_runs() {
    let plugin =
        SANDBOX.load("frozen", include_bytes!("../guests/frozen-1.0.0.wasm")).await.unwrap();
    assert_eq!(plugin.fingerprint(), "51453c5621d0", "the frozen plugin was replaced");
    let rule = plugin.rule(&json!({}), PATIENT).await.unwrap();
    let order =
        async |what, with| check(&rule, json!({ "do": what, "with": with }), "the source").await;

    let edit = |code: &str, value| {
        Ok(vec![Finding::Edit { path: "/with".into(), code: code.into(), value }])
    };
    assert_eq!(order("edit-at", "/with").await.findings, edit("edited", Some(json!("new"))));
    assert_eq!(order("remove-at", "/with").await.findings, edit("removed", None));
    let violation = Finding::Violation(Violation::new("/do", "seen", "wrong"));
    assert_eq!(order("violation-at", "/do").await.findings, Ok(vec![violation]));
    assert_eq!(order("fail", "no").await.findings, Err("no".into()));
    assert_eq!(order("print", "hi").await.output, "out hi\nerr hi\nhi\n");
    let asked = format!("{:?}", order("ask", "/do").await.findings);
    assert!(
        ["refund@1", "the source", "string"].iter().all(|part| asked.contains(part)),
        "{asked}"
    );
}

#[tokio::test]
async fn every_bundled_plugin_describes_itself() {
    assert!(CONTRACT.contains(&format!("package shapegate:plugin@{CONTRACT_VERSION};")));
    for name in bundled_names() {
        let plugin = plugin(name).await;
        assert!(
            plugin.description().description.is_some() && plugin.description().settings.is_some(),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_rule_knows_which_paths_it_watches() {
    let range =
        plugin("range").await.rule(&json!({ "path": "/a/*", "min": 0 }), PATIENT).await.unwrap();
    assert_eq!((range.watches(), range.is_local()), (&["/a/*".to_owned()][..], true));
    let grounded =
        plugin("grounded").await.rule(&json!({ "paths": ["/a", "/b"] }), PATIENT).await.unwrap();
    assert_eq!(
        (grounded.watches(), grounded.is_local()),
        (&["/a".to_owned(), "/b".to_owned()][..], false)
    );
}

/// The files in a cache that hold compiled code.
fn cached(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let compiled = |path: &std::path::PathBuf| path.extension().is_none();
    entries
        .flat_map(|path| if path.is_dir() { cached(&path) } else { vec![path] })
        .filter(compiled)
        .collect()
}

#[tokio::test]
async fn compiled_code_is_kept_on_disk_and_shared_while_it_lives() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), Wat::default().build());
    let restart = || Sandbox::new(Some(folder.path().into())).unwrap();
    let sandbox = restart();
    let first = sandbox.load("first", &bytes).await.unwrap();
    let [file] = &cached(&folder.path().join("modules"))[..] else { panic!("one file is cached") };

    let written = fs::metadata(file).unwrap().modified().unwrap();
    restart().load("again", &bytes).await.unwrap();
    assert_eq!(
        fs::metadata(file).unwrap().modified().unwrap(),
        written,
        "a restart compiled it again"
    );

    fs::write(file, "damaged").unwrap();
    let second = sandbox.load("second", &bytes).await.unwrap();
    assert_eq!((second.name(), second.fingerprint()), ("second", first.fingerprint()));
    assert_eq!(fs::read(file).unwrap(), b"damaged", "a living plugin was compiled again");

    restart().load("healed", &bytes).await.unwrap();
    assert_ne!(fs::read(file).unwrap(), b"damaged");
}

#[tokio::test]
async fn a_cache_that_cannot_be_made_is_done_without() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Sandbox::new(Some(file.path().join("cache")))
        .unwrap()
        .load("any", &Wat::default().build())
        .await
        .unwrap();
}
