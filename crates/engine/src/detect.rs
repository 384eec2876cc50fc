//! Finds a project's own test and lint commands.

use std::path::Path;

use crate::text;

pub fn gates(folder: &Path) -> Vec<String> {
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
                .map(|task| format!("{runner} {task}"))
                .collect();
        }
    }

    let mut gates: Vec<String> = Vec::new();
    if has("Cargo.toml") {
        let all = if read(&["Cargo.toml"]).contains("[workspace]") { " --workspace" } else { "" };
        gates.extend([format!("cargo test{all}"), format!("cargo clippy{all} --all-targets")]);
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
                "npm test".into()
            } else {
                format!("{manager} run {task}")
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
    } else {
        ""
    };
    if python.contains("pytest")
        || ["pytest.ini", "conftest.py", "tests/conftest.py"].into_iter().any(has)
    {
        gates.push(format!("{within}pytest"));
    }
    if python.contains("[tool.ruff") || has("ruff.toml") {
        gates.push(format!("{within}ruff check"));
    }
    if has("go.mod") {
        gates.extend(["go test ./...".into(), "go vet ./...".into()]);
    }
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
