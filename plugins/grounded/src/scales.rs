//! The words and letters that multiply a figure: "1.5 million", "3万", "$5m".

use std::ops::Range;

use crate::{
    locale, money,
    text::{Runs, is_digit, is_east_asian, is_group_space, word_after},
    words::words,
};

/// The most scales after one figure, as in "3 mil millones".
const MOST_SCALES: usize = 3;

/// The scales of trade that CLDR lacks, in lower case.
#[rustfmt::skip]
const TRADE_SCALES: [(u8, &[&str]); 5] = [
    (3, &["keur", "ksek", "kusd", "tchf", "teur", "tkr", "tsek", "tusd"]),
    (5, &["lac", "lacs", "lakh", "lakhs", "lpa"]),
    (6, &["meur", "mkr", "mnok", "msek", "musd"]),
    (7, &["crore", "crores"]),
    (9, &["mdkr"]),
];
/// These are scales only beside a currency.
const MONEY_SCALES: [(u8, &[&str]); 3] = [(6, &["mm"]), (7, &["cr"]), (9, &["md", "mds"])];

/// The scales after a figure, each with the powers of ten that it may be, and their length.
pub fn read(
    runs: &Runs,
    figure: &Range<usize>,
    before: &str,
    after: &str,
) -> Option<(Vec<Vec<u8>>, usize)> {
    let has_tenths = figure.len() > 1 && runs.digits(figure.end - 1).len() == 1;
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
        let powers = words(name).next().map(|word| {
            // "₹500.00 Cr" is a credit.
            let is_money = || {
                figure.len() <= 2
                    && runs.digits(figure.end - 1) != "00"
                    && money::decimals(before, next).is_some()
            };
            let find = |table: &[(u8, &[&str])]| {
                table.iter().find(|(_, names)| names.contains(&&*word)).map(|it| vec![it.0])
            };
            find(&TRADE_SCALES)
                .or_else(|| find(&MONEY_SCALES).filter(|_| is_money()))
                .unwrap_or_else(|| locale::scales(&word, next.starts_with('.')))
        });
        // "5 m" is a length, "300 K" a temperature and "5B" a room. On a receipt, "7.99B" has a tax class.
        let is_meant = || {
            name.len() > 1
                || scales.is_empty()
                    && (money::decimals(before, next).is_some()
                        || after.starts_with(['k', 'K', 'M'])
                        || after.starts_with('B')
                            && (has_tenths || figure.len() > 1 && !word_after(next).is_empty()))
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
