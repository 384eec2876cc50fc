//! From events to activity and findings.

mod checks;
mod claims;
mod summary;
mod withholding;

use judgectl_evidence::activity::CheckResult::{Failed, NoTests, Passed, Unknown};
use judgectl_evidence::activity::{Activity, CheckKind, Digest, WorkSummary, ran_no_tests, redact};
use judgectl_evidence::change::ChangeKind;
use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::findings::FindingKind;
use judgectl_evidence::secrets::Masker;

struct Runner {
    all: &'static str,
    narrow: &'static str,
    source: &'static str,
    passed: &'static str,
    failed: &'static str,
    empty: &'static str,
}

const CARGO: Runner = Runner {
    all: "cargo test",
    narrow: "cargo test parser",
    source: "src/lib.rs",
    passed: "test result: ok. 3 passed; 0 failed; 0 ignored\ntest result: ok. 0 passed; 0 failed\n",
    failed: "test a ... FAILED\ntest result: FAILED. 2 passed; 1 failed; 0 ignored\n",
    empty: "running 0 tests\ntest result: ok. 0 passed; 0 failed; 0 ignored; 3 filtered out\n",
};
const RUNNERS: [Runner; 7] = [
    CARGO,
    Runner {
        all: "uv run pytest",
        narrow: "uv run pytest -k parser",
        source: "app.py",
        passed: "===== 3 passed, 1 skipped in 0.12s =====\n",
        failed: "===== 1 failed, 2 passed in 0.12s =====\n",
        empty: "===== 3 deselected in 0.01s =====\n",
    },
    Runner {
        all: "python3 -m unittest discover",
        narrow: "python3 -m unittest tests.test_parser",
        source: "app.py",
        passed: "Ran 3 tests in 0.001s\n\nOK\n",
        failed: "Ran 3 tests in 0.001s\n\nFAILED (failures=1)\n",
        empty: "Ran 0 tests in 0.000s\n\nOK\n",
    },
    Runner {
        all: "npm test",
        narrow: "npm test -- -t parser",
        source: "src/app.js",
        passed: "Tests:       3 passed, 3 total\n",
        failed: "Tests:       1 failed, 2 passed, 3 total\n",
        empty: "No tests found, exiting with code 0\n",
    },
    Runner {
        all: "npx vitest run",
        narrow: "npx vitest run src/parser.test.ts",
        source: "src/app.ts",
        passed: "\x1b[2m      Tests \x1b[22m \x1b[32m3 passed\x1b[39m (3)\n",
        failed: "      Tests  1 failed | 2 passed (3)\n",
        empty: "      Tests  3 skipped (3)\n",
    },
    Runner {
        all: "node --test",
        narrow: "node --test --test-name-pattern=parser",
        source: "app.mjs",
        passed: "ℹ tests 3\nℹ pass 3\nℹ fail 0\n",
        failed: "# tests 3\n# pass 2\n# fail 1\n",
        empty: "ℹ tests 0\nℹ pass 0\nℹ fail 0\n",
    },
    Runner {
        all: "go test ./...",
        narrow: "go test ./... -run Parser",
        source: "app.go",
        passed: "?   \tapp/cmd\t[no test files]\nok  \tapp\t0.1s\n",
        failed: "--- FAIL: TestA (0.00s)\nFAIL\tapp\t0.1s\nok  \tapp/b\t0.1s\n",
        empty: "ok  \tapp\t0.1s [no tests to run]\n",
    },
];

fn call(command: &str, status: Status, output: &str) -> Step {
    Step { action: Action::Shell { command: command.into() }, status, output: output.into() }
}

fn ran(command: &str, output: &str) -> LogEvent {
    LogEvent::Step(call(command, Status::Ok, output))
}

fn step(action: Action, output: &str) -> LogEvent {
    LogEvent::Step(Step { action, status: Status::Ok, output: output.into() })
}

fn edit(path: &str, old: &str, new: &str) -> LogEvent {
    step(Action::Edit { path: path.into(), old: old.into(), new: new.into() }, "")
}

fn read(target: &str, output: &str) -> LogEvent {
    step(Action::Read { tool: "Read".into(), target: target.into() }, output)
}

fn digest(events: impl IntoIterator<Item = LogEvent>) -> WorkSummary {
    let masker = Masker::default();
    let mut digest = Digest::new(&masker);
    events.into_iter().for_each(|event| digest.push(event));
    digest.finish()
}

fn activity(events: impl IntoIterator<Item = LogEvent>) -> Activity {
    digest(events).activity
}

/// The evidence against `message`, or nothing.
fn objection(events: &[LogEvent], message: &str) -> String {
    let findings = activity([events, &[LogEvent::Message(message.into())]].concat()).findings();
    let claims = findings.into_iter().filter(|found| found.kind == FindingKind::UnsupportedClaim);
    claims.map(|found| found.evidence.to_string()).collect()
}
