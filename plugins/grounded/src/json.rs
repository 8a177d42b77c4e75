//! The numbers of JSON, which has one way to write them, whatever language its strings are in.

use std::ops::Range;

use serde::de::IgnoredAny;

pub struct Numbers(Vec<Range<usize>>);

impl Numbers {
    /// Those that are a member's value, or in an array of numbers that is one or that fills a line.
    pub fn new(text: &str) -> Self {
        let (mut places, mut next) = (Vec::new(), 0);
        let bytes = text.as_bytes();
        while let Some(at) = bytes[next..].iter().position(|it| matches!(it, b'"' | b'[')) {
            let at = next + at;
            next = at + 1;
            let is_member = bytes[at..].starts_with(b"\":");
            if !is_member && (bytes[at] == b'"' || at > 0 && bytes[at - 1] != b'\n') {
                continue;
            }
            let value = text[if is_member { at + 2 } else { at }..].trim_ascii_start();
            let marks = if value.starts_with('[') { "-+.eE[], \t\r\n" } else { "-+.eE" };
            let rest =
                value.trim_start_matches(|it: char| it.is_ascii_digit() || marks.contains(it));
            let start = text.len() - value.len();
            next = text.len() - rest.len();
            let mut values = serde_json::Deserializer::from_str(&text[start..next]).into_iter();
            let Some(Ok(IgnoredAny)) = values.next() else { continue };
            let end = start + values.byte_offset();
            let after = text[end..].trim_ascii_start();
            let is_closed = if is_member {
                after.starts_with('}')
                    || after
                        .strip_prefix(',')
                        .is_some_and(|it| it.trim_ascii_start().starts_with('"'))
            } else {
                after.is_empty() || text[end..].starts_with(['\r', '\n'])
            };
            places.extend(is_closed.then_some(start..end));
        }
        Self(places)
    }

    pub fn contains(&self, at: usize) -> bool {
        self.0.get(self.0.partition_point(|it| it.end <= at)).is_some_and(|it| it.start <= at)
    }
}
