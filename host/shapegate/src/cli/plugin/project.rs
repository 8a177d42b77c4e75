//! A folder that holds one plugin's source.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::language::Language;

pub const CASES: &str = "cases.json";

const SOURCE_EXTENSIONS: [&str; 9] = ["rs", "toml", "py", "js", "mjs", "cjs", "c", "h", "json"];
/// What toolchains fill, besides hidden folders.
const GENERATED: [&str; 4] = ["target", "node_modules", "__pycache__", "venv"];

pub struct Project {
    /// Absolute.
    pub folder: PathBuf,
    /// The plugin is named after its folder.
    pub name: String,
    pub language: Language,
}

impl Project {
    pub fn open(path: &Path) -> Result<Self> {
        let folder =
            path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        let languages = Language::value_variants();
        let language = *languages.iter().find(|language| folder.join(language.marker()).is_file()).with_context(|| {
            let markers: Vec<_> = languages.iter().map(|language| language.marker()).collect();
            format!(
                "{} holds no plugin's source: it has none of {}. `shapegate plugin new` starts one",
                folder.display(),
                markers.join(", ")
            )
        })?;
        let name = folder.file_name().unwrap_or_default().display().to_string();
        Ok(Self { folder, name, language })
    }

    /// The files that a build may read, each with the time of its last change.
    pub fn sources(&self) -> BTreeMap<PathBuf, SystemTime> {
        let (mut sources, mut folders) = (BTreeMap::new(), vec![self.folder.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name().display().to_string());
                if name.starts_with('.') || name == CASES || GENERATED.contains(&&*name) {
                    continue;
                }
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(path);
                } else if SOURCE_EXTENSIONS
                    .iter()
                    .any(|known| path.extension() == Some(known.as_ref()))
                {
                    sources.extend(modified(&path).map(|time| (path, time)));
                }
            }
        }
        sources
    }

    pub fn is_newer_than(&self, component: &Path) -> bool {
        self.sources().into_values().max() > modified(component)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}
