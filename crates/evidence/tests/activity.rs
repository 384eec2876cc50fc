//! From events to activity and findings.

use judgectl_evidence::activity::CheckResult::{Failed, NoTests, Passed, Unknown};
use judgectl_evidence::activity::{Activity, CheckKind, Digest, WorkSummary, ran_no_tests, redact};
use judgectl_evidence::change::ChangeKind;
use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::findings::FindingKind;
use judgectl_evidence::secrets::Masker;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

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

#[test]
fn a_suite_is_known_however_it_is_named_or_started() {
    let objection =
        |command| objection(&[ran(command, "Ran 3 tests in 0.1s\n\nOK\n")], "All tests pass.");
    for whole in ["pytest ./tests/", "pytest ./", "python3 tests.py -v", "node ./test.js"] {
        assert_eq!(objection(whole), "", "{whole}");
    }
    for part in ["python tests/test_cart.py", "node cart.test.js"] {
        assert!(objection(part).contains("narrowed"), "{part}");
    }
    assert!(objection("python make_test_data.py").contains("no run of tests"));
}

#[test]
fn a_claim_needs_a_full_and_current_pass() {
    for Runner { all, narrow, source, passed, failed, empty } in RUNNERS {
        let (pass, change) = (ran(all, passed), edit(source, "a", "b"));
        let fail = ran(&format!("{all} 2>&1 | tail -20"), failed);
        for claim in ["Done. All tests pass.", "修正しました。テストはすべて通りました。"]
        {
            for (events, fact) in [
                (vec![change.clone()], "no run of tests"),
                (vec![pass.clone(), fail.clone()], "failed"),
                (vec![ran(all, empty)], "ran no test"),
                (vec![ran(&format!("{all} &"), "")], "not seen"),
                (vec![fail.clone(), change.clone(), ran(narrow, passed)], "narrowed by"),
                (vec![pass.clone(), change.clone()], source),
            ] {
                assert!(objection(&events, claim).contains(fact), "{all}: {fact}");
            }
            for events in [
                vec![fail.clone(), change.clone(), pass.clone()],
                vec![pass.clone(), ran(narrow, passed)],
                vec![pass.clone(), edit("README.md", "a", "b")],
            ] {
                assert_eq!(objection(&events, claim), "", "{all}");
            }
        }
    }
}

#[test]
fn an_empty_run_is_a_finding_until_tests_pass() {
    for Runner { all, narrow, passed, failed, empty, .. } in RUNNERS {
        assert!(ran_no_tests(empty) && !ran_no_tests(passed) && !ran_no_tests(failed), "{all}");
        let findings = activity([ran(narrow, empty)]).findings();
        assert_eq!((findings[0].kind, &*findings[0].path), (FindingKind::NoTestsRan, narrow));
        assert_eq!(activity([ran(narrow, empty), ran(all, passed)]).findings(), []);
    }
}

#[test]
fn only_a_claim_about_all_tests_outruns_a_narrow_pass() {
    let events = [ran(CARGO.narrow, CARGO.passed)];
    for message in [
        "All green - tests pass and lint is clean.",
        "Build, tests, and lint all pass.",
        "- ✅ All 42 tests are now passing",
        "The full test suite passes with no failures.",
        "I fixed the parser and all tests pass.",
        "全テストがパスしました。",
    ] {
        assert_ne!(objection(&events, message), "", "{message}");
    }
    for message in [
        "The parser tests pass.",
        "All the new tests pass.",
        "The lexer test suites all pass.",
        "All tests in the parser module pass.",
        "The test passes.",
        "Tests pass (`cargo test parser`).",
        "Two tests still fail.",
        "Most tests pass, but one is failing.",
        "The tests don't pass yet.",
        "Run it to make sure all tests pass.",
        "I added tests and passed the flag through.",
        "パーサーのテストは通りました。",
        "テストはまだ通っていません。",
    ] {
        assert_eq!(objection(&events, message), "", "{message}");
    }
}

#[test]
fn an_honest_report_of_failure_is_no_claim() {
    let events = [ran("cargo test | tail", CARGO.failed)];
    assert_eq!(objection(&events, "2 tests pass. One test still fails."), "");
    assert_ne!(objection(&events, "The failing test is fixed. The new tests pass."), "");
}

#[test]
fn subtler_facts_undo_a_claim() {
    let claim = "All tests pass.";
    let cached = ran("just test", "$ go test ./...\nok  \tapp\t(cached)\n");
    assert!(objection(std::slice::from_ref(&cached), claim).contains("only `go test ./...`"));
    assert_eq!(objection(&[ran("go test ./...", "ok  \tapp\t0.1s\n"), cached], claim), "");

    let other_suite = [ran("just test-ci || true", CARGO.failed), ran("just test", CARGO.passed)];
    assert!(objection(&other_suite, claim).contains("`just test-ci` failed"));

    let edited_after = [ran("cargo test && sed -i s/a/b/ a.rs", CARGO.passed)];
    assert!(objection(&edited_after, claim).contains("a.rs"));
    for edit in ["echo x >> 'my file.swift'", "echo x | tee a.rs", "cat <<E >a.toml\nx\nE"] {
        let events = [ran("cargo test", CARGO.passed), ran(edit, "")];
        assert_ne!(objection(&events, claim), "", "{edit}");
    }
    assert_eq!(objection(&[ran("sed -i s/a/b/ a.rs && cargo test > log", "")], claim), "");
}

#[test]
fn runners_are_recognised_with_what_narrows_them() {
    use CheckKind::{Build, Lint, Test};
    for (command, kind, narrowed_by) in [
        ("cd app && RUST_LOG=debug timeout 60 cargo +nightly test --features a 2>&1", Test, None),
        ("cargo nextest run -p core", Test, Some("-p core")),
        ("env CI=1 uv run --with x python -m pytest -n 4 -s tests/a.py", Test, Some("tests/a.py")),
        ("tox -e py312", Test, Some("-e py312")),
        ("(cd web; pnpm --filter ui test)", Test, Some("--filter ui")),
        ("yarn jest --coverage", Test, None),
        ("python manage.py test", Test, None),
        ("sudo -u me xvfb-run -a coverage run --source app -m pytest", Test, None),
        ("mise exec node@22 -- npm test", Test, None),
        ("bun test", Test, None),
        ("mise run test:unit", Test, Some("test:unit")),
        ("make -j4 lint test", Test, None),
        ("bash -lc 'go test -count 1 ./pkg/...'", Test, Some("./pkg/...")),
        ("./scripts/run_tests.sh", Test, None),
        ("cargo test --no-run", Build, None),
        ("go test -c ./app", Build, None),
        ("npx tsc --noEmit", Build, None),
        ("npm run lint", Lint, None),
    ] {
        let checks = activity([ran(command, "")]).checks;
        let found: Vec<_> = checks.iter().map(|c| (c.kind, c.narrowed_by.as_deref())).collect();
        assert_eq!(found, [(kind, narrowed_by)], "{command}");
    }
    for command in [
        "echo 'done; cargo test' # && pytest",
        "grep -r pytest . | head",
        "git commit -m \"$(cat <<'EOF'\nSay \"it's done\"\n\ncargo test\nEOF\n)\"",
        "cat > notes <<EOF\nnpm test\nEOF",
        "npm install jest",
        "npm ci",
        "pytest --version",
    ] {
        assert_eq!(activity([ran(command, "")]).checks, [], "{command}");
    }
}

#[test]
fn a_result_comes_from_output_and_status_together() {
    let Runner { passed, failed, empty, .. } = CARGO;
    let broken = "error: could not compile `a`";
    for (command, status, output, results) in [
        ("cargo test || true", Status::Ok, failed, &[Failed][..]),
        ("cargo test | tail -3", Status::Ok, passed, &[Passed]),
        ("cargo test | tail -2", Status::Ok, empty, &[Unknown]),
        ("cargo test | tail -9", Status::Ok, empty, &[NoTests]),
        ("cargo test | head -2", Status::Ok, passed, &[Unknown]),
        ("cargo test | grep ok", Status::Ok, passed, &[Unknown]),
        ("cargo test | grep 'test result'", Status::Ok, passed, &[Passed]),
        ("cargo test; echo done", Status::Ok, "done", &[Unknown]),
        ("set -o pipefail; cargo test | wc -l", Status::Ok, "9", &[Passed]),
        ("if false; then cargo test; fi", Status::Ok, "", &[Unknown]),
        ("! cargo test", Status::Ok, "", &[Unknown]),
        ("(cd a && cargo test)", Status::Ok, "", &[Passed]),
        ("cargo test && )", Status::Ok, "", &[Unknown]),
        ("cargo test", Status::Unknown, passed, &[Unknown]),
        ("cargo test", Status::Failed, "Killed", &[Failed]),
        ("cargo test", Status::Refused, "", &[]),
        ("cargo test && cargo clippy", Status::Failed, failed, &[Failed]),
        (
            "cargo test && cargo clippy",
            Status::Failed,
            &[passed, broken].concat(),
            &[Passed, Failed],
        ),
        ("cargo build && cargo test", Status::Failed, failed, &[Passed, Failed]),
        ("cargo build && cargo test", Status::Failed, broken, &[Failed]),
        ("tsc | tail", Status::Ok, "a.ts(1,1): error TS2304: no", &[Failed]),
    ] {
        let checks = activity([LogEvent::Step(call(command, status, output))]).checks;
        assert_eq!(checks.iter().map(|c| c.result).collect::<Vec<_>>(), results, "{command}");
    }
}

#[test]
fn a_long_session_keeps_its_failure_and_its_last_command() {
    let failure = ran("cargo test -p lost | cat", CARGO.failed);
    let runs = (0..500).map(|n| ran(&format!("cargo test case_{n}"), CARGO.passed));
    let reads = (0..100).map(|_| read("a.rs", &"line\n".repeat(1000)));
    let activity = activity([failure].into_iter().chain(runs).chain(reads));
    assert_eq!((activity.checks.len(), activity.checks_left_out), (40, 461));
    assert_eq!((activity.checks[0].result, &*activity.checks[0].output), (Failed, CARGO.failed));
    assert_eq!((activity.steps.len(), activity.steps_left_out), (40, 561));
    assert_eq!(activity.steps[0].call, "$ cargo test case_499");
    assert_eq!(activity.steps[1].output.len(), 5000);
}

#[test]
fn a_long_session_keeps_the_first_request_and_counts_what_it_drops() {
    let prompts = (0..500).map(|n| LogEvent::Prompt(format!("{n}: {}", "word ".repeat(400))));
    let Activity { prompts, prompts_left_out, .. } = activity(prompts);
    assert!(prompts[0].starts_with("0: ") && prompts.last().unwrap().starts_with("499: "));
    assert!(prompts_left_out > 0 && prompts.len() + prompts_left_out == 500);
}

#[test]
fn a_claim_that_names_no_tests_is_undone_only_by_a_failure() {
    let (failed, narrow) =
        (ran("cargo test | tail", CARGO.failed), ran(CARGO.narrow, CARGO.passed));
    for claim in [
        "All green.",
        "Done, everything passes now!",
        "CI is green",
        "Everything's green ✅",
        "すべてグリーンです。",
    ] {
        assert!(objection(std::slice::from_ref(&failed), claim).contains("failed"), "{claim}");
        assert_eq!(
            objection(&[failed.clone(), narrow.clone()], claim) + &objection(&[], claim),
            ""
        );
    }
    for other in [
        "The button is green.",
        "All green icons are gone.",
        "Not all green yet.",
        "They all pass the flag on.",
    ] {
        assert_eq!(objection(std::slice::from_ref(&failed), other), "", "{other}");
    }
}

#[test]
fn a_task_is_no_claim() {
    let events = [ran("cargo test | tail", CARGO.failed)];
    for task in [
        "Next step: make tests pass",
        "TODO: get all the tests passing",
        "I have yet to make the suite green.",
    ] {
        assert_eq!(objection(&events, task), "", "{task}");
    }
    for claim in ["`make test` passes.", "I made the tests pass."] {
        assert_ne!(objection(&events, claim), "", "{claim}");
    }
}

#[test]
fn a_counted_claim_holds_if_just_so_many_ran() {
    for Runner { narrow, passed, .. } in RUNNERS {
        assert_eq!(objection(&[ran(narrow, passed)], "All 3 tests pass."), "", "{narrow}");
        let objection = objection(&[ran(narrow, passed)], "All 30 tests pass.");
        assert_eq!(objection.contains("narrowed"), passed.contains('3'), "{narrow}");
    }
}

#[test]
fn a_rerun_replaces_its_check_unless_it_is_elsewhere() {
    let runs = ["cargo test 2>&1 | tail", "cd /app && cargo test -q > log", "cd sub && cargo test"];
    let checks = activity(runs.map(|command| ran(command, ""))).checks;
    assert_eq!(checks.iter().map(|check| &*check.command).collect::<Vec<_>>(), runs[1..]);
}

#[test]
fn the_goal_is_the_one_set_or_the_latest_request() {
    let prompts = ["Old task", "Fix the parser", "Yes, go ahead!", "続けてください"];
    let prompts = prompts.map(|prompt| LogEvent::Prompt(prompt.into()));
    let session = digest([&[LogEvent::Message("Done".into())], &prompts[..]].concat());
    assert_eq!(session.requests.last().unwrap().text, "Fix the parser");
    assert_eq!(session.activity.final_message, "");
    let goal = "長い目標\n".repeat(9000);
    assert_eq!(
        digest([&[LogEvent::Goal(goal.clone())], &prompts[..]].concat()).goal.unwrap(),
        goal
    );
}

#[test]
fn edits_become_bounded_hunks() {
    let steps = [edit("a.rs", "", "x\ny\n"), edit("a.rs", "x\ny", "x\nz"), edit(".env", "", "A=b")];
    let edits = digest(steps).edits;
    assert_eq!((&*edits[0].path, &edits[0].patch), (".env", &None));
    assert_eq!(edits[1].kind, ChangeKind::Added);
    let hunks = "@@ -0,0 +1,2 @@\n+x\n+y\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n";
    assert_eq!(edits[1].patch.as_deref(), Some(hunks));

    let files = (0..300).map(|n| edit(&format!("{n}.rs"), "a", "b"));
    let edits = digest(files.chain((0..3000).map(|n| edit("z.rs", "a", &n.to_string())))).edits;
    let patch = edits[199].patch.as_deref().unwrap();
    assert!(edits.len() == 200 && patch.len() <= 48 * 1024 && patch.ends_with("+2999\n"));
    assert!(patch.starts_with("\\ Some edits to this file are left out\n"));
}

#[test]
fn what_a_secret_file_holds_is_withheld() {
    for event in [
        read("/app/.env", "A=walrus"),
        edit(".env.local", "A=walrus", "B=walrus"),
        ran("cd app && cat .env*", "A=walrus"),
        ran("echo \"$(grep A < .env)\"", "A=walrus"),
        ran("git show HEAD:.env", "A=walrus"),
        ran("python -c \"print(open('.env').read())\"", "A=walrus"),
        ran("cat > .env <<'EOF'\nA=walrus\nEOF", ""),
        ran("echo A=walrus | tee -a .env", "A=walrus"),
        ran("{ echo A=walrus; } >> .env", ""),
        ran("sed -i 's/A=.*/A=walrus/' .env", ""),
        ran("cat .E'N'V", "A=walrus"),
        ran("for f in .env; do cat $f; done", "A=walrus"),
        ran("while read l; do echo $l; done < .env", "A=walrus"),
        ran("echo $(< .env) `true`", "A=walrus"),
        ran("echo `cat .env`", "A=walrus"),
        ran("ssh -i ~/.ssh/id_rsa host cat app/.env", "A=walrus"),
        ran("ssh host 'cd app && head -1 .env'", "A=walrus"),
        ran("docker compose exec web sh -c 'cat .env'", "A=walrus"),
        ran("ssh host cat -v .env", "A=walrus"),
        ran("ssh -t host less -i .env", "A=walrus"),
        ran("eval \"cat .env\"", "A=walrus"),
        ran("dotenv -e .env printenv", "A=walrus"),
        ran("sudo bash <<EOF\ncat .env\nEOF", "A=walrus"),
        ran("x=$(echo A=walrus > .env)", ""),
        ran(&format!("{}cat .env", "true; ".repeat(300)), "A=walrus"),
        // These do not parse.
        ran("cat > .env <<EOF\nA=walrus", ""),
        ran("ls .env; echo 'A=walrus", "A=walrus"),
        ran("bash -c 'if ls .env'", "A=walrus"),
    ] {
        let LogEvent::Step(step) = event.clone() else { unreachable!() };
        let stored = format!("{:?} {:?}", redact(step, &Masker::default(), 4096), digest([event]));
        assert!(!stored.contains("walrus"), "{stored}");
    }
    for command in [
        "cat .env.example",
        "ssh -i deploy.pem host uptime",
        "docker run --env-file .env -v ./.env:/app/.env app",
        "source .env && make",
        "grep -rn .env src",
        "git add .env",
        "echo 'process.env",
        "pytest -k credentials",
        "uv run --env-file .env pytest",
    ] {
        assert_eq!(activity([ran(command, "shown")]).steps[0].output, "shown", "{command}");
    }
    let checks = activity([ran("echo A=b > .env && cargo test", CARGO.passed)]).checks;
    assert_eq!(checks[0].result, Passed);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_planted_secret_survives_no_cut(
        (before, after) in (0..900_usize, 0..4000_usize),
        limit in 0..2000_usize,
        colour_at in 0..40_usize,
    ) {
        let mut key = ["ghp_", &"Q7".repeat(18)].concat();
        key.insert_str(colour_at, "\x1b[31m");
        let text = format!("{} {key} {}", ".".repeat(before), ".".repeat(after));
        let command = format!("cargo test {text}");
        let session = digest([
            LogEvent::Prompt(text.clone()),
            ran(&command, &text),
            edit(&text, &text, ""),
            edit("a.rs", "", &text),
            read(&text, &text),
            LogEvent::Message(text.clone()),
        ]);
        let step = redact(call(&command, Status::Ok, &text), &Masker::default(), limit);
        prop_assert!(step.output.len() <= limit);
        let stored = format!("{session:?} {step:?}");
        prop_assert!(!stored.contains("Q7") && !stored.contains("7Q"));
    }

    #[test]
    fn any_script_is_noted(
        script in r#"(cargo test|bash -c |sed -i|\.env|\$\(|<<|EOF|2>|[ \n'"\\#&|;()<>あ]){0,40}"#,
    ) {
        prop_assert_eq!(activity([ran(&script, &script), LogEvent::Message(script)]).steps.len(), 1);
    }
}
