//! `shapegate plugin new`.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use shapegate_sandbox::CONTRACT;

use super::{language::Language, project::CASES};

/// Start a plugin: a working rule with its test cases, in a folder of its own
#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its name is the plugin's
    name: PathBuf,
    /// The language to write it in
    #[arg(long, short)]
    lang: Language,
}

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../../templates/", $path))
    };
}

/// Each file's path and text. The first is the one that the author edits.
fn files(language: Language) -> &'static [(&'static str, &'static str)] {
    match language {
        Language::Rust => &[
            ("src/lib.rs", template!("rust/lib.rs")),
            ("Cargo.toml", template!("rust/Cargo.toml.in")),
            (".gitignore", "target/\n"),
            ("sdk/Cargo.toml", template!("rust/sdk.toml")),
            ("sdk/src/lib.rs", template!("rust/sdk/lib.rs")),
            ("sdk/src/document.rs", template!("rust/sdk/document.rs")),
            ("sdk/wit/rule.wit", CONTRACT),
        ],
        Language::Python => &[
            ("rule.py", template!("python/rule.py")),
            (".gitignore", "__pycache__/\n.venv/\n"),
            ("shapegate/__init__.py", template!("python/shapegate/__init__.py")),
            ("shapegate/guest.py", template!("python/shapegate/guest.py")),
            ("wit/rule.wit", CONTRACT),
        ],
        Language::Js => &[
            ("rule.js", template!("js/rule.js")),
            (".gitignore", "node_modules/\n"),
            ("shapegate/index.js", template!("js/shapegate/index.js")),
            ("shapegate/guest.js", template!("js/shapegate/guest.js")),
            ("shapegate/host.d.ts", template!("js/shapegate/host.d.ts")),
            ("wit/rule.wit", CONTRACT),
        ],
        Language::C => &[
            ("rule.c", template!("c/rule.c")),
            ("shapegate/shapegate.h", template!("c/shapegate/shapegate.h")),
            ("shapegate/guest.c", template!("c/shapegate/guest.c")),
            ("shapegate/json.h", template!("c/shapegate/json.h")),
            ("shapegate/json.c", template!("c/shapegate/json.c")),
            ("wit/rule.wit", CONTRACT),
        ],
    }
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

    for (path, text) in files(*lang).iter().chain([&(CASES, template!("cases.json"))]) {
        let path = folder.join(path);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(&path, text.replace("{{name}}", name))
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    if shapegate_sandbox::bundled(name).is_some() {
        eprintln!("warning: once built, this takes the place of the bundled plugin {name}");
    }
    crate::cli::print(format!(
        "Your rule is in {}, and its test cases are in {}. Next:\n\n    \
         shapegate plugin build {shown}\n    shapegate plugin test {shown}\n\n\
         Then add it to a contract in shapegate.toml:\n\n    \
         [[contracts.{name}.rules]]\n    plugin = \"{name}\"",
        folder.join(files(*lang)[0].0).display(),
        folder.join(CASES).display(),
    ))
}
