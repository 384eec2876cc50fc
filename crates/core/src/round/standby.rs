//! The rules for a standby, which takes the place of a judge that cannot answer, and never of one that
//! has objected.

use std::collections::BTreeSet;

use super::record::{Answer, Attempt, RoundRecord};
use crate::goal::terms::Terms;
use crate::judge::reply::{Verdict, objection_in};

/// Returns whether a standby may take the place of the judge that gave this `answer`.
///
/// A reply that was unreadable or cut short is no verdict, but an NG anywhere in it still counts here.
pub fn may_replace(answer: &Answer, terms: &Terms) -> bool {
    let objects = |attempt: &Attempt| {
        let (Attempt::Reply(text) | Attempt::Error(text)) = attempt;
        attempt.opinion(terms, answer.format).verdict == Verdict::Ng || objection_in(text).is_some()
    };
    answer.opinion(terms).verdict == Verdict::Error && !answer.attempts.iter().any(objects)
}

/// Returns whether the last verdict of the panel judge named `seat`, or of its standby, on the same
/// work as in `round` was NG. That verdict stands until the work changes.
pub fn has_rejected(
    seat: &str,
    round: &RoundRecord,
    earlier: &[&RoundRecord],
    terms: &Terms,
) -> bool {
    let now = &round.facts;
    let on_same_work = earlier.iter().filter(|earlier| {
        let then = &earlier.facts;
        then.files == now.files && (now.files.is_some() || then.explored == now.explored)
    });
    let verdicts =
        on_same_work.filter_map(|round| Some(round.answer_from(seat)?.opinion(terms).verdict));
    verdicts.rev().find(|verdict| *verdict != Verdict::Error) == Some(Verdict::Ng)
}

/// Returns whether each judge on the panel has answered, itself or through a standby that was
/// allowed to replace it, and no judge has answered for two panel members.
pub fn fills_panel(answers: &[Answer], terms: &Terms) -> bool {
    let is_rightful = |answer: &Answer| {
        let is_standby = terms.standbys.iter().any(|standby| standby.name == answer.judge);
        (is_standby || answer.judge == *answer.seat())
            && answer.replaced.iter().all(|replaced| may_replace(replaced, terms))
    };
    let judges: BTreeSet<_> = answers.iter().map(|answer| &answer.judge).collect();
    answers.iter().map(Answer::seat).eq(terms.panel.iter().map(|judge| &judge.name))
        && answers.iter().all(is_rightful)
        && judges.len() == answers.len()
}
