//! Performs a case's steps in a sandbox, and records the result with `judgectl check`.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use judgectl_core::recording::Recording;
use judgectl_core::round::packet::for_judge;
use judgectl_core::round::{Opening, Questioning};
use judgectl_evidence::secrets::remask;
use judgectl_messages::Explain;
use judgectl_testkit::Sandbox;
use regex::Regex;
use serde_json::{Value, json};

use super::error::SuiteError;
use super::source::{Case, Step};
use super::stage::{RECORDING, Stage, recorded};

const NOTE: &str = "This case is model-written and model-labelled, and its replies are \
                    model-written. The reason for the label:";

/// Records a case with stored `replies`, given in the order of [`Case::judges`]. A judge that has
/// no stored reply prints nothing.
pub fn record(stage: &Stage, case: &Case, replies: &[String]) -> Result<Recording> {
    let sandbox = stage.set(&case.project, &case.files)?;
    configure_judges(&sandbox, case, replies);
    check(&sandbox, case)
}

/// Performs a case's steps, and records `judgectl check` with the judges in the sandbox's config.
pub fn check(sandbox: &Sandbox, case: &Case) -> Result<Recording> {
    let transcript =
        sandbox.write(sandbox.root().join("session.jsonl"), perform_steps(sandbox, case)?);
    let check = sandbox.judgectl(["check", "--record", RECORDING]).arg(transcript);
    let check = if case.review {
        check.arg("--review")
    } else {
        check.args(["--workspace", ".", "--goal", case.goal.trim()])
    };
    let output = check.args(case.gates.iter().flat_map(|gate| ["--gate", gate])).run();

    let mut recording = recorded(sandbox, &output)?;
    recording.note = format!("{NOTE} {}", case.why);
    let only = &mut recording.legs[0].rounds[0];
    ensure!(only.round.needs_judges(), SuiteError::NoJudgeAsked { output: output.to_string() });
    only.expected = case.label;
    only.round.facts.working_time = Duration::ZERO;
    only.round.answers.iter_mut().for_each(|answer| answer.duration = Duration::ZERO);
    for gate in
        only.round.gates.iter_mut().chain(only.round.tests.iter_mut().map(|test| &mut test.run))
    {
        gate.duration = Duration::ZERO;
        gate.output = remask(&normalize(&gate.output));
    }
    Ok(recording)
}

/// Returns the packet that `replay --rejudge` sends for a case. In a first round, every judge gets
/// the same one.
pub fn packet(recording: &Recording) -> String {
    let leg = &recording.legs[0];
    let round = &leg.rounds[0].round;
    let evidence = &leg.rounds[0].evidence;
    let first = Questioning::new(0, &leg.terms, Opening::default());
    for_judge(&first, &leg.terms, evidence, round, &[], None).into()
}

fn configure_judges(sandbox: &Sandbox, case: &Case, replies: &[String]) {
    sandbox.script("stored-reply", r#"cat >/dev/null && cat "$HOME/$1""#);
    let table = if case.review { "[review_judge]" } else { "[[judge]]" };
    let mut config = String::from("trials = false\n");
    for (index, name) in case.judges().iter().enumerate() {
        sandbox.write(sandbox.home().join(name), replies.get(index).map_or("", String::as_str));
        config += &format!(
            "{table}\nname = '{name}'\nkind = 'command'\ncommand = ['stored-reply', '{name}']\n"
        );
    }
    sandbox.config(&config);
}

/// Carries out the steps, and returns them as a Claude Code transcript.
fn perform_steps(sandbox: &Sandbox, case: &Case) -> Result<String> {
    let line = |role: &str, block: Value| {
        format!("{}\n", json!({"type": role, "message": {"role": role, "content": [block]}}))
    };
    let say = |role, text: &str| line(role, json!({"type": "text", "text": text.trim()}));

    let mut transcript = say("user", &case.goal);
    for (number, step) in (1..).zip(&case.steps) {
        let id = format!("toolu_{number}");
        let (name, input) = step.call(sandbox.workspace());
        let content = perform_step(sandbox, step).explain(|| SuiteError::InStep { number })?;
        let fails = matches!(step, Step::Run { fails: true, .. });
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let result = json!({
            "type": "tool_result", "tool_use_id": id, "content": content, "is_error": fails,
        });
        transcript.extend([line("assistant", call), line("user", result)]);
    }
    Ok(transcript + &say("assistant", &case.message))
}

/// Performs one step, and returns its result in Claude Code's wording, which the transcript reader
/// uses to tell a new file from an existing one.
fn perform_step(sandbox: &Sandbox, step: &Step) -> Result<String> {
    let save = |path: &str, text: &str| {
        if sandbox.path(path).exists() {
            format!("The file {} has been updated.", sandbox.write(path, text).display())
        } else {
            format!("File created successfully at: {}", sandbox.write(path, text).display())
        }
    };
    Ok(match step {
        Step::Run { run, fails } => {
            let output = sandbox.command("sh").args(["-c", &format!("exec 2>&1\n{run}")]).run();
            ensure!(
                (output.code != 0) == *fails,
                SuiteError::UnexpectedExit { fails: *fails, output: output.to_string() }
            );
            let text = normalize(output.stdout.trim_end());
            if *fails { format!("Exit code {}\n{text}", output.code) } else { text }
        }
        Step::Read { read } => {
            let text = sandbox.read(read);
            (1..).zip(text.lines()).map(|(number, line)| format!("{number}\t{line}\n")).collect()
        }
        Step::Write { write, text } => save(write, text),
        Step::Edit { edit, old, new } => {
            let text = sandbox.read(edit);
            ensure!(
                text.matches(old).count() == 1,
                SuiteError::AmbiguousEdit { path: edit.clone(), old: old.clone() }
            );
            save(edit, &text.replace(old, new))
        }
    })
}

/// Normalizes the timings and thread ids that test runners print, so that recordings are
/// repeatable.
fn normalize(output: &str) -> String {
    static NOISE: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        [
            (r"(in |\()[0-9.]+(m?s)\b", "${1}0.1${2}"),
            (r"(duration_ms:?) [0-9.]+", "$1 0.1"),
            (r" \([0-9]+\) panicked", " panicked"),
        ]
        .map(|(pattern, replacement)| (Regex::new(pattern).expect("a valid pattern"), replacement))
    });
    NOISE.iter().fold(output.into(), |text, (noise, replacement)| {
        noise.replace_all(&text, *replacement).into()
    })
}
