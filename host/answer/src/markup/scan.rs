//! Goes through a message once, past code, quotations and reasoning, up to the first call.
//!
//! What a place is depends only on the text before it. So a quotation or a piece of code that is
//! never closed still counts as one.

use super::{
    cursor::Nesting,
    signs::{self, Block, Sign},
};

const STRIPPED_REASONING_ENDS: [&str; 2] = ["assistantcommentary", "assistantfinal"];

/// The most backticks or tildes that are counted as one run.
const MAX_RUN: usize = 256;

/// Each opening quotation mark, with those that close it.
const QUOTES: [(char, &str); 11] = [
    ('"', "\"”"),
    ('“', "”“\""),
    ('”', "”"),
    ('„', "“”\""),
    ('«', "»"),
    ('»', "«»"),
    ('「', "」"),
    ('『', "』"),
    ('\'', "'"),
    ('‘', "’'"),
    ('‚', "‘’"),
];

/// The bytes that may begin a line break, a sign, code or a quotation mark.
const IS_NOTABLE: [bool; 256] = {
    let (mut table, mut bytes) = ([false; 256], b"\n<[`\"'\xc2\xe2\xe3".as_slice());
    while let [byte, rest @ ..] = bytes {
        (table[*byte as usize], bytes) = (true, rest);
    }
    table
};

/// What begins at [`Scanner::at`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Found {
    /// No call begins in the text so far.
    Nothing,
    /// What may become a call.
    Undecided,
    Markup,
    /// What may be a call with no markup, and the whole message.
    BareCall,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Open,
    IndentedCode,
    BlockQuote,
    InlineCode {
        run: usize,
    },
    Fence {
        mark: char,
        run: usize,
        line: usize,
    },
    /// `depth` counts straight quotes within one another.
    Quotation {
        opening: char,
        depth: usize,
    },
    Within(Block),
}

impl Place {
    fn is_reasoning(self) -> bool {
        matches!(self, Self::Within(Block::Reasoning(_)))
    }

    /// Whether a blank line or a fence ends it. A lone single quote may have been an apostrophe.
    fn is_brief(self) -> bool {
        match self {
            Self::Quotation { opening, .. } => matches!(opening, '\'' | '‘' | '‚'),
            Self::Fence { .. } | Self::Within(_) => false,
            _ => true,
        }
    }
}

#[derive(Default)]
pub(super) struct Scanner {
    at: usize,
    place: Place,
    /// Where the line at hand begins.
    line: usize,
    /// The line has more than white space.
    is_mid_line: bool,
    /// The message has more than white space and reasoning.
    has_prose: bool,
    has_reasoned: bool,
    /// Where the reasoning that opens the message ends.
    prose_start: usize,
    has_thought_of_call: bool,
    /// How far what may be a bare call has been followed.
    bare: Option<(usize, Nesting)>,
}

impl Scanner {
    pub fn at(&self) -> usize {
        self.at
    }

    pub fn prose_start(&self) -> usize {
        self.prose_start
    }

    pub fn has_only_thought_of_call(&self) -> bool {
        self.has_thought_of_call && !self.has_prose
    }

    /// Goes on after [`Found::BareCall`].
    pub fn take_for_prose(&mut self) {
        (self.bare, self.has_prose) = (None, true);
    }

    /// Reads on in `text`, which begins with the text of the call before. `ended` says that no more
    /// will come.
    pub fn scan(&mut self, text: &str, ended: bool) -> Found {
        loop {
            if self.bare.is_some() && self.follow_bare(text) {
                return Found::BareCall;
            }
            if self.is_mid_line && (self.has_prose || self.place.is_reasoning()) {
                let rest = &text.as_bytes()[self.at..];
                let plain = rest.iter().position(|byte| IS_NOTABLE[usize::from(*byte)]);
                self.at += plain.unwrap_or(rest.len());
            }
            let Some(letter) = text[self.at..].chars().next() else { return Found::Nothing };
            if let Err(found) = self.step(text, letter, ended) {
                return found;
            }
        }
    }

    /// Whether the message may still be nothing but calls.
    fn follow_bare(&mut self, text: &str) -> bool {
        let Some((at, nesting)) = &mut self.bare else { return false };
        for byte in &text.as_bytes()[*at..] {
            if nesting.is_outside() && *byte == b'<' {
                // The token that ends the turn, perhaps.
                return true;
            } else if nesting.is_outside() && !b"{[;, \t\r\n".contains(byte) {
                self.take_for_prose();
                return false;
            }
            nesting.take(*byte);
            *at += 1;
        }
        true
    }

    /// Takes `letter`, and more if they belong together. An error leaves it to be taken again.
    fn step(&mut self, text: &str, letter: char, ended: bool) -> Result<(), Found> {
        if letter.is_ascii_whitespace() {
            self.at += 1;
            if letter == '\n' {
                self.end_line();
            }
            return Ok(());
        }
        let opens_line = !self.is_mid_line;
        if opens_line && self.place == Place::Open {
            let indent = &text[self.line..self.at];
            if indent.len() >= 4 || indent.contains('\t') {
                self.place = Place::IndentedCode;
            } else if letter == '>' {
                self.place = Place::BlockQuote;
            }
        }
        let opens_message = !self.has_prose && self.place == Place::Open;
        if self.place == Place::Within(Block::StrippedReasoning) {
            return self.skip_stripped_reasoning(text, ended);
        } else if (opens_message || signs::may_begin(letter)) && self.sign(text, ended)? {
            self.is_mid_line |= self.bare.is_none();
            return Ok(());
        }
        self.at += match letter {
            _ if matches!(self.place, Place::Within(_)) => letter.len_utf8(),
            '`' | '~' => self.code(text, letter, ended)?,
            _ => self.quotation(text, letter, ended).map(|()| letter.len_utf8())?,
        };
        self.is_mid_line = true;
        self.has_prose |= !self.place.is_reasoning();
        Ok(())
    }

    fn end_line(&mut self) {
        if self.place == Place::IndentedCode || !self.is_mid_line && self.place.is_brief() {
            self.place = Place::Open;
        }
        (self.line, self.is_mid_line) = (self.at, false);
    }

    /// Whether a sign was there, and has been dealt with.
    fn sign(&mut self, text: &str, ended: bool) -> Result<bool, Found> {
        let matters = matches!(self.place, Place::Open | Place::Within(_))
            || self.may_end_unmarked_reasoning();
        let Some(sign) = matters.then(|| signs::at(text, self.at, ended)).flatten() else {
            return Ok(false);
        };
        match (self.place, sign) {
            (_, Sign::Unfinished) if !ended => return Err(Found::Undecided),
            (Place::Open, Sign::Unfinished) if self.is_cut_call(text) => return Err(Found::Markup),
            (Place::Open, Sign::Call(_)) => return Err(Found::Markup),
            (Place::Open, Sign::BareCall) if !self.has_prose => {
                self.bare = Some((self.at, Nesting::default()));
            }
            (Place::Within(Block::Reasoning(_)), Sign::Call(_)) => {
                self.has_thought_of_call = true;
                return Ok(false);
            }
            (Place::Open, Sign::Opening(block)) => {
                self.has_prose |= matches!(block, Block::Element(_));
                self.place = Place::Within(block);
            }
            (Place::Within(open), Sign::Closing(block, length)) if open == block => {
                self.has_reasoned |= matches!(block, Block::Reasoning(_));
                self.close_block(length);
            }
            (_, Sign::Closing(Block::Reasoning(_), length))
                if self.may_end_unmarked_reasoning() =>
            {
                (self.has_reasoned, self.has_prose) = (true, false);
                self.close_block(length);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn close_block(&mut self, tag_length: usize) {
        (self.place, self.at) = (Place::Open, self.at + tag_length);
        if !self.has_prose {
            self.prose_start = self.at;
        }
    }

    /// A template may open the reasoning itself, so that the message has only its closing tag.
    fn may_end_unmarked_reasoning(&self) -> bool {
        let is_left_open = matches!(self.place, Place::Quotation { .. } | Place::InlineCode { .. });
        !self.has_reasoned && (self.place == Place::Open || is_left_open && !self.is_mid_line)
    }

    /// Whether the message ends in the first tag of a call, and no sentence leads up to that.
    fn is_cut_call(&self, text: &str) -> bool {
        let (before, rest) = text.split_at(self.at);
        super::debris::begins_with_token(rest)
            && (!self.is_mid_line || before.trim_ascii_end().ends_with(['.', '!', '?', '。']))
    }

    /// Stripped of its tokens, gpt-oss ends its reasoning with the next message's role and channel.
    fn skip_stripped_reasoning(&mut self, text: &str, ended: bool) -> Result<(), Found> {
        let rest = &text[self.at..];
        match STRIPPED_REASONING_ENDS.iter().find(|end| rest.starts_with(*end)) {
            Some(end) => {
                self.has_reasoned = true;
                self.close_block(end.len());
            }
            None if !ended && STRIPPED_REASONING_ENDS.iter().any(|end| end.starts_with(rest)) => {
                return Err(Found::Nothing);
            }
            None => self.at = text.ceil_char_boundary(self.at + 1),
        }
        self.is_mid_line = true;
        Ok(())
    }

    /// Takes a run of `mark`, and gives its length.
    fn code(&mut self, text: &str, mark: char, ended: bool) -> Result<usize, Found> {
        let rest = &text.as_bytes()[self.at..];
        let length =
            rest.iter().take(MAX_RUN).take_while(|byte| char::from(**byte) == mark).count();
        let next = rest.get(length);
        if next.is_none() && !ended {
            return Err(Found::Nothing);
        }
        let opens_line = !self.is_mid_line;
        self.place = match self.place {
            Place::Fence { mark: opening, run, line } => {
                let stands_alone = opens_line && next.is_none_or(|byte| b"\r\n ".contains(byte));
                let closes =
                    mark == opening && length >= run && (stands_alone || line == self.line);
                if closes { Place::Open } else { self.place }
            }
            place if length >= 3 && (place == Place::Open || opens_line && place.is_brief()) => {
                Place::Fence { mark, run: length, line: self.line }
            }
            Place::Open if mark == '`' => Place::InlineCode { run: length },
            Place::InlineCode { run } if mark == '`' && run == length => Place::Open,
            place => place,
        };
        Ok(length)
    }

    fn quotation(&mut self, text: &str, letter: char, ended: bool) -> Result<(), Found> {
        let closers = |mark| QUOTES.iter().find(|quote| quote.0 == mark).map(|quote| quote.1);
        let matters = match self.place {
            Place::Open => closers(letter).is_some(),
            Place::Quotation { opening, .. } => {
                closers(opening).is_some_and(|c| c.contains(letter))
            }
            _ => false,
        };
        if !matters {
            return Ok(());
        }
        let previous = text[..self.at].chars().next_back().unwrap_or(' ');
        let next = match text[self.at + letter.len_utf8()..].chars().next() {
            None if !ended => return Err(Found::Nothing),
            next => next.unwrap_or(' '),
        };
        let leads = (previous.is_whitespace() || "([{:,=".contains(previous))
            && !(next.is_whitespace() || ")]},".contains(next));
        let is_inch_or_apostrophe = match letter {
            '"' => previous.is_ascii_digit(),
            _ => previous.is_alphanumeric() && next.is_alphanumeric(),
        };
        self.place = match (self.place, letter) {
            (Place::Open, '\'' | '”' | '»') if !leads && !signs::may_begin(next) => Place::Open,
            (Place::Open, '"') if is_inch_or_apostrophe => Place::Open,
            (Place::Open, _) => Place::Quotation { opening: letter, depth: 0 },
            (place, '\'' | '’') if is_inch_or_apostrophe => place,
            (Place::Quotation { opening, depth }, '"' | '\'') if leads => {
                Place::Quotation { opening, depth: depth + 1 }
            }
            (Place::Quotation { opening, depth: depth @ 1.. }, '"' | '\'') => {
                Place::Quotation { opening, depth: depth - 1 }
            }
            _ => Place::Open,
        };
        Ok(())
    }
}
