//! The prompt and the example of any schema.

#![no_main]

use libfuzzer_sys::{arbitrary::Unstructured, fuzz_target};
use shapegate_answer::{Schema, SchemaOptions, example, render};
use shapegate_fuzz::schema;

fuzz_target!(|bytes: &[u8]| {
    let Some(json) =
        serde_json::from_slice(bytes).ok().or_else(|| schema(&mut Unstructured::new(bytes)).ok())
    else {
        return;
    };
    let Ok(schema) = Schema::compile(json, SchemaOptions::default()) else { return };
    let shown = || schema.documents().map(ToString::to_string).collect::<String>();
    assert_eq!(render(&schema), render(&schema), "{}", shown());
    if let Ok(answer) = example(&schema) {
        assert_eq!(schema.violations(&answer), [], "{}\n{answer}", shown());
    }
});
