//! Bedrock's InvokeModel with bodies that are not Anthropic's.

use crate::kit::*;

#[test]
fn embeddings_pass_unharmed_and_other_vendors_generation_is_never_unseen() {
    let upstream = Upstream::plays([Script::http(200, "", "as it came")]);
    let proxy = Proxy::start(&upstream, "contracts.strict.schema = 'review.json'");
    let (embedding, generation) = (r#"{ "inputText": "Hi" }"#, r#"{ "prompt": "Hi" }"#);
    for (prefix, body, ending) in [
        ("", embedding, "200"),
        ("/contracts/strict", embedding, "200 skipped no-answer"),
        ("", generation, "200 skipped unsupported-format"),
    ] {
        let reply = proxy.request(&format!("POST {prefix}/model/m/invoke"), &[], body);
        assert_eq!((&*reply.ending(), &*reply.text()), (ending, "as it came"));
        assert_eq!(upstream.requests().last().unwrap().text(), body);
    }
    let reply = proxy.request("POST /contracts/strict/model/m/invoke", &[], generation);
    assert_eq!((&*reply.ending(), upstream.calls()), ("422 rejected unsupported-format", 3));
}
