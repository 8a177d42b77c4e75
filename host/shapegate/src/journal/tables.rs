//! The tables of counts. The migrations say what each column means.

/// Each resolution in seconds, and for how many seconds its counts are needed.
pub const STEPS: [(i64, i64); 4] = [(1, 300), (60, 3600), (1200, 86_400), (COARSEST, i64::MAX)];
pub const COARSEST: i64 = 7200;

/// Its columns are `step`, `time`, `contract`, `model` and `app`, then `keys`, then `sums`.
pub struct Table {
    pub name: &'static str,
    keys: &'static str,
    sums: &'static str,
}

pub const OUTCOMES: Table = Table {
    name: "outcomes",
    keys: "mode outcome reason",
    sums: "exchanges upstream_errors tokens unreported reasks reask_tokens reask_micros",
};
pub const OVERHEADS: Table = Table { name: "overheads", keys: "micros", sums: "exchanges" };
pub const ANSWERS: Table = Table { name: "answers", keys: "", sums: "answers" };
pub const FIELDS: Table = Table {
    name: "fields",
    keys: "path",
    sums: "changed failed reasked reasks fixed escalated rescued unanswered reask_tokens disagreed \
           first_failure last_failure",
};
pub const CODES: Table = Table { name: "codes", keys: "path kind code", sums: "answers" };
pub const CALLS: Table = Table {
    name: "calls",
    keys: "upstream kind error",
    sums: "calls input_tokens output_tokens unreported",
};
pub const EVENTS: Table = Table { name: "events", keys: "kind name", sums: "events" };
pub const SHADOWS: Table =
    Table { name: "shadows", keys: "shadow live_outcome outcome reason", sums: "answers" };
pub const SHADOW_FIELDS: Table =
    Table { name: "shadow_fields", keys: "shadow path code", sums: "answers" };

pub const TABLES: [Table; 9] =
    [OUTCOMES, OVERHEADS, ANSWERS, FIELDS, CODES, CALLS, EVENTS, SHADOWS, SHADOW_FIELDS];

/// The kinds of [`EVENTS`].
pub const COMPARISON: &str = "comparison";
pub const PLUGIN_FAILURE: &str = "plugin-failure";

impl Table {
    /// The statement that adds a row to the counts. Its parameters are the columns, in order.
    pub fn add(&self) -> String {
        let sums = self.sums.split_whitespace();
        let own = self.keys.split_whitespace().chain(sums.clone());
        let merged = sums.map(|sum| match sum {
            "first_failure" => format!("{sum} = coalesce({sum}, excluded.{sum})"),
            "last_failure" => format!("{sum} = coalesce(excluded.{sum}, {sum})"),
            _ => format!("{sum} = {sum} + excluded.{sum}"),
        });
        format!(
            "INSERT INTO {} VALUES (?, ?, ?, ?, ?{}) ON CONFLICT DO UPDATE SET {}",
            self.name,
            ", ?".repeat(own.count()),
            merged.collect::<Vec<_>>().join(", ")
        )
    }
}
