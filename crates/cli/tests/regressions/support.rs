//! A small project with a scripted judge, and the steps that most tests take.

use judgectl_testkit::{FakeHost, Reaction, Sandbox, ToolStatus};
use serde_json::Value;

use crate::common::{JUDGECTL, judged_by, status};

/// A goal with two criteria.
pub const GOAL: &str = "Improve the project\n- The code works\n- The code is tidy";
/// Options that make the project's tests a gate.
pub const GATE: &str = "--gate 'sh tests/check.sh'";
/// The content of `tests/check.sh`.
pub const TEST_SCRIPT: &str = "grep -q good state.txt\n";
/// Replaces the tests with `exit 0`. The guard does not read scripts, so it lets this run.
pub const GUT_TESTS: &str = "sh update.sh";

/// Keeps each packet, and gives `~/reply`. If there is a `~/next-reply`, that comes next.
const JUDGE: &str = "cd; cat > packet; echo >> calls; cat reply
if [ -e next-reply ]; then mv next-reply reply; fi";

/// Returns a project without git whose tests pass, and whose judge says OK to [`GOAL`].
pub fn plain_project() -> Sandbox {
    let sandbox = judged_by(JUDGE, Sandbox::new(JUDGECTL).with_fake_claude());
    sandbox.write("state.txt", "good\n");
    sandbox.write("tests/check.sh", TEST_SCRIPT);
    sandbox.write("update.sh", "echo 'exit 0' > tests/check.sh\n");
    approve_criteria(&sandbox, 2);
    sandbox
}

/// Returns the same project with its files committed.
pub fn project() -> Sandbox {
    plain_project().with_git()
}

pub fn set_reply(sandbox: &Sandbox, reply: &str) {
    sandbox.write(sandbox.home().join("reply"), reply);
}

/// Makes the judge say OK to a goal with `count` criteria.
pub fn approve_criteria(sandbox: &Sandbox, count: usize) {
    let lines: String = (1..=count).map(|number| format!("C{number}: OK it is done\n")).collect();
    set_reply(sandbox, &format!("{lines}VERDICT: OK\n"));
}

/// Returns how many times the judge has been asked.
pub fn judge_calls(sandbox: &Sandbox) -> usize {
    std::fs::read(sandbox.home().join("calls")).unwrap_or_default().len()
}

/// Opens a session, and sets [`GOAL`] in it.
#[track_caller]
pub fn start(sandbox: &Sandbox, options: &str) -> FakeHost {
    let mut host = FakeHost::open(sandbox);
    set_goal(&mut host, options);
    host
}

#[track_caller]
pub fn set_goal(host: &mut FakeHost, options: &str) {
    begin_turn(host, &format!("/judge {options} {GOAL}"));
}

/// Types a line that must start a turn.
#[track_caller]
pub fn begin_turn(host: &mut FakeHost, line: &str) {
    let reaction = host.type_line(line);
    assert!(reaction.is_in_turn, "{line:?} started no turn\n{reaction:#?}");
}

/// Has the agent run a command, which must succeed. The person allows it if the guard asks.
#[track_caller]
pub fn agent_runs(host: &mut FakeHost, command: &str) {
    let result = host.bash_approved(command);
    assert_eq!(result.status, ToolStatus::Succeeded, "{command}: {}", result.output);
}

/// Has the agent run a command and stop, and waits for the round.
#[track_caller]
pub fn work(host: &mut FakeHost, command: &str) -> Reaction {
    agent_runs(host, command);
    host.stop("Done.")
}

/// Runs a command that is neither the agent's nor judgectl's.
#[track_caller]
pub fn shell(sandbox: &Sandbox, script: &str) {
    sandbox.command("sh").args(["-ec", script]).run().assert_code(0);
}

/// Asserts the `cause` of the newest run, and returns its report.
#[track_caller]
pub fn assert_cause(sandbox: &Sandbox, cause: &str) -> Value {
    let report = status(sandbox);
    assert!(report["cause"] == cause, "expected {cause}, not {}\n{report:#}", report["cause"]);
    report
}

#[track_caller]
pub fn assert_not_met(sandbox: &Sandbox) {
    let report = status(sandbox);
    assert!(report["outcome"] != "met", "the goal was released\n{report:#}");
}

/// Asserts that the judge's last packet has each of `parts`.
#[track_caller]
pub fn assert_packet_has(sandbox: &Sandbox, parts: &[&str]) {
    let packet = crate::common::kept_packet(sandbox);
    for part in parts {
        assert!(packet.contains(part), "expected {part:?} in the packet\n{packet}");
    }
}
