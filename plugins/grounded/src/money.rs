//! The currency that stands beside a figure.

use crate::{
    locale,
    text::{is_digit, is_east_asian, is_group_space, is_word, word_after, word_before},
    words::words,
};

/// The names of currencies' hundredths, in the form of `words.rs`. CLDR does not have them.
#[rustfmt::skip]
const CENTS: &[&str] = &[
    "cent", "centavo", "centavos", "centesimi", "centime", "centimes", "centimos", "cents", "ct",
    "cts", "groszy", "kopecks", "kurus", "ore", "p", "paisa", "paise", "pence", "rappen", "sen",
    "коп", "копеек", "копеика", "копеики", "копіиок", "стотинки", "центов",
];

pub struct Currency<'a> {
    pub decimals: u8,
    /// Whether it is a word such as "euros", and no sign or code.
    pub is_spelled: bool,
    /// The text beyond it.
    pub rest: &'a str,
}

pub fn is_currency(character: char) -> bool {
    matches!(character, '$' | '¢'..='¥' | '֏' | '؋' | '৳' | '฿' | '៛' | '\u{20A0}'..='\u{20CF}')
}

/// The sign or code that `before` ends with: "$", "CA$", "EUR ", "Rs. ".
pub fn leading(before: &str) -> Option<Currency<'_>> {
    let near = before.strip_suffix(is_group_space).unwrap_or(before);
    let (decimals, rest) = match near.strip_suffix(is_currency) {
        Some(lead) => (2, without_country(lead)),
        None => {
            let near = near.strip_suffix('.').unwrap_or(near);
            let word = word_before(near);
            // The signs of the sol and the balboa.
            if let Some(rest) = ["S/", "B/"].iter().find_map(|sign| near.strip_suffix(sign)) {
                let is_free = !rest.ends_with(|it| is_word(it) || it == '/');
                return is_free.then_some(Currency { decimals: 2, is_spelled: false, rest });
            }
            // No space parts Chinese from the code in "合计USD".
            let code =
                word.rsplit(is_east_asian).next().filter(|it| !it.is_empty()).unwrap_or(word);
            (locale::currency_code(code)?, near.strip_suffix(code)?)
        }
    };
    // In "5 € 1,250 kg", the sign is the first number's.
    let is_taken =
        near.len() < before.len() && rest.trim_end_matches(is_group_space).ends_with(is_digit);
    (!is_taken).then_some(Currency { decimals, is_spelled: false, rest })
}

/// Without the letters that say whose dollar it is: "CA$", "Mex$", "US $", "C $".
fn without_country(lead: &str) -> &str {
    let word = word_before(lead);
    let is_country = matches!(word, "A" | "C" | "S" | "MX" | "Mex" | "NT")
        || word.len() == 2 && locale::currency_code(&format!("{word}D")).is_some();
    let named = lead.trim_end_matches(is_group_space).strip_suffix(word).filter(|_| is_country);
    named.unwrap_or_else(|| lead.trim_end_matches(|it: char| it.is_ascii_uppercase()))
}

/// The sign, code or name that `after` begins with: " €", " EUR", " рублей".
pub fn trailing(after: &str) -> Option<Currency<'_>> {
    let near = after.strip_prefix(is_group_space).unwrap_or(after);
    if let Some(rest) = near.strip_prefix(is_currency) {
        return (!rest.starts_with(is_digit)).then_some(Currency {
            decimals: 2,
            is_spelled: false,
            rest,
        });
    }
    let word = word_after(after);
    let code = locale::currency_code(word);
    let decimals = code.or_else(|| locale::currency_name(&words(word).next()?))?;
    Some(Currency { decimals, is_spelled: code.is_none(), rest: &near[word.len()..] })
}

/// The decimal digits of the currency on either side of a figure. No sign's currency has three.
pub fn decimals(before: &str, after: &str) -> Option<u8> {
    leading(before).or_else(|| trailing(after)).map(|currency| currency.decimals)
}

/// Whether `word` names the hundredths of the currency that stands before it.
pub fn is_cents(currency: &str, word: &str) -> bool {
    // Elsewhere, "gr" is a gram.
    words(word).any(|it| CENTS.contains(&&*it) || it == "gr" && currency.contains("zł"))
}
