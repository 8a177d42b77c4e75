//! The files of a new plugin: the author's own, and the helper that hides the bindings.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use shapegate_sandbox::CONTRACT;

use super::{language::Language, project::CASES};

/// Each file's path and text.
type Files = &'static [(&'static str, &'static str)];

macro_rules! template {
    ($path:literal) => {
        include_str!(concat!("../../../templates/", $path))
    };
}

/// The first holds the rule.
pub fn own(language: Language) -> Files {
    match language {
        Language::Rust => &[
            ("src/lib.rs", template!("rust/lib.rs")),
            ("Cargo.toml", template!("rust/Cargo.toml.in")),
            (CASES, template!("cases.json")),
            (".gitignore", "target/\n"),
        ],
        Language::Python => &[
            ("rule.py", template!("python/rule.py")),
            (CASES, template!("cases.json")),
            (".gitignore", "__pycache__/\n.venv/\n"),
        ],
        Language::Js => &[
            ("rule.js", template!("js/rule.js")),
            (CASES, template!("cases.json")),
            (".gitignore", "node_modules/\n"),
        ],
        Language::C => &[("rule.c", template!("c/rule.c")), (CASES, template!("cases.json"))],
    }
}

/// The folder that holds the helper.
pub const HELPER: &str = "shapegate";

fn helper(language: Language) -> Files {
    match language {
        Language::Rust => &[
            ("Cargo.toml", template!("rust/sdk.toml")),
            ("src/lib.rs", template!("rust/sdk/lib.rs")),
            ("src/conversation.rs", template!("rust/sdk/conversation.rs")),
            ("src/document.rs", template!("rust/sdk/document.rs")),
        ],
        Language::Python => &[
            ("__init__.py", template!("python/shapegate/__init__.py")),
            ("guest.py", template!("python/shapegate/guest.py")),
        ],
        Language::Js => &[
            ("index.js", template!("js/shapegate/index.js")),
            ("guest.js", template!("js/shapegate/guest.js")),
            ("host.d.ts", template!("js/shapegate/host.d.ts")),
        ],
        Language::C => &[
            ("shapegate.h", template!("c/shapegate/shapegate.h")),
            ("conversation.h", template!("c/shapegate/conversation.h")),
            ("lookup.h", template!("c/shapegate/lookup.h")),
            ("guest.c", template!("c/shapegate/guest.c")),
            ("json.h", template!("c/shapegate/json.h")),
            ("json.c", template!("c/shapegate/json.c")),
        ],
    }
}

pub fn write_own(folder: &Path, language: Language, name: &str) -> Result<()> {
    own(language)
        .iter()
        .try_for_each(|(path, text)| write(&folder.join(path), &text.replace("{{name}}", name)))
}

/// Leaves a helper that is there as it is.
pub fn write_helper(folder: &Path, language: Language) -> Result<()> {
    let folder = folder.join(HELPER);
    if folder.exists() {
        return Ok(());
    }
    let mut files = helper(language).iter().chain([&("wit/rule.wit", CONTRACT)]);
    files.try_for_each(|(path, text)| write(&folder.join(path), text))
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
