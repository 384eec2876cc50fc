//! Finds out what somebody gets who checks out a goal's commit in another place.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use judgectl_sys::files;

use crate::goal::contract::Contract;
use crate::queue::GoalWorktree;
use crate::store::Ledger;

impl GoalWorktree<'_> {
    /// Returns those of the committed `paths` that would differ between a fresh checkout and the
    /// goal's worktree, as when one of git's filters changes them, or when they link into this
    /// worktree.
    pub(super) async fn altered_by_checkout(
        &self,
        paths: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        let folder = files::private_temporary_folder()?;
        let prefix = format!("--prefix={}/", folder.path().display());
        self.git_on(&["checkout-index", &prefix, "-z", "--stdin"], paths.iter()).await?;
        // Git may convert line endings.
        let content = |file: &Path| {
            fs::read(file)
                .ok()
                .map(|bytes| Vec::from_iter(bytes.into_iter().filter(|byte| *byte != b'\r')))
        };
        let is_altered = |path: &&String| match fs::read_link(self.top.join(path)) {
            Ok(target) => target.starts_with(&self.top),
            Err(_) => content(&self.top.join(path)) != content(&folder.path().join(path)),
        };
        Ok(paths.iter().filter(is_altered).cloned().collect())
    }

    /// Runs `worktree_setup` and the gates in a temporary checkout of the commit `id`.
    pub(super) async fn run_gates_afresh(&self, ledger: &Ledger, id: &str) -> Result<()> {
        let Contract { setup, .. } = Contract::of(ledger)?;
        if setup.gates.is_empty() {
            return Ok(());
        }
        let top = self.top.with_extension("fresh");
        let folder: PathBuf = top.join(&self.repository.prefix).components().collect();
        let git = async |args: &[&str], last: Option<&str>| {
            let _adding = self.repository.adding.lock().await;
            let args =
                args.iter().map(OsStr::new).chain([top.as_os_str()]).chain(last.map(OsStr::new));
            self.git(args).await
        };
        let remove = ["worktree", "remove", "--force", "--force"];
        // A queue that was killed may have left one.
        let _ = git(&remove, None).await;
        git(&["worktree", "add", "--quiet", "--detach"], Some(id)).await?;
        let run_all = async {
            if let Some(command) = self.setup_record().command {
                self.run_setup(&command, &folder, setup.gate_timeout).await?;
            }
            for gate in &setup.gates {
                let run =
                    setup.shell.program(gate).in_folder(&folder).run(setup.gate_timeout).await?;
                ensure!(
                    run.ending.is_success(),
                    "{gate} ({})\n{}{}",
                    run.ending,
                    run.stdout,
                    run.stderr
                );
            }
            Ok(())
        };
        let result = run_all.await;
        let _ = git(&remove, None).await;
        result
    }
}
