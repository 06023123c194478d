//! The workloads on which clients are compared, and the target for each.

use bench_harness::canned::SMALL_TEXT;
use bench_harness::{Era, Job, Runtime, Transport, Work};

use self::Measure::{Allocations, Cpu, Resident, Throughput};
use crate::table::Target::{self, AtMost, Ratio};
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

/// What is taken from a reading. Each is per operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    Cpu,
    /// CPU time too, but shown as the bytes decoded in a second of it.
    Throughput,
    Allocations,
    Resident,
}

/// Small calls, one at a time over stdio, with the driver hosted on a current-thread runtime.
pub(crate) const SMALL: Job = Job {
    work: Work::Call(SMALL_TEXT),
    count: 5000,
    warm_up: 500,
    in_flight: 1,
    transport: Transport::Stdio,
    era: Era::Modern,
    runtime: Runtime::CurrentThread,
    from_main: false,
    own_thread: false,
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
    let own_thread = |runtime, job| Job { runtime, own_thread: true, ..job };
    let smol = |job| Job { runtime: Runtime::Smol, ..job };

    let rows = [
        ("stdio, one at a time", SMALL, Cpu, Some(Ratio(2.0))),
        ("stdio, one at a time, allocations", SMALL, Allocations, Some(AtMost(12.0))),
        (
            "stdio, one at a time, own thread, multi-thread runtime",
            own_thread(Runtime::MultiThread, SMALL),
            Cpu,
            Some(Ratio(1.2)),
        ),
        (
            "stdio, one at a time, own thread, from the runtime's main",
            own_thread(Runtime::MultiThread, Job { from_main: true, ..SMALL }),
            Cpu,
            None,
        ),
        ("stdio, one at a time, smol", smol(SMALL), Cpu, None),
        ("stdio, one at a time, blocking", own_thread(Runtime::Blocking, SMALL), Cpu, None),
        ("stdio, 64 in flight", many, Cpu, Some(Ratio(6.0))),
        ("stdio, 64 in flight, own thread", own_thread(many.runtime, many), Cpu, Some(Ratio(4.0))),
        ("stdio, 64 in flight, smol", smol(many), Cpu, None),
        ("stdio, 64 in flight, blocking", own_thread(Runtime::Blocking, many), Cpu, None),
        ("HTTP, 64 in flight, JSON", json, Cpu, Some(Ratio(3.0))),
        ("HTTP, 64 in flight, JSON, own thread", own_thread(json.runtime, json), Cpu, None),
        ("HTTP, 64 in flight, SSE", sse(json), Cpu, Some(Ratio(3.0))),
        ("listing 500 tools", list, Cpu, Some(Ratio(6.0))),
        ("10 MiB result, stdio", large, Cpu, Some(Ratio(1.5))),
        ("10 MiB result, SSE", sse(large), Cpu, Some(Ratio(3.0))),
        ("10 MiB result, stdio, peak memory", LARGE, Resident, Some(AtMost(45.0 * MIB))),
        ("10 MiB result, SSE, peak memory", sse(LARGE), Resident, Some(AtMost(45.0 * MIB))),
        ("SSE decoder, 200 B events", decode(200, 30), Throughput, Some(Ratio(2.0))),
        ("SSE decoder, 1 MiB events", decode(1 << 20, 200), Throughput, Some(Ratio(1.0))),
        ("idle HTTP session, of 1,000", SESSIONS, Resident, Some(AtMost(30.0 * KIB))),
    ];
    let row = |(name, job, measure, target): (_, Job, _, _)| {
        let job = Job { count_heap: measure == Allocations, ..job };
        Row { name, job, measure, target }
    };
    rows.into_iter().map(row).collect()
}
