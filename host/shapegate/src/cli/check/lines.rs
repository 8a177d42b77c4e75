//! `check --lines`. Chunks of lines are judged on all cores, and only a few are in memory at a time.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    path::Path,
    pin::pin,
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use futures_util::{TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::value::RawValue;
use shapegate_enforce::Outcome;
use tokio::{runtime::Handle, task::spawn_blocking};

use super::{Checker, entry::Entry, report::Report};
use crate::config::cores;

const CHUNK_BYTES: usize = 32 << 10;

/// A line may be this many times the largest answer, for its escapes and the rest of its reply.
const LINE_FACTOR: usize = 8;

struct Line {
    number: u64,
    /// None if it is too long to keep.
    bytes: Option<Vec<u8>>,
}

#[derive(Serialize)]
struct Row<'a> {
    line: u64,
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    report: Report,
}

pub async fn run(checker: Checker, path: Option<&Path>) -> Result<ExitCode> {
    let name = path.map_or("standard input".into(), |path| path.display().to_string());
    let unreadable = || format!("cannot read {name}");
    let (input, progress) = open(path).with_context(unreadable)?;
    let line_bytes = checker.binding.terms.limits.answer_bytes.saturating_mul(LINE_FACTOR);
    let reader = LineReader { input, line_bytes, count: 0 };

    let chunks = stream::try_unfold(reader, |mut reader| async {
        let (chunk, reader) = spawn_blocking(|| (reader.chunk(), reader)).await?;
        anyhow::Ok(chunk.with_context(unreadable)?.map(|chunk| (chunk, reader)))
    });
    let checker = Arc::new(checker);
    let judged = chunks.map_ok(|chunk| {
        let checker = checker.clone();
        let job = spawn_blocking(move || Handle::current().block_on(judge(&checker, chunk)));
        async { job.await? }
    });

    let (mut judged, mut counts) = (pin!(judged.try_buffered(2 * cores())), BTreeMap::new());
    while let Some((rows, outcomes)) = judged.try_next().await? {
        outcomes.into_iter().for_each(|outcome| *counts.entry(outcome).or_insert(0_u64) += 1);
        progress.set_message(summary(&counts));
        match progress.suspend(|| io::stdout().write_all(&rows)) {
            // The reader has seen enough, as `head` does.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            written => written.context("cannot write the results")?,
        }
    }
    progress.finish_and_clear();
    ensure!(!counts.is_empty(), "{name} has no lines");
    eprintln!("{}", summary(&counts));
    let is_good = counts.keys().all(|outcome| outcome.is_good());
    Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

type Input = BufReader<Box<dyn Read + Send>>;

/// The input as UTF-8, and a bar that follows it if standard error is a terminal.
fn open(path: Option<&Path>) -> Result<(Input, ProgressBar)> {
    let (raw, size): (Box<dyn Read + Send>, _) = match path.map(File::open).transpose()? {
        Some(file) => {
            let size = file.metadata()?.len();
            (Box::new(file), size)
        }
        None => (Box::new(io::stdin()), 0),
    };
    let template = if size > 0 { "{wide_bar} {eta} left, {msg}" } else { "{spinner} {msg}" };
    let progress = ProgressBar::new(size).with_style(ProgressStyle::with_template(template)?);
    let mut decoder = DecodeReaderBytesBuilder::new();
    let decoded = decoder.utf8_passthru(true).strip_bom(true).build(progress.wrap_read(raw));
    Ok((BufReader::with_capacity(CHUNK_BYTES, Box::new(decoded)), progress))
}

struct LineReader {
    input: Input,
    line_bytes: usize,
    count: u64,
}

impl LineReader {
    /// The next line and those that came with it, so that no result waits for a slow writer's next line.
    fn chunk(&mut self) -> io::Result<Option<Vec<Line>>> {
        let mut chunk = Vec::new();
        while chunk.is_empty() || self.input.buffer().contains(&b'\n') {
            let mut bytes = Vec::new();
            (&mut self.input).take(self.line_bytes as u64).read_until(b'\n', &mut bytes)?;
            if bytes.is_empty() {
                break;
            }
            self.count += 1;
            if bytes.len() == self.line_bytes && !bytes.ends_with(b"\n") {
                self.input.skip_until(b'\n')?;
                chunk.push(Line { number: self.count, bytes: None });
            } else if !bytes.trim_ascii().is_empty() {
                bytes.truncate(bytes.trim_ascii_end().len());
                chunk.push(Line { number: self.count, bytes: Some(bytes) });
            }
        }
        Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
    }
}

/// The chunk's rows as JSON Lines, and their outcomes.
async fn judge(checker: &Checker, chunk: Vec<Line>) -> Result<(Vec<u8>, Vec<Outcome>)> {
    let (mut rows, mut outcomes) = (Vec::new(), Vec::new());
    for Line { number, bytes } in &chunk {
        let too_long = || format!("it is over {LINE_FACTOR} times as long as `limits.answer_size`");
        let entry = bytes.as_deref().with_context(too_long).and_then(Entry::parse);
        let id = entry.as_ref().ok().and_then(Entry::id);
        let report = match entry.and_then(|entry| entry.answers(checker.binding.contract.tool())) {
            Ok(answers) => {
                let mut reports = Vec::new();
                for given in answers {
                    reports.push(match given {
                        Ok(answer) => checker.check(answer).await,
                        Err(cause) => Report::unjudged(Outcome::Skipped, cause),
                    });
                }
                Report::of_all(reports)
            }
            Err(cause) => {
                Report::unjudged(Outcome::Failed, format!("cannot read the line: {cause}"))
            }
        };
        outcomes.push(report.outcome);
        serde_json::to_writer(&mut rows, &Row { line: *number, id, report })?;
        rows.push(b'\n');
    }
    Ok((rows, outcomes))
}

fn summary(counts: &BTreeMap<Outcome, u64>) -> String {
    let parts = counts.iter().map(|(outcome, count)| format!("{count} {}", outcome.as_str()));
    format!("{} checked: {}", counts.values().sum::<u64>(), Vec::from_iter(parts).join(", "))
}
