//! Finds a project's own test and lint commands.

mod build;
mod definition;
mod dependencies;
mod project;

use std::cell::LazyCell;
use std::path::Path;

use judgectl_evidence::Masked;
use judgectl_evidence::secrets::remask;
use judgectl_evidence::text::has_word;
use judgectl_sys::files;

pub use self::build::Build;
pub use self::definition::Definition;
use self::definition::{TASK_RUNNERS, does_nothing, recipe_name};
pub use self::dependencies::missing_setup;
pub use self::project::Project;

/// A function that returns the path and the text of some of the project's test files. The files are
/// read only when they are needed.
type TestFiles<'a> = &'a dyn Fn() -> &'a [(String, String)];

enum ProjectCommand {
    Test(String),
    Lint(String),
}

/// Returns the test and lint commands of the project in `folder`.
pub fn gates(folder: &Path) -> Vec<String> {
    let root = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
    let project = Project::new(root, folder);
    // A task runner's recipes are how the project wants its tools to be run.
    (project.recipes().unwrap_or_else(|| commands_of_tools(&project)))
        .into_iter()
        .map(|(ProjectCommand::Test(command) | ProjectCommand::Lint(command))| command)
        .collect()
}

/// Returns the test commands of the `project`. A package that has none of its own is tested by those
/// of the nearest package above it.
pub fn tests(project: &Project) -> Vec<Masked> {
    let manifests = ["Cargo.toml", "Makefile", "go.mod", "package.json", "pyproject.toml"];
    let is_package = |(up, above): &(usize, Project)| {
        *up == 0 || above.folder == above.root || above.has_any(&manifests)
    };
    let packages = project.with_ancestors().enumerate().filter(is_package);
    let mut levels = packages.map(|(up, above)| (up, own_tests(&above)));
    match levels.find(|(_, commands)| !commands.is_empty()) {
        Some((0, commands)) => commands,
        Some((up, commands)) => {
            let folder = vec![".."; up].join("/");
            commands.iter().map(|command| remask(&format!("cd {folder} && {command}"))).collect()
        }
        None => Vec::new(),
    }
}

fn own_tests(project: &Project) -> Vec<Masked> {
    let test = |found| match found {
        ProjectCommand::Test(command) => Some(remask(&command)),
        ProjectCommand::Lint(_) => None,
    };
    let of_tools = || Vec::from_iter(commands_of_tools(project).into_iter().filter_map(test));
    let Some(recipe) = project.recipes().into_iter().flatten().find_map(test) else {
        return of_tools();
    };
    // The sandbox has no network, so there the runner itself is better than a recipe that installs it.
    let direct = Definition::of(&recipe, project).needs_network().then(of_tools);
    direct.filter(|commands| !commands.is_empty()).unwrap_or(vec![recipe])
}

/// Adds each `found` test command to the `known` commands, unless one of them may already run the
/// same tests.
pub fn add_new_kinds(known: &mut Vec<Masked>, found: impl IntoIterator<Item = Masked>) {
    const KINDS: [&[&str]; 5] = [
        &["pytest", "unittest", "manage"],
        &["npm", "pnpm", "yarn", "bun", "node"],
        &["cargo"],
        &["mvn", "mvnw"],
        &["gradle", "gradlew"],
    ];
    let has_any = |command: &str, words: &[&str]| words.iter().any(|word| has_word(command, word));
    let is_recipe = |command: &str| TASK_RUNNERS.iter().any(|(name, _)| has_word(command, name));
    for command in found {
        let overlaps = |other: &Masked| {
            *other == command
                || is_recipe(other)
                || is_recipe(&command)
                || KINDS.iter().any(|kind| has_any(other, kind) && has_any(&command, kind))
        };
        if !known.iter().any(overlaps) {
            known.push(command);
        }
    }
}

fn commands_of_tools(project: &Project) -> Vec<ProjectCommand> {
    let files = LazyCell::new(|| project.test_files());
    let test_files = &|| files.as_slice();
    let all = [
        project.rust(),
        project.node(test_files),
        project.python(test_files),
        project.go(),
        project.other_languages(),
    ];
    all.into_iter().flatten().collect()
}

impl ProjectCommand {
    fn of_task(task: &str, command: String) -> Self {
        if task == "test" { Self::Test(command) } else { Self::Lint(command) }
    }
}

impl Project<'_> {
    /// Returns the test and lint recipes of the first task runner, `just` or `make`, that defines a
    /// `test` recipe.
    fn recipes(&self) -> Option<Vec<ProjectCommand>> {
        TASK_RUNNERS.into_iter().find_map(|(runner, files)| {
            let recipes = files.iter().find_map(|name| self.read(name))?;
            let defines = |task: &&str| recipes.lines().any(|line| recipe_name(line) == Some(task));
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

    fn node(&self, test_files: TestFiles) -> Vec<ProjectCommand> {
        let manager = self.node_package_manager();
        let package = self.json("package.json");
        let found = |task| match (manager, task) {
            ("npm", "test") => ProjectCommand::Test("npm test".into()),
            _ => ProjectCommand::of_task(task, format!("{manager} run {task}")),
        };
        let tasks =
            ["test", "lint", "typecheck"].into_iter().filter(|task| defines(&package, task));
        let mut commands: Vec<_> = tasks.map(found).collect();
        if defines(&package, "test") {
            return commands;
        }

        let has_tested_member = || {
            let mut files = self.shallow_files().into_iter();
            files.any(|path| path.ends_with("/package.json") && defines(&self.json(&path), "test"))
        };
        let test = if self.has("pnpm-workspace.yaml") && has_tested_member() {
            Some("pnpm --recursive run test")
        } else if !package["workspaces"].is_null() && has_tested_member() {
            Some("npm test --workspaces --if-present")
        } else {
            test_files().iter().any(|(_, text)| text.contains("node:test")).then_some("node --test")
        };
        commands.splice(0..0, test.map(|command| ProjectCommand::Test(command.into())));
        commands
    }

    fn python(&self, test_files: TestFiles) -> Vec<ProjectCommand> {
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
        } else {
            found.extend(
                self.unconfigured_python_tests(test_files, prefix).map(ProjectCommand::Test),
            );
        }
        if settings.contains("[tool.ruff") || self.has("ruff.toml") {
            let is_elsewhere = prefix.ends_with('/') && !self.has(&format!("{prefix}ruff"));
            let prefix = if is_elsewhere { "" } else { prefix };
            found.push(ProjectCommand::Lint(format!("{prefix}ruff check")));
        }
        found
    }

    /// Returns the command that runs the Python tests of a project whose settings name no test
    /// runner. `prefix`, such as `uv run `, goes before a program's name to run it in the project's
    /// Python virtual environment.
    fn unconfigured_python_tests(&self, test_files: TestFiles, prefix: &str) -> Option<String> {
        let is_at_top = |path: &str| {
            path.split_once('/').is_none_or(|(top, _)| matches!(top, "test" | "tests"))
        };
        let is_python =
            |(path, text): &&(String, String)| path.ends_with(".py") && text.contains("def test");
        let all: Vec<_> = test_files().iter().filter(is_python).collect();
        let python =
            [".venv/bin/python", "venv/bin/python"].into_iter().find(|path| self.has(path));
        let python = python.map_or(format!("{prefix}python3"), str::to_owned);
        if self.has("manage.py") && !all.is_empty() {
            return Some(format!("{python} manage.py test"));
        }
        let is_in_package = |path: &str| {
            path.split_once('/').is_some_and(|(top, _)| self.has(&format!("{top}/__init__.py")))
        };
        let own: Vec<_> =
            all.into_iter().filter(|(path, _)| is_at_top(path) || is_in_package(path)).collect();
        let (first, _) = own.first()?;
        let needs_pytest = |text: &str| {
            has_word(text, "pytest") || text.lines().any(|line| line.starts_with("def test"))
        };
        Some(match first.split_once('/') {
            _ if own.iter().any(|(_, text)| needs_pytest(text)) => format!("{python} -m pytest"),
            Some((top, _)) if !is_in_package(first) => {
                format!("{python} -m unittest discover -s {top}")
            }
            _ => format!("{python} -m unittest"),
        })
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
        let is_dotnet = files::entries(self.folder).any(|file| {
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

/// Returns whether the `package` has a script for `task` that does more than print.
fn defines(package: &serde_json::Value, task: &str) -> bool {
    package["scripts"][task].as_str().is_some_and(|script| !does_nothing(script))
}
