//! Prose that gives another value than the answer does, in whatever language.
//!
//! It is known by its shape, and by the words that the schema and the answer supply: keys, numbers,
//! booleans and the members of an enum. What is found here is only ever a reason to ask again.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    Expected,
    dates::{self, Date},
    loose, phrases,
    placement::MARK,
    plain::is_plain,
    words::{TERM_WORDS, is_fragment, is_number, length, respell, sentences, terms, words},
};
use crate::{budget, json, subschemas::Subschemas};

/// A sentence of no more words than this has no room to explain, so it states a value.
const STATEMENT_WORDS: usize = 6;

/// The numbers in a string of no more words than this, such as a date, are data and not working.
const DATUM_WORDS: usize = 3;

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
pub(super) struct Claims<'e> {
    expected: &'e Expected,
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
    /// The length of each list.
    lengths: HashSet<String>,
    dates: Vec<Date>,
    /// It has a number that is no share between 0 and 1, or a short string with a number in it.
    has_amount: bool,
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

impl<'e> Claims<'e> {
    pub fn of(answer: &Value, expected: &'e Expected) -> Self {
        let mut claims = Self {
            expected,
            fields: HashMap::new(),
            whole: Field::default(),
            words: HashSet::new(),
            choices: HashSet::new(),
            numbers: HashSet::new(),
            lists: Vec::new(),
            lengths: HashSet::new(),
            dates: Vec::new(),
            has_amount: false,
        };
        claims.gather("", answer, &expected.subschemas(), &mut HashSet::new());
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
                self.lengths.insert(items.len().to_string());
                self.lists.extend((items.len() > 1).then(|| items.iter().map(names).collect()));
                for (index, item) in items.iter().enumerate() {
                    self.gather(key, item, &subschemas.item(index), known_enums);
                }
                return;
            }
            Value::Number(number) => {
                // Prose gives a share in percent.
                let share = number.as_f64().filter(|share| (0.0..=1.0).contains(share));
                let percent = share.map(|share| respell(&format!("{:.4}", share * 100.0)));
                self.has_amount |= share.is_none() || !number.as_str().contains('.');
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
                self.choices.extend(names.map(|name| words(name).join(" ")));
            }
            kind = if kind == Kind::Text { Kind::Choice } else { kind };
        }
        // A lone capital is one of several options, even if the schema does not list them.
        if matches!(value.as_str().map(str::as_bytes), Some([b'A'..=b'E'])) {
            self.choices.extend(('a'..='e').map(String::from));
            kind = Kind::Choice;
        }
        // A number or boolean in quotes may yet be aligned.
        if let ([word], Kind::Text) = (&text[..], kind) {
            kind = literal(word).unwrap_or(kind);
        }
        for field in [self.fields.entry(key.into()).or_default(), &mut self.whole] {
            field.values.insert(text.join(" "));
            field.kinds.insert(kind);
        }
        let date = dates::written(&text).next();
        if text.len() <= DATUM_WORDS || date.is_some() {
            self.has_amount |= value.is_string() && text.iter().any(|word| is_number(word));
            self.numbers.extend(text.iter().filter(|word| is_number(word)).cloned());
        }
        self.dates.extend(date);
        self.words.extend(text);
    }

    fn field(&mut self, key: &str) -> &mut Field {
        self.fields.entry(key.into()).or_default()
    }

    /// Whether `text` has one of the answer's values.
    pub fn is_named_in(&self, text: &str) -> bool {
        self.whole.is_among(&terms(&words(text)))
    }

    /// Whether `text` has a word of a key whose value is no boolean.
    pub fn is_topic_of(&self, text: &str) -> bool {
        self.has_key_word(text, false)
    }

    /// If `text` has a word of a boolean's key, whether it says no.
    pub fn denies_flag(&self, text: &str) -> Option<bool> {
        let is_denial = |word: &String| matches!(&**word, "no" | "not" | "t" | "false");
        self.has_key_word(text, true).then(|| words(text).iter().any(is_denial))
    }

    fn has_key_word(&self, text: &str, is_flag: bool) -> bool {
        let said = words(text);
        let fields =
            self.fields.iter().filter(|(_, it)| it.kinds.contains(&Kind::Boolean) == is_flag);
        let mut keys = fields.flat_map(|(key, _)| key.split(' ')).filter(|key| key.len() > 3);
        keys.any(|key| has_form_of(&said, key))
    }

    /// Whether `text`, which is put as the answer, has nothing but the answer's words.
    pub fn is_all_of(&self, text: &str) -> bool {
        let commands = text.split('\\').enumerate();
        let mut parts = commands.map(|(index, part)| match index {
            0 => part,
            _ => part.trim_start_matches(|letter: char| letter.is_ascii_alphabetic()),
        });
        parts.all(|part| !self.is_new(&words(part)))
    }

    /// Whether the answer is a yes or a no, with at most a reason.
    pub fn is_decision(&self) -> bool {
        self.whole.kinds.contains(&Kind::Boolean) && self.whole.values.len() <= 2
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
            let may_be_item = !self.lengths.is_empty() && text.len() < line.trim_start().len();
            let is_below_label = !above.is_empty() && heading.is_empty();
            let labelled = loose::split_label(text)
                .or_else(|| (may_be_item || is_below_label).then_some((above, text)));
            labelled.is_some_and(|(label, rest)| self.is_other_value(label, rest))
                || sentences(text).map(|it| self.without_denials(it)).any(|it| {
                    it.is_none_or(|it| self.is_disputed_by(&it) || self.is_weighed_in(&it))
                })
        })
    }

    /// The line of `prose`, which follows the answer, that is only new words, or counts more items.
    pub fn added_by<'a>(&self, prose: &'a str) -> Option<&'a str> {
        let (has_list, prose) = (!self.lengths.is_empty(), prose.trim_end());
        let is_new = |text: &str| self.is_new(&words(text)) && !is_plain(text, self.expected);
        let is_value = |line: &str| {
            let is_heading = line.starts_with('#') || line.starts_with('*') && !has_list;
            line.split([',', '，', '、']).all(is_fragment)
                && !line.contains([':', '：', '<', '[', '!', '！', '?', '？', MARK])
                && loose::unbulleted(line) == line
                && !(is_heading && !prose.ends_with(line))
        };
        let is_item = |line: &str| {
            let is_alone = line.starts_with('`') && line.ends_with('`');
            (is_alone || !self.expected.has_keys() && self.fields.len() == 1)
                && line.split('`').skip(1).step_by(2).any(|item| self.is_new(&words(item)))
        };
        let counts_more = |line: &&str| {
            let said = words(loose::unbulleted(line));
            let is_known = |it: &String| self.words.contains(it) || self.lengths.contains(it);
            length(&said) <= STATEMENT_WORDS && said.iter().any(|it| is_number(it) && !is_known(it))
        };
        let lines = || {
            let lines = prose.lines().map(str::trim).filter(|line| !line.starts_with("```"));
            lines.filter(|line| line.contains(char::is_alphanumeric))
        };
        let is_left_open =
            |line: &&str| prose.ends_with([':', '：']) && phrases::is_conclusion(line);
        (lines().find(|line| is_value(line) && is_new(line) || is_item(line)))
            .or_else(|| lines().next().filter(|line| has_list && counts_more(line)))
            .or_else(|| lines().next_back().filter(is_left_open))
    }

    /// The sentence before the answer that gives another value, unless a later one gives the answer's:
    /// then it was only the work that leads there. `label` is the last sentence, and `earlier` the rest.
    pub fn disputed_before<'a>(&self, earlier: &'a str, label: &'a str) -> Option<&'a str> {
        // A lead-in may count what it introduces, so only a value that ends its clause is a claim.
        let has_several = self.whole.values.len() > 1 || !self.lengths.is_empty();
        let may_count = has_several && !self.is_about_answer(label) && !self.is_named_in(label);
        let label = match open_label(label).filter(|_| may_count) {
            Some(lead_in) => lead_in.rsplit_once([',', '，']).map_or("", |(it, _)| last_token(it)),
            None => label,
        };
        let lines =
            earlier.lines().chain([label]).filter(|line| !line.trim_start().starts_with("```"));
        let said: Vec<_> = lines.flat_map(|line| sentences(loose::unbulleted(line))).collect();
        let mut is_settled = false;
        for sentence in said.into_iter().rev() {
            let is_conclusion = phrases::is_conclusion(sentence);
            if is_settled && !is_conclusion {
                continue;
            }
            let kept = self.without_denials(sentence).map(|it| without_working(&it));
            let Some(kept) = kept.filter(|it| !self.is_other_claim(it)) else {
                return Some(sentence);
            };
            let is_named = self.is_named_in(&kept);
            if is_named && is_conclusion {
                break;
            }
            is_settled |= is_named;
        }
        None
    }

    /// Whether `sentence`, which comes before the answer, arrives at another value.
    fn is_other_claim(&self, sentence: &str) -> bool {
        let is_other = |text| !self.is_named_in(text) && self.is_weighed_in(text);
        match loose::split_label(sentence).filter(|(_, rest)| !words(rest).is_empty()) {
            Some((label, rest)) if self.is_about_answer(label) => {
                is_other(rest) || self.is_other_value(label, rest)
            }
            Some((label, rest)) => {
                self.has_rival(&self.whole, &terms(&words(rest)))
                    && self.is_other_value(label, rest)
            }
            None => {
                is_other(sentence)
                    || self.whole.values.len() == 1 && is_other(last_token(sentence))
                    || open_label(sentence).is_none()
                        && self.is_about_answer(sentence)
                        && self.is_disputed_by(sentence)
            }
        }
    }

    fn is_about_answer(&self, text: &str) -> bool {
        phrases::is_conclusion(text)
            || terms(&words(text)).iter().any(|term| self.fields.contains_key(term))
    }

    /// `sentence` without the values that it denies, as "no negative remarks" does. None if it denies
    /// one of the answer's.
    fn without_denials(&self, sentence: &str) -> Option<String> {
        let (mut kept, mut previous) = (Vec::new(), String::new());
        for word in sentence.split_whitespace() {
            let before = std::mem::replace(&mut previous, word.to_lowercase());
            let name = words(word).join(" ");
            let is_article = matches!(word, "a" | "I");
            let is_denied = match &*before {
                "no" | "neither" | "nor" => self.choices.contains(&name),
                "not" | "isn't" => self.choices.contains(&name) || is_number(&name),
                _ => false,
            };
            if !is_denied || is_article {
                kept.push(word);
            } else if self.whole.values.contains(&name) {
                return None;
            }
        }
        Some(kept.join(" "))
    }

    /// Whether `rest`, which follows `label`, is put as a value, and is not the answer's.
    fn is_other_value(&self, label: &str, rest: &str) -> bool {
        let first = sentences(rest).find(|it| it.contains(char::is_alphanumeric)).unwrap_or("");
        let first = first.split(['(', '（']).next().unwrap_or(first);
        let said = words(first);
        let is_none = said == ["none"] && !phrases::is_conclusion(label);
        if said.is_empty() || is_none || rest.contains(MARK) || rest.contains("://") {
            return false;
        }
        let field = terms(&words(label)).iter().rev().find_map(|key| self.fields.get(key));
        // "Ann Lee" and "6 apples" are values, and "Clear praise" is a remark.
        let is_remark = field.is_none()
            && said.len() > 1
            && !first.contains(char::is_numeric)
            && first.split_whitespace().any(|word| word.starts_with(char::is_lowercase));
        let is_value = is_fragment(first) && !is_remark;
        !field.unwrap_or(&self.whole).is_among(&terms(&said))
            && self.is_new(&said)
            && (is_value || phrases::is_conclusion(label))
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
        budget::spend(words.len() * self.dates.len());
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
                    || named
                        .iter()
                        .any(|it| it.kinds.contains(&Kind::Number) && it.is_among(&terms))
                        && self.dates.iter().flatten().any(|part| part.to_string() == *number)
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
        let is_about_text = self.whole.kinds.contains(&Kind::Text)
            && ends_in_value
            && words.last().is_some_and(|it| literal(it).is_none() && it != "null");
        let tokens: Vec<_> = sentence.split_whitespace().collect();
        let mut names =
            tokens.array_windows().filter(|[before, word]| !before.contains(':') && is_name(word));
        // A whole number cannot stand for a share, unless it is said to.
        let is_share = |number: &String| {
            number.starts_with(['0', '1']) && (number.len() == 1 || number.contains('.'))
        };
        let may_be_rival = |number: &&String| {
            self.has_amount
                || names_absent
                || names_number
                || self.whole.kinds.contains(&Kind::Number)
                    && (is_share(number) || sentence.contains(['%', '/']))
        };
        let new: Vec<_> =
            words.iter().filter(|word| !self.words.contains(*word)).cloned().collect();
        let mut unchosen = self.choices.iter().filter(|it| !self.whole.values.contains(*it));
        !numbers.into_iter().filter(may_be_rival).all(is_own)
            || !self.dates.is_empty() && dates::has_other(&words, &self.dates)
            || terms.iter().any(is_rival)
            || unchosen.any(|choice| choice.len() > 4 && has_form_of(&new, choice))
            || names_absent && sentence.contains(['@', '='])
            || is_about_text && names.any(|[_, name]| self.is_new(&self::words(name)))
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

/// What each `\boxed{…}` of `line` holds.
pub(super) fn boxed(line: &str) -> impl Iterator<Item = &str> {
    line.split("\\boxed{").skip(1).filter_map(|rest| Some(rest.rsplit_once('}')?.0))
}

fn last_token(text: &str) -> &str {
    text.rsplit(' ').next().unwrap_or(text)
}

/// The label that is all of `line`, so that its value is on the next.
fn open_label(line: &str) -> Option<&str> {
    let line = line.trim_matches(|letter: char| letter.is_whitespace() || "*_`".contains(letter));
    line.strip_suffix([':', '：']).or_else(|| line.strip_prefix('#'))
}

/// `sentence` without addresses, numbers that only name a format or a scale, and the `20 + 22` of `20 + 22 = 42`.
fn without_working(sentence: &str) -> String {
    let is_operator = |letter| "+-−*×/÷".contains(letter);
    let is_working = |it: char| it.is_numeric() || is_operator(it) || " .,()$€£%".contains(it);
    let parts = sentence.split_inclusive('=').map(|part| {
        let rest = part.strip_suffix('=').map_or(part, |left| left.trim_end_matches(is_working));
        if part[rest.len()..].contains(is_operator) { rest } else { part }
    });
    let words = parts.flat_map(str::split_whitespace).filter(|word| !word.contains("://"));
    let text = words.collect::<Vec<_>>().join(" ");
    ["ISO 8601", "out of 100", "out of 10", "out of 5"]
        .iter()
        .fold(text, |text, it| text.replace(it, ""))
}

/// The strings by which prose may refer to `item`.
fn names(item: &Value) -> Vec<String> {
    let texts = json::children(item).chain([item]).filter_map(Value::as_str);
    texts.map(|text| words(text).join(" ")).collect()
}

/// Whether one of `words` is `name` with any ending, as "negatively" and "отрицательная" are.
fn has_form_of(words: &[String], name: &str) -> bool {
    budget::spend(1 + words.len() / 8);
    let stem = match name.char_indices().rev().nth(1) {
        Some((at, _)) if at > 8 && !name.is_ascii() => &name[..at],
        _ => name.strip_suffix(['a', 'e', 'o']).unwrap_or(name),
    };
    words
        .iter()
        .filter_map(|word| word.strip_prefix(stem))
        .any(|ending| ending.chars().count() <= 4)
}

fn literal(word: &str) -> Option<Kind> {
    match word {
        "true" | "false" => Some(Kind::Boolean),
        _ => is_number(word).then_some(Kind::Number),
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
        && word.contains(char::is_lowercase)
        && !word.starts_with("I'")
}
