//! Divides a number of bytes among texts that do not all fit.

use std::cmp::Reverse;

use crate::quote::fair_share;

/// A text cut shorter than this tells nothing, so fewer are kept instead.
const LEAST_BYTES: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Gets only what all the others leave, and is kept whole or not at all.
    Bulk,
    Low,
    Usual,
    High,
}

/// How many bytes each text gets, given its rank and size.
///
/// Higher ranks are served first, but leave a quarter for the lower ones if those need it. Texts of
/// one rank are cut alike, and the last of them get nothing once cutting would empty them.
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
            needed += size(index).min(LEAST_BYTES);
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
