//! Recognises test, build and lint commands, and the arguments that limit them to part of a suite.

use judgectl_shell::outline::SimpleCommand;
use judgectl_shell::word::{rough_lines, rough_words};

use super::CheckKind::{self, Build, Lint, Test};
use crate::text::{among, contains_any, file_name};

/// A command that was recognised as running tests, a build or a linter.
pub struct CheckRunner {
    pub kind: CheckKind,
    /// The name of the suite: the program and its task without options, such as `npm test:ci`.
    pub suite: String,
    pub narrowed_by: Option<String>,
}

/// The command-line options of one family of test runners, as space-separated lists. An option that
/// is not listed is assumed to take no value.
struct RunnerOptions {
    /// Options whose value selects a subset of the tests, such as `-k NAME`.
    filters: &'static str,
    /// Options that select a subset of the tests and take no value, such as `--lib`.
    subsets: &'static str,
    /// Options that take a value but do not select tests, such as `--jobs 4`.
    settings: &'static str,
}

const CARGO: RunnerOptions = RunnerOptions {
    filters: "-p --package --test --bin --example --exclude --skip -E --filterset --partition",
    subsets: "--lib --doc --bins --ignored",
    settings: "-F --features -j --jobs --target --target-dir --manifest-path --profile -P --color \
               --test-threads --message-format --format --config -Z --retries --status-level",
};
const PYTHON: RunnerOptions = RunnerOptions {
    filters: "-k -m -e --deselect --ignore --ignore-glob",
    subsets: "--lf --last-failed --sw --stepwise",
    settings: "-n -p -c -o -W -r -s -t --tb --maxfail --cov --cov-report --rootdir --timeout \
               --durations --junitxml --color --dist --log-level",
};
const GO: RunnerOptions = RunnerOptions {
    filters: "-run -skip",
    subsets: "-short",
    settings: "-count -timeout -tags -p -parallel -coverprofile -covermode -coverpkg -cpu -bench \
               -ldflags -C --format",
};
/// The options of JavaScript test runners and of task runners. A task runner may pass its arguments
/// on to any other test runner.
const OTHER: RunnerOptions = RunnerOptions {
    filters: "-t -g -k -run --grep --testNamePattern --testPathPattern --testPathPatterns --filter \
              --test-name-pattern --test-skip-pattern --testPathIgnorePatterns --exclude --project \
              --shard --workspace --tests",
    subsets: "--onlyChanged --onlyFailures --changed --test-only --lf -short",
    settings: "-c -C -f -j -r --config --reporter --test-reporter --maxWorkers --timeout --import \
               --require --loader --prefix --dir --cwd --env --environment --pool",
};

/// Options that make a test runner, compiler or linter print information or set itself up instead
/// of running anything.
#[rustfmt::skip]
const DRY_RUN_OPTIONS: &[&str] = &[
    "--help", "-h", "--version", "--list", "-list", "--listTests", "--collect-only", "--co",
    "--dry-run", "--init",
];

#[rustfmt::skip]
const TASK_RUNNERS: &[&str] = &[
    "npm", "pnpm", "yarn", "bun", "make", "just", "mise", "task", "turbo", "nx", "rake", "poe",
    "gradle", "gradlew", "mvn", "mvnw", "bazel", "composer", "deno",
];

/// Returns whether `script` might contain a test, build or lint command. This quick test avoids
/// parsing most scripts, which is slow.
pub fn hints_at_check(script: &str) -> bool {
    #[rustfmt::skip]
    const TOOLS: &[&str] = &[
        "cargo", "go", "gotestsum", "pytest", "py.test", "unittest", "tox", "nox", "manage.py",
        "vitest", "jest", "mocha", "ava", "rspec", "phpunit", "ctest", "playwright", "dotnet",
        "swift", "mix", "hatch", "--test", "tsc", "vue-tsc", "vite", "next", "eslint", "oxlint",
        "mypy", "pyright", "flake8", "pylint", "staticcheck", "ruff", "biome", "golangci-lint",
        "prettier", "black",
    ];
    let has_interpreter = contains_any(script, &["python", "node", "tsx"]);
    rough_lines(script).into_iter().flat_map(rough_words).map(file_name).any(|name| {
        TOOLS.contains(&name)
            || TASK_RUNNERS.contains(&name)
            || name.ends_with(".sh")
            || has_interpreter && is_test_script(name)
    })
}

/// Identifies `command` as a test, build or lint command, or returns `None` if it is none of them.
pub fn recognise(command: &SimpleCommand) -> Option<CheckRunner> {
    let (program, args) = command.program();
    let args: Vec<_> =
        args.iter().map(String::as_str).filter(|arg| !arg.starts_with('+')).collect();
    if args.iter().any(|arg| DRY_RUN_OPTIONS.contains(arg)) {
        return None;
    }
    let (kind, task, options, rest) =
        match_tool(program, &args).or_else(|| match_task(program, &args))?;
    let only_compiles = args.contains(&"--no-run") || program == "go" && args.contains(&"-c");
    let kind = if only_compiles { Build } else { kind };
    // Options before the task's name, such as pnpm's `--filter`, can also narrow the run.
    let before = args[..args.len() - rest.len()]
        .windows(2)
        .filter(|pair| pair[0] == "--filter" || pair[0] == "-w");
    let mut parts: Vec<_> = before.map(|pair| pair.join(" ")).collect();
    parts.extend(is_partial(task).then(|| task.to_owned()));
    parts.extend(narrowing_arguments(options, rest));
    Some(CheckRunner {
        kind,
        suite: format!("{program} {task}"),
        narrowed_by: (kind == Test && !parts.is_empty()).then(|| parts.join(" ")),
    })
}

/// A recognised check command: its kind, its task name, the table of its program's command-line
/// options, and its remaining arguments.
type RunnerMatch<'a> = (CheckKind, &'a str, &'static RunnerOptions, &'a [&'a str]);

/// Recognises a direct call of a known test runner, compiler or linter. A tool that is added here
/// must also be added to [`hints_at_check`].
fn match_tool<'a>(program: &str, args: &'a [&'a str]) -> Option<RunnerMatch<'a>> {
    let (kind, options, rest) = match (program, args) {
        ("cargo", ["-q" | "--quiet" | "--locked" | "--offline", rest @ ..]) => {
            return match_tool(program, rest);
        }
        ("cargo", ["nextest", "run" | "r", rest @ ..] | ["test" | "t", rest @ ..]) => {
            (Test, &CARGO, rest)
        }
        ("cargo", ["build" | "b" | "check" | "c" | "doc", rest @ ..]) => (Build, &CARGO, rest),
        ("cargo", ["clippy", rest @ ..]) => (Lint, &CARGO, rest),
        ("go", ["test", rest @ ..]) | ("gotestsum", rest) => (Test, &GO, rest),
        ("go", ["build", rest @ ..]) => (Build, &GO, rest),
        ("pytest" | "py.test" | "unittest" | "tox" | "nox", rest)
        | ("manage.py", ["test", rest @ ..]) => (Test, &PYTHON, rest),
        ("vitest", ["run", rest @ ..])
        | ("jest" | "vitest" | "mocha" | "ava" | "rspec" | "phpunit" | "ctest", rest)
        | ("playwright" | "deno" | "dotnet" | "swift" | "mix" | "hatch", ["test", rest @ ..]) => {
            (Test, &OTHER, rest)
        }
        ("node" | "tsx", rest) if rest.contains(&"--test") => (Test, &OTHER, rest),
        ("python" | "python3" | "node" | "tsx", rest @ [file, ..]) if is_test_script(file) => {
            (Test, &OTHER, rest)
        }
        ("tsc" | "vue-tsc", rest) | ("vite" | "next" | "dotnet", ["build", rest @ ..]) => {
            (Build, &OTHER, rest)
        }
        ("eslint" | "oxlint" | "mypy" | "pyright" | "flake8" | "pylint" | "staticcheck", rest)
        | ("go", ["vet", rest @ ..])
        | ("ruff" | "biome", ["check" | "lint" | "ci", rest @ ..])
        | ("golangci-lint", ["run", rest @ ..]) => (Lint, &OTHER, rest),
        ("cargo", rest @ ["fmt", ..]) | ("prettier" | "black" | "ruff", rest)
            if rest.contains(&"--check") =>
        {
            (Lint, &OTHER, rest)
        }
        _ => return None,
    };
    Some((kind, "", options, rest))
}

/// Returns whether `path` is named like a test script: `test_cart.py`, `cart.test.js` or
/// `tests.py`, but not `make_test_data.py`.
fn is_test_script(path: &str) -> bool {
    let Some((stem, _)) = file_name(path).rsplit_once('.') else { return false };
    stem.starts_with("test_")
        || stem.rsplit(['.', '_', '-']).next().is_some_and(|end| among("test tests spec", end))
}

/// Recognises a task runner's task or a shell script as a check by its name alone, as in
/// `npm run lint` or `./test.sh`.
fn match_task<'a>(program: &'a str, args: &'a [&'a str]) -> Option<RunnerMatch<'a>> {
    const SETTINGS: &[&str] =
        &["-C", "-f", "-w", "--prefix", "--dir", "--cwd", "--filter", "workspace"];
    let script = |name: &'a str| {
        Some(
            name.rsplit('/')
                .next()?
                .strip_suffix(".sh")?
                .trim_start_matches("run")
                .trim_start_matches(['-', '_']),
        )
    };
    if let Some(name) = script(program) {
        return Some((kind_of_task(name)?, name, &OTHER, args));
    }
    if let ("sh" | "bash", [file, rest @ ..]) = (program, args) {
        return script(file).and_then(|name| Some((kind_of_task(name)?, name, &OTHER, rest)));
    }
    if !TASK_RUNNERS.contains(&program) {
        return None;
    }
    let mut args = args;
    loop {
        args = match args {
            [] => return (program == "make").then_some((Build, "", &OTHER, args)),
            [option, _, rest @ ..] if SETTINGS.contains(option) => rest,
            ["run" | "run-script" | "task" | "clean", rest @ ..] if !rest.is_empty() => rest,
            [word, rest @ ..]
                if word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                    || word.contains('=') =>
            {
                rest
            }
            // In `make lint test`, the tests matter most.
            [first, rest @ ..]
                if program == "make" && !first.starts_with("test") && rest.contains(&"test") =>
            {
                rest
            }
            ["ci", ..] if program == "npm" => return None,
            [name, rest @ ..] => {
                let named = || {
                    Some((
                        kind_of_task(name)?,
                        *name,
                        &OTHER,
                        if program == "make" { &[] } else { rest },
                    ))
                };
                return match_tool(name, rest).or_else(named);
            }
        };
    }
}

fn task_words(task: &str) -> impl Iterator<Item = &str> {
    task.split([':', '-', '_'])
}

fn kind_of_task(task: &str) -> Option<CheckKind> {
    let kind = task_words(task).find_map(|word| match word {
        "test" | "tests" | "t" | "e2e" | "spec" | "ci" | "verify" => Some(Test),
        "build" | "compile" | "typecheck" | "type" | "types" | "all" => Some(Build),
        "lint" | "clippy" | "vet" | "check" => Some(Lint),
        _ => None,
    });
    kind.filter(|_| {
        !task_words(task).any(|word| matches!(word, "setup" | "install" | "clean" | "watch"))
    })
}

/// Returns whether a task's name suggests that it runs only part of the test suite. `test:unit`
/// does, and `test:ci` does not.
fn is_partial(task: &str) -> bool {
    #[rustfmt::skip]
    const WHOLE: &[&str] = &[
        "", "test", "tests", "t", "spec", "ci", "verify", "all", "full", "run", "cov", "coverage",
        "race", "verbose", "once",
    ];
    !task_words(task).all(|word| WHOLE.contains(&word))
}

fn names_whole_suite(arg: &str) -> bool {
    const WHOLE: &str =
        ". ... //... discover test tests test.js test.mjs test.py tests.py run_tests.py";
    let path = arg.trim_end_matches('/');
    among(WHOLE, path.strip_prefix("./").unwrap_or(path))
}

/// Returns the arguments that limit a test run to a part of the suite.
fn narrowing_arguments(options: &RunnerOptions, args: &[&str]) -> Vec<String> {
    let mut parts = Vec::new();
    let mut args = args.iter().copied().peekable();
    while let Some(arg) = args.next() {
        let name = arg.split_once('=').map_or(arg, |(name, _)| name);
        let mut value = || args.next_if(|next| name == arg && !next.starts_with('-'));
        if among(options.filters, name) {
            parts.push(value().map_or_else(|| arg.to_owned(), |value| format!("{arg} {value}")));
        } else if among(options.settings, name) {
            // pytest's `-s` takes no value, so a Python file after it is a test file.
            parts.extend(value().filter(|value| value.contains(".py")).map(str::to_owned));
        } else if among(options.subsets, name)
            || !arg.starts_with('-')
                && name == arg
                && !names_whole_suite(arg)
                && arg.parse::<u32>().is_err()
        {
            parts.push(arg.to_owned());
        }
    }
    parts
}
