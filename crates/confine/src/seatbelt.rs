//! Turns a policy into a command line for macOS's `sandbox-exec`.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::{DEVICES, Policy};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The macOS Seatbelt sandbox rules that let programs start. Whatever they do not allow is denied,
/// the network included.
///
/// The `sysctl` names are listed because `kern.procargs2` gives other processes' variables.
const BASE_RULES: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.maxfilesperproc" "kern.maxproc")
  (sysctl-name "kern.usrstack64" "kern.version" "sysctl.proc_translated" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
"#;

/// Returns the command line that runs whatever is appended to it under `policy`.
///
/// Paths are passed as parameters, so that no file name can be read as part of the profile.
pub fn command_line(policy: &Policy) -> Vec<OsString> {
    let devices = DEVICES.map(PathBuf::from);
    let rules = [
        ("file-read* file-map-executable", "subpath", &policy.readable[..]),
        ("file-read-data", "literal", &policy.listable),
        ("file-read* file-map-executable file-write*", "subpath", &policy.writable),
        ("file-read* file-write-data", "literal", &devices),
    ];
    let mut profile = BASE_RULES.to_owned();
    let mut arguments = vec![OsString::from(PROGRAM)];
    for (operations, filter, paths) in rules {
        // Seatbelt compares resolved paths, such as `/private/etc` for `/etc`.
        for path in paths.iter().filter_map(|path| path.canonicalize().ok()) {
            let name = format!("PATH_{}", arguments.len());
            profile += &format!("(allow {operations} ({filter} (param \"{name}\")))\n");
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            arguments.push(definition);
        }
    }
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_allows_the_policy_by_parameters_and_nothing_of_the_network() {
        let sources = PathBuf::from(env!("CARGO_MANIFEST_DIR")).canonicalize().unwrap();
        let policy = Policy {
            readable: vec![sources.join("src/../Cargo.toml"), "/missing\") (allow default".into()],
            listable: vec![sources.clone()],
            writable: vec![sources.join("src")],
        };
        let line: Vec<_> =
            command_line(&policy).into_iter().map(|word| word.into_string().unwrap()).collect();
        let sources = sources.display();
        let start = [
            PROGRAM.to_owned(),
            format!("-DPATH_1={sources}/Cargo.toml"),
            format!("-DPATH_2={sources}"),
            format!("-DPATH_3={sources}/src"),
            "-DPATH_4=/dev/null".to_owned(),
        ];
        assert_eq!(line[..5], start);

        let [.., option, profile, end] = &line[..] else { panic!() };
        assert_eq!([option, end], ["-p", "--"]);
        assert!(profile.starts_with("(version 1)\n(deny default)\n"));
        let rules: Vec<_> = profile.strip_prefix(BASE_RULES).unwrap().lines().take(4).collect();
        let expected = [
            r#"(allow file-read* file-map-executable (subpath (param "PATH_1")))"#,
            r#"(allow file-read-data (literal (param "PATH_2")))"#,
            r#"(allow file-read* file-map-executable file-write* (subpath (param "PATH_3")))"#,
            r#"(allow file-read* file-write-data (literal (param "PATH_4")))"#,
        ];
        assert_eq!(rules, expected);
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
        for forbidden in ["network", "socket", "allow default", "(allow sysctl-read)"] {
            assert!(!profile.contains(forbidden), "{forbidden}");
        }
    }
}
