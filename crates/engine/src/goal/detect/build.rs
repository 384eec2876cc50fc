//! Finds the build that must run before a project's tests, because they use its ignored output.
//!
//! Without it the tests would run whatever was built last, on the start's files as on the current ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use judgectl_evidence::text::has_word;
use judgectl_snapshot::{Coverage, Store};

use super::definition::Definition;
use super::project::Project;

const OUTPUT_FOLDERS: [&str; 4] = ["build", "dist", "lib", "out"];
const EXTENSION_SOURCES: [&str; 7] = [".c", ".cc", ".cpp", ".h", ".hpp", ".pxd", ".pyx"];

/// The build commands that bring a project's compiled output up to date before its tests run.
pub struct Build {
    commands: Vec<String>,
    /// The build's output folders, such as `dist`, which may hold stale files whose sources are
    /// gone.
    outputs: Vec<PathBuf>,
}

impl Build {
    /// Returns the build that the test `command` needs, given the project's `snapshots`
    /// and the paths that the work has `changed`.
    pub fn find(
        command: &str,
        project: &Project,
        snapshots: &Store,
        changed: &[&str],
    ) -> Option<Self> {
        let ignored = snapshots.ignored();
        let mut build = Self { commands: Vec::new(), outputs: Vec::new() };
        if has_word(command, "pytest") || has_word(command, "unittest") {
            let is_source = |path: &&str| EXTENSION_SOURCES.iter().any(|end| path.ends_with(end));
            let has_extension = ignored.iter().any(|path| path.extension() == Some("so".as_ref()));
            if has_extension && changed.iter().any(is_source) && project.has("setup.py") {
                build.commands.push("python3 setup.py build_ext --inplace --force".into());
            }
        } else if project.has("package.json") {
            build.add_packages(command, project, &output_folders(&ignored, snapshots));
        }
        (!build.commands.is_empty()).then_some(build)
    }

    /// Returns the build steps as one shell command, as someone would type it in the working
    /// folder.
    pub fn command(&self) -> String {
        self.commands.join(" && ")
    }

    /// Returns a script that deletes the old output and then builds. It is only for the sandbox.
    pub fn clean_script(&self) -> String {
        let delete = |output: &PathBuf| {
            // TypeScript would otherwise take the deleted output to be up to date.
            let package = quote(output.parent().unwrap_or(output));
            format!("rm -rf {} {package}/*.tsbuildinfo 2> /dev/null; ", quote(output))
        };
        self.outputs.iter().map(delete).collect::<String>() + &self.command()
    }

    fn add_packages(&mut self, command: &str, project: &Project, outputs: &BTreeSet<PathBuf>) {
        let definition = Definition::of(command, project);
        let own_manifest = project.json("package.json");
        let before_tests = own_manifest["scripts"]["pretest"].as_str().unwrap_or_default();
        let builds_itself = [definition.script(), before_tests].iter().any(|script| {
            has_word(script, "build") && !script.contains("build/") || has_word(script, "tsc")
        });

        let mut outputs: Vec<_> = outputs.iter().filter_map(|path| as_output(path)).collect();
        // The package under test is built after those that it depends on.
        outputs.sort_by_key(|(folder, _)| *folder == project.folder);
        for (folder, name) in outputs {
            let package = project.at(folder);
            let manifest = package.json("package.json");
            let entry_points =
                ["main", "module", "exports", "bin"].map(|key| manifest[key].to_string());
            let is_entry_point = entry_points.iter().any(|text| text.contains(&format!("{name}/")));
            let package_name = manifest["name"].as_str().unwrap_or_default();
            let is_own = folder == project.folder;
            let is_used = || match is_own {
                true => {
                    definition.script().contains(name)
                        || tests_import(project, name, is_entry_point.then_some(package_name))
                }
                false => {
                    let is_dependency = ["dependencies", "devDependencies"]
                        .iter()
                        .any(|key| !own_manifest[key][package_name].is_null());
                    is_entry_point && (is_dependency || folder.starts_with(project.folder))
                }
            };
            if !manifest["scripts"]["build"].is_string() || !is_used() || is_own && builds_itself {
                continue;
            }
            let build = format!("{} run build", package.node_package_manager());
            let build = if is_own { build } else { format!("(cd {} && {build})", quote(folder)) };
            self.outputs.push(folder.join(name));
            if !self.commands.contains(&build) {
                self.commands.push(build);
            }
        }
    }
}

/// Returns the build output folders that git ignores. If a snapshot has searched such a folder for
/// protected files, `ignored` lists the folder's content instead of the folder itself.
fn output_folders(ignored: &[PathBuf], snapshots: &Store) -> BTreeSet<PathBuf> {
    let in_output =
        ignored.iter().filter(|path| path.ancestors().any(|part| as_output(part).is_some()));
    let outermost = |path: &PathBuf| match snapshots.coverage_of(path) {
        Coverage::Ignored(outermost) => outermost,
        Coverage::Included | Coverage::Unseen => path.clone(),
    };
    in_output.map(outermost).collect()
}

/// Returns the package's folder and the output folder's name, if `path` is named like an output folder.
fn as_output(path: &Path) -> Option<(&Path, &str)> {
    let name = path.file_name()?.to_str().filter(|name| OUTPUT_FOLDERS.contains(name))?;
    Some((path.parent()?, name))
}

/// Returns whether a test refers to the `output` folder, or imports its own `package` as a whole.
fn tests_import(project: &Project, output: &str, package: Option<&str>) -> bool {
    let mut references = vec![
        format!("/{output}/"),
        format!("/{output}'"),
        format!("'{output}'"),
        format!("'{output}/"),
    ];
    let whole_package = package.into_iter().flat_map(|name| [name, ".", "./", "..", "../"]);
    references
        .extend(whole_package.filter(|name| !name.is_empty()).map(|name| format!("'{name}'")));
    project.test_files().iter().any(|(_, text)| {
        let text = text.replace('"', "'");
        references.iter().any(|reference| text.contains(reference))
    })
}

fn quote(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into()
}
