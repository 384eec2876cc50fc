//! The store against real repositories, set up and edited by shell scripts.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests set up their folders independently of the code under test"
)]

mod checkouts;
mod diffs;
mod hangs;
mod hiding;
mod layouts;
mod omissions;
mod ownership;
mod restoring;
mod survival;

use std::path::PathBuf;
use std::process::Command;

use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_snapshot::{Store, TreeId};
use tempfile::TempDir;

/// Defines `put FILE [TEXT]` and `commit`.
const PRELUDE: &str = r#"
put() { mkdir -p "$(dirname "$1")"; echo "${2:-text}" > "$1"; }
commit() { git add -A; git commit -q --allow-empty -m work; }
git() { command git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always "$@"; }
"#;

struct Run {
    root: TempDir,
    workspace: PathBuf,
    base: TreeId,
}

impl Run {
    fn start(setup: &str) -> Self {
        Self::start_in("", &[], setup)
    }

    /// Runs `setup` in an empty folder, then starts in its sub-folder `workspace`.
    fn start_in(workspace: &str, always: &[&str], setup: &str) -> Self {
        let root = TempDir::new().unwrap();
        let top = root.path().join("作業 folder");
        std::fs::create_dir(&top).unwrap();
        sh(&top, setup);
        let workspace = top.join(workspace);
        let always: Vec<_> = always.iter().map(|pattern| pattern.to_string()).collect();
        let store = Store::create(&root.path().join("store"), &workspace, &always).unwrap();
        Self { base: store.snapshot().unwrap(), root, workspace }
    }

    fn dir(&self) -> PathBuf {
        self.root.path().join("store")
    }

    fn store(&self) -> Store {
        Store::open(&self.dir(), &self.workspace).unwrap()
    }

    fn changes_after(&self, script: &str) -> Vec<Change<String>> {
        sh(&self.workspace, script);
        let store = self.store();
        let changes = store.changes(&self.base, &store.snapshot().unwrap()).unwrap();
        let as_text = |(Change { path, kind, patch }, _): (Change, _)| Change {
            path,
            kind,
            patch: patch.map(|bytes| String::from_utf8(bytes).unwrap()),
        };
        changes.into_iter().map(as_text).collect()
    }

    /// Runs `script`, and returns the changes since the start in the form `+added ~modified
    /// -removed`.
    fn after(&self, script: &str) -> String {
        summary(&self.changes_after(script))
    }

    fn since(&self, rev: &str) -> String {
        let store = self.store();
        let changes =
            store.changes(&store.revision(rev).unwrap(), &store.snapshot().unwrap()).unwrap();
        summary(changes.iter().map(|(change, _)| change))
    }
}

fn summary<'a, Patch: 'a>(changes: impl IntoIterator<Item = &'a Change<Patch>>) -> String {
    let signed = changes.into_iter().map(|change| match change.kind {
        ChangeKind::Added => format!("+{}", change.path),
        ChangeKind::Modified => format!("~{}", change.path),
        ChangeKind::Removed => format!("-{}", change.path),
    });
    signed.collect::<Vec<_>>().join(" ")
}

fn sh(dir: &std::path::Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.arg("-ec").arg(format!("{PRELUDE}{script}")).current_dir(dir).env_clear();
    let output = shell.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
