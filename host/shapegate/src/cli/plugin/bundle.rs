//! Joins a JavaScript rule and the npm packages that it imports into one module, with esbuild.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};
use serde_json::Value;

const STACK: &str = include_str!("../../../templates/js/stack.js");

/// Writes the bundle of `entry` into `scratch`, and returns its path.
pub fn bundle(mut esbuild: Command, entry: &str, scratch: &Path) -> Result<PathBuf> {
    let path = scratch.join("bundle.js");
    // A package's build for browsers is the one that does without Node.
    esbuild.args([entry, "--bundle", "--format=esm", "--platform=browser", "--target=es2022"]);
    esbuild.args(["--external:shapegate:*", "--define:global=globalThis", "--log-level=warning"]);
    esbuild.args(["--sourcemap=external", "--sources-content=false"]);
    let output = esbuild.arg(format!("--outfile={}", path.display())).output();
    let output = output.context("cannot run esbuild")?;

    let report = String::from_utf8_lossy(&output.stderr);
    // Its advice is about flags that the author cannot set.
    let is_advice = |part: &&str| part.contains("--platform=node") || part.contains("as external");
    report
        .split_inclusive("\n\n")
        .filter(|part| !is_advice(part))
        .for_each(|part| eprint!("{part}"));
    if !output.status.success() {
        bail!("{}, so the plugin stays as it was", cause(&report));
    }

    let mut map: Value = serde_json::from_slice(&fs::read(path.with_extension("js.map"))?)?;
    let folder = esbuild.get_current_dir().unwrap_or(scratch);
    for source in map["sources"].as_array_mut().into_iter().flatten() {
        *source = shown(&scratch.join(source.as_str().unwrap_or_default()), folder).into();
    }
    // In a block, so that the function's name meets none of the bundle's.
    let stack = STACK.replace("export function", "function");
    let code = fs::read_to_string(&path)?;
    fs::write(&path, format!("{code}\n{{\n{stack}\ntraceToSources({map});\n}}\n"))?;
    Ok(path)
}

/// What to do about esbuild's first error, if that is an import.
fn cause(report: &str) -> String {
    let unresolved = || {
        let error = report.split("[ERROR] ").nth(1)?;
        Some((error.strip_prefix("Could not resolve \"")?.split('"').next()?, error))
    };
    match unresolved() {
        Some((name, error)) if name.starts_with("node:") || error.contains("built into node") => {
            format!("{name} is a part of Node, and a rule runs without Node, files or a network")
        }
        Some((name, _)) if !name.starts_with(['.', '/', '#']) => {
            let steps = if name.starts_with('@') { 2 } else { 1 };
            let package = name.split('/').take(steps).collect::<Vec<_>>().join("/");
            format!("{name} is not installed (run `npm install {package}` in the rule's folder)")
        }
        _ => "esbuild failed".into(),
    }
}

/// A source's path from the rule's folder. A component must not name the machine that built it.
fn shown(source: &Path, folder: &Path) -> String {
    let source = source.canonicalize().unwrap_or_else(|_| source.into());
    let inside = folder.ancestors().find_map(|above| source.strip_prefix(above).ok());
    inside.unwrap_or(&source).display().to_string()
}
