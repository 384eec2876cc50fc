//! What a running goal waits for.

use chrono::{DateTime, Local};
use judgectl_messages::Language;
use judgectl_core::obstacle::Obstacle;

pub fn describe(obstacle: &Obstacle, say: Language) -> String {
    match obstacle {
        Obstacle::JudgeLimit { judge, until } => say.judge_limited(judge, &local_time(*until)),
        Obstacle::AgentLimit { until } => say.agent_limited(&local_time(*until)),
        Obstacle::ApiError { message } => say.agent_failed(message).trim_end().into(),
        Obstacle::Question => say.awaits_answer(),
        Obstacle::Plan => say.awaits_plan(),
        Obstacle::Permission { tool } => say.awaits_permission(tool),
        Obstacle::Guard => say.awaits_guard(),
    }
}

/// With the date, unless that is today's.
fn local_time(millis: u64) -> String {
    let time =
        DateTime::from_timestamp_millis(millis as i64).unwrap_or_default().with_timezone(&Local);
    let is_today = time.date_naive() == Local::now().date_naive();
    time.format(if is_today { "%H:%M" } else { "%Y-%m-%d %H:%M" }).to_string()
}
