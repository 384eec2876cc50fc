//! Runs the judges' programs, isolated from the agent's session and with a timeout.

mod claude;
mod codex;
mod command;
mod error;
mod panel;
pub mod pictures;
mod readable;
mod version;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use async_trait::async_trait;
use judgectl_core::goal::terms::Terms;
use judgectl_core::judge::{Failure, JudgeError, ReadFailure, Try, Usage};
use judgectl_evidence::Masked;
use judgectl_evidence::packet::Access;
use judgectl_evidence::secrets::Masker;
use judgectl_messages::{Explain, describe};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Ending, Program};
use semver::Version;
use serde::{Deserialize, Serialize};

pub use self::claude::{check_version as check_claude_version, settings as claude_settings};
pub use self::codex::{check_version as check_codex_version, reset_time as codex_reset_time};
use self::error::PanelError;
pub use self::panel::Panel;
use self::pictures::Picture;
use self::readable::Readable;
use crate::config::JudgeKind;
use crate::variables;

/// The maximum number of times that a judge may use its tools before it has to reply.
pub const MAX_STEPS: u32 = 30;
/// The system prompt of a judge. It replaces the program's own, which is about writing code.
const SYSTEM_PROMPT: &str = "You are a judge for judgectl. You change nothing. Read what you are \
                             given, and reply in the form that is asked for.";
const WITH_TOOLS: &str = " Check it with your tools where that matters.";
const WITHOUT_TOOLS: &str = " You cannot read files this time, whatever the text below says.";
const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_ERROR_BYTES: usize = 1000;
/// The timeout for asking a judge's program about itself, such as for its version or login.
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// One judge on the panel, with everything that is needed to start its program.
#[derive(Clone, Serialize, Deserialize)]
pub struct Judge {
    pub name: String,
    pub kind: JudgeKind,
    /// The judge's program, as it was found on the PATH when the goal was set.
    pub program: PathBuf,
    pub args: Vec<String>,
    pub model: Option<String>,
    pub timeout: Duration,
    /// Whether the judge uses the model in `ANTHROPIC_MODEL` instead of `model`, which the provider
    /// may not offer.
    #[serde(default)]
    pub uses_sessions_model: bool,
    /// The native binary that `program` launches, if the judge's sandbox has to be given access to
    /// it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<PathBuf>,
}

/// The environment, terms and files with which a judge is asked.
#[derive(Clone, Copy)]
pub struct JudgeContext<'a> {
    pub environment: &'a Environment,
    pub terms: &'a Terms,
    pub masker: &'a Masker,
    /// The folder that the judge may read. Without one, the judge gets no tools.
    pub workspace: Option<&'a Path>,
    /// A file with the whole masked diff, which the judge may read too. The file is alone in its
    /// folder.
    pub diff_file: Option<&'a Path>,
    pub pictures: &'a [Picture],
}

/// The operations that each kind of judge (Claude Code, Codex or a command) implements in its own
/// way.
#[async_trait(?Send)]
trait JudgeProgram {
    /// Refuses settings under which the work would be sent to the wrong account or provider. It
    /// starts no program.
    fn check_settings(&self, _: &Environment) -> Result<()> {
        Ok(())
    }

    /// Checks that the judge's program can be used, such as its version and login, without asking a
    /// model.
    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Readiness>;

    /// Runs the self-test of the judge's read limits: its program tries to read decoy files, with
    /// no model asked. It fails unless the limits hold.
    async fn test_limits(&self, _: &Judge, _: &Readable, _: &Environment) -> Result<()> {
        bail!(PanelError::CannotConfine)
    }

    /// Sends the packet to the judge's `program`, and returns what came back.
    async fn ask(
        &self,
        judge: &Judge,
        program: &NewProgram<'_>,
        context: &JudgeContext<'_>,
    ) -> io::Result<Response>;
}

impl JudgeContext<'_> {
    async fn readable(&self) -> io::Result<Option<Readable>> {
        match self.workspace {
            Some(workspace) => Readable::of(workspace, self.diff_file, self.masker).await.map(Some),
            None => Ok(None),
        }
    }
}

fn system_prompt(readable: Option<&Readable>) -> String {
    match readable {
        Some(readable) => [SYSTEM_PROMPT, WITH_TOOLS, &readable.advice()].concat(),
        None => [SYSTEM_PROMPT, WITHOUT_TOOLS].concat(),
    }
}

/// Returns `AllFailed` if a judge tried to read files and every attempt failed. `outcomes` says
/// which attempts worked.
fn read_failure(outcomes: &[bool]) -> Option<ReadFailure> {
    (!outcomes.is_empty() && !outcomes.contains(&true)).then_some(ReadFailure::AllFailed)
}

/// What checking a usable judge found out about its program and account.
struct Readiness {
    version: Option<Version>,
    /// The vendor that receives the packet, and the kind of account that is used.
    vendor: String,
    /// Whether `ANTHROPIC_MODEL` is the only model that the provider is known to have.
    has_one_model: bool,
    /// The native binary that the judge's program launches. See [`Judge::native`].
    native: Option<PathBuf>,
}

/// A function that builds a judge's program, set to run in an empty folder with the packet on its
/// standard input.
type NewProgram<'a> = dyn Fn() -> Program + 'a;

/// The reply or the failure of a judge's program, before it is masked and shortened.
struct Response {
    reply: Result<String, (Failure, String)>,
    usage: Usage,
}

impl Response {
    fn failure(failure: Failure, message: String) -> Self {
        Self { reply: Err((failure, message)), usage: Usage::default() }
    }

    /// Records in the response that the judge had to work without tools, if there were files to
    /// read.
    fn without_tools(mut self, context: &JudgeContext<'_>) -> Self {
        self.usage.read_nothing = context.workspace.map(|_| ReadFailure::Unconfined);
        self
    }

    /// Builds the response for a judge's program that failed, from how it ended and what it
    /// `printed`.
    fn of_failed(ending: Ending, printed: &str) -> Self {
        let message = match printed.trim() {
            printed if printed.is_empty() || ending == Ending::Flooded => ending.to_string(),
            printed => format!("{ending}: {printed}"),
        };
        Self::failure(Failure::Transient, message)
    }
}

impl Judge {
    /// Returns the files that the judge's packet says it may read, or `None` if the judge gets no
    /// tools.
    pub fn access(&self, context: &JudgeContext<'_>) -> Option<Access> {
        let masked = |path: &Path| context.masker.mask(&path.to_string_lossy());
        Some(Access {
            workspace: masked(context.workspace?),
            diff_file: context.diff_file.map(masked),
            steps: (self.kind != JudgeKind::Command).then_some(MAX_STEPS),
        })
    }

    /// Sends `packet` to the judge once, and returns its masked reply or its failure, with the cost
    /// and duration.
    pub async fn try_once(&self, packet: &Masked, context: &JudgeContext<'_>) -> Try {
        let began = Instant::now();
        let language = context.terms.language;
        let response = self
            .ask(packet, context)
            .await
            .explain(|| PanelError::CannotStart { program: self.program.display().to_string() });
        let Response { reply, usage } = response.unwrap_or_else(|error| {
            Response::failure(Failure::Transient, describe(&error, language))
        });
        let reply = match reply {
            // Cutting a reply could take out its one NG.
            Ok(reply) if reply.len() > MAX_REPLY_BYTES => {
                let error = PanelError::ReplyTooLong { max_kib: MAX_REPLY_BYTES >> 10 };
                Err((Failure::Transient, describe(&error.into(), language)))
            }
            reply => reply,
        };
        let reply = reply.map(|reply| context.masker.mask(&reply)).map_err(|(failure, message)| {
            JudgeError {
                failure,
                message: context.masker.mask(&message).trimmed().excerpt(MAX_ERROR_BYTES),
            }
        });
        Try { reply, usage, duration: began.elapsed() }
    }

    /// Tests that the judge can read a file in a workspace, and cannot read one that is denied or
    /// outside. No model is asked.
    pub async fn test_read_limits(&self, environment: &Environment) -> Result<()> {
        let workspace = files::private_temporary_folder()?;
        let readable = Readable::of(workspace.path(), None, &Masker::default()).await?;
        self.behaviour().test_limits(self, &readable, environment).await
    }

    async fn ask(&self, packet: &str, context: &JudgeContext<'_>) -> io::Result<Response> {
        // In an empty folder, no instructions, settings or hooks of the workspace are found.
        let empty = files::private_temporary_folder()?;
        let program = || self.program(context.environment).in_folder(empty.path()).input(packet);
        self.behaviour().ask(self, &program, context).await
    }

    /// Returns the vendor that normally receives this kind of judge's packet, without asking its
    /// program.
    fn usual_vendor(&self) -> String {
        match self.kind {
            JudgeKind::Claude => "Anthropic".into(),
            JudgeKind::Codex => "OpenAI".into(),
            JudgeKind::Command => {
                self.program.file_name().unwrap_or_default().to_string_lossy().into()
            }
        }
    }

    fn behaviour(&self) -> &'static dyn JudgeProgram {
        match self.kind {
            JudgeKind::Claude => &claude::Claude,
            JudgeKind::Codex => &codex::Codex,
            JudgeKind::Command => &command::Command,
        }
    }

    /// Returns the file to execute for this judge.
    ///
    /// npm's `codex.js` only launches the native binary, so it is skipped to save starting Node.
    /// Any other launcher may be the person's own and add settings, so it is always used.
    fn executable(&self) -> &Path {
        let is_npm_launcher =
            || self.program.canonicalize().is_ok_and(|real| real.ends_with("bin/codex.js"));
        self.native
            .as_ref()
            .filter(|native| native.exists() && is_npm_launcher())
            .unwrap_or(&self.program)
    }

    fn program(&self, environment: &Environment) -> Program {
        // The variables that a host sets for its own session would make the judge a part of that
        // session.
        let environment = environment.clone().without(&[
            variables::RUN,
            claude_settings::MANAGED_BY_APP,
            variables::CONTEXT,
            "CLAUDECODE",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_SIMPLE",
            "CLAUDE_CODE_SSE_PORT",
        ]);
        Program::new([self.executable()])
            .args(&self.args)
            .within(&environment)
            .env(variables::IN_JUDGE, "1")
    }
}

/// Checks that the `judges`, which were chosen before this session began, use the same account as
/// the session.
pub async fn check_accounts(judges: &[Judge], environment: &Environment) -> Result<()> {
    match judges.iter().find(|judge| judge.kind == JudgeKind::Claude) {
        Some(judge) => claude::check_account(judge, environment).await,
        None => Ok(()),
    }
}

/// Returns the folder that holds Codex's settings, login and logs.
pub fn codex_home(environment: &Environment) -> PathBuf {
    environment.folder("CODEX_HOME", ".codex")
}

/// Returns the host name in `url`. It is the only part that may be shown, because the rest can hold
/// a password or a key.
fn host_of(url: &str) -> String {
    let url = url.parse::<http::Uri>().ok().filter(|url| url.scheme().is_some());
    url.as_ref().and_then(http::Uri::host).unwrap_or("a gateway").into()
}
