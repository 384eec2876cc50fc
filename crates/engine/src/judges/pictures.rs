//! Collects the pictures that the work added or changed, for the judges that can see them.

use std::fs;
use std::path::{Path, PathBuf};

use judgectl_evidence::Masked;
use judgectl_evidence::evidence::Evidence;
use judgectl_sys::files;
use tempfile::TempDir;

const MAX_PICTURES: usize = 4;
/// The size limit of one picture. Anthropic's API accepts 5 MB of Base64.
const MAX_BYTES: u64 = 3_700_000;
/// The leading bytes and the name of each image format that both Anthropic and OpenAI accept.
const FORMATS: [(&[u8], &str); 4] =
    [(b"\x89PNG", "png"), (b"\xff\xd8\xff", "jpeg"), (b"GIF8", "gif"), (b"RIFF", "webp")];

pub struct Picture {
    /// The picture's path in the workspace.
    pub name: Masked,
    /// A copy of the picture under a numbered name, in a private folder that holds only such
    /// copies.
    pub file: PathBuf,
    pub format: &'static str,
}

#[derive(Default)]
pub struct Pictures {
    pub all: Vec<Picture>,
    _folder: Option<TempDir>,
}

impl Pictures {
    /// Copies the most recently changed pictures in the evidence. A picture that cannot be read is
    /// left out, and the packet only names it.
    pub fn of(evidence: &Evidence, workspace: &Path) -> Self {
        let inside = |name: &Masked| {
            let path = workspace.join(name.as_str());
            // A link could lead to any picture of the person's.
            let is_own = path.starts_with(workspace) && path.canonicalize().ok()? == path;
            let found = path
                .metadata()
                .ok()
                .filter(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES)?;
            is_own.then_some((found.modified().ok()?, name.clone(), path))
        };
        let mut found: Vec<_> = evidence.pictures().filter_map(inside).collect();
        found.sort_by_key(|(modified, ..)| std::cmp::Reverse(*modified));
        if found.is_empty() {
            return Self::default();
        }
        let Ok(folder) = files::private_temporary_folder() else {
            return Self::default();
        };
        let copy = |(number, (_, name, path)): (usize, (_, Masked, PathBuf))| {
            let bytes = fs::read(path).ok()?;
            let (_, format) = FORMATS.into_iter().find(|(start, _)| bytes.starts_with(start))?;
            let file = folder.path().join(format!("{number:04}.{format}"));
            fs::write(&file, bytes).ok().map(|()| Picture { name, file, format })
        };
        let all = found.into_iter().enumerate().filter_map(copy).take(MAX_PICTURES).collect();
        Self { all, _folder: Some(folder) }
    }
}
