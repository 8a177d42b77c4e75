//! What an answer says, in the spelling of [`words`], so that prose can be compared with it.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
};

use serde_json::Value;

use super::{
    Expected,
    dates::{self, Date},
    words::{is_number, respell, terms, words},
};
use crate::{json, subschemas::Subschemas};

/// The numbers in a string of no more words than this, such as a date, are data and not working.
const DATUM_WORDS: usize = 3;

/// A longer string is a text, which no sentence gives as a value.
const VALUE_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct Claims {
    /// What stands under each key.
    pub fields: HashMap<String, Field>,
    pub whole: Field,
    /// The members of its enums, chosen or not, and both booleans if it has one.
    pub options: HashSet<String>,
    /// For each list, the strings of each item.
    pub lists: Vec<Vec<Vec<String>>>,
    /// The items of all of `lists`.
    pub items: HashSet<Vec<String>>,
    pub dates: Vec<Date>,
    /// Every word of its keys and values, but for those of its texts.
    words: HashSet<String>,
    texts: String,
    /// The words of `texts`, which few comparisons need.
    text_words: OnceCell<HashSet<String>>,
}

#[derive(Default)]
pub(super) struct Field {
    pub values: HashSet<String>,
    /// Its numbers, those in its short strings, its shares in percent and the lengths of its lists.
    pub numbers: HashSet<String>,
    /// It has a number between 0 and 1.
    pub has_share: bool,
    /// It has a string that is no option.
    pub has_text: bool,
}

impl Claims {
    pub fn of(answer: &Value, expected: &Expected) -> Self {
        let mut claims = Self::default();
        claims.gather("", answer, &expected.subschemas(), &mut HashSet::new());
        claims.items = claims.lists.iter().flatten().cloned().collect();
        claims
    }

    fn gather(
        &mut self,
        key: &str,
        value: &Value,
        subschemas: &Subschemas<'_>,
        known_enums: &mut HashSet<*const Value>,
    ) {
        let subschemas = subschemas.with_every_branch();
        let text = match value {
            Value::Object(members) => {
                for (key, member) in members {
                    let spelling = words(key);
                    self.gather(&spelling.join(" "), member, &subschemas.member(key), known_enums);
                    self.words.extend(spelling);
                }
                // Prose may give a value for a key that the answer leaves out.
                for key in subschemas.keys().filter(|key| !members.contains_key(*key)) {
                    self.fields.entry(words(key).join(" ")).or_default().has_text = true;
                }
                return;
            }
            Value::Array(items) => {
                self.whole.numbers.insert(items.len().to_string());
                self.lists.push(items.iter().map(names).collect());
                for (index, item) in items.iter().enumerate() {
                    self.gather(key, item, &subschemas.item(index), known_enums);
                }
                return;
            }
            Value::String(text) if is_text(text) => {
                self.texts.extend([text, "\n"]);
                vec![text.clone()]
            }
            Value::String(text) => words(text),
            other => words(&other.to_string()),
        };
        for choices in subschemas.nodes().filter_map(|node| node.choices()) {
            if known_enums.insert(choices.as_ptr()) {
                let names = choices.iter().filter_map(Value::as_str);
                self.options.extend(names.map(|name| words(name).join(" ")));
            }
        }
        let spelling = text.join(" ");
        // A lone capital is one of several options, even if the schema does not list them.
        if matches!(value.as_str().map(str::as_bytes), Some([b'A'..=b'E'])) {
            self.options.extend(('a'..='e').map(String::from));
        } else if matches!(&*spelling, "true" | "false") {
            self.options.extend(["true", "false"].map(String::from));
        }
        let date = dates::written(&text).next();
        let is_datum = text.len() <= DATUM_WORDS || date.is_some();
        let share = value.as_f64().filter(|share| (0.0..=1.0).contains(share));
        let percent = share.map(|share| respell(&format!("{:.4}", share * 100.0)));
        for field in [self.fields.entry(key.into()).or_default(), &mut self.whole] {
            field.values.insert(spelling.clone());
            field.numbers.extend(text.iter().filter(|word| is_datum && is_number(word)).cloned());
            field.numbers.extend(percent.clone());
            field.has_share |= share.is_some();
            field.has_text |= !value.is_number() && !self.options.contains(&spelling);
        }
        self.dates.extend(date);
        self.words.extend(text.into_iter().chain(percent));
    }

    /// The field of the last key that `words` name.
    pub fn field_in(&self, words: &[String]) -> Option<&Field> {
        terms(words).iter().rev().find_map(|key| self.fields.get(key))
    }

    fn has_word(&self, word: &str) -> bool {
        let text_words = || words(&self.texts).into_iter().collect();
        self.words.contains(word) || self.text_words.get_or_init(text_words).contains(word)
    }

    /// Whether the answer lacks one of `words`. An ending of one letter, as in "Euro" for EUR, is not new.
    pub fn is_new(&self, words: &[String]) -> bool {
        words.iter().any(|word| {
            let stem = word.strip_suffix(char::is_alphabetic).filter(|stem| stem.len() > 2);
            !self.has_word(word) && stem.is_none_or(|stem| !self.has_word(stem))
        })
    }

    /// The same for LaTeX, whose commands are no words.
    pub fn is_new_formula(&self, formula: &str) -> bool {
        formula.split('\\').enumerate().any(|(index, part)| {
            let is_command = |letter: char| index > 0 && letter.is_ascii_alphabetic();
            self.is_new(&words(part.trim_start_matches(is_command)))
        })
    }

    /// Whether a word of scale in `line`, such as "million", would be about the answer's numbers.
    pub fn may_be_scaled_by(&self, line: &str) -> bool {
        let is_new = |word: &&String| is_number(word) && !self.has_word(word);
        self.whole.values.iter().any(|value| is_number(value))
            && words(line).iter().filter(is_new).count() != 1
    }
}

impl Field {
    pub fn has_boolean(&self) -> bool {
        self.values.contains("true") || self.values.contains("false")
    }

    pub fn is_in(&self, words: &[String]) -> bool {
        terms(words).iter().any(|term| self.values.contains(term))
    }
}

/// The strings by which prose may refer to `item`.
fn names(item: &Value) -> Vec<String> {
    if item.is_number() {
        return words(&item.to_string());
    }
    let texts = json::children(item).chain([item]).filter_map(Value::as_str);
    texts.map(|text| if is_text(text) { text.into() } else { words(text).join(" ") }).collect()
}

/// Whether `string` is long, and has no year that may begin a date.
fn is_text(string: &str) -> bool {
    let is_year = |bytes: &[u8]| bytes.iter().all(u8::is_ascii_digit);
    string.len() > VALUE_BYTES && !string.as_bytes().windows(4).any(is_year)
}
