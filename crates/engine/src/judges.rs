//! Asks a judge: isolated, under a deadline, and once more if it fails.

mod claude;
mod codex;
mod panel;
mod secret_files;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use judgectl_core::reply::Verdict;
use judgectl_core::round::{Answer, Attempt, Usage};
use judgectl_core::terms::Terms;
use judgectl_evidence::excerpt::{excerpt, plain};
use judgectl_evidence::secrets::Masker;
use serde::{Deserialize, Serialize};

pub use self::claude::OLDEST as OLDEST_CLAUDE;
pub use self::panel::{Panel, Version};
use crate::config::JudgeKind;
use crate::environment::{self, Environment};
use crate::process::{Ending, Finished, Program};

const REPLY_BYTES: usize = 64 << 10;
const ERROR_BYTES: usize = 1000;

/// Errors that a second try cannot mend, in the programs' own words.
const LASTING: &[&str] = &[
    "not logged in",
    "/login",
    "401 unauthorized",
    "invalid api key",
    "failed to authenticate",
    // Not "usage limit", since a passing 429 says "not your usage limit".
    "hit your",
    "usage limit reached",
    "quota exceeded",
    "credit balance",
    "prompt is too long",
    "context window",
    "may not exist",
    "does not exist",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Judge {
    pub name: String,
    pub kind: JudgeKind,
    /// Found when the goal was frozen.
    pub program: PathBuf,
    pub args: Vec<String>,
    pub model: Option<String>,
    pub timeout: Duration,
}

/// What a judge is asked, and where.
pub struct JudgeContext<'a> {
    pub environment: &'a Environment,
    pub terms: &'a Terms,
    pub masker: &'a Masker,
    /// The folder that it may read.
    pub workspace: Option<&'a Path>,
}

/// What one try came to.
struct Said {
    reply: Result<String, String>,
    usage: Usage,
}

impl Said {
    fn failure(error: impl Into<String>) -> Self {
        Self { reply: Err(error.into()), usage: Usage::default() }
    }
}

impl Judge {
    pub async fn answer(&self, packet: &str, context: &JudgeContext<'_>) -> Answer {
        let began = Instant::now();
        let (mut attempts, mut usage) = (Vec::new(), Usage::default());
        while attempts.len() < 2 {
            let said = self.ask(packet, context).await.unwrap_or_else(|error| {
                Said::failure(format!("cannot start {}: {error}", self.program.display()))
            });
            usage += &said.usage;
            let clean = |text: &str| context.masker.mask(&plain(text)).into_owned();
            let attempt = match said.reply {
                // Cutting a reply could take out its one NG.
                Ok(reply) if reply.len() > REPLY_BYTES => {
                    Attempt::Error(format!("its reply is longer than {} KiB", REPLY_BYTES >> 10))
                }
                Ok(reply) => Attempt::Reply(clean(&reply)),
                Err(error) => Attempt::Error(excerpt(clean(&error).trim(), ERROR_BYTES).into()),
            };
            let is_final = match &attempt {
                Attempt::Error(error) => {
                    LASTING.iter().any(|words| error.to_lowercase().contains(words))
                }
                Attempt::Reply(_) => attempt.opinion(context.terms).verdict != Verdict::Error,
            };
            attempts.push(attempt);
            if is_final {
                break;
            }
        }
        Answer {
            judge: self.name.clone(),
            attempts,
            usage,
            millis: began.elapsed().as_millis() as u64,
        }
    }

    async fn ask(&self, packet: &str, context: &JudgeContext<'_>) -> std::io::Result<Said> {
        // In an empty folder, no instructions, settings or hooks of the workspace are found.
        let empty = tempfile::Builder::new().prefix("judgectl-").tempdir()?;
        let program =
            || self.program(context.environment).in_folder(empty.path()).input(packet).stop_flood();
        match self.kind {
            JudgeKind::Claude => claude::ask(self, program(), context).await,
            JudgeKind::Codex => codex::ask(self, program, context).await,
            JudgeKind::Command => {
                let workspace = context.workspace.unwrap_or(Path::new(""));
                let finished =
                    program().env("JUDGECTL_WORKSPACE", workspace).run(self.timeout).await?;
                Ok(match finished.ending.is_success() {
                    true => Said { reply: Ok(finished.stdout), usage: Usage::default() },
                    false => Said::failure(last_words(&finished)),
                })
            }
        }
    }

    fn program(&self, environment: &Environment) -> Program {
        // What a host sets for its own session would make the judge a part of that session.
        let environment = environment.clone().without(&[
            environment::RUN,
            "CLAUDECODE",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_SIMPLE",
            "CLAUDE_CODE_SSE_PORT",
        ]);
        Program::new([&self.program])
            .args(&self.args)
            .within(&environment)
            .env(environment::IN_JUDGE, "1")
    }
}

/// How a program failed, with whatever it said about that.
fn last_words(finished: &Finished) -> String {
    let said =
        [&finished.stderr, &finished.stdout].into_iter().find(|text| !text.trim().is_empty());
    match said {
        Some(said) if finished.ending != Ending::Flooded => {
            format!("{}: {}", finished.ending, said.trim())
        }
        _ => finished.ending.to_string(),
    }
}
