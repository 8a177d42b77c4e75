//! The binary's modules import only downward.

use std::{fs, path::Path};

/// The modules that `path`, a file or a folder, names after `crate::`.
fn imports(path: &Path, modules: &[&str]) -> Vec<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.flat_map(|entry| imports(&entry.unwrap().path(), modules)).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let mut found = Vec::new();
    for rest in text.split("crate::").skip(1) {
        // Only the first name of each path counts, as `a` and `c` in `{a::b, c::{d}}`.
        let (mut depth, mut names) = (0, String::new());
        for letter in rest.chars() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            if depth == 0 && !letter.is_alphanumeric() && letter != '_' {
                break;
            }
            names.extend((depth <= 1).then_some(letter));
        }
        let firsts = names
            .split(',')
            .filter_map(|name| name.trim_matches(['{', ' ', '\n']).split(':').next());
        found.extend(firsts.filter(|name| modules.contains(name)).map(str::to_owned));
    }
    found
}

#[test]
fn each_module_imports_only_those_that_main_lists_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let main = fs::read_to_string(source.join("main.rs")).unwrap();
    let modules: Vec<_> =
        main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let mut seen = 0;
    for (floor, module) in modules.iter().enumerate() {
        let folder = source.join(module);
        let path = if folder.is_dir() { folder } else { folder.with_extension("rs") };
        for import in imports(&path, &modules) {
            assert!(modules[..=floor].contains(&&*import), "{module} imports {import}");
            seen += 1;
        }
    }
    assert!(seen > 50, "{seen}");
}
