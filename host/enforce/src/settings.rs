//! The tables `[defaults]` and `[contracts.NAME]`.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    num::NonZeroU32,
    path::PathBuf,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{confirm::Confirm, model::Model};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    Observe,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Observe => "observe",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    Auto,
    Prompt,
    Native,
    Tool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Hold,
    Live,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reask {
    Auto,
    Feedback,
    Resample,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    Reject,
    Forward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Prose {
    Mend,
    Reject,
}

/// A part of the traffic, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0, "maximum" = 1))]
pub struct Share(f64);

impl Share {
    /// Whether a number from 0 up to 1 falls in it.
    pub(crate) fn includes(self, draw: f64) -> bool {
        draw < self.0
    }

    /// True by chance, this often.
    pub(crate) fn draw(self) -> bool {
        // Each new state has other keys, so its hash of nothing is a random number.
        self.0 > 0.0
            && self.includes(f64::from(RandomState::new().hash_one(()) as u32) / 2_f64.powi(32))
    }
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        let is_share = (0.0..=1.0).contains(&share);
        is_share.then_some(Self(share)).ok_or("a share is from 0 to 1, such as 0.01 for 1%")
    }
}

/// Declares each setting once for both tables, because serde cannot flatten a struct and still
/// refuse unknown keys.
macro_rules! settings {
    ($($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr,)*) => {
        /// A contract's settings, with the defaults filled in.
        #[derive(Clone, Debug, Serialize)]
        pub struct Settings {
            $(pub $key: $kind,)*
        }

        /// Settings for requests' own schemas and for every contract.
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct Defaults {
            $($(#[$doc])* pub $key: Option<$kind>,)*
            /// Rules that run before a contract's own. Unless this is set, it is enum-normalize.
            pub rules: Option<Vec<RuleConfig>>,
        }

        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct ContractConfig {
            /// A JSON Schema file. Without one, the contract lends its name, settings and rules
            /// to the schemas that a request brings.
            pub schema: Option<PathBuf>,
            #[serde(rename = "match")]
            pub matches: Option<Match>,
            /// What the app gets when there is no good answer: a value, or the path of a JSON file.
            #[schemars(with = "Option<serde_json::Value>")]
            pub fallback: Option<toml::Value>,
            pub confirm: Option<Confirm>,
            /// Another contract, which judges each first answer too, on the side, and alters nothing.
            pub shadow: Option<String>,
            $($(#[$doc])* pub $key: Option<$kind>,)*
            /// Run in order, after those of [defaults].
            #[serde(default)]
            pub rules: Vec<RuleConfig>,
        }

        impl Settings {
            /// These where they differ from `defaults`, and elsewhere `other`.
            fn or(&self, other: &Self, defaults: &Self) -> Self {
                Self {
                    $($key: if self.$key == defaults.$key { other } else { self }.$key.clone(),)*
                }
            }
        }

        impl ContractConfig {
            pub fn settings(&self, defaults: &Defaults) -> Settings {
                Settings {
                    $($key: self.$key.as_ref().or(defaults.$key.as_ref()).cloned().unwrap_or($default),)*
                }
            }
        }
    };
}

settings! {
    /// `enforce` (default), or `observe` to judge on the side and alter nothing.
    mode: Mode = Mode::Enforce,
    /// How the model learns of the schema. The default is `auto`.
    delivery: Delivery = Delivery::Auto,
    /// `hold` (default) sends a streamed answer once it is judged; `live` sends it value by value.
    stream: Stream = Stream::Hold,
    /// Calls to the upstream for one exchange, the first included. The default is 3.
    attempts: NonZeroU32 = NonZeroU32::new(3).expect("it is not zero"),
    /// `auto` (default) gives feedback, and takes a fresh sample when that does not help.
    reask: Reask = Reask::Auto,
    /// Another model, for the last attempt and to break a tie under `confirm`. It is a name, or a
    /// table with `model` and `upstream`.
    escalate_to: Option<Model> = None,
    /// With no good answer and no fallback: `reject` (default), or `forward` the first one
    /// if only its schema refused it.
    on_failure: OnFailure = OnFailure::Reject,
    /// Text around an answer: `mend` (default) drops it if it is harmless; `reject` asks again.
    prose: Prose = Prose::Mend,
    /// Drop keys that the schema forbids, instead of asking again. The default is false.
    drop_unknown: bool = false,
    /// Assert the schema's formats, such as date and email. The default is true.
    formats: bool = true,
    /// Keep answers that were not plainly valid in the journal. The default is false.
    capture: bool = false,
    /// Keep this share of the valid first answers in the journal, such as 0.01. The default is 0.
    capture_valid: Share = Share(0.0),
}

impl Settings {
    /// A name may tune how the model is asked, but lets nothing pass that `matched` would refuse.
    pub(crate) fn added_to(&self, matched: &Self, defaults: &Self) -> Self {
        let mut both = self.or(matched, defaults);
        both.formats |= matched.formats;
        both.drop_unknown &= matched.drop_unknown;
        if matched.on_failure == OnFailure::Reject {
            both.on_failure = OnFailure::Reject;
        }
        if matched.prose == Prose::Reject {
            both.prose = Prose::Reject;
        }
        both
    }
}

/// Attaches the contract to requests for which all the given keys hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Match {
    /// The name that the request gives its output schema, or else that schema's title.
    pub schema_name: Option<String>,
    /// The tool whose arguments the contract governs.
    pub tool: Option<String>,
    pub model: Option<String>,
}

impl Match {
    pub fn key_count(&self) -> usize {
        [&self.schema_name, &self.tool, &self.model].into_iter().flatten().count()
    }

    /// Whether one answer could fall to both tables, with neither the winner.
    pub fn may_tie(&self, other: &Self) -> bool {
        let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        self.key_count() == other.key_count()
            && self.tool == other.tool
            && agree(&self.schema_name, &other.schema_name)
            && agree(&self.model, &other.model)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleConfig {
    /// A bundled plugin, or NAME for the file NAME.wasm in the plugins folder.
    pub plugin: String,
    /// What that plugin takes. `shapegate plugin inspect` shows it.
    #[serde(default)]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>", skip_serializing)]
    pub settings: toml::Table,
    /// JSON files for the plugin's `lookup(table, key)`, by the table's name. Each holds one object.
    #[serde(default)]
    #[schemars(skip_serializing)]
    pub tables: BTreeMap<String, PathBuf>,
    /// With false, the rule's first violation ends the exchange. The default is true.
    pub reask: Option<bool>,
}
