//! A random number generator whose sequence no upgrade of a dependency can change.

/// SplitMix64.
pub struct Random {
    state: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { state: seed }
    }

    /// Returns a number from 0 up to, but not including, `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.state;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^= bits >> 31;
        (bits % bound as u64) as usize
    }

    /// Returns true in `percent` of a hundred cases.
    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Picks an item with a probability in proportion to its weight.
    pub fn pick_weighted<'a, T>(&mut self, items: &[&'a T], weight: impl Fn(&T) -> usize) -> &'a T {
        let mut remaining = self.below(items.iter().map(|item| weight(item)).sum());
        for item in items {
            if remaining < weight(item) {
                return item;
            }
            remaining -= weight(item);
        }
        unreachable!("the number is below the sum of the weights")
    }
}
