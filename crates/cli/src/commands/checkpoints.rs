//! `checkpoints`, `diff` and `restore`: the commands that work with a run's saved files.

use anyhow::Result;
use judgectl_core::run::checkpoint::{Checkpoint, CheckpointName, CheckpointReason};
use judgectl_engine::store::{Ledger, checkpoints, kept, restore};
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::Environment;

use super::runs;
use crate::args::{Diff, GoalSelector, Restore, RunSelector};
use crate::view::{Line, Reader, Tone, checkpoints as view, terminal};

errors! {
    enum CheckpointError {
        NoJudgedRound =>
            "this run has no checkpoints of a judged round"
            "この実行には、判定済みラウンドのチェックポイントがありません",
            hint "Wait for a round to be judged, or pass an id from `judgectl checkpoints` to --checkpoint."
                "ラウンドの判定を待つか、`judgectl checkpoints` に表示される ID を --checkpoint に指定してください。";
        NoGoal =>
            "no goal has run in this folder, and only a goal keeps checkpoints"
            "このフォルダではゴールを実行していないため、チェックポイントがありません",
            hint "Start a goal with /judge or `judgectl run`."
                "/judge または `judgectl run` でゴールを開始してください。";
    }
}

pub fn list(selector: &GoalSelector, environment: &Environment) -> Result<u8> {
    let ledger = open(selector, environment)?;
    let language = ledger.run.terms().language;
    terminal::print(view::table(&checkpoints::list(&ledger)?, language));
    let kept = kept::folder(&ledger);
    if kept.exists() {
        terminal::tell([Line::plain(language.files_kept(&kept.to_string_lossy()))]);
    }
    Ok(0)
}

pub fn diff(args: &Diff, environment: &Environment) -> Result<u8> {
    let ledger = open(&args.run, environment)?;
    let language = ledger.run.terms().language;
    let to = match named(args.round, args.checkpoint.as_deref()) {
        Some(name) => checkpoints::find(&ledger, &name)?,
        None => last_judged(&ledger)?,
    };
    let from = args.from.map(|number| checkpoints::find(&ledger, &CheckpointName::Round(number)));
    let mut patches = checkpoints::diff(&ledger, from.transpose()?.as_ref(), &to)?;
    patches.retain(|(_, patch)| !patch.text.is_empty() || !patch.secret_files.is_empty());

    let tell = |text: &str, tone: Tone| terminal::tell([Line::new().with(text, tone)]);
    if patches.is_empty() {
        tell(&language.no_difference(&view::title(&to.reason, language)), Tone::Dim);
    }
    for (folder, patch) in patches {
        if folder != ledger.run.workspace() {
            tell(&folder.to_string_lossy(), Tone::Strong);
        }
        terminal::print_patch(&patch.text);
        for path in &patch.secret_files {
            tell(&language.secret_differs(path), Tone::Warn);
        }
    }
    Ok(0)
}

pub fn restore(args: &Restore, environment: &Environment) -> Result<u8> {
    let mut ledger = open(&args.run, environment)?;
    let name = named(args.round, args.checkpoint.as_deref());
    let report = restore::restore(&mut ledger, &name.unwrap_or(CheckpointName::Undo), None)?;
    let code = view::exit_code(&report);
    terminal::print(view::restored(&ledger, report, Reader::AtShell));
    Ok(code)
}

fn named(round: Option<u32>, id: Option<&str>) -> Option<CheckpointName> {
    round.map(CheckpointName::Round).or(id.map(|id| CheckpointName::Id(id.into())))
}

fn last_judged(ledger: &Ledger) -> Result<Checkpoint> {
    let is_judged = |checkpoint: &Checkpoint| {
        matches!(checkpoint.reason, CheckpointReason::Round(_) | CheckpointReason::Resumed)
    };
    let last = checkpoints::list(ledger)?.into_iter().rfind(is_judged);
    last.explain(|| CheckpointError::NoJudgedRound)
}

/// Opens the named run, or else this folder's newest goal. Checks and reviews are skipped unless
/// they are named, because they save no files.
fn open(selector: &GoalSelector, environment: &Environment) -> Result<Ledger> {
    if selector.id.is_some() {
        return Ledger::open(
            &runs::find(&RunSelector { id: selector.id.clone() }, environment)?,
            None,
        );
    }
    let mut ledgers =
        runs::folders(environment)?.into_iter().map(|folder| Ledger::open(&folder, None));
    let newest =
        ledgers.find(|opened| opened.as_ref().map_or(true, |ledger| ledger.run.base().is_some()));
    newest.explain(|| CheckpointError::NoGoal)?
}
