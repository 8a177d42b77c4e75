//! What the journal keeps, and what it does when its disk or its file lets it down.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use rusqlite::Connection as Db;
use serde_json::{Value, json};

use crate::kit::*;

const FENCED: &str = "```json\n{\"sentiment\": \"positive\", \"score\": 0.9}\n```";
const CAPTURE: &str = "[defaults]\ncapture = true\n";

fn file(folder: &Folder) -> PathBuf {
    folder.path("state/shapegate/journal.db")
}

fn files(folder: &Folder) -> Vec<PathBuf> {
    let all =
        fs::read_dir(folder.path("state/shapegate")).unwrap().map(|entry| entry.unwrap().path());
    all.filter(|path| path.is_file()).collect()
}

fn written(folder: &Folder) -> String {
    files(folder)
        .iter()
        .map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned())
        .collect()
}

fn health(proxy: &Proxy) -> Value {
    proxy.api("status")["journal"].clone()
}

/// Also waits for the batch to be written.
fn has(proxy: &Proxy, id: &str) -> bool {
    proxy.admin_get(&format!("/api/exchange?id={id}")).status() == 200
}

#[track_caller]
fn assert_serves_from_memory(proxy: &Proxy, why: &str) {
    assert!(has(proxy, &proxy.dictate(&[BAD]).id()));
    let health = health(proxy);
    assert_eq!(health["file"], Value::Null);
    assert!(health["problem"].as_str().unwrap().contains(why), "{health}");
    eventually("a warning", || proxy.log().contains(why));
}

#[test]
fn every_exchange_is_counted_and_only_the_others_than_valid_get_a_row() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "");
    let [valid, repaired, reasked] =
        [&[GOOD][..], &[FENCED], &[BAD, GOOD]].map(|answers| proxy.dictate(answers).id());

    let proxy = proxy.stop().start(&upstream, "");
    assert_eq!(
        proxy.report_of(3)["total"]["outcomes"],
        json!({ "reasked": 1, "repaired": 1, "valid": 1 })
    );
    assert_eq!(proxy.listed(""), [reasked.clone(), repaired]);
    assert!(!has(&proxy, &valid));

    let found = proxy.api(&format!("exchange?id={reasked}"));
    let attempts = &found["entry"]["attempts"];
    assert_eq!((&attempts[0]["kind"], &attempts[1]["kind"]), (&json!("first"), &json!("feedback")));
    let answer = &attempts[0]["answers"][0];
    assert_eq!(answer["violations"], json!([{ "path": "/score", "code": "maximum" }]));
    for fingerprint in [&answer["schema"], &answer["plugins"]["enum-normalize"]] {
        assert_eq!(fingerprint.as_str().unwrap().len(), 12);
    }
    assert_eq!(found["captures"], json!([]));
}

#[test]
fn nothing_that_was_said_is_kept_without_capture_and_no_credential_with_it() {
    let said = [
        "SECRET-PROMPT",
        "SECRET-PROSE",
        "SECRET-VALUE",
        "SECRET-KEY",
        "SECRET-DESCRIPTION",
        "SECRET-MEMBER",
    ];
    for (config, log) in [("", "text"), ("", "json"), (CAPTURE, "json")] {
        let upstream = Upstream::dictated();
        let proxy = Folder::new().env("SHAPEGATE_LOG", log).start(&upstream, config);
        let mut schema = review();
        schema["properties"]["sentiment"] =
            json!({ "enum": ["SECRET-MEMBER"], "description": "SECRET-DESCRIPTION" });
        let request = with(
            asking(&schema),
            "messages",
            json!([{ "role": "user", "content": "SECRET-PROMPT" }]),
        );
        for answer in [
            r#"SECRET-PROSE {"sentiment": "secret-member", "score": "1"}"#,
            r#"{"sentiment": "SECRET-VALUE", "score": 1, "SECRET-KEY": {"SECRET-KEY": 1}}"#,
            r#"{"SECRET-KEY": 1, "SECRET-KEY": 2, "score": 1}"#,
        ] {
            let headers = [
                ("authorization", "Bearer CREDENTIAL"),
                ("x-api-key", "CREDENTIAL"),
                ("cookie", "a=CREDENTIAL"),
            ];
            let body = dictating(request.clone(), &[answer]).to_string();
            assert!(has(
                &proxy,
                &proxy.request(&format!("POST {CHAT}?key=CREDENTIAL"), &headers, body).id()
            ));
        }
        let metrics = proxy.admin_get("/metrics").text();
        let folder = proxy.stop();
        let (journal, log) =
            (written(&folder), fs::read_to_string(folder.path("state/log")).unwrap());
        assert!(journal.contains("/sentiment") && log.contains("/sentiment"));
        for secret in said {
            assert_eq!(journal.contains(secret), config == CAPTURE, "{secret}");
        }
        for (name, text) in [("log", log), ("metrics", metrics)] {
            assert!(
                !text.to_uppercase().contains("SECRET") && !text.contains("CREDENTIAL"),
                "{name}: {text}"
            );
        }
        assert!(!journal.contains("CREDENTIAL"));
    }
}

#[test]
fn only_its_owner_can_read_it() {
    let upstream = Upstream::dictated();
    let folder = Proxy::start(&upstream, "").stop();
    fs::set_permissions(file(&folder), fs::Permissions::from_mode(0o644)).unwrap();
    let proxy = folder.start(&upstream, "");
    assert!(has(&proxy, &proxy.dictate(&[BAD]).id()));
    let modes = files(&proxy.folder)
        .into_iter()
        .map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600; 4], "{:?}", files(&proxy.folder));
}

#[test]
fn it_opens_whole_after_kill_9() {
    let upstream = Upstream::dictated();
    let (mut folder, mut kept) = (Folder::new(), Vec::new());
    for round in 0..3 {
        let proxy = folder.start(&upstream, CAPTURE);
        assert!(kept.iter().all(|id: &String| has(&proxy, id)));
        let id = proxy.dictate(&[BAD]).id();
        // The writer's own pace, which leaves the row in the write-ahead log.
        eventually("the row", || proxy.listed("outcome=rejected").contains(&id));
        kept.push(id);
        for _ in 0..40 * round {
            proxy.dictate(&[FENCED]);
        }
        proxy.signal("KILL");
        folder = proxy.wait().1;
    }
    let db = Db::open(file(&folder)).unwrap();
    let ask = |sql| db.query_row(sql, [], |row| row.get::<_, rusqlite::types::Value>(0)).unwrap();
    assert_eq!(ask("PRAGMA integrity_check"), "ok".to_owned().into());
    assert_eq!(
        ask("SELECT count(*) FROM exchanges"),
        ask("SELECT sum(exchanges) FROM outcomes WHERE step = 7200")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_disk_that_takes_no_more_costs_rows_and_no_exchange() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "");
    let limit = |bytes| {
        rlimit::prlimit(
            proxy.pid() as i32,
            rlimit::Resource::FSIZE,
            Some((bytes, rlimit::INFINITY)),
            None,
        )
        .unwrap()
    };
    let before = proxy.dictate(&[FENCED]).id();
    assert!(has(&proxy, &before));

    limit(4000);
    let lost = proxy.dictate(&[FENCED]);
    assert_eq!(
        (lost.ending(), proxy.dictate(&[GOOD]).ending()),
        ("200 repaired".into(), "200 valid".into())
    );
    eventually("the losses", || {
        health(&proxy)["lost"] == json!({ "capture": 0, "count": 2, "row": 1 })
    });
    assert!(health(&proxy)["problem"].as_str().unwrap().contains("a write failed"));
    assert_eq!(proxy.metric("shapegate_journal_lost_total", &["what=\"row\""]), 1.0);

    limit(rlimit::INFINITY);
    let after = proxy.dictate(&[FENCED]).id();
    assert!(has(&proxy, &after));
    assert_eq!(proxy.listed(""), [after, before]);
    assert_eq!(health(&proxy)["problem"], Value::Null);
}

#[test]
fn a_write_that_hangs_holds_up_no_exchange() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "");
    let db = Db::open(file(&proxy.folder)).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    eventually("a write that gave up", || {
        assert_eq!(proxy.dictate(&[FENCED]).ending(), "200 repaired");
        health(&proxy)["lost"]["row"] != 0
    });
}

#[test]
fn rows_and_counts_leave_at_max_age_which_reloads() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, CAPTURE);
    let ids = [BAD, FENCED].map(|answer| proxy.dictate(&[answer]).id());
    let folder = proxy.stop();
    let db = Db::open(file(&folder)).unwrap();
    for table in ["exchanges", "outcomes"] {
        db.execute(
            &format!("UPDATE {table} SET time = time - 3 * 86400 WHERE outcome = 'rejected'"),
            [],
        )
        .unwrap();
    }
    drop(db);

    let proxy = folder.start(&upstream, "");
    let outcomes = || proxy.api("report?range=7d")["total"]["outcomes"].clone();
    assert_eq!((proxy.listed("").len(), outcomes()), (2, json!({ "rejected": 1, "repaired": 1 })));
    proxy.reload("ok", |folder| folder.write("shapegate.toml", "[journal]\nmax_age = \"2d\""));
    assert_eq!(ids.map(|id| has(&proxy, &id)), [false, true]);
    assert_eq!(outcomes(), json!({ "repaired": 1 }));
    assert!(
        !written(&proxy.stop()).contains(r#"\"score\": 85"#),
        "a deleted capture is still in the file"
    );
}

#[test]
fn at_max_size_a_flood_of_repairs_leaves_the_rejected_rows() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, &format!("{CAPTURE}[journal]\nmax_size = \"1 MiB\""));
    let rejected = proxy.dictate(&[BAD]).id();
    let wordy = format!("{}\n{FENCED}", "Well. ".repeat(4000));
    let mut flood = Vec::new();
    for _ in 0..60 {
        flood.push(proxy.dictate(&[&wordy]).id());
        assert!(has(&proxy, flood.last().unwrap()));
        let size: u64 =
            files(&proxy.folder).iter().map(|path| path.metadata().unwrap().len()).sum();
        assert!(size <= 1 << 20, "{size}");
    }
    assert!(has(&proxy, &rejected) && !has(&proxy, &flood[0]));
    proxy.report_of(61);

    let huge = proxy.dictate(&[&format!("{}\n{FENCED}", "Well. ".repeat(40_000))]).id();
    assert_eq!(proxy.api(&format!("exchange?id={huge}"))["captures"], json!([]));
    assert_eq!(health(&proxy)["lost"], json!({ "capture": 1, "count": 0, "row": 0 }));
}

#[test]
fn names_from_requests_are_capped() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "");
    for n in 0..205 {
        proxy.chat(&dictating(
            with(asking(&review()), "model", format!("{n}{}", "é".repeat(500))),
            &[GOOD],
        ));
    }
    let series = proxy.report_of(205)["series"].as_array().unwrap().clone();
    assert_eq!(series.len(), 201);
    assert!(series.iter().all(|series| series["model"].as_str().unwrap().len() <= 200));
    assert_eq!(
        (&series[200]["model"], &series[200]["outcomes"]),
        (&json!("other"), &json!({ "valid": 5 }))
    );
}

#[test]
fn a_second_process_waits_in_memory_and_takes_over_with_what_it_has() {
    let upstream = Upstream::dictated();
    let first = Proxy::start(&upstream, "");
    let early = first.dictate(&[FENCED]).id();
    let data_dir = first.folder.path("state/shapegate");
    let second =
        Folder::new().env("SHAPEGATE_DATA_DIR", data_dir.to_str().unwrap()).start(&upstream, "");
    assert_serves_from_memory(&second, "another shapegate is using");
    assert!(has(&first, &early) && !has(&second, &early));

    let _folder = first.stop();
    eventually("the takeover", || health(&second)["problem"].is_null());
    assert_eq!(second.report_of(2)["total"]["outcomes"], json!({ "rejected": 1, "repaired": 1 }));
    assert_eq!(second.listed("").len(), 2);
}

#[test]
fn a_missing_data_dir_is_made_and_one_that_cannot_be_is_named() {
    let upstream = Upstream::dictated();
    let proxy = Folder::new()
        .file("blocked", "a file")
        .start(&upstream, "data_dir = \"blocked/deep/data\"");
    assert_serves_from_memory(&proxy, "cannot write in blocked/deep/data");
    fs::remove_file(proxy.folder.path("blocked")).unwrap();
    eventually("the file", || health(&proxy)["file"] == "blocked/deep/data/journal.db");
    assert_eq!(proxy.listed("").len(), 1);
}

#[test]
fn a_newer_journal_and_a_strangers_database_are_left_as_they_are() {
    let upstream = Upstream::dictated();
    for (change, why) in [
        ("user_version = 99", "a newer shapegate wrote it"),
        ("application_id = 7", "another program's database"),
    ] {
        let folder = Proxy::start(&upstream, "").stop();
        Db::open(file(&folder)).unwrap().execute_batch(&format!("PRAGMA {change}")).unwrap();
        let before = fs::read(file(&folder)).unwrap();
        let replay = folder.run(&["replay"]);
        assert!(replay.code == 2 && replay.stderr.contains(why), "{replay:?}");

        let proxy = folder.start(&upstream, "");
        assert_serves_from_memory(&proxy, why);
        assert!(fs::read(file(&proxy.stop())).unwrap() == before);
    }
}

#[test]
fn a_damaged_journal_is_set_aside_whole_and_a_new_one_begins() {
    let upstream = Upstream::dictated();
    // In the header, which is met on opening, and in the tables, which is met later.
    for from in [0, 3 * 4096] {
        let proxy = Proxy::start(&upstream, "");
        proxy.dictate(&[BAD]);
        let folder = proxy.stop();
        let mut damaged = fs::read(file(&folder)).unwrap();
        damaged[from..from + 5 * 4096].fill(b'x');
        fs::write(file(&folder), &damaged).unwrap();

        let proxy = folder.start(&upstream, "");
        eventually("a new journal", || {
            has(&proxy, &proxy.dictate(&[BAD]).id()) && health(&proxy)["problem"].is_null()
        });
        eventually("a warning", || proxy.log().contains("the journal was damaged"));
        let mut aside = files(&proxy.folder)
            .into_iter()
            .filter(|path| path.to_str().unwrap().contains("journal-damaged-"));
        assert!(aside.any(|path| fs::read(path).unwrap() == damaged));
    }
}

/// The fixture was written by version 0.1.0, and must never be written again.
#[test]
fn a_journal_of_format_1_opens_whole() {
    let folder =
        Folder::new().file("state/shapegate/journal.db", include_bytes!("fixtures/journal-v1.db"));
    // To within the last day, by whole steps.
    let db = Db::open(file(&folder)).unwrap();
    let shift: i64 = db
        .query_row("SELECT (unixepoch() - max(time)) / 7200 * 7200 FROM exchanges", [], |row| {
            row.get(0)
        })
        .unwrap();
    for table in ["outcomes", "overheads", "answers", "fields", "codes", "outlines", "exchanges"] {
        db.execute(&format!("UPDATE {table} SET time = time + ?"), [shift]).unwrap();
    }
    let size = |db: &Db, table| {
        db.query_row(&format!("SELECT count(*) FROM {table} WHERE step = 7200"), [], |row| {
            row.get::<_, i64>(0)
        })
        .unwrap()
    };
    let sizes = |db: &Db| {
        ["outcomes", "overheads", "answers", "fields", "codes"].map(|table| size(db, table))
    };
    let before = sizes(&db);
    drop(db);
    // A command reads it as it is.
    assert_eq!(folder.run(&["replay"]).stdout, "6 replayed: 6 unchanged\n");

    let upstream = Upstream::dictated();
    let proxy = folder.start(&upstream, "");
    assert_eq!(sizes(&Db::open(file(&proxy.folder)).unwrap()), before);
    let report = proxy.api("report?range=7d");
    assert_eq!(
        report["total"]["outcomes"],
        json!({ "reasked": 1, "rejected": 1, "repaired": 1, "valid": 2 })
    );
    assert!(report["total"]["overhead"].is_object());
    let field = &report["fields"][0];
    assert_eq!(
        json!([
            field["path"],
            field["answers"],
            field["failed"],
            field["fixed"],
            field["unanswered"],
            field["violations"]
        ]),
        json!(["/score", 5, 2, 1, 1, { "maximum": 2 }])
    );
    assert_eq!(proxy.api("contract?name=Review")["outline"]["fields"].as_array().unwrap().len(), 3);
    let captures =
        |id: &String| proxy.api(&format!("exchange?id={id}"))["captures"].as_array().unwrap().len();
    assert_eq!(proxy.listed("").iter().map(captures).collect::<Vec<_>>(), [3, 2, 1]);
    assert_eq!(proxy.folder.run(&["replay"]).stdout, "6 replayed: 6 unchanged\n");

    // What comes now adds to the old counts.
    let id = proxy.post(&format!("/apps/shop{CHAT}"), &dictating(asking(&review()), &[BAD])).id();
    assert!(has(&proxy, &id));
    assert_eq!((proxy.listed("").len(), proxy.listed("app=shop")), (4, vec![id]));
    assert_eq!(proxy.api("report?range=7d")["fields"][0]["apps"], json!({ "": 2, "shop": 1 }));
}
