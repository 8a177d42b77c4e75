//! The words that add a fraction to the figure before them. CLDR does not have them.

use crate::text::{is_cased, is_group_space};

/// Each fraction's numerator and denominator, and its wordings.
#[rustfmt::skip]
const WORDINGS: [(u32, u32, &[&str]); 5] = [
    (1, 2, &[
        "and a half", "-and-a-half", "and one half", "einhalb", "und ein halb", "und ein halbes",
        "und eine halbe", "en een half", "en een halve", "et demi", "et demie", "y medio",
        "y media", "e mezzo", "e mezza", "e meio", "e meia", "i mig", "i mitja", "și jumătate",
        "och en halv", "och ett halvt", "og en halv", "og et halvt", "ja puoli", "és fél", "i pół",
        "i pol", "a půl", "a pol", "с половиной", "з половиною", "и половина", "και μισό",
        "και μισή", "buçuk", "setengah", "rưỡi", "ونصف", "و نیم", "וחצי", "ครึ่ง", "半", "반",
    ]),
    (1, 4, &[
        "and a quarter", "and one quarter", "einviertel", "et quart", "un quart", "y cuarto",
        "e un quarto", "с четвертью", "وربع",
    ]),
    (3, 4, &[
        "and three quarters", "and three-quarters", "dreiviertel", "trois quarts",
        "y tres cuartos", "e tre quarti",
    ]),
    (1, 3, &["and a third", "and one third"]),
    (2, 3, &["and two thirds", "and two-thirds"]),
];

/// The numerator and the denominator that `after` begins with, and what follows them.
pub fn spelled(after: &str) -> Option<(u32, u32, &str)> {
    let after = after.strip_prefix(is_group_space).unwrap_or(after);
    let past = |wording: &str| {
        let (head, rest) = after.split_at_checked(wording.len())?;
        (head.eq_ignore_ascii_case(wording) && !rest.starts_with(is_cased)).then_some(rest)
    };
    WORDINGS
        .iter()
        .find_map(|(above, below, all)| Some((*above, *below, all.iter().find_map(|it| past(it))?)))
}
