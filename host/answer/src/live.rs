//! Judging an answer while it is generated.

use std::sync::Arc;

use crate::{Context, Limit, Terms, Violation};

/// One answer across all its attempts. It remembers what has left, which is final.
pub struct Live;

/// Why an attempt need not be read any further.
#[derive(Clone, Debug)]
pub enum Stop {
    /// Nothing that follows can mend these.
    Invalid(Vec<Violation>),
    /// Live judging gave up. Nothing more leaves until the whole judgement.
    PastLimit(Limit),
}

impl Live {
    /// With `releasing` off nothing ever leaves, and it only watches for a certain violation.
    pub fn new(_terms: Terms, _releasing: bool) -> Self {
        todo!()
    }

    /// Takes more of the attempt's text, and adds what may now leave to `out`.
    pub async fn push(&mut self, _text: &str, _context: &Arc<dyn Context>, _out: &mut String) -> Result<(), Stop> {
        todo!()
    }

    /// Starts on a new attempt, which must begin with the values that have left.
    pub fn restart(&mut self) {
        todo!()
    }

    /// The JSON text that has left.
    pub fn sent(&self) -> &str {
        todo!()
    }

    /// The text that completes what has left to `answer`, which has passed its whole judgement.
    /// It is a violation if `answer` does not hold exactly the values that have left.
    pub fn rest(&self, _answer: &str) -> Result<String, Violation> {
        todo!()
    }
}
