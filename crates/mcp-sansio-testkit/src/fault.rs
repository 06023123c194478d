//! The faults that a test can name.

use std::time::Duration;

use crate::engine::{self, Aim, Body, Ending, Id, Mangling, Status, Trap};

/// Something that goes wrong, for [`ScriptedServer::inject`](crate::ScriptedServer::inject).
///
/// It strikes once, at the next call: a request that has a [`Handler`](crate::Handler), or the
/// resumption of its stream. Each constructor says whether that call runs.
///
/// ```
/// # use mcp_sansio_testkit::Fault;
/// let third_and_fourth_call = Fault::status(503).after(2).times(2);
/// let no_server = Fault::unreachable().on_anything().always();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Fault(pub(crate) Trap);

impl Fault {
    fn of(fault: engine::Fault) -> Self {
        Self(Trap { aim: Aim::Call, spares: 0, times: Some(1), fault })
    }

    /// The launch, connection or write fails with no byte sent. The call does not run.
    pub fn unreachable() -> Self {
        Self::of(engine::Fault::Unreachable)
    }

    /// It neither connects nor fails, or the server stops reading for good. The call does not run.
    pub fn hang() -> Self {
        Self::of(engine::Fault::Blackhole)
    }

    /// The call reaches the server this much later, and runs.
    pub fn delay(span: Duration) -> Self {
        Self::of(engine::Fault::Slow(span))
    }

    /// The call runs, and no response follows.
    pub fn silence() -> Self {
        Self::of(engine::Fault::Silent)
    }

    /// The call runs, and its channel is reset after this many more bytes from the server. Of whole
    /// messages, the one that is cut is lost.
    pub fn cut(bytes: usize) -> Self {
        Self::of(engine::Fault::Cut(bytes, Ending::Reset))
    }

    /// As [`cut`](Self::cut), but the channel only falls silent.
    pub fn stall(bytes: usize) -> Self {
        Self::of(engine::Fault::Cut(bytes, Ending::Stall))
    }

    /// The call runs, and the server dies before it responds. It is back at once, with no sessions.
    pub fn crash() -> Self {
        Self::of(engine::Fault::Crash(true))
    }

    /// As [`crash`](Self::crash), but the call does not run, which the client can't know.
    pub fn crash_before_running() -> Self {
        Self::of(engine::Fault::Crash(false))
    }

    /// A gateway answers with this status and a page of HTML, and the call does not run. Without
    /// HTTP, this is [`error(-32603)`](Self::error).
    pub fn status(code: u16) -> Self {
        Self::of(engine::Fault::Status(Status::plain(code, Body::Html)))
    }

    /// The response is a JSON-RPC error with this code, and no handler is entered. It counts as a
    /// run, unless the spec makes the code a refusal (-32020, -32022).
    pub fn error(code: i32) -> Self {
        Self::of(engine::Fault::Error(code, Id::Own))
    }

    /// The call runs, and its response lacks its last bytes, so it is not JSON.
    pub fn garbled() -> Self {
        Self::of(engine::Fault::Mangled(Mangling::Truncated))
    }

    /// The call runs, and this message is sent in place of its response, with the id for each `<id>`.
    pub fn reply(message: impl Into<String>) -> Self {
        Self::of(engine::Fault::Forged(message.into(), true))
    }

    /// Lets this many pass first.
    pub fn after(mut self, count: usize) -> Self {
        self.0.spares = count;
        self
    }

    /// Strikes this many in a row.
    pub fn times(mut self, count: usize) -> Self {
        self.0.times = Some(count);
        self
    }

    /// Strikes until [`ScriptedServer::calm`](crate::ScriptedServer::calm).
    pub fn always(mut self) -> Self {
        self.0.times = None;
        self
    }

    /// Aims at messages with this method, such as `tools/list`.
    pub fn on(self, method: &'static str) -> Self {
        self.aimed(Aim::Method(method))
    }

    /// Aims at an `Action::Open`, or the opening of an HTTP+SSE stream. Streamable HTTP has neither.
    pub fn on_launch(self) -> Self {
        self.aimed(Aim::Launch)
    }

    /// Aims at the messages of the handshake, in either era.
    pub fn on_handshake(self) -> Self {
        self.aimed(Aim::Handshake)
    }

    /// Aims at every launch, message and HTTP request.
    pub fn on_anything(self) -> Self {
        self.aimed(Aim::Server)
    }

    fn aimed(mut self, aim: Aim) -> Self {
        self.0.aim = aim;
        self
    }
}
