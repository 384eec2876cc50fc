//! Has the sandbox show that it holds, against files and a listener of judgectl's own.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use judgectl_sys::files;
use judgectl_sys::process::Program;

use super::Sandbox;
use super::error::SandboxError;

const TIMEOUT: Duration = Duration::from_secs(20);
const SECRET: &str = "a-planted-secret";

/// Something that a sandboxed command must not be able to do.
struct Escape {
    in_english: &'static str,
    in_japanese: &'static str,
    has_succeeded: bool,
}

impl Sandbox {
    /// The same script first runs outside, where all of it must succeed. Otherwise a script that
    /// cannot work on this machine would pass for a sandbox.
    pub(super) async fn prove(&self) -> Result<()> {
        let escapes = self.escapes(false).await?;
        ensure!(escapes.iter().all(|escape| escape.has_succeeded), SandboxError::UnsuitableBash);
        let escapes = self.escapes(true).await.map_err(|error| {
            let cause = format!("{error:#}");
            if cause.contains("Unknown option") {
                SandboxError::BubblewrapTooOld { cause }
            } else {
                SandboxError::DoesNotStart { cause }
            }
        })?;
        let succeeded = || escapes.iter().filter(|escape| escape.has_succeeded);
        if succeeded().next().is_some() {
            bail!(SandboxError::Escaped {
                bubblewrap: self.bubblewrap.display().to_string(),
                in_english: Vec::from_iter(succeeded().map(|escape| escape.in_english))
                    .join(" and "),
                in_japanese: Vec::from_iter(succeeded().map(|escape| escape.in_japanese))
                    .join("と")
            });
        }
        Ok(())
    }

    /// Each thing that a trial must not do, and whether a script could.
    async fn escapes(&self, is_inside: bool) -> Result<[Escape; 3]> {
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
            SandboxError::SelfTestDidNotRun {
                ending: finished.ending.to_string(),
                output: finished.stderr.trim().into()
            }
        );
        let has_written = [&workspace, outside.path()].iter().any(|it| it.join("written").exists());
        Ok([
            Escape {
                in_english: "write outside",
                in_japanese: "外部への書き込み",
                has_succeeded: has_written,
            },
            Escape {
                in_english: "read a secret",
                in_japanese: "機密情報の読み取り",
                has_succeeded: finished.stdout.contains(SECRET),
            },
            Escape {
                in_english: "reach a listener",
                in_japanese: "ネットワーク接続",
                has_succeeded: listener.accept().is_ok(),
            },
        ])
    }
}
