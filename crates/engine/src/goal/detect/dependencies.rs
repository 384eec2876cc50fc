//! Finds the commands that install a project's dependencies.

use super::project::Project;

/// Returns the commands that would give a fresh checkout of the `project` the dependencies that it
/// lacks. `original` is the person's own checkout, which shows what they work with.
pub fn missing_setup(
    project: &Project,
    original: &Project,
    has_active_python: bool,
) -> Vec<String> {
    let anywhere =
        |project: &Project, name: &str| project.with_ancestors().any(|above| above.has(name));
    let is_missing = |name: &str| anywhere(original, name) && !anywhere(project, name);
    let mut commands = Vec::new();

    let package = project.json("package.json");
    let declares = |key: &&str| package[*key].as_object().is_some_and(|names| !names.is_empty());
    let has_packages = anywhere(project, "node_modules") || anywhere(project, ".pnp.cjs");
    if !has_packages
        && (is_missing("node_modules") && anywhere(project, "package.json")
            || ["dependencies", "devDependencies"].iter().any(declares))
    {
        commands.push(match project.node_package_manager() {
            "npm" if anywhere(project, "package-lock.json") => "npm ci".into(),
            "npm" => "npm install".into(),
            manager => format!("{manager} install --frozen-lockfile"),
        });
    }
    if !has_active_python
        && let Some(folder) = [".venv", "venv"].into_iter().find(|name| is_missing(name))
    {
        let source = if project.has("requirements.txt") { "-r requirements.txt" } else { "-e ." };
        commands.push(if anywhere(project, "uv.lock") {
            "uv sync".into()
        } else if project.has("poetry.lock") {
            "poetry install".into()
        } else {
            format!("python3 -m venv {folder} && {folder}/bin/pip install {source} pytest")
        });
    }
    if project.has("composer.json") && is_missing("vendor") {
        commands.push("composer install".into());
    }
    commands
}
