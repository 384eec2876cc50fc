//! What a caller asks the sandbox to run, and where it finds the results.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use judgectl_messages::Language;
use judgectl_snapshot::FileVersion;

/// A script to run in the sandbox, with everything that it gets besides the project's files.
pub struct SandboxRequest<'a> {
    pub script: &'a str,
    pub time_limit: Duration,
    /// The language of what judgectl itself adds to the output.
    pub language: Language,
    /// The file versions to show in place of the current ones. Their paths are relative to the
    /// sandbox's root.
    pub earlier: Vec<FileVersion>,
    /// The names and values of environment variables to add for the script. They replace the
    /// sandbox's own of the same name.
    pub variables: Vec<(String, String)>,
    pub helpers: Vec<HelperFile>,
    /// A callback that is given the script's output folder at the start, so that the folder can be
    /// read while the script runs.
    pub on_start: &'a (dyn Fn(&OutputFolder) + Sync),
}

/// A read-only, executable file in the folder that `JUDGECTL_HELPERS` names, such as a test runner's reporter.
pub struct HelperFile {
    /// The file's path, relative to the folder that `JUDGECTL_HELPERS` names.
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

/// The folder that `JUDGECTL_OUT` names. It is all that outlasts a script, and its links must not be
/// followed.
#[derive(Clone)]
pub struct OutputFolder {
    path: PathBuf,
    /// The folder that stood for `/`, if the script ran on a copy of the project.
    mirror: Option<String>,
    /// The guard that keeps the output folder in existence until it is dropped.
    _owner: Arc<dyn Send + Sync>,
}

impl OutputFolder {
    pub(super) fn new(
        path: &Path,
        mirror: Option<&Path>,
        owner: impl Send + Sync + 'static,
    ) -> Self {
        let mirror = mirror.map(|mirror| mirror.to_string_lossy().into());
        Self { path: path.into(), mirror, _owner: Arc::new(owner) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns a `text` that the script wrote, with the paths in the sandbox's copy of the project
    /// changed back to the person's real paths.
    pub fn with_original_paths(&self, text: String) -> String {
        match &self.mirror {
            Some(mirror) => text.replace(mirror, ""),
            None => text,
        }
    }
}
