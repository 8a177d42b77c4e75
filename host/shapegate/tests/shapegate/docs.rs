//! The manual's config, commands and links, held to the product.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::kit::*;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let within = |folder: &str| {
        fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path())
    };
    let examples = within("examples").map(|path| path.join("README.md"));
    let paths = within("").chain(within("docs")).chain(within("examples")).chain(examples);
    let pages = paths.filter(|path| {
        path.is_file() && path.extension().is_some_and(|extension| extension == "md")
    });
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks(language: &str) -> Vec<String> {
    let opening = format!("{language}\n");
    let of_page = |text: &str| -> Vec<_> {
        text.split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| Some(block.strip_prefix(&opening)?.to_owned()))
            .collect()
    };
    pages().iter().flat_map(|(_, text)| of_page(text)).collect()
}

#[test]
fn every_config_loads_but_for_the_files_that_it_names() {
    let configs = blocks("toml");
    for config in &configs {
        let folder = Folder::new().env("HOSTED_API_KEY", "key").file("shapegate.toml", config);
        fs::remove_file(folder.path("review.json")).unwrap();
        let ran =
            folder.run(&["lint", "--config", "shapegate.toml", "--upstream", "http://127.0.0.1:9"]);
        let lacks_a_file =
            ["No such file", "there is no file"].iter().any(|cause| ran.stderr.contains(cause));
        assert!(ran.code == 0 || (ran.code == 2 && lacks_a_file), "{config}\n{}", ran.stderr);
    }
    assert!(configs.len() > 5);
}

#[test]
fn every_command_parses() {
    let scripts = blocks("sh").concat().replace("\\\n", " ");
    let commands: Vec<_> = (scripts.lines().flat_map(|line| line.split(['|', '&'])))
        .filter_map(|command| command.trim().strip_prefix("shapegate "))
        .map(|command| command.split(['#', '>', '<']).next().unwrap())
        .collect();
    let folder = Folder::new();
    for command in &commands {
        let words = command.split('\'').enumerate().flat_map(|(index, part)| {
            let quoted = index % 2 == 1;
            if quoted { vec![part] } else { part.split_whitespace().collect() }
        });
        // Arguments are checked in order, so help is shown only if all before it are known.
        let args: Vec<_> = words.chain(["--help"]).collect();
        assert_eq!(folder.run(&args).code, 0, "shapegate {command}");
    }
    assert!(commands.len() > 15);
    assert_eq!(folder.run(&["serve", "--nonsense", "--help"]).code, 2);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, text) in pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", path.display());
            let has_heading = || {
                fs::read_to_string(&target).unwrap().lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == wanted
                })
            };
            assert!(wanted.is_empty() || has_heading(), "{}: {link}", path.display());
        }
    }
}

#[test]
fn the_configs_schema_is_current_and_each_of_its_keys_is_in_the_manual() {
    let printed = Folder::new().run(&["config-schema"]).stdout;
    let committed = fs::read_to_string(root().join("docs/shapegate.schema.json")).unwrap();
    assert!(printed == committed, "run: cargo run -- config-schema > docs/shapegate.schema.json");

    let (schema, manual) =
        (parse(&printed), fs::read_to_string(root().join("docs/contracts.md")).unwrap());
    let tables = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    for key in
        tables.filter_map(|table| table["properties"].as_object()).flat_map(|keys| keys.keys())
    {
        assert!(manual.contains(key), "{key}");
    }
}
