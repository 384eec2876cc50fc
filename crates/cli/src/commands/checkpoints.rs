//! `checkpoints`, `diff` and `restore`.

use anyhow::{Context, Result};
use judgectl_core::run::checkpoint::{Checkpoint, CheckpointName, CheckpointReason};
use judgectl_engine::store::Ledger;
use judgectl_engine::store::checkpoints;
use judgectl_sys::environment::Environment;

use super::runs;
use crate::args::{Diff, Restore, Which, WhichGoal};
use crate::view::story::Reader;
use crate::view::{Line, Tone, checkpoints as view, terminal};

pub fn list(which: &WhichGoal, environment: &Environment) -> Result<u8> {
    let ledger = open(which, environment)?;
    terminal::print(view::table(&checkpoints::list(&ledger)?, ledger.run.terms().language));
    Ok(0)
}

pub fn diff(args: &Diff, environment: &Environment) -> Result<u8> {
    let ledger = open(&args.run, environment)?;
    let say = ledger.run.terms().language;
    let to = match named(args.round, args.checkpoint.as_deref()) {
        Some(name) => checkpoints::find(&ledger, &name)?,
        None => last_judged(&ledger)?,
    };
    let from = args.from.map(|number| checkpoints::find(&ledger, &CheckpointName::Round(number)));
    let mut patches = checkpoints::diff(&ledger, from.transpose()?.as_ref(), &to)?;
    patches.retain(|(_, patch)| !patch.text.is_empty() || !patch.secret_files.is_empty());

    let tell = |text: &str, tone: Tone| terminal::tell([Line::new().with(text, tone)]);
    if patches.is_empty() {
        tell(&say.no_difference(&view::title(&to.reason, say)), Tone::Dim);
    }
    for (folder, patch) in patches {
        if folder != ledger.run.workspace() {
            tell(&folder.to_string_lossy(), Tone::Strong);
        }
        terminal::print_patch(&patch.text);
        for path in &patch.secret_files {
            tell(&say.secret_differs(path), Tone::Warn);
        }
    }
    Ok(0)
}

pub fn restore(args: &Restore, environment: &Environment) -> Result<u8> {
    let mut ledger = open(&args.run, environment)?;
    let name = named(args.round, args.checkpoint.as_deref());
    let target = checkpoints::find(&ledger, &name.unwrap_or(CheckpointName::Undo))?;
    let restored = checkpoints::restore(&mut ledger, &target, None)?;
    terminal::print(view::restored(&ledger, &target, &restored, Reader::AtShell));
    Ok(0)
}

fn named(round: Option<u32>, id: Option<&str>) -> Option<CheckpointName> {
    round.map(CheckpointName::Round).or(id.map(|id| CheckpointName::Id(id.into())))
}

fn last_judged(ledger: &Ledger) -> Result<Checkpoint> {
    let is_judged = |it: &Checkpoint| {
        matches!(it.reason, CheckpointReason::Round(_) | CheckpointReason::Resumed)
    };
    let last = checkpoints::list(ledger)?.into_iter().rfind(is_judged);
    last.context(ledger.run.terms().language.no_checkpoints())
}

/// Checks and reviews keep no files, so they are passed over unless they are named.
fn open(which: &WhichGoal, environment: &Environment) -> Result<Ledger> {
    if which.id.is_some() {
        return Ledger::open(&runs::find(&Which { id: which.id.clone() }, environment)?, None);
    }
    let mut ledgers =
        runs::folders(environment)?.into_iter().map(|folder| Ledger::open(&folder, None));
    let newest = ledgers.find(|opened| opened.as_ref().map_or(true, |it| it.run.base().is_some()));
    newest.context("no goal has run in this folder, and only a goal keeps checkpoints")?
}
