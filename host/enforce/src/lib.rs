//! The decisions of one exchange. There are no sockets, clocks, files or plugins' engines here.
//!
//! A [`Plan`] says what a request's answers are held to. An [`Exchange`] then takes the upstream's
//! replies as bytes, and says what to send next and what the app gets. Whoever drives it supplies a
//! [`Host`] for the work that may be cached or moved to another thread.

mod answers;
mod attempt;
mod binding;
mod calls;
mod conclusion;
mod confirm;
mod contract;
mod conversation;
mod exchange;
mod fallback;
mod host;
mod judge;
mod lane;
mod live;
mod mark;
mod model;
mod next;
mod outcome;
mod outlet;
mod plan;
mod record;
mod replace;
mod round;
mod runaway;
mod select;
mod settings;
mod shadow;
mod turn;
mod unjudged;

pub use attempt::{Attempt, Told};
pub use binding::{Binding, Limits, Wanted};
pub use conclusion::Conclusion;
pub use confirm::{Confirm, FieldPath, plain};
pub use contract::{Contract, Contracts};
pub use conversation::Conversation;
pub use exchange::{Exchange, Need, Progress};
pub use fallback::check_fallback;
pub use host::{Host, OtherCall, Pending, RuleContext, RuleListener};
pub use judge::{READING_CODES, Said, describe, judge_alone};
pub use lane::Lane;
pub use model::Model;
pub use outcome::{Fault, Outcome, Reason};
pub use plan::{Course, Overrides, Plan};
pub use record::{Agreement, AttemptKind, AttemptRecord, Comparison, Judged, Label, Record};
pub use select::{Governing, Selection, Traits};
pub use settings::{
    ContractConfig, Defaults, Delivery, Mode, OnFailure, Prose, Reask, RuleConfig, Settings, Stream,
};
pub use shadow::{ShadowJob, Shadowed};
pub use unjudged::{Generation, Unjudged};
