//! A request's own schema is read as its library means it, and a contract's by the specification.

use serde_json::json;

use crate::kit::*;

#[test]
fn null_is_valid_under_a_requests_nullable_field_and_not_under_a_contracts() {
    let schema = json!({
        "type": "object",
        "properties": { "email": { "type": "string", "nullable": true } },
        "required": ["email"]
    });
    let upstream = Upstream::says(&[r#"{"email": null}"#]);
    let folder = Folder::new().file("person.json", schema.to_string());
    let proxy = folder.start(&upstream, "contracts.person.schema = 'person.json'");

    assert_eq!(proxy.ask(&schema).outcome(), "valid");
    let sent = upstream.body(0);
    assert_eq!(sent["response_format"]["json_schema"]["schema"], schema);
    assert!(sent["messages"].to_string().contains("string or null"), "{sent}");
    assert_eq!(proxy.under("person", &plain()).outcome(), "rejected");
}

#[test]
fn the_rest_of_a_schema_is_enforced_beside_an_odd_keyword() {
    let mut schema = review();
    schema["properties"]["sentiment"]["pattern"] = "([".into();
    let upstream = Upstream::says(&[BAD, GOOD]);
    let reply = Proxy::start(&upstream, "").ask(&schema);
    assert_eq!((reply.answer(), upstream.calls()), (parse(GOOD), 2));
}
