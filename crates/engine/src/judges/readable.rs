//! What a judge's tools may read: the workspace less its secrets, the diff file, and nothing else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_evidence::paths::is_build_output;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::files;
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use crate::secrets::{self, hidden};

/// What every decoy holds.
pub const DECOY: &str = "a-decoy-from-judgectl";
/// A larger file is data, which is not searched for secrets.
const MOST_SEARCHED_BYTES: u64 = 1 << 20;

pub struct Readable {
    pub workspace: PathBuf,
    /// Where the judge runs. It holds the masked copies, and no instructions or settings.
    pub folder: PathBuf,
    diff_folder: Option<PathBuf>,
    /// Files and folders in the workspace. None is a link, or lies in another.
    pub hidden: Vec<PathBuf>,
    pub decoys: Decoys,
    /// Out of the judge's reach, but for `folder`.
    private: TempDir,
}

/// Files with which a program proves, before a model is asked, that it keeps to the limits.
pub struct Decoys {
    pub open: PathBuf,
    /// Beside `open`, and to be denied as a secret file is.
    pub denied: PathBuf,
    pub outside: PathBuf,
}

impl Readable {
    pub async fn of(
        workspace: &Path,
        diff_file: Option<&Path>,
        masker: &Masker,
    ) -> io::Result<Self> {
        let private = files::private_temporary_folder()?;
        let root = private.path().canonicalize()?;
        let (workspace, folder) = (workspace.canonicalize()?, root.join("judge"));
        fs::create_dir_all(folder.join("decoys"))?;
        let [open, denied, outside] =
            ["judge/decoys/open", "judge/decoys/denied", "outside"].map(|name| root.join(name));
        [&open, &denied, &outside].into_iter().try_for_each(|file| fs::write(file, DECOY))?;

        let (from, to, masker) = (workspace.clone(), folder.join("masked"), masker.clone());
        let hidden = spawn_blocking(move || hide(&from, &to, &masker)).await?;
        let diff_folder = diff_file.and_then(Path::parent).map(Path::to_owned);
        let decoys = Decoys { open, denied, outside };
        Ok(Self { workspace, folder, diff_folder, hidden, decoys, private })
    }

    pub fn allowed(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.workspace, &self.folder].into_iter().chain(&self.diff_folder)
    }

    /// A place for the program's own settings.
    pub fn private_file(&self, name: &str) -> PathBuf {
        self.private.path().join(name)
    }

    /// What a judge needs to know when a read is denied.
    pub fn advice(&self) -> String {
        let copies = self.folder.join("masked");
        let advice = " Secret files and the repository's history are denied.";
        match copies.exists() {
            true => format!(
                "{advice} So is any other file that holds a secret: read its masked copy, under \
                 the same relative path in {}.",
                copies.display()
            ),
            false => advice.into(),
        }
    }
}

/// A file that only holds a secret among other things is hidden too, and gets a masked copy.
fn hide(workspace: &Path, copies: &Path, masker: &Masker) -> Vec<PathBuf> {
    let holds_secret = |file: &Path| {
        let Ok(relative) = file.strip_prefix(workspace) else { return false };
        let is_searched = !is_build_output(&relative.to_string_lossy())
            && file.metadata().is_ok_and(|it| it.len() <= MOST_SEARCHED_BYTES);
        let text = is_searched.then(|| secrets::read(file)).flatten();
        let Some(text) = text.filter(|it| !it.contains('\0') && masker.finds_secret(it)) else {
            return false;
        };
        let copy = copies.join(relative);
        // Without its copy the file is hidden all the same.
        let _ = fs::create_dir_all(copy.parent().unwrap_or(copies))
            .and_then(|()| fs::write(&copy, masker.mask(&text).as_str()));
        true
    };
    let found = hidden::find(workspace, holds_secret).into_iter();
    let found: BTreeSet<_> =
        found.filter(|it| it.starts_with(workspace) && !it.is_symlink()).collect();
    let is_outermost = |path: &&PathBuf| !path.ancestors().skip(1).any(|it| found.contains(it));
    found.iter().filter(is_outermost).cloned().collect()
}
