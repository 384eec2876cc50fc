//! The agent's tools.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use judgectl_testkit::{ToolResult, ToolStatus};
use serde_json::{Value, json};

/// A shell command that outlives its tool call.
struct Job {
    id: String,
    command: String,
    process: Child,
}

/// The state of the fake agent's tools: its shell's working directory and its background jobs.
pub struct Tools {
    root: PathBuf,
    pub cwd: PathBuf,
    jobs: Vec<Job>,
}

impl Tools {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), cwd: root.into(), jobs: Vec::new() }
    }

    /// Runs one of the fake agent's tools: `Bash`, `Read` or `Write`. `shell` is a `bash` with the
    /// environment that the host gives its children.
    pub fn run(&mut self, name: &str, input: &Value, mut shell: Command) -> ToolResult {
        let text = |field: &str| input[field].as_str().unwrap_or_default();
        if !self.cwd.is_dir() {
            self.cwd = self.root.clone();
        }
        shell.current_dir(&self.cwd).stdin(Stdio::null());
        let result = match name {
            "Bash" if input["run_in_background"] == true => self.start_job(text("command"), shell),
            "Bash" => self.run_command(text("command"), shell),
            "Read" => self.read_file(text("file_path")),
            "Write" => self.write_file(text("file_path"), text("content")),
            _ => panic!("the fake host has no {name} tool"),
        };
        match result {
            Ok(output) => ToolResult { status: ToolStatus::Succeeded, output },
            Err(error) => ToolResult { status: ToolStatus::Failed, output: error.to_string() },
        }
    }

    fn run_command(&mut self, command: &str, mut shell: Command) -> io::Result<String> {
        // A file, because a process that the command leaves behind would hold a pipe open.
        let mut log: File = tempfile::tempfile()?;
        let cwd_file = tempfile::NamedTempFile::new()?;
        shell
            .args(["-c", &format!("{} && pwd -P >| \"$0\"", script(command))])
            .arg(cwd_file.path());
        let status = shell.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;

        // Like the real host, the shell keeps its folder only inside the project.
        let cwd = PathBuf::from(fs::read_to_string(&cwd_file).unwrap_or_default().trim_end());
        if cwd.is_absolute() {
            self.cwd = if cwd.starts_with(&self.root) { cwd } else { self.root.clone() };
        }
        let mut bytes = Vec::new();
        log.rewind()?;
        io::copy(&mut log, &mut bytes)?;
        let output = String::from_utf8_lossy(&bytes).trim_end().to_owned();
        match status.code().unwrap_or(128) {
            0 if output.is_empty() => Ok("(Bash completed with no output)".into()),
            0 => Ok(output),
            code => Err(io::Error::other(format!("Exit code {code}\n{output}").trim_end())),
        }
    }

    fn start_job(&mut self, command: &str, mut shell: Command) -> io::Result<String> {
        shell.args(["-c", &format!("{} && true", script(command))]);
        let process = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = format!("job{}", process.id());
        let output = format!("Command running in background with ID: {id}");
        self.jobs.push(Job { id, command: command.into(), process });
        Ok(output)
    }

    fn read_file(&self, path: &str) -> io::Result<String> {
        let text = fs::read_to_string(self.cwd.join(path))?;
        let lines = text.split('\n').zip(1..).map(|(line, number)| format!("{number}\t{line}"));
        Ok(lines.collect::<Vec<_>>().join("\n"))
    }

    fn write_file(&self, path: &str, content: &str) -> io::Result<String> {
        let file = self.cwd.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&file))?;
        fs::write(file, content)?;
        Ok(format!(
            "File created successfully at: {path} (file state is current in your context — no need to Read it back)"
        ))
    }

    pub fn has_jobs(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// Describes the agent's background jobs as the Stop hook's `background_tasks`.
    pub fn background_tasks(&self) -> Vec<Value> {
        let describe = |job: &Job| json!({"id": job.id, "type": "shell", "description": job.command, "command": job.command});
        self.jobs.iter().map(describe).collect()
    }

    /// Forgets the background jobs that have ended, and returns whether there were any.
    pub fn reap_jobs(&mut self) -> bool {
        let count = self.jobs.len();
        self.jobs.retain_mut(|job| matches!(job.process.try_wait(), Ok(None)));
        self.jobs.len() < count
    }
}

/// Wraps a shell command in `eval`, as the real Claude Code does. judgectl recognises the agent's
/// jobs by `&& eval `.
fn script(command: &str) -> String {
    format!("true && eval '{}'", command.replace('\'', r"'\''"))
}
