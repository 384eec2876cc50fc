//! Divides a number of bytes among texts that do not all fit.

use std::cmp::Reverse;

use crate::quote::fair_share;

/// The shortest useful length of a truncated text. Some texts are dropped rather than cutting all
/// of them shorter than this.
const MIN_USEFUL_BYTES: usize = 600;

/// The importance of a text when limited room is divided, from lowest to highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Bulk data, which gets only the room that all other texts leave, and is kept whole or not at
    /// all.
    Bulk,
    Low,
    Usual,
    High,
}

/// Divides `room` bytes among `texts`, given as pairs of rank and size, and returns each text's
/// share.
///
/// Higher ranks are served first, but leave a quarter of the room for lower ranks that need it.
/// Texts of one rank are truncated to the same limit. If that limit would be too short to be
/// useful, the last texts of the rank get nothing.
pub fn divide(texts: &[(Rank, usize)], mut room: usize) -> Vec<usize> {
    let size = |index: &usize| texts[*index].1;
    let mut order: Vec<usize> = (0..texts.len()).collect();
    order.sort_by_key(|&index| Reverse(texts[index].0));
    let mut grants = vec![0; texts.len()];
    for peers in order.chunk_by(|&a, &b| texts[a].0 == texts[b].0) {
        let rank = texts[peers[0]].0;
        let lower = texts.iter().filter(|(other, _)| (Rank::Low..rank).contains(other));
        let budget = room - lower.map(|(_, size)| size).sum::<usize>().min(room / 4);
        let mut needed = 0;
        let fit = peers.iter().take_while(|index| {
            needed += size(index).min(MIN_USEFUL_BYTES);
            needed <= budget
        });
        let kept = if rank == Rank::Bulk { peers } else { &peers[..fit.count().max(1)] };
        let share = fair_share(kept.iter().map(size), budget);
        for index in kept {
            grants[*index] = match rank {
                Rank::Bulk if size(index) > room => 0,
                Rank::Bulk => size(index),
                _ => size(index).min(share),
            };
            room -= grants[*index];
        }
    }
    grants
}
