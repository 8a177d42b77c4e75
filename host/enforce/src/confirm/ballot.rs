//! What each model has answered under one contract, and which of them have the majority.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexSet;
use serde_json::Value;
use shapegate_answer::json_digest;
use shapegate_dialect::{Kind, Reply};

use super::{
    FieldPath,
    compare::{differences, has_values, plain},
    path::EVERY,
};
use crate::{answers::AnswerState, binding::Binding, record::Agreement};

/// A good answer of one model's.
pub struct Given {
    /// Its id in its own exchange.
    pub id: usize,
    pub kind: Kind,
    pub binding: Arc<Binding>,
    /// All of it, with any start that the request supplied.
    pub text: String,
    /// None if it is nested too deeply to be compared.
    value: Option<Value>,
}

impl Given {
    /// None if `answer` is not good, or is a call in which `paths` have no place.
    pub fn new(
        id: usize,
        answer: &AnswerState,
        first: &Reply,
        paths: &[FieldPath],
    ) -> Option<Self> {
        let is_good = answer.outcome.is_good() && !answer.is_dropped;
        let binding = answer.binding.clone().filter(|_| is_good)?;
        let text = answer.prefill(first).answer(answer.delivered(first));
        let value = serde_json::from_str(&text).ok().map(plain);
        // A contract that is lent to all of an agent's tools means only those that have its paths.
        let is_meant = answer.kind == Kind::Text
            || answer.contract.tool().is_some()
            || answer.contract.schema.is_some()
            || value.as_ref().is_none_or(|value| has_values(paths, value))
            || paths.iter().any(|path| outermost(path).is_named_in(&binding.terms.schema));
        is_meant.then(|| Self { id, kind: answer.kind.clone(), binding, text, value })
    }

    fn differences(&self, other: Option<&Self>, paths: &[FieldPath]) -> Vec<String> {
        match (&self.value, other.and_then(|other| other.value.as_ref())) {
            (Some(ours), Some(theirs)) => differences(paths, ours, theirs),
            _ => vec![String::new()],
        }
    }
}

/// `path` up to its first `*` or index, as `/lines` for `/lines/*/price`.
fn outermost(path: &FieldPath) -> FieldPath {
    let keys = path.steps.iter().take_while(|it| *it != EVERY && it.parse::<usize>().is_err());
    let written = path.to_string().split('/').take(1 + keys.count()).collect::<Vec<_>>().join("/");
    written.try_into().expect("the start of a pointer is a pointer")
}

/// One model's text, or all its calls, under one contract. It wins or loses as a whole: calls from
/// two models might do one thing twice, and another not at all.
pub struct Ballot(pub Vec<Given>);

/// How a vote has ended.
pub struct Vote<'a> {
    pub result: Agreement,
    /// For each of the app's own answers, the pointers at which the next model's differs.
    pub differences: Vec<Vec<String>>,
    /// If they are overruled, what takes the place of each.
    pub replacements: Vec<&'a Given>,
}

impl Ballot {
    /// `others` are those of the models that gave good answers, in the order that they were asked.
    pub fn vote<'a>(&self, others: &[&'a Self], paths: &[FieldPath]) -> Vote<'a> {
        let agree =
            |left: &Self, right: &Self| left.differences(right, paths).iter().all(Vec::is_empty);
        let differences = others.first().map_or(Vec::new(), |next| self.differences(next, paths));
        let is_filled =
            |given: &Given| given.value.as_ref().is_some_and(|value| has_values(paths, value));
        let mut replacements = Vec::new();
        let result = match others {
            [] => Agreement::Unanswered,
            _ if differences.iter().all(Vec::is_empty) => match self.0.iter().any(is_filled) {
                true => Agreement::Agreed,
                false => Agreement::Empty,
            },
            [_, third] if agree(self, third) => Agreement::Upheld,
            [second, third] if agree(second, third) => match self.counterparts(third) {
                Some(theirs) => {
                    replacements = theirs;
                    Agreement::Overruled
                }
                None => Agreement::Disagreed,
            },
            _ => Agreement::Disagreed,
        };
        Vote { result, differences, replacements }
    }

    /// The fields of `differences`, each once, under the names that their schemas declare.
    pub fn labels(&self, differences: &[Vec<String>]) -> IndexSet<String> {
        let each = self.0.iter().zip(differences).flat_map(|(given, pointers)| {
            pointers.iter().map(|pointer| given.binding.terms.schema.label(pointer))
        });
        each.collect()
    }

    /// Models that make different calls differ at the root of each.
    fn differences(&self, other: &Self, paths: &[FieldPath]) -> Vec<Vec<String>> {
        let theirs = self.counterparts(other);
        let each = self.0.iter().enumerate();
        each.map(|(at, ours)| ours.differences(theirs.as_ref().map(|it| it[at]), paths)).collect()
    }

    /// The answer of `other` for each of these. A call is paired with one that is the same all
    /// through, and the rest of a tool's calls go by their order. None if some are left over.
    fn counterparts<'a>(&self, other: &'a Self) -> Option<Vec<&'a Given>> {
        if self.0.len() != other.0.len() {
            return None;
        }
        let mut free: Vec<_> = other.0.iter().map(Some).collect();
        let mut paired = vec![None; self.0.len()];
        // A lone answer has only one candidate, and need not be hashed.
        for by_value in [self.0.len() > 1, false] {
            let digest = |given: &Given| given.value.as_ref().filter(|_| by_value).map(json_digest);
            let mut waiting = HashMap::<_, Vec<usize>>::new();
            for (at, theirs) in other.0.iter().enumerate().rev().filter(|it| free[it.0].is_some()) {
                waiting.entry((theirs.kind.tool(), digest(theirs))).or_default().push(at);
            }
            for (ours, pair) in self.0.iter().zip(&mut paired).filter(|(_, pair)| pair.is_none()) {
                let at = waiting.get_mut(&(ours.kind.tool(), digest(ours))).and_then(Vec::pop);
                *pair = at.and_then(|at| free[at].take());
            }
        }
        paired.into_iter().collect()
    }
}
