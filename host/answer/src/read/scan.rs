//! Goes through a text once: past reasoning and prose, and into each value.

use serde_json::Value;

use super::{
    Expected, Reading, aside,
    chooser::{Chooser, FoundValue, truncated},
    doubt,
    expected::Likeness,
    loose, mend,
    parse::{Container, Parser, Step},
    placement::{self, LEAD_IN_BYTES},
    prose::{self, Tag},
};
use crate::{
    Change, Finish, Limit, Terms, Violation, budget, json, number::Spellings, schema::Kinds,
};

pub(crate) enum Event {
    /// A container has begun. It is the last of [`Reader::frames`].
    Opened,
    /// The last of [`Reader::frames`] has one more member.
    Member,
    /// A value at the top level has closed.
    Closed,
    /// A value at the top level does not read as JSON. The violation is given unless all that it
    /// may lack is its closing brace.
    Broke(Option<Violation>),
    /// All the text so far was reasoning.
    Reset,
}

enum Mode {
    Prose,
    Reasoning {
        start: usize,
        closing: &'static str,
    },
    Value(Parser),
    /// The rest of a value that broke. What is nested in it cannot be the answer.
    Wreck(Box<Wreck>),
}

struct Wreck {
    parser: Parser,
    violation: Violation,
    brackets: usize,
    quote: Option<char>,
    is_escaped: bool,
}

pub(crate) struct Reader {
    pub expected: Expected,
    pub spellings: Spellings,
    levels: usize,
    reject_prose: bool,
    mode: Mode,
    chooser: Chooser,
    at: usize,
    /// Where the text after the reasoning begins.
    start: usize,
    /// Where the value at hand begins.
    value_start: usize,
    /// How many brackets the prose has open.
    brackets: usize,
}

impl Reader {
    pub fn new(terms: &Terms) -> Self {
        Self {
            expected: Expected::of(terms),
            spellings: Spellings::default(),
            levels: terms.limits.depth(),
            reject_prose: terms.reject_prose,
            mode: Mode::Prose,
            chooser: Chooser::default(),
            at: 0,
            start: 0,
            value_start: 0,
            brackets: 0,
        }
    }

    pub(super) fn answer_start(&self) -> usize {
        self.start
    }

    /// The open containers of the value at hand, outermost first.
    pub fn containers(&self) -> &[Container] {
        if let Mode::Value(parser) = &self.mode { parser.containers() } else { &[] }
    }

    /// Lets go of the items of the innermost container until it closes, if it is a long list.
    pub fn shed(&mut self) -> bool {
        if let Mode::Value(parser) = &mut self.mode { parser.shed() } else { false }
    }

    /// What has come of the string that is the next member of the last of [`Reader::containers`].
    pub fn open_string(&self) -> Option<&str> {
        if let Mode::Value(parser) = &self.mode { parser.open_string() } else { None }
    }

    /// Whether the value at hand is the first that may be the answer, and is presented as such: at the
    /// start of a line, after at most a short lead-in that casts no doubt on it.
    pub fn is_presented(&self, text: &str) -> bool {
        let before = &text[self.start..self.value_start];
        let is_bare = || prose::unfenced(text, self.start).start == self.value_start;
        before.len() <= LEAD_IN_BYTES
            && self.chooser.is_open()
            && self.brackets == 0
            && !prose::ends_in_key(before)
            && placement::opens_line(before)
            && !doubt::is_in_lead_in(before)
            && (!self.reject_prose || is_bare())
    }

    /// Whether the value at hand is past any reasoning: that has ended, or the text opens with the value.
    pub fn is_past_reasoning(&self, text: &str) -> bool {
        self.start > 0
            || self.value_start <= LEAD_IN_BYTES
                && prose::unfenced(text, 0).start == self.value_start
    }

    /// A violation that only the end of reasoning can take back.
    pub fn spoiled(&self) -> Option<Violation> {
        self.chooser.spoiled()
    }

    /// Reads on in `text`, which begins with the text of the call before. None when it is used up.
    /// `ended` says that no more will come.
    pub fn next(&mut self, text: &str, ended: bool) -> Option<Event> {
        loop {
            if let Mode::Value(parser) = &mut self.mode {
                return match parser.step(text, ended, &mut self.spellings) {
                    Step::Opened => Some(Event::Opened),
                    Step::Member => Some(Event::Member),
                    Step::Hungry => None,
                    Step::TooDeep => budget::give_up(Limit::Depth),
                    Step::Done(value) => Some(self.close(text, value)),
                    Step::Broken(violation) => Some(self.wreck(text, violation)),
                };
            }
            budget::spend(1);
            let letter = text[self.at..].chars().next()?;
            let tag =
                prose::may_begin_tag(letter).then(|| prose::tag(&text[self.at..], ended)).flatten();
            match (&self.mode, tag) {
                (_, Some(Tag::Unfinished)) => return None,
                (&Mode::Reasoning { start, closing }, Some(Tag::Closing(tag)))
                    if tag == closing =>
                {
                    self.at += tag.len();
                    // What came before this block stands, and the block is one more thing around it.
                    if text[self.start..start].chars().all(prose::is_space) {
                        return Some(self.reset(self.at));
                    }
                    self.chooser.skip_reasoning(start..self.at);
                    self.mode = Mode::Prose;
                }
                (Mode::Reasoning { .. }, _) => self.at += letter.len_utf8(),
                (_, Some(Tag::Closing(tag))) if prose::ends_reasoning_alone(tag) => {
                    let span = self.at..self.at + tag.len();
                    if self.may_be_reasoning(text, span.start) {
                        return Some(self.reset(span.end));
                    }
                    self.at = span.end;
                    match self.mode {
                        Mode::Prose => self.chooser.skip_lone_tag(span),
                        _ => self.chooser.obscure(),
                    }
                }
                (Mode::Prose, Some(Tag::Opening(length, closing))) => {
                    self.mode = Mode::Reasoning { start: self.at, closing };
                    self.at += length;
                }
                (Mode::Prose, _) => self.prose(text, letter),
                _ => self.skip(text, letter),
            }
        }
    }

    /// Whether a lone closing tag at `at` makes reasoning of all before it. Reasoning ends only once
    /// and within its turn, and a tag that a sentence mentions does not take a value back.
    fn may_be_reasoning(&self, text: &str, at: usize) -> bool {
        let before = &text[self.start..at];
        if self.start > 0 || self.chooser.has_met_tag() || aside::end_of_turn(before).is_some() {
            return before.chars().rev().all(prose::is_space);
        }
        // A server that strips gpt-oss's tokens leaves this of the opening tag.
        before.starts_with("analysis") && text[at..].starts_with("assistantfinal")
            || !prose::is_mid_sentence(before)
            || !self.chooser.has_answer() && loose::lines(before).next().is_none()
    }

    fn reset(&mut self, at: usize) -> Event {
        (self.at, self.start, self.brackets) = (at, at, 0);
        (self.mode, self.chooser, self.spellings) =
            (Mode::Prose, Chooser::default(), Spellings::default());
        Event::Reset
    }

    fn prose(&mut self, text: &str, letter: char) {
        if prose::is_opener(letter) {
            self.value_start = self.at;
            self.mode = Mode::Value(Parser::new(self.at, self.levels));
            return;
        }
        let span = self.at..self.at + letter.len_utf8();
        self.at = span.end;
        if prose::is_closer(letter) && self.brackets == 0 {
            self.chooser.stray_bracket(text, span);
        } else if prose::is_closer(letter) {
            self.brackets -= 1;
            self.chooser.bracket_closed(self.brackets);
        }
    }

    fn take_parser(&mut self) -> Parser {
        let Mode::Value(parser) = std::mem::replace(&mut self.mode, Mode::Prose) else {
            unreachable!("a value is being read")
        };
        parser
    }

    fn close(&mut self, text: &str, value: Value) -> Event {
        let parser = self.take_parser();
        self.at = parser.at();
        let likeness = self.expected.likeness(&value);
        self.enter(text, self.at, likeness, false, Ok((value, parser.into_mends())));
        Event::Closed
    }

    fn wreck(&mut self, text: &str, violation: Violation) -> Event {
        let parser = self.take_parser();
        let (breach, quote) = parser.breach();
        // Reasoning may leave a quote open, and the tag that ends it would then be read as part of a string.
        let begins_answer = |end: &usize| {
            text[*end..breach]
                .trim_start()
                .starts_with(|letter| letter == '`' || prose::is_opener(letter))
        };
        if let Some(end) =
            prose::last_closing_tag(text, self.value_start..breach).filter(begins_answer)
        {
            if !self.chooser.has_answer() && self.may_be_reasoning(text, self.value_start) {
                return self.reset(end);
            }
            self.chooser.obscure();
        }
        self.at = breach;
        let certain = (!text[breach..].starts_with('`')).then(|| violation.clone());
        let brackets = parser.containers().len();
        if parser.has_substance {
            self.mode = Mode::Wreck(Box::new(Wreck {
                parser,
                violation,
                brackets,
                quote,
                is_escaped: false,
            }));
        } else {
            self.enter_part(text, breach, parser, violation);
            self.brackets += brackets;
        }
        Event::Broke(certain)
    }

    fn skip(&mut self, text: &str, letter: char) {
        let Mode::Wreck(wreck) = &mut self.mode else { return };
        self.at += letter.len_utf8();
        match wreck.quote {
            Some(_) if wreck.is_escaped => wreck.is_escaped = false,
            Some(_) if letter == '\\' => wreck.is_escaped = true,
            Some(quote) if letter == quote => wreck.quote = None,
            Some(_) => {}
            None if letter == '"' => wreck.quote = Some('"'),
            None if prose::is_opener(letter) => wreck.brackets += 1,
            None if prose::is_closer(letter) => wreck.brackets -= 1,
            None => {}
        }
        if wreck.brackets == 0
            && let Mode::Wreck(wreck) = std::mem::replace(&mut self.mode, Mode::Prose)
        {
            self.enter_part(text, self.at, wreck.parser, wreck.violation);
        }
    }

    fn enter_part(&mut self, text: &str, end: usize, mut parser: Parser, violation: Violation) {
        let (salvaged, written) = (parser.salvage(text), &text[self.value_start..end]);
        let is_cut = violation.code == "truncated";
        let likeness = self.expected.likeness_of_part(&salvaged, written, is_cut);
        let has_data = json::children(&salvaged).next().is_some()
            || prose::keys_with_values(written).next().is_some()
            || prose::has_member_without_colon(written);
        let is_prose =
            likeness == Likeness::Unlike && !((parser.has_substance || is_cut) && has_data);
        self.enter(text, end, likeness, is_prose, Err(violation));
    }

    fn enter(
        &mut self,
        text: &str,
        end: usize,
        likeness: Likeness,
        is_prose: bool,
        outcome: Result<(Value, Vec<Change>), Violation>,
    ) {
        budget::spend(8);
        let span = self.value_start..end;
        let is_enclosed = prose::ends_in_key(&text[self.start..span.start]);
        let brackets = self.brackets;
        self.chooser.enter(FoundValue { span, likeness, outcome, brackets, is_enclosed, is_prose });
    }

    /// The answer, once [`Reader::next`] has used up all of `text`.
    pub(super) fn finish(mut self, text: &str, finish: Finish) -> Result<Reading, Violation> {
        match std::mem::replace(&mut self.mode, Mode::Prose) {
            Mode::Prose => {}
            Mode::Reasoning { .. } if !self.chooser.has_answer() => drop(self.reset(text.len())),
            Mode::Reasoning { start, .. }
                if text[start..].chars().skip(1).any(prose::is_opener) =>
            {
                self.chooser.obscure()
            }
            Mode::Reasoning { start, .. } => self.chooser.skip_open_reasoning(start..text.len()),
            Mode::Value(parser) => self.end_open(text, finish, parser, truncated()),
            // The token limit may have cut the very word at which it broke.
            Mode::Wreck(wreck) if finish == Finish::Length => {
                self.end_open(text, finish, wreck.parser, truncated())
            }
            Mode::Wreck(wreck) => self.end_open(text, finish, wreck.parser, wreck.violation),
        }
        self.chooser.decide(text, self.start, finish, &self.expected, self.spellings)
    }

    /// The text has ended within a value.
    fn end_open(&mut self, text: &str, finish: Finish, mut parser: Parser, violation: Violation) {
        if finish != Finish::Stop
            || !parser.lacks_only_brace(text)
            || !self.expected.kinds().has(Kinds::OBJECT)
            || self.expected.may_lack_inner_brace(&parser.containers()[0].value)
        {
            return self.enter_part(text, text.len(), parser, violation);
        }
        let value = parser.salvage(text);
        let mut mends = parser.into_mends();
        mends.push(mend("", "missing-brace"));
        self.enter(
            text,
            prose::unfenced(text, self.start).end,
            self.expected.likeness(&value),
            false,
            Ok((value, mends)),
        );
    }
}
