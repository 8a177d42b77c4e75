//! What would change if each shadow were enforced.

use std::{cmp::Reverse, collections::BTreeMap};

use anyhow::Result;
use serde::Serialize;

use super::{Counts, add, window::Window};
use crate::{config::Config, journal::tables};

/// All its numbers count first answers.
#[derive(Default, Serialize)]
pub struct Shadow {
    /// The one that is live.
    contract: String,
    shadow: String,
    /// Those that both have judged.
    answers: i64,
    /// Of those, the ones that each refused.
    refused_live: i64,
    refused: i64,
    /// The ones that only the shadow refused, in all and by app.
    newly_refused: i64,
    apps: Counts,
    /// The ones that only the live contract refused.
    newly_passed: i64,
    /// The ones that the shadow did not judge, by reason.
    skipped: Counts,
    /// Where the newly refused ones fail, the most frequent first.
    fields: Vec<Field>,
}

#[derive(Serialize)]
struct Field {
    path: String,
    answers: i64,
    violations: Counts,
}

/// A window for one contract has the pairs in which it stands on either side.
pub fn read(window: &Window<'_>, config: &Config) -> Result<Vec<Shadow>> {
    let all = Window { contract: None, ..*window };
    let mut found = BTreeMap::<[String; 2], (Shadow, BTreeMap<String, Counts>)>::new();
    let columns = "shadow, reason, answers, outcome = 'skipped', \
                   live_outcome IN ('rejected', 'failed'), outcome IN ('rejected', 'failed')";
    all.scan(tables::SHADOWS, columns, |key, row| {
        let (shadow, _) = found.entry([key.contract, row.get(0)?]).or_default();
        let answers = row.get(2)?;
        if row.get(3)? {
            add(&mut shadow.skipped, &row.get::<_, String>(1)?, answers);
            return Ok(());
        }
        let (by_live, by_shadow): (bool, bool) = (row.get(4)?, row.get(5)?);
        shadow.answers += answers;
        shadow.refused_live += i64::from(by_live) * answers;
        shadow.refused += i64::from(by_shadow) * answers;
        shadow.newly_passed += i64::from(by_live && !by_shadow) * answers;
        if by_shadow && !by_live {
            shadow.newly_refused += answers;
            add(&mut shadow.apps, &key.app, answers);
        }
        Ok(())
    })?;
    all.scan(tables::SHADOW_FIELDS, "shadow, path, code, answers", |key, row| {
        let (_, fields) = found.entry([key.contract, row.get(0)?]).or_default();
        add(fields.entry(row.get(1)?).or_default(), &row.get::<_, String>(2)?, row.get(3)?);
        Ok(())
    })?;
    found.retain(|pair, _| {
        is_set(config, pair) && window.contract.is_none_or(|name| pair.iter().any(|it| it == name))
    });
    let complete = found.into_iter().map(|([contract, shadow], (sums, fields))| {
        let field = |(path, violations): (_, Counts)| Field {
            path,
            answers: violations.values().sum(),
            violations,
        };
        let mut fields: Vec<_> = fields.into_iter().map(field).collect();
        fields.sort_by_key(|field| Reverse(field.answers));
        Shadow { contract, shadow, fields, ..sums }
    });
    Ok(complete.collect())
}

/// False once the shadow has been promoted or given up. A contract that is added to a matched one
/// takes that one's shadow.
fn is_set(config: &Config, [live, shadow]: &[String; 2]) -> bool {
    let Some(own) = config.contracts.get(live) else { return false };
    let is_added = own.schema.is_none() && own.shadow.is_none();
    let matched = config.contracts.values().filter(|it| is_added && it.matches.is_some());
    matched.chain([own]).any(|it| it.shadow.as_ref() == Some(shadow))
}
