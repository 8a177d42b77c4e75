//! Aligning, validating and live streams, on any schema and value, beside the plain validator.

#![no_main]

use libfuzzer_sys::{
    arbitrary::{Result, Unstructured},
    fuzz_target,
};
use shapegate_answer::{Finish, Schema, SchemaError, SchemaOptions, Terms, Verdict};
use shapegate_fuzz::{kit, pieces, schema, value};

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let (drop_unknown, arguments, size) =
        (input.arbitrary()?, input.arbitrary()?, input.int_in_range(1..=64)?);
    let (json, answer) = (schema(input)?, value(input, 3)?);
    let Ok(plain) = jsonschema::options().offline().should_validate_formats(true).build(&json)
    else {
        return Ok(());
    };
    let (text, options) = (
        answer.to_string(),
        SchemaOptions { compile_time: kit::NO_HURRY, ..SchemaOptions::default() },
    );
    let schema = match Schema::compile(json.clone(), options) {
        Ok(schema) => schema,
        // The plain validator overlooks a broken reference in a part that cannot fail, such as a
        // lone `if`, and a bad step where the metaschema does not look.
        Err(SchemaError::Invalid { path, cause })
            if path.ends_with("$ref")
                || path.ends_with("multipleOf")
                || ["resolve", "never fetched"].iter().any(|words| cause.contains(words)) =>
        {
            return Ok(());
        }
        Err(error) => panic!("{json}: {error}"),
    };
    let terms = Terms {
        schema,
        drop_unknown,
        reject_prose: false,
        arguments,
        ..kit::with_rules(true.into(), [kit::enum_case()])
    };

    let judgement = kit::judged(&terms, &text);
    let case = || format!("{json}\n{text}\n{judgement:?}");
    let is_echo = judgement.violations.iter().any(|violation| violation.code == "schema-echo");
    assert_eq!(
        judgement.verdict == Verdict::Valid,
        plain.is_valid(&answer) && !is_echo,
        "{}",
        case()
    );
    let delivered = kit::delivered(&judgement, &text);
    assert_eq!(delivered.is_some(), judgement.violations.is_empty(), "{}", case());
    assert!(delivered.as_ref().is_none_or(|text| plain.is_valid(&kit::parse(text))), "{}", case());
    assert_eq!(
        kit::agrees_with_judge(&terms, &text, Finish::Stop, pieces(&text, size)),
        delivered.is_some(),
        "{}",
        case()
    );
    for violation in &judgement.violations {
        terms.schema.label(&violation.path);
    }
    Ok(())
}

fuzz_target!(|bytes: &[u8]| {
    run(&mut Unstructured::new(bytes)).ok();
});
