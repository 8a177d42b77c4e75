//! The model's message: joined from its deltas, and rewritten with all kept but the answer.

use indexmap::IndexMap;

use crate::{
    dialects::common,
    json::{Json, Raw, ToJson},
    reply::Role,
};

/// Mistral nests a list of texts in a list of thinking chunks, and nobody goes deeper.
const MAX_DEPTH: usize = 3;

/// A legacy `function_call` has no wrapper around its name and arguments.
pub fn is_legacy_call(call: Json<'_>) -> bool {
    call.fields(["name", "arguments"]).iter().any(|field| field.exists())
}

/// Snowflake fills each field that a message does not use with an object of empty values.
pub fn is_placeholder(value: Json<'_>) -> bool {
    value.is_object() && value.members().all(|(_, inner)| !inner.is_filled() || inner.is_zero())
}

/// The chunks of a list of content that are not text, such as Mistral's thinking.
pub fn other_chunks(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    content.items().filter(|chunk| !chunk.get("type").is("text"))
}

/// `message` with exactly this text and these calls.
pub fn with_parts(message: Raw, parts: &[(Role, Raw)]) -> Raw {
    let of = |wanted: fn(Role) -> bool| {
        parts.iter().filter(move |(role, _)| wanted(*role)).map(|(_, part)| part.json())
    };
    let (legacy, calls): (Vec<_>, Vec<_>) =
        of(Role::is_call).partition(|&call| is_legacy_call(call));
    let content = with_text(message.json().get("content"), of(|role| role == Role::Text).next());
    let mut message = message.set("content", content);
    for (key, new) in
        [("tool_calls", Raw::list(calls)), ("function_call", legacy.first().copied().into_raw())]
    {
        let old = message.json().get(key);
        if new.json().is_filled() {
            message = message.set(key, new);
        } else if old.is_filled() && !is_placeholder(old) {
            message = message.remove(key);
        }
    }
    message
}

/// New text takes the place of a list's last chunk of text. Content that is kept is a list itself.
fn with_text(content: Json<'_>, text: Option<Json<'_>>) -> Raw {
    match text {
        Some(text) if !content.is_list() || text.is_list() => text.into_raw(),
        None if content.is_string() && content.is_filled() => Json::NULL.into_raw(),
        None if !content.is_list() => content.into_raw(),
        _ => {
            let chunks: Vec<_> = content.items().collect();
            let last = chunks.iter().rposition(|chunk| chunk.get("type").is("text"));
            let (before, after) = chunks.split_at(last.unwrap_or(chunks.len()));
            let old = after.first().map_or_else(|| common::text_block(""), |old| old.into_raw());
            let others = before.iter().filter(|chunk| !chunk.get("type").is("text"));
            Raw::list(
                (others.map(|chunk| chunk.into_raw()))
                    .chain(text.map(|text| old.set("text", text)))
                    .chain(after.iter().skip(1).map(|chunk| chunk.into_raw())),
            )
        }
    }
}

/// The message that these deltas make. Of its text and its calls it may hold only some.
pub fn joined(deltas: &[Json<'_>]) -> Raw {
    join("", deltas, 0)
}

/// One value from its fragments in order: strings end to end, and lists item after item.
fn join(key: &str, fragments: &[Json<'_>], depth: usize) -> Raw {
    let stated: Vec<_> = fragments.iter().copied().filter(|value| value.exists()).collect();
    let filled: Vec<_> = stated.iter().copied().filter(|value| value.is_filled()).collect();
    let last = filled.last().or(stated.last()).or(fragments.last()).copied().unwrap_or_default();
    let is_prose = ["reason", "think", "text", "summary"].iter().any(|word| key.contains(word));
    if filled.len() < 2 {
        last.into_raw()
    } else if filled.iter().any(|value| value.is_list()) && depth < MAX_DEPTH {
        let items: Vec<_> = filled.iter().flat_map(|list| list.items()).collect();
        Raw::list(items.chunk_by(|&a, &b| goes_on(a, b)).map(|item| join("", item, depth + 1)))
    } else if last.is_object() && key.is_empty() {
        let mut members = IndexMap::<_, Vec<_>>::new();
        for (key, value) in filled.iter().flat_map(|object| object.members()) {
            members.entry(key.text()).or_default().push(value);
        }
        Raw::object(members.iter().map(|(key, values)| (&**key, join(key, values, depth))))
    } else if last.is_string()
        && (is_prose || depth == 0 && filled.iter().any(|&value| value != last))
    {
        Raw::joined(filled)
    } else {
        // A label that every delta repeats, or an object that comes whole.
        last.into_raw()
    }
}

/// Whether `next` is more of the same item of reasoning. Its last fragment has the signature.
fn goes_on(item: Json<'_>, next: Json<'_>) -> bool {
    let [text, summary, thinking, signature, data] =
        item.fields(["text", "summary", "thinking", "signature", "data"]);
    item.fields(["type", "index"]) == next.fields(["type", "index"])
        && text.or(summary).or(thinking).exists()
        && !signature.or(data).is_filled()
}
