//! How one frame's bytes differ from another's, written in few bytes.
//!
//! Any two frames have a difference. It is short where only some strings and numbers differ, since
//! the comparison finds its place again at the next quote.

use crate::json::string_end;

/// A list of splices. Each is the length that stays, the length that goes, and the new bytes.
#[derive(Clone, Copy)]
pub struct Difference<'a>(pub &'a [u8]);

impl<'a> Difference<'a> {
    pub fn write(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
        let (mut old, mut new) = (old, new);
        loop {
            let stays = shared_start(old, new);
            if stays == old.len() && stays == new.len() {
                return;
            }
            let ends = string_end(old, stays).zip(string_end(new, stays));
            let (old_end, new_end) = ends.unwrap_or((old.len(), new.len()));
            let (goes, comes) = (&old[stays..old_end], &new[stays..new_end]);
            let tail =
                goes.iter().rev().zip(comes.iter().rev()).take_while(|(a, b)| a == b).count();
            [stays, goes.len() - tail, comes.len() - tail].iter().for_each(|&it| put(it, out));
            out.extend_from_slice(&comes[..comes.len() - tail]);
            (old, new) = (&old[old_end - tail..], &new[new_end - tail..]);
        }
    }

    pub fn apply(self, mut old: &[u8]) -> Vec<u8> {
        let mut new = Vec::with_capacity(self.shift(old.len() + 1) - 1);
        for (stays, goes, comes) in self.splices() {
            new.extend_from_slice(&old[..stays]);
            new.extend_from_slice(comes);
            old = &old[stays + goes..];
        }
        new.extend_from_slice(old);
        new
    }

    /// Where an offset of the old bytes is in the new. It means nothing within what goes.
    pub fn shift(self, offset: usize) -> usize {
        let (mut old, mut new) = (0, 0);
        for (stays, goes, comes) in self.splices() {
            if old + stays >= offset {
                break;
            }
            (old, new) = (old + stays + goes, new + stays + comes.len());
        }
        (new + offset).saturating_sub(old)
    }

    fn splices(mut self) -> impl Iterator<Item = (usize, usize, &'a [u8])> {
        std::iter::from_fn(move || {
            let rest = Some(&mut self.0).filter(|rest| !rest.is_empty())?;
            let (stays, goes, length) = (take(rest), take(rest), take(rest));
            Some((stays, goes, rest.split_off(..length)?))
        })
    }
}

fn shared_start(left: &[u8], right: &[u8]) -> usize {
    let words = left.as_chunks::<16>().0.iter().zip(right.as_chunks::<16>().0);
    let at = 16 * words.take_while(|(left, right)| left == right).count();
    at + left[at..].iter().zip(&right[at..]).take_while(|(left, right)| left == right).count()
}

/// Writes a number seven bits to a byte.
pub fn put(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Reads what [`put`] wrote.
pub fn take(bytes: &mut &[u8]) -> usize {
    let (mut number, mut bits) = (0, 0);
    while let Some(&byte) = bytes.split_off_first() {
        number |= usize::from(byte & 0x7F) << bits;
        bits += 7;
        if byte < 0x80 {
            break;
        }
    }
    number
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };

    use super::Difference;

    fn bytes() -> impl Strategy<Value = String> {
        let runs =
            vec((select(&["\"", "\\", "a", "b", "é"]), select(&[1, 1, 1, 2, 17, 130])), 0..12);
        runs.prop_map(|runs| runs.iter().map(|(piece, times)| piece.repeat(*times)).collect())
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_difference_gives_the_new_bytes_back([start, old, new, end] in [bytes(), bytes(), bytes(), bytes()]) {
            let [old, new] = [old, new].map(|middle| format!("{start}{middle}{end}").into_bytes());
            let mut written = Vec::new();
            Difference::write(&old, &new, &mut written);
            prop_assert_eq!(Difference(&written).apply(&old), new);
        }
    }
}
