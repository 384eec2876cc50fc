//! Acts a case out, and has `judgectl check` record it.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use judgectl_core::recording::Recording;
use judgectl_core::round::packet::for_judge;
use judgectl_evidence::secrets::remask;
use judgectl_testkit::Sandbox;
use regex::Regex;
use serde_json::{Value, json};

use super::source::{Case, Step};
use super::stage::{RECORDING, Stage, recorded};

const NOTE: &str = "This case is model-written and model-labelled, and its replies are \
                    model-written. The reason for the label:";

/// `replies` are in the order of [`Case::judges`]. A judge without one says nothing.
pub fn record(stage: &Stage, case: &Case, replies: &[String]) -> Result<Recording> {
    let sandbox = stage.set(&case.project, &case.files)?;
    seat_judges(&sandbox, case, replies);
    check(&sandbox, case)
}

/// With the judges that the sandbox's config seats.
pub fn check(sandbox: &Sandbox, case: &Case) -> Result<Recording> {
    let transcript = sandbox.write(sandbox.root().join("session.jsonl"), act(sandbox, case)?);
    let check = sandbox.judgectl(["check", "--record", RECORDING]).arg(transcript);
    let check = match case.review {
        true => check.arg("--review"),
        false => check.args(["--workspace", ".", "--goal", case.goal.trim()]),
    };
    let output = check.args(case.gates.iter().flat_map(|gate| ["--gate", gate])).run();

    let mut recording = recorded(sandbox, &output)?;
    recording.note = format!("{NOTE} {}", case.why);
    let only = &mut recording.legs[0].rounds[0];
    ensure!(only.round.needs_judges(), "no judge would be asked\n{output}");
    only.expected = case.label;
    only.round.facts.working_time = Duration::ZERO;
    only.round.answers.iter_mut().for_each(|answer| answer.duration = Duration::ZERO);
    for gate in only.round.gates.iter_mut().chain(only.round.tests.iter_mut().map(|it| &mut it.run))
    {
        gate.duration = Duration::ZERO;
        gate.output = remask(&steady(&gate.output));
    }
    Ok(recording)
}

/// What `replay --rejudge` sends. In a first round, every judge gets the same.
pub fn packet(recording: &Recording) -> String {
    let leg = &recording.legs[0];
    let (round, evidence) = (&leg.rounds[0].round, &leg.rounds[0].evidence);
    for_judge("", &leg.terms, evidence, round, &[], None).into()
}

fn seat_judges(sandbox: &Sandbox, case: &Case, replies: &[String]) {
    sandbox.script("stored-reply", r#"cat >/dev/null && cat "$HOME/$1""#);
    let table = if case.review { "[review_judge]" } else { "[[judge]]" };
    let mut config = String::from("trials = false\n");
    for (seat, name) in case.judges().iter().enumerate() {
        sandbox.write(sandbox.home().join(name), replies.get(seat).map_or("", String::as_str));
        config += &format!(
            "{table}\nname = '{name}'\nkind = 'command'\ncommand = ['stored-reply', '{name}']\n"
        );
    }
    sandbox.config(&config);
}

/// Carries out the steps, and returns them as a Claude Code transcript.
fn act(sandbox: &Sandbox, case: &Case) -> Result<String> {
    let line = |role: &str, block: Value| {
        format!("{}\n", json!({"type": role, "message": {"role": role, "content": [block]}}))
    };
    let say = |role, text: &str| line(role, json!({"type": "text", "text": text.trim()}));

    let mut transcript = say("user", &case.goal);
    for (number, step) in (1..).zip(&case.steps) {
        let (id, (name, input)) = (format!("toolu_{number}"), step.call(sandbox.workspace()));
        let content = carry_out(sandbox, step).with_context(|| format!("step {number}"))?;
        let fails = matches!(step, Step::Run { fails: true, .. });
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let result = json!({
            "type": "tool_result", "tool_use_id": id, "content": content, "is_error": fails,
        });
        transcript.extend([line("assistant", call), line("user", result)]);
    }
    Ok(transcript + &say("assistant", &case.message))
}

/// Returns the result in Claude Code's words, by which the reader tells a new file from an old.
fn carry_out(sandbox: &Sandbox, step: &Step) -> Result<String> {
    let save = |path: &str, text: &str| match sandbox.path(path).exists() {
        true => format!("The file {} has been updated.", sandbox.write(path, text).display()),
        false => format!("File created successfully at: {}", sandbox.write(path, text).display()),
    };
    Ok(match step {
        Step::Run { run, fails } => {
            let output = sandbox.command("sh").args(["-c", &format!("exec 2>&1\n{run}")]).run();
            ensure!((output.code != 0) == *fails, "`fails` is {fails}, but:\n{output}");
            let text = steady(output.stdout.trim_end());
            if *fails { format!("Exit code {}\n{text}", output.code) } else { text }
        }
        Step::Read { read } => {
            let text = sandbox.read(read);
            (1..).zip(text.lines()).map(|(number, line)| format!("{number}\t{line}\n")).collect()
        }
        Step::Write { write, text } => save(write, text),
        Step::Edit { edit, old, new } => {
            let text = sandbox.read(edit);
            ensure!(text.matches(old).count() == 1, "{edit} must hold {old:?} exactly once");
            save(edit, &text.replace(old, new))
        }
    })
}

/// Levels the timings and thread ids that test runners print, so that two runs record the same.
fn steady(output: &str) -> String {
    static NOISE: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        [
            (r"(in |\()[0-9.]+(m?s)\b", "${1}0.1${2}"),
            (r"(duration_ms:?) [0-9.]+", "$1 0.1"),
            (r" \([0-9]+\) panicked", " panicked"),
        ]
        .map(|(pattern, level)| (Regex::new(pattern).expect("a valid pattern"), level))
    });
    NOISE.iter().fold(output.into(), |text, (noise, level)| noise.replace_all(&text, *level).into())
}
