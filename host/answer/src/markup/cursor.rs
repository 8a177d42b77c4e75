//! The steps by which markup is read.

use super::{Tools, WrittenCall};

/// The tokens that end a model's turn, or hand it to a tool.
pub(crate) const END_TOKENS: [&str; 17] = [
    "<|im_end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<|call|>",
    "<|observation|>",
    "<|tool_response>",
    "<turn|>",
    "<end_of_turn>",
    "<｜end▁of▁sentence｜>",
    "<|close|>message<|sep|>",
    "<|end_of_msg|>",
    "</s>",
    "[EOS]",
];

/// What was expected where the markup cannot be read on.
pub(super) type Read<T = ()> = Result<T, &'static str>;

pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    pub tools: &'a dyn Tools,
    pub calls: Vec<WrittenCall>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, at: usize, tools: &'a dyn Tools) -> Self {
        Self { text, at, tools, calls: Vec::new() }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn push(&mut self, tool: &str, arguments: impl Into<String>) {
        self.calls.push(WrittenCall { tool: tool.into(), arguments: arguments.into() });
    }

    fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    /// Skips white space, and tells whether `token` comes next.
    pub fn sees(&mut self, token: &str) -> bool {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
        self.rest().starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_there = self.sees(token);
        self.at += if is_there { token.len() } else { 0 };
        is_there
    }

    /// Skips any of `tokens`, as often as they come.
    pub fn skip(&mut self, tokens: &[&str]) {
        while tokens.iter().any(|token| self.eat(token)) {}
    }

    pub fn expect(&mut self, token: &'static str) -> Read {
        self.eat(token).then_some(()).ok_or(token)
    }

    /// Whether nothing is left but white space and the tokens that end a turn.
    pub fn ends_turn(&mut self) -> bool {
        self.skip(&END_TOKENS);
        self.rest().is_empty()
    }

    pub fn name(&mut self) -> Read<&'a str> {
        self.sees("");
        let ends = |letter: char| letter.is_whitespace() || "<>[]{}()\"'=,".contains(letter);
        match self.rest().find(ends).unwrap_or(self.rest().len()) {
            0 => Err("a name"),
            length => Ok(self.take(length)),
        }
    }

    /// The text up to `closing`, which is skipped.
    pub fn until(&mut self, closing: &'static str) -> Read<&'a str> {
        self.until_one_before(closing, &[""])
    }

    /// The same, for a text that may hold `closing` itself: one of `next` must come after it.
    pub fn until_one_before(&mut self, closing: &'static str, next: &[&str]) -> Read<&'a str> {
        let rest = self.rest();
        let is_followed = |end: &usize| {
            let after = rest[end + closing.len()..].trim_ascii_start();
            next.iter().any(|token| after.starts_with(token))
        };
        let end =
            rest.match_indices(closing).map(|(end, _)| end).find(is_followed).ok_or(closing)?;
        Ok(&self.take(end + closing.len())[..end])
    }

    /// An object, as loosely as a judgement may mend it. Only its brackets and quotes must match.
    pub fn object(&mut self) -> Read<&'a str> {
        if !self.sees("{") {
            return Err("a JSON object");
        }
        self.value()
    }

    /// A container, a string or a word.
    pub fn value(&mut self) -> Read<&'a str> {
        self.sees("");
        if !self.rest().starts_with(['{', '[', '"', '\'']) {
            return self.name().or(Err("a value"));
        }
        let length = enclosed_length(self.rest());
        Ok(self.take(length.ok_or("JSON with every bracket and quote closed")?))
    }

    /// Reads each of the things that commas part, up to `closing`.
    pub fn list(&mut self, closing: &'static str, mut read: impl FnMut(&mut Self) -> Read) -> Read {
        while !self.eat(closing) {
            read(self)?;
            if !self.eat(",") {
                return self.expect(closing);
            }
        }
        Ok(())
    }
}

/// The length of the container or string with which `text` begins.
pub(super) fn enclosed_length(text: &str) -> Option<usize> {
    let mut nesting = Nesting::default();
    let last = text.bytes().position(|byte| {
        nesting.take(byte);
        nesting.is_outside()
    });
    last.map(|last| last + 1)
}

/// Follows the brackets and quotes of JSON, or of Python's literals.
#[derive(Default)]
pub(super) struct Nesting {
    depth: usize,
    quote: Option<u8>,
    is_escaped: bool,
}

impl Nesting {
    pub fn is_outside(&self) -> bool {
        self.depth == 0 && self.quote.is_none()
    }

    pub fn take(&mut self, byte: u8) {
        match (self.quote, byte) {
            (Some(_), _) if self.is_escaped => self.is_escaped = false,
            (Some(_), b'\\') => self.is_escaped = true,
            (Some(quote), _) if byte == quote => self.quote = None,
            (None, b'"' | b'\'') => self.quote = Some(byte),
            (None, b'{' | b'[') => self.depth += 1,
            (None, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}
