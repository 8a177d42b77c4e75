//! The table `[limits]`.

use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use shapegate_answer::Limits as AnswerLimits;
use shapegate_sandbox::Limits as PluginLimits;

/// Declares each limit with its default, and with the function that reads it if it is a string.
macro_rules! limits {
    ($($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr $(=> $read:literal)?,)*) => {
        /// Sizes are written like "8 MiB", and times like "250ms" or "2m".
        #[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct Limits {
            $($(#[$doc])* $(#[serde(deserialize_with = $read)] #[schemars(with = "String")])?
            pub $key: $kind,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

limits! {
    /// A request body that must be inspected.
    request_size: usize = 64 << 20 => "size",
    /// A request's own schema.
    schema_size: usize = 4 << 20 => "size",
    /// The CPU time for compiling a request's own schema.
    schema_time: Duration = Duration::from_secs(1) => "time",
    /// One reply under judgement, decompressed, with its framing.
    reply_size: usize = 128 << 20 => "size",
    /// One answer.
    answer_size: usize = AnswerLimits::default().answer_bytes => "size",
    /// How deep an answer may nest.
    answer_depth: usize = AnswerLimits::default().depth,
    /// The CPU time for judging one answer, without its rules.
    judging_time: Duration = AnswerLimits::default().time => "time",
    /// How many violations a reply or a re-ask lists.
    violations: usize = AnswerLimits::default().violations,
    /// How many violations repair rules see.
    repair_violations: usize = AnswerLimits::default().repair_violations,
    /// One plugin call, on a CPU or asleep.
    plugin_time: Duration = PluginLimits::default().time => "time",
    /// One plugin call, over all its memories.
    plugin_memory: usize = PluginLimits::default().memory_bytes => "size",
    /// The memory for connections, exchanges and schemas. Near it, new requests get a 503.
    /// The default follows the container's memory limit, and is 1 GiB without one.
    buffered: usize = super::container::default_buffered() => "size",
    /// Requests in flight, streams included, past which more get a 503.
    open_requests: usize = 20_000,
    /// Connecting to an upstream.
    upstream_connect: Duration = Duration::from_secs(10) => "time",
    /// How long an upstream may send nothing.
    upstream_silence: Duration = Duration::from_secs(600) => "time",
    /// How long an app may take over its headers, pause in its body, or not read its reply.
    app_silence: Duration = Duration::from_secs(75) => "time",
    /// How long after a request came its re-asks end.
    reask_time: Duration = Duration::from_secs(280) => "time",
    /// How long a held stream's headers wait for the outcome.
    header_wait: Duration = Duration::from_secs(20) => "time",
    /// The time between a held stream's keep-alives.
    keep_alive: Duration = Duration::from_secs(10) => "time",
    /// How long open requests may go on after SIGTERM.
    drain: Duration = Duration::from_secs(120) => "time",
}

impl Limits {
    pub fn exchange(&self) -> shapegate_enforce::Limits {
        shapegate_enforce::Limits {
            answer: AnswerLimits {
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

    pub fn plugin(&self) -> PluginLimits {
        PluginLimits { time: self.plugin_time, memory_bytes: self.plugin_memory }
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
