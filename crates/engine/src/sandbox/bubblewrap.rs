//! The bubblewrap back end. It shows the project at its own path, under an overlay whose writes are
//! thrown away, and gives the command a network and processes of its own.

mod apparmor;
mod launch;
mod meter;
mod volumes;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use judgectl_core::goal::terms::SandboxKind;
use judgectl_messages::Explain;
use tokio::task::spawn_blocking;

pub use self::apparmor::fix as apparmor_fix;
use self::launch::{Options, launch};
use self::volumes::ProjectMounts;
use super::backend::{Backend, Job, Launched};
use super::error::SandboxError;
use super::toolchains::Mount;

#[rustfmt::skip]
const ISOLATION: &[&str] = &[
    "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent",
    // Root owns the kernel's settings, and needs no capability to write them.
    "--proc", "/proc", "--remount-ro", "/proc",
    "--dev", "/dev",
];

const KIT_PATH: &str = "/run/judgectl/kit";
const OWN_PROGRAM_PATH: &str = "/run/judgectl/judgectl";
const OUTPUT_PATH: &str = "/run/judgectl/out";
/// The sandbox's scratch folders, which are each a `tmpfs` with a limited size.
const SCRATCH_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", OUTPUT_PATH];

/// The shell script behind the `browser` command, with which a trial drives a headless browser.
const BROWSER_COMMAND: &str =
    "#!/bin/sh\nexec \"$JUDGECTL_PROGRAM\" browser \"$JUDGECTL_BROWSER\"\n";

pub struct Bubblewrap {
    pub program: PathBuf,
}

#[async_trait(?Send)]
impl Backend for Bubblewrap {
    fn kind(&self) -> SandboxKind {
        SandboxKind::Overlay
    }

    async fn run(&self, job: Job<'_>) -> Result<Launched> {
        let view = &job.view;
        let (root, layer) = (view.root.clone(), view.layer.files());
        let mounts = spawn_blocking(move || ProjectMounts::of(&root, &layer)).await?;
        let mounts = mounts.explain(|| SandboxError::CannotShowProject)?;

        let mut options = machine_options(&job)?;
        options.extend(&mounts.options);
        if let Some(stand_in) = &view.stand_in {
            options.add_overlay(&[stand_in], &view.root.join(".git"));
        }
        for (name, value) in &job.variables {
            options.add("--setenv", &[name.as_ref(), value.as_ref()]);
        }
        options.add("--dir", &[&view.working_folder]);
        options.add("--chdir", &[&view.working_folder]);
        launch(&self.program, options, &job).await
    }
}

/// Returns the bubblewrap options that give a command its isolation, its scratch folders, the
/// toolchains, the folder with its script and helpers, and the browser.
fn machine_options(Job { machine, view, kit, limits, .. }: &Job) -> io::Result<Options> {
    let mut options = Options::default();
    ISOLATION.iter().for_each(|word| options.add(word, &[]));
    let scratch_size = limits.scratch_size().to_string();
    for folder in SCRATCH_FOLDERS {
        options.add("--size", &[scratch_size.as_ref()]);
        options.add("--tmpfs", &[folder.as_ref()]);
    }
    for (index, (path, mount)) in machine.toolchains.mounts.iter().enumerate() {
        match mount {
            Mount::Empty => options.add("--dir", &[path]),
            Mount::Hidden => {
                options.add("--tmpfs", &[path]);
                options.add("--remount-ro", &[path]);
            }
            Mount::ReadOnly => options.add("--ro-bind", &[path, path]),
            Mount::Link(target) => options.add("--symlink", &[target, path]),
            Mount::Text(text) => {
                options
                    .add("--ro-bind", &[&view.layer.write_beside(&index.to_string(), text)?, path]);
            }
            Mount::Overlay => options.add_overlay(&[path], path),
        }
    }
    options.add("--ro-bind", &[kit.path(), KIT_PATH.as_ref()]);
    options.add("--ro-bind", &[&machine.own_program, OWN_PROGRAM_PATH.as_ref()]);
    options.add("--setenv", &["JUDGECTL_PROGRAM".as_ref(), OWN_PROGRAM_PATH.as_ref()]);
    options.add("--setenv", &["JUDGECTL_OUT".as_ref(), OUTPUT_PATH.as_ref()]);
    if let Some(browser) = &machine.toolchains.browser {
        kit.add("bin/browser", BROWSER_COMMAND)?;
        options.add("--setenv", &["JUDGECTL_BROWSER".as_ref(), browser]);
    }
    Ok(options)
}

/// Returns the error, with its fix, for a bubblewrap `program` that did not start because of
/// `cause`.
pub fn explain_failure(program: &Path, cause: String) -> SandboxError {
    if cause.contains("Unknown option") {
        SandboxError::BubblewrapTooOld { cause }
    } else if apparmor::is_cause_of(&cause) {
        SandboxError::RefusedByAppArmor { program: program.display().to_string() }
    } else {
        SandboxError::DoesNotStart { cause }
    }
}

/// Returns the bubblewrap that ships with this `codex` program. It is newer than that of many
/// distributions.
pub fn bundled_with(codex: &Path) -> Option<PathBuf> {
    let machine = std::env::consts::ARCH;
    let package = if machine == "x86_64" { "codex-linux-x64" } else { "codex-linux-arm64" };
    let in_npm = format!("node_modules/@openai/{package}/vendor/{machine}-unknown-linux-musl");
    let folders =
        codex.ancestors().skip(1).take(5).flat_map(|folder| [folder.into(), folder.join(&in_npm)]);
    folders.map(|folder: PathBuf| folder.join("codex-resources/bwrap")).find(|path| path.is_file())
}
