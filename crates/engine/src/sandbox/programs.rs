//! Tells a judge which runtimes, browsers and database servers its trials can use.

use std::path::{Path, PathBuf};

use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::browser::{self, find_browser};

const RUNTIMES: &str =
    "python3 python node bun deno cargo go java dotnet ruby php perl swift gcc clang make curl";
const DATABASES: &str = "sqlite3 postgres mysqld mariadbd redis-server valkey-server mongod";
/// The folder in which Debian keeps each version of PostgreSQL's server, which is not on the PATH.
const POSTGRESQL: &str = "/usr/lib/postgresql";

/// Returns the sentences of a judge's prompt that list what the sandbox has.
pub fn describe_programs(environment: &Environment) -> String {
    let on_path = |names: &'static str| -> Vec<String> {
        let found = names.split(' ').filter(|name| environment.find(name).is_some());
        found.map(String::from).collect()
    };
    let mut databases = on_path(DATABASES);
    let servers = files::entries(Path::new(POSTGRESQL)).map(|version| version.join("bin/postgres"));
    let newest: Option<PathBuf> = servers.filter(|server| files::is_executable(server)).max();
    databases.extend(newest.map(|server| server.display().to_string()));
    let list = |names: Vec<String>| if names.is_empty() { "none".into() } else { names.join(", ") };
    let browser = match find_browser(environment) {
        Some(_) => browser::HELP,
        None => "There is no browser, so a web page can only be read.",
    };
    format!(
        "Runtimes and tools: {}. Database servers, which a trial must start itself: {}.\n{browser}\n",
        list(on_path(RUNTIMES)),
        list(databases)
    )
}
