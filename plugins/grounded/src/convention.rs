//! How a text writes its numbers and dates, as far as those with one reading show it.

use std::{cell::OnceCell, ops::Range};

use crate::{
    dates, json, locale, money,
    numbers::{figures, is_first_group, plain_forms},
    scales,
    text::{
        Runs, is_cased, is_east_asian, is_group_space, is_minus, leads_in, word_after, word_before,
    },
    words::words,
};

/// After a figure, these show that it is a measure. Other short words, such as "in", do not.
const UNITS: [&str; 14] =
    ["cm", "ft", "g", "ha", "kg", "km", "l", "lb", "m", "mg", "ml", "mm", "oz", "t"];

/// Each fact takes a pass over the text, so it is sought only once something has two readings.
pub struct Convention<'a> {
    text: &'a str,
    json: OnceCell<json::Numbers>,
    decimal_comma: OnceCell<Option<bool>>,
    day_first: OnceCell<Option<bool>>,
    year_first: OnceCell<bool>,
}

impl<'a> Convention<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            json: OnceCell::new(),
            decimal_comma: OnceCell::new(),
            day_first: OnceCell::new(),
            year_first: OnceCell::new(),
        }
    }

    /// Whether a figure such as "1,250" has a fraction, if anything settles that.
    pub fn has_fraction(&self, runs: &Runs, figure: &Range<usize>) -> Option<bool> {
        let json = self.json.get_or_init(|| json::Numbers::new(self.text));
        if json.contains(runs.place(figure.start).start) {
            return Some(true);
        }
        let decimal_comma = self.decimal_comma.get_or_init(|| {
            let runs = Runs::new(self.text);
            let figures = figures(&runs, &[]);
            let written = figures
                .iter()
                .filter(|it| it.len() > 1 && !json.contains(runs.place(it.start).start));
            unanimous(written.filter_map(|it| shows_decimal_comma(&runs, it)))
        });
        let is_comma = runs.gap(figure.start) == Some(",");
        decimal_comma
            .map(|it| it == is_comma)
            .or_else(|| is_fine_share(runs, figure).then_some(true))
            .or_else(|| is_round(runs, figure).then_some(false))
    }

    /// Whether the day comes before the month in "03/04/2027", if other dates settle that.
    pub fn is_day_first(&self) -> Option<bool> {
        *self.day_first.get_or_init(|| {
            let runs = Runs::new(self.text);
            unanimous((0..runs.count()).filter_map(|run| dates::shows_day_first(&runs, run)))
        })
    }

    /// Whether a year of two digits may come first, as it does in East Asia.
    pub fn may_be_year_first(&self) -> bool {
        *self.year_first.get_or_init(|| self.text.contains(is_east_asian))
    }
}

fn unanimous(mut votes: impl Iterator<Item = bool>) -> Option<bool> {
    votes.next().filter(|first| votes.all(|vote| vote == *first))
}

/// Whether a figure shows the decimal mark to be a comma or, if false, a point.
fn shows_decimal_comma(runs: &Runs, figure: &Range<usize>) -> Option<bool> {
    let last = figure.end - 1;
    let mark = runs.gap(figure.clone().nth_back(1)?).filter(|it| matches!(*it, "." | ","))?;
    let (before, after) = (runs.before(figure.start), runs.after(last));
    if leads_in(before) && money::leading(before).is_none() || before.ends_with([',', '[']) {
        return None;
    }
    let (first, digits) = (runs.digits(figure.start), runs.digits(last));
    let is_fraction = if figure.len() > 2 {
        // An address such as "192.168.100.200" has four parts.
        let is_address = figure.len() == 4 && mark == "." && !digits.ends_with("00");
        (digits.len() == 3 || runs.gap(figure.start) != Some(mark)).then_some(())?;
        plain_forms(runs, figure).first().filter(|_| !is_address)?.contains('.')
    } else if digits.len() == 3 && is_first_group(first) {
        let decimals = money::decimals(before, after)?;
        if is_english_amount(runs, figure) {
            return Some(false);
        }
        // Where the script has no letter case, a point seldom groups digits: "7.123元".
        let is_point = mark == "." && word_after(after).starts_with(|it| !is_cased(it));
        let is_whole = decimals < 3
            && !may_be_unit_price(runs, figure)
            && !is_point
            && scales::read(runs, figure, before, after).is_none();
        is_whole.then_some(false)?
    } else {
        // "15.30 Uhr" is a time, and "14.03." is a date.
        let word = word_after(after);
        let has_unit =
            after.trim_start_matches(is_group_space).starts_with('%') || UNITS.contains(&word);
        let is_counted = mark == "," && !word.is_empty();
        let has_cents = digits.len() == 2
            && (mark == ","
                || !after.starts_with('.') && !word.starts_with(char::is_uppercase) && word != "h");
        let is_list =
            after.strip_prefix(',').is_some_and(|it| it.starts_with(char::is_alphanumeric));
        let is_amount = has_unit
            || (is_counted || has_cents) && !may_be_two_numbers(before, first, mark, digits)
            || first == "0"
            || money::decimals(before, after).is_some();
        (is_amount && !is_list).then_some(true)?
    };
    Some(is_fraction == (mark == ","))
}

/// Whether a figure has the shape of a list such as "12,13", or of a time, a day or a clause such as "4.12".
fn may_be_two_numbers(before: &str, first: &str, mark: &str, last: &str) -> bool {
    let (Ok(left), Ok(right)) = (first.parse::<u32>(), last.parse::<u32>()) else { return false };
    if mark == "," {
        let is_like_price = last.ends_with(['0', '5', '9']) && right.abs_diff(left) > 2;
        return left < right && !last.starts_with('0') && !is_like_price;
    }
    let follows_at =
        || words(word_before(before.trim_end_matches([' ', '.']))).any(|it| locale::is_at(&it));
    left <= 31 && right < 60 && (!matches!(right, 0 | 50) || follows_at())
}

/// Dollars or pounds before English words have a decimal point: "$1.125 per share", "$1,234 million".
fn is_english_amount(runs: &Runs, figure: &Range<usize>) -> bool {
    let after = runs.after(figure.end - 1);
    let word = word_after(after.strip_prefix('/').unwrap_or(after)).to_ascii_lowercase();
    let before = runs.before(figure.start).trim_end_matches(is_group_space);
    let Some(lead) = before.strip_suffix(['$', '£']) else { return false };
    let label = word_before(lead.trim_end_matches([' ', ':'])).to_ascii_lowercase();
    let is_unit = |word: &str| matches!(word, "gal" | "gallon" | "share");
    let is_rate = (word == "per" || is_unit(&word) || is_unit(&label))
        && !runs.digits(figure.end - 1).ends_with("00");
    is_rate || matches!(&*word, "million" | "billion" | "trillion" | "bn")
}

/// Whether an amount may be priced to a tenth of a cent, as fuel, shares and other currencies are.
fn may_be_unit_price(runs: &Runs, figure: &Range<usize>) -> bool {
    let (before, after) = (runs.before(figure.start), runs.after(figure.end - 1));
    let digits = runs.digits(figure.end - 1);
    let unit = money::trailing(after).map_or(after, |currency| currency.rest);
    let is_rate = unit.trim_start_matches([' ', '.']).starts_with('/')
        || words(word_after(unit)).any(|word| locale::is_per(&word))
        || before.trim_end().ends_with('=');
    let is_small = runs.digits(figure.start).len() == 1 && !digits.ends_with('0');
    // Whether the mark is the decimal one of those who put the currency so: "$3.459", "1,789 €".
    let is_usual = if runs.gap(figure.start) == Some(".") {
        let lead = before.trim_end_matches(is_group_space);
        let has_sign = lead.ends_with(['$', '£', '€']) && !lead.ends_with("R$");
        has_sign && (is_rate || digits != "000")
            || !digits.ends_with('0') && matches!(word_before(before), "USD" | "GBP" | "EUR")
    } else {
        let next = after.trim_start_matches(is_group_space);
        let lead = before.strip_suffix(is_group_space).unwrap_or_default();
        is_small
            && (next.starts_with('€')
                || matches!(word_after(after), "EUR" | "Euro")
                || lead.ends_with('€')
                || lead.ends_with("R$"))
    };
    is_usual || is_small && is_rate && money::decimals(before, after).is_some()
}

/// "6.125%" and "28.616p", since percents and cents seldom run to thousands that are not round.
fn is_fine_share(runs: &Runs, figure: &Range<usize>) -> bool {
    let after = runs.after(figure.end - 1);
    runs.gap(figure.start) == Some(".")
        && !runs.digits(figure.end - 1).ends_with("00")
        && (after.trim_start_matches(is_group_space).starts_with(['%', '¢'])
            || after.starts_with(is_cased) && money::is_cents("", word_after(after)))
}

/// Whether nobody would write a fraction so: "12,000", "12,500 people", "12,345円", "1.234,-", "N1,250".
fn is_round(runs: &Runs, figure: &Range<usize>) -> bool {
    let (before, after) = (runs.before(figure.start), runs.after(figure.end - 1));
    let (digits, word) = (runs.digits(figure.end - 1), word_after(after));
    let is_noun = word.chars().count() > 3 && scales::read(runs, figure, before, after).is_none();
    money::decimals(before, after) != Some(3)
        && !may_be_unit_price(runs, figure)
        && !after.trim_start_matches(is_group_space).starts_with('%')
        && (digits == "000"
            || after.strip_prefix([',', '.']).is_some_and(|it| it.starts_with(is_minus))
            || digits.ends_with('0') && is_noun
            || runs.gap(figure.start) == Some(",")
                && (word.starts_with(is_east_asian) || before.ends_with(is_cased)))
}
