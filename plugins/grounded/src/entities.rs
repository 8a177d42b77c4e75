//! HTML's character references.

use std::borrow::Cow;

/// The most bytes between "&" and ";".
const LONGEST: usize = 8;

/// Those that bear on what a number or a name is.
#[rustfmt::skip]
const NAMES: [(&str, char); 21] = [
    ("apos", '\''), ("cent", '¢'), ("euro", '€'), ("ge", '≥'), ("geq", '≥'),
    ("ges", '≥'), ("gt", '>'), ("le", '≤'), ("leq", '≤'), ("les", '≤'), ("lt", '<'),
    ("mdash", '—'), ("middot", '·'), ("minus", '−'), ("nbsp", '\u{A0}'), ("ndash", '–'),
    ("pound", '£'), ("rsquo", '’'), ("thinsp", '\u{2009}'), ("times", '×'), ("yen", '¥'),
];

pub fn decoded(text: &str) -> Cow<'_, str> {
    let Some((head, rest)) = text.split_once('&') else { return text.into() };
    let mut all = String::from(head);
    for piece in rest.split('&') {
        // A text that was escaped twice has "&amp;lt;".
        let piece = piece.trim_start_matches("amp;");
        let (character, rest) = reference(piece).unwrap_or(('&', piece));
        all.push(character);
        all.push_str(rest);
    }
    all.into()
}

/// The character that follows an "&", and the text after its ";".
fn reference(piece: &str) -> Option<(char, &str)> {
    let end = piece.bytes().take(LONGEST + 1).position(|byte| byte == b';')?;
    let character = match piece[..end].strip_prefix('#') {
        Some(code) => {
            let (digits, radix) = code.strip_prefix(['x', 'X']).map_or((code, 10), |it| (it, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)?
        }
        None => NAMES.iter().find(|(name, _)| *name == &piece[..end])?.1,
    };
    Some((character, &piece[end + 1..]))
}
