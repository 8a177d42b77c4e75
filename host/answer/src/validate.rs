//! Finds where and how a value fails its schema.
//!
//! The validator decides what is valid. It is never asked for its errors, whose number grows
//! exponentially through unions: this walks down to the failing values, by the nearest branches.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use crate::{
    Violation, budget,
    json::{self, quote, quote_text},
    schema::{Kinds, Node},
    subschemas::{Subschemas, consequences},
    union::Union,
};

/// About how many bytes of allowed values a message lists.
const LIST_BYTES: usize = 400;
/// For the paths of all violations together. Each repeats the keys above it, which may be huge.
const MAX_PATH_BYTES: usize = 8 << 20;

/// How `value`, which stands at `path`, fails `subschemas`: at most `most` violations, and at least one if it does.
pub(crate) fn violations(
    subschemas: &Subschemas<'_>,
    value: &Value,
    path: &str,
    most: usize,
) -> Vec<Violation> {
    let mut report = Report { found: Vec::new(), most: most.max(1), path_bytes: 0 };
    report.value(subschemas, value, path);
    // A stream's members come here one by one, without their object.
    if let Some(key) = value.is_null().then(|| json::segments(path).last()).flatten() {
        let holders = Subschemas::new(subschemas.nodes().filter_map(|node| node.holder(&key)));
        if holders.names(&key) {
            offer_omission(&holders, &key, &mut report.found);
        }
    }
    report.found
}

/// The violation of an undeclared `key` in the object at `path`.
pub(crate) fn forbidden_key(subschemas: &Subschemas<'_>, key: &str, path: &str) -> Violation {
    let is_closed = |keyword| {
        subschemas.nodes().any(|node| node.get(keyword).is_some_and(|rest| rest == false))
    };
    let code = ["additionalProperties", "unevaluatedProperties"]
        .into_iter()
        .find(|keyword| is_closed(keyword));
    let allowed =
        list(subschemas.keys().filter(|known| !subschemas.forbids(known)).map(quote_text));
    let expected =
        if allowed.is_empty() { "no such key".into() } else { format!("only the keys {allowed}") };
    Violation::new(
        json::join(path, key),
        code.unwrap_or("properties"),
        format!("expected {expected}, got {}", quote_text(key)),
    )
}

/// Adds to the violations of a null under `key` that the key may be left out, if it may. A model that
/// is asked only for a value makes one up.
fn offer_omission(subschemas: &Subschemas<'_>, key: &str, found: &mut [Violation]) {
    if !found.is_empty() && !subschemas.requires(key) {
        for violation in found {
            violation.message += "; this key is optional, so leave it out if there is no value";
        }
    }
}

struct Report {
    found: Vec<Violation>,
    most: usize,
    path_bytes: usize,
}

impl Report {
    fn is_full(&self) -> bool {
        self.found.len() >= self.most || self.path_bytes > MAX_PATH_BYTES
    }

    fn push(&mut self, violation: Violation) {
        budget::spend(16);
        // Two subschemas often say the same of one value.
        let mut here = self.found.iter().rev().take_while(|other| other.path == violation.path);
        if !self.is_full() && !here.any(|other| *other == violation) {
            self.path_bytes += violation.path.len();
            self.found.push(violation);
        }
    }

    fn expected(&mut self, path: &str, code: &str, expected: &str, got: &str) {
        self.push(Violation::new(path, code, format!("expected {expected}, got {got}")));
    }

    fn value(&mut self, subschemas: &Subschemas<'_>, value: &Value, path: &str) {
        if self.is_full() || subschemas.accepts(value) {
            return;
        }
        let before = self.found.len();
        let mut subschemas = subschemas.clone();
        subschemas.grow(|node| {
            let mut branches = consequences(node, value);
            branches.extend(Union::all_of(node).filter_map(|union| self.union(union, value, path)));
            branches
        });
        for node in subschemas.nodes() {
            self.keywords(node, value, path);
        }
        budget::descend(|| match value {
            Value::Object(members) => self.members(&subschemas, members, path),
            Value::Array(items) => self.items(&subschemas, items, path),
            _ => {}
        });
        if self.found.len() == before {
            self.unexplained(&subschemas, value, path);
        }
    }

    /// Reports what is wrong with the union as a whole, or gives the branch to look into.
    fn union<'a>(&mut self, union: Union<'a>, value: &Value, path: &str) -> Option<Node<'a>> {
        match union.matches(value) {
            0 => {}
            1 => return None,
            _ if union.keyword == "anyOf" => return None,
            _ => {
                let got = format!("{}, which fits several", quote(value));
                self.expected(
                    path,
                    "oneOf",
                    "a value that fits exactly one of the alternatives",
                    &got,
                );
                return None;
            }
        }
        let choices = |branch: Node<'a>| Subschemas::new([branch]).choices();
        let admitted: Option<Vec<_>> =
            union.branches().filter(|branch| branch.kinds().admits(value)).map(choices).collect();
        if !union.kinds().admits(value) {
            self.expected(path, "type", &union.kinds().describe(), &quote(value));
        } else if let Some(admitted) = admitted.filter(|admitted| admitted.len() > 1) {
            self.expected(path, "enum", &one_of(admitted.into_iter().flatten()), &quote(value));
        } else if let Some((key, allowed)) = union.unknown_tag(value) {
            self.expected(&json::join(path, key), "enum", &one_of(allowed), &quote(&value[key]));
        } else {
            return union.nearest(value).first().copied();
        }
        None
    }

    fn keywords(&mut self, node: Node<'_>, value: &Value, path: &str) {
        for keyword in node.failed_assertions(value) {
            let (expected, got) = assertion(node, keyword, value);
            self.expected(path, keyword, &expected, &got);
        }
        if let Some(unwanted) = node.child("not").filter(|unwanted| unwanted.accepts(value)) {
            self.expected(
                path,
                "not",
                &format!("a value that does not fit {}", quote(unwanted.json())),
                &quote(value),
            );
        }
    }

    fn members(&mut self, subschemas: &Subschemas<'_>, members: &Map<String, Value>, path: &str) {
        for key in
            subschemas.required().filter(|key| !members.contains_key(*key)).collect::<IndexSet<_>>()
        {
            self.expected(
                &json::join(path, key),
                "required",
                &expectation(&subschemas.member(key)),
                "no such field",
            );
        }
        for (node, keyword) in subschemas
            .nodes()
            .flat_map(|node| [(node, "dependentRequired"), (node, "dependencies")])
        {
            let dependencies = node.get(keyword).and_then(Value::as_object).into_iter().flatten();
            for (cause, keys) in dependencies.filter(|(cause, _)| members.contains_key(*cause)) {
                let keys = keys.as_array().into_iter().flatten().filter_map(Value::as_str);
                for key in keys.filter(|key| !members.contains_key(*key)) {
                    let expected = format!("this field, because {} is given", quote_text(cause));
                    self.expected(&json::join(path, key), keyword, &expected, "no such field");
                }
            }
        }
        for (key, member) in members {
            if self.is_full() {
                return;
            }
            let names =
                Subschemas::new(subschemas.nodes().filter_map(|node| node.child("propertyNames")));
            for failure in violations(&names, &key.as_str().into(), "", 1) {
                self.push(Violation::new(
                    json::join(path, key),
                    "propertyNames",
                    format!("as a key, {}", failure.message),
                ));
            }
            match subschemas.member(key) {
                inner if inner.kinds() == Kinds::NONE => {
                    self.push(forbidden_key(subschemas, key, path))
                }
                inner => {
                    let before = self.found.len();
                    self.value(&inner, member, &json::join(path, key));
                    if member.is_null() {
                        offer_omission(subschemas, key, &mut self.found[before..]);
                    }
                }
            }
        }
    }

    fn items(&mut self, subschemas: &Subschemas<'_>, items: &[Value], path: &str) {
        for (node, wanted) in
            subschemas.nodes().filter_map(|node| Some((node, node.child("contains")?)))
        {
            let count = items.iter().filter(|item| wanted.accepts(item)).count();
            let bound = |keyword| node.get(keyword).and_then(Value::as_f64);
            let (least, most) = (
                bound("minContains").unwrap_or(1.0),
                bound("maxContains").unwrap_or(f64::INFINITY),
            );
            let (code, bound) = match count as f64 {
                count if count > most => ("maxContains", format!("at most {most}")),
                count if count >= least => continue,
                _ => (
                    bound("minContains").map_or("contains", |_| "minContains"),
                    format!("at least {least}"),
                ),
            };
            self.expected(
                path,
                code,
                &format!("{bound} of the items to fit {}", quote(wanted.json())),
                &count.to_string(),
            );
        }
        for (index, item) in items.iter().enumerate() {
            let inner = subschemas.item(index);
            if self.is_full() {
                return;
            } else if inner.kinds() == Kinds::NONE {
                return self.expected(
                    path,
                    "items",
                    &format!("at most {index} items"),
                    &items.len().to_string(),
                );
            }
            self.value(&inner, item, &json::join(path, &index.to_string()));
        }
    }

    /// For failures that cannot be traced to one keyword without annotations or a dynamic scope.
    fn unexplained(&mut self, subschemas: &Subschemas<'_>, value: &Value, path: &str) {
        let suspects = [
            ("unevaluatedProperties", "only the keys that go with the rest of the object"),
            ("unevaluatedItems", "only the items that go with the rest of the array"),
        ];
        let suspect = suspects
            .into_iter()
            .find(|(keyword, _)| subschemas.nodes().any(|node| node.get(keyword).is_some()));
        let (code, expected) = suspect.unwrap_or(("schema", "a value that meets its schema"));
        self.expected(path, code, expected, &quote(value));
    }
}

/// What `keyword` of `node` expected, and what came.
fn assertion(node: Node<'_>, keyword: &str, value: &Value) -> (String, String) {
    let setting = &node.json()[keyword];
    let is_flagged = |flag| node.get(flag).is_some_and(|flag| flag == true);
    let bound = quote(setting);
    let size =
        value.as_str().map_or_else(|| json::children(value).count(), |text| text.chars().count());
    let unit = if keyword.ends_with("Length") {
        "characters"
    } else if value.is_array() {
        "items"
    } else {
        "keys"
    };
    let expected = match keyword {
        "type" => Kinds::named(setting).describe(),
        "enum" => one_of(json::children(setting)),
        "const" => bound,
        "minimum" if !is_flagged("exclusiveMinimum") => format!("at least {bound}"),
        "maximum" if !is_flagged("exclusiveMaximum") => format!("at most {bound}"),
        "minimum" | "exclusiveMinimum" => format!("more than {bound}"),
        "maximum" | "exclusiveMaximum" => format!("less than {bound}"),
        "multipleOf" => format!("a multiple of {bound}"),
        "pattern" => format!("a string that matches {}", json::start_of(setting, LIST_BYTES).0),
        "format" => format!("the format {bound}{}", format_example(setting)),
        "uniqueItems" => return ("no two items alike".into(), "a repeated item".into()),
        _ if keyword.starts_with("min") => {
            return (format!("at least {bound} {unit}"), size.to_string());
        }
        _ => return (format!("at most {bound} {unit}"), size.to_string()),
    };
    (expected, quote(value))
}

fn format_example(format: &Value) -> &'static str {
    match format.as_str() {
        Some("date") => " (YYYY-MM-DD)",
        Some("time") => " (hh:mm:ss, then Z or an offset)",
        Some("date-time") => " (YYYY-MM-DDThh:mm:ss, then Z or an offset)",
        Some("duration") => " (ISO 8601, as in P1DT2H)",
        _ => "",
    }
}

/// What belongs at `subschemas`, in a few words.
fn expectation(subschemas: &Subschemas<'_>) -> String {
    match subschemas.choices() {
        Some(choices) => one_of(choices),
        None if subschemas.kinds() == Kinds::ALL => "a value".into(),
        None => subschemas.kinds().describe(),
    }
}

fn one_of<'a>(choices: impl IntoIterator<Item = &'a Value>) -> String {
    format!("one of {}", list(choices.into_iter().map(quote)))
}

/// The distinct `entries`, as far as a message has room for them.
pub(crate) fn list(entries: impl Iterator<Item = String>) -> String {
    let (mut listed, mut bytes) = (IndexSet::new(), 0);
    for entry in entries {
        if bytes > LIST_BYTES {
            listed.insert("…".into());
            break;
        }
        let length = entry.len();
        bytes += if listed.insert(entry) { length + 2 } else { 0 };
    }
    Vec::from_iter(listed).join(", ")
}
