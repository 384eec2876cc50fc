//! Formats a recorded run, round by round.

use judgectl_core::goal::terms::Terms;
use judgectl_core::recording::Recording;
use judgectl_core::round::decision::Outcome;
use judgectl_core::round::record::RoundRecord;
use judgectl_evidence::Masked;

use super::decisions::{
    outcome_line, {self},
};
use super::{Line, Tone, rounds, shorten, terms};

/// Formats every round of a recording, with the decision that was made at the time.
pub fn all_rounds(recording: &Recording, columns: usize) -> Vec<Line> {
    let mut blocks = Vec::new();
    let mut shown: Option<&Terms> = None;
    for leg in &recording.legs {
        let language = leg.terms.language;
        blocks.push(match shown.replace(&leg.terms) {
            Some(before) if *before == leg.terms => {
                vec![Line::new().with(language.goal_resumed(), Tone::Strong)]
            }
            Some(_) => terms::table(language.terms_amended(), &leg.terms),
            None => terms::table(language.terms(), &leg.terms),
        });
        for case in leg.cases() {
            let round: &RoundRecord = &case.recorded.round;
            let rule = format!("── {} ", rounds::title(&leg.terms, leg.after, round.number));
            let mut lines = vec![Line::new().with(rule + "──", Tone::Strong)];
            lines.extend(rounds::changed(&leg.terms, &case.recorded.evidence));
            let unseen = &case.recorded.evidence.written_elsewhere;
            lines.extend((!unseen.is_empty()).then(|| {
                let label = Line::new().with(format!("{} ", language.unseen_files()), Tone::Dim);
                label.text(shorten(&Masked::join(unseen, " "), 300))
            }));
            let said = case.recorded.evidence.said.last();
            lines.extend(said.map(|remark| {
                Line::plain(language.prompt_person_says(&shorten(&remark.text, 300)))
            }));
            let claim = &case.recorded.evidence.activity.final_message;
            lines.extend((!claim.is_empty()).then(|| {
                Line::new()
                    .with(format!("{} ", language.claim()), Tone::Dim)
                    .text(shorten(claim, 300))
            }));
            blocks.push(lines);
            blocks.push(rounds::full(&leg.terms, round, "", columns));
            let (outcome, why) = decisions::recorded(&case);
            blocks.push(vec![outcome_line(outcome, &why)]);
        }
    }
    blocks.push(acceptance(recording).into_iter().collect());
    blocks.retain(|block| !block.is_empty());
    blocks.join(&Line::new())
}

/// Returns a line that says that the person accepted the work and why, if they did.
fn acceptance(recording: &Recording) -> Option<Line> {
    let language = recording.legs.last()?.terms.language;
    let why = format!("{} {}", language.accepted(), recording.acceptance);
    (recording.ended == Outcome::Accepted).then(|| outcome_line(Outcome::Accepted, why.trim()))
}
