//! Where the pinned hosts are installed.

use std::env::{self, consts};
use std::path::{Path, PathBuf};

/// Claude Code's arguments for using tools without asking. Root may not skip permissions outright.
pub const ALLOW_TOOLS: [&str; 3] =
    ["--permission-mode", "default", "--allowedTools=Bash,Read,Write,Edit,Agent"];

/// A pair of versions of Claude Code and Codex, as pinned in `tests/hosts/package.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hosts {
    Newest,
    /// The oldest versions of Claude Code and Codex that judgectl accepts.
    Oldest,
}

impl Hosts {
    /// Returns the versions of Claude Code and Codex that `TEST_HOSTS` names. Without that
    /// variable, they are the newest.
    pub fn under_test() -> Self {
        match env::var("TEST_HOSTS").as_deref() {
            Ok("oldest") => Self::Oldest,
            Ok("newest") | Err(_) => Self::Newest,
            Ok(other) => panic!("TEST_HOSTS must be `newest` or `oldest`, not `{other}`"),
        }
    }

    /// Returns Claude Code's native program, which stays in the platform's package when install scripts
    /// are off.
    pub fn claude(self) -> PathBuf {
        let alias = installed(match self {
            Self::Newest => "claude-newest",
            Self::Oldest => "claude-oldest",
        });
        let os = consts::OS.replace("macos", "darwin");
        let arch = consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
        let program = format!("@anthropic-ai/claude-code-{os}-{arch}/claude");
        // As in node, a copy nested under the alias beats the shared one.
        let nested = alias.join("node_modules").join(&program);
        if nested.exists() { nested } else { installed(&program) }
    }

    /// Returns Codex's npm launcher, which is what people run.
    pub fn codex(self) -> PathBuf {
        installed(match self {
            Self::Newest => "codex-newest/bin/codex.js",
            Self::Oldest => "codex-older/bin/codex.js",
        })
    }
}

/// The root of this repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("crates/testkit")
}

/// Returns the path of the program `name` on the PATH of whoever runs the tests.
pub(crate) fn on_path(name: &str) -> PathBuf {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("this test needs `{name}` on the PATH"))
}

fn installed(name: &str) -> PathBuf {
    let hosts = repository().join("tests/hosts");
    hosts.join("node_modules").join(name).canonicalize().unwrap_or_else(|_| {
        let hosts = hosts.display();
        panic!("{name} is not installed: run `npm ci --ignore-scripts --prefix {hosts}`")
    })
}
