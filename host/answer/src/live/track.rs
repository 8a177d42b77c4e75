//! Follows the value that seems to be the answer, and writes out the part of it that is final.

use std::{collections::HashSet, sync::OnceLock};

use serde_json::Value;

use super::position::{Position, Step};
use crate::{
    Terms, Violation,
    align::strays,
    json,
    keys::{self, Keys},
    number::Spellings,
    read::{self, Container, Reader},
    schema::{Kinds, NodeId},
    subschemas::Subschemas,
    validate,
};

/// A shorter string is not worth sending in pieces, and a re-ask can still replace it as a whole.
const LONG_STRING_BYTES: usize = 64;

/// What the track cannot settle by itself.
pub(super) enum Task<'a> {
    /// A whole value that fails its subschemas, or that rules watch.
    Mend {
        position: Position<'a>,
        value: Value,
        is_valid: bool,
    },
    /// A violation that Align cannot mend.
    Fails {
        position: Position<'a>,
        value: Value,
        violation: Violation,
    },
    Unreadable(Violation),
}

#[derive(Default)]
pub(super) struct Track {
    releasing: bool,
    /// The value has shown that it is neither an echo of the schema nor a wrapper.
    is_confirmed: bool,
    is_past_reasoning: bool,
    has_ended: bool,
    /// The open containers whose members are judged one by one, outermost first. A container within
    /// the last of them is judged when it closes.
    levels: Vec<Level>,
    /// Compact JSON. Opening brackets and keys wait at its end for a value to leave with.
    text: String,
    /// Where the last value in `text` ends, or as much of it as has come.
    settled: usize,
    /// The text up to `settled` ends within a string.
    ends_in_string: bool,
    string: OpenString,
}

/// What becomes of the string that is being read.
#[derive(Clone, Copy, Default, PartialEq)]
enum OpenString {
    #[default]
    Short,
    Held,
    /// With how many of its bytes have been written.
    Flowing(usize),
}

struct Level {
    steps: Vec<Step>,
    subschemas: Vec<NodeId>,
    /// Made when a key first needs it.
    keys: OnceLock<Keys>,
    /// Where the member at hand begins in the track's text.
    cursor: usize,
    /// How many members have been written.
    count: usize,
    /// Digests of the keys that have been written, or of the items where they must differ.
    seen: HashSet<u64>,
    /// Its remaining members wait until it closes.
    is_held: bool,
    /// It is a list that can have an item too many.
    is_bounded: bool,
}

impl Level {
    fn keys(&self, subschemas: &Subschemas<'_>) -> &Keys {
        self.keys.get_or_init(|| Keys::of(subschemas))
    }

    fn position<'a>(&self, terms: &'a Terms) -> Position<'a> {
        Position {
            steps: self.steps.clone(),
            subschemas: Subschemas::new(self.subschemas.iter().map(|id| terms.schema.node(*id))),
        }
    }
}

impl Track {
    /// What may leave.
    pub fn written(&self) -> &str {
        &self.text[..self.settled]
    }

    pub fn held_bytes(&self) -> usize {
        let level = |level: &Level| size_of::<Level>() + level.seen.capacity() * size_of::<u64>();
        self.text.capacity() + self.levels.iter().map(level).sum::<usize>()
    }

    /// Whether [`Track::written`] ends within a string.
    pub fn ends_in_string(&self) -> bool {
        self.ends_in_string
    }

    /// Whether a fault in this value is the attempt's.
    pub fn is_the_answer(&self) -> bool {
        self.is_confirmed && self.is_past_reasoning
    }

    /// Leaves the rest of the innermost container until it closes.
    pub fn hold(&mut self) {
        if let Some(level) = self.levels.last_mut() {
            level.is_held = true;
        }
    }

    /// Leaves all the rest to the whole judgement.
    pub fn abandon(&mut self) {
        self.levels.clear();
    }

    /// A value has begun at the top level.
    pub fn begin(&mut self, terms: &Terms, reader: &Reader, text: &str, releasing: bool) {
        if self.is_confirmed {
            return;
        }
        *self = Self {
            releasing,
            is_past_reasoning: reader.is_past_reasoning(text),
            ..Self::default()
        };
        let root = &reader.containers()[0].value;
        if (releasing || self.is_past_reasoning)
            && reader.is_presented(text)
            && reader.expected.kinds().admits(root)
        {
            self.enter(
                Position { steps: Vec::new(), subschemas: Subschemas::root(&terms.schema) },
                root,
                terms,
            );
        }
    }

    /// The value at the top level has ended, with `violation` if that is certain.
    pub fn ended<'a>(&mut self, violation: Option<Violation>, reader: &Reader) -> Option<Task<'a>> {
        self.abandon();
        // What breaks after the answer may be prose in brackets, or a token such as `[EOS]`.
        let violation = violation.filter(|_| !self.has_ended).or_else(|| reader.spoiled());
        self.has_ended = true;
        violation.filter(|_| self.is_the_answer()).map(Task::Unreadable)
    }

    /// A container has begun within another.
    pub fn opened<'a>(&mut self, terms: &'a Terms, reader: &Reader) -> Option<Task<'a>> {
        let [.., parent, child] = reader.containers() else { return None };
        self.string = OpenString::Short;
        let outer = self.following(reader.containers().len() - 1)?.position(terms);
        if is_repeated(parent) || !self.confirm(reader, parent.key.as_deref(), None) {
            self.hold();
        } else if let Some(position) = self.early_slot(&outer, parent.key.as_deref(), terms) {
            self.enter(position, &child.value, terms);
        }
        None
    }

    /// The text is used up. If that is within a long string that cannot fail, writes what is new of it.
    pub fn flow(&mut self, terms: &Terms, reader: &Reader) {
        let is_long = |start: &&str| self.releasing && start.len() >= LONG_STRING_BYTES;
        let Some(start) = reader.open_string().filter(is_long) else { return };
        if self.following(reader.containers().len()).is_none() {
            return;
        } else if self.string == OpenString::Short {
            self.string = OpenString::Held;
            if let Some(position) = self.free_string_slot(terms, reader, start) {
                self.text += &(self.lead(&position) + "\"");
                self.string = OpenString::Flowing(0);
            }
        }
        if let OpenString::Flowing(written) = self.string {
            let quoted = Value::from(&start[written..]).to_string();
            self.text += &quoted[1..quoted.len() - 1];
            (self.settled, self.ends_in_string) = (self.text.len(), true);
            self.string = OpenString::Flowing(start.len());
        }
    }

    fn free_string_slot<'a>(
        &mut self,
        terms: &'a Terms,
        reader: &Reader,
        start: &str,
    ) -> Option<Position<'a>> {
        let (parent, outer) = (reader.containers().last()?, self.levels.last()?.position(terms));
        let key = parent.key.as_deref();
        let may_echo = key.is_some_and(|key| reader.expected.may_begin_echo(key, start));
        let is_own =
            self.is_confirmed || !may_echo && self.confirm(reader, key, Some(&start.into()));
        self.early_slot(&outer, key, terms).filter(|position| {
            is_own && !is_repeated(parent) && position.accepts_any_string_from(start, terms)
        })
    }

    /// A container has one more whole member.
    pub fn member<'a>(&mut self, terms: &'a Terms, reader: &Reader) -> Option<Task<'a>> {
        let depth = reader.containers().len();
        self.levels.truncate(depth);
        self.string = OpenString::Short;
        let outer = self.following(depth)?.position(terms);
        let container = &reader.containers().last()?.value;
        let (key, value) = match container {
            Value::Object(members) => {
                members.iter().next_back().map(|(key, value)| (Some(key.as_str()), value))?
            }
            items => (None, items.as_array()?.last()?),
        };
        let position = self
            .confirm(reader, key, Some(value))
            .then(|| self.next_slot(&outer, key, terms))
            .flatten();
        let Some(position) = position else {
            self.hold();
            return None;
        };
        if let Some(violation) = overflow(&outer, &position) {
            return Some(Task::Fails { position: outer, value: container.clone(), violation });
        }
        let is_valid =
            position.subschemas.accepts(value) && !strays::is_in(&position.subschemas, value);
        if let (false, Some(Step::Key(key))) = (is_valid, position.steps.last()) {
            let keys = self.levels.last()?.keys(&outer.subschemas);
            if value.is_null() && keys.may_omit_null(&outer.subschemas, key, terms) {
                return None;
            } else if position.subschemas.kinds() == Kinds::NONE {
                let violation = validate::forbidden_key(&outer.subschemas, key, &outer.path());
                let is_dropped = terms.drop_unknown && !outer.subschemas.declares(key);
                return (!is_dropped).then(|| Task::Fails {
                    position,
                    value: value.clone(),
                    violation,
                });
            }
        }
        let watchers = position.watchers(terms, self.releasing);
        if watchers.iter().any(|rule| !rule.is_local()) || may_be_garbled(value) {
            self.hold();
        } else if is_valid && watchers.is_empty() {
            self.write(terms, &position, value, &reader.spellings);
        } else {
            return Some(Task::Mend { position, value: value.clone(), is_valid });
        }
        None
    }

    /// Whether rules may be shown all the items of the list at `depth` before it closes.
    pub fn needs_items(&self, depth: usize) -> bool {
        self.following(depth).is_some_and(|level| level.is_bounded)
    }

    /// The container at `depth`, if its members are being judged as they come.
    fn following(&self, depth: usize) -> Option<&Level> {
        self.levels.last().filter(|level| self.levels.len() == depth && !level.is_held)
    }

    /// Whether this member of the root, or an earlier one, shows that the root is the answer.
    fn confirm(&mut self, reader: &Reader, key: Option<&str>, value: Option<&Value>) -> bool {
        let expected = &reader.expected;
        let is_own = |key| {
            (expected.declares(key) || !expected.has_keys() && !expected.is_wrapper(key))
                && !expected.may_echo(key, value)
        };
        self.is_confirmed = self.is_confirmed || key.is_none_or(is_own);
        self.is_confirmed
    }

    /// The position of the member that has come under `key`, unless that depends on later members.
    fn next_slot<'a>(
        &self,
        outer: &Position<'a>,
        key: Option<&str>,
        terms: &Terms,
    ) -> Option<Position<'a>> {
        let level = self.levels.last()?;
        let Some(key) = key else { return Some(outer.item(level.count, terms)) };
        let keys = || level.keys(&outer.subschemas);
        let is_property = keys::is_property(&outer.subschemas, key);
        let key = match (!is_property).then(|| keys().spelling(&outer.subschemas, key)).flatten() {
            Some(name) if outer.subschemas.forbids(key) => name,
            Some(_) => return None,
            None => key,
        };
        let name = Value::from(key);
        let is_allowed = outer
            .subschemas
            .nodes()
            .filter_map(|node| node.child("propertyNames"))
            .all(|names| names.accepts(&name));
        (is_allowed && !level.seen.contains(&json::digest(&name))).then(|| outer.member(key))
    }

    /// The same, for a member that is to leave before it is whole.
    fn early_slot<'a>(
        &self,
        outer: &Position<'a>,
        key: Option<&str>,
        terms: &Terms,
    ) -> Option<Position<'a>> {
        self.next_slot(outer, key, terms).filter(|position| {
            !wants_unique(&outer.subschemas) && overflow(outer, position).is_none()
        })
    }

    fn enter(&mut self, position: Position<'_>, container: &Value, terms: &Terms) {
        let Some(subschemas) = position.enter(container, terms, self.releasing) else { return };
        if self.releasing {
            let lead = self.lead(&position);
            self.text.push_str(&lead);
            self.text.push(if container.is_object() { '{' } else { '[' });
        }
        let is_bounded = (subschemas.nodes())
            .any(|node| node.get("maxItems").is_some() || node.prefix_items().next().is_some());
        let (steps, subschemas, cursor) = (position.steps, subschemas.ids(), self.text.len());
        self.levels.push(Level {
            steps,
            subschemas,
            keys: OnceLock::new(),
            cursor,
            count: 0,
            seen: HashSet::new(),
            is_held: false,
            is_bounded,
        });
    }

    /// What goes before the value in `position`.
    fn lead(&self, position: &Position<'_>) -> String {
        let comma = if self.levels.last().is_some_and(|level| level.count > 0) { "," } else { "" };
        match position.steps.last() {
            Some(Step::Key(key)) => format!("{comma}{}:", Value::from(key.as_str())),
            _ => comma.to_owned(),
        }
    }

    /// Adds a good value to the innermost container. Its beginning may have been written already.
    pub fn write(
        &mut self,
        terms: &Terms,
        position: &Position<'_>,
        value: &Value,
        spellings: &Spellings,
    ) {
        let member = if self.releasing {
            self.lead(position) + &json::write(value, spellings)
        } else {
            String::new()
        };
        let Some(level) = self.levels.last_mut() else { return };
        let identity = match position.steps.last() {
            Some(Step::Key(key)) => Some(json::digest(&key.as_str().into())),
            _ => wants_unique(&level.position(terms).subschemas).then(|| json::digest(value)),
        };
        self.text.truncate(self.settled.max(level.cursor));
        match member.strip_prefix(&self.text[level.cursor..]) {
            Some(rest) if identity.is_none_or(|identity| level.seen.insert(identity)) => {
                // The quote after a string that has flowed may be one that the model did not escape.
                self.ends_in_string = value.is_string() && self.text.len() > level.cursor;
                self.text.push_str(rest);
                (level.cursor, level.count) = (self.text.len(), level.count + 1);
                self.settled = self.text.len() - usize::from(self.ends_in_string);
            }
            _ => level.is_held = true,
        }
    }
}

/// Whether the key whose value is being read has come before.
fn is_repeated(container: &Container) -> bool {
    container.key.as_ref().is_some_and(|key| container.value.get(key).is_some())
}

/// Only the whole judgement sees how the string's escapes were written.
fn may_be_garbled(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.bytes().any(|byte| byte < b' '))
        && read::check_escapes(&value.to_string()).is_err()
}

fn wants_unique(subschemas: &Subschemas<'_>) -> bool {
    subschemas.nodes().any(|node| node.get("uniqueItems").is_some_and(|unique| unique == true))
}

/// The violation of the list in `outer`, if `item` is one too many for it.
fn overflow(outer: &Position<'_>, item: &Position<'_>) -> Option<Violation> {
    let Some(Step::Item { index, .. }) = item.steps.last() else { return None };
    let is_full = outer
        .subschemas
        .nodes()
        .filter_map(|node| node.get("maxItems")?.as_f64())
        .any(|most| *index as f64 >= most);
    let code = if is_full { "maxItems" } else { "items" };
    (is_full || item.subschemas.kinds() == Kinds::NONE).then(|| {
        Violation::new(outer.path(), code, format!("expected at most {index} items, got more"))
    })
}
