//! Where a string may begin and end: not inside a word, an amount, a code or an address.

use std::{net::Ipv4Addr, ops::Range};

use unicode_normalization::char::is_combining_mark;

use crate::{
    convention::Convention,
    dashes,
    money::{self, is_currency},
    numbers::{self, is_code_letter},
    sign::{Sign, has_cents_or_groups, is_bounded},
    text::{
        Runs, around, is_digit, is_group_space, is_in_hex_code, is_minus, is_raised, is_word,
        leads_in, word_after, word_before,
    },
    times,
    words::is_letter,
};

/// Chinese numerals, which make one number as digits do.
const NUMERALS: &str = "〇零一二两三四五六七八九十百千万萬亿億";
/// The words of one letter that Hebrew and Arabic join to the next word.
const PARTICLES: &str = "ובכלמשהوفبكل";

/// Whether what is at `place` is only a part of something.
pub fn is_part(text: &str, place: Range<usize>, ignores_sign: bool) -> bool {
    let (text, place) = around(text, place);
    let (before, part, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    let is_inside = |at: usize| is_in_word(&text[..at], &text[at..]);
    is_inside(place.start)
        || is_inside(place.end) && !is_attached(part, after)
        || is_in_broken_word(before, &text[place.start..])
        || dashes::after_break(part, after).is_some()
        || is_in_caseless_word(before, part, after)
        || is_in_address(before, part, after)
        || lacks_qualifier(before, part, after)
        || part.contains(is_digit)
            && (is_in_groups(before, part, after)
                || times::is_misleading(text, place.clone())
                || [place.start, place.end].iter().any(|at| is_in_amount(text, *at, ignores_sign)))
}

/// Whether `after` is tied to a value that is whole without it: "Berlin-based", "10.0.0.1:8080".
fn is_attached(part: &str, after: &str) -> bool {
    let is_participle =
        |word: &str| word.len() > 4 && word.ends_with("ed") && word.starts_with(char::is_lowercase);
    word_before(part).starts_with(char::is_uppercase)
        && after.strip_prefix('-').is_some_and(|it| is_participle(word_after(it)))
        || after.starts_with([':', '/']) && part.parse::<Ipv4Addr>().is_ok()
}

/// Whether `rest` is the "smoker" of a "non-" that ends the line before.
fn is_in_broken_word(before: &str, rest: &str) -> bool {
    let line =
        before.trim_end_matches(' ').strip_suffix('\n').map(|it| it.trim_end_matches([' ', '\r']));
    let start = line.and_then(|it| it.strip_suffix(dashes::HYPHENS));
    start.is_some_and(|it| it.ends_with(char::is_lowercase)) && dashes::ends_word(rest)
}

/// Hebrew, Arabic and the scripts of India have spaces between words, though no letter case.
fn is_in_caseless_word(before: &str, part: &str, after: &str) -> bool {
    let is_spaced = |it: char| matches!(it, '\u{590}'..='\u{DFF}') && is_letter(it);
    // From Bengali on, most of these scripts' languages attach their endings to a name.
    let stands_alone = |it: char| is_spaced(it) && it < '\u{980}';
    let prefix = word_before(before);
    let particles = prefix.strip_suffix("ال").unwrap_or(prefix).chars();
    let particles = Vec::from_iter(particles.filter(|it| !is_combining_mark(*it)));
    let is_particle = particles.len() <= 3 && particles.iter().all(|it| PARTICLES.contains(*it));
    before.ends_with(is_spaced) && part.starts_with(is_spaced) && !is_particle
        || part.ends_with(stands_alone) && after.starts_with(stands_alone)
}

fn is_in_word(before: &str, after: &str) -> bool {
    let (mut left, mut right) = (before.chars(), after.chars());
    let (Some(last), Some(next)) = (left.next_back(), right.next()) else { return false };
    // The unit in "500g" is a word of its own, but no part of the code "AB12CD" is.
    let is_unit = || {
        let lead = before.trim_end_matches(|it| is_digit(it) || it == '.');
        let is_in_code = lead.ends_with(is_word) && before[lead.len()..].starts_with(is_digit);
        is_digit(last) && !is_digit(next) && !is_in_code && !is_code_letter(after)
    };
    // The last digits of the card "XXXX-4242" are all that there is of it.
    let mask = before.strip_suffix('-').unwrap_or(before);
    if is_digit(next) && (mask.ends_with("XXX") || mask.ends_with("xxx")) {
        return false;
    }
    let is_label = |lead: &str| word_before(lead).contains(|it: char| !it.is_ascii_hexdigit());
    // Nor is the currency of "USD12.50" a part of its figure.
    let is_price = || {
        let figure = after.split(|it| !is_digit(it) && !".,".contains(it)).next().unwrap_or(after);
        is_digit(next)
            && has_cents_or_groups(figure.trim_end_matches(['.', ',']))
            && money::leading(before).is_some_and(|it| !leads_in(it.rest))
    };
    // Nor is the "v" of "v2.10" a part of the version.
    let is_version = || {
        let rest = after.trim_start_matches(is_digit).strip_prefix('.');
        last == 'v'
            && is_digit(next)
            && !leads_in(left.as_str())
            && rest.is_some_and(|it| it.starts_with(is_digit))
    };
    is_word(last) && is_word(next) && !is_version() && !is_unit() && !is_price()
        || joins(left.as_str(), last, after)
        || joins(before, next, right.as_str())
        || [last, next].iter().all(|it| NUMERALS.contains(*it))
        || is_combining_mark(next)
        || (last == ':' && is_word(next) && !is_label(left.as_str())
            || next == ':'
                && is_word(last)
                && !is_label(before)
                && right.as_str().starts_with(|it| is_word(it) || it == ':'))
            && is_in_hex_code(before, after)
        || is_suffix(before, next, right.as_str())
}

/// Whether `at` parts a number from its minus, its leading point, its scale or its other terms.
fn is_in_amount(text: &str, at: usize, ignores_sign: bool) -> bool {
    let (text, place) = around(text, at..at);
    let holds = |outer: &Range<usize>| outer.start < place.start && place.start < outer.end;
    numbers::numbers(&Runs::new(text), &[], &Convention::new(text)).iter().any(|number| {
        number.sign == Sign::Minus && !ignores_sign && holds(&number.place)
            || number.whole.as_ref().is_some_and(holds)
    })
}

/// A link, a path or a mail address that goes on.
fn is_in_address(before: &str, part: &str, after: &str) -> bool {
    let first = part.split(char::is_whitespace).next().unwrap_or(part);
    let last = part.rsplit(char::is_whitespace).next().unwrap_or(part);
    let is_tied =
        |marks: &[char]| before.strip_suffix(marks).is_some_and(|it| it.ends_with(is_word));
    let marks = ['/', '\\', '?', '#', '&', '=', '%', '~', '-', '_'];
    let rest = after.trim_start_matches(marks);
    let goes_on = rest.starts_with(is_word) && (rest.len() < after.len() || last.ends_with(marks));
    // A link may lose its scheme, and a path its "./".
    let is_start = before.ends_with("//")
        || before.strip_suffix("./").is_some_and(|it| !it.ends_with(['.', '/']));
    let has_root = before.ends_with(|it| is_word(it) || "~.}%".contains(it))
        && !before.ends_with("...")
        || before.ends_with(':') && first.starts_with('\\');
    first.contains('@') && is_tied(&['\'', '’', '.'])
        || first.contains(['/', '\\']) && before.ends_with(['/', '\\']) && !is_start
        || first.starts_with(['/', '\\']) && has_root
        || last.contains(['/', '\\']) && goes_on
        || last.contains("://")
            && after.strip_prefix(':').is_some_and(|port| port.starts_with(is_digit))
}

/// A code that is written in groups, and goes on: "DE89 3704 0044", "+49 30 1234", "SW1A 1AA".
fn is_in_groups(before: &str, part: &str, after: &str) -> bool {
    let is_tied = |inner: Vec<&str>, outer: Vec<&str>| {
        let (Some(own), Some(next)) = (inner.first(), outer.first()) else { return false };
        let is_dialled =
            |group: &str| group.starts_with('+') || group.starts_with('(') && group.ends_with(')');
        let is_postcode = |group: &str| matches!(group.as_bytes(), [b'0'..=b'9', b'A'..=b'Z', _]);
        let is_block =
            |groups: &[&str]| groups.len() > 1 && groups[..2].iter().all(|it| it.len() == 4);
        let has_figures =
            next.contains(is_digit) || is_block(&outer) && outer[1].contains(is_digit);
        has_figures
            && (inner.iter().filter(|it| it.contains(is_digit)).count() > 1
                || is_dialled(own)
                || own.starts_with('0') && matches!(own.len(), 3 | 4)
                || is_dialled(next) && own.contains('-')
                || own.len() == 4 && is_block(&outer)
                || [own, next].iter().any(|it| is_postcode(it))
                    && [own, next]
                        .iter()
                        .all(|it| it.contains(is_digit) && it.contains(char::is_uppercase)))
    };
    let ahead = after.strip_prefix(is_group_space).unwrap_or_default();
    let behind = before.strip_suffix(is_group_space).unwrap_or_default();
    // The code ends at a line's end and at punctuation, but "12.50" and "10:30" are no groups.
    let ahead = ahead.split(is_group_space).map(|word| {
        let (group, rest) = word
            .split_at(word.find(|it| !is_word(it) && !"-()".contains(it)).unwrap_or(word.len()));
        let is_figure = rest.starts_with(['.', ',', ':', '/']) && rest[1..].starts_with(is_digit);
        (if is_figure || rest.starts_with('%') { "" } else { group }, rest.is_empty())
    });
    let behind = behind.rsplit(is_group_space).map(|word| {
        let rest = word.trim_end_matches(|it| is_word(it) || "+-()".contains(it));
        let is_figure =
            rest.strip_suffix(['.', ',', ':', '/']).is_some_and(|it| it.ends_with(is_digit));
        (if is_figure { "" } else { &word[rest.len()..] }, rest.is_empty())
    });
    is_tied(groups(part.rsplit(is_group_space).map(|it| (it, true))), groups(ahead))
        || is_tied(groups(part.split(is_group_space).map(|it| (it, true))), groups(behind))
}

/// The first of `words` that may be groups of a code. Each comes with whether a group may follow it.
fn groups<'a>(words: impl Iterator<Item = (&'a str, bool)>) -> Vec<&'a str> {
    let is_group = |word: &str| {
        let is_numeric = word.chars().all(|it| is_digit(it) || "+-()".contains(it));
        let is_short = word.len() <= 4 && word.chars().all(|it| is_digit(it) || it.is_uppercase());
        word.contains(is_digit) && (is_numeric && word.matches('-').count() < 2 || is_short)
            || is_short && word.len() == 4
    };
    let mut is_open = true;
    let goes_on = |(word, may_go_on): &(&str, bool)| {
        std::mem::replace(&mut is_open, *may_go_on) && is_group(word)
    };
    words.take(4).take_while(goes_on).map(|(word, _)| word).collect()
}

/// An amount without the bound of "<5 mg", the "CA" of "CA$50" or the rest of the unit "mg/kg".
fn lacks_qualifier(before: &str, part: &str, after: &str) -> bool {
    let figure = part.trim_end_matches(char::is_alphabetic);
    let lead = if figure.is_empty() { before } else { figure };
    let unit = &part[figure.len()..];
    // Capitals are a unit in "10 IU/L", but not in "10 USD/h" or "2 ADULTS/ROOM".
    let is_ratio =
        after.strip_prefix('/').is_some_and(|it| (1..=2).contains(&word_after(it).len()));
    let has_unit = (unit.contains(char::is_lowercase)
        || is_ratio && !unit.is_empty() && money::trailing(unit).is_none())
        && lead.trim_end().ends_with(is_digit);
    let ends_in_unit = part
        .trim_end_matches(|it| is_digit(it) || is_raised(it) || is_minus(it))
        .ends_with(char::is_alphabetic);
    (is_bounded(before, after) || before.trim_end().ends_with('±'))
        && part.starts_with(|it| is_digit(it) || is_currency(it))
        || part.starts_with(is_currency) && before.ends_with(char::is_uppercase)
        || has_unit
            && after.trim_start_matches(' ').strip_prefix('/').is_some_and(|it| {
                word_after(it).starts_with(|it: char| it.is_lowercase() || !after.starts_with(' '))
            })
        || (part.contains(is_digit) || has_unit) && ends_in_unit && begins_factor(after)
}

/// Whether `after` multiplies a unit by another: "·m", " kg⁻¹", " kg-1", " m²".
fn begins_factor(after: &str) -> bool {
    let factor = after.trim_start_matches(|it| is_group_space(it) || "·*×.".contains(it));
    let (mark, unit) = (&after[..after.len() - factor.len()], word_after(factor));
    let (power, letters) = (&factor[unit.len()..], unit.chars().count());
    let is_inverse = power.strip_prefix(is_minus).is_some_and(|it| {
        let is_small = |rest: &str| !rest.starts_with(|it| is_word(it) || it == '-');
        it.starts_with(is_raised)
            || it.strip_prefix(['1', '2', '3']).is_some_and(is_small)
                && (matches!(unit, "K" | "L") || unit.starts_with(char::is_lowercase))
    });
    !mark.is_empty()
        && !mark.starts_with(". ")
        && (1..=4).contains(&letters)
        && (is_inverse
            || mark == "·" && letters <= 3
            || letters <= 2 && power.starts_with(is_raised))
}

/// Whether `mark` ends the number or symbol `before` it: "12.50-", "A-", "A*", "C++", "10²".
fn is_suffix(before: &str, mark: char, after: &str) -> bool {
    // After a longer word, a hyphen is a dash and a raised digit is a footnote.
    let is_short = || before.chars().rev().take(3).take_while(|it| it.is_alphabetic()).count() < 3;
    let follows_word = || before.ends_with(is_word);
    match mark {
        '+' => before.ends_with(|left| is_word(left) || left == '+'),
        '#' | '♯' | '♭' | '♮' | '′' => {
            follows_word() && (is_short() || !after.starts_with(is_digit))
        }
        // After a word or an amount it is a footnote, and in "**A**" it is emphasis.
        '*' | '∗' | '★' => {
            let is_symbol = before.ends_with(char::is_uppercase) && is_short();
            follows_word() && (is_symbol || after.starts_with(is_digit)) && !is_emphasized(before)
        }
        '^' => follows_word() && is_short() && after.starts_with(|it| is_word(it) || it == '{'),
        '−' if after.starts_with(is_raised) => follows_word(),
        '–' => before.ends_with(char::is_uppercase) && !after.starts_with(char::is_alphanumeric),
        '-' | '−' => {
            follows_word()
                && (is_short() || before.ends_with(char::is_uppercase))
                && !after.starts_with(|right: char| right.is_alphabetic() || right == '-')
        }
        _ => is_raised(mark) && (before.ends_with(is_raised) || follows_word() && is_short()),
    }
}

/// Whether the last star on the line opens a phrase.
fn is_emphasized(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or(before);
    line.rsplit_once('*').is_some_and(|(lead, phrase)| {
        !phrase.starts_with(' ')
            && lead.trim_end_matches('*').chars().next_back().is_none_or(|it| " (|>".contains(it))
    })
}

/// Whether `mark` ties what is `before` it to what is `after` it, as in "12,500.00" or "INV-2026".
fn joins(before: &str, mark: char, after: &str) -> bool {
    let (Some(left), Some(right)) = (before.chars().next_back(), after.chars().next()) else {
        return false;
    };
    let in_number = is_digit(left) && is_digit(right);
    is_word(left)
        && is_word(right)
        && match mark {
            '-' => !is_pause(before, after),
            '‐' | '_' | '@' | '+' | '&' => true,
            '.' if is_footnote(before, after) || is_list_number(before, after) => false,
            // "No.0012" holds "0012".
            '.' if is_digit(right) && left.is_lowercase() => {
                !word_before(before).starts_with(char::is_uppercase)
            }
            // Before a capital, it may end a sentence whose space was lost.
            '.' => !right.is_uppercase() || left.is_uppercase(),
            // "$12/hour" holds "$12".
            '/' => is_digit(left) && !right.is_lowercase() || is_digit(right),
            ',' | ':' | '٫' | '٬' | '·' => in_number,
            // "O'Brien" and "can't" are one word each, and "Ann's" holds "Ann".
            '\'' | '’' | '‘' | 'ʼ' | '`' => {
                let is_denial =
                    matches!(left, 'n' | 'N') && word_after(after).eq_ignore_ascii_case("t");
                in_number
                    || is_denial
                    || left.is_uppercase() && right.is_uppercase() && !is_possessive(after)
            }
            _ if is_group_space(mark) => {
                in_number
                    && digits(before.chars().rev()) <= 3
                    && !before.trim_end_matches(is_digit).ends_with(is_word)
                    && digits(after.chars()) == 3
            }
            _ => false,
        }
}

/// Whether a hyphen stands for a dash, since no compound ends as "Treasury-the" or "pain-16%" does.
fn is_pause(before: &str, after: &str) -> bool {
    let word = word_before(before);
    let is_share = after.trim_start_matches(|it| is_digit(it) || it == '.').starts_with('%');
    (is_share || ["and ", "but ", "that ", "the ", "which "].iter().any(|it| after.starts_with(it)))
        && word.len() > 3
        && !before[..before.len() - word.len()].ends_with('-')
}

/// Whether a dot ends a sentence, before the number of a footnote: "in cells.8 Next".
fn is_footnote(before: &str, after: &str) -> bool {
    let word = word_before(before);
    let rest = after.trim_start_matches(|it| is_digit(it) || ",-–".contains(it));
    let next = rest.trim_start();
    word.len() > 3
        && word.ends_with(char::is_lowercase)
        && before[..before.len() - word.len()].ends_with([' ', '-'])
        && matches!(digits(after.chars()), 1 | 2)
        && !after.starts_with('0')
        && next.len() < rest.len()
        && next.starts_with(char::is_uppercase)
}

/// Whether a dot follows the number of a list's item, at the start of a line or a cell: "5.apples".
fn is_list_number(before: &str, after: &str) -> bool {
    let (lead, word) = (before.trim_end_matches(is_digit), word_after(after));
    matches!(before.len() - lead.len(), 1 | 2)
        && lead.trim_end_matches(' ').chars().next_back().is_none_or(|it| "\n\t|".contains(it))
        && word.len() > 4
        && !after[word.len()..].strip_prefix(['.', '@']).is_some_and(|it| it.starts_with(is_word))
}

fn is_possessive(after: &str) -> bool {
    after.strip_prefix('S').is_some_and(|rest| !rest.starts_with(is_word))
}

/// How many digits `characters` begins with, counted up to four.
fn digits(characters: impl Iterator<Item = char>) -> usize {
    characters.take(4).take_while(|character| is_digit(*character)).count()
}
