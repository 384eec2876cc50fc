//! Decides whose a file is: the project's, the machine's or the person's.
//!
//! | A file that | Is |
//! |---|---|
//! | git tracks, or would track | the project's |
//! | git ignores, and a tool can make again | the machine's |
//! | git ignores otherwise, or is an uncommitted secret file | the person's |
//!
//! When in doubt between the last two rows, a file is the person's.

mod listing;
mod machine;
mod unignored;

use std::path::Path;

use judgectl_evidence::secrets::is_secret_file;
use judgectl_sys::text;

pub use self::listing::{FilesByOwner, is_history};
pub use self::machine::is_installed;
pub use self::unignored::unignored_since;

/// The owner of a file or folder in a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The file belongs to the project. Judges and trials may see it, and checkpoints hold it.
    Project,
    /// The file is ignored by git, and a tool can make it again. Trials may use it, and deleting it
    /// loses nothing.
    Machine,
    /// The file is private to the person. No judge or trial may see it, and it may be the only
    /// copy.
    Person,
}

impl Owner {
    /// Returns the owner of `path`, an absolute path that git neither tracks nor ignores.
    pub fn of_untracked(path: &Path) -> Self {
        if holds_secrets(path) { Self::Person } else { Self::Project }
    }

    /// Returns the owner of `path`, which git ignores. `ignored_as` is the outermost part of `path`
    /// that an ignore rule matches. Both are absolute.
    ///
    /// The answer for a folder is the default for its content. A folder of tool output can hold a
    /// secret file, and a private folder of the person's can hold a Python virtual environment.
    pub fn of_ignored(path: &Path, ignored_as: &Path) -> Self {
        let mut inner = path.ancestors().take_while(|part| part.starts_with(ignored_as));
        let is_machines = machine::is_output(ignored_as) || inner.any(machine::is_installed);
        if is_machines && !holds_secrets(path) { Self::Machine } else { Self::Person }
    }
}

/// Returns whether the file at `path` is a secret file. A file of certificates is not, because
/// certificates are public and libraries do not start without theirs.
pub fn holds_secrets(path: &Path) -> bool {
    let is_public = || {
        is_pem(path) && text::read(path, text::SMALL).is_ok_and(|text| is_certificate(path, &text))
    };
    is_secret_file(&path.to_string_lossy()) && !path.is_dir() && !is_public()
}

/// Returns whether `path` is a `.pem` file whose `text` has certificates and no private key.
pub fn is_certificate(path: &Path, text: &str) -> bool {
    is_pem(path) && text.contains("CERTIFICATE") && !text.contains("PRIVATE")
}

fn is_pem(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "pem")
}
