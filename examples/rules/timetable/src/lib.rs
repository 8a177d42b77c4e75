//! A timetable in which nobody, and no room, is in two sessions at once.

use serde::{Deserialize, de::IgnoredAny};
use shapegate_plugin::{Findings, rule, violation};

rule!(r#"{ "description": "No room or speaker is booked twice at once" }"#, evaluate);

#[derive(Deserialize)]
struct Timetable {
    sessions: Vec<Session>,
}

/// The schema holds times to HH:MM, so they compare as text.
#[derive(Deserialize)]
struct Session {
    room: String,
    speaker: String,
    start: String,
    end: String,
}

fn evaluate(Timetable { sessions }: Timetable, _: IgnoredAny) -> Findings {
    let mut findings = Vec::new();
    for (index, session) in sessions.iter().enumerate() {
        if session.end <= session.start {
            findings.push(violation(
                format!("/sessions/{index}/end"),
                "ends-first",
                "a session must end after it starts",
            ));
            continue;
        }
        for other in sessions[..index]
            .iter()
            .filter(|other| other.start < session.end && session.start < other.end)
        {
            for (key, ours, theirs) in [
                ("room", &session.room, &other.room),
                ("speaker", &session.speaker, &other.speaker),
            ] {
                if ours == theirs {
                    let message =
                        format!("{ours} is already booked from {} to {}", other.start, other.end);
                    findings.push(violation(
                        format!("/sessions/{index}/{key}"),
                        "double-booked",
                        message,
                    ));
                }
            }
        }
    }
    Ok(findings)
}
