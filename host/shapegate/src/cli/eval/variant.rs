//! The ways of asking that `eval` compares.

use std::num::NonZeroU32;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use shapegate_enforce::{Delivery, Mode, OnFailure, Outcome, Reask};

use crate::config::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// No proxy: the app's own request, with the schema in the native field or on its tool
    Direct,
    /// No proxy: the input alone; the answer must be valid as it comes
    NoHelp,
    /// No proxy: the JSON Schema in the system text; the answer must be valid as it comes
    RawSchema,
    /// The rendered prompt; the answer must be valid as it comes
    Prompt,
    /// The rendered prompt and repair, in one attempt
    Repair,
    /// The rendered prompt, repair, and re-asks with feedback
    ReaskFeedback,
    /// The rendered prompt, repair, and fresh samples
    ReaskResample,
    /// The rendered prompt, repair, and feedback until it stops helping
    ReaskAuto,
    /// The contract as it is, with the rendered prompt only
    DeliveryPrompt,
    /// The contract as it is, with the provider's native field only
    DeliveryNative,
    /// The contract as it is, with a hidden tool
    DeliveryTool,
    /// The contract as it is, on the request that `direct` sends
    DeliveryAuto,
}

impl Variant {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    /// The request goes straight to the upstream, and its answer is judged afterwards.
    pub fn is_baseline(self) -> bool {
        matches!(self, Self::Direct | Self::NoHelp | Self::RawSchema)
    }

    /// The others differ only in how a text answer's schema reaches the model.
    pub fn suits_tools(self) -> bool {
        use Variant::*;
        matches!(self, Direct | Repair | ReaskFeedback | ReaskResample | ReaskAuto | DeliveryAuto)
    }

    fn keeps_contract(self) -> bool {
        use Variant::*;
        matches!(self, DeliveryPrompt | DeliveryNative | DeliveryTool | DeliveryAuto)
    }

    pub fn can_use(self, outcome: Outcome) -> bool {
        match outcome {
            Outcome::Valid => true,
            Outcome::Repaired | Outcome::Reasked => !self.is_baseline() && self != Self::Prompt,
            _ => false,
        }
    }

    /// Turns the user's config into this variant's.
    pub fn configure(self, config: &mut Config) {
        // The budget would make one exchange's attempts depend on the others.
        config.reask_budget = None;
        for contract in config.contracts.values_mut() {
            // A contract for text attaches only by name, and every failure shows as one.
            contract.matches.take_if(|keys| keys.tool.is_none());
            (contract.fallback, contract.shadow) = (None, None);
            contract.confirm.take_if(|_| !self.keeps_contract());
            (contract.mode, contract.on_failure) = (Some(Mode::Enforce), Some(OnFailure::Reject));
            contract.delivery = Some(match self {
                Self::DeliveryNative => Delivery::Native,
                Self::DeliveryTool => Delivery::Tool,
                Self::DeliveryAuto => Delivery::Auto,
                _ => Delivery::Prompt,
            });
            match self {
                Self::Prompt | Self::Repair => contract.attempts = Some(NonZeroU32::MIN),
                Self::ReaskFeedback => contract.reask = Some(Reask::Feedback),
                Self::ReaskResample => contract.reask = Some(Reask::Resample),
                Self::ReaskAuto => contract.reask = Some(Reask::Auto),
                _ => {}
            }
        }
    }
}
