//! Telephone, card and account numbers, whose groups of digits are no numbers of their own.

use std::ops::Range;

use crate::{
    claim::is_padded,
    money,
    text::{Runs, is_cased, is_group_space, leads_in, word_before},
};

/// After these, digits in groups are one number.
#[rustfmt::skip]
const LABELS: [&str; 16] = [
    "call", "card", "carte", "fax", "iban", "karte", "mobile", "phone", "ssn", "tarjeta", "tel",
    "telefon", "telefono", "telephone", "tél", "тел",
];

/// Whether two figures may be groups of one code.
pub fn is_next(runs: &Runs, one: &Range<usize>, other: &Range<usize>) -> bool {
    let before = runs.before(one.start);
    let Some(gap) = runs.gap(one.end - 1).filter(|_| one.end == other.start) else { return false };
    let digits = runs.digits(one.start);
    match gap {
        " (" => before.ends_with('+'),
        ")" | ") " => before.ends_with('('),
        "-" | "/" | " / " | "/ " | " - " | " – " => is_padded(digits) && digits.len() > 2,
        // Wider gaps part a table's columns, unless the groups are a card's.
        "  " => digits.len() == 4 && runs.digits(other.start).len() == 4,
        _ => gap.parse().is_ok_and(is_group_space),
    }
}

/// How many figures of a row make the telephone, card or account number that it begins with.
pub fn code_length(runs: &Runs, row: &[Range<usize>]) -> usize {
    let is_group = |figure: &&Range<usize>| {
        let after = runs.after(figure.end - 1);
        // A date or a time may follow the code.
        let goes_on = figure.len() == 1
            && runs.digits(figure.start).len() <= 2
            && matches!(runs.gap(figure.start), Some("/" | ":"));
        is_whole(runs, figure) && !goes_on && money::trailing(after).is_none_or(|it| it.is_spelled)
    };
    let length = if row.len() > 1 { row.iter().take_while(is_group).count() } else { 0 };
    if length < 2 {
        return 0;
    }
    let groups = Vec::from_iter((row[0].start..row[length - 1].end).map(|run| runs.digits(run)));
    let sizes = Vec::from_iter(groups.iter().map(|group| group.len()));
    let (before, digits) = (runs.before(row[0].start), sizes.iter().sum::<usize>());
    let label = word_before(before.trim_end_matches([' ', '.', ':', '('])).to_lowercase();
    // In "0012 2 500", a count follows an article's number.
    let has_area = is_padded(groups[0])
        && (sizes[0] <= 5 && digits - sizes[0] >= 6 && !sizes.contains(&1))
        && (sizes[0] > 2 || digits >= 9)
        && !leads_in(before)
        && !groups[groups.len() - 1].ends_with("000");
    let is_code = has_area
        || digits >= 7 && (before.ends_with('+') || LABELS.contains(&&*label))
        || before.ends_with('(') && matches!((sizes[0], digits), (2 | 3, 10) | (2, 11))
        || before.ends_with(is_cased) && sizes.starts_with(&[2, 4, 4, 4])
        || matches!(sizes[..], [3, 3, 4] | [4, 6, 5]) && !is_series(&groups)
        || sizes.starts_with(&[4; 4]) && length <= 5 && !is_series(&groups);
    if is_code { length } else { 0 }
}

/// Whether a row has the marks of a code, though it does not show where the code ends.
pub fn may_be_code(runs: &Runs, row: &[Range<usize>]) -> bool {
    let is_padded = |figure: &Range<usize>| {
        let digits = runs.digits(figure.start);
        (digits.len() > 2 || row.len() > 4 && *figure == row[0]) && digits.starts_with('0')
    };
    row.len() > 1
        && row.iter().all(|figure| is_whole(runs, figure))
        && row[1..].iter().all(|figure| runs.gap(figure.start - 1) != Some("  "))
        && (runs.before(row[0].start).ends_with('+') || row.len() > 2 && row.iter().any(is_padded))
}

fn is_whole(runs: &Runs, figure: &Range<usize>) -> bool {
    !runs.text[runs.span(figure)].contains(['.', ',', '·'])
}

/// The years or amounts in a table's row are round, or differ but are of a like size.
fn is_series(groups: &[&str]) -> bool {
    let mut values = Vec::from_iter(groups.iter().filter_map(|it| it.parse::<u64>().ok()));
    values.sort_unstable();
    values.iter().all(|value| value % 10 == 0)
        || values.is_sorted_by(|low, high| low < high) && values[values.len() - 1] / 2 < values[0]
}
