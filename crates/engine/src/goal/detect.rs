//! Finds a project's own test and lint commands.

use std::path::Path;

use judgectl_sys::files;
use judgectl_sys::text;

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
    let project = Project(folder);
    // A task runner's recipes are how the project wants its tools to be run.
    project.recipes().unwrap_or_else(|| {
        let all =
            [project.rust(), project.node(), project.python(), project.go(), project.others()];
        all.into_iter().flatten().collect()
    })
}

impl Found {
    fn of_task(task: &str, command: String) -> Self {
        if task == "test" { Self::Test(command) } else { Self::Lint(command) }
    }
}

struct Project<'a>(&'a Path);

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    fn read(&self, name: &str) -> Option<String> {
        text::read(&self.0.join(name), text::SMALL).ok()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        self.read(name).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Those of the first task runner that has one for the tests.
    fn recipes(&self) -> Option<Vec<Found>> {
        let runners = [
            ("just", ["justfile", "Justfile", ".justfile"]),
            ("make", ["GNUmakefile", "Makefile", "makefile"]),
        ];
        runners.into_iter().find_map(|(runner, files)| {
            let recipes = files.iter().find_map(|name| self.read(name))?;
            let defines = |task: &&str| recipes.lines().any(|line| recipe(line) == Some(task));
            let found = |task| Found::of_task(task, format!("{runner} {task}"));
            defines(&"test")
                .then(|| ["test", "lint"].into_iter().filter(defines).map(found).collect())
        })
    }

    fn rust(&self) -> Vec<Found> {
        if !self.has("Cargo.toml") {
            return Vec::new();
        }
        let is_workspace = self.read("Cargo.toml").is_some_and(|it| it.contains("[workspace]"));
        let all = if is_workspace { " --workspace" } else { "" };
        vec![
            Found::Test(format!("cargo test{all}")),
            Found::Lint(format!("cargo clippy{all} --all-targets")),
        ]
    }

    fn node(&self) -> Vec<Found> {
        let locks = [
            ("pnpm-lock.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
        ];
        let manager = locks.iter().find(|(lock, _)| self.has(lock)).map_or("npm", |(_, it)| it);
        let package = self.json("package.json");
        let is_defined = |task: &&str| {
            package["scripts"][task].as_str().is_some_and(|it| !it.contains("no test specified"))
        };
        let found = |task| match (manager, task) {
            ("npm", "test") => Found::Test("npm test".into()),
            _ => Found::of_task(task, format!("{manager} run {task}")),
        };
        ["test", "lint", "typecheck"].into_iter().filter(is_defined).map(found).collect()
    }

    fn python(&self) -> Vec<Found> {
        let files =
            ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
        let settings: String = files.iter().filter_map(|name| self.read(name)).collect();
        let environments = [
            ("uv.lock", "uv run "),
            ("poetry.lock", "poetry run "),
            (".venv/bin/pytest", ".venv/bin/"),
            ("venv/bin/pytest", "venv/bin/"),
        ];
        let prefix = environments.iter().find(|(mark, _)| self.has(mark)).map_or("", |(_, it)| it);

        let mut found = Vec::new();
        if settings.contains("pytest")
            || self.has_any(&["pytest.ini", "conftest.py", "tests/conftest.py"])
        {
            found.push(Found::Test(format!("{prefix}pytest")));
        }
        if settings.contains("[tool.ruff") || self.has("ruff.toml") {
            let is_elsewhere = prefix.ends_with('/') && !self.has(&format!("{prefix}ruff"));
            let prefix = if is_elsewhere { "" } else { prefix };
            found.push(Found::Lint(format!("{prefix}ruff check")));
        }
        found
    }

    fn go(&self) -> Vec<Found> {
        if !self.has("go.mod") {
            return Vec::new();
        }
        vec![Found::Test("go test ./...".into()), Found::Lint("go vet ./...".into())]
    }

    /// The languages for which only a test command is known.
    fn others(&self) -> Vec<Found> {
        let is_dotnet = files::entries(self.0).any(|file| {
            let ends = ["sln", "slnx", "csproj", "fsproj"];
            file.extension().is_some_and(|end| ends.iter().any(|it| end == *it))
        });
        let is_gradle = self.has_any(&[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ]);
        let has_rspec = self.has("Gemfile") && self.has_any(&[".rspec", "spec/spec_helper.rb"]);
        let has_rake = self.has("Gemfile") && self.has("Rakefile") && self.has("test");
        let has_composer_test = !self.json("composer.json")["scripts"]["test"].is_null();
        let has_phpunit = self.has_any(&["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"]);
        let all = [
            (self.has("pom.xml"), if self.has("mvnw") { "./mvnw test" } else { "mvn test" }),
            (is_gradle, if self.has("gradlew") { "./gradlew test" } else { "gradle test" }),
            (is_dotnet, "dotnet test"),
            (has_rspec, "bundle exec rspec"),
            (!has_rspec && has_rake, "bundle exec rake test"),
            (has_composer_test, "composer test"),
            (!has_composer_test && has_phpunit, "vendor/bin/phpunit"),
            (self.has("Package.swift"), "swift test"),
        ];
        let present = all.into_iter().filter(|(is_there, _)| *is_there);
        present.map(|(_, command)| Found::Test(command.into())).collect()
    }
}

/// The name of the recipe that `line` opens, as in `test: build` or `@test filter="":`.
fn recipe(line: &str) -> Option<&str> {
    let (head, rest) = line.split_once(':')?;
    let mut words = head.trim_start_matches('@').split(' ');
    let name = words.next()?;
    let is_variable = rest.starts_with('=') || words.any(|word| matches!(word, "=" | "?=" | "+="));
    (!is_variable).then_some(name)
}
