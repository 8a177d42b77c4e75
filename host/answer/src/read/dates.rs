//! Dates in an answer, and in the prose around it.

/// How the name of each month begins, in the languages that models write most.
const MONTHS: [&str; 12] = [
    "jan ene genn янв",
    "feb fév fev фев",
    "mar mär maart мар",
    "apr avr abr апр",
    "may mai mag mei мая май",
    "jun juin giu июн",
    "jul juil lug июл",
    "aug aoû ago авг",
    "sep set сен",
    "oct okt ott outu окт",
    "nov ноя",
    "dec déc dez dic дек",
];

/// What may stand between the parts of a date.
const LINKS: [&str; 13] =
    ["st", "nd", "rd", "th", "er", "of", "de", "the", "del", "年", "月", "년", "월"];

/// A year, a month and a day.
pub(super) type Date = [u32; 3];

/// The dates that `words` give with the year first.
pub(super) fn written(words: &[String]) -> impl Iterator<Item = Date> {
    words.array_windows().filter_map(|[year, month, day]| {
        let date = [year.parse().ok()?, month.parse().ok()?, day.parse().ok()?];
        matches!(date, [1000..=2999, 1..=12, 1..=31]).then_some(date)
    })
}

/// Whether `words` give a date that is none of `dates`, even if it is made of the same numbers.
pub(super) fn has_other(words: &[String], dates: &[Date]) -> bool {
    let has_other_day = words.array_windows().any(|[month, sign, day]| {
        let found = [month, day].map(|number| number.parse().unwrap_or(0));
        matches!(&**sign, "月" | "월")
            && !found.contains(&0)
            && dates.iter().all(|it| it[1..] != found)
    });
    let words: Vec<_> = words.iter().filter(|word| !LINKS.contains(&&***word)).cloned().collect();
    let is_other = |(at, word): (usize, &String)| {
        let number = |at: Option<usize>| words.get(at?)?.parse::<u32>().ok();
        let beside = [number(at.checked_sub(1)), number(Some(at + 1))];
        let day = beside.into_iter().flatten().find(|number| *number <= 31);
        let has_year = beside[1].is_some_and(|year| dates.iter().any(|date| date[0] == year));
        let is_named = |names: &&str| names.split(' ').any(|name| word.starts_with(name));
        match MONTHS.iter().zip(1..).find(|(names, _)| is_named(names)) {
            Some((_, month)) => {
                let is_own = |date: &Date| date[1] == month && day.is_none_or(|day| date[2] == day);
                (day.is_some() || has_year) && !dates.iter().any(is_own)
            }
            // It is a month in another language, and may be any.
            None => day.is_some() && has_year && word.starts_with(char::is_alphabetic),
        }
    };
    // With the year last, either of the other two may be the month.
    let is_other_in_digits = |[one, other, year]: &[String; 3]| {
        let (Ok(one @ 1..=31), Ok(other @ 1..=31), Ok(year @ 1000..=2999)) =
            (one.parse(), other.parse(), year.parse())
        else {
            return false;
        };
        !dates.contains(&[year, one, other]) && !dates.contains(&[year, other, one])
    };
    has_other_day
        || words.array_windows().any(is_other_in_digits)
        || written(&words).any(|date| !dates.contains(&date))
        || words.iter().enumerate().any(is_other)
}
