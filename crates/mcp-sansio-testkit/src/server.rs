//! The server that a test holds.

use std::fmt::{self, Display};
use std::time::Duration;

use mcp_sansio::{Action, Channel, Config, HttpTransport, Input, Instant, Version};
use serde_json::Value;

use crate::choices::Choices;
use crate::engine::{self, DeadSession, Ending, Engine, Era, Fact, Habits, Happening, Rebuff};
use crate::engine::{Side, Trap, Visit, WireId};
use crate::fault::Fault;
use crate::handler::{Handler, Run};
use crate::handlers::Handlers;
use crate::trace::Trace;
use crate::transport::{Signal, Transport};

/// A loop that waits this often, with no time passing and nothing arriving, will never end.
const MAX_EMPTY_WAITS: usize = 10_000;

/// An MCP server, the network that leads to it, and the clock.
///
/// It stands in for all of a client's I/O: give it each action with [`perform`](Self::perform),
/// and take inputs from [`wait`](Self::wait). Time passes only in a wait or a
/// [`sleep`](Self::sleep), and at no cost. A steady network takes 1 ms each way.
pub struct ScriptedServer {
    engine: Engine<Handlers>,
    /// What has come, and has not been waited for.
    arrived: Vec<(WireId, Signal)>,
    pub(crate) empty_waits: usize,
    /// It has sent text of the test's own, which the client may send back as it was.
    has_forged: bool,
    trace: Trace,
}

/// Making one.
impl ScriptedServer {
    /// A well-behaved server of this revision, on a steady network.
    ///
    /// # Panics
    /// If the revision does not have the transport.
    #[track_caller]
    pub fn new(transport: Transport, version: Version) -> Self {
        let is_modern = version >= Version::V2026_07_28;
        assert!(!is_modern || transport != Transport::Sse, "{version} has no HTTP+SSE");
        let habits = Habits {
            transport,
            era: if is_modern { Era::Modern } else { Era::Legacy },
            legacy_version: version.min(Version::V2025_11_25),
            rebuff: Rebuff::UnknownMethod,
            sessions: Some(DeadSession::NotFound),
            replies_in_json: false,
            resumable: false,
            offers_get: true,
            has_one_worker: false,
        };
        Self::with(habits, 0, format_args!("{version} over {transport:?}"))
    }

    /// A server of any revision, with habits that real ones have, on a network that delays and cuts
    /// bytes as it likes. It has no faults until it is told to [`misbehave`](Self::misbehave).
    pub fn random(transport: Transport, choices: &mut Choices) -> Self {
        let (habits, noise) = (Habits::draw(choices, transport), choices.byte());
        let title = format!("{habits:?}, noise {noise}");
        Self::with(habits, noise.into(), title)
    }

    fn with(habits: Habits, noise: u64, title: impl Display) -> Self {
        let (engine, mut trace) =
            (Engine::new(habits, noise, Handlers::default()), Trace::default());
        trace.add(engine.now, "server", title);
        Self { engine, arrived: Vec::new(), empty_waits: 0, has_forged: false, trace }
    }

    /// Adds a tool, to be listed and called. It replaces one of the same name.
    #[must_use]
    pub fn tool(mut self, name: &str, handler: Handler) -> Self {
        self.engine.script.add(name, true, handler);
        self
    }

    /// Serves any other method, such as `resources/read`. A handler for `tools/list` replaces the
    /// listing, and one for `tools/call` gets the calls of unknown tools.
    ///
    /// # Panics
    /// For the handshake, `subscriptions/listen` and the polls of tasks, which are the server's own.
    #[must_use]
    #[track_caller]
    pub fn method(mut self, method: &str, handler: Handler) -> Self {
        assert!(!engine::OWN_METHODS.contains(&method), "{method} can't have a handler");
        self.engine.script.add(method, false, handler);
        self
    }

    /// On Streamable HTTP, responds with plain JSON wherever there is no progress or question.
    #[must_use]
    pub fn replies_in_json(mut self) -> Self {
        self.engine.habits.replies_in_json = true;
        self
    }

    /// On Streamable HTTP before 2026-07-28, lets a client resume a stream that has been cut.
    #[must_use]
    pub fn resumable(mut self) -> Self {
        self.engine.habits.resumable = true;
        self
    }

    /// The default config for its transport. Any other URL will reach it too.
    pub fn config(&self) -> Config {
        match self.engine.habits.transport {
            Transport::Stdio => Config::stdio(),
            Transport::Streams => Config::streams(),
            Transport::Messages => Config::messages(),
            Transport::Streamable | Transport::Sse => {
                let url = "https://mcp.test/mcp".parse().expect("a valid URL");
                Config::http(url, HttpTransport::Auto)
            }
        }
    }
}

/// Standing in for I/O and the clock.
impl ScriptedServer {
    /// The virtual time, which starts at zero.
    pub fn now(&self) -> Instant {
        self.engine.now
    }

    /// Performs an action. Transport code may also make its own, with `Channel::from` any number. It
    /// need not wait for one write before the next, and may cut a stream's bytes anywhere.
    ///
    /// # Panics
    /// If the action is one of another transport, opens a channel that is open, uses one that is
    /// not, or sends a message that is not JSON-RPC.
    #[track_caller]
    pub fn perform(&mut self, action: Action) {
        self.trace.action(self.now(), &action);
        let (transport, is_http) = (self.engine.habits.transport, self.engine.habits.is_http());
        match action {
            Action::Open(channel) if !is_http => {
                let wire = self.open(channel);
                self.engine.launch(wire);
            }
            Action::Http(channel, request) if is_http => {
                let wire = self.open(channel);
                self.engine.send_request(Visit::new(wire, &request));
            }
            Action::Write(channel, bytes) if !is_http => {
                self.engine.write(self.wire(channel), &bytes)
            }
            Action::CloseInput(channel) if !is_http => self.engine.stop(self.wire(channel), false),
            Action::Terminate(channel) if !is_http => self.engine.stop(self.wire(channel), true),
            Action::Release(channel) => self.engine.release(self.wire(channel)),
            _ => panic!("a server over {transport:?} can't perform {action:?}"),
        }
        self.take_facts();
    }

    /// Lets time pass until there is input, or until the deadline, and returns all that has arrived.
    /// With no deadline and nothing more to come, it returns nothing at once.
    ///
    /// # Panics
    /// After 10,000 waits in a row in which nothing has arrived and no time has passed. A real loop
    /// would hang or spin there.
    #[track_caller]
    pub fn wait(&mut self, deadline: Option<Instant>) -> Vec<Input> {
        let signals = self.wait_for_signals(deadline).into_iter();
        signals.map(|(channel, signal)| signal.into_input(channel)).collect()
    }

    /// As [`wait`](Self::wait), with each input in a form that transport code can take apart.
    #[track_caller]
    pub fn wait_for_signals(&mut self, deadline: Option<Instant>) -> Vec<(Channel, Signal)> {
        let began = self.now();
        self.arrived.retain(|&(wire, _)| !self.engine.net.wires[wire].released);
        self.run_until(began);
        while self.arrived.is_empty() {
            let Some(next) = self.engine.next_time().into_iter().chain(deadline).min() else {
                break;
            };
            self.run_until(next);
            if Some(next) == deadline {
                break;
            }
        }
        let is_empty = self.arrived.is_empty() && self.now() == began;
        self.empty_waits = if is_empty { self.empty_waits + 1 } else { 0 };
        assert!(self.empty_waits < MAX_EMPTY_WAITS, "the loop waits for what will never come");
        let wires = &self.engine.net.wires;
        self.arrived.drain(..).map(|(wire, signal)| (wires[wire].channel, signal)).collect()
    }

    /// Lets time pass while the client does nothing, as when its thread is blocked. The server runs
    /// on, and the next wait returns what has arrived.
    pub fn sleep(&mut self, span: Duration) {
        self.run_until(self.now() + span);
    }

    fn run_until(&mut self, end: Instant) {
        while let Some((at, happening)) = self.engine.take_due(end) {
            self.engine.now = at;
            match happening {
                Happening::Deliver(wire, signal, _) if !self.engine.net.wires[wire].released => {
                    self.trace.signal(at, self.engine.net.wires[wire].channel, &signal);
                    self.arrived.push((wire, signal));
                }
                _ => self.engine.happen(happening),
            }
            self.take_facts();
        }
        self.engine.now = end.max(self.now());
    }

    #[track_caller]
    fn open(&mut self, channel: Channel) -> WireId {
        let is_new = self.engine.net.wire_of(Side::Session, channel).is_none();
        assert!(is_new, "{channel:?} is open already");
        self.engine.open_wire(Side::Session, channel)
    }

    #[track_caller]
    fn wire(&self, channel: Channel) -> WireId {
        match self.engine.net.wire_of(Side::Session, channel) {
            Some(wire) => wire,
            None => panic!("{channel:?} is not open"),
        }
    }

    #[track_caller]
    fn take_facts(&mut self) {
        let now = self.now();
        while let Some(fact) = self.engine.facts.pop_front() {
            match fact {
                Fact::Struck(_, _, fault) => {
                    self.trace.add(now, "fault", format_args!("{fault:?}"))
                }
                Fact::Ran(tag, 0) => {
                    let name = self.engine.script.begin(tag);
                    self.trace.add(now, "server", format_args!("runs {name}"));
                }
                Fact::Forged(_) => self.has_forged = true,
                Fact::Unreadable(text) if !self.has_forged => {
                    panic!("the server is sent what is not JSON-RPC: {}", text.escape_ascii());
                }
                _ => {}
            }
        }
    }
}

/// Making things happen.
impl ScriptedServer {
    /// Sets a fault to strike. Of several that aim at the same request, the earliest takes it.
    pub fn inject(&mut self, fault: Fault) {
        self.engine.calm = false;
        self.engine.traps.push(fault.0);
    }

    /// The server dies now, with all its sessions and connections, and is back after `outage`.
    pub fn restart(&mut self, outage: Duration) {
        self.trace.add(self.now(), "fault", format_args!("restart, back in {outage:?}"));
        self.engine.restart(outage, None);
    }

    /// Over HTTP, the server forgets its sessions. Calls that are under way run on.
    pub fn expire_sessions(&mut self) {
        self.trace.add(self.now(), "fault", "sessions expire");
        self.engine.expire_sessions();
    }

    /// Sends a notification that belongs to no call, on every stream that is open for those.
    ///
    /// # Panics
    /// If `params` is not an object.
    #[track_caller]
    pub fn notify(&mut self, method: &str, params: Value) {
        assert!(params.is_object(), "a notification's params must be an object, and are {params}");
        self.engine.announce(&[(method, params)]);
    }

    /// Injects one of the faults of this project's own simulator, or causes one now.
    ///
    /// These are many more than [`Fault`] can name. But the server stays honest: a result that can be read
    /// is the handler's, and it never says that a call did not run when it did.
    pub fn misbehave(&mut self, choices: &mut Choices) {
        match choices.below(16) {
            0..=10 => {
                let trap = Trap::draw(choices, &self.engine.habits, &[]);
                if !trap.fault.is_deceptive() {
                    self.inject(Fault(trap));
                }
            }
            11 => self.restart(choices.millis(&[2, 200, 2500, 20_000, 400_000])),
            12 => self.expire_sessions(),
            13 | 14 => {
                let (index, ending) = (choices.below(8), Ending::draw(choices));
                if self.engine.sever(index, ending) {
                    self.trace.add(self.now(), "fault", format_args!("a channel ends: {ending:?}"));
                }
            }
            _ => self.engine.ask_unprompted(choices.one_in(2)),
        }
    }

    /// Stops all faults and outages. What has struck already takes its course, and harm that the
    /// client has not seen yet, such as a hung process, may still cost it one call.
    pub fn calm(&mut self) {
        self.trace.add(self.now(), "server", "the faults stop");
        self.engine.stop_faults();
        self.engine.mend_wires();
    }
}

/// Looking at what happened.
impl ScriptedServer {
    /// Every message that the server has read, in order.
    pub fn received(&self) -> &[Value] {
        &self.engine.script.received
    }

    /// Each run of this tool or method that has begun. A call's input rounds and polls are one run.
    pub fn runs(&self, name: &str) -> Vec<&Run> {
        self.engine.script.runs(name)
    }

    /// How many channels have been opened and not released.
    pub fn open_channels(&self) -> usize {
        self.engine.net.open_wires().len()
    }

    /// Adds a line of the test's own to the trace.
    pub fn note(&mut self, line: impl Display) {
        self.trace.add(self.now(), "test", line);
    }

    /// The latest 1,000 actions, inputs, faults, runs and notes, with their times, for a person to
    /// read. It is printed if a panic drops the server.
    pub fn trace(&self) -> String {
        self.trace.to_string()
    }
}

impl fmt::Debug for ScriptedServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let transport = self.engine.habits.transport;
        f.debug_struct("ScriptedServer").field("transport", &transport).finish_non_exhaustive()
    }
}
