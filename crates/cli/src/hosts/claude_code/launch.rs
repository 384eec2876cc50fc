//! Finds the flags and the variables with which the person started a Claude Code session.
//!
//! An ordinary session has both in its own process. A background session (`claude --bg`, `/bg`)
//! does not: Claude Code's daemon runs it, usually in a spare process that was started earlier.

use std::ffi::OsStr;

use anyhow::{Result, ensure};
use judgectl_engine::judges::claude_settings as settings;
use judgectl_messages::{Explain, errors};
use judgectl_sys::environment::{Environment, Variables};
use judgectl_sys::process_info::{self, Launch};

/// The variables that Claude Code gives to the commands and hooks that a session runs.
const SESSION_CHILD_MARKERS: [&str; 3] =
    ["CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_PROJECT_DIR"];

errors! {
    enum DaemonError {
        NotRunning =>
            "Claude Code's background service is not running, so judgectl cannot tell your \
             environment variables from a project's"
            "Claude Code のバックグラウンドサービスが動いていないため、\
             あなたの環境変数とプロジェクトの環境変数を区別できません",
            hint "Run `claude agents` in your own shell to start the service."
                "自分のシェルで `claude agents` を実行して、サービスを起動してください。";
        StartedInSession =>
            "Claude Code's background service was started from inside another session, so its \
             environment variables may come from a project's settings"
            "Claude Code のバックグラウンドサービスが別のセッションの中から起動されたため、\
             環境変数にプロジェクトの設定が混ざっている可能性があります",
            hint "Run `claude daemon stop --any`, which ends all background sessions, and start \
                  this session again from your own shell."
                "`claude daemon stop --any` を実行し（バックグラウンドのセッションはすべて終了します）、\
                 自分のシェルからセッションを開始し直してください。";
    }
}

/// The command-line arguments and environment variables that a Claude Code session's process was
/// started with.
pub struct SessionLaunch {
    pid: u32,
    process: Launch,
}

impl SessionLaunch {
    pub fn of(pid: u32) -> Self {
        Self { pid, process: process_info::launch_of(pid) }
    }

    /// Returns the variables that the session's own process was started with.
    pub fn process_vars(&self) -> &Variables {
        &self.process.vars
    }

    /// Returns the session's command-line arguments. Those of a background session come from the
    /// job file from which Claude Code would restart it.
    pub fn arguments(&self, environment: &Environment) -> Vec<String> {
        let job_flags = self.is_background().then(|| self.job_flags(environment)).flatten();
        job_flags.unwrap_or_else(|| self.process.arguments.clone())
    }

    /// Returns the variables of the person's shell, before any settings were applied. The result is
    /// empty if the operating system does not reveal them.
    ///
    /// For a background session they are the daemon's. The job file and the session's own process
    /// are not trusted, because `claude --bg` forwards a project's choice of model to both.
    pub fn shell_vars(&self, inherited: &Environment) -> Result<Variables> {
        if !self.is_background() {
            return Ok(self.process.vars.clone());
        }
        let at_start = inherited.clone().with_vars(self.process.vars.clone());
        let daemon = find_daemon(&at_start).explain(|| DaemonError::NotRunning)?;
        let is_set = |name: &&str| daemon.vars.contains_key(OsStr::new(name));
        ensure!(!SESSION_CHILD_MARKERS.iter().any(is_set), DaemonError::StartedInSession);
        Ok(daemon.vars)
    }

    fn is_background(&self) -> bool {
        let kind = self.process.vars.get(OsStr::new("CLAUDE_CODE_SESSION_KIND"));
        kind.is_some_and(|kind| kind == "bg")
    }

    /// Returns the command-line flags in a background session's job file. The file is found by the
    /// session's process id, because a project's settings could change `CLAUDE_JOB_DIR`.
    fn job_flags(&self, environment: &Environment) -> Option<Vec<String>> {
        let home = settings::home(environment);
        let session = settings::read(&home.join(format!("sessions/{}.json", self.pid)));
        let job_file = home.join("jobs").join(session["jobId"].as_str()?).join("state.json");
        serde_json::from_value(settings::read(&job_file).get_mut("respawnFlags")?.take()).ok()
    }
}

/// Returns the arguments and environment variables of Claude Code's background daemon, which is
/// found by its status file. The daemon need not be an ancestor of the session, since a restarted
/// daemon adopts the sessions of the previous one.
fn find_daemon(environment: &Environment) -> Option<Launch> {
    let status = settings::read(&settings::home(environment).join("daemon.status.json"));
    let daemon = process_info::launch_of(status["supervisorPid"].as_u64()?.try_into().ok()?);
    // The file may be stale, and its process id may have been reused.
    let is_daemon = daemon.arguments.windows(2).any(|words| words == ["daemon", "run"]);
    (is_daemon && !daemon.vars.is_empty()).then_some(daemon)
}
