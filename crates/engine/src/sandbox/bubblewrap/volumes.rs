//! Shows the project under its layer, also where a volume is mounted inside it.
//!
//! In a user namespace, the kernel refuses to overlay a folder that has a mount point below it. So
//! each folder on the way to a volume is rebuilt from its entries: small ones are copied, and large
//! ones are mounted one by one. Copying is preferred, because a mount point cannot be deleted or
//! renamed, as a build does with its `dist`.

use std::fs::{self, DirEntry, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use judgectl_sys::{files, resources};
use tempfile::TempDir;

use super::launch::Options;
use crate::sandbox::toolchains::has_mount_below;

/// The limits, in files and in bytes, up to which a file or folder beside a mounted volume is
/// copied into the sandbox instead of being mounted.
const MAX_COPIED_FILES: usize = 500;
const MAX_COPIED_BYTES: u64 = 8 << 20;

/// The bubblewrap mounts that make a project's files visible in the sandbox.
#[derive(Default)]
pub struct ProjectMounts {
    pub options: Options,
    /// The temporary folders with copies of the project's files that lie beside a mounted volume.
    /// They must last as long as the sandbox.
    copies: Vec<TempDir>,
}

impl ProjectMounts {
    /// Returns the mounts that show `root` at its own path, so that editable installs and a warm
    /// build folder stay valid, with the folder `layer` over it.
    pub fn of(root: &Path, layer: &Path) -> io::Result<Self> {
        let mut mounts = Self::default();
        mounts.add_folder(root, layer, &resources::mount_points())?;
        Ok(mounts)
    }

    fn add_folder(&mut self, folder: &Path, layer: &Path, volumes: &[PathBuf]) -> io::Result<()> {
        let layer_if_any = layer.exists().then_some(layer);
        let layers = |lowest| Vec::from_iter([lowest].into_iter().chain(layer_if_any));
        if !has_mount_below(folder, volumes) {
            self.options.add_overlay(&layers(folder), folder);
            return Ok(());
        }
        let copies = files::private_temporary_folder()?;
        let copy_folder = copies.path().to_owned();
        self.copies.push(copies);
        self.options.add_overlay(&layers(&copy_folder), folder);
        for entry in shown_entries(folder, layer) {
            let path = entry.path();
            let in_layer = layer.join(entry.file_name());
            if !volumes.iter().any(|volume| volume.starts_with(&path) && path.is_dir())
                && is_small(&entry)
            {
                copy(&entry, &copy_folder, layer)?;
            } else if path.is_dir() {
                self.add_folder(&path, &in_layer, volumes)?;
            } else {
                self.options.add("--ro-bind", &[&path, &path]);
            }
        }
        Ok(())
    }
}

/// Lists the files and subfolders of `folder` that the overlay folder `layer` neither hides nor
/// replaces.
fn shown_entries(folder: &Path, layer: &Path) -> impl Iterator<Item = DirEntry> {
    folder.read_dir().into_iter().flatten().flatten().filter(move |entry| {
        match layer.join(entry.file_name()).symlink_metadata() {
            Ok(above) => above.is_dir() && entry.file_type().is_ok_and(|kind| kind.is_dir()),
            Err(_) => true,
        }
    })
}

fn is_small(entry: &DirEntry) -> bool {
    if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
        return true;
    }
    let walk = WalkBuilder::new(entry.path()).standard_filters(false).build();
    let sizes = walk.flatten().filter_map(|found| Some(found.metadata().ok()?.len()));
    let sizes: Vec<_> = sizes.take(MAX_COPIED_FILES + 1).collect();
    sizes.len() <= MAX_COPIED_FILES && sizes.iter().sum::<u64>() <= MAX_COPIED_BYTES
}

/// Copies `entry` into the folder `destination`, with its times and permissions. `layer` is the
/// layer over the entry's own folder. Sockets, pipes and unreadable files are left out.
fn copy(entry: &DirEntry, destination: &Path, layer: &Path) -> io::Result<()> {
    let Ok(metadata) = entry.metadata() else { return Ok(()) };
    let original = entry.path();
    let copy_path = destination.join(entry.file_name());
    if metadata.is_symlink() {
        files::make_link(&original.read_link()?, &copy_path)?;
    } else if metadata.is_dir() {
        fs::create_dir(&copy_path)?;
        let layer = layer.join(entry.file_name());
        for child in shown_entries(&original, &layer) {
            copy(&child, &copy_path, &layer)?;
        }
        File::open(&copy_path)?.set_modified(metadata.modified()?)?;
    } else if metadata.is_file()
        && let Ok(file) = File::open(&original)
    {
        copy_file(file, &metadata, &copy_path)?;
    }
    Ok(())
}

fn copy_file(mut original: File, metadata: &Metadata, destination: &Path) -> io::Result<()> {
    let mut copy = File::create(destination)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(metadata.permissions())?;
    copy.set_modified(metadata.modified()?)
}
