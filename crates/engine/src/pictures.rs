//! Loads the pictures that the work or a trial wrote, in a form that the judges' models can take.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use image::{DynamicImage, ImageFormat};
use judgectl_evidence::evidence::Evidence;
use judgectl_evidence::picture::{Picture, PictureFormat};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, masked};
use judgectl_sys::files;
use tempfile::TempDir;

/// The maximum number of image files for the judges that are taken from the work, or from one run
/// of a trial.
const MAX_FILES: usize = 4;
/// The maximum number of pictures that the judges get from the work or from one run of a trial,
/// after tall images have been cut into parts.
const MAX_PARTS: usize = 8;
/// The size limit of one picture. Anthropic's API accepts 5 MB of Base64.
const MAX_BYTES: usize = 3_700_000;
/// The size limit, in bytes, of an image file, which may still be cut into smaller pictures.
const MAX_FILE_BYTES: u64 = 20_000_000;
/// The longest side of a picture, in pixels, that Anthropic's API accepts.
const MAX_SIDE: u32 = 8000;
/// The least height, in pixels, of the parts that a tall picture is cut into. Models scale down
/// anything much larger.
const PART_HEIGHT: u32 = 1000;
/// The rows of pixels that two adjacent parts of a tall picture share, so that no line of text is
/// only seen cut in half.
const OVERLAP: u32 = 40;

/// Returns the most recently changed pictures in the evidence. A picture that cannot be read is left
/// out, and the packet only names it.
pub fn of_work(evidence: &Evidence, workspace: &Path, masker: &Masker) -> Vec<Picture> {
    let inside = |name: &Masked| {
        let path = workspace.join(name.as_str());
        // A link could lead to any picture of the person's.
        let is_own = path.starts_with(workspace)
            && path.canonicalize().ok()? == path
            && !masker.is_private(name);
        is_own.then_some((Reverse(path.metadata().ok()?.modified().ok()?), name.clone(), path))
    };
    let mut found: Vec<_> = evidence.pictures().filter_map(inside).collect();
    found.sort();
    load_all(found.into_iter().map(|(_, name, path)| (name, path)))
}

/// Returns the pictures directly inside `folder`, in the order in which they were written.
pub fn in_folder(folder: &Path, masker: &Masker) -> Vec<Picture> {
    let dated = |path: PathBuf| Some((path.symlink_metadata().ok()?.modified().ok()?, path));
    let mut found: Vec<_> = files::entries(folder).filter_map(dated).collect();
    found.sort();
    let name = |path: &Path| masker.mask(&path.file_name().unwrap_or_default().to_string_lossy());
    load_all(found.into_iter().map(|(_, path)| (name(&path), path)))
}

/// Returns the picture in the file at `path`, or nothing if that is no picture.
pub fn in_file(name: Masked, path: &Path) -> Vec<Picture> {
    load_all([(name, path.to_owned())].into_iter())
}

fn load_all(files: impl Iterator<Item = (Masked, PathBuf)>) -> Vec<Picture> {
    let loaded = files.filter_map(|(name, path)| load(name, &path)).take(MAX_FILES);
    loaded.flatten().filter(|picture| picture.bytes.len() <= MAX_BYTES).take(MAX_PARTS).collect()
}

/// Reads a picture, and cuts it into parts if it is tall. It never follows a symbolic link.
fn load(name: Masked, path: &Path) -> Option<Vec<Picture>> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    let bytes = fs::read(path).ok()?;
    let format = match image::guess_format(&bytes).ok()? {
        ImageFormat::Png => PictureFormat::Png,
        ImageFormat::Jpeg => PictureFormat::Jpeg,
        ImageFormat::Gif => PictureFormat::Gif,
        ImageFormat::WebP => PictureFormat::Webp,
        _ => return None,
    };
    if matches!(format, PictureFormat::Png | PictureFormat::Jpeg) {
        let image =
            image::load_from_memory(&bytes).ok().filter(|image| image.width() <= MAX_SIDE)?;
        let part_height = PART_HEIGHT.max(image.width() / 4 * 3);
        if image.height() > MAX_SIDE.min(part_height / 2 * 3) {
            return cut(&name, &image, part_height);
        }
    }
    Some(vec![Picture { name, format, bytes: bytes.into() }])
}

fn cut(name: &Masked, image: &DynamicImage, part_height: u32) -> Option<Vec<Picture>> {
    let tops = (0..image.height() - OVERLAP).step_by((part_height - OVERLAP) as usize);
    let count = tops.len();
    let part = |(index, top): (usize, u32)| {
        let mut bytes = Cursor::new(Vec::new());
        image
            .crop_imm(0, top, image.width(), part_height)
            .write_to(&mut bytes, ImageFormat::Png)
            .ok()?;
        let name = masked!("{}, part {} of {} from the top", name, index + 1, count);
        Some(Picture { name, format: PictureFormat::Png, bytes: bytes.into_inner().into() })
    };
    tops.enumerate().take(MAX_PARTS).map(part).collect()
}

/// Numbered copies of some pictures, alone in a private folder that is deleted with this value.
pub struct PictureFiles {
    pub paths: Vec<PathBuf>,
    folder: Option<TempDir>,
}

impl PictureFiles {
    pub fn write(pictures: &[Picture]) -> io::Result<Self> {
        if pictures.is_empty() {
            return Ok(Self { paths: Vec::new(), folder: None });
        }
        let folder = files::private_temporary_folder()?;
        let write = |(number, picture): (usize, &Picture)| {
            let path = folder.path().join(format!("{number:04}.{}", picture.format.extension()));
            fs::write(&path, &picture.bytes).map(|()| path)
        };
        let paths = pictures.iter().enumerate().map(write).collect::<io::Result<_>>()?;
        Ok(Self { paths, folder: Some(folder) })
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(TempDir::path)
    }
}
