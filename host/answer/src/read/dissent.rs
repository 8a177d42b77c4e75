//! Prose that gives another value than the answer does, in whatever language.
//!
//! It is known by its shape, and by the words that the schema and the answer supply: keys, numbers,
//! booleans and the members of an enum. What is found here is only ever a reason to ask again.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{loose, phrases, placement::MARK, slips};
use crate::{budget, subschemas::Subschemas};

/// A sentence of no more words than this has no room to explain, so it states a value.
const STATEMENT_WORDS: usize = 6;

/// The same, for what follows a label or a bullet.
const FRAGMENT_WORDS: usize = 2;

/// A longer key or value is not looked for.
const TERM_WORDS: usize = 6;

/// Each key that a sentence names is compared with all of it, so only this many are.
const NAMED_KEYS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Number,
    Boolean,
    /// A member of an enum.
    Choice,
    Text,
}

/// What an answer says, in the spelling of [`words`].
#[derive(Default)]
pub(super) struct Claims {
    /// For each key, the values under it and their kinds.
    fields: HashMap<String, Field>,
    whole: Field,
    /// Every word of its keys and values.
    words: HashSet<String>,
    /// The members of its enums, chosen or not.
    choices: HashSet<String>,
    has_list: bool,
}

#[derive(Default)]
struct Field {
    values: HashSet<String>,
    kinds: HashSet<Kind>,
}

impl Field {
    fn is_among(&self, terms: &[String]) -> bool {
        terms.iter().any(|term| self.values.contains(term))
    }
}

impl Claims {
    pub fn of(answer: &Value, subschemas: &Subschemas<'_>) -> Self {
        let mut claims = Self::default();
        claims.gather("", answer, subschemas, &mut HashSet::new());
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
        let (mut kind, text) = match value {
            Value::Object(members) => {
                for (key, member) in members {
                    let spelling = words(key);
                    self.gather(&spelling.join(" "), member, &subschemas.member(key), known_enums);
                    self.words.extend(spelling);
                }
                return;
            }
            Value::Array(items) => {
                self.has_list = true;
                for (index, item) in items.iter().enumerate() {
                    self.gather(key, item, &subschemas.item(index), known_enums);
                }
                return;
            }
            Value::Number(number) => {
                // Prose gives a share in percent.
                let share = number.as_f64().filter(|share| (0.0..=1.0).contains(share));
                self.words.extend(share.map(|share| respell(format!("{:.4}", share * 100.0))));
                (Kind::Number, words(number.as_str()))
            }
            Value::Bool(boolean) => (Kind::Boolean, vec![boolean.to_string()]),
            Value::String(text) => (Kind::Text, words(text)),
            Value::Null => (Kind::Text, vec!["null".into()]),
        };
        for choices in subschemas.nodes().filter_map(|node| node.choices()) {
            if known_enums.insert(choices.as_ptr()) {
                let names = choices.iter().filter_map(Value::as_str);
                // These two cannot be told from the English words.
                let is_distinct = |name: &String| !matches!(&**name, "a" | "i");
                self.choices.extend(names.map(|name| words(name).join(" ")).filter(is_distinct));
            }
            kind = if kind == Kind::Text { Kind::Choice } else { kind };
        }
        // A number or boolean in quotes may yet be aligned.
        if let ([word], Kind::Text) = (&text[..], kind) {
            kind = literal(word).unwrap_or(kind);
        }
        for field in [self.fields.entry(key.into()).or_default(), &mut self.whole] {
            field.values.insert(text.join(" "));
            field.kinds.insert(kind);
        }
        self.words.extend(text);
    }

    /// The line of `prose`, which follows the answer or is a comment in it, that gives another value.
    pub fn disputed_after<'a>(&self, prose: &'a str) -> Option<&'a str> {
        let mut heading = "";
        prose.lines().filter(|line| line.contains(char::is_alphanumeric)).find(|line| {
            let text = loose::unbulleted(line);
            let above = std::mem::replace(&mut heading, open_label(line).unwrap_or(""));
            let may_be_item = self.has_list && text.len() < line.trim_start().len();
            let is_below_label = !above.is_empty() && heading.is_empty();
            let labelled = loose::split_label(text)
                .or_else(|| (may_be_item || is_below_label).then_some((above, text)));
            labelled.is_some_and(|(label, rest)| self.is_other_value(label, rest))
                || sentences(text).any(|sentence| self.is_disputed_by(sentence))
        })
    }

    /// Whether `line`, which is the [`last_word`] before the answer, gives another value.
    pub fn is_disputed_before(&self, line: &str) -> bool {
        let line = loose::unbulleted(line);
        let is_about_answer = |text: &str| {
            phrases::is_conclusion(text)
                || terms(&words(text)).iter().any(|term| self.fields.contains_key(term))
        };
        match loose::split_label(line) {
            Some((label, rest)) => {
                (is_about_answer(label) || self.has_rival(&self.whole, &terms(&words(rest))))
                    && self.is_other_value(label, rest)
            }
            None => (sentences(line).filter(|it| it.contains(char::is_alphanumeric)).last())
                .is_some_and(|last| is_about_answer(last) && self.is_disputed_by(last)),
        }
    }

    /// Whether `rest`, which follows `label`, is put as a value, and is not the answer's.
    fn is_other_value(&self, label: &str, rest: &str) -> bool {
        let first = sentences(rest).find(|it| it.contains(char::is_alphanumeric)).unwrap_or("");
        let first = first.split(['(', '（']).next().unwrap_or(first);
        let said = words(first);
        if said.is_empty() || said == ["none"] || rest.contains(MARK) || rest.contains("://") {
            return false;
        }
        let field = terms(&words(label)).iter().rev().find_map(|key| self.fields.get(key));
        // "Ann Lee" and "6 apples" are values, and "Clear praise" is a remark.
        let is_remark = field.is_none()
            && said.len() > 1
            && !first.contains(char::is_numeric)
            && first.split_whitespace().any(|word| word.starts_with(char::is_lowercase));
        let is_fragment = length(&said) <= FRAGMENT_WORDS && !is_remark;
        !field.unwrap_or(&self.whole).is_among(&terms(&said))
            && self.is_new(&said)
            && (is_fragment || phrases::is_conclusion(label))
    }

    fn is_disputed_by(&self, sentence: &str) -> bool {
        let words = words(sentence);
        let (mut terms, is_statement) = (terms(&words), length(&words) <= STATEMENT_WORDS);
        match words.last().map(String::as_str) {
            Some("yes") => terms.push("true".into()),
            Some("no") => terms.push("false".into()),
            _ => {}
        }
        let quoted = sentence.split(['"', '“', '”', '„', '«', '»', '「', '」']).nth(1);
        let is_name =
            |word: &&str| word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
        let name =
            sentence.split_whitespace().skip(1).last().filter(|it| is_statement && is_name(it));
        let gives_other_text = quoted.or(name).is_some_and(|text| self.is_new(&self::words(text)));
        // An explanation repeats the value that it explains, and may then weigh others against it.
        let is_disputed = |field: &Field| {
            let has_rival = self.has_rival(field, &terms)
                || gives_other_text && field.kinds.contains(&Kind::Text);
            has_rival && (!field.is_among(&terms) || field.kinds.contains(&Kind::Boolean))
        };
        let named = terms.iter().filter_map(|key| self.fields.get(key));
        is_statement && self.has_rival(&self.whole, &terms)
            || !self.whole.is_among(&terms) && terms.iter().any(|term| self.choices.contains(term))
            || named.take(NAMED_KEYS).any(is_disputed)
            || is_disputed(&self.whole) && phrases::is_conclusion(sentence)
    }

    fn is_new(&self, words: &[String]) -> bool {
        words.iter().any(|word| !self.words.contains(word))
    }

    /// Whether one of `terms` could be a value of `field`, and is not. Several new numbers are a range
    /// or a sum, and a known one may be a part of a date.
    fn has_rival(&self, field: &Field, terms: &[String]) -> bool {
        budget::spend(terms.len());
        let others = |kind| {
            let is_kind = move |term: &&String| match literal(term) {
                Some(Kind::Number) => kind == Kind::Number && !self.words.contains(*term),
                Some(literal) => kind == literal,
                None => kind == Kind::Choice && self.choices.contains(*term),
            };
            terms.iter().filter(is_kind).filter(|term| !field.values.contains(*term)).count()
        };
        field.kinds.iter().any(|kind| match kind {
            Kind::Number => others(*kind) == 1,
            _ => others(*kind) > 0,
        })
    }

    /// Whether a word of scale in `line`, such as "million", would be about the answer's numbers.
    pub fn may_be_scaled_by(&self, line: &str) -> bool {
        self.whole.kinds.contains(&Kind::Number) && !self.has_rival(&self.whole, &words(line))
    }
}

/// The last line of `prose` before the answer and its lead-in. Earlier ones hold the work that leads to it.
pub(super) fn last_word(prose: &str) -> Option<&str> {
    let lines = prose.lines().rev().filter(|line| !line.trim_start().starts_with("```"));
    let mut lines = lines.filter(|line| line.contains(char::is_alphanumeric)).take(2);
    lines.find(|line| open_label(line).is_none())
}

/// The label that is all of `line`, so that its value is on the next.
fn open_label(line: &str) -> Option<&str> {
    let line = line.trim_matches(|letter: char| letter.is_whitespace() || "*_`".contains(letter));
    line.strip_suffix([':', '：']).or_else(|| line.strip_prefix('#'))
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let parts = line.split(['!', '?', '。', '！', '？', '।', '؟']);
    parts.flat_map(|part| part.split(". "))
}

fn literal(word: &str) -> Option<Kind> {
    let is_digit = |letter: char| letter.is_numeric() || matches!(letter, '-' | '.' | ',');
    match word {
        "true" | "false" => Some(Kind::Boolean),
        _ => (!word.is_empty() && word.chars().all(is_digit)).then_some(Kind::Number),
    }
}

/// Each run of up to [`TERM_WORDS`] of `words`.
fn terms(words: &[String]) -> Vec<String> {
    budget::spend(words.len() * TERM_WORDS);
    (1..=TERM_WORDS).flat_map(|count| words.windows(count)).map(|run| run.join(" ")).collect()
}

/// Whether `letter` is of a script that does not put spaces between its words.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
}

/// About how many words of English `words` come to.
fn length(words: &[String]) -> usize {
    let letters = words.iter().filter(|word| word.starts_with(is_unspaced)).count();
    words.len() - letters / 2
}

/// The words of `text` in lower case, with each number in one spelling. A letter of a script without
/// spaces is a word of its own.
fn words(text: &str) -> Vec<String> {
    budget::spend(1 + text.len() / 4);
    let (mut words, mut word, mut previous) = (Vec::new(), String::new(), ' ');
    let mut letters = text.chars().chain([' ']).peekable();
    while let Some(letter) = letters.next() {
        let is_digit_next = letters.peek().is_some_and(char::is_ascii_digit);
        let is_in_number = is_digit_next
            && match letter {
                '.' | ',' => previous.is_ascii_digit(),
                '-' => !previous.is_alphanumeric(),
                _ => false,
            };
        let is_kept = letter.is_alphanumeric() || is_in_number;
        let is_edge = is_unspaced(letter)
            || is_unspaced(previous)
            || previous.is_lowercase() && letter.is_uppercase()
            || previous.is_ascii_digit() && letter.is_alphabetic();
        if (is_edge || !is_kept) && !word.is_empty() {
            words.push(respell(std::mem::take(&mut word)));
        }
        if is_kept {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words
}

/// A number without thousands separators, and without zeros that say nothing.
fn respell(word: String) -> String {
    if literal(&word) != Some(Kind::Number) {
        return word;
    }
    let is_grouped = word.split(',').skip(1).all(slips::is_group);
    let number = word.replace(',', if is_grouped { "" } else { "." });
    match number.contains('.') {
        true => number.trim_end_matches('0').trim_end_matches('.').into(),
        false => number,
    }
}
