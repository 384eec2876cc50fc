//! Turns Claude Code's API errors and dialogs into the obstacles that a goal waits on.

use std::time::SystemTime;

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, TimeDelta, TimeZone};
use judgectl_core::obstacle::Obstacle;
use judgectl_core::time::Timestamp;
use judgectl_evidence::Masked;
use serde_json::Value;

/// Classifies a failed turn by the error `message` that Claude Code put in place of the answer.
pub fn of_failure(message: &Masked) -> Obstacle {
    match reset_time(message, chrono::Local::now()) {
        Some(until) => Obstacle::AgentLimit { until },
        None => Obstacle::ApiError { message: message.on_one_line().clip(300) },
    }
}

/// Returns the obstacle that a goal waits on while Claude Code shows a dialog to the person. Claude
/// Code reports every dialog, even the guard's, as a request for permission to use a tool.
pub fn of_dialog(tool: Masked, input: &Value) -> Obstacle {
    match tool.as_str() {
        "AskUserQuestion" if input["questions"][0]["header"] == "judgectl" => Obstacle::Guard,
        "AskUserQuestion" => Obstacle::Question,
        "ExitPlanMode" => Obstacle::Plan,
        _ => Obstacle::Permission { tool },
    }
}

/// Parses when a usage limit ends from "resets 9:11am (UTC)" or "resets Jan 2, 9am (UTC)", which are
/// local times. Claude Code gives a plugin that time in no other form.
fn reset_time(message: &str, now: DateTime<impl TimeZone>) -> Option<Timestamp> {
    let text = message.rsplit_once("resets ")?.1.split(" (").next()?;
    let text = text.replace(" at ", " ").replace(',', "");
    let words: Vec<&str> = text.split_whitespace().collect();
    let (time, date) = words.split_last()?;
    let (clock, am_or_pm) = time.split_at_checked(time.len().checked_sub(2)?)?;
    let minutes = if clock.contains(':') { "" } else { ":00" };
    let time = NaiveTime::parse_from_str(&format!("{clock}{minutes}{am_or_pm}"), "%I:%M%p").ok()?;

    let today = now.date_naive();
    let day = |text: String| NaiveDate::parse_from_str(&text, "%b %d %Y").ok();
    let days = match date {
        [] => [today.pred_opt(), Some(today), today.succ_opt()],
        [month, number] => [0, 1, 2]
            .map(|years_ahead| day(format!("{month} {number} {}", today.year() + years_ahead))),
        _ => [day(date.join(" ")), None, None],
    };
    // The message omits the seconds, so the limit is sure to have ended only a minute later.
    let mut resets = days.into_iter().flatten().filter_map(|day| {
        Some(
            now.timezone().from_local_datetime(&day.and_time(time)).latest()?
                + TimeDelta::minutes(1),
        )
    });
    let reset = resets.find(|reset| *reset > now.clone() - TimeDelta::hours(1))?;
    Some(SystemTime::from(reset).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_ends_in_the_minute_after_the_next_such_local_time() {
        let at = |time: &str| DateTime::parse_from_rfc3339(&format!("{time}:00+09:00")).unwrap();
        for (message, reset) in [
            ("resets 11:11pm (Asia/Tokyo)", Some("2026-12-31T23:12")),
            ("resets 2am (Asia/Tokyo) · progress saved", Some("2027-01-01T02:01")),
            ("resets 9:58pm (Asia/Tokyo)", Some("2026-12-31T21:59")),
            ("resets Jan 2, 12:05am (Asia/Tokyo)", Some("2027-01-02T00:06")),
            ("resets Jan 3, 2027 at 9am (Asia/Tokyo)", Some("2027-01-03T09:01")),
            ("resets 来週", None),
            ("ask your admin", None),
        ] {
            let read =
                reset_time(&format!("You've hit your limit · {message}"), at("2026-12-31T22:00"));
            assert_eq!(read, reset.map(|time| SystemTime::from(at(time)).into()), "{message}");
        }
    }
}
