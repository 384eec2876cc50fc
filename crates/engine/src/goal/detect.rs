//! Finds a project's own test and lint commands.

use std::path::Path;

use judgectl_sys::files;
use judgectl_sys::text;

enum ProjectCommand {
    Test(String),
    Lint(String),
}

/// Returns the test and lint commands of the project in `folder`.
pub fn gates(folder: &Path) -> Vec<String> {
    commands(folder)
        .into_iter()
        .map(|(ProjectCommand::Test(command) | ProjectCommand::Lint(command))| command)
        .collect()
}

/// Returns the test commands of the project in `folder`.
pub fn tests(folder: &Path) -> Vec<String> {
    let test = |found| if let ProjectCommand::Test(command) = found { Some(command) } else { None };
    commands(folder).into_iter().filter_map(test).collect()
}

fn commands(folder: &Path) -> Vec<ProjectCommand> {
    let project = Project(folder);
    // A task runner's recipes are how the project wants its tools to be run.
    project.recipes().unwrap_or_else(|| {
        let all = [
            project.rust(),
            project.node(),
            project.python(),
            project.go(),
            project.other_languages(),
        ];
        all.into_iter().flatten().collect()
    })
}

impl ProjectCommand {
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

    /// Returns the test and lint recipes of the first task runner, `just` or `make`, that defines a
    /// `test` recipe.
    fn recipes(&self) -> Option<Vec<ProjectCommand>> {
        let runners = [
            ("just", ["justfile", "Justfile", ".justfile"]),
            ("make", ["GNUmakefile", "Makefile", "makefile"]),
        ];
        runners.into_iter().find_map(|(runner, files)| {
            let recipes = files.iter().find_map(|name| self.read(name))?;
            let defines = |task: &&str| recipes.lines().any(|line| recipe(line) == Some(task));
            let found = |task| ProjectCommand::of_task(task, format!("{runner} {task}"));
            defines(&"test")
                .then(|| ["test", "lint"].into_iter().filter(defines).map(found).collect())
        })
    }

    fn rust(&self) -> Vec<ProjectCommand> {
        if !self.has("Cargo.toml") {
            return Vec::new();
        }
        let is_workspace =
            self.read("Cargo.toml").is_some_and(|manifest| manifest.contains("[workspace]"));
        let all = if is_workspace { " --workspace" } else { "" };
        vec![
            ProjectCommand::Test(format!("cargo test{all}")),
            ProjectCommand::Lint(format!("cargo clippy{all} --all-targets")),
        ]
    }

    fn node(&self) -> Vec<ProjectCommand> {
        let locks = [
            ("pnpm-lock.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
        ];
        let manager = locks.iter().find(|(lock, _)| self.has(lock)).map_or("npm", |(_, name)| name);
        let package = self.json("package.json");
        let is_defined = |task: &&str| {
            package["scripts"][task]
                .as_str()
                .is_some_and(|script| !script.contains("no test specified"))
        };
        let found = |task| match (manager, task) {
            ("npm", "test") => ProjectCommand::Test("npm test".into()),
            _ => ProjectCommand::of_task(task, format!("{manager} run {task}")),
        };
        ["test", "lint", "typecheck"].into_iter().filter(is_defined).map(found).collect()
    }

    fn python(&self) -> Vec<ProjectCommand> {
        let files =
            ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
        let settings: String = files.iter().filter_map(|name| self.read(name)).collect();
        let environments = [
            ("uv.lock", "uv run "),
            ("poetry.lock", "poetry run "),
            (".venv/bin/pytest", ".venv/bin/"),
            ("venv/bin/pytest", "venv/bin/"),
        ];
        let prefix =
            environments.iter().find(|(mark, _)| self.has(mark)).map_or("", |(_, prefix)| prefix);

        let mut found = Vec::new();
        if settings.contains("pytest")
            || self.has_any(&["pytest.ini", "conftest.py", "tests/conftest.py"])
        {
            found.push(ProjectCommand::Test(format!("{prefix}pytest")));
        }
        if settings.contains("[tool.ruff") || self.has("ruff.toml") {
            let is_elsewhere = prefix.ends_with('/') && !self.has(&format!("{prefix}ruff"));
            let prefix = if is_elsewhere { "" } else { prefix };
            found.push(ProjectCommand::Lint(format!("{prefix}ruff check")));
        }
        found
    }

    fn go(&self) -> Vec<ProjectCommand> {
        if !self.has("go.mod") {
            return Vec::new();
        }
        vec![
            ProjectCommand::Test("go test ./...".into()),
            ProjectCommand::Lint("go vet ./...".into()),
        ]
    }

    /// Returns the test commands of the languages for which no lint command is known.
    fn other_languages(&self) -> Vec<ProjectCommand> {
        let is_dotnet = files::entries(self.0).any(|file| {
            let extensions = ["sln", "slnx", "csproj", "fsproj"];
            file.extension()
                .is_some_and(|extension| extensions.iter().any(|known| extension == *known))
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
        present.map(|(_, command)| ProjectCommand::Test(command.into())).collect()
    }
}

/// Returns the name of the recipe that a Makefile or justfile `line` defines, as in `test: build`
/// or `@test filter="":`.
fn recipe(line: &str) -> Option<&str> {
    let (head, rest) = line.split_once(':')?;
    let mut words = head.trim_start_matches('@').split(' ');
    let name = words.next()?;
    let is_variable = rest.starts_with('=') || words.any(|word| matches!(word, "=" | "?=" | "+="));
    (!is_variable).then_some(name)
}
