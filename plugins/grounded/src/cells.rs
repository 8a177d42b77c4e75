//! The commas that part a CSV table's cells, and so neither group digits nor begin a fraction.

use crate::words::is_letter;

/// The places of those between two numbers, in rows that have as many cells as their header.
pub fn borders(text: &str) -> Vec<usize> {
    let (mut borders, mut columns, mut start) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let is_name = |cell: &str| cell.trim_start_matches('"').starts_with(is_letter);
        if line.contains(',') && cells(line).all(is_name) && !line.contains([';', '\t', '|']) {
            columns = cells(line).count();
        } else if columns > 0 && cells(line).count() == columns {
            let mut at = start;
            for (cell, next) in cells(line).zip(cells(line).skip(1)) {
                at += cell.len() + 1;
                borders.extend((is_number(cell) && is_number(next)).then_some(at - 1));
            }
        } else {
            columns = 0;
        }
        start += line.len();
    }
    borders
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    line.split(move |it| {
        is_quoted ^= it == '"';
        it == ',' && !is_quoted
    })
}

fn is_number(cell: &str) -> bool {
    cell.trim_end().trim_start_matches('-').bytes().all(|it| it.is_ascii_digit() || it == b'.')
}
