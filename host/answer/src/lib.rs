//! Schema to prompt; text to judged answer. No I/O.

mod advice;
mod align;
mod answer_json;
mod budget;
mod edit;
mod example;
mod finding;
mod flat;
mod json;
mod judge;
mod keys;
mod live;
mod loops;
pub mod markup;
mod mend;
mod number;
mod prompt;
mod read;
mod rule;
mod schema;
mod stopwatch;
mod subschemas;
mod symbol;
mod union;
mod validate;

pub use advice::{Advice, advise};
pub use answer_json::AnswerJson;
pub use example::example;
pub use finding::{Change, Violation};
pub use json::{digest as json_digest, same as json_equal};
pub use judge::{Finish, Judgement, Limit, Limits, Terms, Verdict, judge};
pub use live::{Live, Stop};
pub use loops::{LoopFinder, ends_in_loop};
pub use prompt::{feedback, render};
pub use rule::{
    Call, CallReport, Context, Evaluation, Finding, Objection, Origin, Rejection, Rule, Stage,
};
pub use schema::{DeclaredField, Ignored, Schema, SchemaError, SchemaOptions, bundle};
pub use stopwatch::Stopwatch;
