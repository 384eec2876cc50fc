//! The paths that a goal forbids the agent to change.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Patterns as in `.gitignore`: a name matches at any depth, a path with a slash starts at the
/// workspace, a folder covers all that it holds, and a later `!pattern` makes an exception.
#[derive(Clone, Debug, Default)]
pub struct Protected {
    globs: GlobSet,
    /// The pattern that each of `globs` came from.
    patterns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "cannot protect `{pattern}`: {reason}. Write it as in .gitignore, such as `tests/` or `*.snap`"
)]
pub struct BadPattern {
    pub pattern: String,
    pub reason: String,
}

impl Protected {
    pub fn new(patterns: &[String]) -> Result<Self, BadPattern> {
        let bad = |pattern: &str, reason: &dyn ToString| BadPattern {
            pattern: pattern.to_owned(),
            reason: reason.to_string(),
        };
        let mut set = GlobSetBuilder::new();
        let mut sources = Vec::new();
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            for glob in globs(pattern).map_err(|reason| bad(pattern, &reason))? {
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                set.add(glob.map_err(|error| bad(pattern, error.kind()))?);
                sources.push(pattern.to_owned());
            }
        }
        let globs = set.build().map_err(|error| bad(&patterns.join(" "), error.kind()))?;
        Ok(Self { globs, patterns: sources })
    }

    /// Whether the file at `path` is protected. An absolute path does not say where its workspace
    /// begins, so any tail of it may match.
    pub fn matches(&self, path: &str) -> bool {
        self.pattern_for(path).is_some()
    }

    pub(super) fn pattern_for(&self, path: &str) -> Option<&str> {
        let last_match = |path: &str| self.globs.matches(path).into_iter().max();
        let index = if path.starts_with('/') {
            path.match_indices('/').filter_map(|(at, _)| last_match(&path[at + 1..])).max()
        } else {
            last_match(path.trim_start_matches("./"))
        };
        Some(self.patterns[index?].as_str()).filter(|pattern| !pattern.starts_with('!'))
    }
}

/// Globs for the files that `pattern` names, and for those in the folders that it names.
fn globs(pattern: &str) -> Result<Vec<String>, &'static str> {
    let pattern = pattern.strip_prefix('!').unwrap_or(pattern);
    let parts: Vec<_> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if pattern.is_empty() {
        return Err("it is empty");
    } else if parts.contains(&"..") {
        return Err("it leaves the workspace");
    } else if parts.is_empty() {
        return Ok(vec!["**".to_owned()]);
    }
    let anchored = pattern.trim_end_matches('/').contains('/');
    let glob = if anchored { parts.join("/") } else { format!("**/{}", parts[0]) };
    Ok(match (glob.ends_with("/**"), pattern.ends_with('/')) {
        (true, _) => vec![glob],
        (false, true) => vec![format!("{glob}/**")],
        (false, false) => vec![format!("{glob}/**"), glob],
    })
}
