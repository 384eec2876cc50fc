//! Recognises Ubuntu's restriction of user namespaces, and writes the profile that lifts it for one
//! program.

use std::path::Path;

use judgectl_messages::problems_of_type;

use crate::sandbox::error::SandboxError;

/// What bubblewrap prints when it has got a namespace but no capability in it, which is how AppArmor
/// refuses.
const SYMPTOMS: [&str; 2] =
    ["setting up uid map: Permission denied", "Failed RTM_NEWADDR: Operation not permitted"];

pub fn is_cause_of(failure: &str) -> bool {
    SYMPTOMS.iter().any(|symptom| failure.contains(symptom))
}

/// Returns the shell commands with which an administrator fixes `error`, if AppArmor caused it.
pub fn fix(error: &anyhow::Error) -> Option<String> {
    let Some(SandboxError::RefusedByAppArmor { program }) = problems_of_type(error).last() else {
        return None;
    };
    // Each program gets a file of its own, so that one fix does not replace another.
    let name = format!("judgectl-bwrap-{}", &judgectl_evidence::hash([program.as_str()])[..6]);
    let file = Path::new("/etc/apparmor.d").join(&name);
    let (file, program) = (file.display(), quoted(program));
    Some(format!(
        "printf '%s\\n' 'abi <abi/4.0>,' {} | sudo tee {file}\nsudo apparmor_parser --replace {file}",
        shlex::try_quote(&format!("profile {name} {program} flags=(unconfined) {{ userns, }}"))
            .ok()?,
    ))
}

/// Quotes a path so that AppArmor reads none of its characters as a pattern.
fn quoted(path: &str) -> String {
    let escaped = path.chars().flat_map(|c| ["\"\\*?[]{}^".contains(c).then_some('\\'), Some(c)]);
    format!("\"{}\"", String::from_iter(escaped.flatten()))
}
