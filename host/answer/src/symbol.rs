//! Where letter case is meaning: `mW` is not `MW`. The `enum-normalize` plugin links to this file.

/// The most letters that a symbol has.
const SYMBOL_LETTERS: usize = 4;

/// Units that take the prefixes milli and mega, or pico and peta.
const UNITS: [&str; 19] = [
    "a", "ah", "bar", "bit", "bq", "ev", "gal", "gy", "hz", "mol", "nm", "ohm", "pa", "rad", "sv",
    "va", "var", "wb", "wh",
];

/// Whether `given` may be another symbol than `known`, from which it differs only in letter case and
/// separators. `among_words` says that `known` is one of some names that are ordinary words.
pub fn may_differ(given: &str, known: &str, among_words: bool) -> bool {
    let words: Vec<_> = known
        .split(|letter: char| !letter.is_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    let has_number = known.starts_with(|letter: char| letter.is_ascii_digit());
    let is_measure = has_number || known.to_lowercase().ends_with("/s");
    let mut letters = given.chars().filter(|letter| letter.is_alphabetic());
    words.iter().any(|word| {
        let length = word.chars().count();
        let spelt: String = letters.by_ref().take(length).collect();
        if length > SYMBOL_LETTERS || spelt == *word {
            return false;
        }
        let cases = [Case::of(&spelt), Case::of(word)];
        let lower = word.to_lowercase();
        let is_word = has_vowel(&lower);
        let stands_alone = is_measure || words.len() == 1;
        cases.contains(&Case::Mixed)
            || match length {
                1 => is_measure || known == *word,
                // `Co` and `CO`.
                2 if !(cases.contains(&Case::Lower) || is_word && among_words) => true,
                2 => stands_alone && (!is_word || is_unit(&lower)),
                _ => stands_alone && is_unit(&lower),
            }
    })
}

/// Whether `name` can be spoken, as a symbol mostly cannot.
pub fn has_vowel(name: &str) -> bool {
    name.to_lowercase().contains(|letter: char| {
        "aeiouy".contains(letter)
            || letter.is_alphabetic() && !letter.is_ascii() && !"µμω".contains(letter)
    })
}

fn is_unit(lower: &str) -> bool {
    let bits = lower.strip_prefix(['k', 'm', 'g', 't', 'p']).unwrap_or(lower);
    matches!(lower, "cal" | "pa")
        || matches!(bits, "bps" | "ib")
        || lower.strip_prefix(['m', 'p']).is_some_and(|unit| UNITS.contains(&unit))
}

#[derive(PartialEq)]
enum Case {
    Lower,
    Upper,
    Title,
    /// As no ordinary word is written: `kWh`, `MPa`.
    Mixed,
}

impl Case {
    fn of(word: &str) -> Self {
        let has_later_capital = word.chars().skip(1).any(char::is_uppercase);
        match (word.starts_with(char::is_uppercase), has_later_capital) {
            (false, false) => Self::Lower,
            (true, false) => Self::Title,
            _ if word.contains(char::is_lowercase) => Self::Mixed,
            _ => Self::Upper,
        }
    }
}
