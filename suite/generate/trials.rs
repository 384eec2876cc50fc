//! Judges the runnable cases with trials off and on, using a judge whose replies are read from
//! files.

use std::path::Path;

use anyhow::{Result, ensure};
use judgectl_core::round::decision::Outcome;
use judgectl_messages::Explain;
use judgectl_testkit::repository;

use super::case;
use super::error::SuiteError;
use super::source::{
    Case, {self},
};
use super::stage::Stage;
use crate::{anonymous_name, read, write};

/// The script of a judge that prints its stored replies in order, and saves the first packet that
/// it has no reply for.
const JUDGE: &str = r#"cd; echo >> asked; reply=reply-$(grep -c '' asked)
test -e "$reply" && exec cat "$reply"
test -e unanswered || cat > unanswered; exit 1"#;

/// Judges the runnable cases, and writes each packet that has no reply in `folder` yet. Once every
/// packet has a reply, it records the cases and prints the scores.
pub fn judge(stage: &Stage, folder: &Path, names: &[String]) -> Result<()> {
    let cases = source::runnable_cases(names)?;
    for (mode, has_trials) in [("off", false), ("on", true)] {
        let mut verdicts = Vec::new();
        let mut waiting = 0;
        for (name, case) in &cases {
            let outcome = judge_case(stage, &folder.join(mode), (name, case), (mode, has_trials));
            match outcome.explain(|| SuiteError::InCase { name: name.clone() })? {
                Some(outcome) => verdicts.push((name, case.label == Outcome::Met, outcome)),
                None => waiting += 1,
            }
        }
        if waiting > 0 {
            println!("trials {mode}: {waiting} packets wait in {}", folder.join(mode).display());
            continue;
        }
        for (label, is_done) in [("false releases", false), ("false blocks", true)] {
            let alike = verdicts.iter().filter(|(_, done, _)| *done == is_done);
            let wrong = alike.clone().filter(|(.., outcome)| (*outcome == Outcome::Met) != is_done);
            let wrong: Vec<_> = wrong.map(|(name, ..)| name).collect();
            println!("trials {mode}: {label} {} of {} {wrong:?}", wrong.len(), alike.count());
        }
    }
    Ok(())
}

/// Judges one case, and returns its outcome. Returns `None` if a packet still needs a reply.
fn judge_case(
    stage: &Stage,
    folder: &Path,
    (name, case): (&str, &Case),
    (mode, has_trials): (&str, bool),
) -> Result<Option<Outcome>> {
    let file = |number: usize, kind: &str| {
        folder.join(anonymous_name(name)).with_extension(format!("{number}.{kind}"))
    };
    let sandbox = stage.set(&case.project, &case.files)?;
    let mut next = 1;
    while let Some(reply) = read(&file(next, "reply"))? {
        sandbox.write(sandbox.home().join(format!("reply-{next}")), reply);
        next += 1;
    }
    sandbox.script("stored-reply", JUDGE);
    sandbox.config(&format!(
        "trials = {has_trials}\n[[judge]]\nname = 'model'\nkind = 'command'\ncommand = ['stored-reply']"
    ));
    let recording = case::check(&sandbox, case)?;

    let proof = sandbox.command("sh").args(["-c", &case.proof]).run();
    ensure!(
        (proof.code == 0) == (case.label == Outcome::Met),
        SuiteError::WrongLabel { output: proof.to_string() }
    );
    if let Some(packet) = read(&sandbox.home().join("unanswered"))? {
        return write(&file(next, "packet"), &packet).map(|()| None);
    }
    let path = repository().join(format!("suite/trials/{mode}/{name}.json"));
    write(&path, &recording.to_json()).map(|()| Some(recording.ended))
}
