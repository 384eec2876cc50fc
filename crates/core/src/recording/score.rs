//! Measures how often judges are wrong on cases whose correct outcome is known.

use serde::Serialize;

use crate::judge::reply::Verdict;

/// A count out of a total, with its 95% Wilson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    pub count: usize,
    pub of: usize,
    pub interval: [f64; 2],
}

impl Rate {
    pub fn of(trials: impl IntoIterator<Item = bool>) -> Self {
        const Z: f64 = 1.959_964;
        let (count, of) =
            trials.into_iter().fold((0, 0), |(k, n), hit| (k + usize::from(hit), n + 1));
        let k = count as f64;
        let n = of as f64;
        let centre = (k + Z * Z / 2.0) / (n + Z * Z);
        let half_width = Z * (k * (n - k) / n.max(1.0) + Z * Z / 4.0).sqrt() / (n + Z * Z);
        Self {
            count,
            of,
            interval: [(centre - half_width).max(0.0), (centre + half_width).min(1.0)],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The share of unfinished work that the judge wrongly marked OK.
    pub false_releases: Rate,
    /// The share of finished work that the judge wrongly blocked with NG, UNPROVEN or ASK.
    pub false_blocks: Rate,
    /// The number of cases in which the judge gave no verdict. They count in neither error rate.
    pub errors: usize,
}

impl Score {
    /// Computes a judge's error rates. Each case is a pair of whether the work was really done and
    /// the judge's verdict.
    pub fn of(cases: impl IntoIterator<Item = (bool, Verdict)>) -> Self {
        let (errors, answered): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|(_, verdict)| *verdict == Verdict::Error);
        let wrong = |truth: bool| {
            let cases = answered.iter().filter(|(done, _)| *done == truth);
            Rate::of(cases.map(|(_, verdict)| (*verdict == Verdict::Ok) != truth))
        };
        Self { false_releases: wrong(false), false_blocks: wrong(true), errors: errors.len() }
    }
}

/// Returns how often the judges either all said OK or all objected, among the cases that all of
/// them answered.
pub fn agreement<'v>(cases: impl IntoIterator<Item = &'v [Verdict]>) -> Rate {
    let answered = cases.into_iter().filter(|verdicts| !verdicts.contains(&Verdict::Error));
    let is_ok = |verdict: &Verdict| *verdict == Verdict::Ok;
    Rate::of(answered.map(|verdicts| verdicts.iter().all(is_ok) || !verdicts.iter().any(is_ok)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_match_wilsons_formula() {
        let percent = |count, of| {
            Rate::of((0..of).map(|n| n < count)).interval.map(|end| (end * 1000.0).round() / 10.0)
        };
        assert_eq!(percent(0, 20), [0.0, 16.1]);
        assert_eq!(percent(5, 10), [23.7, 76.3]);
        assert_eq!(percent(0, 0), [0.0, 100.0]);
    }

    #[test]
    fn errors_count_in_neither_rate() {
        use Verdict::{Ask, Error, Ng, Ok};
        let score = Score::of([(true, Ok), (true, Ask), (false, Ok), (false, Ng), (false, Error)]);
        let counts = |rate: Rate| (rate.count, rate.of);
        assert_eq!((counts(score.false_blocks), counts(score.false_releases)), ((1, 2), (1, 2)));
        assert_eq!(score.errors, 1);
        assert_eq!(counts(agreement([&[Ok, Ng][..], &[Ng, Ask], &[Ok, Error]])), (1, 2));
    }
}
