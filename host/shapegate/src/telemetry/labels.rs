//! Bounds on label values, which requests and plugins could otherwise multiply without end.

use std::collections::HashSet;

use foldhash::fast::RandomState;
use parking_lot::RwLock;
use shapegate_enforce::Binding;

const MOST_VALUES: usize = 200;
const MOST_BYTES: usize = 200;

pub fn clip(value: &str) -> &str {
    &value[..value.floor_char_boundary(MOST_BYTES)]
}

/// The values that one label has taken.
#[derive(Default)]
struct Values(RwLock<HashSet<Box<str>, RandomState>>);

impl Values {
    fn admit<'a>(&self, value: &'a str) -> &'a str {
        let value = clip(value);
        let seen = self.0.read();
        if seen.contains(value) {
            return value;
        }
        if seen.len() < MOST_VALUES {
            drop(seen);
            let mut seen = self.0.write();
            if seen.len() < MOST_VALUES {
                seen.insert(value.into());
                return value;
            }
        }
        "other"
    }
}

/// Each method gives the value to count under: the value itself, or `other` past the cap.
#[derive(Default)]
pub struct Labels {
    apps: Values,
    contracts: Values,
    /// Apart, so that schemas without a name cannot crowd out those that have one.
    untitled: Values,
    models: Values,
    codes: Values,
    paths: Values,
    /// Apart, so that requests' own schemas cannot crowd out the fields of configured contracts.
    configured_paths: Values,
}

impl Labels {
    pub fn app<'a>(&self, name: &'a str) -> &'a str {
        if name.is_empty() { name } else { self.apps.admit(name) }
    }

    pub fn contract<'a>(&self, name: &'a str, configured: bool) -> &'a str {
        match name {
            _ if configured => name,
            _ if name.starts_with(Binding::UNTITLED) => self.untitled.admit(name),
            _ => self.contracts.admit(name),
        }
    }

    pub fn model<'a>(&self, name: &'a str) -> &'a str {
        self.models.admit(name)
    }

    pub fn code<'a>(&self, code: &'a str) -> &'a str {
        self.codes.admit(code)
    }

    pub fn path<'a>(&self, path: &'a str, configured: bool) -> &'a str {
        if configured { &self.configured_paths } else { &self.paths }.admit(path)
    }
}
