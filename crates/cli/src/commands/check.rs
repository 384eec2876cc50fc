//! `judgectl check`: one round, on a transcript or on the files alone.

mod source;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use judgectl_engine::secrets;
use judgectl_sys::environment::Environment;
use judgectl_sys::process;
use judgectl_sys::text;
use anyhow::{Context, Result, bail, ensure};
use judgectl_core::round::decision::Decision;
use judgectl_core::round::packet;
use judgectl_core::round::Work;
use judgectl_core::run::Entry;
use judgectl_evidence::activity::WorkSummary;
use judgectl_evidence::packet::Coverage;
use judgectl_snapshot::Store;
use judgectl_transcript::Summary;
use serde_json::json;

use self::source::Source;
use super::finish;
use crate::args::{Check, Format};
use crate::view::board::Board;
use crate::view::json::Report;
use crate::view::obstacles;
use crate::view::story;
use crate::view::{Line, Tone, terminal};
use judgectl_core::goal::Goal;
use judgectl_core::run::event::RunEvent;
use judgectl_engine::config::{Config, Project};
use judgectl_engine::goal::contract::{Contract, Setup, idle_patterns};
use judgectl_engine::judges::Panel;
use judgectl_engine::store::RunStore;
use judgectl_engine::goal::request::GoalRequest;
use judgectl_engine::round::{Past, RoundRunner, Workspace};

pub fn check(args: &Check, environment: &Environment) -> Result<u8> {
    let flags = &args.judging;
    flags.record.as_deref().map(text::check_writable).transpose()?;
    let root = workspace_root(args)?;
    let folder = root.clone().map_or_else(here, Ok)?;
    let project = match (&root, &args.base) {
        (Some(root), Some(base)) => Project::At(root, base),
        (Some(root), None) if !args.review => Project::In(root),
        _ => Project::None,
    };
    let config = Config::load(environment, flags.config.as_deref(), project)?;
    let masker = secrets::masker(environment, Some(&folder));

    let source = Source::find(args, &folder, environment)?;
    let (mut session, summary) = source.read(&masker, args.review)?;
    session.relate_edits_to(&folder);
    if args.base.is_some() {
        session.edits.clear();
    }
    let (request, origin) = request(args, &session)?;

    let panel = if args.review {
        Panel::for_review(&config)?
    } else {
        Panel::for_goal(&config, environment)?
    };
    let panel = if args.dry_run {
        panel
    } else {
        process::block_on(panel.ready(&environment.clone().in_project(&folder)))?
    };
    let mut contract = match args.review {
        true => Contract::for_review(&request.text, &config, &panel, &masker)?,
        false => Contract::for_goal(&request, &config, &panel, &masker)?,
    }
    .for_one_round();
    contract.setup.max_wait = flags.max_wait.or(config.max_wait).map(|it| it.0);
    // A transcript may come from anywhere, so no file that it names is read.
    if origin.is_none() && !args.review {
        contract = contract.with_files(&folder, &environment.home, &masker)?;
        if !args.dry_run {
            process::block_on(async {
                Ok(contract.list_requirements(environment, &masker).await)
            })?;
        }
    }
    if let Some(root) = &root {
        contract = process::block_on(async {
            Ok(contract.with_trials(&config, environment, root).await)
        })?;
    }
    let mut remarks: Vec<String> =
        summary.iter().flat_map(|summary| source.remarks(summary)).chain(origin).collect();
    if root.is_none() && !contract.terms.gates.is_empty() {
        remarks.push("There is no workspace, so the config's gates are left out; pass --workspace DIR to run them.".into());
        (contract.terms.gates, contract.setup.gates) = Default::default();
    }
    let say = contract.terms.language;
    terminal::tell(remarks.iter().map(|remark| Line::new().with(remark, Tone::Dim)));
    terminal::tell(story::terms(say.terms(), &contract.terms));
    terminal::tell(panel.remark(say).into_iter().chain([String::new()]).map(Line::plain));

    let scratch = root
        .as_ref()
        .filter(|_| !args.review)
        .map(|root| RunStore::new(environment).scratch(root))
        .transpose()?;
    let workspace = root
        .zip(scratch.as_ref())
        .map(|(root, scratch)| open(root, scratch.path(), (args, &source), &contract, &config));
    let (spinner, board) = (terminal::spinner(), RefCell::new(Board::new(&contract.terms, 0, 1)));
    let runner = RoundRunner {
        environment,
        contract: &contract,
        masker: &masker,
        workspace: workspace.transpose()?,
        earlier: &[],
        watch: &|event| {
            if let RunEvent::Blocked(limit) = &event {
                spinner.suspend(|| terminal::tell([Line::plain(obstacles::describe(limit, say))]));
            }
            board.borrow_mut().show(&event);
            spinner.set_message(board.borrow().line().to_string());
        },
    };
    let work = Work { summary: session, ..Work::default() };
    if args.dry_run {
        let examined = process::unless_interrupted(runner.examine(work))?;
        spinner.finish_and_clear();
        let Some(held) = examined else {
            return Ok(Decision::Interrupted.outcome().exit_code());
        };
        let packet = runner.sample_packet(&held.round, &held.evidence);
        if !held.round.needs_judges() {
            terminal::tell([Line::plain(
                "A gate failed or a protected file changed, so no judge would be sent this.",
            )]);
        }
        let coverage = packet::coverage(&contract.terms, &held.evidence, &held.round, &[]);
        print_packet(&packet, &held.round.findings, coverage, summary, flags.format);
        return Ok(0);
    }

    // Commands are stored unmasked for the rounds to come, and here there is none.
    let setup = Setup { gates: Vec::new(), judges: Vec::new(), ..contract.setup.clone() };
    let stored = Contract { terms: contract.terms.clone(), setup };
    let mut ledger = RunStore::new(environment).start(&folder, &stored)?;
    ledger.record(Entry::Working { meter: None, events: 0 })?;
    match process::unless_interrupted(runner.hold(work, Past::default()))? {
        Some(held) => ledger.conclude(held)?,
        None => ledger.halt(Decision::Interrupted, "")?,
    }
    spinner.finish_and_clear();
    let mut report = Report::of(&ledger);
    report.skipped = summary.map(|summary| summary.skipped);
    finish(&ledger, &report, flags.format, flags.record.as_deref(), environment)
}

/// A transcript may come from anywhere, so with one this folder counts only if a flag says so.
fn workspace_root(args: &Check) -> Result<Option<PathBuf>> {
    let Some(folder) = &args.workspace else {
        let is_here =
            args.transcript.is_none() || args.base.is_some() || !args.judging.gates.is_empty();
        return is_here.then(here).transpose();
    };
    ensure!(
        folder.is_dir(),
        "--workspace {} is not a folder; name the one that the work was done in",
        folder.display()
    );
    Ok(Some(folder.canonicalize()?))
}

/// The goal, and where it came from if not from the flags.
fn request(args: &Check, session: &WorkSummary) -> Result<(GoalRequest, Option<String>)> {
    let request = args.judging.request()?;
    match &session.goal {
        _ if args.judging.goal.is_some() || args.judging.goal_file.is_some() => Ok((request, None)),
        Some(goal) => {
            // A goal set with /judge may lead with options. Nothing from a transcript is ever run.
            let own = crate::session::parse_request(goal, None)
                .unwrap_or(GoalRequest { text: goal.to_string(), ..GoalRequest::default() });
            let request = GoalRequest {
                text: own.text,
                criteria: [own.criteria, request.criteria].concat(),
                ..request
            };
            Ok((request, Some("No --goal was given, so the session's own goal is judged.".into())))
        }
        None if !session.requests.is_empty() => {
            let origin = "No --goal was given, so what was asked for in the session is judged.";
            Ok((
                GoalRequest { text: Goal::text_of(&session.requests).into(), ..request },
                Some(origin.into()),
            ))
        }
        None if request.criteria.is_empty() => {
            bail!("there is no goal or request to judge by; pass --goal TEXT")
        }
        None => Ok((request, None)),
    }
}

/// Without `--base` the diff is the session's commits and the uncommitted work, where git can tell.
fn open(
    root: PathBuf,
    scratch: &Path,
    (args, source): (&Check, &Source),
    contract: &Contract,
    config: &Config,
) -> Result<Workspace> {
    let store = Store::create(&scratch.join("snapshots"), &root, &contract.terms.protect)?;
    let base = match &args.base {
        Some(base) => Some(store.revision(base).context("cannot use --base")?),
        None => store.revision(source.commit_at_start(&root).as_deref().unwrap_or("HEAD")).ok(),
    };
    if !contract.terms.protect.is_empty() {
        let trees = [store.snapshot()?].into_iter().chain(base.clone());
        let files = trees.map(|tree| store.paths(&tree)).collect::<Result<Vec<_>, _>>()?.concat();
        let idle = idle_patterns(&contract.terms, &config.personal_protect, &files)?;
        terminal::tell(
            idle.iter().map(|it| Line::plain(contract.terms.language.protects_nothing(it))),
        );
    }
    Ok(Workspace::new(root, store, base))
}

fn print_packet(
    packet: &str,
    findings: &[judgectl_evidence::findings::Finding],
    coverage: Option<Coverage>,
    summary: Option<Summary>,
    format: Format,
) {
    match format {
        Format::Human => terminal::print_raw(&judgectl_evidence::plain(packet)),
        Format::Json => terminal::print_json(&json!({
            "version": 1,
            "packet": packet,
            "findings": findings,
            "coverage": coverage,
            "skipped": summary.map(|summary| summary.skipped),
        })),
    }
}
