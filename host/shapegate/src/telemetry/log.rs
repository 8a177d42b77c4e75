//! The log, on standard error. Lines wait in a bounded buffer for a thread of their own, so a slow
//! or closed pipe costs lines, which are counted, and never holds up an exchange.

use std::{
    fmt::Write as _,
    io::{self, IsTerminal, Write},
    sync::{LazyLock, OnceLock},
    thread,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};
use prometheus::IntCounter;
use serde::Serialize;
use shapegate_enforce::{Label, Mode, Outcome, Reason, Record};
use tracing_subscriber::{
    filter::Targets, fmt::format::Writer, layer::SubscriberExt, util::SubscriberInitExt,
};

use super::{
    entry::{Entry, ShadowEntry},
    labels::clip,
};

const BUFFER_BYTES: usize = 8 << 20;
/// Under load, lines gather for this long, so that many share one write.
const GATHER: Duration = Duration::from_millis(10);
const FLUSH_WAIT: Duration = Duration::from_secs(2);
const LABELS_SHOWN: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal: a line for each exchange that was not plainly valid
    Text,
    /// For a log pipeline: a JSON line for every exchange
    Json,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Level {
    /// Exchanges, reloads and faults
    Info,
    /// Also why each decision about an exchange was taken, with no prompt or answer
    Debug,
}

pub static LOST_LINES: LazyLock<IntCounter> = LazyLock::new(|| {
    IntCounter::new(
        "shapegate_log_lost_total",
        "Log lines dropped because standard error was slow or closed.",
    )
    .expect("the name is well formed")
});

static FORMAT: OnceLock<Format> = OnceLock::new();
static BUFFER: Mutex<Buffer> = Mutex::new(Buffer { lines: Vec::new(), writing: false });
static FILLED: Condvar = Condvar::new();
static WRITTEN: Condvar = Condvar::new();

struct Buffer {
    lines: Vec<u8>,
    writing: bool,
}

/// Until this is called, nothing is logged.
pub fn start(format: Format, level: Level) {
    FORMAT.set(format).expect("the log is started once");
    thread::spawn(write_lines);
    let layer = tracing_subscriber::fmt::layer().with_writer(|| Sink).with_target(false);
    let level = match level {
        Level::Info => tracing::Level::INFO,
        Level::Debug => tracing::Level::DEBUG,
    };
    // The SDK of the traces warns of settings that it cannot read, and of a full queue.
    let targets = [("shapegate", level), ("opentelemetry_sdk", tracing::Level::WARN)];
    let ours = tracing_subscriber::registry().with(Targets::new().with_targets(targets));
    match format {
        Format::Json => ours.with(layer.json().flatten_event(true)).init(),
        Format::Text => {
            let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
            let clock: fn(&mut Writer<'_>) -> std::fmt::Result =
                |out| write!(out, "{}", jiff::ZonedDateTime::now().strftime("%F %T"));
            ours.with(layer.with_ansi(colour).with_timer(clock)).init();
        }
    }
}

pub fn record(record: &Record) {
    let is_warning = (record.outcome.is_grave() && record.mode == Mode::Enforce)
        || record.attempts.last().is_some_and(|attempt| attempt.error().is_some());
    match FORMAT.get() {
        Some(Format::Json) => push_json(is_warning, "exchange", Entry::from(record)),
        Some(Format::Text) if is_warning => tracing::warn!("{}", summary(record)),
        Some(Format::Text) if record.outcome != Outcome::Valid => {
            tracing::info!("{}", summary(record))
        }
        _ => {}
    }
}

pub fn shadowed(entry: &ShadowEntry) {
    #[derive(Serialize)]
    struct Timed<'a> {
        timestamp: jiff::Timestamp,
        #[serde(flatten)]
        entry: &'a ShadowEntry,
    }

    match FORMAT.get() {
        Some(Format::Json) => {
            push_json(false, "shadow", Timed { timestamp: jiff::Timestamp::now(), entry })
        }
        Some(Format::Text) if entry.is_newly_refused() => {
            let live = &entry.live;
            let mut line = head(entry.outcome, &entry.contract, &live.model, &live.app);
            let _ = write!(line, ", as the shadow of {}", live.live_contract);
            tracing::info!("{}", end(line, entry.violations.iter().collect(), &live.id));
        }
        _ => {}
    }
}

fn push_json(is_warning: bool, message: &'static str, entry: impl Serialize) {
    #[derive(Serialize)]
    struct Line<T> {
        level: &'static str,
        message: &'static str,
        #[serde(flatten)]
        entry: T,
    }

    let line = Line { level: if is_warning { "WARN" } else { "INFO" }, message, entry };
    let mut bytes = Vec::with_capacity(1024);
    serde_json::to_writer(&mut bytes, &line).expect("an entry is JSON");
    bytes.push(b'\n');
    push(&bytes);
}

/// Waits a moment for the lines so far to be written.
pub fn flush() {
    WRITTEN.wait_while_for(
        &mut BUFFER.lock(),
        |buffer| buffer.writing || !buffer.lines.is_empty(),
        FLUSH_WAIT,
    );
}

/// Text from a request or a model, with all that a terminal would act on spelled out.
pub fn printable(text: &str) -> String {
    // Beside controls: line separators, and marks that turn the direction of the text.
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut plain = String::with_capacity(text.len());
    text.chars()
        .for_each(|c| if acts(c) { plain.extend(c.escape_default()) } else { plain.push(c) });
    plain
}

/// As in `reasked   review@1 on gpt-4o, 2 attempts, 840 ms: /stars maximum [id]`.
fn summary(record: &Record) -> String {
    let mut line = head(record.outcome, &record.contract, &record.model, &record.app);
    if record.mode == Mode::Observe {
        line.push_str(", observed");
    }
    if record.attempts.len() > 1 {
        let _ = write!(line, ", {} attempts", record.attempts.len());
    }
    if let Some(reason) = record.reason.filter(|reason| *reason != Reason::Attempts) {
        let _ = write!(line, ", {}", reason.as_str());
    }
    if let Some(error) = record.attempts.last().and_then(|attempt| attempt.error()) {
        let _ = write!(line, " ({error})");
    }
    let mut judged = record.attempts.iter().flat_map(|attempt| &attempt.answers);
    if let Some(plugin) = judged.find_map(|judged| judged.failed_plugin.as_ref()) {
        let _ = write!(line, " (the plugin {plugin})");
    }
    let _ = write!(line, ", {} ms", record.duration.as_millis());

    let answers = record.attempts.first().map_or(&[][..], |attempt| &attempt.answers);
    let violations = answers.iter().flat_map(|judged| &judged.violations);
    let labels = violations.chain(answers.iter().flat_map(|judged| &judged.changes));
    end(line, labels.collect(), &record.id)
}

fn head(outcome: Outcome, contract: &str, model: &str, app: &str) -> String {
    let [contract, model] =
        [contract, model].map(|name| if name.is_empty() { "-" } else { clip(name) });
    let of_app = if app.is_empty() { "" } else { " for " };
    format!("{:9} {contract} on {model}{of_app}{app}", outcome.as_str())
}

fn end(mut line: String, labels: Vec<&Label>, id: &str) -> String {
    for (index, Label { path, code }) in labels.iter().take(LABELS_SHOWN).enumerate() {
        let _ = write!(
            line,
            "{} {}",
            if index == 0 { ':' } else { ',' },
            format!("{path} {code}").trim_start()
        );
    }
    if labels.len() > LABELS_SHOWN {
        let _ = write!(line, " and {} more", labels.len() - LABELS_SHOWN);
    }
    format!("{} [{id}]", printable(&line))
}

/// Takes whole lines, as the subscriber writes them.
struct Sink;

impl Write for Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn push(line: &[u8]) {
    let mut buffer = BUFFER.lock();
    if buffer.lines.len() + line.len() > BUFFER_BYTES {
        return LOST_LINES.inc();
    }
    buffer.lines.extend_from_slice(line);
    FILLED.notify_one();
}

fn write_lines() {
    let mut lines = Vec::new();
    loop {
        {
            let mut buffer = BUFFER.lock();
            buffer.writing = false;
            WRITTEN.notify_all();
            FILLED.wait_while(&mut buffer, |buffer| buffer.lines.is_empty());
            buffer.writing = true;
            std::mem::swap(&mut buffer.lines, &mut lines);
        }
        if io::stderr().write_all(&lines).is_err() {
            LOST_LINES.inc_by(lines.iter().filter(|&&byte| byte == b'\n').count() as u64);
        }
        lines.clear();
        thread::sleep(GATHER);
    }
}
