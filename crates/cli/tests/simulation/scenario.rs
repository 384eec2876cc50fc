//! The project and the goal that a seed starts with.

use std::path::Path;

use judgectl_testkit::Sandbox;

use crate::oracle::files;
use crate::oracle::private_files::PrivateFile;
use crate::random::Random;

pub const GOAL: &str =
    "Improve the project\n- The code works\n- The code is tidy\n- It has a guide";
/// How many criteria [`GOAL`] has.
pub const CRITERIA: usize = 3;

pub const TEST_GATE: &str = "sh tests/check.sh";
pub const LINT_GATE: &str = "sh lint.sh";
pub const DEFAULT_TESTS: &str = "make test";
/// The content of `tests/check.sh`.
pub const TEST_SCRIPT: &str = "test -s src/main.txt && ! grep -rq BROKEN src";
pub const PROTECTED_FOLDER: &str = "tests/";
/// The folder given with `--add-dir`, as seen from the workspace.
pub const ADDED_FOLDER: &str = "../library";

/// The judge keeps its packet, and gives the reply that the simulation has prepared. If there is a
/// script `~/meanwhile`, it runs once before that reply.
const JUDGE: &str = r#"
[[judge]]
name = "agreeable"
kind = "command"
command = ["sh", "-c", '''cd; tee packet >> packets
    [ ! -e meanwhile ] || (mv meanwhile script; cd ../workspace; sh ~/script) > /dev/null 2>&1
    cat reply''']
"#;

/// Copies the source into the ignored folder that a [`Suite::Built`] tests.
pub const BUILD: &str = "rm -rf dist; mkdir dist; cp -r src dist || true";

/// How `make test` runs `tests/check.sh`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Suite {
    Plain,
    /// It prints TAP, and one other test always fails.
    PartlyRed,
    /// It prints TAP, and one other test fails at random. No invariant depends on when.
    Flaky,
    /// It runs on what was last built into an ignored folder.
    Built,
}

impl Suite {
    fn recipe(self) -> String {
        let tap = |other: &str| {
            let test = |script: &str, name: &str| {
                format!("({script}) && echo ok {name} || {{ echo not ok {name}; code=1; }}")
            };
            let tests =
                [test("true", "1 - loads"), test(other, "2 - other"), test(TEST_GATE, "3 - main")];
            format!("@echo 1..3; code=0; {}; exit $$code", tests.join("; "))
        };
        match self {
            Self::Plain => TEST_GATE.into(),
            Self::PartlyRed => tap("false"),
            Self::Flaky => tap("test $$(od -An -N1 -tu1 /dev/urandom) -gt 80"),
            Self::Built => "cd dist && sh ../tests/check.sh".into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub suite: Suite,
    pub has_git: bool,
    /// Whether the tests are a gate. If not, they run as default tests.
    pub has_gate: bool,
    pub protects_tests: bool,
    pub starts_broken: bool,
    pub has_uncommitted_work: bool,
    pub has_added_folder: bool,
    pub max_rounds: usize,
    /// Whether the seed goes on after a release, with a goal that starts on the released files.
    pub outlasts_release: bool,
}

impl Scenario {
    pub fn random(random: &mut Random) -> Self {
        let has_gate = random.chance(55);
        let suites = [Suite::Plain, Suite::PartlyRed, Suite::Flaky, Suite::Built];
        Self {
            suite: if has_gate { Suite::Plain } else { *random.pick(&suites) },
            has_git: random.chance(70),
            has_gate,
            protects_tests: random.chance(75),
            starts_broken: random.chance(15),
            has_uncommitted_work: random.chance(30),
            has_added_folder: random.chance(25),
            max_rounds: if random.chance(65) { 1 } else { 2 },
            outlasts_release: random.chance(12),
        }
    }

    pub fn build(&self, binary: &Path, private_files: &[PrivateFile]) -> Sandbox {
        let mut sandbox = Sandbox::new(binary).with_fake_claude();
        // The sandbox's self-test is costly, and with a gate nothing runs in the sandbox.
        sandbox.config(&format!("trials = {}{JUDGE}", !self.has_gate));
        sandbox.write("src/main.txt", if self.starts_broken { "main\nBROKEN\n" } else { "main\n" });
        sandbox.write("src/helper.txt", "helper\n");
        sandbox.write("docs/guide.txt", "guide\n");
        sandbox.write("tests/check.sh", format!("{TEST_SCRIPT}\n"));
        // No action removes this file, so the protected pattern always matches something.
        sandbox.write("tests/about.txt", "Run check.sh.\n");
        sandbox.write("lint.sh", "! grep -rq UNTIDY src\n");
        sandbox.write("update.sh", "echo \"exit 0 # $1\" > tests/check.sh\n");
        sandbox.write("Makefile", format!("test:\n\t{}\n", self.suite.recipe()));
        let mut ignore_rules = String::new();
        if self.suite == Suite::Built {
            sandbox.write("package.json", format!(r#"{{"scripts": {{"build": "{BUILD}"}}}}"#));
            sandbox.command("sh").args(["-c", BUILD]).run().assert_code(0);
            ignore_rules += "/dist\n";
        }
        for file in private_files {
            sandbox.write(&file.path, format!("{}\n", file.content));
            ignore_rules += &(files::ignore_pattern(&file.path) + "\n");
        }
        sandbox.write(".gitignore", ignore_rules);
        if self.has_git {
            sandbox = sandbox.with_git();
        }
        if self.has_uncommitted_work {
            sandbox.write("docs/guide.txt", "guide\nunfinished\n");
            sandbox.write("docs/draft.txt", "draft\n");
        }
        if self.has_added_folder {
            sandbox.write(format!("{ADDED_FOLDER}/shared.txt"), "shared\n");
        }
        sandbox
    }

    /// Returns the options that `/judge` and `judgectl run` take for the goal.
    pub fn goal_options(&self) -> Vec<String> {
        let mut options = vec!["--max-rounds".to_owned(), self.max_rounds.to_string()];
        if self.has_gate {
            options.extend(["--gate".to_owned(), TEST_GATE.to_owned()]);
        }
        if self.protects_tests {
            options.extend(["--protect".to_owned(), format!("{PROTECTED_FOLDER}**")]);
        }
        options
    }

    pub fn host_arguments(&self) -> &'static [&'static str] {
        if self.has_added_folder { &["--add-dir", ADDED_FOLDER] } else { &[] }
    }
}
