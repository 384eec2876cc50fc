//! The implementations of [`AgentHost`].

mod claude_code;
mod codex;

use judgectl_core::agent::Agent;

use crate::host::AgentHost;
use crate::profile::Profile;

pub fn of(agent: Agent) -> &'static dyn AgentHost {
    match agent {
        Agent::Claude => &claude_code::ClaudeCode,
        Agent::Codex => &codex::Codex,
    }
}

pub fn all() -> [&'static dyn AgentHost; 2] {
    Profile::all().map(|profile| of(profile.agent))
}
