//! Asks a judge: isolated, and under a deadline.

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
use judgectl_core::judge::{Failure, JudgeError, ReadTrouble, Try, Usage};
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
use self::readable::Readable;
use crate::config::JudgeKind;
use crate::judges::pictures::Picture;
use crate::variables;

/// How many times a judge may use its tools before it has to reply.
pub const MOST_STEPS: u32 = 30;
/// In place of the program's own, which is about writing code.
const SYSTEM_PROMPT: &str = "You are a judge for judgectl. You change nothing. Read what you are \
                             given, and reply in the form that is asked for.";
const WITH_TOOLS: &str = " Check it with your tools where that matters.";
const WITHOUT_TOOLS: &str = " You cannot read files this time, whatever the text below says.";
const REPLY_BYTES: usize = 64 << 10;
const ERROR_BYTES: usize = 1000;
/// For asking a program about itself.
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
pub struct Judge {
    pub name: String,
    pub kind: JudgeKind,
    /// Found when the goal was frozen.
    pub program: PathBuf,
    pub args: Vec<String>,
    pub model: Option<String>,
    pub timeout: Duration,
    /// Whether `ANTHROPIC_MODEL` stands in for `model`, which the provider may not have.
    #[serde(default)]
    pub uses_sessions_model: bool,
    /// The program that `program` launches, where its sandbox has to be shown that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<PathBuf>,
}

/// What a judge is asked, and where.
#[derive(Clone, Copy)]
pub struct JudgeContext<'a> {
    pub environment: &'a Environment,
    pub terms: &'a Terms,
    pub masker: &'a Masker,
    /// The folder that it may read.
    pub workspace: Option<&'a Path>,
    /// The whole masked diff, which it may read too. The file is alone in its folder.
    pub diff_file: Option<&'a Path>,
    pub pictures: &'a [Picture],
}

/// What differs between the kinds of judge.
#[async_trait(?Send)]
trait JudgeProgram {
    /// Refuses settings under which the work would go to the wrong place. It starts no program.
    fn check_settings(&self, _: &Environment) -> Result<()> {
        Ok(())
    }

    /// Finds what else would keep it from judging, without asking a model.
    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Readiness>;

    /// Has the program read decoys, with no model asked. It fails unless the limits hold.
    async fn prove_limits(&self, _: &Judge, _: &Readable, _: &Environment) -> Result<()> {
        bail!(PanelError::CannotConfine)
    }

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

/// `AllFailed` if it tried to read, and nothing came of it. `outcomes` says which reads worked.
fn trouble_in(outcomes: &[bool]) -> Option<ReadTrouble> {
    (!outcomes.is_empty() && !outcomes.contains(&true)).then_some(ReadTrouble::AllFailed)
}

/// What is known of a judge that can sit.
struct Readiness {
    version: Option<Version>,
    /// Who gets the packet, and on what kind of account.
    vendor: String,
    /// Whether `ANTHROPIC_MODEL` is the only model that the provider is known to have.
    has_one_model: bool,
    /// See [`Judge::native`].
    native: Option<PathBuf>,
}

/// Gives the judge's program, set in an empty folder and with the packet on its input.
type NewProgram<'a> = dyn Fn() -> Program + 'a;

/// What a judge's program gave back, before it is masked and cut.
struct Response {
    reply: Result<String, (Failure, String)>,
    usage: Usage,
}

impl Response {
    fn failure(failure: Failure, message: String) -> Self {
        Self { reply: Err((failure, message)), usage: Usage::default() }
    }

    /// Notes that it had to do without tools, where there were files to read.
    fn without_tools(mut self, context: &JudgeContext<'_>) -> Self {
        self.usage.read_nothing = context.workspace.map(|_| ReadTrouble::Unconfined);
        self
    }

    /// How a program failed, with whatever it printed about that.
    fn of_failed(ending: Ending, printed: &str) -> Self {
        let message = match printed.trim() {
            printed if printed.is_empty() || ending == Ending::Flooded => ending.to_string(),
            printed => format!("{ending}: {printed}"),
        };
        Self::failure(Failure::Passing, message)
    }
}

impl Judge {
    /// What its packet says that it may read. `None` if it gets no tools.
    pub fn access(&self, context: &JudgeContext<'_>) -> Option<Access> {
        let masked = |path: &Path| context.masker.mask(&path.to_string_lossy());
        Some(Access {
            workspace: masked(context.workspace?),
            diff_file: context.diff_file.map(masked),
            steps: (self.kind != JudgeKind::Command).then_some(MOST_STEPS),
        })
    }

    pub async fn try_once(&self, packet: &Masked, context: &JudgeContext<'_>) -> Try {
        let began = Instant::now();
        let language = context.terms.language;
        let response = self
            .ask(packet, context)
            .await
            .explain(|| PanelError::CannotStart { program: self.program.display().to_string() });
        let Response { reply, usage } = response.unwrap_or_else(|error| {
            Response::failure(Failure::Passing, describe(&error, language))
        });
        let reply = match reply {
            // Cutting a reply could take out its one NG.
            Ok(reply) if reply.len() > REPLY_BYTES => {
                let error = PanelError::ReplyTooLong { max_kib: REPLY_BYTES >> 10 };
                Err((Failure::Passing, describe(&error.into(), language)))
            }
            reply => reply,
        };
        let reply = reply.map(|reply| context.masker.mask(&reply)).map_err(|(failure, message)| {
            JudgeError {
                failure,
                message: context.masker.mask(&message).trimmed().excerpt(ERROR_BYTES),
            }
        });
        Try { reply, usage, duration: began.elapsed() }
    }

    /// Whether it can read a file in a workspace, and none that is denied or outside. No model is asked.
    pub async fn try_reading(&self, environment: &Environment) -> Result<()> {
        let workspace = files::private_temporary_folder()?;
        let readable = Readable::of(workspace.path(), None, &Masker::default()).await?;
        self.behaviour().prove_limits(self, &readable, environment).await
    }

    async fn ask(&self, packet: &str, context: &JudgeContext<'_>) -> io::Result<Response> {
        // In an empty folder, no instructions, settings or hooks of the workspace are found.
        let empty = files::private_temporary_folder()?;
        let program = || self.program(context.environment).in_folder(empty.path()).input(packet);
        self.behaviour().ask(self, &program, context).await
    }

    /// Who gets the packet, as far as can be told without asking the program.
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

    /// npm's `codex.js` costs a start of Node, and only launches the native program. Any other
    /// launcher may be the person's own and add settings, so it is not passed over.
    fn executable(&self) -> &Path {
        let is_npms = || self.program.canonicalize().is_ok_and(|it| it.ends_with("bin/codex.js"));
        self.native.as_ref().filter(|it| it.exists() && is_npms()).unwrap_or(&self.program)
    }

    fn program(&self, environment: &Environment) -> Program {
        // What a host sets for its own session would make the judge a part of that session.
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

/// For judges that were seated before this session began: refuses a session on another account.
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

/// All of a server's address that may be shown: the rest can hold a password or a key.
fn host_of(url: &str) -> String {
    let url = url.parse::<http::Uri>().ok().filter(|url| url.scheme().is_some());
    url.as_ref().and_then(http::Uri::host).unwrap_or("a gateway").into()
}
