//! A home, a workspace and an environment that share nothing with the person running the tests.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::net::{self, AddressFamily, SocketType};
use serde_json::json;
use tempfile::TempDir;

use crate::hosts::on_path;
use crate::{Api, Command, Hosts, Process, managed, process};

const API_KEY: &str = "dummy-key-for-the-scripted-api";

/// A temporary folder holding `home`, `bin`, `tmp` and the workspace.
///
/// It starts with a plain workspace and no host. Paths given to its methods are relative to the
/// workspace, unless absolute. Dropping it ends its processes and removes it.
pub struct Sandbox {
    root: PathBuf,
    workspace: PathBuf,
    env: BTreeMap<String, OsString>,
    is_managed: bool,
    _folder: TempDir,
    _closed_port: OwnedFd,
}

/// Methods that create and configure a test sandbox.
impl Sandbox {
    pub fn new(judgectl: impl AsRef<Path>) -> Self {
        let folder = TempDir::with_prefix("judgectl-").expect("a temporary folder");
        let root = folder.path().canonicalize().expect("the temporary folder's real path");
        for name in ["bin", "home", "tmp", "workspace"] {
            fs::create_dir(root.join(name)).expect("a folder in the sandbox");
        }
        let (socket, closed) = closed_port();
        let sandbox = Self {
            root: root.clone(),
            workspace: root.join("workspace"),
            env: BTreeMap::new(),
            is_managed: false,
            _folder: folder,
            _closed_port: socket,
        };
        sandbox.write(
            sandbox.home().join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n",
        );
        sandbox.skip_onboarding();
        sandbox
            .with_program("judgectl", judgectl)
            .with_program("git", on_path("git"))
            .with_env(process::MARKER, &root)
            .with_env("HOME", root.join("home"))
            .with_env("TMPDIR", root.join("tmp"))
            .with_env("PATH", format!("{}/bin:/usr/bin:/bin", root.display()))
            .with_env("LANG", "C.UTF-8")
            .with_env("GIT_CONFIG_NOSYSTEM", "1")
            .with_env("ANTHROPIC_API_KEY", API_KEY)
            .with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .with_env("DISABLE_AUTOUPDATER", "1")
            .with_url(&format!("http://{closed}"))
    }

    /// Puts Claude Code and Codex on the sandbox's PATH, in the versions [under
    /// test](Hosts::under_test), talking to `api`.
    pub fn with_hosts(self, api: &Api) -> Self {
        self.with_api(api).with_claude().with_codex()
    }

    /// Points Claude Code and Codex at the mock model `api`. Until this is called, their
    /// connections are refused.
    pub fn with_api(self, api: &Api) -> Self {
        self.with_url(&api.url())
    }

    pub fn with_claude(self) -> Self {
        self.with_program("claude", Hosts::under_test().claude())
    }

    pub fn with_codex(self) -> Self {
        self.with_program("codex", Hosts::under_test().codex())
            .with_program("node", on_path("node"))
    }

    /// Configures Codex to work in the sandbox as the agent, without asking whether to trust the
    /// folder and without checking for updates.
    pub fn with_codex_at_work(self) -> Self {
        self.codex_config(&format!(
            "check_for_update_on_startup = false\nfeatures.daemon_updates = false\n\
             sandbox_mode = 'workspace-write'\nsandbox_workspace_write.exclude_slash_tmp = true\n\
             projects.'{}'.trust_level = 'trusted'",
            self.workspace.display()
        ));
        self
    }

    /// Puts `program` on the PATH as `name`, in place of any other.
    pub fn with_program(self, name: &str, program: impl AsRef<Path>) -> Self {
        let link = self.bin().join(name);
        fs::remove_file(&link).ok();
        symlink(program, link).expect("a link in the sandbox");
        self
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// Logs Claude Code in with a dummy subscription in place of the API key.
    pub fn with_subscription(self) -> Self {
        self.with_plan("max")
    }

    /// Logs Claude Code in with a dummy Team subscription, under which it allows a mod to do less.
    pub fn with_team_plan(self) -> Self {
        self.with_plan("team")
    }

    /// Gives every program of this sandbox, and no other, `/etc/claude-code/{file_name}`.
    pub fn with_managed(mut self, file_name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(managed::folder(&self.root).join(file_name), contents);
        self.is_managed = true;
        self
    }

    fn with_plan(self, plan: &str) -> Self {
        let login = json!({"claudeAiOauth": {
            "accessToken": API_KEY,
            "scopes": ["user:inference"],
            "subscriptionType": plan,
        }});
        self.write(self.home().join(".claude/.credentials.json"), login.to_string());
        self.without_env("ANTHROPIC_API_KEY")
    }

    /// Makes the workspace a git repository, with what it holds as the first commit on `main`.
    pub fn with_git(self) -> Self {
        self.git(["init", "--initial-branch=main"]);
        self.commit("Start");
        self
    }

    /// Gives the workspace a name with spaces and Japanese.
    pub fn with_awkward_name(self) -> Self {
        self.with_name("作業 フォルダ (new)")
    }

    pub fn with_name(mut self, name: &str) -> Self {
        let renamed = self.root.join(name);
        fs::create_dir_all(renamed.parent().expect("a folder in the sandbox"))
            .expect("its parents");
        fs::rename(&self.workspace, &renamed).expect("a renamed workspace");
        self.workspace = renamed;
        self.skip_onboarding();
        self
    }

    fn with_url(self, url: &str) -> Self {
        // With analytics on, Codex waits five seconds on exit when offline. Left to itself, it
        // retries a server error for half a minute.
        let config = format!(
            r#"model_provider = "scripted"
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
experimental_bearer_token = "{API_KEY}"
"#
        );
        self.write(self.home().join(".codex/config.toml"), config);
        self.with_env("ANTHROPIC_BASE_URL", url)
    }

    fn skip_onboarding(&self) {
        let state = json!({
            "hasCompletedOnboarding": true,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [&API_KEY[API_KEY.len() - 20..]]},
            "projects": {self.workspace.to_string_lossy(): {"hasTrustDialogAccepted": true}},
        });
        self.write(self.home().join(".claude.json"), state.to_string());
    }
}

/// Methods for a test sandbox's paths and files.
impl Sandbox {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// Returns the sandbox's `bin` folder, which comes first on its PATH.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace.join(path)
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Writes a file and the folders above it, and returns its full path.
    #[track_caller]
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        let folder = path.parent().expect("a file's path");
        if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&path, contents)) {
            panic!("cannot write {}: {error}", path.display());
        }
        path
    }

    /// Writes the user's judgectl configuration.
    pub fn config(&self, toml: &str) -> PathBuf {
        self.write(self.home().join(".config/judgectl/config.toml"), toml)
    }

    /// Adds to the user's Codex configuration. Write tables inline or with dotted keys.
    pub fn codex_config(&self, toml: &str) {
        let path = self.home().join(".codex/config.toml");
        self.write(&path, format!("{toml}\n{}", self.read(&path)));
    }

    /// Puts a `sh` script on the PATH as `name`, in place of any other, and returns its full path.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.bin().join(name);
        // A child writes it: were the file open here while another test forks, running it could
        // fail with "Text file busy". It unlinks first so as not to write through to a real host.
        self.command("/bin/sh")
            .args(["-c", r#"rm -f "$0" && cat > "$0" && chmod +x "$0""#])
            .arg(&path)
            .stdin(format!("#!/bin/sh\n{body}\n"))
            .run()
            .assert_code(0);
        path
    }
}

/// Methods that start and inspect a test sandbox's processes.
impl Sandbox {
    /// Returns a command that runs `program` in the workspace, with the sandbox's environment
    /// variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let command = match self.is_managed {
            true => managed::launcher(&self.root).arg(program),
            false => Command::new(program),
        };
        let command = command.current_dir(&self.workspace);
        self.env.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    pub fn judgectl(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        self.command(self.bin().join("judgectl")).args(args)
    }

    pub fn claude(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        self.command(self.bin().join("claude")).args(args)
    }

    pub fn codex(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        self.command(self.bin().join("codex")).args(args)
    }

    /// Runs git, which must succeed, and returns its stdout without the last newline.
    #[track_caller]
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        self.command("git").args(args).run().assert_code(0).stdout.trim_end().to_owned()
    }

    /// Commits everything in the workspace.
    #[track_caller]
    pub fn commit(&self, message: &str) {
        self.git(["add", "--all"]);
        self.git(["commit", "--allow-empty", "--message", message]);
    }

    /// The live processes that were started in this sandbox, however indirectly.
    pub fn processes(&self) -> Vec<Process> {
        process::list(&self.root)
    }

    /// Gives the sandbox's processes a moment to end, and panics with those that do not.
    #[track_caller]
    pub fn assert_no_process_left(&self) {
        process::assert_none_left(&self.root, None);
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        process::kill_all(&self.root);
    }
}

/// Reserves a closed loopback port, and returns its socket and address. A socket that is bound but
/// not listening refuses connections, and keeps others off its port.
fn closed_port() -> (OwnedFd, SocketAddr) {
    let socket = net::socket(AddressFamily::INET, SocketType::STREAM, None).expect("a socket");
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC).expect("a private socket");
    net::bind(&socket, &SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).expect("a loopback port");
    let address = net::getsockname(&socket).ok().and_then(|address| address.try_into().ok());
    (socket, address.expect("the socket's address"))
}
