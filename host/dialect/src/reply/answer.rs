//! What a reply holds, in no provider's words.

/// A candidate's text, or one call's arguments. Its index in [`Reply::answers`] is its place.
#[derive(Clone, Debug)]
pub struct Answer {
    pub candidate: usize,
    pub kind: Kind,
    /// It only ever grows. All of a candidate's text is one answer, without its reasoning.
    pub text: String,
    /// No more of it will come.
    pub ended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// The tool's name. It is whole once the answer has ended.
    Call(String),
    /// The request demanded a call, and the candidate ended without one.
    MissingCall,
}

impl Kind {
    pub fn tool(&self) -> Option<&str> {
        if let Self::Call(tool) = self { Some(tool) } else { None }
    }
}

/// Why a candidate ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Stop,
    /// A stop sequence, or a reason that is not known: the model may not have stopped by itself.
    StopSequence,
    Length,
    /// The provider flags a refusal or a filter.
    Refusal,
    /// A pause, or a stop that a later request continues.
    Fragment,
    /// The provider says that generation failed. Its output is void, and a re-ask may help.
    Failed,
}
