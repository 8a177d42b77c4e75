//! Prose that gives another value than the answer does, in whatever language.
//!
//! It is known by its shape, and by the words that the schema and the answer supply: keys, numbers,
//! booleans and the members of an enum. What is found here is only ever a reason to ask again.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{loose, phrases, placement::MARK, prose::is_unspaced, slips};
use crate::{budget, json, subschemas::Subschemas};

/// A sentence of no more words than this has no room to explain, so it states a value.
const STATEMENT_WORDS: usize = 6;

/// The same, for what follows a label or a bullet.
const FRAGMENT_WORDS: usize = 2;

/// The same, for a sentence such as "Sure thing" that says nothing.
const INTERJECTION_WORDS: usize = 2;

/// The numbers in a string of no more words than this, such as a date, are data and not working.
const DATUM_WORDS: usize = 3;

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
    /// Its numbers, and those in its short strings.
    numbers: HashSet<String>,
    /// For each list of several items, the strings of each item.
    lists: Vec<Vec<Vec<String>>>,
    has_list: bool,
}

#[derive(Default)]
struct Field {
    values: HashSet<String>,
    percents: HashSet<String>,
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
                // Prose may give a value for a key that the answer leaves out.
                for key in subschemas.keys().filter(|key| !members.contains_key(*key)) {
                    self.fields.entry(words(key).join(" ")).or_default();
                }
                return;
            }
            Value::Array(items) => {
                self.has_list = true;
                self.lists.extend((items.len() > 1).then(|| items.iter().map(names).collect()));
                for (index, item) in items.iter().enumerate() {
                    self.gather(key, item, &subschemas.item(index), known_enums);
                }
                return;
            }
            Value::Number(number) => {
                // Prose gives a share in percent.
                let share = number.as_f64().filter(|share| (0.0..=1.0).contains(share));
                let percent = share.map(|share| respell(format!("{:.4}", share * 100.0)));
                self.words.extend(percent.clone());
                self.field(key).percents.extend(percent.clone());
                self.numbers.extend(percent);
                (Kind::Number, words(number.as_str()))
            }
            Value::Bool(boolean) => (Kind::Boolean, vec![boolean.to_string()]),
            Value::String(text) => (Kind::Text, words(text)),
            Value::Null => (Kind::Text, vec!["null".into()]),
        };
        for choices in subschemas.nodes().filter_map(|node| node.choices()) {
            if known_enums.insert(choices.as_ptr()) {
                let names = choices.iter().filter_map(Value::as_str);
                self.choices
                    .extend(names.map(|name| words(name).join(" ")).filter(|it| is_distinct(it)));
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
        if text.len() <= DATUM_WORDS {
            self.numbers.extend(text.iter().filter(|word| is_number(word)).cloned());
        }
        self.words.extend(text);
    }

    fn field(&mut self, key: &str) -> &mut Field {
        self.fields.entry(key.into()).or_default()
    }

    /// Whether `text` has one of the answer's values.
    pub fn is_named_in(&self, text: &str) -> bool {
        self.whole.is_among(&terms(&words(text)))
    }

    /// Whether the answer holds a verdict, which prose can overturn without naming another value.
    pub fn has_verdict(&self) -> bool {
        self.whole.kinds.contains(&Kind::Boolean) || self.whole.kinds.contains(&Kind::Choice)
    }

    /// The line of `prose` that picks some items out of a list: as its conclusion, or in any way
    /// if the answer has no other strings.
    pub fn narrowed_by<'a>(&self, prose: &'a str) -> Option<&'a str> {
        let said: HashSet<_> = prose.lines().flat_map(|line| terms(&words(line))).collect();
        let is_said = |item: &&Vec<String>| item.iter().any(|name| said.contains(name));
        let narrowed = self.lists.iter().filter(|items| {
            items.iter().filter(|item| !item.is_empty()).any(|item| !is_said(&item))
        });
        let picked: HashSet<_> = narrowed.flatten().flatten().collect();
        let listed: HashSet<_> = self.lists.iter().flatten().flatten().collect();
        let is_only_list = (self.whole.values.iter())
            .all(|value| listed.contains(value) || literal(value).is_some());
        prose.lines().find(|line| {
            terms(&words(line)).iter().any(|term| picked.contains(term))
                && (is_only_list || phrases::is_conclusion(line))
        })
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
                || sentences(text).any(|it| self.is_disputed_by(it) || self.is_weighed_in(it))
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
                .is_some_and(|last| {
                    let is_other = self.is_weighed_in(last) && !self.is_named_in(last);
                    is_about_answer(last) && (is_other || self.is_disputed_by(last))
                }),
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
            || named.take(NAMED_KEYS).any(is_disputed)
            || is_disputed(&self.whole) && phrases::is_conclusion(sentence)
    }

    /// Whether `sentence` has a value that could stand in the place of one of the answer's. After the
    /// answer it makes no difference that it names that one too, since "6, not 5" does.
    fn is_weighed_in(&self, sentence: &str) -> bool {
        let words = words(&without_working(sentence));
        let terms = terms(&words);
        let named: Vec<_> =
            terms.iter().filter_map(|key| self.fields.get(key)).take(NAMED_KEYS).collect();
        let mut numbers: Vec<_> = words.iter().filter(|word| is_number(word)).collect();
        let is_scale = |[low, high]: &[&String; 2]| {
            matches!((&***low, &***high), ("0", "1") | ("0" | "1", "5" | "10" | "100"))
        };
        if let Some(at) = numbers.array_windows().position(is_scale) {
            numbers.drain(at..at + 2);
        }
        // Where a sentence names keys, a number must be of one of those.
        let names_number = named.iter().any(|field| field.kinds.contains(&Kind::Number));
        let is_own = |number: &String| match names_number {
            true => {
                named.iter().any(|it| it.values.contains(number) || it.percents.contains(number))
            }
            false => self.numbers.contains(number),
        };
        let is_rival = |term: &String| {
            let is_boolean = literal(term) == Some(Kind::Boolean);
            (self.choices.contains(term) || is_boolean && self.whole.kinds.contains(&Kind::Boolean))
                && !self.whole.values.contains(term)
                && !self.fields.contains_key(term)
        };
        let names_absent = named.iter().any(|field| field.kinds.is_empty());
        let ends_in_value = (1..=TERM_WORDS.min(words.len()))
            .any(|count| self.whole.values.contains(&words[words.len() - count..].join(" ")));
        let is_about_text = self.whole.kinds.contains(&Kind::Text) && ends_in_value;
        let mut names = sentence.split_whitespace().skip(1).filter(|word| is_name(word));
        (names_absent || self.whole.kinds.contains(&Kind::Number))
            && !numbers.into_iter().all(is_own)
            || terms.iter().any(is_rival)
            || names_absent && sentence.contains(['@', '='])
            || is_about_text && names.any(|name| self.is_new(&self::words(name)))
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

/// The sentences of `prose` that state something: no interjection, exclamation or question.
pub(super) fn statements(prose: &str) -> impl Iterator<Item = &str> {
    let lines = prose.lines().map(|line| line.split("```").next().unwrap_or(line));
    let parts = lines.flat_map(|line| line.split_inclusive(['!', '?', '！', '？', '؟']));
    parts.flat_map(|part| part.split_inclusive(['。', '।'])).flat_map(|it| it.split(". ")).filter(
        |it| !it.ends_with(['!', '?', '！', '？', '؟']) && length(&words(it)) > INTERJECTION_WORDS,
    )
}

/// `sentence` without addresses, and without the `20 + 22` of `20 + 22 = 42`.
fn without_working(sentence: &str) -> String {
    let is_operator = |letter| "+-−*×/÷".contains(letter);
    let is_working = |it: char| it.is_numeric() || is_operator(it) || " .,()$€£%".contains(it);
    let parts = sentence.split_inclusive('=').map(|part| {
        let rest = part.strip_suffix('=').map_or(part, |left| left.trim_end_matches(is_working));
        if part[rest.len()..].contains(is_operator) { rest } else { part }
    });
    let words = parts.flat_map(str::split_whitespace).filter(|word| !word.contains("://"));
    words.collect::<Vec<_>>().join(" ")
}

/// The strings by which prose may refer to `item`.
fn names(item: &Value) -> Vec<String> {
    let texts = json::children(item).chain([item]).filter_map(Value::as_str);
    texts.map(|text| words(text).join(" ")).filter(|name| is_distinct(name)).collect()
}

/// Whether `name` can be told from the English words "a" and "I".
fn is_distinct(name: &str) -> bool {
    !matches!(name, "a" | "i")
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase)
}

fn is_number(word: &str) -> bool {
    literal(word) == Some(Kind::Number)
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
