//! What stands between and beside the numbers of a date: a month's name, links and field names.

use crate::{
    locale,
    text::Runs,
    words::{is_letter, words},
};

/// The most bytes between two numbers of one date.
pub const LONGEST_GAP: usize = 64;
/// The most words in a month's name.
const NAME_WORDS: usize = 3;

pub struct Name {
    pub months: Vec<u32>,
    pub text: String,
}

impl Name {
    fn of(words: &[String]) -> Option<Self> {
        let name = words.concat();
        let months = Some(locale::months(&name)).filter(|months| !months.is_empty())?;
        Some(Self { months, text: name })
    }

    pub fn is_english(&self) -> bool {
        self.text.len() > 2 && locale::begins_english_month(&self.text)
    }

    pub fn is_sure(&self, runs: &Runs, year: usize) -> bool {
        locale::is_full_month(&self.text)
            || runs.digits(year).parse().is_ok_and(|year| (1900..2100).contains(&year))
    }

    /// The name that `words` begin with, after any links, and the words that follow it.
    fn leading(words: &[String]) -> Option<(Self, &[String])> {
        let links = words.iter().take_while(|word| locale::is_link(word)).count();
        let mut places = (0..=links).flat_map(|start| {
            (start + 1..=words.len().min(start + NAME_WORDS)).rev().map(move |end| start..end)
        });
        places.find_map(|place| Some((Self::of(&words[place.clone()])?, &words[place.end..])))
    }
}

/// The month's name, if `gap` holds nothing else but links and the ending of an ordinal.
pub fn name_between(gap: &str) -> Option<Name> {
    let whole = |gap: &str| {
        let words = Vec::from_iter(words(gap));
        let (name, rest) = Name::leading(&words)?;
        rest.iter().all(|word| locale::is_link(word)).then_some(name)
    };
    (is_gap(gap) && gap.contains(is_letter))
        .then(|| whole(without_ending(gap)).or_else(|| whole(gap)))?
}

pub fn name_after(after: &str) -> Option<Name> {
    let near = without_ending(&after[..after.floor_char_boundary(LONGEST_GAP)]);
    let near = near.split(|it| !is_in_date(it) || ",\n".contains(it)).next()?;
    Some(Name::leading(&Vec::from_iter(words(near).take(NAME_WORDS)))?.0)
}

pub fn name_before(before: &str) -> Option<Name> {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_GAP))..];
    let near = near.rsplit(|it| !is_in_date(it)).next()?;
    let last = words(near).rev().skip_while(|word| locale::is_link(word));
    let mut last = Vec::from_iter(last.take(NAME_WORDS));
    last.reverse();
    (0..last.len()).find_map(|start| Name::of(&last[start..]))
}

/// Without the few letters that make a number an ordinal: "14th", "1er", "14-го", "14:e".
pub fn without_ending(gap: &str) -> &str {
    let ending = gap.strip_prefix(['-', ':', '\'', '.']).unwrap_or(gap);
    let rest = ending.trim_start_matches(is_letter);
    let letters = ending[..ending.len() - rest.len()].chars().count();
    if (1..=3).contains(&letters) { rest } else { gap }
}

fn is_in_date(character: char) -> bool {
    is_letter(character) || character.is_whitespace() || ".,-/'’،°׳»".contains(character)
}

fn is_gap(gap: &str) -> bool {
    gap.len() <= LONGEST_GAP && gap.strip_prefix(':').unwrap_or(gap).chars().all(is_in_date)
}

pub fn only_links(gap: &str) -> bool {
    is_gap(gap) && words(gap).all(|word| locale::is_link(&word))
}

pub fn has_field_names(gap: &str) -> bool {
    is_gap(gap) && gap.contains(is_letter) && words(gap).all(|word| locale::is_field_name(&word))
}
