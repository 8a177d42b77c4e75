//! The markup in which each family of models writes a call.

use serde_json::Value;

use super::{
    cursor::{Cursor, Read},
    untyped::{Arguments, quoted},
};

pub(super) struct Family {
    /// A pattern for as much of a call as tells it from a mention of its first tag.
    pub head: &'static str,
    /// Reads at least one call, from the start of the head.
    pub read: fn(&mut Cursor<'_>) -> Read,
}

pub(super) static FAMILIES: [Family; 11] = [
    Family {
        head: r#"(?x) (?m:^)<tool_call>[\x20\r]*\n
            | <tool_call>\s* ( \[?\s*\{\s*(["']|\w+\s*:) | <function= | NAME[{(] )
            | <tool_call>\n?NAME\s* (<arg_key>|</tool_call>|\{)"#,
        read: tool_call,
    },
    Family { head: r"<function=NAME>\s*(<parameter=|</function>|\{)", read: unwrapped_function },
    Family { head: r"(?m:^)</tool_call>\s*$", read: |_| Err("<tool_call> before the call") },
    Family { head: r"\[TOOL_CALLS\]\s*(\[\s*\{|NAME(\[ARGS\]|\[CALL_ID\]|\s*\{))", read: mistral },
    Family { head: r"<\|python_tag\|>\s*(\{|\[NAME\()", read: llama },
    Family {
        head: r"<｜tool▁calls▁begin｜>\s*<｜tool▁call▁begin｜>|<｜tool▁call▁begin｜>NAME<｜tool▁sep｜>",
        read: deepseek,
    },
    Family { head: r#"(<｜DSML｜\w+>\s*)?<｜DSML｜invoke name=""#, read: dsml },
    Family {
        head: r"(?x) <\|tool_calls_section_begin\|>\s*<\|tool_call_begin\|>
            | <\|tool_call_begin\|>\s*NAME\s*<\|tool_call_argument_begin\|>\s*\{",
        read: kimi_k2,
    },
    Family { head: r"<\|open\|>tools<\|sep\|>\s*<\|open\|>", read: kimi_k3 },
    Family { head: r"<\|tool_call>\s*call:", read: gemma },
    Family {
        head: r"(<\|start\|>assistant)?((<\|channel\|>)?(commentary|analysis))?\s*to=functions\.",
        read: gpt_oss,
    },
];

/// The start of a call that has no markup: an object, a list of them, or a list in Python.
pub(super) const BARE_HEAD: &str = r#"(?x)
    (\[\s*)? \{\s* (["']type["']\s*:\s*["']function["']\s*,\s*)?
        (["']name["']\s*:\s*["']NAME["']\s*,\s*)? ["'](arguments|parameters)["']\s*:
    | \[NAME\( (\s*\w+\s*= | \)\s*[,\]])"#;

/// Hermes, Qwen and GLM share their outer tag.
fn tool_call(cursor: &mut Cursor<'_>) -> Read {
    cursor.expect("<tool_call>")?;
    if cursor.sees("{") || cursor.sees("[") {
        objects(cursor)?;
    } else if cursor.sees("<function=") {
        while cursor.sees("<function=") {
            function(cursor)?;
        }
    } else {
        glm(cursor)?;
    }
    cursor.expect("</tool_call>")
}

/// Calls in JSON, as a list or one after another.
fn objects(cursor: &mut Cursor<'_>) -> Read {
    if cursor.eat("[") {
        return if cursor.sees("{") { cursor.list("]", object) } else { Err("a JSON object") };
    }
    loop {
        object(cursor)?;
        cursor.skip(&[";", ","]);
        if !cursor.sees("{") {
            return Ok(());
        }
    }
}

/// `{"name": "find", "arguments": {…}}`
fn object(cursor: &mut Cursor<'_>) -> Read {
    const SHAPE: &str = r#"an object with the tool in "name", its "arguments", and no other key"#;
    let bare = |word: &'_ str| word.trim_matches(['"', '\'']).to_owned();
    let (start, mut name, mut arguments) = (cursor.at, None, None);
    cursor.expect("{")?;
    let read = cursor.list("}", |cursor| {
        let key = bare(cursor.value()?);
        let key = key.strip_suffix(':').map_or_else(|| cursor.expect(":").map(|()| &*key), Ok)?;
        match (key, cursor.value()?) {
            ("name", value) if name.is_none() => name = Some(bare(value)),
            ("arguments" | "parameters", value) if arguments.is_none() => arguments = Some(value),
            ("id", _) => {}
            ("type", value) if bare(value) == "function" => {}
            _ => return Err(SHAPE),
        }
        Ok(())
    });
    match (read, name) {
        (Ok(()), Some(name)) => cursor.push(&name, arguments.unwrap_or("{}")),
        (Ok(()) | Err(SHAPE), _) => {
            cursor.at = start;
            return Err(SHAPE);
        }
        (broken, _) => return broken,
    }
    Ok(())
}

/// Qwen often leaves out the outer opening tag.
fn unwrapped_function(cursor: &mut Cursor<'_>) -> Read {
    function(cursor)?;
    cursor.eat("</tool_call>");
    Ok(())
}

/// `<function=find>`, then Qwen's `<parameter=key>value</parameter>` or Llama's JSON.
fn function(cursor: &mut Cursor<'_>) -> Read {
    cursor.expect("<function=")?;
    let tool = cursor.name()?;
    cursor.expect(">")?;
    let arguments = if cursor.sees("{") {
        cursor.object()?.into()
    } else {
        let mut arguments = Arguments::of(tool, cursor.tools);
        while cursor.eat("<parameter=") {
            let key = key(cursor.until(">")?)?;
            let value = cursor.until_one_before("</parameter>", &["<parameter=", "</function>"])?;
            // The template puts each value on lines of its own.
            let line_end = if value.starts_with("\r\n") { "\r\n" } else { "\n" };
            let is_indented = value.starts_with(line_end)
                && value.ends_with([' ', '\t'])
                && value.trim_end_matches([' ', '\t']).ends_with('\n');
            let value = value.strip_prefix(line_end).unwrap_or(value);
            // It is not known how much of a string's own indent is the markup's.
            if arguments.untyped(key, value.strip_suffix(line_end).unwrap_or(value)) && is_indented
            {
                return Err("tags and values that are not indented");
            }
        }
        arguments.into_json()
    };
    cursor.push(tool, arguments);
    cursor.expect("</function>")
}

/// A key whose closing token is missing runs on into other markup.
fn key(written: &str) -> Read<&str> {
    let key = written.trim_ascii();
    if key.contains(['<', '\n']) { Err("each parameter's name in a whole tag") } else { Ok(key) }
}

/// `find<arg_key>key</arg_key><arg_value>value</arg_value>`
fn glm(cursor: &mut Cursor<'_>) -> Read {
    let start = cursor.at;
    let tool = cursor.name().unwrap_or_default();
    if tool.is_empty() || !cursor.sees("<") {
        cursor.at = start;
        return Err("a tool's name and its arguments, in the form that you were shown");
    }
    let mut arguments = Arguments::of(tool, cursor.tools);
    while cursor.eat("<arg_key>") {
        let key = key(cursor.until("</arg_key>")?)?;
        cursor.expect("<arg_value>")?;
        let value = cursor.until_one_before("</arg_value>", &["<arg_key>", "</tool_call>"])?;
        arguments.untyped(key, value);
    }
    cursor.push(tool, arguments.into_json());
    Ok(())
}

/// `[TOOL_CALLS]find[ARGS]{…}`, and in older models `[TOOL_CALLS][{"name": …}]`.
fn mistral(cursor: &mut Cursor<'_>) -> Read {
    cursor.expect("[TOOL_CALLS]")?;
    if cursor.sees("[") {
        return objects(cursor);
    }
    let tool = cursor.name()?;
    if cursor.eat("[CALL_ID]") {
        cursor.name()?;
    }
    cursor.eat("[ARGS]");
    with_object(cursor, tool)
}

fn with_object(cursor: &mut Cursor<'_>, tool: &str) -> Read {
    let arguments = cursor.object()?;
    cursor.push(tool, arguments);
    Ok(())
}

fn llama(cursor: &mut Cursor<'_>) -> Read {
    cursor.expect("<|python_tag|>")?;
    if cursor.sees("{") { objects(cursor) } else { python(cursor) }
}

/// `[find(key="value")]`
fn python(cursor: &mut Cursor<'_>) -> Read {
    cursor.expect("[")?;
    cursor.list("]", |cursor| {
        let (tool, mut members) = (cursor.name()?, Vec::new());
        cursor.expect("(")?;
        cursor.list(")", |cursor| {
            let key = cursor.name()?;
            cursor.expect("=")?;
            members.push(format!("{}:{}", quoted(key), cursor.value()?));
            Ok(())
        })?;
        cursor.push(tool, format!("{{{}}}", members.join(",")));
        Ok(())
    })
}

/// Calls that each begin with `opening`, in a section whose own tags a server may have taken.
fn section(
    cursor: &mut Cursor<'_>,
    (begin, end): (&str, &'static str),
    opening: &'static str,
    read: fn(&mut Cursor<'_>) -> Read,
) -> Read {
    let has_begun = cursor.eat(begin);
    cursor.expect(opening)?;
    read(cursor)?;
    while cursor.eat(opening) {
        read(cursor)?;
    }
    cursor.expect(end).or_else(|end| if has_begun { Err(end) } else { Ok(()) })
}

/// V3.1 writes `find<｜tool▁sep｜>{…}`. V3 writes `function<｜tool▁sep｜>find`, and JSON in a fence.
fn deepseek(cursor: &mut Cursor<'_>) -> Read {
    let tags = ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>");
    section(cursor, tags, "<｜tool▁call▁begin｜>", |cursor| {
        let first = cursor.name()?;
        cursor.expect("<｜tool▁sep｜>")?;
        if first == "function" && !cursor.sees("{") {
            let tool = cursor.name()?;
            cursor.expect("```json")?;
            with_object(cursor, tool)?;
            cursor.expect("```")?;
        } else {
            with_object(cursor, first)?;
        }
        cursor.expect("<｜tool▁call▁end｜>")
    })
}

/// DeepSeek from V3.2 on.
fn dsml(cursor: &mut Cursor<'_>) -> Read {
    const PARAMETER: &str = "<｜DSML｜parameter name=\"";
    const END: &str = "</｜DSML｜invoke>";
    let tags = match cursor.sees("<｜DSML｜function_calls>") {
        true => ("<｜DSML｜function_calls>", "</｜DSML｜function_calls>"),
        false => ("<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"),
    };
    section(cursor, tags, "<｜DSML｜invoke name=\"", |cursor| {
        let tool = cursor.name()?;
        cursor.expect("\">")?;
        let mut arguments = Arguments::of(tool, cursor.tools);
        while cursor.eat(PARAMETER) {
            let key = key(cursor.until("\"")?)?;
            let is_string = cursor.eat("string=\"true\">");
            if !is_string {
                cursor.expect("string=\"false\">")?;
            }
            let value = cursor.until_one_before("</｜DSML｜parameter>", &[PARAMETER, END])?;
            arguments.typed(key, value, is_string);
        }
        cursor.push(tool, arguments.into_json());
        cursor.expect(END)
    })
}

/// `functions.find:0<|tool_call_argument_begin|>{…}`
fn kimi_k2(cursor: &mut Cursor<'_>) -> Read {
    let tags = ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>");
    section(cursor, tags, "<|tool_call_begin|>", |cursor| {
        cursor.eat("functions.");
        let id = cursor.name()?;
        cursor.expect("<|tool_call_argument_begin|>")?;
        with_object(cursor, super::debris::without_index(id))?;
        cursor.expect("<|tool_call_end|>")
    })
}

fn kimi_k3(cursor: &mut Cursor<'_>) -> Read {
    let tags = ("<|open|>tools<|sep|>", "<|close|>tools<|sep|>");
    section(cursor, tags, "<|open|>call tool=\"", |cursor| {
        let tool = cursor.name()?;
        key(cursor.until("<|sep|>")?)?;
        let mut arguments = Arguments::of(tool, cursor.tools);
        while cursor.eat("<|open|>argument key=\"") {
            let key = key(cursor.until("\"")?)?;
            cursor.expect("type=\"")?;
            let is_string = cursor.name()? == "string";
            cursor.expect("\"<|sep|>")?;
            arguments.typed(key, cursor.until("<|close|>argument<|sep|>")?, is_string);
        }
        cursor.push(tool, arguments.into_json());
        cursor.expect("<|close|>call<|sep|>")
    })
}

/// `<|tool_call>call:find{key:<|"|>value<|"|>}<tool_call|>`: JSON with bare keys and its own quote.
fn gemma(cursor: &mut Cursor<'_>) -> Read {
    const QUOTE: &str = "<|\"|>";
    cursor.expect("<|tool_call>")?;
    cursor.expect("call:")?;
    let tool = cursor.name()?;
    cursor.expect("{")?;
    let (mut json, mut depth) = (String::from("{"), 1);
    while depth > 0 {
        if cursor.eat(QUOTE) {
            json += &quoted(cursor.until(QUOTE)?);
            continue;
        } else if cursor.sees("\"") || cursor.sees("'") {
            json += cursor.value()?;
            continue;
        }
        let rest = cursor.rest();
        let length = rest.find(['{', '}', '[', ']', ',', ':', '<']).ok_or("}")?;
        let (word, mark) = (rest[..length].trim_ascii(), char::from(rest.as_bytes()[length]));
        match mark {
            '<' => return Err("a value, or }"),
            '{' | '[' => depth += 1,
            '}' | ']' => depth -= 1,
            _ => {}
        }
        let is_key = mark == ':' && !word.is_empty();
        json += &if is_key { quoted(word) } else { word.into() };
        json.push(mark);
        cursor.at += length + 1;
    }
    cursor.push(tool, json);
    cursor.expect("<tool_call|>")
}

/// `<|channel|>commentary to=functions.find <|constrain|>json<|message|>{…}`, in either order.
fn gpt_oss(cursor: &mut Cursor<'_>) -> Read {
    cursor.until("to=functions.")?;
    let tool = cursor.name()?;
    cursor.skip(&["<|channel|>", "commentary", "analysis", "<|constrain|>", "json", "code"]);
    cursor.eat("<|message|>");
    with_object(cursor, tool)?;
    cursor.eat("<|end|>");
    Ok(())
}

/// A whole message of calls with no markup. Nothing but their shape and their names sets them apart
/// from other JSON, so whatever falls short is prose.
pub(super) fn bare(cursor: &mut Cursor<'_>) -> Option<()> {
    let start = cursor.at;
    let is_python = cursor.eat("[") && !cursor.sees("{");
    cursor.at = start;
    if is_python { python(cursor) } else { objects(cursor) }.ok()?;
    // The opening tag may be what a server took away.
    cursor.eat("</tool_call>");
    let is_definition = |arguments: &str| {
        serde_json::from_str::<Value>(arguments)
            .is_ok_and(|value| value["type"] == "object" && value["properties"].is_object())
    };
    let are_calls = cursor.calls.iter().all(|call| {
        cursor.tools.names().contains(&call.tool)
            && call.arguments.trim_start_matches('"').starts_with('{')
            && !is_definition(&call.arguments)
    });
    (are_calls && cursor.ends_turn()).then_some(())
}
