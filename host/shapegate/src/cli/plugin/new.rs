//! `shapegate plugin new`.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};

use super::{language::Language, project::CASES, template};

/// Start a plugin: a working rule with its test cases, in a folder of its own
#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its name is the plugin's
    name: PathBuf,
    /// The language to write it in
    #[arg(long, short)]
    lang: Language,
}

pub fn run(Args { name: folder, lang }: &Args) -> Result<ExitCode> {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    ensure!(
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)),
        "a plugin's name starts with a letter, and has only a to z, digits, - and _"
    );
    let shown = folder.display();
    let is_free =
        !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{shown} already exists");

    template::write_own(folder, *lang, name)?;
    template::write_helper(folder, *lang)?;
    if shapegate_sandbox::bundled(name).is_some() {
        eprintln!("warning: once built, this takes the place of the bundled plugin {name}");
    }
    crate::cli::print(format!(
        "Your rule is in {}, and its test cases are in {}. Next:\n\n    \
         shapegate plugin build {shown}\n    shapegate plugin test {shown}\n\n\
         Then add it to a contract in shapegate.toml:\n\n    \
         [[contracts.YOUR-CONTRACT.rules]]\n    plugin = \"{name}\"",
        folder.join(template::own(*lang)[0].0).display(),
        folder.join(CASES).display(),
    ))
}
