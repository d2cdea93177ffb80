//! Follows every thread and process of a traced run from stop to stop.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sgx_bench_process::status;
use sgx_bench_record::program::{Activity, Calls};
use syscalls::Sysno;

use crate::calls::Call;
use crate::code::{Modules, Origin, module};
use crate::marks;
use crate::refusal::{creates_enclaves, refusal_of_program};
use crate::resources::{PROCESS, Resources};
use crate::scope::Scope;
use crate::system;
use crate::tracee::Tracee;

/// One call in so many of a group has its stack unwound. A prime does not fall in step with a loop.
const SAMPLE_PERIOD: u64 = 101;
/// So are these of its first calls, or the very first would speak for a small group.
const EARLY_SAMPLES: [u64; 3] = [4, 16, 64];
const SYSTEM_CALL_STOP: i32 = libc::SIGTRAP | 0x80;
const CODE_SEGMENT_OF_32_BITS: u64 = 0x23;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    StartUp,
    Work,
    Over,
}

struct Thread {
    process: Pid,
    /// Whether the stop with which it starts has been seen.
    has_started: bool,
    entered: Option<Call>,
    calls: u64,
}

pub struct Observer {
    phase: Phase,
    threads: HashMap<Pid, Thread>,
    processes: HashMap<Pid, Tracee>,
    resources: Resources,
    modules: Modules,
    activity: Activity,
    calls: u64,
    most_calls_of_a_thread: u64,
    /// The sum of the samples of the threads that have work to do.
    busy_threads: u64,
    /// The descriptors that polls have found ready, and the sum of the squares of each poll's number.
    ready: f64,
    ready_squares: f64,
    /// The sum of the samples of the working set.
    touched_bytes: u64,
    /// Why the program cannot be estimated.
    pub refusal: Option<String>,
}

impl Observer {
    pub fn new(phase: Phase) -> Self {
        Self {
            phase,
            threads: HashMap::new(),
            processes: HashMap::new(),
            resources: Resources::new(),
            modules: Modules::new(),
            activity: Activity::default(),
            calls: 0,
            most_calls_of_a_thread: 0,
            busy_threads: 0,
            ready: 0.0,
            ready_squares: 0.0,
            touched_bytes: 0,
            refusal: None,
        }
    }

    /// Handles what `wait` reported of a tracee, and lets it go on.
    pub fn handle(&mut self, id: Pid, status: ExitStatus) {
        let Some(signal) = status.stopped_signal() else {
            return self.forget(id);
        };
        if self.resources.is_empty() {
            self.begin(id);
        }
        self.adopt(id);
        let thread = self.threads.get_mut(&id);
        let is_first_stop =
            thread.is_some_and(|thread| !std::mem::replace(&mut thread.has_started, true));
        let message = || ptrace::getevent(id).map(|other| Pid::from_raw(other as i32));
        match status.into_raw() >> 16 {
            0 if signal == SYSTEM_CALL_STOP => drop(self.system_call(id)),
            0 if is_first_stop => {}
            0 => return system::resume(id, signal),
            libc::PTRACE_EVENT_EXEC => self.exec(id, message().unwrap_or(id)),
            _ => drop(message().map(|child| self.adopt(child))),
        }
        system::resume(id, 0);
    }

    /// The first process has stopped after its `execve`.
    fn begin(&mut self, id: Pid) {
        let options = Options::PTRACE_O_TRACESYSGOOD
            | Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK
            | Options::PTRACE_O_TRACEEXEC
            | Options::PTRACE_O_EXITKILL;
        let _ = ptrace::setoptions(id, options);
        self.processes
            .insert(id, Tracee::first(&mut self.resources));
        self.exec(id, id);
        if let Some(mut scope) = self.scope(id) {
            scope.add(
                PROCESS,
                Sysno::execve as u64,
                "",
                Calls {
                    count: 1,
                    ..Calls::default()
                },
            );
        }
    }

    /// A new thread's first stop may come before or after its parent reports it.
    fn adopt(&mut self, id: Pid) -> Option<()> {
        if self.threads.contains_key(&id) {
            return None;
        }
        let relative = |name| Some(Pid::from_raw(status::field(id, name)?.parse().ok()?));
        // It may even have ended before then.
        status::field(id, "State").filter(|state| !state.starts_with('Z'))?;
        let process = relative("Tgid")?;
        if !self.processes.contains_key(&process) {
            let orphan = Tracee::default();
            let parent = self.processes.get(&relative("PPid")?).unwrap_or(&orphan);
            self.processes.insert(process, parent.fork(id));
            self.scope(process)?.inherit_files(id);
        }
        let tracee = self.processes.get_mut(&process)?;
        tracee.threads += 1;
        self.activity.threads = self.activity.threads.max(tracee.threads);
        self.threads.insert(
            id,
            Thread {
                process,
                has_started: false,
                entered: None,
                calls: 0,
            },
        );
        Some(())
    }

    fn forget(&mut self, id: Pid) {
        let process = self.threads.remove(&id).map(|thread| thread.process);
        if process == Some(id) {
            self.processes.remove(&id);
        } else if let Some(tracee) = process.and_then(|process| self.processes.get_mut(&process)) {
            tracee.threads -= 1;
        }
    }

    /// The thread `former` has replaced the image of `process`, and has taken its id.
    fn exec(&mut self, process: Pid, former: Pid) {
        let entered = self
            .threads
            .get_mut(&former)
            .and_then(|thread| thread.entered.take());
        if former != process {
            self.forget(former);
        }
        if let Some(thread) = self.threads.get_mut(&process) {
            thread.entered = entered;
        }
        let program = fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default();
        let is_32_bits =
            ptrace::getregs(process).is_ok_and(|registers| registers.cs == CODE_SEGMENT_OF_32_BITS);
        if let Some(reason) = refusal_of_program(&program, is_32_bits) {
            return self.refuse(process, reason);
        }
        if let Some(mut scope) = self.scope(process) {
            scope.tracee.exec(process);
            scope.load_image(process);
        }
    }

    fn system_call(&mut self, id: Pid) -> Option<()> {
        let registers = ptrace::getregs(id).ok()?;
        let thread = self.threads.get_mut(&id)?;
        let process = thread.process;
        if let Some(call) = thread.entered.take() {
            return self.count(process, &call, registers.rax as i64);
        }
        let call = Call::enter(id, &registers, &mut self.scope(process)?);
        match (call.name, call.number) {
            (Some(Sysno::exit | Sysno::exit_group | Sysno::execve | Sysno::execveat), _) => {
                self.collect(id, process)
            }
            (Some(Sysno::open | Sysno::openat | Sysno::openat2), _) => {
                if let Some(path) = call.path.as_deref().filter(|path| creates_enclaves(path)) {
                    let path = path.display();
                    self.refuse(process, format!("it creates enclaves itself (it opens {path}), and an enclave cannot hold another"));
                }
            }
            (_, marks::BEGIN) => self.enter_phase(Phase::Work),
            (_, marks::END) => self.enter_phase(Phase::Over),
            _ => {}
        }
        self.threads.get_mut(&id)?.entered = Some(call);
        Some(())
    }

    fn count(&mut self, process: Pid, call: &Call, result: i64) -> Option<()> {
        if self.phase == Phase::Over || call.number == marks::BEGIN {
            return None;
        }
        let key = call.exit(result, &mut self.scope(process)?);
        let tracee = self.processes.get_mut(&process)?;
        let group = self.resources.group(key);
        match (
            tracee.code.origin(call.thread, call.registers.rip),
            call.name,
        ) {
            // The image that made the call is gone.
            (_, Some(Sysno::execve)) if result == 0 => return None,
            (Origin::Raw, _) => group.calls.raw += 1,
            (Origin::Vdso, Some(name)) => {
                if let Some(clocks) = &mut tracee.clocks {
                    clocks.discount(name);
                }
            }
            _ => {}
        }
        if call.name == Some(Sysno::epoll_ctl) {
            let others = self
                .threads
                .values()
                .filter(|thread| thread.process == process);
            let waits = others.filter_map(|thread| thread.entered.as_ref());
            let waits =
                waits.filter(|wait| wait.is_epoll_wait() && wait.arguments[0] == call.arguments[0]);
            group.calls.items += waits.count() as u64;
        }
        if self.phase == Phase::StartUp {
            return None;
        }
        if group.calls.count % SAMPLE_PERIOD == 1 || EARLY_SAMPLES.contains(&group.calls.count) {
            group.vote(
                tracee
                    .code
                    .callers(call.thread, call.registers, &mut self.modules),
            );
        }
        let thread = self.threads.get_mut(&call.thread)?;
        thread.calls += 1;
        self.calls += 1;
        self.most_calls_of_a_thread = self.most_calls_of_a_thread.max(thread.calls);
        if self.calls % SAMPLE_PERIOD == 1 {
            let is_busy = |thread: &&Thread| !thread.entered.as_ref().is_some_and(Call::waits);
            self.busy_threads += self.threads.values().filter(is_busy).count() as u64;
        }
        if call.is_poll() && result > 0 {
            self.ready += result as f64;
            self.ready_squares += (result as f64).powi(2);
        }
        if matches!(call.name, Some(Sysno::accept | Sysno::accept4)) {
            let descriptors = self
                .processes
                .values()
                .flat_map(|tracee| tracee.descriptors.values());
            let open = descriptors
                .filter(|descriptor| descriptor.is_accepted)
                .count();
            self.activity.connections = self.activity.connections.max(open as u32);
        }
        Some(())
    }

    fn scope(&mut self, process: Pid) -> Option<Scope<'_>> {
        Some(Scope {
            tracee: self.processes.get_mut(&process)?,
            resources: &mut self.resources,
            in_start_up: self.phase == Phase::StartUp,
        })
    }

    fn refuse(&mut self, process: Pid, reason: String) {
        self.refusal.get_or_insert(reason);
        let _ = kill(process, Signal::SIGKILL);
    }

    /// Reads what only a living process can tell: its clock reads and the peaks of its memory.
    fn collect(&mut self, thread: Pid, process: Pid) {
        if self.phase == Phase::Over {
            return;
        }
        let tracee = self.processes.get_mut(&process);
        let mapped_bytes = tracee.map_or(0, |tracee| tracee.memory.peak_bytes(thread));
        let resident_bytes = status::bytes(thread, "VmHWM").unwrap_or(0);
        self.activity.mapped_bytes = self.activity.mapped_bytes.max(mapped_bytes);
        self.activity.resident_bytes = self.activity.resident_bytes.max(resident_bytes);
        let Some(mut scope) = self.scope(process) else {
            return;
        };
        let reads = scope
            .tracee
            .clocks
            .as_mut()
            .map(|clocks| clocks.take(thread));
        for (call, count) in reads.unwrap_or_default() {
            scope.add(
                PROCESS,
                call as u64,
                "vDSO",
                Calls {
                    count,
                    ..Calls::default()
                },
            );
        }
    }

    /// Reads the programs' symbols now, which for a large one would stall a load.
    pub fn read_symbols(&mut self) {
        for program in self.resources.list.iter().filter(|file| file.is_program) {
            module(&mut self.modules, program.name.clone());
        }
    }

    pub fn enter_phase(&mut self, phase: Phase) {
        self.sweep();
        self.phase = phase;
    }

    /// Counts the memory that has been touched since the last sample.
    pub fn sample(&mut self) {
        let touched_bytes = self.sweep();
        if self.phase == Phase::Work {
            self.touched_bytes += touched_bytes;
            self.activity.working_set_samples += 1;
        }
    }

    /// Collects from every process, and returns the memory that they have touched since the last sweep.
    fn sweep(&mut self) -> u64 {
        let processes: Vec<Pid> = self.processes.keys().copied().collect();
        let touched = processes.into_iter().filter_map(|process| {
            self.collect(process, process);
            let touched_bytes = status::touched_bytes(process);
            status::forget_touches(process).and(touched_bytes)
        });
        touched.sum()
    }

    pub fn finish(&mut self) -> Activity {
        self.enter_phase(Phase::Over);
        let mean = self
            .touched_bytes
            .checked_div(self.activity.working_set_samples);
        Activity {
            resources: self.resources.finish(),
            busiest_thread_share: self.most_calls_of_a_thread as f64 / self.calls.max(1) as f64,
            busy_threads: self.busy_threads as f64
                / self.calls.div_ceil(SAMPLE_PERIOD).max(1) as f64,
            ready_descriptors: self.ready_squares / self.ready.max(1.0),
            working_set_bytes: mean.unwrap_or(self.activity.resident_bytes),
            ..self.activity.clone()
        }
    }
}
