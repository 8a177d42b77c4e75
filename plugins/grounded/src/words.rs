//! The form in which words are looked up in the locale tables. `build.rs` files them in it.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

pub fn is_letter(character: char) -> bool {
    character.is_alphabetic() || !character.is_ascii() && is_combining_mark(character)
}

/// Each run of letters, in lower case and without accents, which capitals and typists leave out.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = String> {
    let is_accent = |mark: &char| ('\u{300}'..='\u{36F}').contains(mark);
    let fold = move |word: &str| {
        if word.is_ascii() {
            return word.to_ascii_lowercase();
        }
        let bare = word.nfkd().filter(|mark| !is_accent(mark));
        bare.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
    };
    text.split(|character| !is_letter(character)).filter(|word| !word.is_empty()).map(fold)
}
