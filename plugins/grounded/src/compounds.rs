//! Numbers that are written in several terms: "1億2000万", "1 1/2", "12 euros 50".

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::{
    claim::is_padded,
    decimal::Decimal,
    fractions,
    money::{self, is_currency},
    numbers::plain_forms,
    scales,
    text::{Runs, around, is_digit, is_east_asian, is_group_space, word_after, word_before},
    words::is_letter,
};

/// Terms are added up in whole numbers of this power of ten.
const PLACES: u32 = 6;

/// The words for "and" that may join two terms.
const LINKS: [&str; 11] = ["and", "dan", "e", "et", "und", "và", "ve", "y", "și", "и", "و"];

/// A number of several terms, none of which is a number of the text by itself.
pub struct Compound {
    pub figures: usize,
    /// Where it ends in the text.
    pub end: usize,
    pub value: Option<Decimal>,
}

/// The compound number that `figures` begin with.
pub fn compound(runs: &Runs, figures: &[Range<usize>]) -> Option<Compound> {
    let first = &figures[0];
    let is_next = |at: usize| figures.get(at) == Some(&(first.end + at - 1..first.end + at));
    let part =
        (first.len() == 1).then(|| fraction(runs, first.start, is_next(1) && is_next(2))).flatten();
    let Some(part) = part.or_else(|| is_next(1).then(|| cents(runs, first)).flatten()) else {
        return sum(runs, figures);
    };
    let value = part.ratio.and_then(|(above, below)| {
        let (above, below) = (u128::from(above) * 10_u128.pow(PLACES), u128::from(below));
        decimal(
            size(runs, first)
                .filter(|_| above.is_multiple_of(below))?
                .checked_add(above / below)?,
        )
    });
    Some(Compound { figures: 1 + part.figures, end: runs.text.len() - part.rest.len(), value })
}

/// What follows a whole number and adds less than one to it.
struct Part<'a> {
    figures: usize,
    /// None if it may as well be something of its own, so that neither reading is sure.
    ratio: Option<(u32, u32)>,
    rest: &'a str,
}

/// "2½", "2 1/2", "2 and a half", "2 kilos y medio".
fn fraction<'a>(runs: &Runs<'a>, run: usize, has_figures: bool) -> Option<Part<'a>> {
    let after = runs.after(run).strip_prefix(is_group_space).unwrap_or(runs.after(run));
    if let Some(glyph) = after.chars().next().filter(|it| matches!(it, '¼'..='¾' | '⅐'..='⅞'))
    {
        let spelled = String::from_iter(glyph.nfkd());
        let (above, below) = spelled.split_once('⁄')?;
        let ratio = above.parse().ok().zip(below.parse().ok());
        return Some(Part { figures: 0, ratio, rest: &after[glyph.len_utf8()..] });
    }
    if has_figures
        && matches!(runs.gap(run)?.trim_matches(is_group_space), "" | "-" | "and" | "&")
        && matches!(runs.gap(run + 1), Some("/" | "⁄"))
        && runs.gap(run + 2) != Some("/")
        && let (Some(above), Some(below @ (2..=5 | 8 | 16 | 32 | 64))) =
            (runs.small(run + 1), runs.small(run + 2))
        && above < below
        && !runs.digits(run + 1).starts_with('0')
    {
        return Some(Part { figures: 2, ratio: Some((above, below)), rest: runs.after(run + 2) });
    }
    // "2027年上半期" is a half of a year.
    let unit = Some(word_after(runs.after(run))).filter(|_| runs.digits(run).len() < 4)?;
    let unspaced = unit.char_indices().skip(1).take(2).filter(|(_, it)| is_east_asian(*it));
    let mut starts = [0, unit.len()].into_iter().chain(unspaced.map(|(at, _)| at));
    let (start, (above, below, rest)) =
        starts.find_map(|at| Some((at, fractions::spelled(&after[at..])?)))?;
    // In "3 pizzas and a half bottle", it is a half of something else.
    let is_sure =
        !rest.starts_with(is_letter) && (start == 0 || word_after(rest).chars().count() <= 3);
    Some(Part { figures: 0, ratio: is_sure.then_some((above, below)), rest })
}

/// "12€50", "12 euros 50", "12 dollars and 5 cents", "£5 50p".
fn cents<'a>(runs: &Runs<'a>, whole: &Range<usize>) -> Option<Part<'a>> {
    let (cents, gap, rest) =
        (runs.small(whole.end)?, runs.gap(whole.end - 1)?, runs.after(whole.end));
    let part =
        |is_sure: bool| Some(Part { figures: 1, ratio: is_sure.then_some((cents, 100)), rest });
    let before = runs.before(whole.start);
    let is_pair = runs.digits(whole.end).len() == 2;
    if whole.len() > 1 && runs.digits(whole.end - 1).len() != 3 {
        return None;
    }
    if gap.parse().is_ok_and(is_currency) {
        return part(true).filter(|_| is_pair && !before.ends_with(is_currency));
    }
    let (currency, word) = (money::trailing(gap), word_after(rest));
    let link = currency.as_ref().map_or(gap, |it| it.rest);
    let is_linked = |link: &str| link.chars().count() <= 3 && link.chars().all(is_letter);
    let is_marked = rest.trim_start_matches(is_group_space).starts_with('¢')
        || word == "c" && rest.starts_with('c');
    if (is_marked || money::is_cents(gap, word))
        && is_linked(link.trim_matches(|it| is_group_space(it) || ".,".contains(it)))
    {
        // "$5 12 ct" is the price of a dozen.
        let follows =
            gap.contains(is_letter) || gap.parse().is_ok_and(is_group_space) && word != "ct";
        let has_currency = currency.is_some() || follows && money::leading(before).is_some();
        return part(true).filter(|_| has_currency);
    }
    // In a row such as "12 euros 24 euros" or "12 euros 19%", the second figure has a unit of its own.
    let next = rest.strip_prefix([' ', '.', ',', ':', '/', '-']).unwrap_or(rest);
    let has_unit =
        money::trailing(rest).is_some() || next.starts_with(|it| is_digit(it) || it == '%');
    currency.filter(|it| it.is_spelled && it.decimals == 2 && !has_unit)?;
    let is_last = is_pair && word.is_empty();
    match link.trim_matches(is_group_space) {
        // A word may follow cents, as in "12 euros 50 each", or a count, as in "12 euros 30 days ago".
        "" if is_pair || gap.chars().all(is_east_asian) => part(is_last),
        // "12 euros con 50", but also "12 euros for 50".
        link if is_last && is_linked(link) => part(false),
        _ => None,
    }
}

/// A scale multiplies all the smaller terms before it: "2千5百万" is 2500 times 万.
fn sum(runs: &Runs, figures: &[Range<usize>]) -> Option<Compound> {
    let (mut terms, mut count, mut end) = (Vec::<(u128, u8)>::new(), 0, 0);
    for figure in figures {
        let place = runs.span(figure);
        let gap = &runs.text[end..place.start];
        let is_close = runs.text[..end].ends_with(is_east_asian);
        let is_linked = count > 0 && LINKS.contains(&gap.trim_matches(' '));
        if count > 0 && !is_linked && !matches!(gap, "" | " " | ". " | "零") {
            break;
        }
        let (scales, length) =
            scales::read(runs, figure, runs.before(figure.start), runs.after(figure.end - 1))
                .unwrap_or_default();
        // Only the last term may lack a scale.
        let is_loose = is_linked || scales.is_empty() && (!is_close || gap.ends_with(' '));
        if count == 0 && scales.is_empty()
            || is_loose && !may_go_on(runs, &figures[count - 1], end, figure)
        {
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
        // In speech, "3万5" is 35000 and "2 triệu 5" is 2500000.
        let mut is_unsure =
            scales.is_empty() && gap.is_empty() && place.len() == 1 && limit > Some(1);
        if is_loose && scales.is_empty() {
            let after = runs.after(figure.end - 1);
            // Another noun makes it a count of its own: "5 million 3 years ago".
            let is_last = word_after(after).is_empty()
                || after.starts_with(is_east_asian)
                || money::trailing(after).is_some();
            let is_near = limit <= Some(4);
            if !is_near && !is_close && (is_linked || !is_last || place.len() > 3) {
                break;
            }
            is_unsure = !is_near || !is_last && place.len() < 3;
        }
        (count, end) = (count + 1, place.end + length);
        if is_unsure {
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

/// Whether `next` may be a term after `last`, whose scale ends at `end`, though a space parts them.
fn may_go_on(runs: &Runs, last: &Range<usize>, end: usize, next: &Range<usize>) -> bool {
    let (scale, after) = (word_before(&runs.text[..end]), runs.after(next.end - 1));
    let is_korean = scale.ends_with(|it| matches!(it, '가'..='힣'));
    // The dot of "тыс." ends no sentence.
    let is_stop =
        runs.text[end..].starts_with('.') && (scale.is_ascii() || scale.chars().count() != 3);
    let has_unit = after.trim_start_matches(is_group_space).starts_with(['%', '년'])
        || after.strip_prefix(['/', ':', '-']).is_some_and(|it| it.starts_with(is_digit));
    // "3 million and 500 thousand respectively".
    let clause = around(after, 0..0).0.split(['.', '\n']).next().unwrap_or_default();
    let is_list = clause.contains("respectiv") || clause.contains("rispettiv");
    // Nobody goes on from "1.5 million" or "5k", and Chinese and Japanese put no space in a number.
    plain_forms(runs, last).first().is_some_and(|it| !it.contains('.'))
        && (is_korean || scale.chars().count() > 2)
        && !(is_stop || has_unit || is_list || is_padded(runs.digits(next.start)))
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
