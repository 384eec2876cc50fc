//! The ignore rules, which decide which untracked files a snapshot leaves out.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::file_names::path_below;

/// An ignore rule added after the start applies only to a new folder with more entries than this
/// number, so that the rule cannot hide a few source files.
const LARGE_FOLDER_ENTRIES: usize = 100;

/// A set of ignore rules, keyed by the absolute path of the folder that they apply to.
#[derive(Default)]
pub(crate) struct Rules(pub HashMap<PathBuf, Arc<FolderRules>>);

/// The ignore rules that are defined in one folder.
pub(crate) struct FolderRules {
    pub text: String,
    /// Whether the folder is the top of a repository. Rules from the folders above do not apply
    /// inside it.
    pub is_root: bool,
    matcher: OnceLock<Gitignore>,
}

impl FolderRules {
    pub fn new(text: String, is_root: bool) -> Arc<Self> {
        Arc::new(Self { text, is_root, matcher: OnceLock::new() })
    }

    fn matcher(&self) -> &Gitignore {
        self.matcher.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            for line in self.text.lines() {
                // Git skips a malformed rule too.
                let _ = builder.add_line(None, line.trim_start_matches('\u{feff}'));
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}

/// The ignore rules that are in effect in one folder.
#[derive(Default)]
pub(crate) struct Scope {
    /// The sets of ignore rules that apply in one folder, each with the folder that defines it,
    /// outermost first.
    layers: Vec<(PathBuf, Arc<FolderRules>)>,
    /// Whether an ignore rule matches the folder that this value describes, or one of its ancestors
    /// in the same repository.
    pub is_ignored: bool,
}

impl Scope {
    /// Returns whether the ignore rules of one folder ignore `path` itself, which is a file or
    /// subfolder directly in that folder.
    pub fn matches(&self, path: &Path, is_dir: bool) -> bool {
        let mut matches = self.layers.iter().rev().filter_map(|(folder, rules)| {
            Some(rules.matcher().matched(path_below(path, folder)?, is_dir))
        });
        matches.find(|matched| !matched.is_none()).is_some_and(|matched| matched.is_ignore())
    }

    /// Returns whether `path`, which lies directly in the folder where these ignore rules apply, is
    /// ignored by a rule for itself or for a folder around it.
    pub fn ignores(&self, path: &Path, is_dir: bool) -> bool {
        self.is_ignored || self.matches(path, is_dir)
    }
}

/// A cache of each folder's [`Scope`], which is computed from its parent's.
#[derive(Default)]
pub(crate) struct Scopes(HashMap<PathBuf, Rc<Scope>>);

impl Scopes {
    /// Returns the ignore rules that are in effect in `folder`. `rules` must already hold the rules
    /// of `folder` and of its ancestors.
    pub fn of(&mut self, folder: &Path, rules: &Rules) -> Rc<Scope> {
        if let Some(scope) = self.0.get(folder) {
            return scope.clone();
        }
        let own = rules.0.get(folder);
        let parent = folder.parent().filter(|_| own.is_none_or(|layer| !layer.is_root));
        let outer = parent.map(|parent| self.of(parent, rules)).unwrap_or_default();
        let own = own.map(|layer| (folder.components().collect(), layer.clone()));
        let scope = Rc::new(Scope {
            layers: outer.layers.iter().cloned().chain(own).collect(),
            is_ignored: outer.ignores(folder, true),
        });
        self.0.insert(folder.into(), scope.clone());
        scope
    }
}

impl Rules {
    /// Reads the `.gitignore` of `folder`, unless rules for that folder are already known. For the
    /// top of a repository, `excludes` lists further files of rules, lowest precedence first.
    pub fn read(&mut self, folder: &Path, excludes: &[PathBuf]) {
        let own = folder.join(".gitignore");
        let files = excludes.iter().chain([&own]).filter(|file| file.is_file());
        let text: String =
            files.flat_map(fs::read).map(|bytes| format!("{}\n", bytes.to_str_lossy())).collect();
        let is_root = !excludes.is_empty();
        if is_root || !text.is_empty() {
            self.0.entry(folder.to_owned()).or_insert_with(|| FolderRules::new(text, is_root));
        }
    }

    /// Returns whether `folder`, or a folder around it in the same repository, is ignored.
    pub fn ignores_folder(&self, folder: &Path) -> bool {
        Scopes::default().of(folder, self).is_ignored
    }
}

/// The workspace's current `.gitignore` files, as opposed to the rules frozen at the start. Each
/// file is read once.
#[derive(Default)]
pub(crate) struct CurrentRules {
    rules: Rules,
    scopes: Scopes,
}

impl CurrentRules {
    /// Returns whether `folder`, which was created after the start, is ignored now and is large
    /// enough to be generated output.
    pub fn is_large_and_ignored(&mut self, workspace: &Path, folder: &Path) -> bool {
        let Self { rules, scopes } = self;
        let path = workspace.join(folder);
        let above = path.ancestors().skip(1).take_while(|folder| folder.starts_with(workspace));
        above
            .take_while(|folder| !scopes.0.contains_key(*folder))
            .for_each(|folder| rules.read(folder, &[]));
        let is_ignored =
            path.parent().is_some_and(|parent| scopes.of(parent, rules).matches(&path, true));
        is_ignored && is_large(&path)
    }
}

/// Returns whether `folder` has more than [`LARGE_FOLDER_ENTRIES`] entries at any depth.
pub(crate) fn is_large(folder: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    entries.skip(1).nth(LARGE_FOLDER_ENTRIES).is_some()
}
