//! `status`, `show`, `export` and `report`: the runs of this folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use judgectl_core::recording::Recording;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::text;

use super::replay::load;
use crate::args::{Format, Output, Which};
use crate::view::json::Report;
use crate::view::overview::{self, Row};
use crate::view::story::{self, Reader};
use crate::view::{Line, Tone, html, rounds, terminal};
use judgectl_engine::queue::{Repository, branch_for};
use judgectl_engine::store::{Ledger, RunStore};

pub fn status(which: &Which, format: Format, environment: &Environment) -> Result<u8> {
    let ledger = Ledger::open(&find(which, environment)?, None)?;
    match format {
        Format::Human => {
            let (run, terms) = (&ledger.run, ledger.run.terms());
            let mut lines = story::status(run, terminal::columns(), Reader::AtShell);
            if terms.can_resume() && run.is_running() && !ledger.is_attended() {
                lines.insert(1, Line::plain(terms.language.then_take_up(&run.id)).indented());
            }
            terminal::print(lines);
        }
        Format::Json => terminal::print_json(&Report::of(&ledger)),
    }
    Ok(ledger.run.decision().outcome().exit_code())
}

pub fn list(format: Format, environment: &Environment) -> Result<u8> {
    print_table(&overview(environment)?.0, format);
    Ok(0)
}

pub fn print_table(rows: &[Row], format: Format) {
    match format {
        Format::Human => terminal::print(overview::table(rows, terminal::columns())),
        Format::Json => terminal::print_json(&serde_json::json!({ "version": 1, "runs": rows })),
    }
}

/// A row for each of the repository's runs, and the ledgers that can be read.
fn overview(environment: &Environment) -> Result<(Vec<Row>, Vec<Ledger>)> {
    let repository = Repository::around(&files::current_folder()?, environment)?;
    let branch = |ledger: &Ledger| {
        let (repository, folder) = (repository.as_ref()?, ledger.run.workspace());
        let queued = repository.queued_name(folder).map(|name| branch_for(&name));
        queued.or_else(|| repository.worktree_of(folder)?.branch.clone())
    };
    let opened: Vec<_> = all_folders(repository.as_ref(), environment)?
        .iter()
        .map(|it| Ledger::open(it, None))
        .collect();
    let row = |opened: &Result<Ledger>| match opened {
        Ok(ledger) => Row::of(ledger, branch(ledger)),
        Err(error) => {
            let detail = format!("{error:#}");
            let mut row = Row::of_error("needs_human", None, detail.clone());
            row.report = Some(Report::of_damage(&detail));
            row
        }
    };
    Ok((opened.iter().map(row).collect(), opened.into_iter().flatten().collect()))
}

pub fn show(which: &Which, environment: &Environment) -> Result<u8> {
    let (recording, ledger) = recording(which, environment)?;
    let mut lines = story::whole(&recording, terminal::columns());
    if let Some(leg) = recording.legs.last() {
        let all: Vec<_> = recording.cases().map(|case| &case.recorded.round).collect();

        lines.extend([Line::new(), rounds::spend(&leg.terms, &all, recording.total_spent())]);
    }
    lines
        .extend((!recording.note.is_empty()).then(|| Line::new().with(&recording.note, Tone::Dim)));
    if let Some(ledger) = ledger.filter(|ledger| ledger.run.deciding_round().is_none()) {
        lines.extend(story::closing(&ledger.run, Reader::AtShell));
    }
    terminal::print(lines);
    Ok(0)
}

pub fn export(args: &Output, environment: &Environment) -> Result<u8> {
    deliver(args, &recording(&args.run, environment)?.0.to_json())
}

pub fn report(args: &Output, environment: &Environment) -> Result<u8> {
    deliver(args, &html::page(&[recording(&args.run, environment)?.0], &[])?)
}

pub fn report_all(args: &Output, environment: &Environment) -> Result<u8> {
    let (rows, ledgers) = overview(environment)?;
    let recordings = ledgers.iter().map(|ledger| ledger.recording(&environment.home));
    deliver(args, &html::page(&recordings.collect::<Result<Vec<_>>>()?, &rows)?)
}

fn deliver(args: &Output, content: &str) -> Result<u8> {
    match &args.output {
        Some(path) => text::write(path, content)?,
        None => terminal::print_raw(content),
    }
    Ok(0)
}

/// The recording that `which` names or, with its ledger, that of the run it names.
fn recording(which: &Which, environment: &Environment) -> Result<(Recording, Option<Ledger>)> {
    let is_file = |path: &&Path| path.is_absolute() || path.is_file() || path.extension().is_some();
    if let Some(path) = which.id.as_deref().map(Path::new).filter(is_file) {
        return Ok((load(path)?, None));
    }
    let ledger = Ledger::open(&find(which, environment)?, None)?;
    Ok((ledger.recording(&environment.home)?, Some(ledger)))
}

/// The runs of the current folder or, if it has none, of the nearest folder above that has.
pub fn folders(environment: &Environment) -> Result<Vec<PathBuf>> {
    let (store, here) = (RunStore::new(environment), files::current_folder()?);
    let is_same_project = |folder: &&Path| {
        !here
            .ancestors()
            .take_while(|inner| inner != folder)
            .any(|inner| inner.join(".git").exists())
    };
    let mut lists = here.ancestors().take_while(is_same_project).map(|folder| store.list(folder));
    lists.find(|runs| !runs.is_empty()).context(
        "this folder has no run yet; start one with /judge, `judgectl run` or `judgectl check`",
    )
}

pub fn find(which: &Which, environment: &Environment) -> Result<PathBuf> {
    let id = which.id.as_deref().unwrap_or_default();
    let is_named = |folder: &PathBuf| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(id))
    };
    let mut found = folders(environment).map(|own| own.into_iter().find(is_named));
    if !id.is_empty() && !matches!(found, Ok(Some(_))) {
        let repository = Repository::around(&files::current_folder()?, environment)?;
        found = Ok(all_folders(repository.as_ref(), environment)?.into_iter().find(is_named));
    }
    found?.with_context(|| {
        format!("{id:?} is no run of this folder; `judgectl status --all` lists them")
    })
}

/// Those of this folder and of all the `repository`'s worktrees, newest first.
fn all_folders(repository: Option<&Repository>, environment: &Environment) -> Result<Vec<PathBuf>> {
    let list = |it: &Repository| RunStore::new(environment).list_where(|folder| it.holds(folder));
    let mut all = repository.map(list).unwrap_or_default();
    match folders(environment) {
        Err(error) if all.is_empty() => return Err(error),
        own => all.extend(own.unwrap_or_default()),
    }
    all.sort_by(|a, b| b.file_name().cmp(&a.file_name()));
    all.dedup_by(|a, b| a.file_name() == b.file_name());
    Ok(all)
}

/// The goal that `id` names or, without one, this folder's newest.
pub fn to_resume(id: Option<&str>, environment: &Environment) -> Result<Ledger> {
    let is_goal = |it: &Ledger| it.run.terms().can_resume();
    let folders = match id {
        Some(id) => vec![find(&Which { id: Some(id.into()) }, environment)?],
        None => folders(environment)?,
    };
    let mut opened = folders.iter().map(|folder| Ledger::open(folder, None));
    let ledger = opened
        .find(|opened| opened.as_ref().map_or(true, is_goal))
        .context("a check or a review cannot be resumed; start a goal with `judgectl run`")??;
    let (id, outcome, folder) =
        (ledger.run.id.clone(), ledger.run.decision().outcome(), &ledger.run.folders.session);
    ensure!(
        !ledger.run.has_ended(),
        "run {id} has ended as {outcome}; `judgectl status --all` lists those that can go on"
    );
    ensure!(
        folder.is_dir(),
        "{} is gone; start the goal again where its files are",
        folder.display()
    );
    Ok(ledger)
}
