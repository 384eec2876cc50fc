//! What a caller asks the sandbox to run.

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;

use judgectl_messages::Language;
use judgectl_snapshot::FileVersion;

/// The folder in the sandbox that holds a request's [`HelperFile`]s.
pub const HELPERS_PATH: &str = "/run/judgectl/helpers";
/// The folder in the sandbox that `JUDGECTL_OUT` names.
pub const OUTPUT_PATH: &str = "/run/judgectl/out";

/// A script to run in the sandbox, with everything that it gets besides the project's files.
pub struct SandboxRequest<'a> {
    pub script: &'a str,
    pub time_limit: Duration,
    /// The language of what judgectl itself adds to the output.
    pub language: Language,
    /// The file versions to show in place of the current ones. Their paths are relative to the
    /// sandbox's root.
    pub earlier: Vec<FileVersion>,
    /// The names and values of variables to add. They replace the sandbox's own of the same name.
    pub variables: Vec<(String, String)>,
    pub helpers: Vec<HelperFile>,
    /// Is told where the folder that `JUDGECTL_OUT` names can be read while the script runs.
    pub on_start: &'a (dyn Fn(&Path) + Sync),
}

/// A read-only, executable file in [`HELPERS_PATH`], such as a test runner's reporter.
pub struct HelperFile {
    /// The file's path, relative to [`HELPERS_PATH`].
    pub name: &'static str,
    pub text: Cow<'static, str>,
}

impl<'a> SandboxRequest<'a> {
    /// Creates a request to run `script` on the current files, with nothing added.
    pub fn new(script: &'a str, time_limit: Duration, language: Language) -> Self {
        Self {
            script,
            time_limit,
            language,
            earlier: Vec::new(),
            variables: Vec::new(),
            helpers: Vec::new(),
            on_start: &|_| {},
        }
    }
}
