//! The order of a date's fields, where the text spells it out: "DD/MM/YYYY".

#[derive(PartialEq)]
pub struct Order {
    pub mark: String,
    /// The positions of the year, the month and the day.
    pub fields: [usize; 3],
    pub year_digits: usize,
}

/// The orders that `text` states, each once.
pub fn stated(text: &str) -> Vec<Order> {
    let is_inner = |it: char| it.is_ascii_alphabetic() || "/.-".contains(it);
    let (mut orders, mut rest) = (Vec::<Order>::new(), text);
    while let Some(at) = rest.as_bytes().windows(2).position(|it| it.eq_ignore_ascii_case(b"mm")) {
        let start = rest[..at].trim_end_matches(is_inner).len();
        let end = rest.len() - rest[at..].trim_start_matches(is_inner).len();
        let found = order(rest[start..end].trim_matches(['.', '-']));
        orders.extend(found.filter(|it| !orders.contains(it)));
        rest = &rest[end..];
    }
    orders
}

/// Each language has its own letters for the day and the year.
fn order(word: &str) -> Option<Order> {
    let word = word.to_ascii_lowercase();
    let mark = word.matches(['/', '.', '-']).next()?;
    let parts: [&str; 3] = Vec::from_iter(word.split(mark)).try_into().ok()?;
    let position = |names: &[&str]| parts.iter().position(|it| names.contains(it));
    let year = position(&["yyyy", "yy", "aaaa", "aa", "jjjj"])?;
    let fields = [year, position(&["mm"])?, position(&["dd", "tt", "jj", "gg"])?];
    Some(Order { mark: mark.into(), fields, year_digits: parts[year].len() })
}
