//! Chooses the system folders, toolchains and variables that a sandboxed command gets. Apart from
//! the workspace, it sees nothing else of this machine.

mod programs_on_path;
mod virtual_environments;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::environment::Environment;
use judgectl_sys::files::entries;
use judgectl_sys::{resources, text};

use self::programs_on_path::ProgramMounts;
use super::browser::{self, find_browser};
use crate::secrets;

/// The subfolders that the sandbox shows of an installation prefix, such as `/usr` or a folder
/// whose `bin` is on the PATH.
const PREFIX_ENTRIES: &str = "bin sbin lib lib32 lib64 libexec include share";
const SYSTEM_PATHS: &str = "/nix/store /sys/devices/system/cpu /etc/ssl/certs /etc/ssl/openssl.cnf \
    /etc/pki/tls/certs /etc/pki/ca-trust /etc/maven/m2.conf /etc/maven/logging";
/// The libraries, developer tools and runtimes of macOS.
const MACOS_PATHS: &str = "/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes \
    /Library/Apple /Library/Developer/CommandLineTools /Library/Frameworks /Library/Java \
    /Library/Perl /Applications/Xcode.app /private/var/db/timezone /private/var/select";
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
    ("RBENV_ROOT", ".rbenv", "bin libexec plugins rbenv.d shims version versions"),
    ("ASDF_DATA_DIR", ".asdf", "."),
    ("VOLTA_HOME", ".volta", "."),
    ("SDKMAN_DIR", ".sdkman", "candidates"),
    ("GOPATH", "go", "pkg/mod pkg/sumdb"),
    ("GRADLE_USER_HOME", ".gradle", "caches jdks wrapper"),
    ("DOTNET_ROOT", ".dotnet", "dotnet host packs sdk sdk-manifests shared"),
    ("XDG_CACHE_HOME", ".cache", "deno/deps deno/npm deno/remote go-build ms-playwright node/corepack pnpm uv"),
    ("XDG_DATA_HOME", ".local/share", "gem mise pipx pnpm swiftly uv/python uv/tools"),
    ("HOME", "", ".gem/ruby .m2/repository .m2/wrapper .nuget/packages .tool-versions"),
    ("HOME", "", ".yarn/berry/cache .yarn/bin .yarn/lib .yarn/package.json"),
];
/// The variables that name a toolchain or build output folder, which the sandbox shows whole.
const WHOLE_FOLDER_VARIABLES: &str =
    "CARGO_TARGET_DIR COREPACK_HOME GEM_HOME GOCACHE GOMODCACHE GOROOT JAVA_HOME PNPM_HOME";
/// The environment variables that the sandbox passes on, besides those that name a mounted folder.
/// The ones that affect a build are passed so that a warm build stays valid.
const VARIABLES: &str = "PATH LANG LC_ALL LC_CTYPE TZ USER LOGNAME CC CXX CARGO_INCREMENTAL \
    CGO_CFLAGS CGO_ENABLED CGO_LDFLAGS CONDA_DEFAULT_ENV CONDA_PREFIX GEM_PATH GOEXPERIMENT GOFLAGS \
    GOTOOLCHAIN GOWORK LD_LIBRARY_PATH MAMBA_ROOT_PREFIX NODE_PATH PYENV_VERSION PYTHONPATH \
    RBENV_VERSION RUSTFLAGS RUSTUP_TOOLCHAIN VIRTUAL_ENV WORKON_HOME";
/// The tables of Cargo's config that hold no login.
const CARGO_TABLES: &str = "alias build net profile resolver source target term";
/// The variables that are set in the sandbox so that tools neither wait for a network nor watch for
/// changes.
const UNATTENDED: &[(&str, &str)] = &[
    ("CI", "true"),
    ("CARGO_NET_OFFLINE", "true"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("GOPROXY", "off"),
    ("UV_OFFLINE", "1"),
    ("npm_config_offline", "true"),
];

/// How a path appears in the sandbox.
pub enum Mount {
    Empty,
    /// An empty folder that the sandbox mounts to hide a folder inside another mount.
    Hidden,
    ReadOnly,
    /// A writable mount whose writes are thrown away. Tools need to write because they lock their
    /// caches.
    Overlay,
    Link(PathBuf),
    /// A file that is shown with this text in place of its real content.
    Text(String),
}

impl Mount {
    /// Returns the mount for `path` that allows writes, if it is a folder.
    fn writable(path: &Path) -> Self {
        if path.is_dir() { Self::Overlay } else { Self::ReadOnly }
    }
}

/// The folders of the project that a sandbox shows.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub root: &'a Path,
    pub working_folder: &'a Path,
}

impl Project<'_> {
    /// Returns the working folder, and each folder above it up to the root.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.working_folder.ancestors().take_while(|folder| folder.starts_with(self.root))
    }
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
    pub fn find(environment: &Environment, project: &Project) -> Self {
        let environment = &with_go_settings(environment);
        let browser = find_browser(environment).filter(|path| !path.starts_with(project.root));
        let mut wanted = for_programs(environment, project);
        let for_browser = browser.iter().flat_map(|_| browser::SANDBOX_PATHS).map(PathBuf::from);
        wanted.extend(system().chain(for_browser).map(|path| (path, Mount::ReadOnly)));
        wanted.extend(toolchain_folders(environment).map(|path| {
            let mount = Mount::writable(&path);
            (path, mount)
        }));

        let mut mounts = outermost(wanted, &environment.home, project.root);
        let own = mounts.iter().filter(|(folder, mount)| {
            matches!(mount, Mount::ReadOnly | Mount::Overlay) && !is_system_folder(folder)
        });
        let covers: Vec<_> =
            own.flat_map(|(folder, _)| covers(folder, environment, project)).collect();
        mounts.extend(covers);
        mounts.extend(cargo_config(environment, project.root));
        mounts.entry(environment.home.clone()).or_insert(Mount::Empty);

        let folders = TOOLCHAIN_FOLDERS.iter().map(|(variable, ..)| *variable);
        let names: Vec<_> =
            words(VARIABLES).chain(words(WHOLE_FOLDER_VARIABLES)).chain(folders).collect();
        Self { mounts, environment: environment.only(&names, UNATTENDED), browser }
    }
}

/// Returns the mounts for the programs on the PATH, and for the project's Python environments.
fn for_programs(environment: &Environment, project: &Project) -> BTreeMap<PathBuf, Mount> {
    let mut programs = ProgramMounts::new(&environment.home, project.root);
    for folder in std::env::split_paths(environment.var("PATH").unwrap_or_default()) {
        programs.add_folder(&folder);
    }
    for folder in virtual_environments::used_outside(environment, project) {
        programs.add_folder(&folder.join("bin"));
    }
    for interpreter in virtual_environments::interpreters_of_inner(project) {
        programs.add_target(&interpreter);
    }
    programs.mounts
}

fn toolchain_folders(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let whole = words(WHOLE_FOLDER_VARIABLES).filter_map(|name| environment.var(name));
    let parts = TOOLCHAIN_FOLDERS.iter().flat_map(|(variable, in_home, parts)| {
        // `GOPATH` can be a list, and Go downloads to its first folder.
        let folders = environment.folder(variable, in_home);
        let folder = std::env::split_paths(&folders).next().unwrap_or_default();
        words(parts).map(move |part| folder.join(part).components().collect())
    });
    whole.map(PathBuf::from).chain(parts)
}

/// Returns those of the `wanted` mounts that exist, lie inside no other, and show neither the whole
/// `home` nor the project's `root`.
fn outermost(
    wanted: BTreeMap<PathBuf, Mount>,
    home: &Path,
    root: &Path,
) -> BTreeMap<PathBuf, Mount> {
    let is_narrow = |path: &Path| {
        path.canonicalize().is_ok_and(|real| !home.starts_with(&real) && !root.starts_with(&real))
    };
    let mount_points = resources::mount_points();
    let mut mounts = BTreeMap::new();
    for (path, mount) in wanted {
        let is_shown = path.ancestors().any(|above| mounts.contains_key(above));
        if is_shown || !path.is_absolute() || path.starts_with(root) || !is_narrow(&path) {
            continue;
        }
        let mount = match (path.read_link(), mount) {
            // Where `/bin` links to `usr/bin`, a program finds its own files only if the sandbox has
            // the same link.
            (Ok(target), _) if path.parent() == Some(Path::new("/")) => Mount::Link(target),
            (_, Mount::Overlay) if has_mount_below(&path, &mount_points) => Mount::ReadOnly,
            (_, mount) => mount,
        };
        mounts.insert(path, mount);
    }
    mounts
}

/// Returns the mounts that cover what a toolchain's `folder` must not show: its secret files, and
/// other projects' Python virtual environments.
fn covers(folder: &Path, environment: &Environment, project: &Project) -> Vec<(PathBuf, Mount)> {
    let secrets = entries(folder)
        .filter(|path| is_secret_file(&path.to_string_lossy()))
        .filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_file()))
        .map(|path| (path, Mount::Text(String::new())));
    let unused = virtual_environments::unused_within(folder, environment, project);
    secrets.chain(unused.into_iter().map(|path| (path, Mount::Hidden))).collect()
}

pub fn has_mount_below(folder: &Path, mount_points: &[PathBuf]) -> bool {
    mount_points.iter().any(|point| point != folder && point.starts_with(folder))
}

fn is_compiled(program: &Path) -> bool {
    /// The first bytes of an ELF file, of a Mach-O file, and of a bundle of those.
    const SIGNATURES: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let start = || text::read_start(program, 4).unwrap_or_default();
    program.is_file() && SIGNATURES.contains(&start().as_slice())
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
    installed.chain(in_etc).chain(words(SYSTEM_PATHS).chain(words(MACOS_PATHS)).map(PathBuf::from))
}

/// Returns whether the distribution manages `folder`, so that it need not be searched for the
/// person's files.
fn is_system_folder(folder: &Path) -> bool {
    let under = ["/bin", "/sbin", "/etc", "/nix", "/sys", "/usr", "/System", "/Library"];
    under.iter().any(|top| folder.starts_with(top)) && !folder.starts_with("/usr/local")
}

/// Returns `environment` with the settings that `go env -w` has stored, as variables. The file itself
/// is not shown, because it can hold a proxy's password.
fn with_go_settings(environment: &Environment) -> Environment {
    let usual = || environment.folder("XDG_CONFIG_HOME", ".config").join("go/env");
    let file = environment.var("GOENV").map_or_else(usual, PathBuf::from);
    let text = text::read(&file, text::SMALL).unwrap_or_default();
    let settings = text.lines().filter_map(|line| line.trim().split_once('='));
    let mut vars = environment.vars().clone();
    for (name, value) in settings.filter(|(name, _)| environment.var(name).is_none()) {
        vars.insert(name.into(), value.into());
    }
    environment.clone().with_vars(vars)
}

/// Returns the mounts for Cargo's config files, without the tables that can hold a token. Cargo finds
/// its downloads and its earlier builds only under the same settings.
fn cargo_config(environment: &Environment, workspace: &Path) -> Vec<(PathBuf, Mount)> {
    let above = workspace.ancestors().skip(1).map(|folder| folder.join(".cargo"));
    let masker = secrets::masker(environment, None);
    let copy = |folder: PathBuf| {
        let path = folder.join("config.toml");
        let text = text::read(&path, text::SMALL).ok()?;
        let mut config: toml::Table = text.parse().ok()?;
        let tables = config.len();
        config.retain(|table, _| words(CARGO_TABLES).any(|harmless| harmless == table));
        // A comment can hold an old token.
        let is_harmless =
            config.len() == tables && !text.contains('#') && !masker.finds_secret(&text);
        let cleaned = || Mount::Text(masker.mask(&config.to_string()).into());
        Some((path, if is_harmless { Mount::ReadOnly } else { cleaned() }))
    };
    above.chain([environment.folder("CARGO_HOME", ".cargo")]).filter_map(copy).collect()
}
