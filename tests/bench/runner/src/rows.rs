//! The workloads on which clients are compared, and the target for each.

use bench_harness::canned::SMALL_TEXT;
use bench_harness::{Era, Job, Runtime, Transport, Work};

use self::Measure::{Allocations, Cpu, Resident, Threads, Throughput};
use crate::table::Target::{self, AtMost, Ratio, RatioOrFloor};
use crate::table::{KIB, MIB};

pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) job: Job,
    pub(crate) measure: Measure,
    pub(crate) target: Option<Target>,
}

impl Row {
    /// The row's job, once for each era in which it is run.
    pub(crate) fn jobs(&self) -> Vec<Job> {
        match self.job.work {
            Work::Call(_) | Work::List => {
                [Era::Legacy, Era::Modern].map(|era| Job { era, ..self.job }).into()
            }
            Work::Session | Work::Decode(_) => vec![self.job],
        }
    }
}

/// What is taken from a reading. All but `Threads` are per operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    Cpu,
    /// CPU time too, but shown as the bytes decoded in a second of it.
    Throughput,
    Allocations,
    Resident,
    /// Those of the whole process, the caller's among them.
    Threads,
}

/// Small calls, one at a time over stdio, in the default mode, on a current-thread runtime.
pub(crate) const SMALL: Job = Job {
    work: Work::Call(SMALL_TEXT),
    count: 5000,
    warm_up: 500,
    in_flight: 1,
    transport: Transport::Stdio,
    era: Era::Modern,
    runtime: Runtime::CurrentThread,
    from_main: false,
    hosted: false,
    count_heap: false,
};

/// A single large result, with no earlier one to have raised the process's peak.
pub(crate) const LARGE: Job = Job { work: Work::Call(10 << 20), count: 1, warm_up: 0, ..SMALL };

pub(crate) const SESSIONS: Job = Job {
    work: Work::Session,
    count: 1000,
    warm_up: 1,
    transport: Transport::Json,
    era: Era::Legacy,
    ..SMALL
};

pub(crate) fn all() -> Vec<Row> {
    let many = Job { count: 64 * 200, warm_up: 64 * 10, in_flight: 64, ..SMALL };
    let json = Job { count: 64 * 40, warm_up: 64 * 4, transport: Transport::Json, ..many };
    let list = Job { work: Work::List, count: 12, warm_up: 2, ..SMALL };
    let large = Job { count: 3, warm_up: 1, ..LARGE };
    let decode = |bytes, count| Job { work: Work::Decode(bytes), count, warm_up: 2, ..SMALL };
    let sse = |job| Job { transport: Transport::Sse, ..job };
    let lone_json = Job { count: 2500, warm_up: 250, transport: Transport::Json, ..SMALL };
    let hosted = |job| Job { hosted: true, ..job };
    let on = |runtime, job| Job { runtime, ..job };
    let blocking = |job| on(Runtime::Blocking, job);
    let threads = |job| on(Runtime::Threads, job);
    let workers = on(Runtime::MultiThread, SMALL);
    let from_main = Job { from_main: true, ..workers };

    let rows = [
        ("stdio, one at a time", SMALL, Cpu, Some(RatioOrFloor(2.0))),
        ("stdio, one at a time, allocations", SMALL, Allocations, Some(AtMost(12.0))),
        ("stdio, one at a time, multi-thread runtime", workers, Cpu, Some(Ratio(1.2))),
        ("stdio, one at a time, multi-thread runtime's main", from_main, Cpu, None),
        ("stdio, one at a time, smol", on(Runtime::Smol, SMALL), Cpu, None),
        ("stdio, one at a time, blocking", blocking(SMALL), Cpu, Some(RatioOrFloor(2.0))),
        ("stdio, one at a time, hosted", hosted(SMALL), Cpu, Some(RatioOrFloor(2.0))),
        ("stdio, 64 in flight", many, Cpu, Some(Ratio(5.0))),
        ("stdio, 64 in flight, smol", on(Runtime::Smol, many), Cpu, None),
        ("stdio, 64 in flight, blocking", blocking(many), Cpu, None),
        ("stdio, 64 in flight, hosted", hosted(many), Cpu, Some(Ratio(6.0))),
        ("stdio, blocking, 64 threads", threads(many), Cpu, Some(Ratio(1.0))),
        ("HTTP, one at a time", lone_json, Cpu, Some(Ratio(2.5))),
        ("HTTP, one at a time, blocking", blocking(lone_json), Cpu, Some(Ratio(2.5))),
        ("HTTP, 64 in flight, JSON", json, Cpu, Some(Ratio(3.5))),
        ("HTTP, 64 in flight, JSON, hosted", hosted(json), Cpu, Some(Ratio(3.0))),
        ("HTTP, 64 in flight, SSE", sse(json), Cpu, Some(Ratio(3.5))),
        ("HTTP, 64 in flight, SSE, hosted", hosted(sse(json)), Cpu, Some(Ratio(3.0))),
        ("HTTP, blocking, 64 threads", threads(json), Cpu, Some(Ratio(1.0))),
        ("listing 500 tools", list, Cpu, Some(RatioOrFloor(6.0))),
        ("listing 500 tools, hosted", hosted(list), Cpu, Some(Ratio(6.0))),
        ("10 MiB result, stdio", large, Cpu, Some(Ratio(1.5))),
        ("10 MiB result, SSE", sse(large), Cpu, Some(Ratio(3.0))),
        ("10 MiB result, stdio, peak memory", LARGE, Resident, Some(AtMost(45.0 * MIB))),
        ("10 MiB result, SSE, peak memory", sse(LARGE), Resident, Some(AtMost(45.0 * MIB))),
        ("SSE decoder, 200 B events", decode(200, 30), Throughput, Some(Ratio(2.0))),
        ("SSE decoder, 1 MiB events", decode(1 << 20, 200), Throughput, Some(Ratio(1.0))),
        ("idle HTTP session, of 1,000", SESSIONS, Resident, Some(AtMost(20.0 * KIB))),
        // The caller's, and the library's one.
        ("idle HTTP sessions, threads with 1,000", SESSIONS, Threads, Some(AtMost(2.0))),
    ];
    let row = |(name, job, measure, target): (_, Job, _, _)| {
        let job = Job { count_heap: measure == Allocations, ..job };
        Row { name, job, measure, target }
    };
    rows.into_iter().map(row).collect()
}
