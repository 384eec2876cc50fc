//! Separates judgectl's commands from the person's other prompts in Codex.

use judgectl_evidence::event::LogEvent;
use unicode_normalization::UnicodeNormalization;

use super::push_text;
use crate::timeline::Timeline;

const COMMANDS: &str = "judge judge-accept judge-amend judge-draft judge-restore judge-resume \
                        judge-review judge-status judge-stop judge-voice judge-waive";

/// Returns the name and the arguments of the judgectl command, such as `$judge`, with which
/// `prompt` begins. Returns `None` for any other prompt.
pub fn codex_command(prompt: &str) -> Option<(String, &str)> {
    let prompt = prompt.trim_start().strip_prefix(['$', '＄'])?;
    // Japanese may follow with no space.
    let is_in_name = |c: char| c.nfkc().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let args = prompt.trim_start_matches(is_in_name);
    let name = prompt[..prompt.len() - args.len()].nfkc().collect::<String>().to_lowercase();
    COMMANDS.split(' ').any(|known| known == name).then_some((name, args.trim()))
}

pub fn push(prompt: &str, timeline: &mut Timeline) {
    match codex_command(prompt) {
        None => push_text(LogEvent::Prompt, prompt, timeline),
        Some((name, goal)) if name == "judge" => push_text(LogEvent::Goal, goal, timeline),
        Some(_) => {}
    }
}
