//! The config, plugins folder and sandbox that the proxy would use.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use shapegate_sandbox::{Plugin, Sandbox};

use super::project::Project;
use crate::{
    config::{ConfigFile, Options},
    state,
};

#[derive(clap::Args)]
#[group(id = "setup")]
pub struct Args {
    /// The config, for its plugins folder and limits [default: shapegate.toml here, or above the source]
    #[arg(long, short, value_name = "FILE", env = "SHAPEGATE_CONFIG")]
    config: Option<PathBuf>,
    /// The folder of plugins [default: the config's, or else plugins, beside the source folder]
    #[arg(long, value_name = "FOLDER")]
    plugins: Option<PathBuf>,
    /// The folder for compiled plugins, which the proxy then need not compile again
    #[arg(long, value_name = "FOLDER", env = "SHAPEGATE_DATA_DIR")]
    data_dir: Option<PathBuf>,
}

pub struct Setup {
    pub file: ConfigFile,
    pub sandbox: Sandbox,
}

/// A plugin that the command line names.
pub struct Named {
    pub setup: Setup,
    pub plugin: Plugin,
    pub bytes: usize,
    /// Where its component came from.
    pub origin: String,
    /// If it was named by its source folder.
    pub project: Option<Project>,
}

impl Args {
    pub fn setup(self, project: Option<&Project>) -> Result<Setup> {
        let Self { config, plugins, data_dir } = self;
        let mut options = Options { config, plugins, data_dir, ..Options::default() }.located();
        if let (None, Some(project)) = (&options.config, project) {
            let mut above = project.folder.ancestors().map(|folder| folder.join("shapegate.toml"));
            options.config = above.find(|path| path.is_file());
            if options.config.is_none() {
                options.plugins.get_or_insert_with(|| project.folder.with_file_name("plugins"));
            }
        }
        let file = ConfigFile::read(&options)?;
        Ok(Setup { sandbox: state::sandbox(&file)?, file })
    }

    /// `target` is a source folder, a component's file, or a name as a config would give it.
    pub async fn load(self, target: &Path) -> Result<Named> {
        let project = target.is_dir().then(|| Project::open(target)).transpose()?;
        let setup = self.setup(project.as_ref())?;
        let is_file = target.extension().is_some_and(|extension| extension == "wasm");
        let name = match &project {
            Some(project) => project.name.clone(),
            None if is_file => target.file_stem().unwrap_or_default().display().to_string(),
            None => target.display().to_string(),
        };
        let path = if is_file { target.to_owned() } else { setup.file.config.plugin_file(&name) };

        let (origin, component) = match (&project, shapegate_sandbox::bundled(&name)) {
            (None, Some(bundled)) if !is_file && !path.exists() => {
                ("bundled".into(), bundled.to_vec())
            }
            _ => {
                let hint = match project {
                    Some(_) => " (`shapegate plugin build` makes it)",
                    None if is_file => "",
                    None => " (nor is there a source folder or a bundled plugin of that name)",
                };
                let component = fs::read(&path)
                    .with_context(|| format!("cannot read {}{hint}", path.display()))?;
                (path.display().to_string(), component)
            }
        };
        if project.as_ref().is_some_and(|project| project.is_newer_than(&path)) {
            eprintln!("warning: the source has changed since {origin} was built");
        }
        let plugin = setup.sandbox.load(&name, &component).await.with_context(|| origin.clone())?;
        Ok(Named { setup, plugin, bytes: component.len(), origin, project })
    }
}
