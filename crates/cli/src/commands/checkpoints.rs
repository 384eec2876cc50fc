//! `checkpoints`, `diff` and `restore`.

use anyhow::{Context, Result};
use judgectl_core::checkpoint::{CheckpointName, CheckpointReason};
use judgectl_engine::checkpoints;
use judgectl_engine::environment::Environment;
use judgectl_engine::ledger::Ledger;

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
    let to = match args
        .round
        .map(CheckpointName::Round)
        .or(args.checkpoint.clone().map(CheckpointName::Id))
    {
        Some(name) => checkpoints::find(&ledger, &name)?,
        None => {
            let mut all = checkpoints::list(&ledger)?.into_iter();
            all.rfind(|it| {
                matches!(it.reason, CheckpointReason::Round(_) | CheckpointReason::Resumed)
            })
            .context(say.no_checkpoints())?
        }
    };
    let from = args
        .from
        .map(|number| checkpoints::find(&ledger, &CheckpointName::Round(number)))
        .transpose()?;
    let patches = checkpoints::diff(&ledger, from.as_ref(), &to)?;
    if patches.iter().all(|(_, patch)| patch.text.is_empty() && patch.secret_files.is_empty()) {
        terminal::tell([
            Line::new().with(say.no_difference(&view::title(&to.reason, say)), Tone::Dim)
        ]);
    }
    for (folder, patch) in
        patches.iter().filter(|(_, it)| !it.text.is_empty() || !it.secret_files.is_empty())
    {
        terminal::tell(
            (*folder != ledger.run.folder)
                .then(|| Line::new().with(folder.to_string_lossy(), Tone::Strong)),
        );
        terminal::print_patch(&patch.text);
        terminal::tell(
            patch
                .secret_files
                .iter()
                .map(|path| Line::new().with(say.secret_differs(path), Tone::Warn)),
        );
    }
    Ok(0)
}

pub fn restore(args: &Restore, environment: &Environment) -> Result<u8> {
    let mut ledger = open(&args.run, environment)?;
    let name =
        args.round.map(CheckpointName::Round).or(args.checkpoint.clone().map(CheckpointName::Id));
    let target = checkpoints::find(&ledger, &name.unwrap_or(CheckpointName::Undo))?;
    let restored = checkpoints::restore(&mut ledger, &target, None)?;
    terminal::print(view::restored(&ledger, &target, &restored, Reader::AtShell));
    Ok(0)
}

/// Checks and reviews keep no files, so they are passed over unless they are named.
fn open(which: &WhichGoal, environment: &Environment) -> Result<Ledger> {
    if which.id.is_some() {
        return Ledger::open(&runs::find(&Which { id: which.id.clone() }, environment)?, None);
    }
    let mut ledgers =
        runs::folders(environment)?.into_iter().map(|folder| Ledger::open(&folder, None));
    let newest = ledgers.find(|opened| opened.as_ref().map_or(true, |it| it.run.base.is_some()));
    newest.context("no goal has run in this folder, and only a goal keeps checkpoints")?
}
