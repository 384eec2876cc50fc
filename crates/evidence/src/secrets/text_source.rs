//! Decides which of two files with the same text had it first: a private file, or one of the project's.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::paths::{is_data, is_runnable};

/// The origin of text that occurs both in the project and in one of the person's private files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextSource {
    /// The project already had the text that it shares with a private file before any work was
    /// done.
    BeforeWork,
    /// The text that the project shares with a private file is in a file that the agent's work has
    /// added or changed.
    Work { path: PathBuf, changed_at: SystemTime },
}

impl TextSource {
    /// Returns whether the `private` file, whose creation time is `created`, copied the text from
    /// this source in the project. In case of doubt the answer is false, and the text stays
    /// private.
    pub fn is_source_of(&self, private: &Path, created: SystemTime) -> bool {
        let Self::Work { path, changed_at } = self else { return true };
        let (name, private) = (path.to_string_lossy(), private.to_string_lossy());
        // `sed -i.bak` and editors rename the old file, so a backup of code is the older of the two.
        let is_backup_of_code = is_runnable(&name)
            && private
                .strip_prefix(&*name)
                .is_some_and(|suffix| matches!(suffix, ".bak" | ".orig" | "~"));
        // Saving a file can create it anew, and data is far more often copied in than out.
        let is_table = is_data(&private) && !private.ends_with(".json");
        is_backup_of_code || *changed_at < created && !is_table
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_works_text_is_the_projects_only_in_a_later_copy_or_a_backup_of_code() {
        let changed_at = SystemTime::UNIX_EPOCH + Duration::from_secs(10);
        for (work, private, created, expected) in [
            ("config.example.yml", "config.yml", 11, true),
            ("config.example.yml", "config.yml", 10, false),
            ("config.example.yml", "config.yml", 9, false),
            ("slug.py", "slug.py.bak", 9, true),
            ("slug.py", "slug.py~", 9, true),
            ("settings.py", "local_settings.py", 9, false),
            ("settings.py", "settings.py.production", 9, false),
            ("people.csv", "people.csv.bak", 9, false),
            ("fixture.csv", "private/people.csv", 11, false),
        ] {
            let source = TextSource::Work { path: work.into(), changed_at };
            let created = SystemTime::UNIX_EPOCH + Duration::from_secs(created);
            assert_eq!(source.is_source_of(Path::new(private), created), expected, "{private}");
        }
    }
}
