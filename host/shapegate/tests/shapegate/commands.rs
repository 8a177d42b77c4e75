//! `check`, `render` and `demo`.

use crate::kit::*;

#[test]
fn check_prints_the_answer_or_the_violations() {
    let folder = Folder::new().file("bad.txt", BAD);
    let ran = folder.run_with(
        &["check", "review.json"],
        "\u{feff}```json\r\n{'sentiment': 'POSITIVE', 'score': 0.9}\r\n```",
    );
    assert_eq!((ran.code, parse(&ran.stdout)), (0, parse(GOOD)));
    assert!(ran.stderr.contains("enum-case"), "{ran:?}");

    let ran = folder.run(&["check", "review.json", "bad.txt"]);
    assert!(ran.code == 1 && ran.stdout.starts_with("/score: "), "{ran:?}");
    let ran = folder.run(&["check", "review.json", "gone.txt"]);
    assert!(ran.code == 2 && ran.stderr.contains("gone.txt"), "{ran:?}");
}

#[test]
fn check_takes_a_contracts_rules() {
    let config = "[[contracts.r.rules]]\nplugin = 'range'\nsettings = { path = '/score', min = 0, max = 1, percent = true }";
    let ran = Folder::new()
        .file("c.toml", config)
        .run_with(&["check", "review.json", "-c", "c.toml", "--contract", "r"], BAD);
    assert_eq!((ran.code, parse(&ran.stdout)["score"].to_string().as_str()), (0, "0.85"));
}

#[test]
fn check_holds_an_answer_to_the_contracts_schema_too() {
    let folder = Folder::new()
        .file("shapegate.toml", "contracts.r.schema = 'review.json'")
        .file("any.json", "{}");
    let code = |answer| folder.run_with(&["check", "any.json", "--contract", "r"], answer).code;
    assert_eq!([GOOD, BAD].map(code), [0, 1]);
}

#[test]
fn render_prints_the_prompt_or_an_example_that_check_accepts() {
    let folder = Folder::new();
    let prompt = folder.run(&["render", "review.json"]).stdout;
    assert!(prompt.contains("[≥ 0, ≤ 1]") && prompt.contains("[one of: "), "{prompt}");
    let example = folder.run(&["render", "review.json", "--example"]).stdout;
    let ran = folder.run_with(&["check", "review.json"], &example);
    assert_eq!((ran.code, ran.stdout, ran.stderr.as_str()), (0, example, ""));
}

#[test]
fn the_demo_shows_each_outcome_and_stays_up() {
    let shown = Folder::new().run(&["demo", "--once"]).stdout;
    for part in [
        "scripted",
        "\nvalid (200)",
        "\nrepaired (200)",
        "\nreasked (200)",
        "\ndegraded (200)",
        "\nrejected (422)",
        "\nskipped (200)",
    ] {
        assert!(shown.contains(part), "{part:?} is not in: {shown}");
    }
    assert_eq!(Folder::new().serve(&["demo"]).under("review@1", &plain()).outcome(), "repaired");
}
