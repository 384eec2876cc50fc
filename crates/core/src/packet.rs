//! Picks what goes into a judge's packet. The evidence crate lays it out.

use judgectl_evidence::Masked;
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::packet::Packet;

use crate::messages::Language;
use crate::record::RoundRecord;
use crate::terms::Terms;

const MOST_OBJECTIONS: usize = 3;

/// The packet for the judge of this name. `round` is the round so far, `earlier` are those before
/// it on this goal, and `workspace` is where the judge may read files.
pub fn for_judge(
    judge: &str,
    terms: &Terms,
    evidence: &Evidence,
    round: &RoundRecord,
    earlier: &[&RoundRecord],
    workspace: Option<&Masked>,
) -> Masked {
    let objection = |round: &&RoundRecord| {
        let opinion = round.answers.iter().find(|answer| answer.judge == judge)?.opinion(terms);
        (!opinion.objections().is_empty()).then_some((round.number, opinion.reason))
    };
    let mut objections: Vec<_> =
        earlier.iter().rev().filter_map(objection).take(MOST_OBJECTIONS).collect();
    objections.reverse();
    let packet = Packet {
        brief: terms.brief(),
        evidence,
        gates: &round.gates,
        findings: &round.findings,
        objections,
        workspace,
        language: match terms.goal.language() {
            Language::Japanese => "Japanese",
            Language::English => "the language that the person wrote in",
        },
        max_bytes: terms.limits.packet_bytes,
    };
    packet.render()
}
