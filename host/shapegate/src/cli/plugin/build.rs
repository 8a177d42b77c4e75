//! `shapegate plugin build`.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytesize::ByteSize;

use super::{
    project::Project,
    setup::{self, Setup},
    template,
};

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Build a plugin with its language's toolchain, and put it in the plugins folder
///
/// The file is replaced in one step, and only by a component that loads. A running proxy whose
/// config uses the plugin picks it up by itself.
#[derive(clap::Args)]
pub struct Args {
    /// The plugin's source folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Build again whenever a source file is saved
    #[arg(long, short)]
    watch: bool,
    #[command(flatten)]
    setup: setup::Args,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let project = Project::open(&args.folder)?;
    let setup = args.setup.setup(Some(&project))?;
    template::write_helper(&project.folder, project.language)?;
    if !args.watch {
        return build(&project, &setup).await;
    }
    loop {
        let built_from = project.sources();
        if let Err(error) = build(&project, &setup).await {
            eprintln!("error: {error:#}");
        }
        eprintln!("watching {}", project.folder.display());
        while project.sources() == built_from {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

async fn build(project: &Project, setup: &Setup) -> Result<ExitCode> {
    let started = Instant::now();
    let component = project.language.build(&project.folder)?;
    let loaded = setup.sandbox.load(&project.name, &component).await;
    loaded.context("what was built does not load, so the plugin stays as it was")?;

    let path = setup.file.config.plugin_file(&project.name);
    replace(&path, &component).with_context(|| format!("cannot write {}", path.display()))?;
    let size = ByteSize::b(component.len() as u64);
    crate::cli::print(format!("built {} ({size}) in {:.1?}", path.display(), started.elapsed()))
}

/// By a rename, so that no reader sees half a file.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // The umask decides, as for any new file: the proxy may run as another user.
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
