//! The files that a state was built from, to tell when it is out of date.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// Device, inode, size and time of change, with links followed. None for a missing file.
type Stamp = Option<(u64, u64, u64, i64, i64)>;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Sources(BTreeMap<PathBuf, Stamp>);

impl Sources {
    /// Call it before reading, so that a write during the read counts as a change.
    pub fn note<'a>(&mut self, path: &'a Path) -> &'a Path {
        self.0.entry(path.to_owned()).or_insert_with(|| stamp(path));
        path
    }

    /// The same files as they are now.
    pub fn current(&self) -> Self {
        Self(self.0.keys().map(|path| (path.clone(), stamp(path))).collect())
    }

    /// Editors and Kubernetes replace files, so it is folders that must be watched: those of the
    /// files, and those that links lead to.
    pub fn folders(&self) -> BTreeSet<PathBuf> {
        let spellings =
            self.0.keys().flat_map(|path| [std::path::absolute(path), fs::canonicalize(path)]);
        spellings.flatten().filter_map(|path| path.parent()?.canonicalize().ok()).collect()
    }
}

fn stamp(path: &Path) -> Stamp {
    let file = fs::metadata(path).ok()?;
    Some((file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
