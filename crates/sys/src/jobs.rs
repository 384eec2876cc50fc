//! Watches the processes of the agent's background jobs.

use std::collections::HashMap;
use std::time::Instant;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::process_info;

/// Background jobs count as busy if they use more than one processor's time divided by this number.
const BUSY_DIVISOR: u64 = 10;

/// The activity of the agent's background jobs since the previous call to [`Jobs::look`].
#[derive(Clone, Copy, Debug)]
pub struct JobActivity {
    /// The number of jobs that have ended.
    pub ended: usize,
    /// The number of jobs that still run.
    pub running: usize,
    /// Whether the jobs used a significant share of a processor.
    pub is_busy: bool,
    /// Whether one of the jobs' processes listens on a TCP port.
    pub is_listening: bool,
}

/// A monitor of the processes of the agent's background jobs.
pub struct Jobs {
    system: System,
    /// The top process of each background job.
    leaders: Vec<Pid>,
    /// The processor time, in milliseconds, that each process had used at the last sample.
    cpu_times: HashMap<Pid, u64>,
    sampled_at: Instant,
}

impl Jobs {
    /// Finds the background jobs of the process `host`: its children with an argument that `is_job`
    /// accepts. Returns `None` if there are none.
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
            cpu_times: HashMap::new(),
            sampled_at: Instant::now(),
        })
    }

    /// Samples the jobs' processes, and returns their activity since the previous sample.
    pub fn look(&mut self) -> JobActivity {
        let wanted = ProcessRefreshKind::nothing().with_cpu().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let alive = |pid: Pid| {
            self.system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie)
        };
        let belongs_to_job = |process: &&Process| {
            let ancestors =
                std::iter::successors(Some(*process), |process| alive(process.parent()?));
            ancestors.take(64).any(|process| self.leaders.contains(&process.pid()))
        };
        let processes = self.system.processes().values().filter(belongs_to_job);
        let cpu_times: HashMap<_, _> =
            processes.map(|process| (process.pid(), process.accumulated_cpu_time())).collect();
        let cpu_time_since_sample = |(pid, total): (&Pid, &u64)| {
            total.saturating_sub(*self.cpu_times.get(pid).unwrap_or(&0))
        };
        let running = self.leaders.iter().filter(|&&leader| alive(leader).is_some()).count();
        let activity = JobActivity {
            ended: self.leaders.len() - running,
            running,
            is_busy: cpu_times.iter().map(cpu_time_since_sample).sum::<u64>() * BUSY_DIVISOR
                > self.sampled_at.elapsed().as_millis() as u64,
            is_listening: process_info::is_any_listening(cpu_times.keys().map(|pid| pid.as_u32())),
        };
        self.cpu_times = cpu_times;
        self.sampled_at = Instant::now();
        activity
    }
}
