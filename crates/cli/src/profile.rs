//! The fixed facts about each host. They are plain data, so that a view can look them up for any
//! run.

use judgectl_core::agent::Agent;
use judgectl_messages::Language;

/// What a host is called, what the person types in it, and what it can do.
pub struct Profile {
    pub agent: Agent,
    /// The name of the host's program, which is also the value of `--agent`.
    pub program: &'static str,
    /// The character that a command begins with, as in `/judge`.
    pub command_prefix: char,
    /// The argument that reopens a session, as `--resume` does in `claude --resume ID`.
    pub resume_argument: &'static str,
    /// The folder for the installed binary. Each host has its own, so that an upgrade in one host
    /// cannot break the other.
    pub binary_folder: &'static str,
    /// Whether the host has a status area above the prompt and a pane, which judgectl's plugin
    /// draws in.
    pub has_display: bool,
    pub reports_cost: bool,
    /// Whether the host continues a turn by itself when a usage limit has reset.
    pub continues_after_limit: bool,
    /// Whether a round is decided while other hooks may still be writing files. A release must then be
    /// confirmed when the host's turn has ended.
    pub decides_before_turn_ends: bool,
    /// Returns the host's command-line flags that permit the agent to use the named tools.
    pub permission_flags: fn(&[String]) -> String,
    /// Formats the advice on resuming a run from a shell, given the run's id and its session's id.
    pub resume_advice: fn(Language, &str, &str) -> String,
    /// Formats the advice on what to do after `judgectl install`.
    pub first_steps: fn(Language) -> String,
}

static CLAUDE_CODE: Profile = Profile {
    agent: Agent::Claude,
    program: "claude",
    command_prefix: '/',
    resume_argument: "--resume",
    binary_folder: "bin",
    has_display: true,
    reports_cost: true,
    continues_after_limit: true,
    decides_before_turn_ends: false,
    permission_flags: |tools| format!("--allowedTools {}", tools.join(",")),
    resume_advice: Language::then_resume_session,
    first_steps: Language::installed_in_claude,
};

static CODEX: Profile = Profile {
    agent: Agent::Codex,
    program: "codex",
    command_prefix: '$',
    resume_argument: "resume",
    binary_folder: "codex-bin",
    has_display: false,
    reports_cost: false,
    continues_after_limit: false,
    decides_before_turn_ends: true,
    permission_flags: |_| "--sandbox workspace-write".into(),
    resume_advice: Language::then_resume_in_codex,
    first_steps: Language::installed_in_codex,
};

impl Profile {
    pub fn of(agent: Agent) -> &'static Self {
        match agent {
            Agent::Claude => &CLAUDE_CODE,
            Agent::Codex => &CODEX,
        }
    }

    pub fn all() -> [&'static Self; 2] {
        [&CLAUDE_CODE, &CODEX]
    }
}
