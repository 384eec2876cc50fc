//! `init`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::Court;

#[test]
fn it_finds_the_projects_own_commands() {
    let scripts = r#"{"scripts": {"test": "vitest", "lint": "biome ci"}}"#;
    let stub = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    for (files, gates) in [
        (&[("Cargo.toml", "[package]")][..], "cargo test, cargo clippy --all-targets"),
        (
            &[("Cargo.toml", "[workspace]")],
            "cargo test --workspace, cargo clippy --workspace --all-targets",
        ),
        (&[("package.json", scripts)], "npm test, npm run lint"),
        (&[("package.json", scripts), ("pnpm-lock.yaml", "")], "pnpm run test, pnpm run lint"),
        (&[("package.json", stub)], ""),
        (&[("pytest.ini", "")], "pytest"),
        (&[("pyproject.toml", "[tool.pytest.ini_options]"), ("uv.lock", "")], "uv run pytest"),
        (&[("go.mod", "")], "go test ./..., go vet ./..."),
        (&[("pytest.ini", ""), (".venv/bin/pytest", "")], ".venv/bin/pytest"),
        (&[("pom.xml", "")], "mvn test"),
        (&[("pom.xml", ""), ("mvnw", "")], "./mvnw test"),
        (&[("build.gradle.kts", ""), ("gradlew", "")], "./gradlew test"),
        (&[("App.sln", "")], "dotnet test"),
        (&[("Gemfile", ""), (".rspec", "")], "bundle exec rspec"),
        (&[("Gemfile", ""), ("Rakefile", ""), ("test/a_test.rb", "")], "bundle exec rake test"),
        (&[("composer.json", r#"{"scripts": {"test": ["pest"]}}"#)], "composer test"),
        (&[("phpunit.xml.dist", "")], "vendor/bin/phpunit"),
        (&[("Package.swift", "")], "swift test"),
        (&[("Makefile", "test: build ## V=1 says more\n\tgo test"), ("go.mod", "")], "make test"),
        (&[("Makefile", ".PHONY: test\ntest := a\ntest = a:b\ntest-data:")], ""),
        (&[("justfile", "test *args='':\n  pytest\n@lint:\n  ruff")], "just test, just lint"),
    ] {
        let court = Court::new();
        for (path, content) in files {
            court.write(path, content);
        }
        court.judgectl(["init"]).run().assert_code(0);
        let config: toml::Table = court.read("judgectl.toml").parse().unwrap();
        let found: Vec<String> =
            config.get("gates").map_or(Vec::new(), |gates| gates.clone().try_into().unwrap());
        assert_eq!(found.join(", "), gates, "{files:?}");
    }
}

#[test]
fn every_setting_that_it_suggests_is_valid_and_none_is_overwritten() {
    let court = Court::new();
    court.judgectl(["init"]).run().assert_code(0).assert_says("No test command was found");
    let setting = regex::Regex::new(r"(?m)^# (\w+ = )").unwrap();
    let config = setting.replace_all(&court.read("judgectl.toml"), "$1").into_owned();
    court.write("judgectl.toml", &config);
    court.write("tests/a.py", "");
    court.check(&["--gate", "true"]).run().assert_code(0).assert_says("tests/**");

    court.judgectl(["init"]).run().assert_code(2).assert_says("is here already");
    assert_eq!(court.read("judgectl.toml"), config);
}

#[test]
fn new_files_follow_the_umask_and_replaced_ones_and_the_state_stay_private() {
    let court = Court::new();
    fs::set_permissions(court.write("private.json", ""), Permissions::from_mode(0o600)).unwrap();
    let script = r#"umask 022; judgectl init; judgectl check "$0" --record private.json"#;
    court.command("sh").args(["-c", script]).arg(court.log()).run().assert_code(0);
    let paths = [court.path("judgectl.toml"), court.path("private.json"), court.state()];
    let modes = paths.map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o644, 0o600, 0o700]);
}
