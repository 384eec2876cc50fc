//! Finds a project's own test and lint commands.

use std::path::{Path, PathBuf};

use crate::text;

enum Found {
    Test(String),
    Lint(String),
}

pub fn gates(folder: &Path) -> Vec<String> {
    commands(folder).into_iter().map(|(Found::Test(it) | Found::Lint(it))| it).collect()
}

pub fn tests(folder: &Path) -> Vec<String> {
    let test = |found| if let Found::Test(command) = found { Some(command) } else { None };
    commands(folder).into_iter().filter_map(test).collect()
}

fn commands(folder: &Path) -> Vec<Found> {
    let of_task = |task: &str, it| if task == "test" { Found::Test(it) } else { Found::Lint(it) };
    let has = |name: &str| folder.join(name).exists();
    let read = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| text::read(&folder.join(name), text::SMALL).ok())
            .unwrap_or_default()
    };

    // A task runner's recipes are how the project wants the tools below to be run.
    for (runner, files) in [
        ("just", ["justfile", "Justfile", ".justfile"]),
        ("make", ["GNUmakefile", "Makefile", "makefile"]),
    ] {
        let recipes = read(&files);
        let defines = |task: &&str| recipes.lines().any(|line| recipe(line) == Some(task));
        if defines(&"test") {
            return ["test", "lint"]
                .into_iter()
                .filter(defines)
                .map(|task| of_task(task, format!("{runner} {task}")))
                .collect();
        }
    }

    let mut gates = Vec::new();
    if has("Cargo.toml") {
        let all = if read(&["Cargo.toml"]).contains("[workspace]") { " --workspace" } else { "" };
        gates.extend([
            Found::Test(format!("cargo test{all}")),
            Found::Lint(format!("cargo clippy{all} --all-targets")),
        ]);
    }
    let package: serde_json::Value =
        serde_json::from_str(&read(&["package.json"])).unwrap_or_default();
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
    ];
    let manager = locks.iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, manager)| manager);
    for task in ["test", "lint", "typecheck"] {
        if package["scripts"][task]
            .as_str()
            .is_some_and(|script| !script.contains("no test specified"))
        {
            gates.push(if (manager, task) == ("npm", "test") {
                Found::Test("npm test".into())
            } else {
                of_task(task, format!("{manager} run {task}"))
            });
        }
    }
    let python =
        ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let python = python.map(|name| read(&[name])).concat();
    let within = if has("uv.lock") {
        "uv run "
    } else if has("poetry.lock") {
        "poetry run "
    } else if has(".venv/bin/pytest") {
        ".venv/bin/"
    } else if has("venv/bin/pytest") {
        "venv/bin/"
    } else {
        ""
    };
    if python.contains("pytest")
        || ["pytest.ini", "conftest.py", "tests/conftest.py"].into_iter().any(has)
    {
        gates.push(Found::Test(format!("{within}pytest")));
    }
    if python.contains("[tool.ruff") || has("ruff.toml") {
        let within =
            if within.ends_with('/') && !has(&format!("{within}ruff")) { "" } else { within };
        gates.push(Found::Lint(format!("{within}ruff check")));
    }
    if has("go.mod") {
        gates.extend([Found::Test("go test ./...".into()), Found::Lint("go vet ./...".into())]);
    }

    let names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_dotnet = |path: PathBuf| {
        path.extension()
            .is_some_and(|end| ["sln", "slnx", "csproj", "fsproj"].iter().any(|it| end == *it))
    };
    let is_gradle = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    let composer: serde_json::Value =
        serde_json::from_str(&read(&["composer.json"])).unwrap_or_default();
    let has_phpunit = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"].into_iter().any(has);
    let has_composer_test = !composer["scripts"]["test"].is_null();
    let has_rspec = has("Gemfile") && (has(".rspec") || has("spec/spec_helper.rb"));
    let others = [
        (has("pom.xml"), if has("mvnw") { "./mvnw test" } else { "mvn test" }),
        (
            is_gradle.into_iter().any(has),
            if has("gradlew") { "./gradlew test" } else { "gradle test" },
        ),
        (names.into_iter().any(is_dotnet), "dotnet test"),
        (has_rspec, "bundle exec rspec"),
        (!has_rspec && has("Gemfile") && has("Rakefile") && has("test"), "bundle exec rake test"),
        (has_composer_test, "composer test"),
        (!has_composer_test && has_phpunit, "vendor/bin/phpunit"),
        (has("Package.swift"), "swift test"),
    ];
    let others = others.into_iter().filter(|(is_there, _)| *is_there);
    gates.extend(others.map(|(_, command)| Found::Test(command.into())));
    gates
}

/// The name of the recipe that `line` opens, as in `test: build` or `@test filter="":`.
fn recipe(line: &str) -> Option<&str> {
    let (head, rest) = line.split_once(':')?;
    let mut words = head.trim_start_matches('@').split(' ');
    let name = words.next()?;
    let is_variable = rest.starts_with('=') || words.any(|word| matches!(word, "=" | "?=" | "+="));
    (!is_variable).then_some(name)
}
