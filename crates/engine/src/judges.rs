//! Asks the judges, isolated from the agent's session and with a timeout.

mod claude;
mod codex;
mod command;
mod error;
mod evidence_files;
mod exchange;
mod mcp;
mod openai;
mod panel;
mod readable;
mod request;
mod trial_tool;
mod version;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use judgectl_core::goal::terms::Effort;
use judgectl_core::judge::Prices;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::Program;
use semver::Version;
use serde::{Deserialize, Serialize};

pub use self::claude::{check_version as check_claude_version, settings as claude_settings};
pub use self::codex::login::refresh as refresh_codex_login;
pub use self::codex::{check_version as check_codex_version, reset_time as codex_reset_time};
use self::error::PanelError;
pub use self::evidence_files::EvidenceFiles;
pub use self::exchange::Exchange;
pub use self::panel::Panel;
use self::readable::Readable;
pub use self::request::{JudgeContext, Message, TrialTool};
use self::request::{Request, Response};
use crate::config::{JudgeConfig, JudgeKind, Span};
use crate::variables;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// The timeout for asking a judge's program about itself, such as for its version or login.
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// One judge, with everything that is needed to ask it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Judge {
    pub name: String,
    pub kind: JudgeKind,
    /// The judge's program, as it was found on the PATH when the goal was set. It is empty for a judge
    /// behind a server.
    pub program: PathBuf,
    pub args: Vec<String>,
    pub model: Option<String>,
    #[serde(default)]
    pub effort: Option<Effort>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server: Option<openai::Server>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prices: Option<Prices>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_standby: bool,
    /// How long one reply may take. The time that the judge's trials take is not counted.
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

/// The operations that each kind of judge implements in its own way.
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

    /// Starts the judge's program, sends it the packet, and returns what came back.
    async fn ask(&self, request: &Request<'_>) -> io::Result<Response>;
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

impl Readiness {
    /// Returns the readiness of a judge that has no account or version to check.
    fn of(judge: &Judge) -> Self {
        Self { version: None, vendor: judge.usual_vendor(), has_one_model: false, native: None }
    }
}

impl Judge {
    /// Returns the judge that `config` describes. Its program is not looked for yet.
    fn of(config: &JudgeConfig) -> Result<Self> {
        let JudgeConfig { kind, model, command, input_price, output_price, .. } = config.clone();
        let name = config.name.clone();
        ensure!(!name.trim().is_empty(), PanelError::EmptyName);
        if let Some(key) = config.unused_key() {
            bail!(PanelError::UnusedKey { name, key });
        }
        let (program, args) = match (kind, command.split_first()) {
            (JudgeKind::Claude, _) => ("claude", &[][..]),
            (JudgeKind::Codex, _) => ("codex", &[][..]),
            (JudgeKind::Openai, _) => ("", &[][..]),
            (JudgeKind::Command, Some((program, args))) => (program.as_str(), args),
            (JudgeKind::Command, None) => bail!(PanelError::NoCommand { name }),
        };
        let prices = match (input_price, output_price) {
            (Some(input), Some(output)) => Some(Prices { input, output }),
            (None, None) => None,
            _ => bail!(PanelError::OnlyOnePrice { name }),
        };
        // The hosts would otherwise use the person's own setting.
        let is_host = matches!(kind, JudgeKind::Claude | JudgeKind::Codex);
        Ok(Self {
            name,
            kind,
            program: program.into(),
            args: args.into(),
            model,
            effort: config.effort.map(Into::into).or(is_host.then(Effort::default)),
            server: (kind == JudgeKind::Openai).then(|| openai::Server::of(config)).transpose()?,
            prices,
            is_standby: config.standby,
            timeout: config.timeout.map_or(DEFAULT_TIMEOUT, |Span(time)| time),
            uses_sessions_model: false,
            native: None,
        })
    }

    /// Tests that the judge can read a file in a workspace, and cannot read one that is denied or
    /// outside. No model is asked.
    pub async fn test_read_limits(&self, environment: &Environment) -> Result<()> {
        let workspace = files::private_temporary_folder()?;
        let readable =
            Readable::of(workspace.path(), None, &Masker::default(), environment).await?;
        self.behaviour().test_limits(self, &readable, environment).await
    }

    /// Returns the vendor that normally receives this kind of judge's packet, without asking its
    /// program.
    fn usual_vendor(&self) -> String {
        match self.kind {
            JudgeKind::Claude => "Anthropic".into(),
            JudgeKind::Codex => "OpenAI".into(),
            JudgeKind::Openai => self.server.iter().map(openai::Server::name).collect(),
            JudgeKind::Command => {
                self.program.file_name().unwrap_or_default().to_string_lossy().into()
            }
        }
    }

    fn behaviour(&self) -> &'static dyn JudgeProgram {
        match self.kind {
            JudgeKind::Claude => &claude::Claude,
            JudgeKind::Codex => &codex::Codex,
            JudgeKind::Openai => &openai::OpenAi,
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
            .end_gently()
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
