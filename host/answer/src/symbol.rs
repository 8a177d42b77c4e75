//! Where letter case or a separator is meaning: `mW` is not `MW`, and `m s` is not `ms`.
//! The `enum-normalize` and `grounded` plugins link to this file.

/// The most letters that a symbol has.
const SYMBOL_LETTERS: usize = 4;

/// Units that take the prefixes milli and mega, or pico and peta.
const UNITS: [&str; 26] = [
    "a", "ah", "bar", "bit", "bq", "byte", "eq", "ev", "gal", "gy", "hz", "mol", "nm", "ohm", "pa",
    "rad", "sv", "va", "var", "volt", "watt", "wb", "wh", "бит", "вт", "ом",
];

/// Whether `given` may mean something else than `known`, from which it differs only in letter case
/// and separators. In a key, `Id` and `ID` are two habits of writing one word.
pub fn may_differ(given: &str, known: &str, is_key: bool) -> bool {
    let words = words(given, known);
    let is_measure = known.starts_with(|first: char| first.is_ascii_digit())
        || known.to_lowercase().ends_with("/s");
    // An ordinary word that changes its case shows that the whole name is in another style.
    let is_restyled = !is_measure && words.iter().any(|word| word.changes() && word.is_ordinary());
    let is_one_case =
        [given, known].iter().all(|name| matches!(Case::of(name), Case::Lower | Case::Upper));
    let is_partly_kept = !is_restyled && words.iter().any(|word| !word.changes());
    let is_ratio = known.contains('/');

    let changes_symbol = |(index, word): (usize, &Word)| {
        let (lower, cases) = (word.known.to_lowercase(), word.cases());
        if !word.changes() || word.length() > SYMBOL_LETTERS && !is_unit(&lower) {
            return false;
        }
        // `kWh`, and `MM` in a date's format.
        if cases.contains(&Case::Mixed) || word.repeats_a_letter() || is_ratio && is_partly_kept {
            return true;
        }
        if word.is_camel_cased() && !is_measure {
            return false;
        }
        match word.length() {
            // `E-mail` starts with a capital as a sentence does.
            1 if index == 0 && lower != "m" && words.get(1).is_some_and(Word::is_ordinary) => {
                is_measure
            }
            1 => {
                is_measure || is_partly_kept || known == word.known || lower == "m" && !is_restyled
            }
            // A unit follows what it measures, and there a capital is style only if all are.
            _ if word.is_symbol() => !(is_restyled && (index == 0 || is_one_case)),
            // `Co` and `CO`.
            2 => !(cases.contains(&Case::Lower) || is_key || is_restyled),
            _ => false,
        }
    };
    !signs(given).eq(signs(known))
        || words.windows(2).any(|pair| joins_symbols(&pair[0], &pair[1]))
        || words.iter().enumerate().any(changes_symbol)
}

/// For each digit, whether a hyphen, which may be a minus, is among the marks before it.
fn signs(name: &str) -> impl Iterator<Item = bool> {
    let parts = name.split_inclusive(char::is_alphanumeric);
    parts.filter(|part| part.ends_with(char::is_numeric)).map(|part| part.contains('-'))
}

/// Whether only one spelling has two words here, which may be a product of units, as `m N` is.
fn joins_symbols(left: &Word, right: &Word) -> bool {
    right.is_apart[0] != right.is_apart[1]
        && left.length().max(right.length()) < SYMBOL_LETTERS
        && (left.is_symbol() || right.is_symbol())
        && !(right.is_camel_cased() && left.length() + right.length() > 2)
}

/// The same letters in both spellings.
struct Word {
    given: String,
    known: String,
    /// For each spelling, whether it starts here or has something other than a letter before this.
    is_apart: [bool; 2],
}

/// Splits both spellings wherever either of them begins a word.
fn words(given: &str, known: &str) -> Vec<Word> {
    let spellings = [letters(given), letters(known)];
    let (mut words, mut length) = (Vec::<Word>::new(), 0);
    for (at, (given, known)) in spellings[0].iter().zip(&spellings[1]).enumerate() {
        // The capitals in `mW` and `GiB` begin no word. Those in `sizeMb` and `MWPeak` do.
        let has_hump = |letters: &Vec<(char, bool)>| {
            let is_small =
                |at: usize| letters.get(at).is_some_and(|it| it.0.is_lowercase() && !it.1);
            letters[at].0.is_uppercase()
                && (length > 2 && is_small(at - 1)
                    || length > 1 && is_small(at + 1) && is_small(at + 2))
        };
        if given.1 || known.1 || spellings.iter().any(has_hump) {
            words.push(Word {
                given: String::new(),
                known: String::new(),
                is_apart: [given.1, known.1],
            });
            length = 0;
        }
        if let Some(word) = words.last_mut() {
            word.given.push(given.0);
            word.known.push(known.0);
            length += 1;
        }
    }
    words
}

/// Each letter, and whether it is the first of a run of letters.
fn letters(name: &str) -> Vec<(char, bool)> {
    let runs = name.split(|letter: char| !letter.is_alphabetic());
    runs.flat_map(|run| run.char_indices().map(|(at, letter)| (letter, at == 0))).collect()
}

impl Word {
    fn length(&self) -> usize {
        self.known.chars().count()
    }

    fn changes(&self) -> bool {
        self.given != self.known
    }

    fn cases(&self) -> [Case; 2] {
        [Case::of(&self.given), Case::of(&self.known)]
    }

    fn repeats_a_letter(&self) -> bool {
        let lower = self.known.to_lowercase();
        self.length() > 1 && lower.chars().all(|letter| lower.starts_with(letter))
    }

    fn is_symbol(&self) -> bool {
        let lower = self.known.to_lowercase();
        match self.length() {
            1 => lower.starts_with(char::is_lowercase),
            2 if !has_vowel(&lower) => true,
            _ => is_unit(&lower),
        }
    }

    fn is_ordinary(&self) -> bool {
        self.length() > 2 && !self.is_symbol()
    }

    /// Whether one spelling has a capital only in place of the other's separator: `Ms` for `_ms`.
    fn is_camel_cased(&self) -> bool {
        matches!(
            (self.is_apart, self.cases()),
            ([false, true], [Case::Title, Case::Lower])
                | ([true, false], [Case::Lower, Case::Title])
        )
    }
}

/// Whether a word can be spoken, as a symbol mostly cannot.
fn has_vowel(lower: &str) -> bool {
    lower.contains(|letter: char| {
        "aeiouy".contains(letter) || !letter.is_ascii() && !"µμω".contains(letter)
    })
}

fn is_unit(lower: &str) -> bool {
    let bits = lower.strip_prefix(['k', 'm', 'g', 't', 'p']).unwrap_or(lower);
    matches!(lower, "cal" | "pa")
        || matches!(bits, "bps" | "ib")
        || lower.strip_prefix(['m', 'p', 'м']).is_some_and(|unit| UNITS.contains(&unit))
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
