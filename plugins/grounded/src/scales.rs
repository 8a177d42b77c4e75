//! Numbers that are written in several terms: "1.5 million", "1億2000万", "1 1/2", "12€50".

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::{
    convention::currency_digits,
    decimal::Decimal,
    locale,
    numbers::plain_forms,
    sign::is_currency,
    text::{Runs, is_digit, is_east_asian, is_group_space, word_after},
    words::words,
};

/// The most scales after one figure, as in "3 mil millones".
const MOST_SCALES: usize = 3;
/// Terms are added up in whole numbers of this power of ten.
const PLACES: u32 = 6;

/// The scales after a figure, each with the powers of ten that it may be, and their length.
pub fn read(before: &str, figure: &Range<usize>, after: &str) -> Option<(Vec<Vec<u8>>, usize)> {
    let (mut scales, mut rest) = (Vec::new(), after);
    while scales.len() < MOST_SCALES {
        let start = rest.strip_prefix(is_group_space).unwrap_or(rest);
        let word = word_after(rest);
        // Nothing parts the "万" of "3万円" from the next word.
        let name = word
            .chars()
            .next()
            .filter(|it| is_east_asian(*it))
            .map_or(word, |it| &word[..it.len_utf8()]);
        let next = &start[name.len()..];
        let powers = words(name).next().map(|it| locale::scales(&it, next.starts_with('.')));
        // "5 m" is a length, "300 K" a temperature and "5B" a room.
        let is_meant = || {
            name.len() > 1
                || scales.is_empty()
                    && (currency_digits(before, next).is_some()
                        || after.starts_with(['k', 'K', 'M'])
                        || figure.len() > 1 && after.starts_with('B'))
        };
        // "12K34" is a code, and "$5 T-shirt" is cheap.
        let goes_on = name.is_ascii()
            && (next.starts_with(is_digit)
                || next
                    .strip_prefix('-')
                    .is_some_and(|it| name.len() == 1 && it.starts_with(char::is_alphabetic)));
        let Some(powers) = powers.filter(|it| !it.is_empty() && !goes_on && is_meant()) else {
            break;
        };
        scales.push(powers);
        rest = next;
    }
    (!scales.is_empty()).then_some((scales, after.len() - rest.len()))
}

/// A number of several terms, none of which is a number of the text by itself.
pub struct Compound {
    pub figures: usize,
    /// Where it ends in the text.
    pub end: usize,
    pub value: Option<Decimal>,
}

/// The compound number that `figures` begin with.
pub fn compound(runs: &Runs, figures: &[Range<usize>]) -> Option<Compound> {
    let (first, last) = (&figures[0], figures[0].end - 1);
    let with = |figures, end, part: Option<u128>| {
        let value =
            part.zip(size(runs, first)).and_then(|(part, whole)| decimal(whole.checked_add(part)?));
        Some(Compound { figures, end, value })
    };
    let ratio = |above: u32, below: u32| {
        let above = u128::from(above) * 10_u128.pow(PLACES);
        above.is_multiple_of(below.into()).then(|| above / u128::from(below))
    };
    let are_next =
        |count: usize| (1..=count).all(|at| figures.get(at) == Some(&(last + at..last + at + 1)));
    let gap = runs.gap(last).and_then(|gap| gap.parse::<char>().ok());
    if first.len() == 1 {
        let after = runs.after(last).strip_prefix(is_group_space).unwrap_or(runs.after(last));
        if let Some(glyph) = after.chars().next().filter(|it| matches!(it, '¼'..='¾' | '⅐'..='⅞'))
        {
            let spelled = String::from_iter(glyph.nfkd());
            let (above, below) = spelled.split_once('⁄')?;
            let end = runs.text.len() - after.len() + glyph.len_utf8();
            return with(1, end, ratio(above.parse().ok()?, below.parse().ok()?));
        }
        if gap.is_some_and(is_group_space)
            && are_next(2)
            && matches!(runs.gap(last + 1), Some("/" | "⁄"))
            && runs.gap(last + 2) != Some("/")
            && let (Some(above), Some(below @ (2..=5 | 8 | 16 | 32 | 64))) =
                (runs.small(last + 1), runs.small(last + 2))
            && above < below
            && !runs.digits(last + 1).starts_with('0')
        {
            return with(3, runs.place(last + 2).end, ratio(above, below));
        }
    }
    if gap.is_some_and(is_currency)
        && are_next(1)
        && runs.digits(last + 1).len() == 2
        && !runs.before(first.start).ends_with(is_currency)
    {
        return with(2, runs.place(last + 1).end, ratio(runs.small(last + 1)?, 100));
    }
    sum(runs, figures)
}

/// A scale multiplies all the smaller terms before it: "2千5百万" is 2500 times 万.
fn sum(runs: &Runs, figures: &[Range<usize>]) -> Option<Compound> {
    let (mut terms, mut count, mut end) = (Vec::<(u128, u8)>::new(), 0, 0);
    for figure in figures {
        let place = runs.span(figure);
        let gap = &runs.text[end..place.start];
        let is_close = runs.text[..end].ends_with(is_east_asian);
        if count > 0 && !matches!(gap, "" | " " | ". " | "零") {
            break;
        }
        let (scales, length) =
            read(runs.before(figure.start), figure, runs.after(figure.end - 1)).unwrap_or_default();
        // Only the last term may lack a scale, and only where no space could part two numbers.
        if scales.is_empty() && (!is_close || gap.ends_with(' ')) {
            break;
        }
        let Some(value) = size(runs, figure) else { break };
        let limit = terms.last().map(|(_, power)| *power);
        let own = scales.first().map_or(0, |powers| powers[0]);
        let is_below = |limit: u8| {
            let fits = |power: u8| {
                10_u128.checked_pow(PLACES + u32::from(power)).is_some_and(|it| value < it)
            };
            limit.checked_sub(own).is_some_and(fits)
                || is_close && limit < 4 && own >= 4 && fits(limit)
        };
        if !limit.is_none_or(is_below) {
            break;
        }
        // In speech, "3万5" is 35000.
        let is_clipped = scales.is_empty() && gap.is_empty() && place.len() == 1 && limit > Some(1);
        (count, end) = (count + 1, place.end + length);
        if is_clipped {
            return Some(Compound { figures: count, end, value: None });
        }
        terms.push((value, 0));
        for power in scales.iter().map(|powers| powers[0]) {
            let smaller = terms
                .iter()
                .rposition(|(_, it)| *it > power)
                .map_or(0, |at| at + 1)
                .min(terms.len() - 1);
            let value =
                terms.drain(smaller..).try_fold(0_u128, |sum, (it, _)| sum.checked_add(it))?;
            terms.push((value.checked_mul(10_u128.checked_pow(power.into())?)?, power));
        }
        if scales.is_empty()
            || runs.text[end..].starts_with(|it| !is_digit(it) && !". 零".contains(it))
        {
            break;
        }
    }
    let total = terms.iter().try_fold(0_u128, |sum, (it, _)| sum.checked_add(*it));
    (count > 1).then(|| Compound { figures: count, end, value: total.and_then(decimal) })
}

fn size(runs: &Runs, figure: &Range<usize>) -> Option<u128> {
    Decimal::parse(&format!("{}e{PLACES}", plain_forms(runs, figure).first()?))?
        .to_string()
        .parse()
        .ok()
}

fn decimal(size: u128) -> Option<Decimal> {
    Decimal::parse(&format!("{size}e-{PLACES}"))
}
