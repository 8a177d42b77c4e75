//! The escapes in JSON's strings, which most tool results have.

use std::borrow::Cow;

/// Only a string that stands as JSON's do is read, since other backslashes are paths or TeX.
pub fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let (mut all, mut copied, mut next) = (String::new(), 0, 0);
    while let Some(start) = text[next..].find('"').map(|at| next + at) {
        next = start + 1;
        let Some((content, end)) = string_at(text, start) else { continue };
        all.push_str(&text[copied..next]);
        // A string may hold JSON of its own.
        all.push_str(&if content.starts_with(['{', '[']) {
            unescaped(&content)
        } else {
            (&content).into()
        });
        (copied, next) = (end - 1, end);
    }
    (all + &text[copied..]).into()
}

/// The content of the string whose quote is at `start`, and where it ends.
fn string_at(text: &str, start: usize) -> Option<(String, usize)> {
    let before = text[..start].trim_end_matches(' ');
    let begins_line = before.is_empty() || before.ends_with('\n');
    let lead = before.trim_end();
    let is_member = lead.strip_suffix(':').is_some_and(|key| key.trim_end().ends_with('"'));
    (begins_line || is_member || lead.ends_with(['{', '[', ','])).then_some(())?;
    let mut strings = serde_json::Deserializer::from_str(&text[start..]).into_iter::<String>();
    let content = strings.next()?.ok()?;
    let end = start + strings.byte_offset();
    let after = &text[end..];
    let ends_line = after.is_empty() || after.starts_with(['\r', '\n']);
    (is_member || begins_line && ends_line || after.trim_start().starts_with([',', ':', '}', ']']))
        .then_some((content, end))
}
