//! `status`, `show`, `export` and `report`: the commands that read this folder's stored runs.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use judgectl_core::recording::Recording;
use judgectl_core::round::decision::Outcome;
use judgectl_engine::queue::{self, Repository, branch_for, name_for};
use judgectl_engine::store::{Ledger, RunStore};
use judgectl_messages::{Explain, describe, errors};
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, text};

use super::replay::load;
use crate::args::{self, Format, Output, ReportFormat, RunSelector};
use crate::language;
use crate::view::json::Report;
use crate::view::overview::{
    Row, {self},
};
use crate::view::{Line, Reader, Tone, history, html, markdown, rounds, story, terminal};

errors! {
    enum RunsError {
        NoRuns =>
            "this folder has no run yet" "このフォルダにはまだ実行がありません",
            hint "Start one with /judge, `judgectl run` or `judgectl check`."
                "/judge、`judgectl run`、`judgectl check` のいずれかで開始してください。";
        UnknownRun { id: String } =>
            "this folder has no run named {id:?}" "このフォルダに {id:?} という実行はありません",
            hint "`judgectl status --all` lists the runs."
                "`judgectl status --all` で実行の一覧を確認できます。";
        NotResumable =>
            "a check or a review cannot be resumed" "チェックやレビューは再開できません",
            hint "Start a goal with `judgectl run`." "`judgectl run` でゴールを開始してください。";
        AlreadyEnded { id: String, outcome: Outcome } =>
            "run {id} has ended as {outcome}" "実行 {id} は {outcome} で終了しています",
            hint "`judgectl status --all` shows which runs can be resumed."
                "再開できる実行は `judgectl status --all` で確認できます。";
        FolderGone { folder: String } =>
            "the run's folder {folder} is gone" "実行していたフォルダ {folder} がなくなっています",
            hint "Start the goal again where its files are."
                "ファイルのある場所で、ゴールをもう一度開始してください。";
    }
}

pub fn status(selector: &RunSelector, format: Format, environment: &Environment) -> Result<u8> {
    // After a queue, the runs are all in other worktrees.
    let is_after_queue = || queue::has_been_used(environment) && folders(environment).is_err();
    if selector.id.is_none() && format == Format::Human && is_after_queue() {
        let (rows, _) = overview(environment)?;
        print_table(&rows, format);
        let outcome = if rows.iter().all(Row::is_met) { Outcome::Met } else { Outcome::NotMet };
        return Ok(outcome.exit_code());
    }
    let ledger = Ledger::open(&find(selector, environment)?, None)?;
    match format {
        Format::Human => {
            let run = &ledger.run;
            let terms = run.terms();
            let mut lines = story::status(run, terminal::columns(), Reader::AtShell);
            if terms.can_resume() && run.is_running() && !ledger.is_attended() {
                lines.insert(
                    1,
                    Line::plain(terms.language.then_resume_idle_run(&run.id)).indented(),
                );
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

/// Returns a table row for each run of this repository, and its ledger if that could be read.
fn overview(environment: &Environment) -> Result<(Vec<Row>, Vec<Option<Ledger>>)> {
    let repository = Repository::around(&files::current_folder()?, environment)?;
    let branch = |ledger: &Ledger| {
        let repository = repository.as_ref()?;
        let folder = ledger.run.workspace();
        let queued = repository.queued_name(folder).map(|name| branch_for(&name));
        queued.or_else(|| repository.worktree_of(folder)?.branch.clone())
    };
    let opened: Vec<_> = all_folders(repository.as_ref(), environment)?
        .iter()
        .map(|folder| Ledger::open(folder, None))
        .collect();
    let row = |opened: &Result<Ledger>| match opened {
        Ok(ledger) => Row::of(ledger, branch(ledger), repository.as_ref()),
        Err(error) => {
            let detail = describe(error, language::at_shell(None));
            let mut row = Row::of_error("needs_human", None, detail.clone());
            row.report = Some(Report::of_damage(&detail));
            row
        }
    };
    Ok((opened.iter().map(row).collect(), opened.into_iter().map(Result::ok).collect()))
}

pub fn show(selector: &RunSelector, environment: &Environment) -> Result<u8> {
    let (recording, ledger) = recording(selector, environment)?;
    let mut lines = history::all_rounds(&recording, terminal::columns());
    if let Some(leg) = recording.legs.last() {
        let all: Vec<_> = recording.cases().map(|case| &case.recorded.round).collect();

        lines.extend([Line::new(), rounds::spend(&leg.terms, &all, recording.total_spent())]);
    }
    lines
        .extend((!recording.note.is_empty()).then(|| Line::new().with(&recording.note, Tone::Dim)));
    if let Some(ledger) = ledger.as_ref().filter(|ledger| ledger.run.deciding_round().is_none()) {
        lines.extend(story::closing(&ledger.run, Reader::AtShell));
    }
    terminal::print(lines);
    // A recording has no hash, and standard output is the same for a run and for its recording.
    terminal::tell(ledger.map(|ledger| {
        let hash = ledger.run.terms().language.hash_of_terms(&ledger.run.leg().frozen.hash());
        Line::new().with(hash, Tone::Dim)
    }));
    Ok(0)
}

pub fn export(args: &Output, environment: &Environment) -> Result<u8> {
    write_output(args, &recording(&args.run, environment)?.0.to_json())
}

pub fn report(args: &args::Report, environment: &Environment) -> Result<u8> {
    let (rows, runs) = if args.all {
        let (rows, ledgers) = overview(environment)?;
        let with_warning = |(row, ledger): (&Row, Option<Ledger>)| {
            let recording = ledger?.recording(&environment.home);
            Some(recording.map(|recording| (recording, row.branch_warning.clone())))
        };
        let runs = rows.iter().zip(ledgers).filter_map(with_warning).collect::<Result<_>>()?;
        (rows, runs)
    } else {
        (Vec::new(), vec![(recording(&args.output.run, environment)?.0, None)])
    };
    let report = match args.format {
        ReportFormat::Html => {
            html::page(&Vec::from_iter(runs.into_iter().map(|(recording, _)| recording)), &rows)?
        }
        ReportFormat::Markdown => {
            let comments = runs
                .iter()
                .map(|(recording, warning)| markdown::comment(recording, warning.as_deref()));
            Vec::from_iter(comments).join("\n")
        }
    };
    write_output(&args.output, &report)
}

/// Writes `content` to the `--output` file, or to standard output.
fn write_output(args: &Output, content: &str) -> Result<u8> {
    match &args.output {
        Some(path) => text::write(path, content)?,
        None => terminal::print_raw(content),
    }
    Ok(0)
}

/// Loads the recording that `selector` names. If it names a run instead of a file, returns that
/// run's recording and its ledger.
fn recording(
    selector: &RunSelector,
    environment: &Environment,
) -> Result<(Recording, Option<Ledger>)> {
    let is_file = |path: &&Path| path.is_absolute() || path.is_file() || path.extension().is_some();
    if let Some(path) = selector.id.as_deref().map(Path::new).filter(is_file) {
        return Ok((load(path)?, None));
    }
    let ledger = Ledger::open(&find(selector, environment)?, None)?;
    Ok((ledger.recording(&environment.home)?, Some(ledger)))
}

/// Lists the stored runs of the current folder. If it has none, lists those of the nearest parent
/// folder in the same project that has some.
pub fn folders(environment: &Environment) -> Result<Vec<PathBuf>> {
    let store = RunStore::new(environment);
    let here = files::current_folder()?;
    let is_same_project = |folder: &&Path| {
        !here
            .ancestors()
            .take_while(|inner| inner != folder)
            .any(|inner| inner.join(".git").exists())
    };
    let mut lists = here.ancestors().take_while(is_same_project).map(|folder| store.list(folder));
    lists.find(|runs| !runs.is_empty()).explain(|| RunsError::NoRuns)
}

/// Returns the folder of the newest run whose id starts with the given one, or that worked on the
/// queued goal of that name or branch. It looks at this folder's runs first, and then at those of the repository's other worktrees.
pub fn find(selector: &RunSelector, environment: &Environment) -> Result<PathBuf> {
    let id = selector.id.as_deref().unwrap_or_default();
    let is_named = |folder: &PathBuf| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(id))
    };
    let mut found = folders(environment).map(|own| own.into_iter().find(is_named));
    if !matches!(found, Ok(Some(_))) && (!id.is_empty() || queue::has_been_used(environment)) {
        let repository = Repository::around(&files::current_folder()?, environment)?;
        let all = all_folders(repository.as_ref(), environment)?;
        let name = name_for(Path::new(id)).map(|name| name.to_lowercase());
        let is_queued_as = |folder: &&PathBuf| {
            let queued_name = || {
                repository
                    .as_ref()?
                    .queued_name(&Ledger::open(folder, None).ok()?.run.folders.origin)
            };
            name.is_some() && queued_name().map(|name| name.to_lowercase()) == name
        };
        found = Ok(all
            .iter()
            .find(is_queued_as)
            .or_else(|| all.iter().find(|run| is_named(run)))
            .cloned());
    }
    found?.explain(|| RunsError::UnknownRun { id: id.into() })
}

/// Lists the stored runs of this folder and of all the repository's worktrees, newest first.
fn all_folders(repository: Option<&Repository>, environment: &Environment) -> Result<Vec<PathBuf>> {
    let list = |repository: &Repository| {
        RunStore::new(environment).list_where(|folder| repository.holds(folder))
    };
    let mut all = repository.map(list).unwrap_or_default();
    match folders(environment) {
        Err(error) if all.is_empty() => return Err(error),
        own => all.extend(own.unwrap_or_default()),
    }
    all.sort_by(|a, b| b.file_name().cmp(&a.file_name()));
    all.dedup_by(|a, b| a.file_name() == b.file_name());
    Ok(all)
}

/// Opens the run to resume: the one that `id` names, or else this folder's newest goal.
pub fn open_for_resume(id: Option<&str>, environment: &Environment) -> Result<Ledger> {
    let is_goal = |ledger: &Ledger| ledger.run.terms().can_resume();
    let folders = match id {
        Some(id) => vec![find(&RunSelector { id: Some(id.into()) }, environment)?],
        None => folders(environment)
            .or_else(|_| find(&RunSelector { id: None }, environment).map(|run| vec![run]))?,
    };
    let mut opened = folders.iter().map(|folder| Ledger::open(folder, None));
    let ledger = opened
        .find(|opened| opened.as_ref().map_or(true, is_goal))
        .explain(|| RunsError::NotResumable)??;
    let run = &ledger.run;
    ensure!(
        !run.has_ended() || run.awaits_commit(),
        RunsError::AlreadyEnded { id: run.id.clone(), outcome: run.decision().outcome() }
    );
    let folder = &run.folders.session;
    ensure!(folder.is_dir(), RunsError::FolderGone { folder: folder.display().to_string() });
    Ok(ledger)
}
