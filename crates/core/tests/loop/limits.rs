//! Which usage limits are waited out.

use judgectl_core::judge::{Failure, JudgeError, Try};
use judgectl_core::obstacle::{Obstacle, RateLimitRetry};
use judgectl_core::round::Questioning;

use crate::*;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_usage_limit_is_waited_for_up_to_max_wait_and_at_most_five_times() {
    assert_eq!(
        RateLimitRetry::new(MINUTE).wait_until(date(61_000), date(1000)),
        Some(date(61_000))
    );
    assert_eq!(RateLimitRetry::new(MINUTE).wait_until(date(61_001), date(1000)), None);
    assert_eq!(RateLimitRetry::new(Duration::ZERO).wait_until(date(0), date(1000)), None);
    let mut retry = RateLimitRetry::new(60 * MINUTE);
    let waits: Vec<_> = (0..9).map_while(|_| retry.wait_until(date(0), date(0))).collect();
    assert_eq!(waits, [1, 30_001, 60_001, 90_001, 120_001].map(date));
}

#[test]
fn a_judge_is_waited_for_only_where_it_alone_stands_before_a_release() {
    let terms = terms();
    let failed = |failure| Err(JudgeError { failure, message: "no".into() });
    let limited =
        |judge: &str, until| Some(Obstacle::JudgeLimit { judge: judge.into(), until: date(until) });
    for (other, is_green, expected) in [
        (Ok(OK.into()), true, limited("a", 5000)),
        (failed(Failure::LimitedUntil(date(9000))), true, limited("b", 9000)),
        (Ok(OK.into()), false, None),
        (Ok(NG1.into()), true, None),
        (failed(Failure::Permanent), true, None),
    ] {
        let mut panel = [0, 1].map(|index| Questioning::new(index, &terms, Default::default()));
        for (judge, reply) in
            panel.iter_mut().zip([failed(Failure::LimitedUntil(date(5000))), other])
        {
            judge.observe(Try {
                reply,
                requests: Vec::new(),
                usage: Default::default(),
                duration: millis(1),
            });
        }
        let round = RoundRecord { gates: vec![gate(is_green, "")], ..RoundRecord::default() };
        let limit = Questioning::limit_to_wait_out(
            &panel,
            &round,
            &mut RateLimitRetry::new(MINUTE),
            date(0),
        );
        assert_eq!(limit, expected);
        panel.iter_mut().for_each(Questioning::observe_reset);
        assert!(panel[0].needs_try() && !panel[0].has_failed());
        assert_eq!(panel[1].needs_try(), expected == limited("b", 9000));
    }
}
