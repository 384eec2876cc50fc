//! Picks what goes into a judge's packet. The evidence crate lays it out.

use judgectl_evidence::Masked;
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::packet::{Access, Coverage, Packet};

use crate::goal::terms::Terms;
use crate::round::record::RoundRecord;
use judgectl_messages::Language;

const MAX_OBJECTIONS: usize = 3;

/// Returns the packet, which is the text sent for judging, for the judge with this name. `round` is
/// the current round so far, `earlier` holds the previous rounds on this goal, and `access` says
/// which files the judge may read as well.
pub fn for_judge(
    judge: &str,
    terms: &Terms,
    evidence: &Evidence,
    round: &RoundRecord,
    earlier: &[&RoundRecord],
    access: Option<&Access>,
) -> Masked {
    Packet { access, ..packet(judge, terms, evidence, round, earlier) }.render()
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
    let seats = terms.panel.iter();
    let mut packets: Vec<_> =
        seats.map(|seat| packet(&seat.name, terms, evidence, round, earlier)).collect();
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
        let opinion = round.answers.iter().find(|answer| answer.judge == judge)?.opinion(terms);
        (!opinion.objections().is_empty()).then_some((round.number, opinion.reason))
    };
    let mut objections: Vec<_> =
        earlier.iter().rev().filter_map(objection).take(MAX_OBJECTIONS).collect();
    objections.reverse();
    let trials: Vec<_> = round.trials().map(|(_, trial)| trial).collect();
    let requests = trials.iter().map(|trial| trial.request).max().unwrap_or(0);
    Packet {
        brief: terms.brief(),
        evidence,
        gates: &round.gates,
        tests: &round.tests,
        trials,
        may_ask_for_trials: terms.may_ask_for_trials(requests),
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
