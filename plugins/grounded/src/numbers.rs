//! The numbers of a text, each with every value that it can be read as.

use std::{cell::LazyCell, ops::Range};

use unicode_normalization::UnicodeNormalization;

use crate::{
    cells,
    claim::is_padded,
    compounds,
    convention::Convention,
    dates::Date,
    decimal::Decimal,
    json, locale,
    money::{self, is_currency},
    scales,
    sign::{Sign, has_cents_or_groups, is_bounded, sign},
    spaced,
    text::{
        Runs, around, is_cased, is_digit, is_group_space, is_in_hex_code, is_minus, is_raised,
        is_word, leads_in, word_after, word_before,
    },
    words::{is_letter, words},
};

/// After these, "3.10" is a name, and is not "3.1".
const LABELS: [&str; 7] = ["chapter", "clause", "release", "section", "versi", "versã", "верси"];

/// The words that may stand between the ends of a span.
const SPAN_LINKS: [&str; 7] = [" a ", " and ", " bis ", " et ", " to ", " und ", " à "];

pub struct Number {
    /// With the marks of its sign.
    pub place: Range<usize>,
    /// With its leading point, its scale or its other terms, if it has any.
    pub whole: Option<Range<usize>>,
    /// Whether a string must keep its zeros, as in "00123" and "version 3.10".
    pub is_label: bool,
    /// Whether its mark could be read in two ways, of which the text suggests one.
    pub is_inferred: bool,
    pub sign: Sign,
    /// Without the sign, as `Decimal` writes them. None if it is a part of a code, or only a bound.
    pub values: Vec<String>,
}

/// In the text's order, without the numbers that are parts of `dates`.
pub fn numbers(runs: &Runs, dates: &[Date], convention: &Convention) -> Vec<Number> {
    let (mut numbers, mut simple) = (Vec::new(), Vec::new());
    let mut rest = &figures(runs, dates)[..];
    while let [figure, ..] = rest {
        let is_free = !leads_in(runs.before(figure.start));
        let Some(compound) = is_free.then(|| compounds::compound(runs, rest)).flatten() else {
            simple.push(figure.clone());
            rest = &rest[1..];
            // The figures of an exponent are no numbers of their own.
            if let Some((_, after)) = exponent(runs.after(figure.end - 1), figure.len() > 1) {
                let end = runs.text.len() - after.len();
                rest =
                    &rest[rest.iter().take_while(|it| runs.place(it.start).start < end).count()..];
            }
            continue;
        };
        let whole = runs.place(figure.start).start..compound.end;
        let (sign, place) = sign(runs.text, whole.clone());
        let values = Vec::from_iter(compound.value.map(|value| value.to_string()));
        numbers.push(Number {
            place,
            whole: Some(whole),
            is_label: false,
            is_inferred: false,
            sign,
            values,
        });
        rest = &rest[compound.figures..];
    }
    let figures = simple;
    let is_joined = |a: &Range<usize>, b: &Range<usize>| {
        a.end == b.start && matches!(runs.gap(a.end - 1), Some("-" | "–" | "/"))
    };
    for row in figures.chunk_by(|a, b| spaced::is_next(runs, a, b)) {
        let (code, rest) = row.split_at(spaced::code_length(runs, row));
        if let [first, .., last] = code {
            let place = runs.span(&(first.start..last.end));
            let (whole, values) = (Some(place.clone()), Vec::new());
            numbers.push(Number {
                place,
                whole,
                is_label: true,
                is_inferred: false,
                sign: Sign::Plus,
                values,
            });
        }
        if spaced::may_be_code(runs, row) {
            continue;
        }
        for figure in rest {
            for part in parts(runs, figure) {
                let (before, after) = (runs.before(part.start), runs.after(part.end - 1));
                numbers.push(number(runs, &part, before, after, convention));
            }
        }
    }
    for chain in figures.chunk_by(is_joined) {
        if let [low, high] = chain
            && is_pair(runs, low, high)
        {
            let (before, after) = (runs.before(low.start), runs.after(high.end - 1));
            numbers.extend([low, high].map(|end| number(runs, end, before, after, convention)));
        }
    }
    // The scale of "5 to 10 million" may be that of both ends.
    for (low, high) in figures.iter().zip(figures.iter().skip(1)) {
        let (before, after) = (runs.before(low.start), runs.after(high.end - 1));
        if low.end == high.start
            && runs.gap(low.end - 1).is_some_and(|gap| SPAN_LINKS.contains(&gap))
            && is_pair(runs, low, high)
            && scales::read(runs, high, before, after).is_some()
        {
            numbers.push(Number { whole: None, ..number(runs, low, before, after, convention) });
        }
    }
    for number in &mut numbers {
        let (before, after) = (&runs.text[..number.place.start], &runs.text[number.place.end..]);
        if is_bounded(money::leading(before).map_or(before, |it| it.rest), after) {
            number.values.clear();
        }
    }
    numbers.sort_by_key(|number| number.place.start);
    numbers
}

/// The runs of digits that marks or spaces hold together, as in "1 234,50".
pub fn figures(runs: &Runs, dates: &[Date]) -> Vec<Range<usize>> {
    let mut dates = dates.iter().filter(|date| date.is_sure).peekable();
    let (mut figures, mut is_whole) = (Vec::<Range<usize>>::new(), false);
    let borders = LazyCell::new(|| cells::borders(runs.text));
    let json = LazyCell::new(|| json::Numbers::new(runs.text));
    let is_border = |at: usize| borders.binary_search(&at).is_ok() || json.contains(at);
    for run in 0..runs.count() {
        while dates.next_if(|date| date.runs.end <= run).is_some() {}
        if dates.peek().is_some_and(|date| date.runs.contains(&run)) {
            continue;
        }
        let gap = run.checked_sub(1).and_then(|last| runs.gap(last)?.parse::<char>().ok());
        let is_grouped = is_whole && gap.is_some_and(is_group_space) && runs.digits(run).len() == 3;
        // The dot of "2·5" is a decimal mark, and that of "2·10³" is not.
        let is_marked = gap.is_some_and(|it| {
            ".'’٫٬".contains(it)
                || it == ',' && !is_border(runs.place(run - 1).end)
                || it == '·' && exponent(runs.after(run - 1), true).is_none()
        });
        match figures.last_mut() {
            Some(last) if last.end == run && (is_grouped || is_marked) => {
                (last.end, is_whole) = (run + 1, is_grouped);
            }
            _ => {
                figures.push(run..run + 1);
                is_whole = is_first_group(runs.digits(run)) && !leads_in(runs.before(run));
            }
        }
    }
    figures
}

/// A figure, and the numbers that it may be a list of.
fn parts(runs: &Runs, figure: &Range<usize>) -> Vec<Range<usize>> {
    let mut parts = vec![figure.clone()];
    if figure.len() == 1 {
        return parts;
    }
    let (before, after) = (runs.before(figure.start), runs.after(figure.end - 1));
    let is_cell = before.ends_with(',')
        || after.strip_prefix(',').is_some_and(|next| next.starts_with(is_letter))
        || before.ends_with('[') && after.starts_with(']');
    let next_column = || after.trim_start_matches(|it| it == ' ' || is_currency(it));
    let mut cuts = Vec::new();
    if is_cell || plain_forms(runs, figure).is_empty() {
        cuts.extend((figure.start + 1..figure.end).filter(|run| runs.gap(run - 1) == Some(",")));
    } else if runs.gap(figure.start) == Some(" ") && next_column().starts_with(is_digit) {
        // In the row "2 150.00 300.00", a count may stand before a price.
        cuts.push(figure.start + 1);
    }
    if !cuts.is_empty() {
        let starts = [figure.start].into_iter().chain(cuts.clone());
        parts.extend(
            starts.zip(cuts.into_iter().chain([figure.end])).map(|(start, end)| start..end),
        );
    }
    parts
}

/// Whether both figures are numbers: those of a span such as "10-12" or "2019-2021", of a score such
/// as "3-1" or "4.5/5", or of a blood pressure. Those of "2026-017", "555-1234" and "3/4" are not.
fn is_pair(runs: &Runs, low: &Range<usize>, high: &Range<usize>) -> bool {
    let size = |end: &Range<usize>| {
        let first = runs.digits(end.start);
        let is_plain = first == "0"
            || is_first_group(first)
            || first.len() == 4 && ("1400".."2100").contains(&first)
            || !first.starts_with('0') && (first.ends_with("00") || first.ends_with("50"));
        plain_forms(runs, end).first().filter(|_| is_plain)?.parse::<f64>().ok()
    };
    let Some((first, second)) = size(low).zip(size(high)) else { return false };
    if runs.gap(low.end - 1) != Some("/") {
        return first < second || first < 10.0 && low.len() + high.len() == 2;
    }
    let is_score = first <= second && (low.len() > 1 || [5.0, 10.0, 100.0].contains(&second));
    is_score || (70.0..260.0).contains(&first) && (32.0..first).contains(&second)
}

/// `before` and `after` are what stands around the figure, or around the span that it ends.
fn number(
    runs: &Runs,
    figure: &Range<usize>,
    before: &str,
    after: &str,
    convention: &Convention,
) -> Number {
    let place = with_point(runs, figure);
    let written = &runs.text[place.clone()];
    let mut forms = match written.strip_prefix(['.', ',']) {
        Some(fraction) => vec![format!("0.{fraction}")],
        None => plain_forms(runs, figure),
    };
    let has_fraction = (forms.len() == 2).then(|| convention.has_fraction(runs, figure)).flatten();
    let is_inferred = has_fraction.is_some();
    if let Some(has_fraction) = has_fraction {
        forms.retain(|form| form.contains('.') == has_fraction);
    }
    let (exponent, after) = exponent(after, figure.len() > 1).unwrap_or((0, after));
    let power_end =
        (exponent != 0 && !after.starts_with('/')).then(|| runs.text.len() - after.len());
    let outer = outside_parentheses(runs, figure, before, after);
    let (before, after) = outer.unwrap_or((before, after));
    let scale = scales::read(runs, figure, before, after);
    // The "B" of a receipt's "7.99B".
    let has_tax_class = has_cents_or_groups(written) && is_code_letter(after);
    // "7.30pm" is a time, and "£7.30 pm" a monthly price.
    let is_time = figure.len() == 2
        && word_after(after).eq_ignore_ascii_case("pm")
        && runs.digits(figure.end - 1).len() == 2
        && money::leading(before).is_none();
    // The "+0100" of a time zone.
    let is_offset = figure.len() == 1
        && before.ends_with(['+', '-', '−'])
        && matches!(written.as_bytes(), [b'0', _, b'0' | b'3', b'0'] | [b'0', _, b'4', b'5']);
    // "USD10-USD20".
    let begins_span = || {
        let high = after.strip_prefix('-').and_then(|it| it.strip_prefix(word_before(before)));
        before.ends_with(is_cased)
            && money::leading(before).is_some()
            && high.is_some_and(|it| it.starts_with(is_digit))
    };
    // "80k-100k".
    let ends_span = || {
        let low = before.strip_suffix('-').and_then(|it| it.strip_suffix(word_after(after)));
        scale.is_some()
            && low.is_some_and(|it| it.ends_with(is_digit))
            && before.trim_end_matches('-').ends_with(is_cased)
    };
    // No code is a percentage, so the hyphen of "pain-16%" is a dash or a minus.
    let is_dashed = after.starts_with('%')
        && before.strip_suffix('-').is_some_and(|it| it.ends_with(char::is_lowercase));
    if is_offset
        || is_time
        || follows_code(before, written) && !ends_span() && !is_dashed
        || scale.is_none() && precedes_code(after) && !has_tax_class && !begins_span()
        || (before.ends_with(':') || after.starts_with(':'))
            && is_in_hex_code(before, &runs.text[place.start..])
    {
        forms.clear();
    }
    let mut values = Vec::new();
    // In "7.2 x10^9/L", the power may be a part of the unit.
    let unscaled = after.starts_with('/').then_some(-exponent).filter(|it| *it != 0);
    for power in [0].into_iter().chain(unscaled).chain(powers(
        before,
        after,
        scale.as_ref().map(|(scales, _)| &scales[..]),
    )) {
        let scaled = |form| Decimal::parse(&format!("{form}e{}", exponent + power));
        values.extend(forms.iter().filter_map(scaled).map(|value| value.to_string()));
    }
    let end = scale.map(|(_, length)| runs.text.len() - after.len() + length).or(power_end);
    let whole =
        end.or(written.starts_with(['.', ',']).then_some(place.end)).map(|end| place.start..end);
    let is_named = || {
        let lead = before.strip_suffix(": ").or(before.strip_suffix(". ")).unwrap_or(before);
        let is_label = |word: String| LABELS.iter().any(|label| word.starts_with(label));
        let word = word_before(lead);
        before.trim_end().ends_with('§') || word.len() > 4 && is_label(word.to_lowercase())
    };
    let is_label = is_padded(written) || figure.len() == 2 && written.contains('.') && is_named();
    let marked = whole.clone().unwrap_or(place);
    let (sign, place) = match outer {
        Some(_) => (Sign::Minus, runs.text[..marked.start].rfind('(').unwrap_or(0)..marked.end),
        None if is_dashed => (Sign::Either, marked),
        None => sign(runs.text, marked),
    };
    Number { place, whole, is_label, is_inferred, sign, values }
}

/// What stands around a loss whose scale or percent sign is outside: "$(5.3) million", "(3.5)%".
fn outside_parentheses<'a>(
    runs: &Runs,
    figure: &Range<usize>,
    before: &'a str,
    after: &'a str,
) -> Option<(&'a str, &'a str)> {
    let rest = after.strip_prefix(')')?;
    let lead = money::leading(before).map_or(before, |it| it.rest).strip_suffix('(')?;
    let before = if before.ends_with('(') { lead } else { before };
    // "five (5) million" repeats a word, and in "a mug ($12.50) M" the letter is a size.
    let is_scaled = (figure.len() > 1 || money::leading(before).is_some())
        && (word_after(rest).len() > 1 || rest.starts_with(is_letter))
        && scales::read(runs, figure, before, rest).is_some();
    (is_scaled || rest.starts_with('%')).then_some((before, rest))
}

/// The figure with a point for its decimal mark and no other, once for each way to read it.
pub fn plain_forms(runs: &Runs, figure: &Range<usize>) -> Vec<String> {
    let whole = |groups: Range<usize>| {
        is_grouped(runs, &groups).then(|| groups.map(|run| runs.digits(run)).collect::<String>())
    };
    let last = figure.end - 1;
    let with_fraction = || {
        let mark = runs.gap(last.checked_sub(1).filter(|_| figure.len() > 1)?)?;
        let is_decimal = matches!(mark, "." | "," | "٫" | "·")
            && (figure.len() == 2 || runs.gap(figure.start) != Some(mark));
        Some([&whole(figure.start..last).filter(|_| is_decimal)?, ".", runs.digits(last)].concat())
    };
    whole(figure.clone()).into_iter().chain(with_fraction()).collect()
}

/// Whether the runs are one, or are groups of three, or of two before the last as in India.
fn is_grouped(runs: &Runs, groups: &Range<usize>) -> bool {
    let (first, last) = (groups.start, groups.end - 1);
    let are_all = |size| (first + 1..last).all(|run| runs.digits(run).len() == size);
    first == last
        || is_first_group(runs.digits(first))
            && runs.digits(last).len() == 3
            && !matches!(runs.gap(first), Some("٫" | "·"))
            && (first..last).all(|run| runs.gap(run) == runs.gap(first))
            && (are_all(3)
                || are_all(2)
                    && runs.digits(first).len() <= 2
                    && matches!(runs.gap(first), Some("," | "٬")))
}

pub fn is_first_group(digits: &str) -> bool {
    digits.len() <= 3 && !digits.starts_with('0')
}

/// A figure's place, with the point of ".5" but not that of "No.5" or "...5".
fn with_point(runs: &Runs, figure: &Range<usize>) -> Range<usize> {
    let (place, before) = (runs.span(figure), runs.before(figure.start));
    let is_end = |it: char| it.is_alphanumeric() || is_letter(it) || ".)]\"'".contains(it);
    let has_point = before.strip_suffix('.').is_some_and(|lead| !lead.ends_with(is_end))
        || before.ends_with(" ,");
    place.start - usize::from(has_point && figure.len() == 1)..place.end
}

/// The "e-7" of "1.5e-7" or the "× 10⁸" of "3 × 10⁸", and what follows it.
fn exponent(after: &str, has_fraction: bool) -> Option<(i32, &str)> {
    let spaced = after.trim_start_matches(is_group_space);
    let times = spaced.strip_prefix(['×', 'x', '·', '*']);
    let base = times.and_then(|it| it.trim_start_matches(is_group_space).strip_prefix("10"));
    let signed = match base {
        Some(power) if power.strip_prefix('−').unwrap_or(power).starts_with(is_raised) => {
            let rest = power.trim_start_matches(|it| is_raised(it) || it == '−');
            let power = String::from_iter(power[..power.len() - rest.len()].nfkd());
            return Some((power.replace('−', "-").parse::<i8>().ok()?.into(), rest));
        }
        // Text from a PDF has lost the raising.
        Some(power) if power.starts_with(is_minus) => power,
        Some(power) => power.strip_prefix('^')?,
        None => after.strip_prefix(['e', 'E']).or_else(|| {
            spaced
                .strip_prefix('E')
                .filter(|it| has_fraction && it.starts_with(|it| it == '+' || is_minus(it)))
        })?,
    };
    let digits = signed.strip_prefix(|it| it == '+' || is_minus(it)).unwrap_or(signed);
    let rest = digits.trim_start_matches(|it: char| it.is_ascii_digit());
    let size = i32::from(digits[..digits.len() - rest.len()].parse::<i8>().ok()?);
    // "3 x 10-12" is three times a span.
    let is_span = base == Some(signed) && size > 10 && !has_fraction && !signed.starts_with('−');
    let power = if signed.starts_with(is_minus) { -size } else { size };
    (!is_span && !rest.starts_with(is_word)).then_some((power, rest))
}

/// The powers of ten that a percent sign or a word such as "million" may add.
fn powers(before: &str, after: &str, scales: Option<&[Vec<u8>]>) -> Vec<i32> {
    let after = after.strip_prefix(is_group_space).unwrap_or(after);
    // "percent", "per cent".
    let phrase =
        around(after, 0..0).0.split(|it| !is_letter(it) && it != ' ').next().unwrap_or_default();
    let phrase = Vec::from_iter(words(phrase).take(2));
    let is_spelled = (1..=phrase.len()).any(|count| locale::is_percent(&phrase[..count].concat()));
    if is_spelled || after.starts_with(['%', '٪', '¢']) || before.ends_with(['%', '٪']) {
        return vec![-2];
    }
    let Some(scales) = scales else {
        return if after.starts_with('‰') { vec![-3] } else { Vec::new() };
    };
    scales.iter().fold(vec![0], |sums, powers| {
        sums.iter().flat_map(|sum| powers.iter().map(move |it| sum + i32::from(*it))).collect()
    })
}

/// Letters before digits make a code, but for the "x" of "x2" and the currency of "EUR12.50".
fn follows_code(before: &str, written: &str) -> bool {
    let lead = before.trim_end_matches(is_cased);
    let letters = &before[lead.len()..];
    let is_currency = letters.len() <= 3
        && letters.starts_with(char::is_uppercase)
        && has_cents_or_groups(written);
    leads_in(before) && !(matches!(letters, "x" | "X") || is_currency && !leads_in(lead))
}

/// "12AB34", "10:30", "10²" and "2041-B", but not "500g", "85m2", "2x3", "30-day" or "12/hour".
fn precedes_code(after: &str) -> bool {
    let mut characters = after.chars();
    match (characters.next(), characters.as_str()) {
        (Some(first), _) if first.is_numeric() && !first.is_alphabetic() => true,
        (Some('x' | 'X'), _) => false,
        (Some(first), rest) if is_cased(first) => {
            let next = rest.trim_start_matches(is_cased);
            let is_measure = matches!(word_after(after), "m" | "cm" | "mm" | "km" | "ft")
                && next.strip_prefix(['2', '3']).is_some_and(|it| !it.starts_with(is_word));
            next.starts_with(is_digit) && !is_measure || is_code_letter(after)
        }
        (Some('-' | '‐'), rest) => {
            let word = rest.split(|it| !is_word(it)).next().unwrap_or_default();
            let is_period = matches!(word, "" | "HOUR" | "DAY" | "WEEK" | "MONTH" | "YEAR");
            word.contains(is_digit) || !is_period && !word.contains(char::is_lowercase)
        }
        (Some('^'), rest) => rest.starts_with(|it| is_word(it) || "{(+-".contains(it)),
        (Some('/' | ':' | '⁄'), rest) => rest.starts_with(is_digit),
        (Some('−'), rest) => rest.starts_with(is_raised),
        (Some('_'), rest) => rest.starts_with(is_word),
        (Some('@'), rest) => rest.starts_with(is_cased),
        _ => false,
    }
}

/// Whether `after` begins with the letter of a house or a seat, as in "12a", and not with a unit.
pub fn is_code_letter(after: &str) -> bool {
    match word_after(after) {
        "a" | "b" | "c" | "B" | "D" | "E" | "а" | "б" | "bis" | "ter" => true,
        // Amperes and degrees, unless a street's name follows.
        "A" | "C" | "F" | "d" => {
            let next = word_after(after.get(1..).unwrap_or_default());
            next.starts_with(char::is_uppercase) && next.contains(char::is_lowercase)
        }
        _ => false,
    }
}
