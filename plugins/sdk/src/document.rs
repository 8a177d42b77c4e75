//! Picks values out of an answer in one pass, without building the rest.

use std::fmt::{self, Write};

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::value::RawValue;

/// An answer as text. A rule that needs few of its values takes this in place of a parsed type, and
/// so stays within its limits on the largest answers. Numbers keep their digits.
#[derive(Clone, Copy)]
pub struct Document<'a>(&'a str);

/// Values, each with its JSON Pointer, in the answer's order.
type Found<'a> = Vec<(String, &'a RawValue)>;

impl<'a> crate::Answer<'a> for Document<'a> {
    fn read(json: &'a str) -> serde_json::Result<Self> {
        Ok(Self(json))
    }
}

impl<'a> From<&'a RawValue> for Document<'a> {
    fn from(value: &'a RawValue) -> Self {
        Self(value.get())
    }
}

impl<'a> Document<'a> {
    /// The values at `pattern`: a JSON Pointer in which `*` stands for any item or key.
    pub fn select(self, pattern: &str) -> serde_json::Result<Found<'a>> {
        self.walk(&|path| {
            let mut wanted = pattern.split('/');
            if !path
                .split('/')
                .all(|part| wanted.next().is_some_and(|want| want == "*" || want == part))
            {
                Step::Skip
            } else if wanted.next().is_some() {
                Step::Enter
            } else {
                Step::Take
            }
        })
    }

    /// The values at `paths`, which must be sorted. A path that leads to another is left out.
    pub fn pick(self, paths: &[String]) -> serde_json::Result<Found<'a>> {
        self.walk(&|path| {
            let later = &paths[paths.partition_point(|other| other.as_str() < path)..];
            let mut step = Step::Skip;
            for rest in later.iter().map_while(|other| other.strip_prefix(path)) {
                match rest.as_bytes().first() {
                    None => step = Step::Take,
                    Some(b'/') => return Step::Enter,
                    // Sorted, so those inside it have been passed.
                    Some(next) if *next > b'/' => break,
                    Some(_) => {}
                }
            }
            step
        })
    }

    fn walk(self, step: &dyn Fn(&str) -> Step) -> serde_json::Result<Found<'a>> {
        let mut walk = Walk { step, path: String::new(), found: Vec::new() };
        walk.deserialize(&mut serde_json::Deserializer::from_str(self.0))?;
        Ok(walk.found)
    }
}

enum Step {
    Skip,
    Enter,
    Take,
}

struct Walk<'a, 's> {
    step: &'s dyn Fn(&str) -> Step,
    path: String,
    found: Found<'a>,
}

impl<'a> DeserializeSeed<'a> for &mut Walk<'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<(), D::Error> {
        match (self.step)(&self.path) {
            Step::Skip => IgnoredAny::deserialize(json).map(drop),
            Step::Enter => json.deserialize_any(self),
            Step::Take => Deserialize::deserialize(json)
                .map(|value| self.found.push((self.path.clone(), value))),
        }
    }
}

macro_rules! nothing_inside {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'a> Visitor<'a> for &mut Walk<'a, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        let parent = self.path.len();
        for index in 0_usize.. {
            self.path.truncate(parent);
            let _ = write!(self.path, "/{index}");
            if items.next_element_seed(&mut *self)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<(), A::Error> {
        let parent = self.path.len();
        while let Some(key) = members.next_key::<String>()? {
            self.path.truncate(parent);
            self.path.push('/');
            for character in key.chars() {
                match character {
                    '~' => self.path.push_str("~0"),
                    '/' => self.path.push_str("~1"),
                    other => self.path.push(other),
                }
            }
            members.next_value_seed(&mut *self)?;
        }
        Ok(())
    }

    nothing_inside!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );
}
