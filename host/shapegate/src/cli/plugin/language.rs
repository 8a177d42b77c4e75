//! How each language's own toolchain makes a component.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::{bundle::bundle, template::HELPER};

const WIT: &str = "shapegate/wit/rule.wit";
const JS_ENTRY: &str = "shapegate/guest.js";
const RUST_TARGET: &str = "wasm32-wasip2";
const CLANG: &str = "Install clang with the WASI C library. On Debian or Ubuntu:\n\n    \
                     apt install clang lld wasi-libc libclang-rt-dev-wasm32";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    C,
}

impl Language {
    /// The file by which a folder is known to hold a plugin in this language.
    pub fn marker(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "rule.py",
            Self::Js => "rule.js",
            Self::C => "rule.c",
        }
    }

    /// Builds the source in `folder`. The toolchain speaks for itself on standard error.
    pub fn build(self, folder: &Path) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let out = scratch.path().join("rule.wasm");
        let built = match self {
            Self::Rust => rust(folder)?,
            Self::Python => python(folder, out)?,
            Self::Js => js(folder, &scratch.path().canonicalize()?, out)?,
            Self::C => c(folder, out)?,
        };
        fs::read(&built).with_context(|| format!("cannot read {}", built.display()))
    }
}

fn rust(folder: &Path) -> Result<PathBuf> {
    let mut cargo = tool(folder, "cargo", "Install Rust from https://rustup.rs")?;
    ensure!(
        rust_libraries(folder, &["--target", RUST_TARGET])
            .is_some_and(|libraries| libraries.is_dir()),
        "Rust's target {RUST_TARGET} is missing. Install it with:\n\n    rustup target add {RUST_TARGET}"
    );
    let messages = run(cargo.args([
        "build",
        "--release",
        "--target",
        RUST_TARGET,
        "--message-format=json-render-diagnostics",
    ]))?;
    let component = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    };
    messages
        .lines()
        .rev()
        .find_map(component)
        .context("cargo built no component: is crate-type [\"cdylib\"]?")
}

fn python(folder: &Path, out: PathBuf) -> Result<PathBuf> {
    let install = "Install it with:\n\n    pip install componentize-py==0.25.1";
    let mut componentize = tool(folder, "componentize-py", install)?;
    run(componentize
        .args(["-d", WIT, "-w", "rule", "componentize", "shapegate.guest", "-o"])
        .arg(&out))?;
    Ok(out)
}

fn js(folder: &Path, scratch: &Path, out: PathBuf) -> Result<PathBuf> {
    let install =
        "Install it with:\n\n    npm install --global componentize-qjs@0.5.0 esbuild@0.28.2";
    let mut componentize = tool(folder, "componentize-qjs", install)?;
    componentize.args(["--wit", WIT, "--sync", "--js"]);
    let mut build = |entry: &Path| run(componentize.arg(entry).arg("--output").arg(&out));
    match tool(folder, "esbuild", install) {
        Ok(esbuild) => build(&bundle(esbuild, JS_ENTRY, scratch)?)?,
        // A rule without packages can do without it.
        Err(missing) => build(JS_ENTRY.as_ref())
            .map_err(|error| anyhow!("{error:#}. If the rule imports npm packages: {missing}"))?,
    };
    Ok(out)
}

fn c(folder: &Path, out: PathBuf) -> Result<PathBuf> {
    let mut clang = tool(folder, "clang", CLANG)?;
    // Every Rust toolchain has the linker, but not on the PATH.
    let in_rust = || {
        rust_libraries(folder, &[])
            .map(|libraries| libraries.with_file_name("bin/wasm-component-ld"))
    };
    let linker = which::which("wasm-component-ld")
        .ok()
        .or_else(|| in_rust().filter(|linker| linker.is_file()));
    let linker = linker.context(
        "wasm-component-ld is missing. It comes with Rust (https://rustup.rs) and with wasi-sdk",
    )?;
    let target = "--target=wasm32-wasi";
    let probe = tool(folder, "clang", CLANG)?
        .args([target, "-fsyntax-only", "-include", "wasi/api.h", "-xc", "-"])
        .output()?;
    ensure!(probe.status.success(), "clang has no C library for WASI. {CLANG}");

    clang.args([
        target,
        "-mexec-model=reactor",
        "-O2",
        "-s",
        "-Wall",
        "-Wextra",
        &format!("-Wl,--component-type,{WIT}"),
    ]);
    clang.arg(format!("-fuse-ld={}", linker.display())).arg("-o").arg(&out);
    for sources in [folder, &folder.join(HELPER)] {
        let entries =
            fs::read_dir(sources).with_context(|| format!("cannot read {}", sources.display()))?;
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        files.sort();
        clang.args(files.iter().filter(|file| file.extension() == Some("c".as_ref())));
    }
    run(&mut clang)?;
    Ok(out)
}

/// A program from the project's own environment, or else from the PATH.
fn tool(folder: &Path, name: &str, install: &str) -> Result<Command> {
    let own = env::join_paths([".venv/bin", "node_modules/.bin"].map(|bin| folder.join(bin))).ok();
    let program = which::which_in(name, own, folder).or_else(|_| which::which(name));
    let mut command =
        Command::new(program.ok().with_context(|| format!("{name} is missing. {install}"))?);
    command.current_dir(folder).stdin(Stdio::null());
    Ok(command)
}

/// Returns its standard output.
fn run(command: &mut Command) -> Result<String> {
    let name =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed, so the plugin stays as it was");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn rust_libraries(folder: &Path, target: &[&str]) -> Option<PathBuf> {
    let output = Command::new("rustc")
        .args(["--print", "target-libdir"])
        .args(target)
        .current_dir(folder)
        .output()
        .ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim_end().into())
}
