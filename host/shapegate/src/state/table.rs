//! A rule's table, read from its file.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use shapegate_sandbox::Table;

use super::sources::Sources;
use crate::files;

#[derive(Clone)]
pub struct LoadedTable {
    pub table: Arc<Table>,
    /// The file as it was when it was read.
    file: Sources,
}

impl LoadedTable {
    /// Reads off the main thread, which accepts connections.
    pub async fn read(path: &Path) -> Result<Self> {
        let mut file = Sources::default();
        let path = file.note(path).to_owned();
        let read = tokio::task::spawn_blocking(move || files::read_as(&path, "a table"));
        Ok(Self { table: read.await??, file })
    }

    pub fn is_current(&self) -> bool {
        self.file.current() == self.file
    }
}
