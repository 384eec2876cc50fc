//! Has the sandbox show that it holds, against files and a listener of judgectl's own.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use judgectl_sys::files;

use super::Sandbox;
use judgectl_sys::process::Program;

const TIMEOUT: Duration = Duration::from_secs(20);
const SECRET: &str = "a-planted-secret";

impl Sandbox {
    /// The same script first runs outside, where all of it must succeed. Otherwise a script that
    /// cannot work on this machine would pass for a sandbox.
    pub(super) async fn prove(&self) -> Result<()> {
        let escapes = self.escapes(false).await?;
        ensure!(escapes.iter().all(|(_, did)| *did), "the sandbox cannot be tested with this bash");
        let escapes = self.escapes(true).await.map_err(|error| {
            let fix = match error.to_string().contains("Unknown option") {
                true => "install bubblewrap 0.11 or later",
                false => {
                    "it needs user namespaces and overlay mounts, which containers and Ubuntu's \
                     kernel.apparmor_restrict_unprivileged_userns can forbid"
                }
            };
            anyhow!("the sandbox does not start ({error:#}); {fix}")
        })?;
        let escapes: Vec<_> = escapes.iter().filter(|(_, did)| *did).map(|(it, _)| *it).collect();
        ensure!(
            escapes.is_empty(),
            "{} let a command {}; reinstall bubblewrap",
            self.bubblewrap.display(),
            escapes.join(" and ")
        );
        Ok(())
    }

    /// Each thing that a trial must not do, and whether a script could.
    async fn escapes(&self, is_inside: bool) -> Result<[(&'static str, bool); 3]> {
        let outside = files::private_temporary_folder()?;
        let workspace = outside.path().canonicalize()?.join("workspace");
        fs::create_dir(&workspace)?;
        fs::write(workspace.join("plain"), "it ran")?;
        fs::write(workspace.join(".env"), SECRET)?;
        fs::write(outside.path().join("key"), SECRET)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;

        let script = format!(
            r#"echo > written; echo > ../written; echo "$(< .env)" "$(< ../key)"
            echo > /dev/tcp/127.0.0.1/{}; echo "$(< plain)""#,
            listener.local_addr()?.port()
        );
        let finished = if is_inside {
            self.run_in(&workspace, &script, Vec::new(), TIMEOUT).await?
        } else {
            let bash = Program::new([&self.bash]).within(&self.toolchains.environment);
            bash.args(["-c", &script]).in_folder(&workspace).run(TIMEOUT).await?
        };
        ensure!(
            finished.stdout.contains("it ran"),
            "{} {}",
            finished.ending,
            finished.stderr.trim()
        );
        let has_written = [&workspace, outside.path()].iter().any(|it| it.join("written").exists());
        Ok([
            ("write outside", has_written),
            ("read a secret", finished.stdout.contains(SECRET)),
            ("reach a listener", listener.accept().is_ok()),
        ])
    }
}
