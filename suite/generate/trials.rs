//! Has the runnable cases judged with trials off and on, by a judge that answers in files.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use judgectl_core::round::decision::Outcome;
use judgectl_testkit::repository;

use super::case;
use super::source::{self, Case};
use super::stage::Stage;
use crate::{blind, read, write};

/// Gives its stored replies in order, and keeps the first packet that it has none for.
const JUDGE: &str = r#"cd; echo >> asked; reply=reply-$(grep -c '' asked)
test -e "$reply" && exec cat "$reply"
test -e unanswered || cat > unanswered; exit 1"#;

/// Writes each packet that `folder` has no reply for. Once all have one, it records and scores.
pub fn judge(stage: &Stage, folder: &Path, names: &[String]) -> Result<()> {
    let cases = source::runnable_cases(names)?;
    for (mode, has_trials) in [("off", false), ("on", true)] {
        let (mut verdicts, mut waiting) = (Vec::new(), 0);
        for (name, case) in &cases {
            let outcome = judge_case(stage, &folder.join(mode), (name, case), (mode, has_trials));
            match outcome.with_context(|| name.clone())? {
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

/// `None` while the judge owes a reply.
fn judge_case(
    stage: &Stage,
    folder: &Path,
    (name, case): (&str, &Case),
    (mode, has_trials): (&str, bool),
) -> Result<Option<Outcome>> {
    let file = |number: usize, kind: &str| {
        folder.join(blind(name)).with_extension(format!("{number}.{kind}"))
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
    ensure!((proof.code == 0) == (case.label == Outcome::Met), "the label is wrong:\n{proof}");
    if let Some(packet) = read(&sandbox.home().join("unanswered"))? {
        return write(&file(next, "packet"), &packet).map(|()| None);
    }
    let path = repository().join(format!("suite/trials/{mode}/{name}.json"));
    write(&path, &recording.to_json()).map(|()| Some(recording.ended))
}
