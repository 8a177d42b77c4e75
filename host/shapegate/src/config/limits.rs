//! The table `[limits]`.

use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

/// Sizes are written like "8 MiB", and times like "250ms" or "2m".
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// A request body that must be inspected.
    #[serde(deserialize_with = "size")]
    #[schemars(with = "String")]
    pub request_size: usize,
    /// A request's own schema.
    #[serde(deserialize_with = "size")]
    #[schemars(with = "String")]
    pub schema_size: usize,
    /// The CPU time for compiling a request's own schema.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub schema_time: Duration,
    /// One reply under judgement, decompressed, with its framing.
    #[serde(deserialize_with = "size")]
    #[schemars(with = "String")]
    pub reply_size: usize,
    /// One answer.
    #[serde(deserialize_with = "size")]
    #[schemars(with = "String")]
    pub answer_size: usize,
    /// How deep an answer may nest.
    pub answer_depth: usize,
    /// The CPU time for judging one answer, without its rules.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub judging_time: Duration,
    /// How many violations a reply or a re-ask lists.
    pub violations: usize,
    /// How many violations repair rules see.
    pub repair_violations: usize,
    /// One plugin call, on a CPU or asleep.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub plugin_time: Duration,
    /// One plugin call, over all its memories.
    #[serde(deserialize_with = "size")]
    #[schemars(with = "String")]
    pub plugin_memory: usize,
    /// The memory for connections, exchanges and schemas. Near it, new requests get a 503.
    /// The default follows the container's memory limit, and is 1 GiB without one.
    #[serde(deserialize_with = "size")]
    #[schemars(with = "String")]
    pub buffered: usize,
    /// Requests in flight, streams included, past which more get a 503.
    pub open_requests: usize,
    /// Connecting to an upstream.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub upstream_connect: Duration,
    /// How long an upstream may send nothing.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub upstream_silence: Duration,
    /// How long an app may take over its headers, pause in its body, or not read its reply.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub app_silence: Duration,
    /// How long after a request came its re-asks end.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub reask_time: Duration,
    /// How long a held stream's headers wait for the outcome.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub header_wait: Duration,
    /// The time between a held stream's keep-alives.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub keep_alive: Duration,
    /// How long open requests may go on after SIGTERM.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub drain: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let answer = shapegate_answer::Limits::default();
        Self {
            request_size: 64 << 20,
            schema_size: 4 << 20,
            schema_time: Duration::from_secs(1),
            reply_size: 128 << 20,
            answer_size: answer.answer_bytes,
            answer_depth: answer.depth,
            judging_time: answer.time,
            violations: answer.violations,
            repair_violations: answer.repair_violations,
            plugin_time: Duration::from_millis(250),
            plugin_memory: 128 << 20,
            buffered: super::container::default_buffered(),
            open_requests: 20_000,
            upstream_connect: Duration::from_secs(10),
            upstream_silence: Duration::from_secs(600),
            app_silence: Duration::from_secs(75),
            reask_time: Duration::from_secs(280),
            header_wait: Duration::from_secs(20),
            keep_alive: Duration::from_secs(10),
            drain: Duration::from_secs(120),
        }
    }
}

impl Limits {
    pub fn exchange(&self) -> shapegate_enforce::Limits {
        shapegate_enforce::Limits {
            answer: shapegate_answer::Limits {
                answer_bytes: self.answer_size,
                depth: self.answer_depth,
                time: self.judging_time,
                violations: self.violations.max(1),
                repair_violations: self.repair_violations.max(1),
            },
            schema_bytes: self.schema_size,
            schema_time: self.schema_time,
            reply_bytes: self.reply_size,
        }
    }

    pub fn plugin(&self) -> shapegate_sandbox::Limits {
        shapegate_sandbox::Limits { time: self.plugin_time, memory_bytes: self.plugin_memory }
    }
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    usize::try_from(ByteSize::deserialize(deserializer)?.as_u64()).map_err(D::Error::custom)
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let time: Duration = humantime_serde::deserialize(deserializer)?;
    if time.is_zero() || time > Duration::from_hours(365 * 24) {
        return Err(D::Error::custom("a time must be more than zero and at most a year"));
    }
    Ok(time)
}
