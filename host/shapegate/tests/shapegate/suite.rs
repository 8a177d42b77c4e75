//! The JSON Schema organisation's tests, with each schema as a contract's.

use std::fs;

use serde_json::Value;

use crate::kit::*;

/// These files hold remote references, vocabularies, and formats that must not be asserted.
const LEFT_OUT: [&str; 3] = ["refRemote.json", "vocabulary.json", "format.json"];

/// Each schema with its tests, and the name of its file.
fn groups() -> Vec<(String, Value)> {
    let mut groups = Vec::new();
    for entry in fs::read_dir(std::env::var("JSON_SCHEMA_TEST_SUITE").unwrap()).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if name.ends_with(".json") && !LEFT_OUT.contains(&name.as_str()) {
            let file = parse(&fs::read_to_string(entry.path()).unwrap());
            groups
                .extend(file.as_array().unwrap().iter().map(|group| (name.clone(), group.clone())));
        }
    }
    groups
}

/// Whether the schema refers to a file on the suite's own server, which is never fetched.
fn is_remote(schema: &Value) -> bool {
    let is_refused = || {
        let options = shapegate_answer::SchemaOptions::default();
        let error = shapegate_answer::Schema::compile(schema.clone(), options).err();
        error.is_some_and(|error| error.to_string().contains("never fetched"))
    };
    schema.to_string().contains("http://localhost:1234/") && is_refused()
}

/// The suite is not ours to keep, so `.ci/steps/suite` names its folder and asks for this test.
#[test]
#[ignore = "needs JSON_SCHEMA_TEST_SUITE"]
fn a_first_answer_is_valid_exactly_when_the_suite_says_so() {
    let mut groups = groups();
    groups.retain(|(_, group)| !is_remote(&group["schema"]));
    let (folder, mut config) = (Folder::new(), String::from("defaults.attempts = 1\n"));
    for (index, (_, group)) in groups.iter().enumerate() {
        folder.write(&format!("{index}.json"), group["schema"].to_string());
        config += &format!("contracts.{index}.schema = '{index}.json'\n");
    }
    let upstream = Upstream::parrot();
    let proxy = folder.start(&upstream, &config);

    let (mut checked, mut wrong) = (0, Vec::new());
    for (index, (file, group)) in groups.iter().enumerate() {
        for test in group["tests"].as_array().unwrap() {
            let request = with(plain(), "say", test["data"].to_string());
            let reply = proxy.under(&index.to_string(), &request);
            checked += 1;
            if reply.outcome() == "skipped" || (reply.outcome() == "valid") != test["valid"] {
                let (group, test) = (&group["description"], &test["description"]);
                wrong.push(format!("{file}: {group}: {test}: {}", reply.ending()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(checked > 1000, "only {checked} were checked");
    println!("{checked} agree");
}
