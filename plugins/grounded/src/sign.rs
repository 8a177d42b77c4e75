//! What the marks around a number say about its sign.

use std::ops::Range;

use crate::{
    money::{self, is_currency},
    text::{
        around, is_cased, is_digit, is_east_asian, is_group_space, is_minus, is_word, word_before,
    },
    words::is_letter,
};

/// CLDR has the words for a minus only in its rules for spelling numbers, which ICU4X lacks.
const MINUS_WORDS: [&str; 13] = [
    "eksi",
    "meno",
    "menos",
    "miinus",
    "minus",
    "moins",
    "mínusz",
    "negative",
    "μείον",
    "минус",
    "мінус",
    "سالب",
    "ناقص",
];
const UNSPACED_MINUS_WORDS: [&str; 8] =
    ["マイナス", "氷点下", "零下", "负", "負", "마이너스", "영하", "ลบ"];
/// Before a word for "less", these make it "at least" or "more or less".
const AT_LEAST: [&str; 8] = ["al", "ao", "au", "du", "lo", "o", "ou", "pelo"];
const BELOW_ZERO: [&str; 7] =
    ["below zero", "Grad minus", "unter null", "bajo cero", "sous zéro", "sotto zero", "ниже нуля"];

const BOUNDS: &str = "<≤≥≦≧⩽⩾≲≳≪≫≠˂˃";
const TEX_BOUNDS: [&str; 8] = ["ge", "geq", "geqslant", "gt", "le", "leq", "leqslant", "lt"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Plus,
    Minus,
    /// The marks are as likely to be punctuation.
    Either,
}

/// The sign of the digits at `place`, and their place together with its marks.
pub fn sign(text: &str, place: Range<usize>) -> (Sign, Range<usize>) {
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let bare_before = money::leading(before).map_or(before, |currency| currency.rest);
    let bare_after = money::trailing(after).map_or(after, |currency| currency.rest);
    let has_currency = bare_before.len() < before.len() || bare_after.len() < after.len();
    let digits = &text[place.clone()];
    let is_amount = has_currency || has_cents_or_groups(digits);
    // Accounts group their thousands, so "Smith (2020)" is no loss.
    let is_label = !is_amount && digits.len() > 3 && digits.chars().all(is_digit);
    let marked = |is_sure: bool, marks| (if is_sure { Sign::Minus } else { Sign::Either }, marks);

    // "+/-0.5" is "±0.5".
    let opened = bare_before.trim_end_matches(is_group_space);
    let signed = opened.strip_suffix(is_minus).unwrap_or_default();
    if ["+", "+/", "+ / "].iter().any(|it| signed.ends_with(it)) {
        return (Sign::Plus, place);
    }
    // "-12.50", "$-12.50", "-$12.50", but not "10%-20%" or the leader in "Tax-----3.60".
    let attached = [before, bare_before].into_iter().find_map(|it| it.strip_suffix(is_minus));
    if let Some(lead) =
        attached.filter(|it| !(it.ends_with(is_word) || ends_figure(it) || it.ends_with("--")))
    {
        let sign = if lead.ends_with(is_minus) { Sign::Either } else { Sign::Minus };
        return (sign, lead.len()..place.end);
    }
    if let Some((lead, is_sure)) = rare_minus(bare_before, digits, is_amount) {
        return marked(
            is_sure || after.starts_with('°') && !lead.ends_with(is_word),
            lead.len()..place.end,
        );
    }
    if let Some((lead, rest)) = bare_before.strip_suffix('<').zip(bare_after.strip_prefix('>'))
        && is_amount
    {
        return marked(true, lead.len()..text.len() - rest.len());
    }
    if let Some(spelled) = spelled_sign(bare_before, after, place.clone(), has_currency) {
        return spelled;
    }
    // "12.50-", but not "12-day" or "$10-$20".
    let is_end = |rest: &&str| {
        !rest.starts_with(|it: char| it.is_alphanumeric() || is_minus(it) || is_currency(it))
    };
    if let Some(rest) = bare_after.strip_prefix(is_minus).filter(is_end) {
        // A dash closes an amount in yen, so that no digit can be added: "¥55,000-".
        let has_cents = digits.rfind(['.', ',']).is_some_and(|at| digits.len() - at == 3);
        if !has_cents && (before.trim_end().ends_with('¥') || after.starts_with(is_east_asian)) {
            return (Sign::Plus, place);
        }
        let may_close = before.trim_end_matches([' ', ':']).ends_with(is_east_asian)
            || !digits.contains(['.', ',']);
        let is_sure = has_cents || is_amount && !may_close;
        return marked(is_sure, place.start..text.len() - rest.len());
    }
    let share = after.trim_start_matches(is_group_space).strip_prefix("%)");
    if let Some((lead, rest)) = opened.strip_suffix('(').zip(share) {
        return match share_sign(lead, rest) {
            Sign::Plus => (Sign::Plus, place),
            sign => (sign, lead.len()..text.len() - rest.len()),
        };
    }
    let closed =
        bare_after.trim_start_matches(|it| is_group_space(it) || it == '.').strip_prefix(')');
    // "(12.50)" and a column's "(300)" in accounts, but perhaps an aside in "a mug ($12.50)".
    if let (Some(lead), Some(rest)) = (opened.strip_suffix('('), closed) {
        let is_column = lead.ends_with("  ") || lead.trim_end_matches(' ').ends_with(['\t', '|']);
        // No aside parts a figure from its unit, as that of "$(987)" would.
        let is_parted = lead.trim_end_matches(' ').ends_with(is_currency)
            && money::leading(lead).is_some_and(|it| !it.rest.ends_with(is_digit));
        if is_parted && !is_label {
            return marked(true, lead.len()..text.len() - rest.len());
        }
        // "three (3) mugs", "Article 6(1)", "(415) 555-0132".
        let next = rest.trim_start_matches([',', ' ']).trim_start_matches(is_digit);
        let is_aside = lead.ends_with(is_word)
            || next.starts_with(is_letter)
            || next.strip_prefix('-').is_some_and(|it| it.starts_with(is_digit));
        if is_label && !is_column || is_aside && !is_amount {
            return (Sign::Plus, place);
        }
        let is_sure = is_column && !is_label || is_amount && !(has_currency && follows_word(lead));
        return marked(is_sure, lead.len()..text.len() - rest.len());
    }
    // "Discount: - 12.50", but perhaps a dash in "Mug - 12.50", and none in "135 - 145" or "Cl- 101".
    let is_dash = |lead: &str| {
        is_bullet(lead, bare_after)
            || is_label && follows_word(lead)
            || !is_amount && (lead.ends_with(is_word) || ends_figure(lead.trim_end_matches(' ')))
    };
    match opened.strip_suffix(is_minus).filter(|_| opened.len() < bare_before.len()) {
        Some(lead) if opened.ends_with('−') => {
            let near = around(after, 0..0).0;
            let below = &near[near.find('\n').unwrap_or(near.len())..];
            let is_alone = !ends_term(lead) && !is_bullet(lead, below);
            marked(is_amount || is_alone, lead.len()..place.end)
        }
        Some(lead) if !is_dash(lead) => {
            // Nothing needs a dash at the start of a cell, or between a currency and its figure.
            let label = lead.trim_end_matches(' ');
            let is_inside = label.ends_with('|') && after.trim_start_matches(' ').starts_with('|')
                || label.strip_suffix(is_currency).is_some_and(|it| {
                    !has_currency
                        && it
                            .trim_end_matches(' ')
                            .chars()
                            .next_back()
                            .is_none_or(|it| ":|\t\n".contains(it))
                });
            marked(is_inside || is_amount && !follows_word(lead), lead.len()..place.end)
        }
        _ => (Sign::Plus, place),
    }
}

/// What stands before a less common minus that `before` ends with, and whether it is surely one.
fn rare_minus<'a>(before: &'a str, digits: &str, is_amount: bool) -> Option<(&'a str, bool)> {
    let near = before.trim_end_matches(is_group_space);
    let bracketed = near.strip_suffix(')').and_then(|it| it.strip_suffix(is_minus));
    // After a test's name, "(-)" is its result.
    if let Some(lead) = bracketed.and_then(|it| it.strip_suffix('(')).or(near.strip_suffix("./.")) {
        return Some((lead, is_amount));
    }
    // A currency of one letter, as in "-R250.00", or a long dash.
    let lettered = near.strip_suffix(char::is_uppercase).filter(|_| has_cents_or_groups(digits));
    let dashed = lettered.and_then(|it| it.strip_suffix(is_minus));
    let lead = dashed.or(before.strip_suffix(['—', '―', 'ー']))?;
    let label = lead.trim_end_matches(' ');
    let is_free =
        lead.is_empty() || lead.ends_with(|it: char| it.is_whitespace() || ":|".contains(it));
    // At a line's start it may be a bullet, and after a word a long dash may be a pause.
    let is_sure = label.ends_with([':', '|', '\t'])
        || follows_word(label) && (dashed.is_some() || before.ends_with('ー'));
    (is_free && !ends_figure(label)).then_some((lead, is_sure))
}

/// The sign of "(3.5%)": a loss in a table's cell, and an aside in "VAT (7.5%)" or "120 (45%)".
fn share_sign(lead: &str, rest: &str) -> Sign {
    let label = lead.trim_end_matches([' ', '\t', '|']);
    let is_cell = lead[label.len()..].contains(['\t', '|']);
    let next =
        rest.trim_start_matches([' ', '(']).trim_start_matches(|it| is_digit(it) || it == '.');
    let is_in_row = label.ends_with('%') || label.ends_with("%)") || next.starts_with('%');
    // A count's share may have a cell of its own.
    if is_cell && !label.ends_with(is_digit) {
        Sign::Minus
    } else if !is_cell && !is_in_row && follows_word(lead) {
        Sign::Plus
    } else {
        Sign::Either
    }
}

/// Whether a minus after `lead` may take something away from it: "10", "10 kg", "x", "(a + b)".
fn ends_term(lead: &str) -> bool {
    let (lead, word) = (lead.trim_end_matches(is_group_space), word_before(lead));
    word.chars().count() == 1
        || lead.ends_with(')')
        || ends_figure(lead.strip_suffix(word).unwrap_or(lead).trim_end_matches(is_group_space))
}

/// "10", "10%" or "10€".
fn ends_figure(lead: &str) -> bool {
    lead.strip_suffix(|it| "%°".contains(it) || is_currency(it)).unwrap_or(lead).ends_with(is_digit)
}

/// Whether `before` ends with the bound of "<5", so that the figure is not the value.
pub fn is_bounded(before: &str, after: &str) -> bool {
    let near = around(before, before.len()..before.len()).0;
    let marks = near.trim_end_matches(is_group_space);
    let lead = marks.strip_suffix('=').map_or(marks, |it| {
        // ">/=" and "> or =".
        it.trim_end_matches([' ', '/']).trim_end_matches("or").trim_end()
    });
    // A ">" also ends a tag or an arrow, and begins a quoted line.
    let is_greater = lead.strip_suffix('>').is_some_and(|rest| {
        let line = rest.rsplit('\n').next().unwrap_or(rest);
        let is_quote =
            near.ends_with(' ') && lead == marks && line.trim_matches([' ', '>']).is_empty();
        let is_tag = match rest.rsplit_once('<') {
            Some((_, tag)) => {
                tag.starts_with(|it| is_letter(it) || it == '/') && !tag.contains('>')
            }
            // A long tag begins further back. A quote that opens a string ends no attribute.
            None => match rest.strip_suffix(['"', '\'']) {
                Some(value) => !value.is_empty() && !value.ends_with([' ', ':', ',', '[', '\n']),
                None => {
                    rest.ends_with('/')
                        || rest.rsplit(' ').next().is_some_and(|it| it.contains('='))
                }
            },
        };
        !(is_quote || is_tag || rest.ends_with(['-', '=', '>']))
    });
    let is_command = lead
        .trim_end_matches('$')
        .rsplit_once('\\')
        .is_some_and(|(_, name)| TEX_BOUNDS.contains(&name));
    is_greater || is_command || lead.ends_with(|it| BOUNDS.contains(it)) && !after.starts_with('>')
}

/// "minus 5", "零下5度", "5 degrees below zero", "▼500", and the "▲500" of Japanese accounts.
fn spelled_sign(
    before: &str,
    after: &str,
    place: Range<usize>,
    has_currency: bool,
) -> Option<(Sign, Range<usize>)> {
    let before = before.strip_suffix(is_group_space).unwrap_or(before);
    let is_share = after.trim_start_matches(is_group_space).starts_with('%');
    let marked = |lead: &str, is_sure| {
        Some((if is_sure { Sign::Minus } else { Sign::Either }, lead.len()..place.end))
    };
    // Before a lab's result, an arrow says only that it is low.
    let fallen = before.strip_suffix(['▼', '▽', '▾', '🔻']);
    if let Some(lead) =
        fallen.or(before.strip_suffix(['↓', '⬇']).filter(|_| is_share || has_currency))
    {
        return marked(lead, true);
    }
    if let Some(lead) = before.strip_suffix(['▲', '△']) {
        // Elsewhere, it marks a price that has risen.
        let label = lead.trim_end_matches([' ', ':']);
        let may_rise = is_share || label.ends_with(|it| is_digit(it) || is_cased(it));
        return marked(lead, !may_rise || label.ends_with(is_east_asian));
    }
    let word = word_before(before);
    let is_minus_word =
        MINUS_WORDS.iter().any(|it| it.len() == word.len() && *it == word.to_lowercase());
    let unspaced = || {
        UNSPACED_MINUS_WORDS
            .iter()
            .filter(|_| !word.is_ascii())
            .find_map(|it| before.strip_suffix(it))
    };
    if let Some(lead) = before.strip_suffix(word).filter(|_| is_minus_word).or_else(unspaced) {
        // "10 minus 5" and "minus 5%" take something away.
        let is_term = is_share || lead.trim_end().ends_with(is_digit);
        // "HIV negative 0.12" is a test's result.
        let is_result = word == "Negative"
            || word == "negative" && word_before(lead).contains(char::is_uppercase);
        let is_sure = !is_term && !is_result;
        return marked(lead, is_sure)
            .filter(|_| !AT_LEAST.contains(&&*word_before(lead).to_lowercase()));
    }
    let unit = after.trim_start_matches([' ', '°']);
    let rests = [unit, unit.trim_start_matches(is_letter).trim_start_matches(' ')];
    let rest = rests.iter().find_map(|rest| {
        BELOW_ZERO.iter().find_map(|it| {
            rest.split_at_checked(it.len()).filter(|(head, _)| head.eq_ignore_ascii_case(it))
        })
    })?;
    Some((Sign::Minus, place.start..place.end + after.len() - rest.1.len()))
}

/// "12.50" and "1,200", but not "12" or "2.5".
pub fn has_cents_or_groups(digits: &str) -> bool {
    digits
        .rsplit_once(|it: char| !it.is_ascii_digit())
        .is_some_and(|(_, last)| matches!(last.len(), 2 | 3))
}

fn follows_word(lead: &str) -> bool {
    let is_end =
        |it: char| it.is_alphanumeric() || is_letter(it) || is_currency(it) || ")\"”%".contains(it);
    lead.strip_suffix(' ').unwrap_or(lead).ends_with(is_end)
}

/// Whether a dash after `lead` opens a line that has words in it, or that is beside another such line.
fn is_bullet(lead: &str, after: &str) -> bool {
    let above = lead.trim_end_matches([' ', '\t']);
    if !(above.is_empty() || above.ends_with('\n')) {
        return false;
    }
    let mut below = after.lines();
    let has_words = below.next().is_some_and(|rest| rest.contains(is_letter));
    let mut beside = above.lines().next_back().into_iter().chain(below.next());
    has_words || beside.any(|line| line.trim_start().starts_with(is_minus))
}
