//! Schema to prompt; text to judged answer. No I/O.

mod finding;
mod judge;
mod live;
mod prompt;
mod rule;
mod schema;

pub use finding::{Change, Violation};
pub use judge::{Finish, Judgement, Limit, Limits, Terms, Verdict, judge};
pub use live::{Live, Stop};
pub use prompt::{example, feedback, render};
pub use rule::{Call, CallReport, Context, Evaluation, Finding, Origin, Rule, Stage};
pub use schema::{Schema, SchemaError, SchemaOptions, bundle};
