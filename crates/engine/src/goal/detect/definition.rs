//! Reads what a test command is defined to do, where that is a package's script or a recipe.

use judgectl_evidence::test_report::Runner;
use judgectl_evidence::text::{among, has_word};
use judgectl_shell::outline::Outline;

use super::project::Project;

/// The supported task runners, `just` and `make`, each with the names that its recipe file may
/// have.
pub(super) const TASK_RUNNERS: [(&str, [&str; 3]); 2] = [
    ("just", ["justfile", "Justfile", ".justfile"]),
    ("make", ["GNUmakefile", "Makefile", "makefile"]),
];

/// How many levels of prerequisites are followed in a Makefile or justfile recipe. The limit also
/// stops a cycle of prerequisites.
const MAX_RECIPE_DEPTH: usize = 3;

/// What a test command really runs, such as the `package.json` script behind `npm test`.
pub struct Definition {
    /// The script that the test command runs, or `None` if the project does not define it.
    script: Option<String>,
    /// The test command, followed by the text that may define what its script calls: the whole
    /// Makefile or justfile, or all the scripts in `package.json`.
    context: String,
}

impl Definition {
    pub fn of(command: &str, project: &Project) -> Self {
        if let Some((folder, command)) =
            command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "))
        {
            let above = project.with_ancestors().nth(folder.split('/').count());
            return Self::of(command, &above.unwrap_or(*project));
        }
        let task_runner = TASK_RUNNERS.iter().find(|(name, _)| command == format!("{name} test"));
        let (script, context) = match (task_runner, command.split_once(' ')) {
            (Some((_, files)), _) => {
                let recipes = files.iter().find_map(|name| project.read(name)).unwrap_or_default();
                (recipe(&recipes, "test", MAX_RECIPE_DEPTH), recipes)
            }
            (None, Some(("npm" | "pnpm" | "yarn" | "bun", "test" | "run test"))) => {
                let scripts = &project.json("package.json")["scripts"];
                (scripts["test"].as_str().map(str::to_owned), scripts.to_string())
            }
            (None, _) => (Some(command.to_owned()), String::new()),
        };
        Self { script, context: format!("{command}\n{context}") }
    }

    /// Returns whether the test command is not defined, or is defined to do no more than print.
    pub fn is_placeholder(&self) -> bool {
        self.script.as_deref().is_none_or(does_nothing)
    }

    /// Returns whether the test command starts a test runner of this `family` that can be told to
    /// run only selected test files.
    pub fn can_select(&self, family: Runner) -> bool {
        let names: &[&str] = match family {
            Runner::Python => &["pytest", "unittest"],
            Runner::Node => &["jest", "vitest"],
            Runner::Go => &["go"],
            Runner::Cargo | Runner::Other => &[],
        };
        names.iter().any(|name| has_word(&self.context, name))
            || family == Runner::Node && self.context.contains(" --test")
    }

    /// Returns whether the test command downloads something, or starts a container.
    pub(super) fn needs_network(&self) -> bool {
        let outline = Outline::parse(self.script());
        let words = outline.commands.iter().flat_map(|command| {
            let (program, args) = command.program();
            [program].into_iter().chain(args.iter().take(3).map(String::as_str))
        });
        words.into_iter().any(|word| among("curl docker download get install nox tox wget", word))
    }

    pub(super) fn script(&self) -> &str {
        self.script.as_deref().unwrap_or_default()
    }
}

pub(super) fn does_nothing(script: &str) -> bool {
    let outline = Outline::parse(script);
    let is_idle = |program| matches!(program, "" | ":" | "echo" | "exit" | "printf" | "true");
    !outline.is_partial && outline.commands.iter().all(|command| is_idle(command.program().0))
}

/// Returns the name of the recipe that a Makefile or justfile `line` defines, as in `test: build`
/// or `@test filter="":`.
pub(super) fn recipe_name(line: &str) -> Option<&str> {
    let (head, rest) = line.split_once(':')?;
    let mut words = head.trim_start_matches('@').split(' ');
    let name = words.next()?;
    let is_variable = rest.starts_with('=') || words.any(|word| matches!(word, "=" | "?=" | "+="));
    (!is_variable).then_some(name)
}

/// Returns the Makefile or justfile recipe `name` as a shell script. It begins with the recipes of
/// its prerequisites, which are followed to this `depth`. A prerequisite without a recipe stands as
/// a command.
fn recipe(recipes: &str, name: &str, depth: usize) -> Option<String> {
    let mut script: Option<Vec<String>> = None;
    let mut is_inside = false;
    for line in recipes.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let is_body = line.starts_with([' ', '\t']);
        is_inside = if is_body { is_inside } else { recipe_name(line) == Some(name) };
        if !is_inside {
            continue;
        }
        let script = script.get_or_insert_default();
        match line.split_once(':').filter(|_| !is_body) {
            Some((_, rest)) => {
                let prerequisites = rest.split('#').take(1).flat_map(str::split_whitespace);
                script.extend(prerequisites.map(|other| {
                    let own = depth.checked_sub(1).and_then(|depth| recipe(recipes, other, depth));
                    own.unwrap_or_else(|| other.into())
                }));
            }
            None => script.push(line.trim_start().trim_start_matches(['@', '-', '+']).into()),
        }
    }
    script.map(|lines| lines.join("\n"))
}
