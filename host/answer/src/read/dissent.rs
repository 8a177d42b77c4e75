//! Prose that gives another value than the answer does.
//!
//! Reasoning mentions many values, so one counts only where a sentence states it: after a word such
//! as "is", after a label, or at its end. What is found here is only ever a reason to ask again.

use std::collections::HashSet;

use serde_json::Value;

use self::Stance::*;
use super::{
    Expected, additions,
    claims::{Claims, Field},
    dates,
    labels::{REPLIES, is_other, open_label},
    loose, phrases,
    rivals::anywhere,
    words::{
        QUOTES, SHORT_WORDS, TERM_WORDS, is_fragment, is_name, is_number, is_unspaced, length,
        sentences, words,
    },
};
use crate::budget;

/// What comes before a value that is stated, in the spelling of [`words`].
const LINKS: &str = "is, are, was, be, it s, it, as, equals, gives, makes, get, reads, comes out, \
    comes to, set to, ist, sind, ergibt, est, sont, es, son, é, è, jest, ni, это, 是, 为, 為, は, 은, 는";

/// What begins the last step of some working.
const INFERENCES: &str = "so, thus, therefore, hence, also, daher, donc, tanto, entonces, quindi, \
    portanto, значит, итак, 因 此, 所 以";

/// What comes before a value that is denied.
const DENIALS: &str = "not, isn t, rather than, instead of, nicht, statt, anstatt, et non, \
    au lieu de, y no, lugar de, vez de, invece di, plaats van, zamiast, wala si, вместо, не, 不 是, 而 非";

/// The same for an option only, since "over 5" denies no number.
const PASSED_OVER: &str = "no, neither, nor, over, than";

/// What a sentence says about the answer's values of one kind.
#[derive(Clone, Copy, PartialEq)]
enum Stance {
    Agrees,
    /// It gives another value on its way, which counts only if no sentence agrees.
    Mentions,
    /// It gives another value, which counts unless a later sentence agrees.
    States,
    /// It gives another value for good.
    Insists,
}

struct Sentence<'a> {
    text: &'a str,
    /// Its words, with an empty one at the end of each clause.
    words: Vec<String>,
    is_short: bool,
    is_conclusion: bool,
    /// It follows the answer, so it cannot be the work that leads there.
    is_after: bool,
    claims: &'a Claims,
}

/// Whether `prose` has anything that [`before`] or [`after`] could compare with `answer`. Most lead-ins
/// and courtesies do not, and so need not wait for the claims of a long answer.
pub(super) fn is_possible(prose: &str, answer: &Value, expected: &Expected) -> bool {
    let said = words(prose);
    let spaced = format!(" {} ", said.join(" "));
    let is_value = |word: &String| {
        is_number(word) || REPLIES.contains(&&**word) || matches!(word.as_bytes(), [b'a'..=b'e'])
    };
    let gives_text = |text: &str| {
        let rest = loose::split_label(text).map(|(_, rest)| rest);
        rest.map_or_else(|| phrases::is_conclusion(text), |it| it.contains(char::is_alphanumeric))
            || last_name(text).is_some()
    };
    // The ending of an option may be inflected.
    let is_option = |name: &str| {
        budget::spend(spaced.len() / 32);
        let stem = |word: &String| String::from_iter([' '].into_iter().chain(word.chars().take(3)));
        words(name).first().is_some_and(|word| spaced.contains(&stem(word)))
    };
    let is_flag = |(key, value): (&String, &Value)| {
        value == false && {
            budget::spend(said.len() / 8);
            let key = key.to_lowercase();
            said.iter().any(|word| key.ends_with(word))
        }
    };
    said.iter().any(is_value)
        || prose.contains(QUOTES)
        || DENIALS.split(", ").any(|denial| spaced.contains(&format!(" {denial} ")))
        || prose.lines().flat_map(sentences).any(gives_text)
        || expected.has_option(is_option)
        || anywhere(answer, &|it| it.as_object().is_some_and(|all| all.iter().any(is_flag)))
}

/// The sentence of `prose`, which comes before the answer, that arrives at another value.
pub(super) fn before<'a>(prose: &'a str, claims: &Claims) -> Option<&'a str> {
    dispute(prose, claims, false)
}

/// The part of `prose`, which follows the answer or is a comment in it, that gives another value.
pub(super) fn after<'a>(prose: &'a str, claims: &Claims) -> Option<&'a str> {
    dispute(prose, claims, true).or_else(|| additions::narrowing(prose, claims))
}

fn dispute<'a>(prose: &'a str, claims: &Claims, is_after: bool) -> Option<&'a str> {
    let lines = prose.lines().filter(|line| !line.trim_start().starts_with("```"));
    // A question that leads to the answer states nothing, and neither does a condition.
    let is_open =
        |text: &str| text.starts_with("If ") || !is_after && text.ends_with(['?', '？', '؟']);
    let texts = lines.flat_map(|line| sentences(loose::unbulleted(line))).map(str::trim);
    let texts: Vec<_> = texts.filter(|text| !is_open(text)).collect();
    let said: Vec<_> = texts.iter().map(|text| Sentence::new(text, claims, is_after)).collect();
    // A conclusion that agrees puts an end to the work before it.
    let settles = |it: &Sentence<'_>| {
        !is_after && it.is_conclusion && it.stances().iter().flatten().eq([&Agrees])
    };
    let start = said.iter().rposition(settles).unwrap_or(0);
    let stances: Vec<_> = said.iter().map(Sentence::stances).collect();
    let disputes = |kind: usize| {
        let agreed = stances.iter().rposition(|it| it[kind] == Some(Agrees));
        (start..texts.len()).find(|at| match stances[*at][kind] {
            None | Some(Agrees) => false,
            Some(Mentions) => agreed.is_none(),
            Some(States) => agreed < Some(*at),
            Some(Insists) => true,
        })
    };
    (0..4).find_map(disputes).map(|at| texts[at])
}

impl<'a> Sentence<'a> {
    fn new(text: &'a str, claims: &'a Claims, is_after: bool) -> Self {
        let tokens = text.split_whitespace().filter(|token| !token.contains("://"));
        let mut plain = tokens.collect::<Vec<_>>().join(" ");
        for scale in ["ISO 8601", "out of 100", "out of 10", "out of 5"] {
            plain = plain.replace(scale, "");
        }
        let plain = plain.replace(", ", ";").replace('=', " equals ").replace('%', " percent ");
        let clauses = plain.split([';', ':', '(', ')', '，', '；', '：']).map(words);
        let clauses = clauses.filter(|clause| !clause.is_empty());
        let words = clauses.flat_map(|it| it.into_iter().chain([String::new()])).collect();
        let is_short = length(&self::words(text)) <= SHORT_WORDS;
        Self {
            text,
            words,
            is_short,
            is_conclusion: phrases::is_conclusion(text),
            is_after,
            claims,
        }
    }

    fn stances(&self) -> [Option<Stance>; 4] {
        [self.on_options(), self.on_numbers(), self.on_dates(), self.on_text()]
    }

    /// Whether one of `phrases` ends right before the word `at`.
    fn follows(&self, at: usize, phrases: &str) -> bool {
        budget::spend(8);
        let last = |count| Some(self.words[at.checked_sub(count)?..at].join(" "));
        (1..=3).filter_map(last).any(|last| phrases.split(", ").any(|phrase| phrase == last))
    }

    /// Whether the clause says no to something shortly before the word `at`, and does not turn after that.
    fn is_negated(&self, at: usize) -> bool {
        let clause = self.words[..at].iter().rev().take(SHORT_WORDS);
        (clause.take_while(|word| !matches!(&***word, "" | "but")))
            .any(|word| matches!(&**word, "no" | "not" | "t" | "nothing" | "without"))
    }

    /// Each run of words with where it starts and ends.
    fn runs(&self) -> impl Iterator<Item = (usize, usize, String)> {
        budget::spend(self.words.len() * TERM_WORDS);
        let runs = (0..self.words.len()).flat_map(|at| {
            let words = self.words[at..].iter().take(TERM_WORDS).take_while(|it| !it.is_empty());
            (1..=words.count()).map(move |count| (at, at + count))
        });
        runs.map(|(at, end)| (at, end, self.words[at..end].join(" ")))
    }

    /// How much it weighs that this sentence gives another value.
    fn weight(&self, is_firm: bool) -> Stance {
        match is_firm {
            _ if self.is_conclusion => Insists,
            true if self.is_after => Insists,
            true => States,
            false => Mentions,
        }
    }

    fn on_options(&self) -> Option<Stance> {
        let Claims { options, whole, fields, .. } = self.claims;
        let field = self.claims.field_in(&self.words);
        let own = field.filter(|it| it.values.iter().any(|value| options.contains(value)));
        let (mut agrees, mut differs) = (false, false);
        for (at, end, run) in self.runs() {
            let ends_clause = self.words[end].is_empty();
            let is_reply = ends_clause && (own.is_some() || self.is_conclusion);
            let option = match &*run {
                "yes" if is_reply && !options.contains(&run) => options.get("true"),
                "no" if is_reply && !options.contains(&run) => options.get("false"),
                _ if ends_clause && !options.contains(&run) => inflected(&run, options),
                _ => options.get(&run),
            };
            // "It is spam" says that `is_spam` is true.
            let flag = || fields.get(&format!("is {run}")).or(fields.get(&run));
            if self.is_short && ends_clause && self.follows(at, LINKS) {
                differs |= flag().is_some_and(|flag| flag.values.iter().eq(["false"]));
            }
            let Some(option) = option.filter(|it| !fields.contains_key(*it)) else { continue };
            let is_boolean = matches!(&**option, "true" | "false");
            let is_own = own.filter(|_| is_boolean).unwrap_or(whole).values.contains(option);
            let rest = self.words[end..].iter().take(4).take_while(|word| !word.is_empty());
            let is_wrong = rest.skip(1).any(|word| matches!(&**word, "wrong" | "incorrect"));
            if is_wrong || self.follows(at, DENIALS) || self.follows(at, PASSED_OVER) {
                if is_own {
                    return Some(self.weight(true));
                }
            } else if is_own {
                agrees = true;
            } else {
                // A letter has no other meaning, and Korean or Japanese puts its verb last.
                differs |= ends_clause && !self.is_negated(at)
                    || option.len() == 1
                    || self.is_short && option.starts_with(is_unspaced)
                    || self.follows(at, LINKS) && self.words[end] != "that"
                    || (self.follows(at, "is an, s an") || fields.contains_key(&self.words[end]))
                        && !is_boolean
                        && !self.is_negated(at);
            }
        }
        let is_heading = is_fragment(self.text) && open_label(self.text).is_some();
        // "Price: negative" is about a part of the matter.
        let is_aspect = loose::split_label(self.text).is_some_and(|(_, rest)| is_fragment(rest));
        match differs && !is_heading {
            true if !agrees || self.is_short && self.is_after => {
                Some(self.weight(self.is_short && !is_aspect || own.is_some()))
            }
            _ => agrees.then_some(Agrees),
        }
    }

    /// The last number is the one that a sentence arrives at, unless an earlier clause has one for a key.
    fn on_numbers(&self) -> Option<Stance> {
        let (words, whole) = (&self.words, &self.claims.whole);
        let (mut end, mut last, mut field) = (0, None, None);
        for clause in words.split_inclusive(String::is_empty) {
            field = self.claims.field_in(clause).filter(|it| !it.numbers.is_empty()).or(field);
            let at = clause.iter().rposition(|word| is_number(word)).map(|at| end + at);
            (end, last) = (end + clause.len(), at.map(|at| (at, field)).or(last));
            if at.is_some() && field.is_some() {
                break;
            }
        }
        let (at, field) = last?;
        let is_final = self.is_conclusion || boxed(self.text).next().is_some();
        let alters_value = |token: &str| {
            let parts = self::words(token);
            let is_own_text = parts.len() > 1 && whole.values.contains(&parts.join(" "));
            (is_scaled(token) && (self.is_after || is_final) || is_final && is_formula(token))
                && parts.iter().any(|part| is_number(part) && whole.values.contains(part))
                && !is_own_text
        };
        let token = self.text.split_whitespace().rfind(|token| token.contains(char::is_numeric));
        if token.is_some_and(alters_value) {
            return Some(Insists);
        }
        let own = field.unwrap_or(whole);
        let numbers = || words.iter().filter(|word| is_number(word));
        let is_lead = |word: &String| {
            word == "the" || !word.is_empty() && !self.claims.is_new(std::slice::from_ref(word))
        };
        let start = at - words[..at].iter().rev().take_while(|word| is_lead(word)).count();
        // Where the answer is one number, a unit or a noun may follow the one that the work arrives at.
        let is_inferred =
            whole.values.len() == 1 && (1..=at).any(|at| self.follows(at, INFERENCES));
        let is_stated = (start..=at).any(|at| self.follows(at, LINKS))
            || numbers().count() == 1
                && (at + 2 == words.len()
                    || is_inferred && length(&words[at..]) <= SHORT_WORDS - 2
                    || self.is_after && is_fragment(self.text) && at == 0);
        let is_other = is_stated
            && !self.follows(at, DENIALS)
            && !own.numbers.is_empty()
            && !own.numbers.contains(&words[at])
            && (own.has_share || words[at + 1] != "percent");
        // Where the answer has several values, a number may be about something else.
        let is_about_answer = field.is_some()
            || self.is_conclusion
            || whole.values.len() == 1
            || self.is_after && (self.is_short || self.follows(at, "equals"));
        let has_own = numbers().any(|number| own.numbers.contains(number));
        match is_other && is_about_answer {
            true if field.is_some() || self.is_conclusion => Some(self.weight(true)),
            true if self.is_short && !has_own => Some(States),
            true => Some(Mentions),
            false => has_own.then_some(Agrees),
        }
    }

    fn on_dates(&self) -> Option<Stance> {
        let dates = Some(&self.claims.dates).filter(|dates| !dates.is_empty())?;
        budget::spend(self.words.len() * dates.len());
        // The last clause with a number has the date that the sentence arrives at.
        let is_edge = |(at, _): &(usize, &str)| {
            let (_, rest) = self.text.split_at(at + 2);
            rest.starts_with(char::is_alphabetic) && rest.contains(char::is_numeric)
        };
        let start = self.text.rmatch_indices(", ").find(is_edge).map_or(0, |(at, _)| at);
        let said = words(&self.text[start..]);
        match dates::has_other(&said, dates) {
            true => Some(self.weight(self.is_short)),
            false => dates.iter().any(|it| said.contains(&it[2].to_string())).then_some(Agrees),
        }
    }

    /// Any value may be denied, or given anew after a label. Text is also given as a name or in quotes.
    fn on_text(&self) -> Option<Stance> {
        let (claims, whole) = (self.claims, &self.claims.whole);
        let is_denied = |(at, _, run): (usize, usize, String)| {
            whole.values.contains(&run) && self.follows(at, DENIALS)
        };
        let field = claims.field_in(&self.words).or(self.is_conclusion.then_some(whole));
        let field = field.filter(|field| field.has_text);
        let is_open = |field: &Field| self.is_conclusion || !field.is_in(&self.words);
        let quoted = self.text.split(QUOTES).nth(1);
        let name = last_name(self.text);
        let is_given = |text: &str| {
            let said = words(text);
            let at = self.words.iter().position(|word| Some(word) == said.first());
            claims.is_new(&said)
                && at.is_some_and(|at| {
                    self.follows(at, LINKS)
                        || at > 0 && claims.fields.contains_key(&self.words[at - 1])
                })
        };
        let differs = self.runs().any(is_denied)
            || loose::split_label(self.text).is_some_and(|(it, rest)| is_other(it, rest, claims))
            || field.is_some_and(is_open) && quoted.or(name).is_some_and(is_given);
        match differs {
            true => Some(self.weight(true)),
            false => whole.is_in(&self.words).then_some(Agrees),
        }
    }
}

/// The name or code that ends the sentence `text`.
fn last_name(text: &str) -> Option<&str> {
    let is_code =
        |word: &str| word.matches(char::is_uppercase).count() > 1 && !word.contains("JSON");
    let last = text.split_whitespace().skip(1).last();
    last.map(|word| word.trim_start_matches('*')).filter(|word| is_name(word) || is_code(word))
}

/// Whether `token` is a number with a scale, such as `5k` or `$4.2m`.
fn is_scaled(token: &str) -> bool {
    let token = token.trim_end_matches(|letter: char| !letter.is_alphanumeric());
    let figure = token.trim_end_matches(char::is_alphabetic);
    let is_money = figure.contains(['$', '€', '£', '¥']);
    figure.ends_with(char::is_numeric)
        && match &token[figure.len()..] {
            "k" | "K" | "M" | "B" | "bn" => true,
            "m" | "b" | "MM" | "T" => is_money,
            _ => false,
        }
}

/// Whether `token` computes with its numbers, as `1/5`, `2^5` and `\sqrt{5}` do.
fn is_formula(token: &str) -> bool {
    let token =
        ["^\\circ", "^{\\circ"].iter().fold(token.to_owned(), |it, unit| it.replace(unit, ""));
    let mut divisors = token.split('/').skip(1);
    token.contains(['^', '√', 'π', '²', '³', '±'])
        || ["frac", "\\sqrt", "\\pi"].iter().any(|command| token.contains(command))
        || divisors.any(|divisor| divisor.starts_with(char::is_numeric))
}

/// What each `\boxed{…}` of `line` holds.
pub(super) fn boxed(line: &str) -> impl Iterator<Item = &str> {
    line.split("\\boxed{").skip(1).filter_map(|rest| Some(rest.rsplit_once('}')?.0))
}

/// The option of which `word` is a form, as "negatively" and "отрицательная" are.
fn inflected<'a>(word: &str, options: &'a HashSet<String>) -> Option<&'a String> {
    budget::spend(1 + options.len() / 8);
    options.iter().filter(|name| name.len() > 4).find(|name| {
        let stem = match name.char_indices().rev().nth(1) {
            Some((at, _)) if at > 8 && !name.is_ascii() => &name[..at],
            _ => name.strip_suffix(['a', 'e', 'o']).unwrap_or(name),
        };
        word.strip_prefix(stem).is_some_and(|end| end.chars().count() <= 4 && !end.contains(' '))
    })
}
