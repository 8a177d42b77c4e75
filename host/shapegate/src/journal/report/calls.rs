//! The calls to upstreams: how they failed, and what they cost.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{
    Counts, add,
    window::{Window, add_columns},
};
use crate::journal::tables;

#[derive(Serialize)]
pub struct Calls {
    upstreams: Vec<Upstream>,
    spending: Vec<Spending>,
}

#[derive(Default, Serialize)]
struct Upstream {
    upstream: String,
    calls: i64,
    /// By status, or by the kind of failure.
    errors: Counts,
    /// The calls and the errors at each point of the range.
    points: Vec<[i64; 2]>,
}

#[derive(Default, Serialize)]
struct Spending {
    upstream: String,
    /// The one that was called.
    model: String,
    /// `first`, `reask` or `opinion`.
    kind: String,
    calls: i64,
    input_tokens: i64,
    output_tokens: i64,
    unreported: i64,
}

impl Calls {
    pub fn read(window: &Window<'_>) -> Result<Self> {
        let mut upstreams = BTreeMap::<String, Upstream>::new();
        let mut spending = BTreeMap::<[String; 3], Spending>::new();
        let columns = "upstream, kind, error, calls, input_tokens, output_tokens, unreported";
        window.scan(tables::CALLS, columns, |key, row| {
            let (name, error, calls): (String, String, i64) =
                (row.get(0)?, row.get(2)?, row.get(3)?);
            let upstream = upstreams.entry(name.clone()).or_default();
            upstream.points.resize(window.range.points, [0, 0]);
            upstream.calls += calls;
            upstream.points[key.point][0] += calls;
            if !error.is_empty() {
                add(&mut upstream.errors, &error, calls);
                upstream.points[key.point][1] += calls;
            }
            let Spending { calls, input_tokens, output_tokens, unreported, .. } =
                spending.entry([name, key.model, row.get(1)?]).or_default();
            add_columns([calls, input_tokens, output_tokens, unreported], row, 3)
        })?;
        let upstreams = upstreams.into_iter().map(|(upstream, sums)| Upstream { upstream, ..sums });
        let spending = (spending.into_iter()).map(|([upstream, model, kind], sums)| Spending {
            upstream,
            model,
            kind,
            ..sums
        });
        Ok(Self { upstreams: upstreams.collect(), spending: spending.collect() })
    }
}
