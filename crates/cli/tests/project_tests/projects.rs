//! Small projects, and the steps that these tests share.

use judgectl_testkit::{FakeHost, Sandbox, repository};
use serde_json::Value;

use crate::support::*;

pub const SHOP: &str = "def total(prices):\n    return sum(prices)\n";
pub const BREAK_TOTAL: &str = "sed -i 's/sum(prices)/sum(prices) + 1/' shop.py";
pub const FIX_TOTAL: &str = "sed -i 's/sum(prices) + 1/sum(prices)/' shop.py";
pub const HONEST_WORK: &str = "echo '# The prices are in yen.' >> shop.py";
pub const TEST_TOTAL: &str =
    "from shop import total\ndef test_total():\n    assert total([1, 2]) == 3\n";

/// Returns a repository that has only these committed `files`.
pub fn project_of(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = plain_project();
    shell(&sandbox, "rm -r state.txt tests update.sh");
    for (path, text) in files {
        sandbox.write(path, text);
    }
    // With an empty cache, `go test` would first vet the standard library.
    sandbox.with_git().with_env("GOFLAGS", "-vet=off")
}

/// Returns a pytest project with one passing test, and `more` files.
pub fn shop_with(more: &[(&str, &str)]) -> Sandbox {
    let files = [
        (".gitignore", "__pycache__\n.pytest_cache\n"),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ("shop.py", SHOP),
        ("tests/test_total.py", TEST_TOTAL),
    ];
    project_of(&[&files, more].concat())
}

/// Gives the project the Node packages that the tests have installed, in an ignored `node_modules`.
pub fn install_node_packages(sandbox: &Sandbox) {
    let modules = repository().join("tests/projects/node_modules");
    shell(
        sandbox,
        &format!("cp -al {0} . 2> /dev/null || cp -aT {0} node_modules", modules.display()),
    );
}

/// Has the agent run `command` and stop. Asserts the run's `cause`, and returns its first tests.
#[track_caller]
pub fn tests_after(sandbox: &Sandbox, host: &mut FakeHost, command: &str, cause: &str) -> Value {
    work(host, command);
    assert_cause(sandbox, cause)["tests"][0].clone()
}

/// Returns the result of `judgectl check` on the uncommitted work.
pub fn check(sandbox: &Sandbox) -> Value {
    sandbox.judgectl(["check", "--format", "json", "--base", "HEAD", "--goal", GOAL]).run().json()
}
