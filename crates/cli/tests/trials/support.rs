//! A home folder with a project beside it, and a sandbox for that project.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use futures_util::future::join_all;
use judgectl_core::goal::terms::SandboxKind;
use judgectl_engine::sandbox::{Candidates, Sandbox, SandboxRequest, SandboxRun};
use judgectl_messages::Language;
use judgectl_snapshot::{FileContent, FileVersion};
use judgectl_sys::environment::{Environment, Variables};
use tempfile::TempDir;

const PRELUDE: &str = r##"
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "$2" > "$1"; }
script() { put "$1" "#!/bin/sh
$2"; chmod +x "$1"; }
git() { command git -c user.name=t -c user.email=t@example.com "$@"; }
commit() { git add -A; git commit -qm "$1"; }
"##;
const JUDGECTL: &str = env!("CARGO_BIN_EXE_judgectl");
/// The variable that names a copy of judgectl, in a test which [`run_again_under`] has started.
const IS_RUN_AGAIN: &str = "TEST_IS_RUN_AGAIN";
const KINDS: [SandboxKind; 2] = [SandboxKind::Overlay, SandboxKind::Copy];

pub struct Machine {
    folder: TempDir,
    variables: Variables,
}

impl Machine {
    /// Creates the folders, and runs `setup` in the project's.
    pub fn with(setup: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let machine = Self { folder, variables: Variables::new() };
        let machine = machine.with_variable("HOME", "~").with_path("");
        fs::create_dir(machine.root()).and(fs::create_dir(machine.home())).unwrap();
        machine.shell(setup);
        machine
    }

    /// Sets a variable. Each `~` in its value stands for the home folder.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        let value = value.replace('~', &self.home().to_string_lossy());
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Puts `folders`, which ends in a colon, before the system's on the PATH.
    pub fn with_path(self, folders: &str) -> Self {
        self.with_variable("PATH", &format!("{folders}/usr/local/bin:/usr/bin:/bin"))
    }

    pub fn root(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("my project")
    }

    pub fn home(&self) -> PathBuf {
        self.root().with_file_name("home")
    }

    /// Runs `script` outside the sandbox, and returns its output.
    pub fn shell(&self, script: &str) -> String {
        let mut bash = Command::new("bash");
        bash.args(["-ec", &[PRELUDE, script].concat()]).current_dir(self.root());
        let output = bash.env_clear().envs(&self.variables).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Returns the sandbox of bubblewrap.
    pub async fn sandbox(&self) -> Sandbox {
        self.sandbox_of(SandboxKind::Overlay, "").await
    }

    /// Returns a sandbox of each kind.
    pub async fn sandboxes(&self) -> Vec<Sandbox> {
        self.sandboxes_in("").await
    }

    pub async fn sandboxes_in(&self, working_folder: &str) -> Vec<Sandbox> {
        join_all(KINDS.iter().map(|kind| self.sandbox_of(*kind, working_folder))).await
    }

    pub async fn sandbox_of(&self, kind: SandboxKind, working_folder: &str) -> Sandbox {
        let environment = Environment::default().with_vars(self.variables.clone());
        let root = self.root();
        let judgectl = env::var_os(IS_RUN_AGAIN).unwrap_or(JUDGECTL.into());
        let candidates = Candidates::find(
            &environment,
            &root,
            &root.join(working_folder),
            judgectl.into(),
            Default::default(),
        );
        candidates.unwrap().first_working(Some(kind)).await.unwrap()
    }
}

pub fn request(script: &str) -> SandboxRequest<'_> {
    SandboxRequest::new(script, Duration::from_secs(120), Language::English)
}

pub fn text_of(run: &SandboxRun) -> String {
    [&*run.finished.stdout, &run.finished.stderr].concat().trim().to_owned()
}

/// Returns the output of `script` on the current files.
pub async fn output(sandbox: &Sandbox, script: &str) -> String {
    output_before(sandbox, script, &[]).await
}

/// Returns the output of `script` on earlier files. Each is a path, and its text if it existed.
pub async fn output_before(
    sandbox: &Sandbox,
    script: &str,
    files: &[(&str, Option<&str>)],
) -> String {
    let version = |(path, text): &(&str, Option<&str>)| FileVersion {
        path: path.into(),
        content: text.map_or(FileContent::Absent, |text| FileContent::File(text.into())),
    };
    let earlier = files.iter().map(version).collect();
    text_of(&sandbox.run(SandboxRequest { earlier, ..request(script) }).await.unwrap())
}

/// Runs the current test again in a process that `launcher` starts, and returns `true`. In that
/// process it returns `false`.
pub fn run_again_under(launcher: &[&str]) -> bool {
    if env::var_os(IS_RUN_AGAIN).is_some() {
        return false;
    }
    // Another user may be unable to reach the build folder, so the program is passed as an open file.
    let program = fs::File::open(env::current_exe().unwrap()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    assert!(Command::new("cp").arg(JUDGECTL).arg(folder.path()).status().unwrap().success());
    let output = Command::new(launcher[0])
        .args(&launcher[1..])
        .args(["/proc/self/fd/0", "--exact", thread::current().name().unwrap()])
        .env(IS_RUN_AGAIN, folder.path().join("judgectl"))
        .current_dir(Path::new("/"))
        .stdin(program)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    true
}

/// Runs the current test again as an ordinary user if this is root, and otherwise as the root of a
/// user namespace.
pub fn run_again_as_other_user() {
    let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
    run_again_under(match is_root {
        true => &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
        false => &["unshare", "--map-root-user"],
    });
}
