//! Picks what goes into a judge's packet. The evidence crate lays it out.

use judgectl_evidence::Masked;
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::packet::{Access, Coverage, Packet};

use super::Questioning;
use crate::goal::terms::{Terms, Trials};
use crate::judge::reply::Verdict;
use crate::round::record::RoundRecord;
use judgectl_messages::Language;

const MAX_OBJECTIONS: usize = 3;
/// The first round in which a judge is told to limit its new objections. Only the rounds that this
/// judge has judged are counted.
const LATE_ROUND: usize = 3;

/// Returns the packet, which is the text sent for judging, for the judge of this `questioning`.
/// `round` is the current round so far, `earlier` holds the previous rounds on this goal, and
/// `access` says which files the judge may read as well.
pub fn for_judge(
    questioning: &Questioning,
    terms: &Terms,
    evidence: &Evidence,
    round: &RoundRecord,
    earlier: &[&RoundRecord],
    access: Option<&Access>,
) -> Masked {
    let packet = Packet {
        access,
        trials: questioning.trials().iter().collect(),
        may_ask_for_trials: questioning.may_ask_for_trials(),
        ..packet(questioning.seat(), terms, evidence, round, earlier)
    };
    packet.render()
}

/// Returns how much of the diff fits in the packet of the judge that is sent the least of it, or
/// `None` if no file changed.
pub fn coverage(
    terms: &Terms,
    evidence: &Evidence,
    round: &RoundRecord,
    earlier: &[&RoundRecord],
) -> Option<Coverage> {
    evidence.changes().next()?;
    let judges = terms.panel.iter();
    let mut packets: Vec<_> =
        judges.map(|judge| packet(&judge.name, terms, evidence, round, earlier)).collect();
    // The judges' packets differ only in their earlier objections.
    packets.dedup_by(|one, other| one.objections == other.objections);
    packets.iter().map(Packet::coverage).min_by_key(|coverage| coverage.whole)
}

fn packet<'a>(
    judge: &str,
    terms: &'a Terms,
    evidence: &'a Evidence,
    round: &'a RoundRecord,
    earlier: &[&RoundRecord],
) -> Packet<'a> {
    let objection = |round: &&RoundRecord| {
        let opinion = round.answer_from(judge)?.opinion(terms);
        (!opinion.objections().is_empty()).then_some((round.number, opinion.reason))
    };
    let mut objections: Vec<_> =
        earlier.iter().rev().filter_map(objection).take(MAX_OBJECTIONS).collect();
    objections.reverse();
    let has_judged = |round: &&&RoundRecord| {
        let own = round.answer_from(judge);
        round.needs_judges()
            && own.is_some_and(|answer| answer.opinion(terms).verdict != Verdict::Error)
    };
    Packet {
        brief: terms.brief(),
        evidence,
        gates: &round.gates,
        tests: &round.tests,
        trials: Vec::new(),
        may_ask_for_trials: terms.trials == Trials::On,
        is_late_round: earlier.iter().filter(has_judged).count() + 1 >= LATE_ROUND,
        findings: &round.findings,
        objections,
        access: None,
        language: match terms.goal.language() {
            Language::Japanese => "Japanese",
            Language::English => "the language that the person wrote in",
        },
        max_bytes: terms.limits.packet_bytes,
    }
}
