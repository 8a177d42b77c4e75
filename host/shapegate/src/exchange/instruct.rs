//! Instruct: how the model learns what to answer.

use shapegate_dialect::{Instruction, Output, Request};

use super::Exchange;
use crate::config::Delivery;

impl Exchange {
    /// The request as it first goes upstream.
    pub(super) fn instruct(&self) -> Request {
        let request = &self.request;
        let Some(binding) = self.plan.enforced_text() else { return request.clone() };
        let (prompt, schema) = (binding.prompt(), binding.document());
        let name = binding.terms.name.as_deref().unwrap_or("answer");

        let both = || request.instructed(Instruction::Both { prompt });
        let native = || match request.ask().output {
            Output::Schema(_) => Some(request.clone()),
            Output::AnyJson | Output::AnyObject if binding.contract.schema.is_none() => {
                Some(request.clone())
            }
            _ => {
                let configured =
                    binding.contract.schema.as_ref().and_then(|schema| schema.documents().next());
                request
                    .instructed(Instruction::Native { name, schema: configured.unwrap_or(schema) })
            }
        };
        let auto = || match request.ask().prefers_native {
            true => native().or_else(both),
            false => both().or_else(native),
        };
        // Where a request cannot take the delivery that was asked for, it gets what it can.
        let instructed = match binding.contract.settings.delivery {
            Delivery::Auto => auto(),
            Delivery::Prompt => request.instructed(Instruction::Prompt { prompt }).or_else(native),
            Delivery::Native => native().or_else(both),
            Delivery::Tool => request.instructed(Instruction::Tool { name, schema }).or_else(auto),
        };
        instructed.unwrap_or_else(|| request.clone())
    }
}
