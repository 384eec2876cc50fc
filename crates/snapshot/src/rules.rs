//! Which files that git does not track are left out.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use judgectl_evidence::paths::{is_output_folder, is_perhaps_output};

/// A folder made after the start is left out if it has more entries than this, and is either newly
/// ignored or named like `dist`.
const FLOOD_FILES: usize = 100;

/// Ignore rules, by the absolute path of the folder that they govern.
#[derive(Default)]
pub(crate) struct Rules(pub HashMap<PathBuf, Layer>);

pub(crate) struct Layer {
    pub text: String,
    /// The top of a repository, which rules from further out do not enter.
    pub is_root: bool,
    matcher: OnceLock<Gitignore>,
}

impl Layer {
    pub fn new(text: String, is_root: bool) -> Self {
        Self { text, is_root, matcher: OnceLock::new() }
    }

    fn matcher(&self) -> &Gitignore {
        self.matcher.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            for line in self.text.lines() {
                // Git passes over a malformed rule too.
                let _ = builder.add_line(None, line.trim_start_matches('\u{feff}'));
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}

impl Rules {
    /// Takes in the `.gitignore` of `folder`. The top of a repository also has `excludes`: further
    /// files of rules, the weakest first.
    pub fn read(&mut self, folder: &Path, excludes: &[PathBuf]) {
        let own = folder.join(".gitignore");
        let files = excludes.iter().chain([&own]).filter(|file| file.is_file());
        let text: String = files
            .flat_map(fs::read)
            .map(|bytes| format!("{}\n", String::from_utf8_lossy(&bytes)))
            .collect();
        let is_root = !excludes.is_empty();
        if is_root || !text.is_empty() {
            self.0.entry(folder.to_owned()).or_insert_with(|| Layer::new(text, is_root));
        }
    }

    /// Whether a rule names `path` itself.
    pub fn name(&self, path: &Path, is_dir: bool) -> bool {
        for folder in path.ancestors().skip(1) {
            let (Some(layer), Ok(relative)) = (self.0.get(folder), path.strip_prefix(folder))
            else {
                continue;
            };
            let matched = layer.matcher().matched(relative, is_dir);
            if layer.is_root || !matched.is_none() {
                return matched.is_ignore();
            }
        }
        false
    }

    /// Whether a rule names `folder`, or a folder around it in the same repository.
    pub fn cover(&self, folder: &Path) -> bool {
        let is_root = |folder: &Path| self.0.get(folder).is_some_and(|layer| layer.is_root);
        folder
            .ancestors()
            .take_while(|folder| !is_root(folder))
            .any(|folder| self.name(folder, true))
    }
}

/// Whether the untracked `folder` holds dependencies, caches or compiler output.
pub(crate) fn is_output(workspace: &Path, folder: &Path) -> bool {
    let is_marked = || {
        ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| workspace.join(folder).join(mark).exists())
    };
    is_output_folder(&folder.to_string_lossy()) || is_marked()
}

/// Whether `folder`, made since the start, is a mass of generated files. A rule added since then is
/// believed only here, where it cannot be hiding a file or two.
pub(crate) fn is_flood(workspace: &Path, folder: &Path) -> bool {
    let path = workspace.join(folder);
    let is_ignored_now = || {
        let mut rules = Rules::default();
        folder.ancestors().skip(1).for_each(|above| rules.read(&workspace.join(above), &[]));
        rules.name(&path, true)
    };
    let entries = ignore::WalkBuilder::new(&path).standard_filters(false).build();
    entries.skip(1).nth(FLOOD_FILES).is_some()
        && (is_perhaps_output(&folder.to_string_lossy()) || is_ignored_now())
}
