//! The report as people read it.

use comfy_table::{CellAlignment, Table, presets};
use indexmap::IndexMap;

use super::report::{Grades, Row};
use crate::telemetry::log::printable;

const GRADES: [&str; 3] = ["right", "valid but wrong", "refused"];

pub fn all(rows: &[Row]) -> String {
    let tables = [by_variant(rows), by_field(rows), Some(costs(rows))];
    Vec::from_iter(tables.into_iter().flatten()).join("\n\n")
}

fn by_variant(rows: &[Row]) -> Option<String> {
    let line = |row: &Row| {
        let difference = row.against_direct.as_ref();
        let difference = difference.map_or("-".into(), |it| format!("+{} -{}", it.gained, it.lost));
        let grades = cells(row.all.truth.as_ref()?);
        Some([&[row.variant.name()][..], &grades, &[difference]].concat())
    };
    let lines: Vec<_> = rows.iter().filter_map(line).collect();
    let header = [&["variant"][..], &GRADES, &["against direct"]].concat();
    (!lines.is_empty()).then(|| {
        table(&header, 1, lines)
            + "\n\nThe best variant is first, and 95% intervals are in brackets. The last column counts the inputs\n\
               that only this variant got right, and those that only direct did."
    })
}

/// The field that is most often wrong comes first.
fn by_field(rows: &[Row]) -> Option<String> {
    let mut fields = IndexMap::<_, Vec<_>>::new();
    for row in rows {
        for (contract, summary) in &row.contracts {
            for (field, grades) in &summary.fields {
                fields.entry((contract, field)).or_default().push((row.variant, grades));
            }
        }
    }
    let wrong = |all: &[(_, &Grades)]| all.iter().map(|(_, it)| it.part(&it.wrong)).sum::<f64>();
    fields.sort_by(|_, a, _, b| wrong(b).total_cmp(&wrong(a)));
    let lines = fields.iter().flat_map(|((contract, field), variants)| {
        variants.iter().map(|(variant, grades)| {
            [[printable(contract), printable(field), variant.name()], cells(grades)].concat()
        })
    });
    let header = [["contract", "field", "variant"], GRADES].concat();
    (!fields.is_empty()).then(|| table(&header, 3, lines))
}

fn cells(grades: &Grades) -> [String; 3] {
    [&grades.right, &grades.wrong, &grades.refused].map(|share| {
        let [low, high] = share.interval.map(|end| 100.0 * end);
        format!("{}/{} ({low:.0} to {high:.0}%)", share.count, grades.samples)
    })
}

fn costs(rows: &[Row]) -> String {
    let header = [
        "variant",
        "usable",
        "%",
        "95% interval",
        "attempts",
        "prompt",
        "tokens in",
        "tokens out",
        "seconds",
    ];
    let shown = |mean: Option<f64>, digits: usize| {
        mean.map_or("-".to_owned(), |mean| format!("{mean:.digits$}"))
    };
    let lines = rows.iter().map(|Row { variant, all, .. }| {
        vec![
            variant.name(),
            format!("{}/{}", all.usable, all.samples),
            shown(all.interval.map(|_| 100.0 * all.usable as f64 / all.samples as f64), 1),
            all.interval.map_or("-".to_owned(), |[low, high]| {
                format!("{:.1} to {:.1}", 100.0 * low, 100.0 * high)
            }),
            shown(all.attempts, 2),
            shown(all.prompt_tokens, 0),
            shown(all.input_tokens, 0),
            shown(all.output_tokens, 0),
            shown(all.seconds, 2),
        ]
    });
    table(&header, 1, lines)
        + "\n\nUsable means valid, not true. Attempts, tokens and seconds are means for one exchange,\n\
           and prompt is the input tokens of its first attempt."
}

/// The first `names` columns hold names, and the others figures.
fn table(header: &[&str], names: usize, lines: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header).add_rows(lines);
    table
        .column_iter_mut()
        .skip(names)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.to_string()
}
