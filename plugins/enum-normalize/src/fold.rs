//! What is left of a spelling without letter case, character width, outer spaces and separators.

/// Two spellings of one member fold alike.
pub fn fold(text: &str) -> String {
    let characters = usual_width(text.trim());
    let mut folded = String::with_capacity(text.len());
    let mut runs = characters.chunk_by(|a, b| may_separate(*a) == may_separate(*b)).peekable();
    let mut after_letter = false;
    while let Some(run) = runs.next() {
        let before_letter = runs.peek().is_some_and(|next| next[0].is_alphabetic());
        if !(after_letter && before_letter && separates(run)) {
            let lower = run.iter().flat_map(|character| character.to_lowercase());
            folded.extend(lower.map(|character| if character == 'ς' { 'σ' } else { character }));
        }
        after_letter = run[run.len() - 1].is_alphabetic();
    }
    folded
}

fn is_hyphen(character: char) -> bool {
    matches!(character, '-' | '\u{2010}' | '\u{2011}')
}

fn may_separate(character: char) -> bool {
    character.is_whitespace() || character == '_' || is_hyphen(character)
}

/// A hyphen that leans on one word may be a sign, as in the rating "A- stable".
fn separates(run: &[char]) -> bool {
    match *run {
        [only] => may_separate(only),
        [' ', hyphen, ' '] if is_hyphen(hyphen) => true,
        _ => run.iter().all(|&character| may_separate(character) && !is_hyphen(character)),
    }
}

/// What U+FF61 to U+FF9D are the half-width forms of.
const KANA: &str = "。「」、・ヲァィゥェォャュョッーアイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワン";
/// What U+FFE0 to U+FFE6 are the full-width forms of.
const SIGNS: &str = "¢£¬¯¦¥₩";

/// Width alone: full compatibility folding would also turn "m²" into "m2".
pub fn usual_width(text: &str) -> Vec<char> {
    let mut characters: Vec<char> = Vec::with_capacity(text.len());
    for character in text.chars() {
        let code = character as usize;
        if let Some(last) = characters.last_mut()
            && let Some(voiced) = voiced(*last, character)
        {
            *last = voiced;
            continue;
        }
        let usual = match code {
            0x3000 => Some(' '),
            0xFF01..=0xFF5E => char::from_u32(character as u32 - 0xFEE0),
            0xFF61..=0xFF9D => KANA.chars().nth(code - 0xFF61),
            0xFFE0..=0xFFE6 => SIGNS.chars().nth(code - 0xFFE0),
            _ => None,
        };
        characters.push(usual.unwrap_or(character));
    }
    characters
}

/// Half-width kana carry their voicing mark as a second character.
fn voiced(kana: char, mark: char) -> Option<char> {
    let among = |row: &str| row.chars().any(|other| other == kana);
    match mark {
        'ﾞ' if kana == 'ウ' => Some('ヴ'),
        'ﾞ' if among("カキクケコサシスセソタチツテトハヒフヘホ") => {
            char::from_u32(kana as u32 + 1)
        }
        'ﾟ' if among("ハヒフヘホ") => char::from_u32(kana as u32 + 2),
        _ => None,
    }
}
