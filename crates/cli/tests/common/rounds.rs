//! Short ways to a round, and to what it left.

use std::fs;
use std::path::PathBuf;

use judgectl_testkit::{Api, Command, Output, Sandbox, wait_until};
use serde_json::Value;

use super::{JUDGECTL, SAYS_OK, headless, judged_by, scripted_seat, status};

pub const GOAL: [&str; 2] = ["--goal", "write it"];

/// One round on the files alone.
pub fn check(sandbox: &Sandbox) -> Command {
    sandbox.judgectl(["check", "--base", "HEAD", "--format", "json"]).args(GOAL)
}

/// A config entry for a real judge.
pub fn seat(kind: &str, timeout: &str) -> String {
    format!("[[judge]]\nname = '{kind}'\nkind = '{kind}'\ntimeout = '{timeout}'\n")
}

/// Returns the config entry of a judge behind the Chat Completions endpoint of `api`. Its model is
/// named like itself, and `more` holds further keys.
pub fn chat_seat(name: &str, api: &Api, more: &str) -> String {
    let url = api.url();
    format!(
        "[[judge]]\nname = '{name}'\nkind = 'openai'\nmodel = '{name}'\nbase_url = '{url}/v1'\n{more}\n"
    )
}

/// Makes bubblewrap fail as it does in a container, so that the copy is used.
pub fn break_bubblewrap(sandbox: &Sandbox) {
    sandbox.script("bwrap", "echo 'bwrap: No permissions to create a new namespace' >&2; exit 1");
}

/// Makes the self-test fail on a copy, as it does without Landlock.
pub fn break_copy(sandbox: &Sandbox) {
    let refusal =
        r#"case "$*" in *" confine "*) echo 'Landlock is not available' >&2; exit 1; esac"#;
    sandbox.script("bash", &format!("{refusal}\nexec /bin/bash \"$@\""));
}

pub fn break_sandboxes(sandbox: &Sandbox) {
    break_bubblewrap(sandbox);
    break_copy(sandbox);
}

/// A repository with no host.
pub fn bare() -> Sandbox {
    Sandbox::new(JUDGECTL).with_git()
}

/// Asserts the exit code, that the ledger tells the same, and that no process is left.
#[track_caller]
pub fn settled(sandbox: &Sandbox, output: Output, code: i32) -> Value {
    let report = output.assert_code(code).json();
    sandbox.assert_no_process_left();
    assert_eq!(status(sandbox)["cause"], report["cause"]);
    report
}

#[track_caller]
pub fn assert_holds(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{part:?} is not in {text}");
}

pub fn state_folder(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join(".local/state/judgectl")
}

/// The folders of all runs, oldest first.
pub fn runs(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path())
    };
    let mut runs: Vec<_> = entries(state_folder(sandbox).join("runs")).flat_map(entries).collect();
    runs.sort();
    runs
}

/// A prompt to the session that `report` names.
pub fn resumed(sandbox: &Sandbox, report: &Value, prompt: &str) -> Command {
    headless(sandbox, prompt).args(["--resume", report["session"].as_str().unwrap()])
}

/// Types `prompt` into the sandbox's latest session.
pub fn then(sandbox: &Sandbox, prompt: &str) -> Output {
    headless(sandbox, prompt).arg("--continue").run()
}

/// Once `../full` exists, no file that judgectl writes can grow.
pub fn fillable(sandbox: &Sandbox) {
    let limit = "if [ -e ../full ]; then trap '' XFSZ; ulimit -f 0; fi";
    sandbox.script("judgectl", &format!("{limit}; exec '{JUDGECTL}' \"$@\""));
}

/// A judge that asks for these trials, and says OK once it has been shown any.
pub fn asking(commands: &[&str], sandbox: Sandbox) -> Sandbox {
    let lines: String = commands.iter().map(|command| format!("RUN: {command}\n")).collect();
    sandbox.write(sandbox.home().join("ask"), format!("C1: UNPROVEN\n{lines}VERDICT: UNPROVEN"));
    let script = r#"cat > ~/packet; grep -q '^# Trials' ~/packet && echo VERDICT: OK || cat ~/ask"#;
    judged_by(script, sandbox)
}

/// A judge that gives these replies in turn, and then repeats the last. [`packets`] has what it was sent.
pub fn replying(replies: &[&str], sandbox: Sandbox) -> Sandbox {
    for (number, reply) in (1..).zip(replies) {
        sandbox.write(sandbox.home().join(format!("reply-{number}")), reply);
    }
    let script = format!(
        r#"cd; echo >> asked; number=$(grep -c '' asked); cat > "packet-$number"
        [ -z "$JUDGECTL_PICTURES" ] || cp -r "$JUDGECTL_PICTURES" "pictures-$number"
        cat "reply-$number" 2>/dev/null || cat reply-{}"#,
        replies.len()
    );
    judged_by(&script, sandbox)
}

/// Returns every packet that the judge of [`replying`] has been sent.
pub fn packets(sandbox: &Sandbox) -> Vec<String> {
    let read = |number| fs::read_to_string(sandbox.home().join(format!("packet-{number}"))).ok();
    (1..).map_while(read).collect()
}

/// Returns a reply that asks for `script` to be run, under a label such as `RUN BOTH`.
pub fn asks(label: &str, script: &str) -> String {
    format!("C1: UNPROVEN\n{label}:\n```sh\n{script}\n```\nVERDICT: UNPROVEN")
}

/// The processes of the whole machine with this in their arguments, since a trial has no marker.
pub fn running(mark: &str) -> usize {
    let lines =
        fs::read_dir("/proc").unwrap().flatten().map(|it| fs::read(it.path().join("cmdline")));
    lines.flatten().filter(|line| line.starts_with(format!("sleep\0{mark}\0").as_bytes())).count()
}

/// A number of seconds that no other test sleeps.
pub fn own_mark(number: u32) -> String {
    format!("600.{}{number}", std::process::id())
}

/// A goal that is a document, whose criteria a judge has to list.
pub const PLAN: &str = "# Plan\nExport must keep the order of rows.\n\n## Steps\n- See the islice error\n  - Rejected: a generator\n\n## Out of scope\n- Dropping Python 3.9\n";

/// Has `notify` leave its last report, and a script as the judge.
pub fn notifying(sandbox: Sandbox) -> Sandbox {
    let notify = "notify = ['sh', '-c', 'cat > next; mv next told']\n";
    sandbox.config(&(notify.to_owned() + &scripted_seat("script", SAYS_OK, "3m")));
    sandbox
}

/// Waits for the report that the `notify` command of [`notifying`] was sent.
pub fn told(sandbox: &Sandbox) -> Value {
    let file = sandbox.home().join("told");
    wait_until("the notify command", || file.exists());
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

/// Asserts that a judge gave no verdict, for this cause and after this many tries.
#[track_caller]
pub fn assert_failed(judge: &Value, (cause, tries): (&str, u64)) {
    assert_eq!((&judge["verdict"], &judge["tries"]), (&"error".into(), &tries.into()), "{judge}");
    assert_holds(&judge["reason"], cause);
}
