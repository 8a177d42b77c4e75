//! Where work belongs, by how long it may take. The host gives each lane its threads.

use std::time::Duration;

use shapegate_answer::Terms;

/// The most of an answer that a serving thread tries to judge at once.
const QUICK_ANSWER: usize = 16 << 10;

/// Work that runs out of one lane's time starts again in the next, so short work never waits
/// behind long work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// The thread that serves the exchange, and others.
    Serving,
    Short,
    Long,
}

impl Lane {
    /// The lane for work on `bytes`, of which a serving thread may take on `most`.
    pub fn by_size(bytes: usize, most: usize) -> Self {
        match bytes {
            _ if bytes <= most => Self::Serving,
            _ if bytes <= 16 * most => Self::Short,
            _ => Self::Long,
        }
    }

    /// Where the judging of `text` begins.
    pub fn for_judging(text: &str, terms: &Terms) -> Self {
        match terms.schema.is_interruptible() {
            true => Self::by_size(text.len(), QUICK_ANSWER),
            false => Self::Long,
        }
    }

    /// The CPU time that one piece of work may take here.
    pub fn time(self) -> Duration {
        match self {
            Self::Serving => Duration::from_millis(2),
            Self::Short => Duration::from_millis(30),
            Self::Long => Duration::MAX,
        }
    }

    pub fn next(self) -> Option<Self> {
        match self {
            Self::Serving => Some(Self::Short),
            Self::Short => Some(Self::Long),
            Self::Long => None,
        }
    }
}
