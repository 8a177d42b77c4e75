//! Short strings that nearly every text has by chance: a code such as "IN", or a dash for "none".

use std::ops::Range;

use crate::text::{is_minus, word_after, word_before};

/// Common words that are also the codes of countries, states, currencies or grades. Other codes,
/// such as "usd" and "tx", are often typed in lower case.
const WORDS: &str = "a ad al all am an and are as at au be by can co cop da de del do du e el en \
    er es est et go hi i id if il im in is it la ma me mi my ne ni no o of oh ok on or pa pen per \
    se si so the to top try un us va we y";

/// Whether the text at `place` is a word or a mark of its sentence, and not the value `string`.
pub fn is_chance(string: &str, text: &str, place: Range<usize>) -> bool {
    let (before, found, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    if found.chars().all(|it| is_minus(it) || "—.?_/".contains(it)) {
        let is_border = |it: char| "\t\r\n|\",;<>".contains(it);
        let (lead, rest) = (before.trim_end_matches(' '), after.trim_start_matches(' '));
        let begins = lead.is_empty() || lead.len() < before.len() || lead.ends_with(is_border);
        let ends = rest.is_empty() || after.starts_with("  ") || rest.starts_with(is_border);
        return !(begins && ends);
    }
    if string.len() > 3 || string == found || !string.bytes().all(|it| it.is_ascii_uppercase()) {
        return false;
    }
    let is_ending =
        before.strip_suffix(['\'', '’', '/']).is_some_and(|it| it.ends_with(char::is_alphabetic));
    let is_in_sentence = !word_before(before).is_empty()
        || !word_after(after).is_empty()
        || after.starts_with(['\'', '’']) && !before.ends_with(['\'', '‘']);
    string.len() == 1 && is_ending
        || is_in_sentence
            && word_before(before) != "the"
            && WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(found))
}
