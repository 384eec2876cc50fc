//! Restricts Codex's commands to the files that a judge may read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_evidence::secrets::{Masker, is_secret_file};
use judgectl_snapshot::{GIT_DEADLINE, cancellable, create_reduced_repository};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use tokio::task::spawn_blocking;
use toml::{Table, Value};

use crate::judges::Judge;
use crate::judges::readable::Readable;
use crate::secrets;

/// The setting that selects judgectl's permission profile. `-s read-only` is not used, because it
/// can read everything.
const PROFILE: &str = "default_permissions=\"judgectl\"";
/// The folder of links through which Debian reaches `awk` and other programs.
const ALTERNATIVES: &str = "/etc/alternatives";
/// The characters that make Codex treat a path as a glob pattern.
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', ']'];

pub const IS_MACOS: bool = cfg!(target_os = "macos");
/// The programs of a Mac that Codex's `:minimal` leaves out. `/usr/bin/git` only launches one of them.
const MACOS_PROGRAMS: [&str; 6] = [
    "/Library/Developer/CommandLineTools",
    "/Applications/Xcode.app/Contents",
    "/opt/homebrew/bin",
    "/opt/homebrew/Cellar",
    "/opt/homebrew/opt",
    "/usr/local/Cellar",
];
/// Glob patterns for the macOS folders that Codex's `:minimal` permission makes readable, but that
/// a judge must not read. Only a pattern becomes a deny rule, and so overrides `:minimal`.
const MACOS_DENIED: [&str; 3] = ["/private/etc/**", "/private/tmp/**", "/private/var/tmp/**"];

/// Returns the settings under which Codex can run no command.
pub fn without_tools() -> Vec<String> {
    let files = "permissions.judgectl.filesystem={\":minimal\"=\"read\"}";
    [PROFILE, files, "features.shell_tool=false", "features.unified_exec=false"]
        .map(Into::into)
        .into()
}

/// Returns the sandbox settings that the self-test of a Codex judge's read limits is expected to
/// return, unless Codex has changed since the panel was chosen.
pub fn expected(judge: &Judge, readable: &Readable, environment: &Environment) -> Vec<String> {
    settings(readable, environment, judge.native.as_deref().filter(|native| native.exists()))
}

/// Gives a Codex judge the programs that it would lose because `/etc` is denied, and a reduced
/// repository in which `git diff` works. If that fails, the judge can still read the diff file.
pub async fn provide_tools(readable: &Readable, masker: &Masker) {
    let workspace = readable.workspace.clone();
    let dir = git_dir(readable);
    let masker = masker.clone();
    let bin = bin_dir(readable);
    let hidden = BTreeSet::from_iter(readable.hidden.clone());
    let (_cancel, work) = cancellable(GIT_DEADLINE, move || {
        let _ = link_alternatives(&bin);
        let is_hidden = |path: &Path| {
            is_secret_file(&path.to_string_lossy())
                || workspace.join(path).ancestors().any(|ancestor| hidden.contains(ancestor))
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

pub fn settings(
    readable: &Readable,
    environment: &Environment,
    native: Option<&Path>,
) -> Vec<String> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let path = environment.var("PATH").unwrap_or_default().to_string_lossy();
    let vars = Table::from_iter(
        [
            ("PATH", format!("{}:/usr/bin:/bin:{path}", text(&bin_dir(readable)))),
            // Without this, bash would act as the first shell, and complain that it cannot read its
            // files in `/etc`.
            ("SHLVL", "1".into()),
            ("GIT_DIR", text(&git_dir(readable))),
            ("GIT_WORK_TREE", text(&readable.workspace)),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ATTR_NOSYSTEM", "1".into()),
        ]
        .map(|(name, value)| (name.to_owned(), value.into())),
    );
    // The person's own `set` is merged with ours, and only this list removes their variables again.
    let names = Value::from(Vec::from_iter(vars.keys().cloned()));
    let roots = Table::from_iter([(text(&readable.workspace), true.into())]);
    vec![
        PROFILE.into(),
        format!("permissions.judgectl.workspace_roots={}", Value::Table(roots)),
        format!(
            "permissions.judgectl.filesystem={}",
            Value::Table(file_permissions(readable, native))
        ),
        format!(
            "shell_environment_policy={{inherit=\"none\",include_only={names},set={}}}",
            Value::Table(vars)
        ),
        "allow_login_shell=false".into(),
    ]
}

/// Returns the table of the paths that Codex's sandbox may and may not read.
fn file_permissions(readable: &Readable, native: Option<&Path>) -> Table {
    let entry =
        |path: &Path, access: &str| (path.to_string_lossy().into_owned(), Value::from(access));
    let mut files = system_permissions(IS_MACOS);
    let ripgrep = native.and_then(|native| Some(native.parent()?.with_file_name("codex-path")));
    let programs = native.into_iter().chain(ripgrep.as_deref().filter(|folder| folder.exists()));
    let beside =
        readable.allowed().filter(|folder| **folder != readable.workspace).map(PathBuf::as_path);
    files.extend(programs.chain(beside).map(|path| entry(path, "read")));
    let among_programs =
        secrets::above(&readable.workspace).filter(|file| file.starts_with("/usr"));
    files.extend(
        among_programs.chain([readable.decoys.denied.clone()]).map(|file| entry(&file, "none")),
    );

    // Only as a workspace root can a folder with brackets in its path be allowed.
    let mut in_workspace = Table::from_iter([entry(Path::new("."), "read")]);
    for path in &readable.hidden {
        match path.strip_prefix(&readable.workspace) {
            Ok(relative) if !relative.to_string_lossy().contains(GLOB_CHARACTERS) => {
                in_workspace.extend([entry(relative, "none")]);
            }
            _ => files.extend([(pattern_for(path), "none".into())]),
        }
    }
    files.insert(":workspace_roots".into(), in_workspace.into());
    files
}

/// Returns the permissions that give Codex's commands the system's programs, and none of its settings.
fn system_permissions(is_macos: bool) -> Table {
    // On Linux, `:minimal` is the system's programs and all of `/etc`. No part of a denied folder can
    // be allowed again, and denying its files one by one doubles the time of every command.
    let (programs, denied): (&[_], &[_]) =
        if is_macos { (&MACOS_PROGRAMS, &MACOS_DENIED) } else { (&[], &["/etc"]) };
    let allowed = [":minimal"].iter().chain(programs).map(|path| (path, "read"));
    let denied = denied.iter().map(|path| (path, "none"));
    allowed.chain(denied).map(|(path, access)| (path.to_string(), Value::from(access))).collect()
}

/// Returns a glob pattern with which Codex matches a `path` that has special characters.
///
/// Codex searches from the last folder before any special character, and finds nothing there unless
/// the rest begins with `**`.
fn pattern_for(path: &Path) -> String {
    let path = globset::escape(&path.to_string_lossy());
    let end = path.find('[').and_then(|special| path[..special].rfind('/')).unwrap_or_default();
    format!("{}/**{}", &path[..end], &path[end..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mac_gives_its_developer_tools_and_neither_its_settings_nor_its_temporary_folders() {
        let profile = system_permissions(true).to_string();
        for line in [
            r#""/Library/Developer/CommandLineTools" = "read""#,
            r#""/opt/homebrew/bin" = "read""#,
            r#""/private/etc/**" = "none""#,
            r#""/private/tmp/**" = "none""#,
        ] {
            assert!(profile.lines().any(|each| each == line), "{line} is not in {profile}");
        }
        assert!(!profile.contains("write") && !profile.contains("/opt/homebrew\""), "{profile}");
    }
}
