//! The exchange as rules see it.

use std::sync::Arc;

use shapegate_answer::{CallReport, Context, Origin};
use shapegate_dialect::Request;

use super::{Exchange, Next};
use crate::{gate::Gate, state::Binding};

impl Exchange {
    pub(super) fn context(
        &self,
        next: &Next,
        binding: &Arc<Binding>,
        tool: Option<&str>,
    ) -> Arc<dyn Context> {
        Arc::new(Surroundings {
            gate: self.inbound.gate.clone(),
            request: self.request.clone(),
            sent: next.request.clone(),
            binding: binding.clone(),
            tool: tool.map(str::to_owned),
            attempt: self.recorder.attempts(),
        })
    }
}

struct Surroundings {
    gate: Arc<Gate>,
    /// The app's own, without the feedback of re-asks, which quotes the model.
    request: Request,
    sent: Request,
    binding: Arc<Binding>,
    tool: Option<String>,
    attempt: u32,
}

impl Context for Surroundings {
    fn origin(&self) -> Origin {
        let (contract, model) = (self.binding.label.to_string(), self.sent.ask().model.clone());
        Origin { contract, model, tool: self.tool.clone(), attempt: self.attempt }
    }

    fn source_text(&self) -> String {
        self.request.source_text()
    }

    fn called(&self, report: CallReport<'_>) {
        self.gate.telemetry.metrics.plugin_called(&report);
        if !matches!(report.result, "pass" | "edit" | "violation") {
            tracing::warn!(plugin = report.plugin, result = report.result, "a plugin failed");
        }
        if self.binding.contract.settings.capture && !report.output.is_empty() {
            tracing::info!(plugin = report.plugin, output = ?report.output, "a plugin printed");
        }
    }
}
