//! The commands, each in a module of its own. Every command returns its exit code.

mod browser;
mod check;
mod checkpoints;
mod doctor;
mod init;
mod install;
mod queue;
mod replay;
mod resume;
mod run;
mod runs;
mod sandbox;
mod verify;

use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;
use judgectl_engine::config::Config;
use judgectl_engine::store::{Ledger, is_damage};
use judgectl_messages::describe;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Relay;
use judgectl_sys::text;

use crate::args::{CheckFormat, Cli, Command, Format};
use crate::view::json::Report;
use crate::view::{markdown, story, terminal};
use crate::{hosts, language};

/// Runs the command, and returns its exit code.
pub fn dispatch(command: &Command) -> Result<u8> {
    let environment = Environment::inherited;
    match command {
        Command::Hook(args) => hosts::of(args.agent).serve_hook(args),
        Command::Relay { folder } => Ok(Relay::forward(folder).map(|()| 0)?),
        Command::Browser { program } => browser::browser(program),
        Command::Confine(args) => sandbox::confine(args),
        Command::AttemptEscapes => sandbox::attempt_escapes(),
        Command::Run(args) => {
            report_damage_as_outcome(run::run(args, &environment()?), args.format)
        }
        Command::Resume(args) => {
            report_damage_as_outcome(resume::resume(args, &environment()?), args.format)
        }
        Command::Queue(args) => queue::queue(args, &environment()?),
        Command::Check(args) => check::check(args, &environment()?),
        Command::Replay(args) => replay::replay(args),
        Command::Verify(args) => verify::verify(args, &environment()?),
        Command::Status { all: true, format, .. } => runs::list(*format, &environment()?),
        Command::Status { run, format, .. } => {
            report_damage_as_outcome(runs::status(run, *format, &environment()?), *format)
        }
        Command::Show(run) => runs::show(run, &environment()?),
        Command::Checkpoints(run) => checkpoints::list(run, &environment()?),
        Command::Diff(args) => checkpoints::diff(args, &environment()?),
        Command::Restore(args) => checkpoints::restore(args, &environment()?),
        Command::Export(args) => runs::export(args, &environment()?),
        Command::Report(args) => runs::report(args, &environment()?),
        Command::Init => init::init(),
        Command::Install { agent } => install::install(*agent, &environment()?),
        Command::Uninstall { agent } => install::uninstall(*agent, &environment()?),
        Command::Doctor(args) => doctor::doctor(args, &environment()?),
        Command::Schema => {
            terminal::print_json(&schemars::schema_for!(Config));
            Ok(0)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "judgectl", &mut script);
            terminal::print_raw(&String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}

/// Ends `run`, `resume` or `check`: prints the result, writes the recording if one was asked for,
/// and returns the exit code.
fn finish(
    ledger: &Ledger,
    report: &Report,
    format: impl Into<CheckFormat>,
    record: Option<&Path>,
    environment: &Environment,
) -> Result<u8> {
    ledger.tidy();
    match format.into() {
        CheckFormat::Human => terminal::print(story::result(&ledger.run, terminal::columns())),
        CheckFormat::Json => terminal::print_json(report),
        CheckFormat::Markdown => {
            terminal::print_raw(&markdown::comment(&ledger.recording(&environment.home)?, None));
        }
    }
    if let Some(path) = record {
        text::write(path, ledger.recording(&environment.home)?.to_json())?;
    }
    Ok(report.outcome.exit_code())
}

/// Turns an error about edited or deleted run state into a printed outcome and its exit code. Any
/// other result is returned unchanged.
fn report_damage_as_outcome(ended: Result<u8>, format: Format) -> Result<u8> {
    let detail = match ended {
        Err(error) if is_damage(&error) => describe(&error, language::at_shell(None)),
        ended => return ended,
    };
    let report = Report::of_damage(&detail);
    let language = language::at_shell(None);
    match format {
        Format::Human => terminal::print(story::damage(language, Default::default(), &detail)),
        Format::Json => terminal::print_json(&report),
    }
    Ok(report.outcome.exit_code())
}
