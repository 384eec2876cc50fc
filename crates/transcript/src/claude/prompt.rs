//! Separates the person's own words from other text that Claude Code logs under the user's role.

use judgectl_evidence::event::LogEvent;

use crate::timeline::Timeline;

/// The prefixes of notices that Claude Code itself logs under the user's role.
const NOTICES: &[&str] = &[
    "<bash-",
    "<local-command-",
    "<task-notification>",
    "<teammate-message",
    "<user-memory-input>",
    "<user-prompt-submit-hook>",
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "This session is being continued from a previous conversation",
];

/// The names of the XML elements that Claude Code inserts before the text that the person typed.
const CONTEXT: &[&str] = &["system-reminder", "ide_opened_file", "ide_selection"];

/// The label line that judgectl's Claude Code mod puts before the person's prompt when it passes
/// that prompt as the arguments of a skill.
const SKILL_LABEL: &str = "Task:\n";

/// Adds to `timeline` the prompt or goal in the text blocks of one user message, if there is one.
pub fn push(blocks: &[impl AsRef<str>], timeline: &mut Timeline) {
    let typed: Vec<_> = (blocks.iter().map(|block| without_context(block.as_ref())))
        .filter(|text| !text.is_empty() && !NOTICES.iter().any(|notice| text.starts_with(notice)))
        .collect();
    match event(&typed.join("\n\n")) {
        Some(goal @ LogEvent::Goal(_)) => timeline.push_once(goal),
        Some(prompt) => timeline.push(prompt),
        None => {}
    }
}

fn event(text: &str) -> Option<LogEvent> {
    let echoed = text.starts_with("<command-");
    let (name, args) = if echoed {
        parse_command_echo(text)?
    } else {
        text.split_once(char::is_whitespace).unwrap_or((text, ""))
    };
    match (name, args.trim()) {
        ("", _) | ("/goal", "clear" | "stop" | "off" | "reset" | "none" | "cancel") => None,
        ("/goal" | "/judge" | "/judgectl:judge", goal) => {
            let goal = goal.strip_prefix(SKILL_LABEL).unwrap_or(goal);
            (!goal.is_empty()).then(|| LogEvent::Goal(goal.into()))
        }
        _ if name.starts_with("/judge-") || name.starts_with("/judgectl:") => None,
        _ if !echoed => Some(LogEvent::Prompt(text.into())),
        // A command that the host answers itself, such as /model, is echoed name first.
        _ if text.starts_with("<command-name>") => None,
        (request, "") | (_, request) => Some(LogEvent::Prompt(request.into())),
    }
}

/// Returns the name and the arguments of a slash command that Claude Code echoed as XML tags. The
/// arguments are not escaped, so they extend to the last closing tag.
fn parse_command_echo(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_once("<command-name>")?.1.split_once("</command-name>")?;
    let args =
        rest.split_once("<command-args>").and_then(|(_, s)| s.rsplit_once("</command-args>"));
    Some((name, args.map_or("", |(args, _)| args)))
}

fn without_context(text: &str) -> &str {
    let mut text = text.trim();
    while let Some((_, rest)) = CONTEXT.iter().find_map(|name| {
        text.strip_prefix('<')?.strip_prefix(name)?.split_once(&format!("</{name}>"))
    }) {
        text = rest.trim_start();
    }
    text
}
