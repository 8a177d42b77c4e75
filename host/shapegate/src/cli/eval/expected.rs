//! What an input's answer should be, and how a delivered answer compares.

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shapegate_answer::{Schema, json_equal};
use shapegate_enforce::{FieldPath, describe, plain};

/// Its values are [`plain`].
#[derive(Serialize)]
pub struct Expected {
    /// None if only some paths are known.
    whole: Option<Value>,
    fields: Vec<(FieldPath, Value)>,
    /// The model should not call the tool.
    is_no_call: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Right,
    /// The app got a valid answer that is not the expected one.
    Wrong,
    /// The app got no valid answer.
    Refused,
}

/// The grades of one answer, and of each field that is expected of it.
#[derive(Serialize, Deserialize)]
pub struct Truth {
    pub answer: Grade,
    pub fields: IndexMap<String, Grade>,
}

impl Expected {
    /// `given` is the whole answer, or an object whose keys are paths.
    pub fn new(given: Value, schema: &Schema, is_call: bool) -> Result<Self> {
        let is_path = |key: &String| key.is_empty() || key.starts_with('/');
        let given = match given {
            Value::Null if is_call => {
                return Ok(Self { whole: None, fields: Vec::new(), is_no_call: true });
            }
            Value::Object(members) if members.keys().any(is_path) => members,
            whole => return Self::whole(whole, schema),
        };
        let field = |(path, value): (String, Value)| {
            let path = FieldPath::try_from(path).map_err(anyhow::Error::msg)?;
            ensure!(path.fits(schema), "the schema has no field {:?}", path.to_string());
            ensure!(
                value.is_array() || value.is_object() || value.is_null() || !path.has_every(),
                "{:?} stands for several values, so give a list of them",
                path.to_string()
            );
            Ok((path, plain(value)))
        };
        let fields = given.into_iter().map(field).collect::<Result<_>>().context("expected")?;
        Ok(Self { whole: None, fields, is_no_call: false })
    }

    /// Its fields are those that the schema declares, so that they are the same for every input.
    fn whole(whole: Value, schema: &Schema) -> Result<Self> {
        if let Some(violation) = schema.violations(&whole).first() {
            bail!(
                "expected fails the schema ({}); for a part of the answer, write paths such as {{\"/total\": 12}}",
                describe(violation)
            );
        }
        let (whole, declared) = (plain(whole), schema.fields());
        let has_inner = |path: &str| {
            declared.iter().any(|it| it.path.rsplit_once('/').is_some_and(|(up, _)| up == path))
        };
        let leaves = declared.iter().filter(|it| !it.path.is_empty() && !has_inner(&it.path));
        let fields = leaves.filter_map(|it| FieldPath::try_from(it.path.clone()).ok());
        let fields = fields.map(|path| (path.clone(), plain(path.select(&whole))));
        Ok(Self { fields: fields.collect(), whole: Some(whole), is_no_call: false })
    }

    /// `delivered` holds the valid text answer or each call of the tool. It is None if the app got
    /// an error or something invalid.
    pub fn grade(&self, delivered: Option<Vec<Value>>) -> Truth {
        let answers: Option<Vec<_>> = delivered
            .filter(|answers| self.is_no_call || !answers.is_empty())
            .map(|answers| answers.into_iter().map(plain).collect());
        let grade = |is_right: &dyn Fn(&[Value]) -> bool| match &answers {
            None => Grade::Refused,
            Some(answers) if is_right(answers) => Grade::Right,
            Some(_) => Grade::Wrong,
        };
        let fields = self.fields.iter().map(|(path, value)| {
            let has_it = |answer| json_equal(&plain(path.select(answer)), value);
            let is_right = answers.iter().flatten().all(has_it);
            (path.to_string(), grade(&|_| is_right))
        });
        let fields: IndexMap<_, _> = fields.collect();
        let answer = grade(&|answers| match (answers, &self.whole) {
            _ if self.is_no_call => answers.is_empty(),
            ([answer], Some(whole)) => json_equal(answer, whole),
            ([_], None) => fields.values().all(|grade| *grade == Grade::Right),
            // The app would run the tool twice.
            _ => false,
        });
        Truth { answer, fields }
    }
}
