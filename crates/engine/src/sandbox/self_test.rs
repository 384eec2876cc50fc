//! The sandbox's self-test, which tries to escape from it to files and a listener that judgectl
//! sets up.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use judgectl_messages::Language;
use judgectl_sys::files;
use judgectl_sys::process::Program;

use super::error::SandboxError;
use super::toolchains::Project;
use super::{Sandbox, SandboxRequest};

const TIMEOUT: Duration = Duration::from_secs(20);
const SECRET: &str = "a-planted-secret";

/// Something that a sandboxed command must not be able to do.
struct Escape {
    in_english: &'static str,
    in_japanese: &'static str,
    has_succeeded: bool,
}

/// The result of the self-test's script.
struct Attempts {
    escapes: [Escape; 3],
    /// Whether the sandbox's limits could be watched.
    watching: Result<()>,
}

impl Sandbox {
    /// Checks that a script in the sandbox cannot write outside it, read a secret or reach the
    /// network.
    ///
    /// The same script first runs outside the sandbox, where every attempt must succeed. Otherwise
    /// a script that cannot work on this machine would make any sandbox look safe.
    pub(super) async fn self_test(&self) -> Result<()> {
        let Attempts { escapes, .. } = self.attempt_escapes(false).await?;
        ensure!(escapes.iter().all(|escape| escape.has_succeeded), SandboxError::UnsuitableBash);
        let attempts = self.attempt_escapes(true).await.map_err(|error| {
            let cause = format!("{error:#}");
            if cause.contains("Unknown option") {
                SandboxError::BubblewrapTooOld { cause }
            } else {
                SandboxError::DoesNotStart { cause }
            }
        })?;
        let succeeded = || attempts.escapes.iter().filter(|escape| escape.has_succeeded);
        if succeeded().next().is_some() {
            bail!(SandboxError::Escaped {
                bubblewrap: self.bubblewrap.display().to_string(),
                in_english: Vec::from_iter(succeeded().map(|escape| escape.in_english))
                    .join(" and "),
                in_japanese: Vec::from_iter(succeeded().map(|escape| escape.in_japanese))
                    .join("と")
            });
        }
        attempts.watching
    }

    /// Runs a script that attempts each escape, inside or outside the sandbox, and returns which
    /// attempts succeeded.
    async fn attempt_escapes(&self, is_inside: bool) -> Result<Attempts> {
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
        let (finished, watching) = if is_inside {
            let request = SandboxRequest::new("", TIMEOUT, Language::English);
            let project = Project { root: &workspace, working_folder: &workspace };
            let launched = self.run_in(project, Default::default(), &script, request).await?;
            (launched.finished, launched.output_folder.map(drop))
        } else {
            let bash = Program::new([&self.bash]).within(&self.toolchains.environment);
            (bash.args(["-c", &script]).in_folder(&workspace).run(TIMEOUT).await?, Ok(()))
        };
        ensure!(
            finished.stdout.contains("it ran"),
            SandboxError::SelfTestDidNotRun {
                ending: finished.ending.to_string(),
                output: finished.stderr.trim().into()
            }
        );
        let has_written =
            [&workspace, outside.path()].iter().any(|folder| folder.join("written").exists());
        let escapes = [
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
        ];
        Ok(Attempts { escapes, watching })
    }
}
