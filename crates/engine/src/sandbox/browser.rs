//! Finds an installed Chromium or Chrome that can run in the sandbox.

use std::io::Read;
use std::path::{Path, PathBuf};

use judgectl_sys::environment::Environment;
use judgectl_sys::files;

/// The description of the `browser` command for a judge's prompt.
pub const HELP: &str = r#"`browser` drives headless Chromium, one step a line. It prints console errors, takes a last screenshot, and exits 1 if a step fails.
browser <<'END'
open index.html
type "New task" Buy milk
click Add
reload
expect Buy milk
END
Steps: open FILE|URL (waits for a localhost server started with &), click|dblclick|hover T, type T TEXT, select T VALUE, press KEY, reload, expect|expect-no TEXT, assert|eval JS, size W H, wait MS, screenshot [NAME].
T is a CSS selector or visible text, label or placeholder; quote it if it has spaces. Targets and checks wait 5 s. Dialogs are accepted."#;

/// The paths that a browser needs besides `/usr` and `/etc/fonts`. The sandbox must mount those
/// that exist, read-only.
pub const SANDBOX_PATHS: &[&str] = &[
    // Debian's `chromium` is a shell script that fails without this folder.
    "/etc/chromium.d",
    // Fedora's script reads this file.
    "/etc/chromium/chromium.conf",
    "/opt/google/chrome",
    // Without this cache, every start scans all the fonts.
    "/var/cache/fontconfig",
];

const PROGRAM_NAMES: &[&str] =
    &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

const USUAL_PLACES: &[&str] = &[
    "/usr/lib/chromium/chromium",
    "/opt/google/chrome/chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// The relative paths of the browser's executable in one of Playwright's downloads, which differ
/// between its versions.
const PLAYWRIGHT_PROGRAMS: &[&str] = &[
    "chrome-headless-shell-linux64/chrome-headless-shell",
    "chrome-linux/headless_shell",
    "chrome-linux64/chrome",
    "chrome-linux/chrome",
];

/// The number of bytes of a program that are searched for a command that starts a snap package.
const SCRIPT_PREFIX_BYTES: u64 = 8 << 10;

/// Returns the first browser on the PATH, in a usual place, or in Playwright's cache. No program is
/// started.
pub fn find_browser(environment: &Environment) -> Option<PathBuf> {
    let on_path = PROGRAM_NAMES.iter().flat_map(|name| environment.find_all(name));
    on_path
        .chain(USUAL_PLACES.iter().map(PathBuf::from))
        .chain(playwright_programs(environment))
        .find(|program| program.is_absolute() && files::is_executable(program) && !is_snap(program))
}

/// Lists the places where Playwright may have put a browser, the newest download first.
fn playwright_programs(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let cache = environment.folder("XDG_CACHE_HOME", ".cache").join("ms-playwright");
    let with_revision = |folder: PathBuf| {
        let (_name, revision) = folder.file_name()?.to_str()?.rsplit_once('-')?;
        Some((revision.parse::<u32>().ok()?, folder))
    };
    let mut downloads: Vec<_> = files::entries(&cache).filter_map(with_revision).collect();
    downloads.sort();
    downloads.into_iter().rev().flat_map(|(_revision, folder)| {
        PLAYWRIGHT_PROGRAMS.iter().map(move |program| folder.join(program))
    })
}

/// Returns whether `program` is a snap, or a script that starts one, as Ubuntu's `chromium-browser`
/// is. A snap needs its daemon, which the sandbox cannot reach.
fn is_snap(program: &Path) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    if real.starts_with("/snap") || real.ends_with("snap") {
        return true;
    }
    let mut prefix = Vec::new();
    if let Ok(file) = std::fs::File::open(program) {
        let _ = file.take(SCRIPT_PREFIX_BYTES).read_to_end(&mut prefix);
    }
    prefix.starts_with(b"#!") && String::from_utf8_lossy(&prefix).contains("/snap/bin/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recognises_a_script_that_starts_a_snap() {
        let folder = files::private_temporary_folder().unwrap();
        let script = folder.path().join("chromium-browser");
        std::fs::write(&script, "#!/bin/sh\nexec /snap/bin/chromium \"$@\"\n").unwrap();
        assert!(is_snap(&script));
        std::fs::write(&script, "#!/bin/sh\nexec /usr/lib/chromium/chromium \"$@\"\n").unwrap();
        assert!(!is_snap(&script));
    }

    #[test]
    fn prefers_the_newest_download_of_playwright() {
        let home = files::private_temporary_folder().unwrap();
        let cache = home.path().join(".cache/ms-playwright");
        for download in ["chromium-999", "chromium-1200", ".links"] {
            std::fs::create_dir_all(cache.join(download)).unwrap();
        }
        let mut environment = Environment::default();
        environment.home = home.path().to_owned();
        let first = playwright_programs(&environment).next().unwrap();
        assert!(first.starts_with(cache.join("chromium-1200")));
    }
}
