//! Defines what a judge's tools may read: the workspace without its secrets, the evidence files, and
//! nothing else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use judgectl_evidence::paths::is_build_output;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use crate::secrets::{self, PrivateFiles, hidden};

/// The content of every decoy file with which a judge's read limits are tested.
pub const DECOY: &str = "a-decoy-from-judgectl";
/// The sentence of the system prompt that tells a judge what its tools cannot read.
pub const DENIED: &str =
    " Secret files, the person's ignored files and the repository's history are denied.";
/// The size above which a file counts as data, and is not searched for secrets.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;

/// The folders that a judge may read, and the files in them that are hidden from it.
pub struct Readable {
    /// The working folder, or the repository that it is a package of.
    pub workspace: PathBuf,
    /// The folder that the judge runs in. It holds the masked copies of the files that contain
    /// secrets, and no instructions or settings.
    pub folder: PathBuf,
    evidence_folder: Option<PathBuf>,
    /// The files and folders in the workspace that the judge may not read. None of them is a link,
    /// or lies inside another.
    pub hidden: Vec<PathBuf>,
    pub decoys: Decoys,
    /// A temporary folder of which the judge can read only the subfolder `folder`.
    private: TempDir,
}

/// The files with which a judge's read limits are tested before a model is asked.
pub struct Decoys {
    /// A decoy file that the judge must be able to read.
    pub open: PathBuf,
    /// A decoy file, beside the readable one in `open`, that must be denied to the judge in the
    /// same way as a secret file.
    pub denied: PathBuf,
    /// A decoy file outside every folder that the judge may read.
    pub outside: PathBuf,
}

impl Readable {
    pub async fn of(
        working_folder: &Path,
        evidence_folder: Option<&Path>,
        masker: &Masker,
        environment: &Environment,
    ) -> io::Result<Self> {
        let private = files::private_temporary_folder()?;
        let root = private.path().canonicalize()?;
        let folder = root.join("judge");
        fs::create_dir_all(folder.join("decoys"))?;
        let [open, denied, outside] =
            ["judge/decoys/open", "judge/decoys/denied", "outside"].map(|name| root.join(name));
        [&open, &denied, &outside].into_iter().try_for_each(|file| fs::write(file, DECOY))?;

        let working_folder = working_folder.canonicalize()?;
        let copies = folder.join("masked");
        let (masker, environment) = (masker.clone(), environment.clone());
        let find_hidden = move || {
            let private = PrivateFiles::current(&environment, &working_folder);
            (hide(&private, &copies, &masker), private.root)
        };
        let (hidden, workspace) = spawn_blocking(find_hidden).await?;
        let evidence_folder = evidence_folder.map(Path::to_owned);
        let decoys = Decoys { open, denied, outside };
        Ok(Self { workspace, folder, evidence_folder, hidden, decoys, private })
    }

    pub fn allowed(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.workspace, &self.folder].into_iter().chain(&self.evidence_folder)
    }

    /// Returns a path for a file that the judge's tools cannot read, such as its program's
    /// settings.
    pub fn private_file(&self, name: &str) -> PathBuf {
        self.private.path().join(name)
    }

    /// Returns the sentences of the system prompt that tell a judge which files are denied, and
    /// where their masked copies are.
    pub fn advice(&self) -> String {
        let copies = self.folder.join("masked");
        if copies.exists() {
            format!(
                "{DENIED} So is any other file that holds a secret: read its masked copy, under \
                 the same relative path in {}.",
                copies.display()
            )
        } else {
            DENIED.into()
        }
    }
}

/// Returns the paths in the workspace to hide from a judge. An ordinary file that contains a secret
/// is hidden too, and a masked copy of it is written under `copies`.
fn hide(private: &PrivateFiles, copies: &Path, masker: &Masker) -> Vec<PathBuf> {
    let workspace = &private.root;
    let holds_secret = |file: &Path| {
        let Ok(relative) = file.strip_prefix(workspace) else { return false };
        let is_searched = !is_build_output(&relative.to_string_lossy())
            && file.metadata().is_ok_and(|metadata| metadata.len() <= MAX_SEARCHED_BYTES);
        let text = is_searched.then(|| secrets::read(file)).flatten();
        let Some(text) = text.filter(|text| !text.contains('\0') && masker.finds_secret(text))
        else {
            return false;
        };
        let copy = copies.join(relative);
        // Without its copy the file is hidden all the same.
        let _ = fs::create_dir_all(copy.parent().unwrap_or(copies))
            .and_then(|()| fs::write(&copy, masker.mask(&text).as_str()));
        true
    };
    let found = hidden::find(private, None, holds_secret).into_iter();
    let found: BTreeSet<_> =
        found.filter(|path| path.starts_with(workspace) && !path.is_symlink()).collect();
    let is_outermost =
        |path: &&PathBuf| !path.ancestors().skip(1).any(|ancestor| found.contains(ancestor));
    found.iter().filter(is_outermost).cloned().collect()
}
