//! Tells a judge which runtimes, browsers and database servers its trials can use.

use std::path::{Path, PathBuf};

use judgectl_core::goal::terms::SandboxKind;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::browser::{self, find_browser};

const RUNTIMES: &str =
    "python3 python node bun deno cargo go java dotnet ruby php perl swift gcc clang make curl";
const DATABASES: &str = "sqlite3 postgres mysqld mariadbd redis-server valkey-server mongod";
/// The folder in which Debian keeps each version of PostgreSQL's server, which is not on the PATH.
const POSTGRESQL: &str = "/usr/lib/postgresql";

const LIMITS_OF_COPY: &str = "On this machine a trial runs in a copy of the workspace, at another \
    path: use relative paths, and $TMPDIR in place of /tmp. It can open no socket, not even on \
    loopback, so there is no server and no browser, and a web page can only be read.";

/// Returns the sentences of a judge's prompt that list what the sandbox has.
pub fn describe_programs(environment: &Environment, kind: Option<SandboxKind>) -> String {
    let on_path = |names: &'static str| -> Vec<String> {
        let found = names.split(' ').filter(|name| environment.find(name).is_some());
        found.map(String::from).collect()
    };
    let list = |names: Vec<String>| if names.is_empty() { "none".into() } else { names.join(", ") };
    if kind == Some(SandboxKind::Copy) {
        return format!("Runtimes and tools: {}.\n{LIMITS_OF_COPY}\n", list(on_path(RUNTIMES)));
    }
    let mut databases = on_path(DATABASES);
    let servers = files::entries(Path::new(POSTGRESQL)).map(|version| version.join("bin/postgres"));
    let newest: Option<PathBuf> = servers.filter(|server| files::is_executable(server)).max();
    databases.extend(newest.map(|server| server.display().to_string()));
    let browser = match find_browser(environment) {
        Some(_) => browser::HELP,
        None => "There is no browser, so a web page can only be read.",
    };
    format!(
        "It has a loopback of its own. Runtimes and tools: {}. Database servers, which a trial must start itself: {}.\n{browser}\n",
        list(on_path(RUNTIMES)),
        list(databases)
    )
}
