//! Reads the files by which a project's commands are recognised.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use judgectl_evidence::paths::is_tool_folder;
use judgectl_runners::nearest::runner_of_file;
use judgectl_snapshot::{FileContent, FileVersion};
use judgectl_sys::text;

/// How many folder levels deep a package is searched for test files and manifests. `MAX_ENTRIES`
/// limits how many files and folders that search visits.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 5000;
/// The maximum number of test files that are read to learn how a project's tests are written.
const MAX_TEST_FILES: usize = 200;

/// A package's folder in a repository, as it is now or as it was earlier.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub(super) root: &'a Path,
    pub(super) folder: &'a Path,
    earlier: &'a [FileVersion],
}

impl<'a> Project<'a> {
    pub fn new(root: &'a Path, folder: &'a Path) -> Self {
        Self { root, folder, earlier: &[] }
    }

    /// Returns a view of the project in which these `earlier` file versions replace the files on
    /// disk. Their paths are relative to the repository's root.
    pub fn with_earlier(self, earlier: &'a [FileVersion]) -> Self {
        Self { earlier, ..self }
    }

    /// Returns the package in `folder` of the same repository.
    pub(super) fn at(self, folder: &'a Path) -> Self {
        Self { folder, ..self }
    }

    /// Returns this package, and then each folder above it up to the root.
    pub(super) fn with_ancestors(self) -> impl Iterator<Item = Self> {
        let folders =
            self.folder.ancestors().take_while(move |folder| folder.starts_with(self.root));
        folders.map(move |folder| self.at(folder))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        match self.earlier_version(name) {
            Some(content) => *content != FileContent::Absent,
            None => self.folder.join(name).exists(),
        }
    }

    pub(super) fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    pub(super) fn read(&self, name: &str) -> Option<String> {
        match self.earlier_version(name) {
            Some(FileContent::File(bytes) | FileContent::Executable(bytes)) => {
                text::decode(bytes).ok()
            }
            Some(FileContent::Absent) => None,
            Some(FileContent::Link(_)) | None => {
                text::read(&self.folder.join(name), text::SMALL).ok()
            }
        }
    }

    pub(super) fn json(&self, name: &str) -> serde_json::Value {
        self.read(name).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Returns the paths of the files near the top of the package, relative to it.
    pub(super) fn shallow_files(&self) -> Vec<String> {
        let mut walk = WalkBuilder::new(self.folder);
        walk.max_depth(Some(MAX_DEPTH)).require_git(false).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| !is_tool_folder(&entry.file_name().to_string_lossy()));
        let current = walk.build().flatten().take(MAX_ENTRIES).map(ignore::DirEntry::into_path);
        let earlier = self.earlier.iter().map(|file| self.root.join(&file.path));
        let name = |path: PathBuf| Some(path.strip_prefix(self.folder).ok()?.to_str()?.to_owned());
        let names = current.chain(earlier).filter_map(name);
        names.filter(|name| name.split('/').count() <= MAX_DEPTH && self.has(name)).collect()
    }

    /// Returns the path and the text of some files of tests near the top of the package.
    pub(super) fn test_files(&self) -> Vec<(String, String)> {
        let tests = self.shallow_files().into_iter().filter(|path| runner_of_file(path).is_some());
        let with_text = tests.filter_map(|path| self.read(&path).map(|text| (path, text)));
        with_text.take(MAX_TEST_FILES).collect()
    }

    /// Returns the Node.js package manager that the nearest lock file, in the package's folder or
    /// above it, belongs to.
    pub(super) fn node_package_manager(self) -> &'static str {
        const MARKS: [(&str, &str); 6] = [
            ("pnpm-lock.yaml", "pnpm"),
            ("pnpm-workspace.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
            ("package-lock.json", "npm"),
        ];
        let marked = |project: Self| MARKS.into_iter().find(|(mark, _)| project.has(mark));
        self.with_ancestors().find_map(marked).map_or("npm", |(_, manager)| manager)
    }

    fn earlier_version(&self, name: &str) -> Option<&FileContent> {
        let path = self.folder.join(name);
        let path = path.strip_prefix(self.root).ok()?;
        self.earlier.iter().find(|file| file.path == path).map(|file| &file.content)
    }
}
