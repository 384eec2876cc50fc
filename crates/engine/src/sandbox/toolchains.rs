//! Chooses the system folders, toolchains and variables that a sandboxed command gets. Apart from
//! the workspace, it sees nothing else of this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::environment::Environment;
use judgectl_sys::files::{self, entries};
use judgectl_sys::text;

use super::browser::{self, find_browser};
use crate::secrets;

/// The entries that the sandbox shows of an installation prefix, such as `/usr` or a folder whose
/// `bin` is on the PATH.
const PREFIX_ENTRIES: &str = "bin sbin lib lib32 lib64 libexec include share pyvenv.cfg";
const SYSTEM_PATHS: &str = "/nix/store /sys/devices/system/cpu /etc/ssl/certs /etc/ssl/openssl.cnf \
    /etc/pki/tls/certs /etc/pki/ca-trust /etc/maven/m2.conf /etc/maven/logging";
/// The name prefixes of the entries in `/etc` that programs need in order to start.
const ETC_PREFIXES: &str = "alternatives crypto-policies debian_version dotnet fonts group host java \
    ld.so localtime mime.types nsswitch.conf os-release passwd perl php protocols python services \
    timezone";

/// The folders of toolchains and downloaded dependencies that the sandbox shows. Each row has the
/// variable that relocates the folder, its default place in the home folder, and the parts to show.
/// A folder that also holds a login is never shown whole.
#[rustfmt::skip]
const TOOLCHAIN_FOLDERS: &[(&str, &str, &str)] = &[
    ("CARGO_HOME", ".cargo", "bin registry git"),
    ("RUSTUP_HOME", ".rustup", "."),
    ("PYENV_ROOT", ".pyenv", "."),
    ("RBENV_ROOT", ".rbenv", "."),
    ("ASDF_DATA_DIR", ".asdf", "."),
    ("VOLTA_HOME", ".volta", "."),
    ("SDKMAN_DIR", ".sdkman", "candidates"),
    ("GOPATH", "go", "pkg/mod"),
    ("GRADLE_USER_HOME", ".gradle", "caches jdks wrapper"),
    ("DOTNET_ROOT", ".dotnet", "dotnet host packs sdk sdk-manifests shared"),
    ("XDG_CACHE_HOME", ".cache", "deno go-build ms-playwright node/corepack pypoetry/virtualenvs uv"),
    ("XDG_DATA_HOME", ".local/share", "gem mise pipx pnpm swiftly uv/python uv/tools virtualenvs"),
    ("HOME", "", ".gem/ruby .m2/repository .m2/wrapper .nuget/packages .tool-versions .virtualenvs"),
];
/// The variables that name a toolchain or build output folder, which the sandbox shows whole.
const WHOLE_FOLDER_VARIABLES: &str =
    "CARGO_TARGET_DIR GEM_HOME GOCACHE GOMODCACHE GOROOT JAVA_HOME VIRTUAL_ENV";
/// The variables that the sandbox passes on, besides those that name a mounted folder. The ones
/// that affect a build are passed so that a warm build stays valid.
const VARIABLES: &str = "PATH LANG LC_ALL LC_CTYPE TZ USER LOGNAME CC CXX CARGO_INCREMENTAL \
    CONDA_PREFIX GEM_PATH LD_LIBRARY_PATH NODE_PATH PYENV_VERSION PYTHONPATH RBENV_VERSION \
    RUSTFLAGS RUSTUP_TOOLCHAIN";
/// The variables that are set in the sandbox so that tools neither wait for a network nor watch for
/// changes.
const UNATTENDED: [(&str, &str); 5] = [
    ("CI", "true"),
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("UV_OFFLINE", "1"),
    ("npm_config_offline", "true"),
];

/// How a path appears in the sandbox.
pub enum Mount {
    Empty,
    ReadOnly,
    /// A writable mount whose writes are thrown away. Tools need to write because they lock their
    /// caches.
    Overlay,
    Link(PathBuf),
    /// A file that is shown with this text in place of its real content.
    Text(String),
}

/// The paths and variables of this machine that a sandboxed command gets.
pub struct Toolchains {
    /// The mounts, by path. A folder sorts before its content, which is the order in which they
    /// must be mounted.
    pub mounts: BTreeMap<PathBuf, Mount>,
    pub environment: Environment,
    /// The Chromium or Chrome that the `browser` command drives.
    pub browser: Option<PathBuf>,
}

impl Toolchains {
    pub fn find(environment: &Environment, workspace: &Path) -> Self {
        let home = &environment.home;
        let mut wanted = BTreeMap::new();
        let programs = program_folders(environment, workspace);
        for path in system().chain(programs.iter().flat_map(|folder| installation(folder, home))) {
            wanted.insert(path, Mount::ReadOnly);
        }
        let browser = find_browser(environment).filter(|program| !program.starts_with(workspace));
        let for_browser = browser.iter().flat_map(|_| browser::SANDBOX_PATHS);
        wanted.extend(for_browser.map(|path| (PathBuf::from(path), Mount::ReadOnly)));
        let whole = words(WHOLE_FOLDER_VARIABLES)
            .filter_map(|name| environment.var(name))
            .map(PathBuf::from);
        let parts = TOOLCHAIN_FOLDERS.iter().flat_map(|(variable, in_home, parts)| {
            let folder = environment.folder(variable, in_home);
            words(parts).map(move |part| folder.join(part).components().collect())
        });
        for path in whole.chain(parts) {
            let mount = if path.is_dir() { Mount::Overlay } else { Mount::ReadOnly };
            wanted.insert(path, mount);
        }
        let is_too_wide = |path: &Path| match path.canonicalize() {
            Ok(real) => home.starts_with(&real) || workspace.starts_with(&real),
            Err(_) => true,
        };
        wanted.retain(|path, _| {
            path.is_absolute() && !path.starts_with(workspace) && !is_too_wide(path)
        });

        let mut mounts = BTreeMap::new();
        for (path, mount) in wanted {
            if !path.ancestors().any(|above| mounts.contains_key(above)) {
                // Where `/bin` links to `usr/bin`, a program finds its own files only if the
                // sandbox has the same link.
                let link = path.read_link().ok().filter(|_| path.parent() == Some(Path::new("/")));
                mounts.insert(path, link.map_or(mount, Mount::Link));
            }
        }
        let own = mounts.keys().filter(|folder| !is_system_folder(folder));
        let secrets = own.flat_map(|folder| entries(folder));
        let secrets: Vec<_> = secrets
            .filter(|path| is_secret_file(&path.to_string_lossy()))
            .filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_file()))
            .collect();
        mounts.extend(secrets.into_iter().map(|path| (path, Mount::Text(String::new()))));
        mounts.extend(cargo_config(environment, workspace));
        mounts.entry(home.clone()).or_insert(Mount::Empty);

        let folders = TOOLCHAIN_FOLDERS.iter().map(|(variable, ..)| *variable);
        let names: Vec<_> =
            words(VARIABLES).chain(words(WHOLE_FOLDER_VARIABLES)).chain(folders).collect();
        Self { mounts, environment: environment.only(&names, &UNATTENDED), browser }
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split_whitespace()
}

fn system() -> impl Iterator<Item = PathBuf> {
    let installed = ["/", "/usr", "/usr/local"]
        .into_iter()
        .flat_map(|prefix| words(PREFIX_ENTRIES).map(move |part| Path::new(prefix).join(part)));
    let is_needed = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        words(ETC_PREFIXES).any(|start| name.starts_with(start))
    };
    let in_etc = entries(Path::new("/etc")).filter(is_needed);
    installed.chain(in_etc).chain(words(SYSTEM_PATHS).map(PathBuf::from))
}

/// Returns whether the distribution manages `folder`, so that it need not be searched for the
/// person's files.
fn is_system_folder(folder: &Path) -> bool {
    let under = ["/bin", "/sbin", "/etc", "/nix", "/sys", "/usr"];
    under.iter().any(|top| folder.starts_with(top)) && !folder.starts_with("/usr/local")
}

/// Returns the folders on the PATH, and the `bin` folders that the programs in them link to.
fn program_folders(environment: &Environment, workspace: &Path) -> BTreeSet<PathBuf> {
    let on_path = std::env::split_paths(environment.var("PATH").unwrap_or_default());
    // The agent can write the workspace, so no folder there may decide what the sandbox shows.
    let is_outside = |folder: &PathBuf| {
        folder.is_absolute() && folder.canonicalize().is_ok_and(|real| !real.starts_with(workspace))
    };
    let on_path: BTreeSet<_> = on_path.filter(is_outside).collect();
    let links = on_path
        .iter()
        .filter(|folder| !is_system_folder(folder))
        .flat_map(|folder| entries(folder));
    let programs =
        links.filter(|path| path.is_symlink()).filter_map(|link| link.canonicalize().ok());
    let linked: Vec<_> = programs
        .filter(|program| files::is_executable(program))
        .map(|program| {
            program.parent().filter(|parent| parent.ends_with("bin")).unwrap_or(&program).into()
        })
        .collect();
    on_path.into_iter().chain(linked).collect()
}

/// Returns the paths to mount for a folder of `programs`: the folder, and the libraries and data
/// beside it.
fn installation(programs: &Path, home: &Path) -> Vec<PathBuf> {
    let is_for_software = |folder: &Path| {
        folder
            .parent()
            .is_some_and(|parent| parent == Path::new("/opt") || parent == Path::new("/usr/local"))
    };
    match programs.parent().filter(|_| programs.ends_with("bin")) {
        Some(prefix) if is_for_software(prefix) => vec![prefix.into()],
        // Every program keeps its data, logins included, in `~/.local/share`.
        Some(prefix) if prefix.ends_with(".local") => vec![programs.into(), prefix.join("lib")],
        Some(prefix) if prefix != home => {
            words(PREFIX_ENTRIES).map(|part| prefix.join(part)).collect()
        }
        _ => vec![programs.into()],
    }
}

/// Returns copies of Cargo's config files, without the tables that can hold a token. Cargo finds
/// its downloads and its earlier builds only under the same settings.
fn cargo_config(environment: &Environment, workspace: &Path) -> Vec<(PathBuf, Mount)> {
    let above = workspace.ancestors().skip(1).map(|folder| folder.join(".cargo"));
    let copy = |folder: PathBuf| {
        let path = folder.join("config.toml");
        let mut config: toml::Table = text::read(&path, text::SMALL).ok()?.parse().ok()?;
        config.retain(|table, _| {
            matches!(table, "alias" | "build" | "profile" | "source" | "target")
        });
        Some((
            path,
            Mount::Text(secrets::masker(environment, None).mask(&config.to_string()).into()),
        ))
    };
    above.chain([environment.folder("CARGO_HOME", ".cargo")]).filter_map(copy).collect()
}
