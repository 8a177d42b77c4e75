//! Where letter case or a separator is meaning: `mW` is not `MW`, and `m s` is not `ms`.
//! The `enum-normalize` and `grounded` plugins link to this file.

/// The most letters that a symbol has.
const SYMBOL_LETTERS: usize = 4;

/// The most letters that a unit has with its prefix, as `mbyte` and `mfarad` do.
const UNIT_LETTERS: usize = 6;

/// Units that look like ordinary words or codes after the prefix of milli, mega, pico or peta.
const UNITS: [&str; 17] = [
    "a", "ah", "amp", "bq", "eq", "ev", "hz", "nm", "ohm", "pa", "rad", "sv", "wb", "wh", "бит",
    "вт", "ом",
];

/// The chemical elements of one letter. Two of them make a formula, such as `CO`.
const ELEMENTS: &str = "bcfhiknopsuvwy";

/// Whether `given` may mean something else than `known`, from which it differs only in letter case
/// and separators.
pub fn may_differ(given: &str, known: &str) -> bool {
    let words = words(given, known);
    let is_measure = known.starts_with(|first: char| first.is_ascii_digit())
        || known.to_lowercase().ends_with("/s");
    // An ordinary word that changes its case shows that the whole name is in another style.
    let is_restyled = !is_measure && words.iter().any(|word| word.changes() && word.is_ordinary());
    let is_one_case =
        [given, known].iter().all(|name| matches!(Case::of(name), Case::Lower | Case::Upper));
    let is_partly_kept = !is_restyled && words.iter().any(|word| !word.changes());
    let is_ratio = known.contains('/');
    // A sign before it, as in `%Y` or `-R`, makes no word of a letter.
    let is_alone =
        |word: &Word| known.trim_start_matches(|it: char| it.is_ascii_punctuation()) == word.known;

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
            1 => is_measure || is_partly_kept || is_alone(word) || lower == "m" && !is_restyled,
            // Bits are not bytes in any style.
            2 if matches!(lower.as_bytes(), [b'k' | b'm' | b'g' | b't' | b'p', b'b'])
                && !cases.contains(&Case::Lower) =>
            {
                true
            }
            // A unit follows what it measures, and there a capital is style only if all are.
            _ if word.is_symbol() => !(is_restyled && (index == 0 || is_one_case)),
            _ => word.has_telling_capital() && !is_restyled,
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
            // `Mcd` and `Mpx`, but not the code `mxn` for `MXN`.
            3 | 4 if !has_vowel(&lower) && lower.starts_with('m') => {
                self.cases().contains(&Case::Title) || is_unit(&lower)
            }
            _ => is_unit(&lower),
        }
    }

    /// Whether a short word's one capital may set it apart from the same letters in capitals, as
    /// `Co` is not `CO` and `Baa` is not `BAA`.
    fn has_telling_capital(&self) -> bool {
        let letters = Vec::from_iter(self.known.to_lowercase().chars());
        let title = self.cases().iter().position(|case| *case == Case::Title);
        let Some(title) = title.filter(|_| self.cases().contains(&Case::Upper)) else {
            return false;
        };
        // The capital in `userId` is there only to begin a word.
        let is_hump = !self.is_apart[title];
        match letters[..] {
            [_, _] => !is_hump || letters.iter().all(|letter| ELEMENTS.contains(*letter)),
            // `Low` and `Yes` have the shape of a word, and any word may be given in capitals.
            [_, middle, last] => {
                title == 0 && !is_hump && (!is_vowel(middle) || "aeiou".contains(last))
            }
            _ => false,
        }
    }

    fn is_ordinary(&self) -> bool {
        self.length() > 2 && !self.is_symbol() && !self.has_telling_capital()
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
    lower.contains(is_vowel)
}

fn is_vowel(letter: char) -> bool {
    "aeiouy".contains(letter) || !letter.is_ascii() && !"µμω".contains(letter)
}

/// Whether it is `m` or `p` before a word, where no word would begin so: `mmol`, `mtorr`, `pbyte`.
fn has_prefix(lower: &str) -> bool {
    let unit = lower.strip_prefix('m').or_else(|| {
        lower.strip_prefix('p').filter(|rest| !rest.starts_with(['f', 'h', 'l', 'r', 's']))
    });
    lower.len() <= UNIT_LETTERS
        && unit.is_some_and(|unit| !unit.starts_with(is_vowel) && has_vowel(unit))
}

fn is_unit(lower: &str) -> bool {
    let bits = lower.strip_prefix(['k', 'm', 'g', 't', 'p']).unwrap_or(lower);
    has_prefix(lower)
        || matches!(lower, "cal" | "pa")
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
