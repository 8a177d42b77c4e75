//! Tool calls that a model wrote as text, in the markup of its chat template.
//!
//! One scanner decides where markup counts. [`read_calls`] and [`ProseFinder`] both use it, so what
//! has flowed as prose is never read as a call.

mod cursor;
mod debris;
mod echo;
mod families;
mod scan;
mod signs;
mod untyped;

use serde_json::Value;

pub(crate) use self::cursor::END_TOKENS;
use self::{
    cursor::Cursor,
    scan::{Found, Scanner},
    signs::Sign,
};
pub use self::{
    debris::{markup_in_values, mend_name},
    echo::repeats,
};
use crate::{Violation, json, read};

/// The tools that a request offers. They are only consulted once markup is seen.
pub trait Tools {
    fn names(&self) -> &[String];
    fn schema(&self, tool: &str) -> Option<Value>;
}

/// What a message's text holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    Prose,
    /// The message ends in calls. `start` is where the prose before them ends, less its white space.
    Calls {
        start: usize,
        calls: Vec<WrittenCall>,
    },
    /// The model tried to call a tool, and must be asked again.
    Broken(Violation),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenCall {
    /// The name as it was written.
    pub tool: String,
    /// JSON text, which is yet to be judged and may need mending.
    pub arguments: String,
}

/// Reads the whole text of a message.
pub fn read_calls(text: &str, tools: &dyn Tools) -> Written {
    let mut scanner = Scanner::default();
    loop {
        let found = scanner.scan(text, true);
        let mut cursor = Cursor::new(text, scanner.at(), tools);
        let read = match found {
            Found::Markup => read_markup(&mut cursor),
            Found::BareCall if families::bare(&mut cursor).is_some() => Ok(()),
            Found::BareCall => {
                scanner.take_for_prose();
                continue;
            }
            _ if scanner.has_only_thought_of_call() => {
                Err("expected the tool call after the reasoning has ended, got it inside".into())
            }
            _ => return Written::Prose,
        };
        return match read {
            Ok(()) => Written::Calls {
                start: text[..scanner.at()].trim_ascii_end().len(),
                calls: cursor.calls,
            },
            Err(fault) => Written::Broken(Violation::new(
                "",
                "call-markup",
                format!(
                    "{fault}. No tool was called. To call one, write the whole call again and end \
                     the message with it. To show an example, put it in a code block"
                ),
            )),
        };
    }
}

/// The prose before the calls that a message ends in, less its reasoning. `start` is that of
/// [`Written::Calls`].
pub fn lead_in(text: &str, start: usize) -> &str {
    let mut scanner = Scanner::default();
    while scanner.scan(&text[..start], true) == Found::BareCall {
        scanner.take_for_prose();
    }
    text[scanner.prose_start()..text.len() - text[start..].trim_ascii_start().len()].trim_start()
}

/// What in `lead_in` declines the call after it, or only shows it, in quotes. A call `is_insisted`
/// if the model was told that it was not run. Then only declining it counts.
pub fn doubt(lead_in: &str, is_insisted: bool) -> Option<String> {
    read::doubt_about_call(lead_in, is_insisted)
}

/// Whether `prose` says that some call is not to be run.
pub fn withholds(prose: &str) -> bool {
    read::withholds(prose)
}

/// Reads calls up to the end of the message.
fn read_markup(cursor: &mut Cursor<'_>) -> Result<(), String> {
    loop {
        let expected = match signs::at(cursor.text, cursor.at, true) {
            Some(Sign::Call(family)) => (family.read)(cursor).err(),
            _ if cursor.calls.is_empty() => return Err("the tool call is unfinished".into()),
            _ => Some("the end of the message"),
        };
        if let Some(expected) = expected {
            let got = match cursor.rest().trim_ascii() {
                "" => "the end of the message".into(),
                rest => json::quote_text(rest),
            };
            return Err(format!("the tool call cannot be read: expected {expected}, got {got}"));
        }
        if cursor.ends_turn() {
            return Ok(());
        }
    }
}

/// Whether a call begins anywhere in `text`, which is a turn's separate reasoning.
pub fn has_call_markup(text: &str) -> bool {
    text.match_indices(['<', '[', '{'])
        .any(|(at, _)| matches!(signs::at(text, at, true), Some(Sign::Call(_) | Sign::BareCall)))
}

/// Holds back the part of a growing message that may turn out to be a call.
#[derive(Default)]
pub struct ProseFinder {
    scanner: Scanner,
    /// How much of the text is known to be prose.
    cleared: usize,
    /// The same, less the white space at its end.
    flowable: usize,
    is_shut: bool,
}

impl ProseFinder {
    /// How many bytes of the text can leave now. It begins with the text of the call before.
    pub fn flowable(&mut self, text_so_far: &str) -> usize {
        if self.is_shut {
            return self.flowable;
        }
        let found = self.scanner.scan(text_so_far, false);
        self.is_shut = found == Found::Markup;
        let end = if found == Found::Nothing { text_so_far.len() } else { self.scanner.at() };
        if end > self.cleared {
            let visible = text_so_far[self.cleared..end].trim_ascii_end().len();
            if visible > 0 {
                self.flowable = self.cleared + visible;
            }
            self.cleared = end;
        }
        self.flowable
    }
}
