//! Two replicas of our server behind nginx, round robin, in both eras.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use mcp_sansio_client::model::ElicitResult;
use mcp_sansio_client::{Blocking, Client, Delivery, Error, ErrorKind, Server, Version, json};
use mcp_sansio_tests::{Adapter, eventually};
use rustix::process::{Pid, Signal, kill_process};

use crate::clients;
use crate::host::{PATIENCE, call};
use crate::nginx::{Nginx, REPLICA_PORTS, SHIPPED, URL};
use crate::ours::{self, Ledger};
use crate::servers::Listener;

const ERAS: [Version; 2] = [Version::V2025_11_25, Version::V2026_07_28];

const CALLS: usize = 10_000;
const CALLERS: usize = 16;
/// Each replica meets each signal twice.
const RESTARTS: usize = 8;

struct Deployment {
    replicas: [Listener; 2],
    ledger: Ledger,
    /// Last, since it holds the replicas' ports too.
    nginx: Nginx,
}

impl Deployment {
    fn start(config: &str) -> Self {
        let (nginx, ledger) = (Nginx::start(config), Ledger::new());
        let replicas = [0, 1].map(|it| ours::listen(Adapter::ALL[it], REPLICA_PORTS[it], &ledger));
        Self { replicas, ledger, nginx }
    }

    fn stop(&mut self, replica: usize, signal: Signal) {
        let child = &mut self.replicas[replica].0;
        kill_process(Pid::from_child(child), signal).unwrap();
        eventually("the replica exits", || child.try_wait().unwrap().is_some());
        assert_eq!(child.wait().unwrap().success(), signal == Signal::TERM);
    }

    fn start_again(&mut self, replica: usize, adapter: Adapter) {
        self.replicas[replica] = ours::listen(adapter, REPLICA_PORTS[replica], &self.ledger);
    }
}

/// It answers a question with its message in capitals. A call that hangs ends as a `Timeout`.
fn client(version: Version) -> Client<Blocking> {
    let builder = Adapter::Blocking.builder(Server::url(URL));
    builder
        .configure(|config| config.versions(version..=version).total_timeout(PATIENCE))
        .on_elicitation(|form, _| {
            Ok(ElicitResult::accept(json!({"answer": form.message.to_uppercase()})))
        })
        .build()
        .unwrap()
}

/// Several at once, so that either replica gets questions, and answers that are not its own.
fn assert_questions_work(clients: &[Client<Blocking>]) {
    let ask = |client, topic: String| {
        let text = call(client, "ask", json!({"topic": topic}));
        assert!(text == format!("{topic} {}", topic.to_uppercase()), "{text:.100}");
    };
    thread::scope(|scope| {
        for (client, caller) in clients.iter().flat_map(|it| (0..4).map(move |n| (it, n))) {
            // nginx keeps a body of more than 16 KiB in a file.
            let topics = [1, 1, 1, 1, 4000].map(|times| format!("topic {caller}").repeat(times));
            scope.spawn(move || topics.map(|topic| ask(client, topic)));
        }
    });
}

#[test]
#[ignore = "needs the nginx and the clients of .ci/install, and .ci/interop"]
fn questions_are_answered_whichever_replica_gets_the_answer() {
    let mut deployment = Deployment::start(SHIPPED);
    let clients = ERAS.map(client);
    assert_questions_work(&clients);
    assert_ne!(deployment.nginx.first_met("421"), 0, "no answer went to the wrong replica");

    for replica in [0, 1] {
        deployment.stop(replica, Signal::TERM);
        assert_questions_work(&clients);
        deployment.start_again(replica, Adapter::Blocking);
        assert_questions_work(&clients);
    }
    clients.iter().for_each(|client| client.close());
    clients::check("typescript2", &[URL], clients::BOTH, &deployment.ledger);
}

#[test]
#[ignore = "needs the nginx and the clients of .ci/install, and .ci/interop"]
fn with_sessions_hashed_a_cancellation_finds_its_call() {
    let deployment = Deployment::start(&SHIPPED.replace("#hash ", "hash "));
    clients::check("typescript2", &[URL], clients::BOTH, &deployment.ledger);
    clients::assert_recorded(&deployment.ledger, clients::BOTH);
    assert_eq!(deployment.nginx.first_met("421"), 0);
}

/// Some of these are answered at once, and some as a stream with progress.
fn wait(client: &Client<Blocking>, number: usize) -> Result<(), Error> {
    let (tag, report) = (number.to_string(), json!({"every_ms": 5, "pad": 0}));
    let result =
        client.call_tool("wait", json!({"tag": tag, "ms": number % 10, "report": report}))?;
    assert_eq!((&*result.text(), result.is_error), (&*tag, false));
    Ok(())
}

#[test]
#[ignore = "needs the nginx of .ci/install, and .ci/interop"]
fn restarts_under_load_run_no_call_twice_and_leave_none_hanging() {
    let mut deployment = Deployment::start(SHIPPED);
    let clients = ERAS.map(client);
    let signal_of = |restart: usize| [Signal::TERM, Signal::KILL][restart / 2 % 2];
    let (next, restart) = (AtomicUsize::new(0), AtomicUsize::new(0));

    let outcomes: Vec<_> = thread::scope(|scope| {
        let restarting = scope.spawn(|| {
            for turn in 0..RESTARTS {
                let due = next.load(Relaxed) + CALLS / RESTARTS / 2;
                eventually("calls are made", || next.load(Relaxed) >= due);
                restart.store(turn, Relaxed);
                deployment.stop(turn % 2, signal_of(turn));
                deployment.start_again(turn % 2, Adapter::ALL[turn % 3]);
            }
        });
        let make_calls = |era: usize| {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            // On a slow machine, the calls go on until the restarts are over.
            let numbers = numbers.take_while(|&it| it < CALLS || !restarting.is_finished());
            let outcome = |it| (it, ERAS[era], wait(&clients[era], it), restart.load(Relaxed));
            numbers.map(outcome).collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let callers: Vec<_> =
                (0..CALLERS).map(|it| scope.spawn(move || make_calls(it % 2))).collect();
            callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
        })
    });

    let (ledger, mut failures) = (deployment.ledger.read(), BTreeMap::<_, usize>::new());
    for (number, era, outcome, restart) in &outcomes {
        let words = ledger.get(&number.to_string()).map_or(&[][..], Vec::as_slice);
        let runs = words.iter().filter(|word| *word == "started").count();
        assert!(runs <= 1, "call {number} ran {runs} times");
        let Err(error) = outcome else {
            assert_eq!(words, ["started", "finished"], "call {number}");
            continue;
        };
        assert_ne!(error.kind(), ErrorKind::Timeout, "call {number} hung: {error}");
        assert!(runs == 0 || error.delivery() != Delivery::NotRun, "call {number} ran: {error}");
        let signal = signal_of(*restart);
        let why = format!("{signal:?}, {era}, run {runs} times, {:?}: {error}", error.delivery());
        *failures.entry(why).or_default() += 1;
    }
    let failed: usize = failures.values().sum();
    println!("{failed} of {} calls failed: {failures:#?}", outcomes.len());
    // A restart can cost each caller the call that it is making.
    assert!(failed <= RESTARTS * CALLERS);
    assert_questions_work(&clients);
}
