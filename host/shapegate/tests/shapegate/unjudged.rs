//! Generation that cannot be judged, and requests that cannot be forwarded.

use serde_json::json;

use crate::kit::*;

const CONFIG: &str = "contracts.strict = {}\ncontracts.watching.mode = 'observe'";

#[test]
fn it_is_counted_and_refused_under_a_named_contract_that_is_enforced() {
    let upstream = Upstream::plays([Script::http(200, "", "as it came")]);
    let proxy = Proxy::start(&upstream, CONFIG);
    let session = [("connection", "Upgrade"), ("upgrade", "websocket")];
    let job = r#"{"model": "m", "endpoint": "/v1/responses"}"#;
    for (method, path, headers, body, reason) in [
        ("POST", "/v1/completions", &[][..], job, "legacy-completion"),
        ("POST", "/openai/deployments/d/completions?api-version=1", &[], job, "legacy-completion"),
        ("POST", "/v1/complete", &[], job, "legacy-completion"),
        ("POST", "/v1/batches", &[], job, "batch"),
        ("POST", "/v1/messages/batches", &[], "{}", "batch"),
        ("POST", "/v1beta/models/m:batchGenerateContent", &[], "{}", "batch"),
        ("GET", "/v1/responses", &session, "", "websocket"),
    ] {
        let send = |prefix| proxy.request(&format!("{method} {prefix}{path}"), headers, body);
        let labels = [r#"outcome="skipped""#, &format!(r#"reason="{reason}""#)];
        let before = (upstream.calls(), proxy.metric("shapegate_exchanges_total", &labels));
        for reply in ["", "/contracts/watching"].map(send) {
            assert_eq!(
                (reply.ending(), reply.text()),
                (format!("200 skipped {reason}"), "as it came".into())
            );
            assert_eq!(upstream.requests().last().unwrap().text(), body);
        }
        assert_eq!(send("/contracts/strict").ending(), format!("422 rejected {reason}"));
        let after = (upstream.calls(), proxy.metric("shapegate_exchanges_total", &labels));
        assert_eq!(after, (before.0 + 2, before.1 + 2.0), "{path}");
    }
}

#[test]
fn what_generates_nothing_passes_unmarked() {
    let proxy = Proxy::start(&Upstream::plays([Script::http(200, "", "")]), CONFIG);
    let job = json!({ "endpoint": "/v1/embeddings" });
    for start in
        ["POST /v1/batches", "GET /v1/batches", "POST /v1/batches/b1/cancel", "POST /v1/embeddings"]
    {
        let start = start.replace(' ', " /contracts/strict");
        assert_eq!(proxy.request(&start, &[], job.to_string()).ending(), "200", "{start}");
    }
}

#[test]
fn a_signed_request_is_refused_with_the_ways_out() {
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "");
    let signed = [("authorization", "AWS4-HMAC-SHA256 Credential=test/20270101, Signature=00")];
    for (query, headers) in [("", &signed[..]), ("?X-Amz-Expires=60&X-Amz-Signature=00", &[])] {
        let reply = proxy.request(&format!("POST /model/m/converse{query}"), headers, "{}");
        let message = reply.json()["message"].to_string();
        let names = ["SigV4", "API key", "aws-sigv4-proxy"];
        assert!(names.iter().all(|name| message.contains(name)), "{}", reply.text());
        assert_eq!(reply.status(), 400);
    }
    assert_eq!(upstream.calls(), 0);
}
