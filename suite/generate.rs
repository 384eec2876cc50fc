//! Puts the cases in `suite/cases` through the real pipeline: `cargo run --example suite`.
//!
//! The cases run `python3`, `perl`, `node`, `npm` and `cargo`. The examples need the pinned hosts.

mod generate {
    pub mod case;
    pub mod example;
    pub mod source;
    pub mod stage;
    pub mod trials;
}

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use judgectl_core::recording::Recording;
use judgectl_core::round::record::Attempt;
use judgectl_testkit::repository;
use sha2::{Digest, Sha256};

use crate::generate::source::{self, Case};
use crate::generate::stage::Stage;
use crate::generate::{case, example, trials};

/// Records the suite's cases, keeping the replies that their recordings hold.
#[derive(Parser)]
struct Args {
    /// Only these cases or examples
    names: Vec<String>,
    /// Record nothing, and write what `replay --rejudge` would send to DIR/HASH.txt
    #[arg(long, value_name = "DIR", group = "mode")]
    packets: Option<PathBuf>,
    /// Take new replies, where there are any, from DIR/model-a/HASH.txt and DIR/model-b/HASH.txt
    #[arg(long, value_name = "DIR", group = "mode")]
    replies: Option<PathBuf>,
    /// Record the stories in suite/examples.toml instead, in the pinned hosts
    #[arg(long, group = "mode")]
    examples: bool,
    /// Judge the runnable cases instead, with trials off and on. Each DIR/*/NAME.packet that it
    /// writes needs a NAME.reply, and then another run
    #[arg(long, value_name = "DIR", group = "mode")]
    trials: Option<PathBuf>,
    /// Where the recordings are [default: suite/recordings, or examples]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(folder) = &args.replies {
        ensure!(folder.is_dir(), "--replies {} is not a folder", folder.display());
    }
    let stage = Stage::new()?;
    if let Some(folder) = &args.trials {
        return trials::judge(&stage, folder, &args.names);
    }
    let usual = repository().join(if args.examples { "examples" } else { "suite/recordings" });
    let path = |name: &str| args.out.as_ref().unwrap_or(&usual).join(format!("{name}.json"));

    if args.examples {
        for (name, story) in source::stories(&args.names)? {
            let recording = example::record(&stage, &story).context(name.clone())?;
            write(&path(&name), &recording.to_json())?;
            println!("{name}: {}", recording.ended);
        }
        return Ok(());
    }
    for (name, case) in source::cases(&args.names)? {
        let result = match &args.packets {
            Some(folder) => case::record(&stage, &case, &[]).and_then(|recording| {
                write(&folder.join(blind(&name)), &case::packet(&recording))?;
                Ok(blind(&name))
            }),
            None => {
                let new = |judge: &str| Some(args.replies.as_ref()?.join(judge).join(blind(&name)));
                refresh(&stage, &case, &path(&name), new)
            }
        };
        println!("{name}: {}", result.context(name.clone())?);
    }
    Ok(())
}

/// Records a case anew at `path`, and says how it ended. `new` names a judge's new reply.
fn refresh(
    stage: &Stage,
    case: &Case,
    path: &Path,
    new: impl Fn(&str) -> Option<PathBuf>,
) -> Result<String> {
    let old = read(path)?.as_deref().map(Recording::parse).transpose()?;
    let (mut replies, mut kept_any) = (Vec::new(), false);
    for judge in case.judges() {
        let new = new(judge).map_or(Ok(None), |path| read(&path))?;
        kept_any |= new.is_none();
        replies.push(new.or_else(|| reply_in(old.as_ref()?, judge)).with_context(|| {
            format!("{judge} has no reply; have a model answer --packets, then pass --replies")
        })?);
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

/// The file name of a case's packet and replies. Its own name would give the label away.
fn blind(name: &str) -> String {
    format!("{:.8x}.txt", Sha256::digest(name))
}

fn read(path: &Path) -> Result<Option<String>> {
    let text = path.exists().then(|| fs::read_to_string(path)).transpose();
    text.with_context(|| format!("cannot read {}", path.display()))
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
