//! Streams whose frames are out of order, for the dialects that number their own blocks.

use shapegate_dialect::{Flow, Relay, Reply, Request};

use crate::kit::replaced;

/// Moves each frame to each place. Where the stream is then accepted, and all its answers are
/// replaced, the app must get none of the old ones. The frames hold those as `old`.
pub fn no_order_lets_an_old_answer_through(request: &Request, frames: &[Vec<u8>]) {
    let mut accepted = 0;
    for (from, to) in (0..frames.len()).flat_map(|from| (0..frames.len()).map(move |to| (from, to)))
    {
        let mut frames = frames.to_vec();
        let moved = frames.remove(from);
        frames.insert(to, moved);
        let mut first = Reply::new(request, "");
        let (mut relay, mut sent) = (Relay::new(&first, Flow::Live), Vec::new());
        let read = frames.into_iter().try_for_each(|frame| {
            first.push(frame.into()).map(|()| sent.extend(relay.flow(&first)))
        });
        if read.and_then(|()| first.close()).is_err() {
            continue;
        }
        accepted += 1;
        (0..first.answers().len()).for_each(|place| relay.settle(place, replaced("{}")));
        sent.extend(relay.finish(&first, &[], None));
        let sent = String::from_utf8_lossy(&sent);
        assert!(!sent.contains("old"), "{from} to {to}: {sent}");
        request.with_feedback(&first, 0, &[(0, "No".into())]);
    }
    assert!(accepted > frames.len());
}
