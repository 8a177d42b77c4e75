//! Shapes that several providers share.

use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    Conversation, Failure, Notation, Output, ToolChoice, WireSchema,
    dialect::Tools,
    json::{Json, Raw, ToJson, object},
    request::Body,
    schema::{Native, lower, target},
};

/// Stands for an empty turn, where the user's may not follow a tool's result.
pub const NO_ANSWER: &str = "(no answer)";

pub const HIDDEN_TOOL: &str = "Give your answer by calling this tool.";

/// Where a path names its model, as in `/models/NAME:verb` or `/deployments/NAME/chat`.
fn model_in_path(body: &Body, collection: &str) -> Option<Range<usize>> {
    let start = body.path().rfind(collection)? + collection.len();
    let rest = &body.path()[start..];
    Some(start..start + rest.rfind(':').or_else(|| rest.find('/'))?)
}

pub fn path_model(body: &Body, collection: &str) -> Option<String> {
    model_in_path(body, collection).map(|name| body.target[name].into())
}

/// False if the path names no model.
pub fn set_path_model(body: &mut Body, collection: &str, model: &str) -> bool {
    model_in_path(body, collection)
        .map(|name| body.target.replace_range(name, &path_segment(model)))
        .is_some()
}

pub fn path_segment(name: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');
    utf8_percent_encode(name, ESCAPED).to_string()
}

/// The schema, or `otherwise` if there is none.
pub fn schema_or(name: Json<'_>, schema: Json<'_>, otherwise: Output) -> Output {
    WireSchema::new(name, schema, Notation::JsonSchema).map_or(otherwise, Output::Schema)
}

pub fn by_name<'a>(declarations: impl Iterator<Item = Json<'a>> + 'a) -> Tools<'a> {
    Box::new(
        declarations.filter_map(|declaration| {
            Some((declaration.get("name").filled()?.text(), declaration))
        }),
    )
}

/// The items of `list`, the latest first, unless a search rules out all of these words.
pub fn latest_first<'a>(
    list: Json<'a>,
    words: &[&str],
) -> impl Iterator<Item = Json<'a>> + use<'a> {
    let list = if words.iter().any(|word| list.mentions(word)) { list } else { Json::ABSENT };
    list.one_or_many().collect::<Vec<_>>().into_iter().rev()
}

/// Whether `list` holds an object of one of these types. Most lists are ruled out by a search.
pub fn has_kind(list: Json<'_>, kinds: &[&str]) -> bool {
    kinds.iter().any(|kind| list.mentions(kind))
        && list.items().any(|item| kinds.contains(&&*item.get("type").text()))
}

/// OpenAI's `name`, schema and `strict`. A schema that strict mode cannot take goes as it is.
pub fn openai_schema(native: Native<'_>, key: &str) -> Option<Raw> {
    let root = lower::object_root(native.schema)?;
    let lowered = native.lowers.then(|| lower::lower(&root, &target::OPENAI)).flatten();
    Some(
        object! {"name": native.name}
            .set(key, lowered.as_ref().unwrap_or(&root))
            .set("strict", lowered.is_some()),
    )
}

pub fn openai_error(failure: &Failure) -> Raw {
    let kind = if failure.status < 500 { "invalid_request_error" } else { "server_error" };
    object! {"error": object! {"message": &*failure.message, "type": kind, "param": Json::NULL, "code": failure.code}}
}

/// Counters that are all zero.
pub fn zeros(keys: &[&str]) -> Raw {
    Raw::object(keys.iter().map(|&key| (key, 0_usize.into_raw())))
}

pub fn message(role: &str, text: &str) -> Raw {
    object! {"role": role, "content": text}
}

pub fn text_block(text: &str) -> Raw {
    object! {"type": "text", "text": text}
}

pub fn messages(conversation: &Conversation) -> Raw {
    Raw::list(conversation.messages.iter().map(|(role, text)| message(role, text)))
}

/// The system text, and the other messages.
pub fn split_system(
    conversation: &Conversation,
) -> (Option<String>, impl Iterator<Item = &(String, String)>) {
    let (system, others): (Vec<_>, Vec<_>) =
        conversation.messages.iter().partition(|(role, _)| role == "system");
    let system =
        system.into_iter().map(|(_, text)| text.clone()).reduce(|all, text| all + "\n\n" + &text);
    (system, others.into_iter())
}

/// The text of content that is a string or a list of blocks, some of them of type `text`.
pub fn texts(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let blocks = content.items().map(|block| block.fields(["type", "text"]));
    blocks
        .filter(|[kind, _]| kind.is("text"))
        .map(|[_, text]| text)
        .chain(content.is_string().then_some(content))
}

/// The last of the system messages that open a conversation, or else its first user message.
pub fn prompt_message(messages: Json<'_>) -> Option<Json<'_>> {
    let is_system =
        |message: &Json<'_>| matches!(&*message.get("role").text(), "system" | "developer");
    // Tools, too, can be declared under those roles.
    let system = messages.items().take_while(is_system).filter(|it| it.get("content").exists());
    system.last().or_else(|| first_user_message(messages))
}

pub fn first_user_message(messages: Json<'_>) -> Option<Json<'_>> {
    messages.items().find(|message| message.get("role").is("user"))
}

/// `messages` with `text` added to one of them.
pub fn with_text_in(messages: Json<'_>, message: Json<'_>, text: &str) -> Raw {
    match message.get("content") {
        blocks if blocks.is_list() => messages.replace(blocks, blocks.push([text_block(text)])),
        block if block.is_object() => {
            messages.replace(block, Raw::list([block.into_raw(), text_block(text)]))
        }
        string if string.is_string() => messages.replace(string, string.with_paragraph(text)),
        _ => messages.replace(message, message.set("content", text)),
    }
}

/// A candidate's number. A whole body lists candidates in order, whatever they call themselves.
pub fn candidate_number(index: Json<'_>, position: usize, streamed: bool) -> usize {
    if streamed { index.count().unwrap_or(position) } else { position }
}

/// `frame` with each item of its list at `key` rewritten. None if that leaves no item.
pub fn rewrite_items(
    frame: Json<'_>,
    key: &str,
    mut rewrite: impl FnMut(usize, Json<'_>) -> Option<Raw>,
) -> Option<Raw> {
    let old: Vec<_> = frame.get(key).items().collect();
    let new: Vec<_> =
        old.iter().enumerate().filter_map(|(position, &item)| rewrite(position, item)).collect();
    let is_same = new.iter().map(Raw::json).eq(old);
    (is_same || !new.is_empty()).then(|| frame.set(key, (!is_same).then(|| Raw::list(new))))
}

/// Google's way to demand a call: a mode, and the names that are allowed.
pub fn demand(is_demanded: bool, allowed: Json<'_>) -> ToolChoice {
    match allowed.items().take(2).collect::<Vec<_>>()[..] {
        _ if !is_demanded => ToolChoice::Offered,
        [only] => ToolChoice::Forced(only.text().into()),
        _ => ToolChoice::Required,
    }
}

/// The tools that a `tool_choice` allows: none, or the `names` that it lists, if it lists any.
pub fn allowed<'a>(none: bool, names: impl Iterator<Item = Json<'a>>) -> Option<Vec<String>> {
    let names: Vec<_> = names.filter(|_| !none).map(|name| name.text().into()).collect();
    (none || !names.is_empty()).then_some(names)
}

pub fn has_any(body: &Body, keys: &[&str]) -> bool {
    keys.iter().any(|key| body.get(key).is_filled())
}
