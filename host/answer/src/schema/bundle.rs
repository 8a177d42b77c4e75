//! Gathers a schema and the files that it refers to into one document.

use indexmap::IndexMap;
use jsonschema::Draft;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::SchemaError;
use crate::json;

const MAX_FILES: usize = 1000;

/// Makes a configured schema self-contained. `load` is given each file that a `$ref` names, as a
/// path relative to the root schema's folder.
///
/// The files go under `$defs`, and references to them become pointers, which providers can follow too.
pub fn bundle(
    mut root: Value,
    load: &mut dyn FnMut(&str) -> Result<Value, String>,
) -> Result<Value, SchemaError> {
    let draft = Draft::default().detect(&root);
    let folder = if matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7) {
        "definitions"
    } else {
        "$defs"
    };
    let taken = root
        .get(folder)
        .and_then(Value::as_object)
        .map_or(Vec::new(), |taken| taken.keys().cloned().collect());
    let mut bundler = Bundler {
        folder,
        id: draft.id_keyword(),
        taken,
        files: IndexMap::new(),
        own_ids: Vec::new(),
    };
    bundler.relink_file(&mut root, "", "");

    let mut loaded = Map::new();
    while let Some((file, Source { name, wanted_at })) = bundler.files.get_index(loaded.len()) {
        if loaded.len() == MAX_FILES {
            return Err(SchemaError::PastLimit(format!(
                "the schema refers to more than {MAX_FILES} files"
            )));
        }
        let (file, name) = (file.clone(), name.clone());
        let mut schema = load(&file)
            .map_err(|cause| SchemaError::invalid(wanted_at, format!("{file}: {cause}")))?;
        bundler.relink_file(&mut schema, &file, &format!("/{folder}/{name}"));
        if let Value::Object(keywords) = &mut schema {
            // With an id of its own, its pointers would start from it and not from the root.
            keywords.shift_remove(bundler.id);
            if keywords
                .get("$schema")
                .and_then(Value::as_str)
                .is_some_and(|uri| Draft::from_schema_uri(uri) == draft)
            {
                keywords.shift_remove("$schema");
            }
        }
        loaded.insert(name, schema);
    }
    if !loaded.is_empty() {
        let definitions = root
            .as_object_mut()
            .map(|root| root.entry(folder).or_insert_with(|| Map::new().into()));
        let definitions = definitions.and_then(Value::as_object_mut);
        definitions
            .ok_or_else(|| SchemaError::invalid(format!("/{folder}"), "it must be an object"))?
            .extend(loaded);
    }
    Ok(root)
}

struct Bundler {
    /// The keyword that holds definitions.
    folder: &'static str,
    /// The keyword that gives a schema its id.
    id: &'static str,
    /// The names of definitions.
    taken: Vec<String>,
    files: IndexMap<String, Source>,
    /// The ids within the file at hand, its own first. A reference to one names no other file.
    own_ids: Vec<String>,
}

struct Source {
    name: String,
    /// The first reference to it.
    wanted_at: String,
}

impl Bundler {
    /// Rewrites the references in `schema`, which came from `file` and will stand at `home`.
    fn relink_file(&mut self, schema: &mut Value, file: &str, home: &str) {
        let (id, mut ids) =
            (self.id, vec![schema.get(self.id).and_then(Value::as_str).unwrap_or("").to_owned()]);
        each_subschema(schema, home, &mut |keywords, _| {
            ids.extend(keywords.get(id).and_then(Value::as_str).map(Into::into))
        });
        self.own_ids = ids;
        // Below an inner id, pointers start from there, and must stay as they are.
        let mut inner: Option<String> = None;
        each_subschema(schema, home, &mut |keywords, path| {
            let has_id =
                keywords.get(id).and_then(Value::as_str).is_some_and(|id| !id.starts_with('#'));
            if !inner.as_ref().is_some_and(|inner| json::is_within(path, inner)) {
                inner = (has_id && path != home).then(|| path.to_owned());
            }
            if let (None, Some(Value::String(reference))) = (&inner, keywords.get_mut("$ref"))
                && let Some(relinked) = self.relink(reference, file, home, path)
            {
                *reference = relinked;
            }
        });
    }

    fn relink(&mut self, reference: &str, file: &str, home: &str, path: &str) -> Option<String> {
        let (target, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let is_id = |id: &String| {
            let is_whole =
                |head: &str| head.is_empty() || head.ends_with('/') || target.starts_with('/');
            id.strip_suffix(target).is_some_and(is_whole)
        };
        let home = if target.is_empty() || is_id(&self.own_ids[0]) {
            home.to_owned()
        } else if target.contains(':') || target.starts_with("//") || self.own_ids.iter().any(is_id)
        {
            return None;
        } else {
            let file = resolve(file, &percent_decode_str(target).decode_utf8_lossy());
            let folder = self.folder;
            format!("/{folder}/{}", self.name_for(file, path))
        };
        let is_anchor = !fragment.is_empty() && !fragment.starts_with('/');
        Some(if is_anchor { format!("#{fragment}") } else { format!("#{home}{fragment}") })
    }

    fn name_for(&mut self, file: String, path: &str) -> &str {
        let source = self.files.entry(file).or_insert_with_key(|file| {
            let stem =
                file.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or("");
            let mut name = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            while name.is_empty() || self.taken.contains(&name) {
                name.push('_');
            }
            self.taken.push(name.clone());
            Source { name, wanted_at: json::join(path, "$ref") }
        });
        &source.name
    }
}

/// The path of `target` as seen from `file`, without dot segments where they can go.
fn resolve(file: &str, target: &str) -> String {
    let folder = file
        .rsplit_once('/')
        .filter(|_| !target.starts_with('/'))
        .map(|(folder, _)| folder.split('/'));
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.into_iter().flatten().chain(target.split('/')) {
        match part {
            "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// Visits every object that may be a schema, outer ones first. Data, such as an `enum`, is left out.
fn each_subschema(
    schema: &mut Value,
    path: &str,
    visit: &mut dyn FnMut(&mut Map<String, Value>, &str),
) {
    match schema {
        Value::Array(items) => {
            (0..)
                .zip(items)
                .for_each(|(index, item)| each_subschema(item, &format!("{path}/{index}"), visit));
        }
        Value::Object(keywords) => {
            visit(keywords, path);
            for (keyword, value) in keywords {
                let path = json::join(path, keyword);
                match (keyword.as_str(), value) {
                    ("const" | "enum" | "default" | "examples", _) => {}
                    (
                        "properties" | "patternProperties" | "dependentSchemas" | "dependencies"
                        | "$defs" | "definitions",
                        Value::Object(named),
                    ) => named.iter_mut().for_each(|(name, inner)| {
                        each_subschema(inner, &json::join(&path, name), visit)
                    }),
                    (_, value) => each_subschema(value, &path, visit),
                }
            }
        }
        _ => {}
    }
}
