//! Records the cases in `suite/cases` with the real judgectl: `cargo run --example suite`.
//!
//! The cases run `python3`, `perl`, `node`, `npm` and `cargo`. The examples need the pinned hosts.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the generator is a development tool, which builds and runs judgectl from outside"
)]
mod generate {
    pub mod case;
    pub mod error;
    pub mod example;
    pub mod source;
    pub mod stage;
    pub mod trials;
}

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::Parser;
use judgectl_core::recording::Recording;
use judgectl_core::round::record::Attempt;
use judgectl_messages::{Explain, Language, describe};
use judgectl_testkit::repository;
use sha2::{Digest, Sha256};

use crate::generate::error::SuiteError;
use crate::generate::source::{
    Case, {self},
};
use crate::generate::stage::Stage;
use crate::generate::{case, example, trials};

/// Records the suite's cases, keeping the replies that their recordings hold.
#[derive(Parser)]
struct Args {
    /// Process only the cases or examples with these names
    names: Vec<String>,
    /// Record nothing, and write what `replay --rejudge` would send to DIR/HASH.txt
    #[arg(long, value_name = "DIR", group = "mode")]
    packets: Option<PathBuf>,
    /// Take any new replies from DIR/model-a/HASH.txt and DIR/model-b/HASH.txt
    #[arg(long, value_name = "DIR", group = "mode")]
    replies: Option<PathBuf>,
    /// Record the stories in suite/examples.toml instead, in the pinned hosts
    #[arg(long, group = "mode")]
    examples: bool,
    /// Judge the runnable cases instead, with trials off and on. Each DIR/*/NAME.packet that it
    /// writes needs a NAME.reply, and then another run
    #[arg(long, value_name = "DIR", group = "mode")]
    trials: Option<PathBuf>,
    /// The folder that holds the recordings [default: suite/recordings, or examples]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Err(error) = generate() else { return ExitCode::SUCCESS };
    let is_japanese = env::var("LANG").is_ok_and(|locale| locale.starts_with("ja"));
    let language = if is_japanese { Language::Japanese } else { Language::English };
    eprintln!("{}{}", language.error_label(), describe(&error, language));
    ExitCode::FAILURE
}

fn generate() -> Result<()> {
    let args = Args::parse();
    if let Some(folder) = &args.replies {
        ensure!(
            folder.is_dir(),
            SuiteError::NoRepliesFolder { path: folder.display().to_string() }
        );
    }
    let stage = Stage::new()?;
    if let Some(folder) = &args.trials {
        return trials::judge(&stage, folder, &args.names);
    }
    let usual = repository().join(if args.examples { "examples" } else { "suite/recordings" });
    let path = |name: &str| args.out.as_ref().unwrap_or(&usual).join(format!("{name}.json"));

    if args.examples {
        for (name, story) in source::stories(&args.names)? {
            let recording = example::record(&stage, &story)
                .explain(|| SuiteError::InCase { name: name.clone() })?;
            write(&path(&name), &recording.to_json())?;
            println!("{name}: {}", recording.ended);
        }
        return Ok(());
    }
    for (name, case) in source::cases(&args.names)? {
        let result = match &args.packets {
            Some(folder) => case::record(&stage, &case, &[]).and_then(|recording| {
                write(&folder.join(anonymous_name(&name)), &case::packet(&recording))?;
                Ok(anonymous_name(&name))
            }),
            None => {
                let new = |judge: &str| {
                    Some(args.replies.as_ref()?.join(judge).join(anonymous_name(&name)))
                };
                refresh(&stage, &case, &path(&name), new)
            }
        };
        let remark = result.explain(|| SuiteError::InCase { name: name.clone() })?;
        println!("{name}: {remark}");
    }
    Ok(())
}

/// Records a case again at `path`, and returns a remark on its outcome. `new` gives the path of a
/// judge's new reply, if there may be one.
fn refresh(
    stage: &Stage,
    case: &Case,
    path: &Path,
    new: impl Fn(&str) -> Option<PathBuf>,
) -> Result<String> {
    let old = read(path)?.as_deref().map(Recording::parse).transpose()?;
    let mut replies = Vec::new();
    let mut kept_any = false;
    for judge in case.judges() {
        let new = new(judge).map_or(Ok(None), |path| read(&path))?;
        kept_any |= new.is_none();
        let reply = new.or_else(|| reply_in(old.as_ref()?, judge));
        replies.push(reply.explain(|| SuiteError::NoReply { judge })?);
    }
    let recording = case::record(stage, case, &replies)?;
    write(path, &recording.to_json())?;

    let mut remark = recording.ended.to_string();
    if recording.ended != case.label {
        remark += &format!(", but labelled {}", case.label);
    }
    if kept_any && old.is_some_and(|old| case::packet(&old) != case::packet(&recording)) {
        remark += " (the evidence has changed since the replies were written)";
    }
    Ok(remark)
}

fn reply_in(recording: &Recording, judge: &str) -> Option<String> {
    let answers = &recording.cases().next()?.recorded.round.answers;
    match answers.iter().find(|answer| answer.judge == judge)?.attempts.last()? {
        Attempt::Reply(reply) => Some(reply.to_string()),
        Attempt::Error(_) => None,
    }
}

/// Returns the file name for a case's packet and replies. It is a hash, because the case's name
/// would reveal its label to the model that answers.
fn anonymous_name(name: &str) -> String {
    format!("{:.8x}.txt", Sha256::digest(name))
}

fn read(path: &Path) -> Result<Option<String>> {
    let text = path.exists().then(|| fs::read_to_string(path)).transpose();
    text.explain(|| SuiteError::CannotRead { path: path.display().to_string() })
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| fs::write(path, text));
    written.explain(|| SuiteError::CannotWrite { path: path.display().to_string() })
}
