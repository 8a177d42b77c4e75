//! The ways of asking that `eval` compares.

use std::num::NonZeroU32;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use shapegate_enforce::{Delivery, Mode, OnFailure, Outcome, Reask};

use crate::config::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// The input alone; the answer must be valid as it comes
    NoHelp,
    /// The JSON Schema in the system text; the answer must be valid as it comes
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
    /// The contract as it is, with the request's own native field and the rendered prompt
    DeliveryAuto,
}

impl Variant {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    /// The request passes through under no contract, and its answer is judged afterwards.
    pub fn is_baseline(self) -> bool {
        matches!(self, Self::NoHelp | Self::RawSchema)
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
            // A contract attaches only by name, and every failure shows as one.
            (contract.matches, contract.fallback) = (None, None);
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
