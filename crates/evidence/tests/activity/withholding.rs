//! Secrets in tool calls.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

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
