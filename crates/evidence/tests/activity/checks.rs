//! Which commands are checks, and how they ended.

use super::*;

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
        ("cat > notes <<'EOF'\nnpm run lint\nEOF\nbun test", Test, None),
        ("bash <<EOF\nbun test\nEOF", Test, None),
        ("echo $((1 << 2))\nbun test", Test, None),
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
fn a_rerun_replaces_its_check_unless_it_is_elsewhere() {
    let runs = ["cargo test 2>&1 | tail", "cd /app && cargo test -q > log", "cd sub && cargo test"];
    let checks = activity(runs.map(|command| ran(command, ""))).checks;
    assert_eq!(checks.iter().map(|check| &*check.command).collect::<Vec<_>>(), runs[1..]);
}
