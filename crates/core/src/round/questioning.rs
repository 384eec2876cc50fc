//! Asking one judge in one round: once more if it fails, unless that cannot help.

use judgectl_evidence::{Masked, masked};

use crate::judge::{Failure, Try};
use crate::record::{Answer, Attempt};
use crate::reply::{self, Verdict};
use crate::terms::Terms;

const MOST_TRIES: usize = 2;

pub struct Questioning<'a> {
    terms: &'a Terms,
    answer: Answer,
    is_settled: bool,
}

impl<'a> Questioning<'a> {
    pub fn new(judge: &str, terms: &'a Terms) -> Self {
        let (attempts, usage, millis) = Default::default();
        let answer = Answer { judge: judge.into(), attempts, usage, millis };
        Self { terms, answer, is_settled: false }
    }

    pub fn needs_try(&self) -> bool {
        !self.is_settled && self.answer.attempts.len() < MOST_TRIES
    }

    /// What to send: `packet`, and after an unreadable reply what was wrong with that.
    pub fn prompt(&self, packet: &Masked) -> Masked {
        let flaw = match self.answer.attempts.last() {
            Some(Attempt::Reply(text)) => reply::read(text, self.terms.goal.criteria().len()).err(),
            _ => None,
        };
        masked!("{}{}", packet, flaw.map(reply::Flaw::correction).unwrap_or_default())
    }

    pub fn observe(&mut self, Try { reply, usage, millis }: Try) {
        let attempt = match reply {
            Ok(reply) => Attempt::Reply(reply),
            Err(error) => {
                self.is_settled = error.failure != Failure::Passing;
                Attempt::Error(error.message)
            }
        };
        self.is_settled |= attempt.opinion(self.terms).verdict != Verdict::Error;
        self.answer.attempts.push(attempt);
        self.answer.usage += &usage;
        self.answer.millis += millis;
    }

    pub fn finish(self) -> Answer {
        self.answer
    }
}
