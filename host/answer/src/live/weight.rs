//! About how much memory the values take that a reader has parsed, beside their strings.

use std::mem::take;

use serde_json::Value;

use crate::read::Event;

/// What a member and a container take, with the spare room of lists and tables.
const MEMBER_BYTES: usize = size_of::<Value>() + 56;
const CONTAINER_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Weight {
    bytes: usize,
    /// For each open container: `bytes` when it opened, and the bytes of the items that it has shed.
    open: Vec<(usize, usize)>,
}

impl Weight {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `depth` is how many containers are open after `event`.
    pub fn follow(&mut self, event: &Event, depth: usize) {
        let older = depth - usize::from(matches!(event, Event::Opened));
        // A list that closes has all its items again.
        self.bytes += self.open.drain(older..).map(|(_, shed)| shed).sum::<usize>();
        match event {
            Event::Opened => {
                self.bytes += CONTAINER_BYTES;
                self.open.push((self.bytes, 0));
            }
            Event::Member => self.bytes += MEMBER_BYTES,
            Event::Reset => self.bytes = 0,
            Event::Closed | Event::Broke(_) => {}
        }
    }

    /// The innermost container has let go of its items.
    pub fn shed(&mut self) {
        if let Some((before, shed)) = self.open.last_mut() {
            *shed += take(&mut self.bytes) - *before;
            self.bytes = *before;
        }
    }
}
