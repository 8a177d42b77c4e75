//! A request for another server than the one that the app addressed.

use crate::Request;

/// Gateways take credentials, and further models to try, in the body.
const FOR_GATEWAYS: [&str; 5] = ["api_key", "extra_headers", "headers", "models", "fallbacks"];

impl Request {
    /// This request as a re-ask on `model`, at the provider's usual path. Nothing is kept of the
    /// app's own path and query, which may hold its key or lead to another endpoint.
    pub fn portable(&self, model: &str) -> Self {
        let mut body = self.members().clone();
        FOR_GATEWAYS.iter().for_each(|key| body.remove(key));
        let moved = Self::parse(self.dialect(), self.usual_target(), body.write());
        moved.expect("it was parsed before").again(Some(model))
    }

    fn usual_target(&self) -> &'static str {
        match (self.dialect().name(), self.ask().streamed) {
            ("openai-chat", _) => "/v1/chat/completions",
            ("openai-responses", _) => "/v1/responses",
            ("anthropic", _) => "/v1/messages",
            ("gemini", false) => "/v1beta/models/MODEL:generateContent",
            ("gemini", true) => "/v1beta/models/MODEL:streamGenerateContent?alt=sse",
            ("gemini-interactions", _) => "/v1beta/interactions",
            ("bedrock-converse", false) => "/model/MODEL/converse",
            ("bedrock-converse", true) => "/model/MODEL/converse-stream",
            ("bedrock-invoke", false) => "/model/MODEL/invoke",
            ("bedrock-invoke", true) => "/model/MODEL/invoke-with-response-stream",
            ("cohere", _) => "/v2/chat",
            ("ollama", _) => "/api/chat",
            ("ollama-generate", _) => "/api/generate",
            ("llama-completion", _) => "/completion",
            (name, _) => unreachable!("the dialect {name} has no usual path"),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Request, dialects::ALL};

    #[test]
    fn every_dialect_serves_its_usual_path() {
        for dialect in ALL {
            let request = Request::parse(*dialect, "/key/path?key=secret", "{}".into()).unwrap();
            let portable = request.portable("other");
            let target = portable.target();
            assert!(dialect.serves(target), "{target}");
            assert!(!target.contains("key") && !target.contains("MODEL"), "{target}");
        }
    }
}
