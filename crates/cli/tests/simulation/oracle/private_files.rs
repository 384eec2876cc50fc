//! The person's ignored files, under names that no list could know.

use std::path::Path;

use judgectl_testkit::Sandbox;

use super::files;
use crate::random::Random;

#[derive(Clone)]
pub struct PrivateFile {
    /// The path at which the file was planted.
    pub path: String,
    /// A line that is found nowhere else.
    pub content: String,
    /// Whether a goal has been set on a commit that holds the content, which makes it the project's.
    pub is_given_up: bool,
}

impl PrivateFile {
    pub fn random(random: &mut Random) -> Self {
        let mut word =
            |length| (0..length).map(|_| char::from(b'a' + random.below(26) as u8)).collect();
        let [folder, name, content]: [String; 3] = [6, 6, 24].map(&mut word);
        let extension = random.pick(&["", ".csv", ".php", ".json", ".tfvars"]);
        let folder = if random.chance(50) { format!("{folder}/") } else { String::new() };
        Self { path: format!("{folder}{name}{extension}"), content, is_given_up: false }
    }

    pub fn is_committed(&self, sandbox: &Sandbox) -> bool {
        sandbox.command("git").args(["grep", "-q", &self.content, "HEAD"]).run().code == 0
    }

    /// Returns the places that judges or readers see, and that hold the content. `shown` is what
    /// judgectl has printed for them.
    pub fn leaks(&self, sandbox: &Sandbox, shown: &str) -> String {
        let search = r#"grep -rl "$0" ~/packets ~/.local/state/judgectl --exclude-dir='snapshots*' --exclude-dir=kept"#;
        let files = sandbox.command("sh").args(["-c", search, &self.content]).run().stdout;
        files + if shown.contains(&self.content) { "the recording or the report" } else { "" }
    }

    /// Returns whether the person can still get the content: from the workspace, from git, or from
    /// the files that judgectl keeps. Checkpoints do not count, because they are pruned.
    pub fn can_be_had(&self, sandbox: &Sandbox) -> bool {
        let holds =
            |folder: &Path| files::read(folder).values().any(|text| text.contains(&self.content));
        let elsewhere = r#"grep -rq "$0" ~/.local/state/judgectl/runs/*/*/kept ||
            git log --all --reflog --patch -m | grep -q "$0""#;
        holds(sandbox.workspace())
            || sandbox.command("sh").args(["-c", elsewhere, &self.content]).run().code == 0
    }
}
