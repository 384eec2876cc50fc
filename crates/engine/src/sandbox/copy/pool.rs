//! Keeps the copies of a project for the length of a round, and lends each to one command at a time.

use std::fs::{self, File};
use std::io;
use std::mem::take;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use judgectl_sys::files;
use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::home;
use super::mirror::{Mirrored, Plan, remove};
use super::relocation::{Relocation, beneath};
use crate::sandbox::toolchains::Toolchains;
use crate::sandbox::view::View;

/// The name of the file that marks a temporary folder as a sandbox's copy of a project. It is
/// locked while the copy is in use.
const LOCK: &str = "copy.lock";

pub struct Pool {
    returns: UnboundedSender<Copy>,
    queue: Mutex<Queue>,
}

struct Queue {
    idle: UnboundedReceiver<Copy>,
    /// How long it took to make the last copy of the project. A command waits that long for one
    /// that is in use before it gets a new one.
    cost: Duration,
}

impl Default for Pool {
    fn default() -> Self {
        let (returns, idle) = unbounded_channel();
        Self { returns, queue: Mutex::new(Queue { idle, cost: Duration::ZERO }) }
    }
}

impl Pool {
    /// Lends out a copy of the project that has exactly the files of the `view`, with nothing left
    /// of an earlier command.
    pub async fn lease(&self, view: &View, toolchains: &Toolchains) -> io::Result<Lease> {
        let mut queue = self.queue.lock().await;
        let idle = timeout(queue.cost, queue.idle.recv()).await.ok().flatten();
        let began = Instant::now();
        let is_new = idle.is_none();
        let mut copy = idle.map_or_else(|| Copy::create(&view.root, toolchains), Ok)?;
        let plan = copy.plan_for(view);
        let copy = spawn_blocking(move || copy.update(&plan).map(|()| copy)).await??;
        if is_new {
            queue.cost = began.elapsed();
        }
        Ok(Lease { copy: Some(copy), returns: self.returns.clone() })
    }
}

/// A borrowed copy of the project, which goes back to its pool when this value is dropped.
pub struct Lease {
    copy: Option<Copy>,
    returns: UnboundedSender<Copy>,
}

impl Deref for Lease {
    type Target = Copy;

    fn deref(&self) -> &Copy {
        self.copy.as_ref().expect("a lease holds its copy until it is dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        _ = self.copy.take().map(|copy| self.returns.send(copy));
    }
}

/// A temporary folder with a copy of the project. It is deleted when this value is dropped.
pub struct Copy {
    folder: PathBuf,
    mirrored: Mirrored,
    _lock: File,
}

impl Copy {
    fn create(root: &Path, toolchains: &Toolchains) -> io::Result<Self> {
        remove_abandoned_copies();
        let folder = files::private_temporary_folder()?;
        // The file gets its name only once it is locked, so that nobody takes it for abandoned.
        let lock = File::create(folder.path().join("new"))?;
        lock.lock()?;
        fs::rename(folder.path().join("new"), folder.path().join(LOCK))?;
        let copy = Self {
            folder: folder.keep().canonicalize()?,
            mirrored: Mirrored::default(),
            _lock: lock,
        };
        copy.writable_folders().iter().try_for_each(fs::create_dir)?;
        home::lay_out(&copy.surroundings(), root, toolchains)?;
        Ok(copy)
    }

    /// Returns the folder that stands for `/` in the sandbox's copy, under which absolute paths are
    /// mirrored.
    pub fn mirror(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// Returns the folder for a command's temporary files.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    /// Returns the folder that is kept from one command to the next. It is only for caches that are
    /// addressed by content, and so cannot change a result.
    pub fn cache(&self) -> PathBuf {
        self.folder.join("cache")
    }

    pub fn writable_folders(&self) -> [PathBuf; 3] {
        [self.mirror(), self.scratch(), self.cache()]
    }

    pub fn place_of(&self, path: &Path) -> PathBuf {
        beneath(&self.mirror(), path)
    }

    pub fn bytes(&self) -> u64 {
        self.mirrored.bytes()
    }

    fn surroundings(&self) -> PathBuf {
        self.folder.join("surroundings")
    }

    fn plan_for(&self, View { root, layer, stand_in, .. }: &View) -> Plan {
        let project = (self.place_of(root), vec![layer.files(), root.clone()]);
        let git = stand_in.clone().map(|stand_in| (project.0.join(".git"), vec![stand_in]));
        let relocation = Relocation { root: root.clone(), mirror: self.mirror() };
        Plan { grafts: [project].into_iter().chain(git).collect(), relocation }
    }

    fn update(&mut self, plan: &Plan) -> io::Result<()> {
        remove(&self.scratch())?;
        fs::create_dir(self.scratch())?;
        self.mirrored =
            take(&mut self.mirrored).update(&self.mirror(), &[self.surroundings()], plan)?;
        Ok(())
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        remove_copy(&self.folder);
    }
}

/// Removes the project's copy in `folder`. Its lock file goes last, so that an interrupted removal
/// is taken up again.
fn remove_copy(folder: &Path) {
    for entry in files::entries(folder).filter(|entry| !entry.ends_with(LOCK)) {
        _ = remove(&entry);
    }
    _ = fs::remove_dir_all(folder);
}

/// Removes the temporary copies of projects that a judgectl which was killed has left behind.
fn remove_abandoned_copies() {
    for folder in files::private_temporary_folders() {
        if let Ok(lock) = File::open(folder.join(LOCK))
            && lock.try_lock().is_ok()
        {
            remove_copy(&folder);
        }
    }
}
