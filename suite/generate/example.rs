//! Plays a scripted story in the real hosts, and records it with `judgectl run`.

use anyhow::{Result, ensure};
use judgectl_core::recording::Recording;
use judgectl_testkit::{ALLOW_TOOLS, Script, Turn, say, tool, trial};

use super::error::SuiteError;
use super::source::{Files, Story, StoryRound};
use super::stage::{RECORDING, Stage, recorded};

const NOTE: &str = "Recorded in real Claude Code and Codex. The agent's and the judges' words are \
                    model-written and were served by a scripted API, so the times, tokens and \
                    costs are not those of real models.";

pub fn record(stage: &Stage, story: &Story) -> Result<Recording> {
    let sandbox = stage.set(&story.project, &Files::new())?;
    let turn = |round: &StoryRound| -> Turn {
        let calls = round.steps.iter().map(|step| step.call(sandbox.workspace()));
        calls.map(|(name, input)| tool(name, input)).chain([say(round.message.trim())]).collect()
    };
    let replies = |round: &StoryRound, last: &Option<String>| {
        let call = round.trial.iter().map(|script| trial(script, "both"));
        last.as_ref().map(|reply| call.chain([say(reply)]).collect::<Turn>())
    };
    let api = Script::new()
        .agent(story.rounds.iter().map(turn))
        .claude_judge(story.rounds.iter().filter_map(|round| replies(round, &round.sonnet)))
        .codex_judge(story.rounds.iter().filter_map(|round| replies(round, &round.codex)))
        .start();
    let sandbox = sandbox.with_hosts(&api);
    // In a story without a trial, a judge's OK would be sent back for having run nothing.
    let has_trials = story.rounds.iter().any(|round| round.trial.is_some());
    sandbox.config(&format!("trials = {has_trials}"));
    let output = sandbox
        .judgectl(["run", "--goal", story.goal.trim()])
        .args(story.gate.iter().flat_map(|gate| ["--gate", gate]))
        .args(["--max-rounds", &story.max_rounds.to_string(), "--record", RECORDING, "--"])
        .args(ALLOW_TOOLS)
        .run();

    let mut recording = recorded(&sandbox, &output)?;
    let as_told = recording.ended == story.ends && recording.cases().count() == story.rounds.len();
    ensure!(as_told, SuiteError::StoryNotFollowed { output: output.to_string() });
    recording.note = NOTE.into();
    Ok(recording)
}
