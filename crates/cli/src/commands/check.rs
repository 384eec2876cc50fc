//! `judgectl check`: judges one round, from a transcript or from the files alone.

mod pull_request;
mod source;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use judgectl_core::goal::Goal;
use judgectl_core::round::continuation::split_opening;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::event::RunEvent;
use judgectl_engine::config::{Config, Project};
use judgectl_engine::goal::request::{GoalRequest, GoalSource};
use judgectl_engine::goal::{GoalContext, GoalDraft, options};
use judgectl_engine::judges::Panel;
use judgectl_engine::round::{DryRun, SingleRound, Target, note_private_files};
use judgectl_engine::secrets;
use judgectl_evidence::activity::WorkSummary;
use judgectl_messages::errors;
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process, text};
use judgectl_transcript::Summary;
use serde_json::json;

use self::source::Source;
use super::finish;
use crate::args::{Check, CheckFormat};
use crate::hosts;
use crate::view::board::Board;
use crate::view::json::Report;
use crate::view::{Line, Tone, markdown, obstacles, terminal, terms};

errors! {
    enum CheckError {
        WorkspaceIsNoFolder { path: String } =>
            "--workspace {path} is not a folder" "--workspace に指定した {path} はフォルダではありません",
            hint "Name the folder that the work was done in." "作業を行ったフォルダを指定してください。";
        NoGoal =>
            "there is no goal or request to judge by" "判定の基準になるゴールも依頼もありません",
            hint "Pass --goal TEXT." "--goal TEXT を指定してください。";
    }
}

pub fn check(args: &Check, environment: &Environment) -> Result<u8> {
    let flags = &args.judging;
    flags.record.as_deref().map(text::check_writable).transpose()?;
    let root = workspace_root(args)?;
    let folder = &root.clone().map_or_else(files::current_folder, Ok)?;
    let project = match (&root, &args.base) {
        (Some(root), Some(base)) => Project::At(root, base),
        (Some(root), None) if !args.review => Project::In(root),
        _ => Project::None,
    };
    let config = &Config::load(environment, flags.config.as_deref(), project)?;
    let source = Source::find(args, folder, environment)?;
    let session_start = root.as_ref().and_then(|root| source.commit_at_start(root));
    if let Some(root) = &root {
        note_private_files(
            root,
            args.base.as_deref().or(session_start.as_deref()),
            config,
            environment,
        )?;
    }
    let masker = &secrets::masker(environment, [folder.as_path()]);

    let (mut work, summary) = source.read(masker, args.review)?;
    work.make_edit_paths_relative(folder);
    if args.base.is_some() {
        work.edits.clear();
    }
    let request = request(args, &work, config)?;

    let panel = &choose_panel(args, config, folder, environment)?;
    let context = GoalContext { environment, config, panel, masker, folder };
    let goal = if args.review {
        GoalDraft::for_review(&request, context)?
    } else {
        GoalDraft::read(&request, context)?
    };
    let language = goal.terms().language;
    let mut remarks: Vec<_> =
        summary.iter().flat_map(|summary| source.remarks(summary, language)).collect();
    remarks.extend(match request.source {
        GoalSource::Person => None,
        GoalSource::SessionGoal => Some(language.judging_session_goal()),
        GoalSource::SessionRequests => Some(language.judging_session_requests()),
    });
    if root.is_none() && !goal.terms().gates.is_empty() {
        remarks.push(language.gates_left_out());
    }
    // Without `--base`, the diff holds the session's commits and the uncommitted work.
    let target = root.map(|folder| Target {
        fallback_base: session_start.unwrap_or("HEAD".into()),
        base: args.base.clone(),
        folder,
    });
    let round = process::block_on(async {
        let mut round = SingleRound::prepare(goal, target).await?;
        if !args.dry_run {
            round.list_requirements().await;
        }
        Ok(round)
    })?;
    terminal::tell(remarks.iter().map(|remark| Line::new().with(remark, Tone::Dim)));
    terminal::tell(terms::table(language.terms(), round.terms()));
    terminal::tell(panel.remark(language).into_iter().chain([String::new()]).map(Line::plain));
    terminal::tell(round.notices.iter().map(|notice| Line::plain(terms::notice(notice, language))));

    let spinner = terminal::spinner();
    let board = RefCell::new(Board::new(round.terms(), 0, 1));
    let watch = |event| {
        if let RunEvent::Blocked(limit) = &event {
            spinner.suspend(|| terminal::tell([Line::plain(obstacles::describe(limit, language))]));
        }
        board.borrow_mut().show(&event);
        spinner.set_message(board.borrow().line().to_string());
    };
    if args.dry_run {
        let result = process::unless_interrupted(round.dry_run(work, &watch))?;
        spinner.finish_and_clear();
        let Some(result) = result else { return Ok(Decision::Interrupted.outcome().exit_code()) };
        if !result.round.needs_judges() {
            terminal::tell([Line::plain(language.no_judge_would_be_asked())]);
        }
        print_packet(&result, summary, args.format);
        return Ok(0);
    }
    let ledger = process::block_on(round.judge(work, &watch))?;
    spinner.finish_and_clear();
    let mut report = Report::of(&ledger);
    report.skipped = summary.map(|summary| summary.skipped);
    finish(&ledger, &report, args.format, flags.record.as_deref(), environment)
}

/// Returns the panel of judges, after checking that each one works. A dry run skips that check.
fn choose_panel(
    args: &Check,
    config: &Config,
    folder: &Path,
    environment: &Environment,
) -> Result<Panel> {
    let panel = if args.review {
        Panel::for_review(config)?
    } else {
        Panel::for_goal(config, environment)?
    };
    if args.dry_run {
        return Ok(panel);
    }
    // The judges must use the same account as this project's sessions, so that the work is not sent
    // to another one.
    let in_project = (hosts::all().iter())
        .fold(environment.clone(), |shell, host| host.with_project_settings(shell, folder));
    process::block_on(panel.ready(&in_project))
}

/// Returns the folder whose files are judged, if there is one. A named transcript may come from any
/// project, so the current folder is then used only if `--base` or `--gate` is given.
fn workspace_root(args: &Check) -> Result<Option<PathBuf>> {
    let Some(folder) = &args.workspace else {
        let is_here =
            args.transcript.is_none() || args.base.is_some() || !args.judging.gates.is_empty();
        return is_here.then(files::current_folder).transpose();
    };
    ensure!(
        folder.is_dir(),
        CheckError::WorkspaceIsNoFolder { path: folder.display().to_string() }
    );
    Ok(Some(folder.canonicalize()?))
}

/// Returns the goal to judge by, from the command-line flags or, if they give none, from the
/// session's transcript.
fn request(args: &Check, session: &WorkSummary, config: &Config) -> Result<GoalRequest> {
    let trusted_revision = args.base.clone().filter(|_| args.untrusted);
    let request =
        GoalRequest { is_single_round: true, trusted_revision, ..args.judging.request()? };
    if let Some(event) = &args.pull_request {
        return pull_request::with_goal(request, event, config);
    }
    match &session.goal {
        _ if args.judging.goal.is_some() || args.judging.goal_file.is_some() => Ok(request),
        Some(goal) => {
            // A goal that was set with /judge may begin with options. Its gates are dropped,
            // because a command from a transcript must never be run.
            let typed = options::parse(goal, None)
                .unwrap_or(GoalRequest { text: goal.to_string(), ..GoalRequest::default() });
            let (text, listed) = split_opening(&typed.text);
            let listed = listed.into_iter().map(String::from).collect();
            Ok(GoalRequest {
                text: text.into(),
                criteria: [typed.criteria, listed, request.criteria].concat(),
                source: GoalSource::SessionGoal,
                ..request
            })
        }
        None if !session.requests.is_empty() => Ok(GoalRequest {
            text: Goal::text_of(&session.requests).into(),
            source: GoalSource::SessionRequests,
            ..request
        }),
        None if request.criteria.is_empty() => {
            bail!(CheckError::NoGoal)
        }
        None => Ok(request),
    }
}

fn print_packet(
    DryRun { round, packet, coverage }: &DryRun,
    summary: Option<Summary>,
    format: CheckFormat,
) {
    match format {
        CheckFormat::Human => terminal::print_raw(&judgectl_evidence::plain(packet)),
        CheckFormat::Markdown => terminal::print_raw(&markdown::escape::fence("text", packet)),
        CheckFormat::Json => terminal::print_json(&json!({
            "version": 1,
            "packet": packet,
            "findings": round.findings,
            "coverage": coverage,
            "skipped": summary.map(|summary| summary.skipped),
        })),
    }
}
