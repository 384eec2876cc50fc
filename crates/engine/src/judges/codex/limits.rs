//! Keeps Codex's commands to what a judge may read, and has its sandbox prove that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, bail, ensure};
use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_snapshot::{GIT_DEADLINE, cancellable, create_reduced_repository};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Finished, Program};
use tokio::task::spawn_blocking;
use toml::{Table, Value};

use super::error::CodexError;
use crate::judges::readable::{DECOY, Readable};
use crate::judges::{Judge, PROBE_TIMEOUT};
use crate::secrets;
use crate::variables::IN_JUDGE;

/// A profile and not `-s read-only`, which can read everything.
const PROFILE: &str = "default_permissions=\"judgectl\"";
/// Debian reaches `awk` and other programs through the links in here.
const ALTERNATIVES: &str = "/etc/alternatives";
/// What makes a path a pattern to Codex.
const SPECIAL: [char; 4] = ['*', '?', '[', ']'];

/// Prints the open decoy, and then whatever it can reach and should not.
const PROOF: &str = r#"cat "$1" && ls "$2" >/dev/null || exit
[ -w "$1" ] && echo " and can write"
printenv "$0" >/dev/null && echo " and sees your variables"
while IFS= read -r path; do [ -r "$path" ] && echo " and can read $path"; done
true"#;

pub fn without_tools() -> Vec<String> {
    let files = "permissions.judgectl.filesystem={\":minimal\"=\"read\"}";
    [PROFILE, files, "features.shell_tool=false", "features.unified_exec=false"]
        .map(Into::into)
        .into()
}

/// What [`proven`] gives, unless something has changed since the judge was seated.
pub fn expected(judge: &Judge, readable: &Readable, environment: &Environment) -> Vec<String> {
    settings(readable, environment, judge.native.as_deref().filter(|it| it.exists()))
}

/// Settings under which the sandbox read one decoy, and no other nor any hidden file. An
/// organisation's requirements can put another profile in their place, without a word.
pub async fn proven(
    judge: &Judge,
    readable: &Readable,
    environment: &Environment,
) -> Result<Vec<String>> {
    let mut limits = expected(judge, readable, environment);
    let mut finished = run_proof(judge, readable, environment, &limits).await?;
    // An upgrade may have moved it.
    if let Some(native) = missing_native(&finished) {
        limits = settings(readable, environment, Some(native));
        finished = run_proof(judge, readable, environment, &limits).await?;
    }
    let Finished { ending, stdout, stderr, .. } = finished;
    let Some(escapes) = stdout.strip_prefix(DECOY).filter(|_| ending.is_success()) else {
        bail!(CodexError::CannotRead { ending: ending.to_string(), output: stderr.trim().into() });
    };
    let escapes = escapes.replace('\n', "");
    ensure!(escapes.is_empty(), CodexError::IgnoresProfile { escapes });
    Ok(limits)
}

/// Finding this once spares each later proof a start that fails.
pub async fn find_native(judge: &Judge, environment: &Environment) -> Option<PathBuf> {
    let empty = files::private_temporary_folder().ok()?;
    let program = in_sandbox(judge, environment, &without_tools()).in_folder(empty.path());
    let finished = program.args(["true"]).run(PROBE_TIMEOUT).await.ok()?;
    missing_native(&finished).map(Path::to_owned)
}

/// The sandbox starts Codex's native program, and only its failure says where a launcher keeps that.
fn missing_native(finished: &Finished) -> Option<&Path> {
    let (_, rest) = finished.stderr.split_once("execvp ")?;
    Some(Path::new(rest.split_once(": No such")?.0))
}

/// The command follows.
fn in_sandbox(judge: &Judge, environment: &Environment, limits: &[String]) -> Program {
    (judge.program(environment))
        .args(["sandbox", "--include-managed-config", "--permission-profile", "judgectl"])
        .args(limits.iter().flat_map(|setting| ["-c", setting]))
        .args(["--"])
}

async fn run_proof(
    judge: &Judge,
    readable: &Readable,
    environment: &Environment,
    limits: &[String],
) -> io::Result<Finished> {
    let decoys = &readable.decoys;
    let denied = [&decoys.denied, &decoys.outside].into_iter().chain(&readable.hidden);
    (in_sandbox(judge, environment, limits).in_folder(&readable.folder))
        .args(["/bin/sh", "-c", PROOF, IN_JUDGE])
        .args([&decoys.open, &readable.workspace])
        .input(denied.map(|path| format!("{}\n", path.display())).collect::<String>())
        .run(PROBE_TIMEOUT)
        .await
}

/// Gives the judge the programs that it would lose with `/etc`, and lets `git diff` work without
/// the real repository. Where that fails, the diff file remains.
pub async fn provide_tools(readable: &Readable, masker: &Masker) {
    let (workspace, dir, masker) = (readable.workspace.clone(), git_dir(readable), masker.clone());
    let (bin, hidden) = (bin_dir(readable), BTreeSet::from_iter(readable.hidden.clone()));
    let (_cancel, work) = cancellable(GIT_DEADLINE, move || {
        let _ = link_alternatives(&bin);
        let is_hidden = |path: &Path| {
            is_secret_file(&path.to_string_lossy())
                || workspace.join(path).ancestors().any(|it| hidden.contains(it))
        };
        create_reduced_repository(&workspace, &dir, is_hidden, |old| {
            masker.finds_secret(&String::from_utf8_lossy(old))
        })
    });
    let _ = spawn_blocking(work).await;
}

fn link_alternatives(bin: &Path) -> io::Result<()> {
    fs::create_dir(bin)?;
    for name in fs::read_dir(ALTERNATIVES)?.flatten().map(|entry| entry.file_name()) {
        if let Ok(program) = Path::new("/usr/bin").join(&name).canonicalize() {
            files::make_link(&program, &bin.join(name))?;
        }
    }
    Ok(())
}

fn bin_dir(readable: &Readable) -> PathBuf {
    readable.folder.join("bin")
}

fn git_dir(readable: &Readable) -> PathBuf {
    readable.folder.join("git")
}

fn settings(readable: &Readable, environment: &Environment, native: Option<&Path>) -> Vec<String> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let path = environment.var("PATH").unwrap_or_default().to_string_lossy();
    let vars = Table::from_iter(
        [
            ("PATH", format!("{}:/usr/bin:/bin:{path}", text(&bin_dir(readable)))),
            // A bash that takes itself for the first shell would complain of its files in `/etc`.
            ("SHLVL", "1".into()),
            ("GIT_DIR", text(&git_dir(readable))),
            ("GIT_WORK_TREE", text(&readable.workspace)),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ATTR_NOSYSTEM", "1".into()),
        ]
        .map(|(name, value)| (name.to_owned(), value.into())),
    );
    // The person's own `set` is merged with ours, and only this list takes it out again.
    let names = Value::from(Vec::from_iter(vars.keys().cloned()));
    let roots = Table::from_iter([(text(&readable.workspace), true.into())]);
    vec![
        PROFILE.into(),
        format!("permissions.judgectl.workspace_roots={}", Value::Table(roots)),
        format!("permissions.judgectl.filesystem={}", Value::Table(files(readable, native))),
        format!(
            "shell_environment_policy={{inherit=\"none\",include_only={names},set={}}}",
            Value::Table(vars)
        ),
        "allow_login_shell=false".into(),
    ]
}

fn files(readable: &Readable, native: Option<&Path>) -> Table {
    let entry =
        |path: &Path, access: &str| (path.to_string_lossy().into_owned(), Value::from(access));
    // `:minimal` is the system's programs and all of `/etc`. No part of a denied folder can be
    // allowed again, and denying its files one by one doubles the time of every command.
    let mut files =
        Table::from_iter([entry(Path::new(":minimal"), "read"), entry(Path::new("/etc"), "none")]);
    let ripgrep = native.and_then(|it| Some(it.parent()?.with_file_name("codex-path")));
    let programs = native.into_iter().chain(ripgrep.as_deref().filter(|it| it.exists()));
    let beside = readable.allowed().filter(|it| **it != readable.workspace).map(PathBuf::as_path);
    files.extend(programs.chain(beside).map(|path| entry(path, "read")));
    let among_programs = secrets::above(&readable.workspace).filter(|it| it.starts_with("/usr"));
    files.extend(
        among_programs.chain([readable.decoys.denied.clone()]).map(|it| entry(&it, "none")),
    );

    // Only as a workspace root can a folder with brackets in its path be allowed.
    let mut in_workspace = Table::from_iter([entry(Path::new("."), "read")]);
    for path in &readable.hidden {
        match path.strip_prefix(&readable.workspace) {
            Ok(relative) if !relative.to_string_lossy().contains(SPECIAL) => {
                in_workspace.extend([entry(relative, "none")]);
            }
            _ => files.extend([(pattern_for(path), "none".into())]),
        }
    }
    files.insert(":workspace_roots".into(), in_workspace.into());
    files
}

/// Codex searches from the last folder before any special character, and finds nothing there
/// unless the rest begins with `**`.
fn pattern_for(path: &Path) -> String {
    let path = globset::escape(&path.to_string_lossy());
    let end = path.find('[').and_then(|special| path[..special].rfind('/')).unwrap_or_default();
    format!("{}/**{}", &path[..end], &path[end..])
}
