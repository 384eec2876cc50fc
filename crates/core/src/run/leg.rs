//! The part of a run that shares one allowance of rounds, time and cost.

use super::entry::{Frozen, Judged};
use crate::goal::terms::Spend;
use crate::round::decision::History;

/// A part of a run whose rounds share one allowance of rounds, time and cost. Resuming or amending
/// the goal begins another leg.
#[derive(Clone, Debug)]
pub struct Leg {
    pub frozen: Frozen,
    /// How many turns had been judged when this leg began.
    pub after: u32,
    pub rounds: Vec<Judged>,
    pub spent: Spend,
}

impl Leg {
    /// Calls `use_history` with the history that the round at `index` was, or will be, decided on.
    pub fn with_history<T>(&self, index: usize, use_history: impl FnOnce(History) -> T) -> T {
        let earlier: Vec<_> = self.rounds[..index].iter().map(|judged| &judged.round).collect();
        use_history(History { terms: &self.frozen.terms, after: self.after, earlier: &earlier })
    }
}
