//! Which files that git does not track are left out.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::OnceLock;

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// A new rule is believed only of a folder with more entries than this, where it cannot be
/// hiding a file or two.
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

/// How the rules stand in one folder.
#[derive(Default)]
pub(crate) struct Scope {
    /// The folders whose rules apply here, from the outermost.
    layers: Vec<PathBuf>,
    /// Whether a rule names this folder, or one around it in the same repository.
    pub is_covered: bool,
}

/// The scopes that one scan has worked out, each from its parent's.
#[derive(Default)]
pub(crate) struct Scopes(HashMap<PathBuf, Rc<Scope>>);

impl Scopes {
    /// The rules of `folder` and of those around it must have been read.
    pub fn of(&mut self, folder: &Path, rules: &Rules) -> Rc<Scope> {
        if let Some(scope) = self.0.get(folder) {
            return scope.clone();
        }
        let own = rules.0.get(folder);
        let parent = folder.parent().filter(|_| own.is_none_or(|layer| !layer.is_root));
        let outer = parent.map(|parent| self.of(parent, rules)).unwrap_or_default();
        let scope = Rc::new(Scope {
            layers: outer.layers.iter().cloned().chain(own.map(|_| folder.into())).collect(),
            is_covered: outer.is_covered || rules.name(&outer, folder, true),
        });
        self.0.insert(folder.into(), scope.clone());
        scope
    }
}

impl Rules {
    /// Takes in the `.gitignore` of `folder`. The top of a repository also has `excludes`: further
    /// files of rules, the weakest first.
    pub fn read(&mut self, folder: &Path, excludes: &[PathBuf]) {
        let own = folder.join(".gitignore");
        let files = excludes.iter().chain([&own]).filter(|file| file.is_file());
        let text: String =
            files.flat_map(fs::read).map(|bytes| format!("{}\n", bytes.to_str_lossy())).collect();
        let is_root = !excludes.is_empty();
        if is_root || !text.is_empty() {
            self.0.entry(folder.to_owned()).or_insert_with(|| Layer::new(text, is_root));
        }
    }

    /// Whether a rule names `path` itself, which lies in the folder of this `scope`.
    pub fn name(&self, scope: &Scope, path: &Path, is_dir: bool) -> bool {
        let matches = scope.layers.iter().rev().filter_map(|folder| {
            Some(self.0.get(folder)?.matcher().matched(path.strip_prefix(folder).ok()?, is_dir))
        });
        matches.into_iter().find(|matched| !matched.is_none()).is_some_and(|it| it.is_ignore())
    }

    /// Returns whether `path` is ignored, by a rule for itself or for a folder around it. `scope` is
    /// the scope of the folder that holds `path`.
    pub fn ignores(&self, scope: &Scope, path: &Path, is_dir: bool) -> bool {
        scope.is_covered || self.name(scope, path, is_dir)
    }

    /// Returns whether `folder`, or a folder around it in the same repository, is ignored.
    pub fn cover(&self, folder: &Path) -> bool {
        Scopes::default().of(folder, self).is_covered
    }
}

/// The workspace's `.gitignore` files as they are now, each read once.
#[derive(Default)]
pub(crate) struct PresentRules {
    rules: Rules,
    scopes: Scopes,
}

impl PresentRules {
    /// Whether `folder`, made since the start, is a mass of generated files.
    pub fn is_flood(&mut self, workspace: &Path, folder: &Path) -> bool {
        let (Self { rules, scopes }, path) = (self, workspace.join(folder));
        let above = path.ancestors().skip(1).take_while(|it| it.starts_with(workspace));
        above.take_while(|it| !scopes.0.contains_key(*it)).for_each(|it| rules.read(it, &[]));
        let is_ignored =
            path.parent().is_some_and(|it| rules.name(&scopes.of(it, rules), &path, true));
        is_ignored && is_large(&path)
    }
}

/// Returns whether `folder` has more than [`FLOOD_FILES`] entries at any depth.
pub(crate) fn is_large(folder: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    entries.skip(1).nth(FLOOD_FILES).is_some()
}
