//! The read-only folder in which a command finds its script and its helpers.

use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_sys::files;
use tempfile::TempDir;

use super::request::HelperFile;

/// The file name of a sandboxed command's script, in the read-only folder that also holds its
/// helpers.
pub const SCRIPT: &str = "script";

pub struct Kit {
    path: PathBuf,
    _folder: TempDir,
}

impl Kit {
    pub fn write(script: &str, helpers: &[HelperFile]) -> io::Result<Self> {
        let folder = files::private_temporary_folder()?;
        let kit = Self { path: folder.path().canonicalize()?, _folder: folder };
        kit.add(SCRIPT, script)?;
        for HelperFile { name, text } in helpers {
            kit.add(&format!("helpers/{name}"), text)?;
        }
        Ok(kit)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds an executable file to the folder that holds a sandboxed script and its helpers. Files
    /// in `bin` are on the script's PATH.
    pub fn add(&self, name: &str, text: &str) -> io::Result<()> {
        let file = self.path.join(name);
        fs::create_dir_all(file.parent().unwrap_or(&self.path))?;
        fs::write(&file, text)?;
        files::make_executable(&file)
    }
}
