//! Gives the app's reply the identity of a later one.

use super::writer::Outgoing;
use crate::json::{Json, ToJson};

const IDENTITY: [&str; 4] = ["id", "model", "created", "created_at"];

/// Wherever `frames` state the reply's identity, they now state that of the frame `head`.
pub fn lend(head: Json<'_>, frames: &mut [Outgoing<'_>]) {
    let identity = holder(head).fields(IDENTITY);
    for frame in frames {
        let data = frame.data();
        let old = holder(data);
        let members = IDENTITY.into_iter().zip(identity);
        let new = members.fold(old.into_raw(), |new, (key, value)| new.reset(key, value));
        if new.json() != old {
            *frame = Outgoing::New(data.replace(old, new));
        }
    }
}

/// The events of a stream of blocks wrap the reply.
fn holder(frame: Json<'_>) -> Json<'_> {
    let wrapped = frame.fields(["response", "message", "interaction"]);
    wrapped.into_iter().find(|reply| reply.get("id").exists()).unwrap_or(frame)
}
