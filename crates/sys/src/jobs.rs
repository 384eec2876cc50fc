//! Watches the processes of the agent's background jobs.

use std::collections::HashMap;
use std::time::Instant;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::process_info;

/// Jobs are busy if they use more than one part in this many of a processor.
const IDLE_SHARE: u64 = 10;

/// What the processes of the jobs have done since they were last looked at.
#[derive(Clone, Copy, Debug)]
pub struct JobActivity {
    /// The number of jobs that have ended.
    pub ended: usize,
    /// The number of jobs that still run.
    pub running: usize,
    pub is_busy: bool,
    pub is_listening: bool,
}

pub struct Jobs {
    system: System,
    /// One process for each job.
    leaders: Vec<Pid>,
    /// The processor time that each process had used, in milliseconds, and when that was.
    used: HashMap<Pid, u64>,
    looked_at: Instant,
}

impl Jobs {
    /// The children of `host` whose command line `is_job` accepts. `None` if there are none.
    pub fn of_host(host: u32, is_job: impl Fn(&str) -> bool) -> Option<Self> {
        let mut system = System::new().ok()?;
        let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let is_leader = |process: &&Process| {
            process.parent() == Some(Pid::from_u32(host))
                && process.cmd().iter().any(|word| is_job(&word.to_string_lossy()))
        };
        let leaders: Vec<_> =
            system.processes().values().filter(is_leader).map(Process::pid).collect();
        (!leaders.is_empty()).then(|| Self {
            system,
            leaders,
            used: HashMap::new(),
            looked_at: Instant::now(),
        })
    }

    pub fn look(&mut self) -> JobActivity {
        let wanted = ProcessRefreshKind::nothing().with_cpu().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let alive =
            |pid: Pid| self.system.process(pid).filter(|it| it.status() != ProcessStatus::Zombie);
        let is_of_job = |process: &&Process| {
            let line = std::iter::successors(Some(*process), |process| alive(process.parent()?));
            line.take(64).any(|process| self.leaders.contains(&process.pid()))
        };
        let processes = self.system.processes().values().filter(is_of_job);
        let used: HashMap<_, _> =
            processes.map(|it| (it.pid(), it.accumulated_cpu_time())).collect();
        let more =
            |(pid, total): (&Pid, &u64)| total.saturating_sub(*self.used.get(pid).unwrap_or(&0));
        let running = self.leaders.iter().filter(|&&leader| alive(leader).is_some()).count();
        let seen = JobActivity {
            ended: self.leaders.len() - running,
            running,
            is_busy: used.iter().map(more).sum::<u64>() * IDLE_SHARE
                > self.looked_at.elapsed().as_millis() as u64,
            is_listening: process_info::is_any_listening(used.keys().map(|pid| pid.as_u32())),
        };
        (self.used, self.looked_at) = (used, Instant::now());
        seen
    }
}
