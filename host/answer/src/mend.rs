//! Aligns, repairs, validates and checks a value: the whole answer, or one value of a live stream.

mod doubts;

use std::{sync::Arc, time::Duration};

use crate::{
    AnswerJson, Call, CallReport, Change, Context, Finding, Limit, Rejection, Rule, Stage, Terms,
    Violation,
    align::{Aligner, strays},
    budget::Budget,
    edit,
    finding::MAX_RECORDED_BYTES,
    json,
    number::Spellings,
    read,
    subschemas::Subschemas,
    validate,
};

/// A change can uncover others, as when a mended tag selects a branch. This many rounds are made.
const ROUNDS: usize = 8;

/// Why a value is not good.
pub(crate) enum Unmended {
    Rejected(Rejection),
    PastLimit(Limit),
    /// With the plugin's name.
    Plugin(String, Violation),
}

impl From<Limit> for Unmended {
    fn from(limit: Limit) -> Self {
        Self::PastLimit(limit)
    }
}

impl From<Violation> for Unmended {
    fn from(violation: Violation) -> Self {
        Self::Rejected(vec![violation].into())
    }
}

pub(crate) struct Mender<'a> {
    pub terms: &'a Terms,
    pub context: &'a Arc<dyn Context>,
    pub budget: &'a mut Budget,
    pub spellings: &'a mut Spellings,
    /// What rules are shown.
    pub answer: AnswerJson,
    /// Where the value stands in `answer`. Findings elsewhere are ignored.
    pub path: &'a str,
    pub subschemas: &'a Subschemas<'a>,
    pub changes: Vec<Change>,
}

impl Mender<'_> {
    /// Makes a value that fails its schema meet it, and rids it of [`strays`].
    pub async fn repair(&mut self, rules: &[&dyn Rule]) -> Result<(), Unmended> {
        let mut objections = Rejection::default();
        let mut violations = self.align()?;
        for _ in 0..ROUNDS {
            let before = self.changes.len();
            for rule in rules {
                if violations.is_empty() {
                    break;
                }
                let edits_before = self.changes.len();
                objections.add(*rule, self.call(*rule, Stage::Repair, violations.clone()).await?);
                if self.changes.len() > edits_before {
                    objections = Rejection::default();
                    violations = self.align()?;
                }
            }
            if self.changes.len() == before {
                break;
            }
        }
        if violations.is_empty() {
            let Self { terms, answer, path, subschemas, .. } = self;
            let find = || strays::find(terms, subschemas, answer.pointer(path)?, path);
            return self.budget.run(find)?.map_or(Ok(()), |stray| Err(stray.into()));
        }
        // What a repair rule says of a value that it could not repair helps the model too.
        objections.violations.splice(..0, violations.iter().cloned());
        Err(Unmended::Rejected(objections))
    }

    /// Objects to a whole answer that was mended, if it is in [`doubts`] or `unsearched` has a slip.
    pub fn doubt(&mut self, unsearched: &str) -> Result<(), Unmended> {
        let Self { terms, subschemas, answer, budget, changes, .. } = self;
        Ok(budget.run(|| {
            doubts::check_comments(subschemas, changes)?;
            doubts::check_literals(subschemas, changes)?;
            read::check_slips(unsearched)?;
            doubts::check_keys(terms, subschemas, answer)
        })??)
    }

    /// Has the rules check a value that meets its schema.
    pub async fn check(&mut self, rules: &[&dyn Rule]) -> Result<(), Unmended> {
        let (mut objections, unedited) = (Rejection::default(), self.changes.len());
        for rule in rules {
            let before = self.changes.len();
            objections.add(*rule, self.call(*rule, Stage::Check, Arc::default()).await?);
            if self.changes.len() > before
                && let Some(Violation { path, code, .. }) = self.violations(1)?.first()
            {
                return Err(self.bad_edit(
                    *rule,
                    &format!("its edit breaks the schema's {code:?} at {}", json::quote_text(path)),
                ));
            }
        }
        if self.changes.len() > unedited {
            objections = Rejection::default();
            for rule in rules {
                let before = self.changes.len();
                objections.add(*rule, self.call(*rule, Stage::Check, Arc::default()).await?);
                if let Some(change) = self.changes.split_off(before).first() {
                    let path = json::quote_text(&change.path);
                    return Err(self.bad_edit(
                        *rule,
                        &format!("it edited {path} in the pass that verifies the edits"),
                    ));
                }
            }
        }
        if objections.violations.is_empty() { Ok(()) } else { Err(Unmended::Rejected(objections)) }
    }

    /// Whether no rule edits anything when it is shown `violation`.
    pub async fn is_left_alone(&mut self, rules: &[&dyn Rule], violation: Violation) -> bool {
        let violations: Arc<[Violation]> = Arc::new([violation]);
        for rule in rules {
            if self.call(*rule, Stage::Repair, violations.clone()).await.is_err() {
                return false;
            }
        }
        self.changes.is_empty()
    }

    /// Returns the violations that are left.
    fn align(&mut self) -> Result<Arc<[Violation]>, Limit> {
        let Self { terms, spellings, answer, path, subschemas, changes, .. } = self;
        self.budget.run(|| {
            let Some(value) = answer.edit().pointer_mut(path) else { return };
            for _ in 0..ROUNDS {
                let made = Aligner::align(terms, spellings, subschemas, value, path);
                if made.is_empty() {
                    break;
                }
                changes.extend(made);
            }
            // A lone object that became a list stands one level lower.
            if json::is_deeper(answer, terms.limits.depth()) {
                crate::budget::give_up(Limit::Depth);
            }
        })?;
        let limits = self.terms.limits;
        let is_repaired = self.terms.rules.iter().any(|rule| rule.serves(Stage::Repair));
        Ok(self
            .violations(limits.violations.max(if is_repaired {
                limits.repair_violations
            } else {
                0
            }))?
            .into())
    }

    fn violations(&mut self, most: usize) -> Result<Vec<Violation>, Limit> {
        let Some(value) = self.answer.pointer(self.path) else { return Ok(Vec::new()) };
        self.budget.run(|| validate::violations(self.subschemas, value, self.path, most))
    }

    /// Applies the rule's edits, and returns its violations.
    async fn call(
        &mut self,
        rule: &dyn Rule,
        stage: Stage,
        mut violations: Arc<[Violation]>,
    ) -> Result<Vec<Violation>, Unmended> {
        let Terms { schema, limits, .. } = self.terms;
        if let Some(most) =
            violations.get(..limits.repair_violations).filter(|most| most.len() < violations.len())
        {
            violations = most.into();
        }
        let call = Call {
            stage,
            answer: self.answer.clone(),
            schema: schema.clone(),
            violations,
            context: self.context.clone(),
        };
        let findings = rule.evaluate(call).await.map_err(|cause| failed(rule, &cause))?;
        if findings.is_empty() {
            return Ok(Vec::new());
        }
        let is_here = |path: &str| self.path.is_empty() || json::is_within(path, self.path);
        let applied = self.budget.run(|| -> Result<_, String> {
            let (mut changes, mut violations) = (Vec::new(), Vec::new());
            for finding in findings {
                match finding {
                    Finding::Violation(violation) if is_here(&violation.path) => {
                        violations.push(violation)
                    }
                    Finding::Edit { path, code, value } if is_here(&path) => {
                        changes.extend(edit::apply(
                            self.answer.edit(),
                            rule.name(),
                            (&path, &code, value),
                            limits,
                        )?);
                    }
                    _ => {}
                }
            }
            if !changes.is_empty()
                && json::write(&self.answer, self.spellings).len() > limits.answer_bytes
            {
                return Err(format!(
                    "its edits make the answer larger than {} bytes",
                    limits.answer_bytes
                ));
            }
            Ok((changes, violations))
        })?;
        // A failure ends the judgement, so edits that were made before it are never seen.
        let (changes, violations) = applied.map_err(|cause| self.bad_edit(rule, &cause))?;
        self.changes.extend(changes);
        Ok(violations)
    }

    /// The rule's call has been reported as a success, since only now is its edit known to be bad.
    fn bad_edit(&self, rule: &dyn Rule, cause: &str) -> Unmended {
        let (plugin, result) = (rule.name(), CallReport::BAD_EDIT);
        self.context.called(CallReport { plugin, result, elapsed: Duration::ZERO, output: "" });
        failed(rule, cause)
    }
}

fn failed(rule: &dyn Rule, cause: &str) -> Unmended {
    let cause = json::clip(cause, MAX_RECORDED_BYTES);
    Unmended::Plugin(
        rule.name().into(),
        Violation::new("", "plugin-failed", format!("the plugin {} failed: {cause}", rule.name())),
    )
}
