//! Describes the obstacles that a running goal can wait on, such as a usage limit or a dialog.

use chrono::{DateTime, Local};
use judgectl_core::agent::Agent;
use judgectl_core::obstacle::Obstacle;
use judgectl_core::run::Run;
use judgectl_core::time::Timestamp;
use judgectl_messages::Language;
use judgectl_sys::process::Ending;

use crate::profile::Profile;

pub fn describe(obstacle: &Obstacle, language: Language) -> String {
    match obstacle {
        Obstacle::JudgeLimit { judge, until } => language.judge_limited(judge, &local_time(*until)),
        Obstacle::AgentLimit { until } => language.agent_limited(&local_time(*until)),
        Obstacle::ApiError { message } => language.agent_failed(message).trim_end().into(),
        Obstacle::Question => language.awaits_answer(),
        Obstacle::Plan => language.awaits_plan(),
        Obstacle::Permission { tool } => language.awaits_permission(tool),
        Obstacle::Guard => language.awaits_guard(),
    }
}

/// Explains why a headless host, which printed `output`, left the work unjudged. `without_hooks`
/// gives the troubleshooting advice that is added if none of judgectl's hooks has run.
pub fn host_exit(
    run: &Run,
    agent: Agent,
    ending: Ending,
    output: &str,
    without_hooks: fn(Language) -> String,
) -> String {
    let language = run.terms().language;
    if let Some(limit @ Obstacle::AgentLimit { .. }) = &run.obstacle {
        return format!("{}\n{}", describe(limit, language), language.not_waiting());
    }
    let absence = if run.host.is_none() { without_hooks(language) } else { String::new() };
    let exit = language.host_exited(Profile::of(agent).program, &ending.to_string());
    format!("{absence} {exit}\n{}", output.trim())
}

/// Formats a time in the local time zone, with the date unless it is today.
fn local_time(time: Timestamp) -> String {
    let time = DateTime::from_timestamp_millis(time.as_millis() as i64)
        .unwrap_or_default()
        .with_timezone(&Local);
    let is_today = time.date_naive() == Local::now().date_naive();
    time.format(if is_today { "%H:%M" } else { "%Y-%m-%d %H:%M" }).to_string()
}
