//! A frame with a gap for its text, since making each frame of a live answer anew is slow.

use crate::json::{Json, Raw, ToJson};

pub struct Stencil {
    frame: Raw,
    /// Where the string of one letter stands that marks the gap.
    gap: usize,
}

impl Stencil {
    /// None unless what `frame` makes of a text holds it once, as a string, and is otherwise fixed.
    pub fn of(mut frame: impl FnMut(&str) -> Option<Raw>) -> Option<Self> {
        const OTHER: &str = "\"other\"";
        let (short, other) = (frame("a")?, frame(OTHER)?);
        let mut pairs = short.json().bytes().iter().zip(other.json().bytes());
        let gap = pairs.position(|(left, right)| left != right)?.checked_sub(1)?;
        let stencil = Self { frame: short, gap };
        let is_marked = stencil.frame.json().bytes()[gap..].starts_with(b"\"a\"");
        (is_marked && stencil.fill(OTHER).json() == other.json()).then_some(stencil)
    }

    pub fn fill(&self, text: &str) -> Raw {
        let frame = self.frame.json();
        frame.replace(Json::new(&frame.bytes()[self.gap..][..3]), text.into_raw())
    }
}
