//! The files that a test command needs in the sandbox.

use std::collections::BTreeSet;

use judgectl_evidence::test_report::{Runner, Selection, TestId};

use crate::nearest::runner_of_file;

/// A helper script that is placed in the sandbox so that test runners report their tests by name
/// and run only selected tests.
pub struct Helper {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! helpers {
    ($($name:literal),*) => {
        &[$(Helper { name: $name, text: include_str!(concat!("../helpers/", $name)) }),*]
    };
}

/// The name of the helper script that runs the test command given in the environment variable
/// `JUDGECTL_TEST_COMMAND`.
pub const LAUNCHER: &str = "launch.sh";

pub const HELPERS: &[Helper] = helpers![
    "launch.sh",
    "cargo.sh",
    "go.sh",
    "node.sh",
    "node/preload.cjs",
    "node/reporter.cjs",
    "node/selection.cjs",
    "python/judgectl_pytest.py",
    "python/judgectl_report.py",
    "python/judgectl_unittest.py",
    "python/sitecustomize.py"
];

/// Returns the name and the text of each helper file that tells a test runner which tests to run.
/// There are none if all tests are to run.
pub fn selection_files(selection: &Selection) -> Vec<(&'static str, String)> {
    let of_files: Vec<TestId>;
    let tests = match selection {
        Selection::All => return Vec::new(),
        Selection::Tests(tests) => tests,
        Selection::Files(files) => {
            of_files = files.iter().filter_map(|file| whole_file(file)).collect();
            &of_files
        }
    };
    let of = |runner| tests.iter().filter(move |test| test.runner == runner);
    let pairs = |runner| {
        let pairs = of(runner).map(|test| serde_json::json!([test.group, test.name]));
        serde_json::Value::from_iter(pairs).to_string()
    };
    // An empty name stands for a whole group, and so for a filter that matches every test.
    let go_pattern = |test: &TestId| match test.function() {
        "" => ".".to_owned(),
        function => format!("^{function}$"),
    };
    vec![
        ("selection/python.json", pairs(Runner::Python)),
        ("selection/node.json", pairs(Runner::Node)),
        ("selection/go-packages", lines(of(Runner::Go).map(|test| test.group.clone()))),
        ("selection/go-patterns", lines(of(Runner::Go).map(go_pattern))),
        ("selection/cargo-filters", lines(of(Runner::Cargo).map(|test| test.name.clone()))),
    ]
}

/// Returns the test id that stands for all the tests in the file at `path`.
fn whole_file(path: &str) -> Option<TestId> {
    let runner = runner_of_file(path)?;
    let group = match runner {
        Runner::Go => format!("./{}", path.rsplit_once('/').map_or("", |(folder, _)| folder)),
        _ => path.to_owned(),
    };
    Some(TestId { runner, group, name: String::new(), repeat: 0 })
}

fn lines(items: impl Iterator<Item = String>) -> String {
    items.collect::<BTreeSet<_>>().into_iter().map(|item| item + "\n").collect()
}
