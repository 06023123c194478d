//! Channels as the network carries them: each in order, with its own delays, cut anywhere.

use std::collections::BTreeMap;
use std::time::Duration;

use mcp_sansio::{Channel, Input, Instant};

use super::{Happening, World, trace};
use crate::choices::Generator;
use crate::ledger::{Tag, require};
use crate::scenario::Ending;

/// A stream that lasts this long earns another try.
const UPTIME: Duration = Duration::from_secs(10);

pub(crate) type WireId = usize;

/// The session and the OAuth machine number their channels apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Session,
    Oauth,
}

pub(crate) struct Net {
    pub(crate) wires: Vec<Wire>,
    open: BTreeMap<(Side, Channel), WireId>,
    newest: [Option<Channel>; 2],
    noise: Option<Generator>,
}

pub(crate) struct Wire {
    pub(crate) side: Side,
    pub(crate) channel: Channel,
    pub(crate) released: bool,
    /// Nothing more comes from its far end.
    pub(crate) ended: bool,
    /// Nothing more comes from its far end, and the client is not told so.
    pub(crate) stalled: bool,
    /// It has carried bytes that may spoil the next message.
    pub(crate) soiled: bool,
    /// It is cut after this many more bytes.
    pub(crate) cut: Option<(usize, Ending)>,
    /// The server's stream that it carries.
    pub(crate) stream: Option<usize>,
    /// The stream that it was opened to resume.
    pub(crate) resumes: Option<usize>,
    /// The call whose request it carries.
    pub(crate) tag: Option<Tag>,
    pub(crate) has_head: bool,
    pub(super) writing: bool,
    pub(super) input_closed: bool,
    since: Instant,
    busy_until: Instant,
}

/// What an input tells the client, as far as the ledger cares.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Meaning {
    /// The end of the final response to the request with this id.
    Response(Tag, u64),
    /// The same, spoilt. With whether it still shows that id.
    Garbled(Tag, u64, bool),
    /// A result after which the call goes on, when this pause is over.
    Continuation(Tag, Duration),
    /// The same, in a form that may be unfinished or only a log, so the client may wait for more.
    Logged(Tag, Duration),
    /// The end of a continuation that brings the task with this number.
    Task(Tag, Duration, usize),
    Progress(Tag),
    /// The end of a request of a job's, by that job and the number of its question.
    Request(Tag, usize, u8),
    /// Any other real message.
    News,
    /// The request did nothing. With whether that is beyond doubt at once.
    Refusal(Option<Tag>, bool),
    /// The request is to be sent again, elsewhere or with a credential. With whether it did nothing.
    Deflection(bool),
    /// The request is taken, and its response doesn't depend on this channel.
    Accepted,
    /// No response will come on this channel.
    Loss,
}

impl Net {
    pub(super) fn new(noise: u8) -> Self {
        let noise = (noise != 0).then_some(Generator(noise.into()));
        Self { wires: Vec::new(), open: BTreeMap::new(), newest: [None; 2], noise }
    }

    /// Zero on a steady network.
    pub(crate) fn roll(&mut self, bound: usize) -> usize {
        self.noise.as_mut().map_or(0, |noise| noise.below(bound))
    }

    pub(super) fn latency(&mut self) -> Duration {
        Duration::from_millis([1, 1, 0, 2, 5, 15][self.roll(6)])
    }

    pub(super) fn open_wires(&self) -> Vec<WireId> {
        self.open.values().copied().collect()
    }
}

impl Wire {
    pub(crate) fn is_up(&self) -> bool {
        !(self.released || self.ended || self.stalled)
    }
}

impl World<'_> {
    pub(super) fn open_wire(&mut self, side: Side, channel: Channel) -> WireId {
        let is_new = self.net.newest[side as usize].replace(channel) < Some(channel);
        require!(self.ledger, Channels, is_new, "{channel:?} is used again");
        self.net.open.insert((side, channel), self.net.wires.len());
        self.net.wires.push(Wire {
            side,
            channel,
            released: false,
            ended: false,
            stalled: false,
            soiled: false,
            cut: None,
            stream: None,
            resumes: None,
            tag: None,
            has_head: false,
            writing: false,
            input_closed: false,
            since: self.now(),
            busy_until: self.now(),
        });
        self.net.wires.len() - 1
    }

    pub(super) fn wire_of(&mut self, side: Side, channel: Channel) -> Option<WireId> {
        let wire = self.net.open.get(&(side, channel)).copied();
        require!(self.ledger, Channels, wire.is_some(), "{channel:?} is not open");
        wire
    }

    pub(super) fn release(&mut self, side: Side, channel: Channel) {
        let Some(wire) = self.wire_of(side, channel) else { return };
        self.net.open.remove(&(side, channel));
        self.net.wires[wire].released = true;
        if self.now() - self.net.wires[wire].since >= UPTIME {
            self.ledger.prompted();
        }
        self.ledger.calls.iter_mut().for_each(|call| call.carriers.retain(|&it| it != wire));
        self.free_worker(wire);
    }

    /// Queues an input behind the channel's earlier ones.
    pub(crate) fn feed(
        &mut self,
        wire: WireId,
        input: impl FnOnce(Channel) -> Input,
        meaning: Option<Meaning>,
    ) {
        let arrival = self.now() + self.net.latency();
        let line = &mut self.net.wires[wire];
        line.busy_until = line.busy_until.max(arrival);
        let (at, input) = (line.busy_until, input(line.channel));
        self.schedule(at, Happening::Deliver(wire, input, meaning));
    }

    /// Sends bytes from the far end, as far as the channel lasts.
    pub(crate) fn transmit(&mut self, wire: WireId, mut bytes: Vec<u8>, meaning: Option<Meaning>) {
        let line = &mut self.net.wires[wire];
        if !line.is_up() {
            return;
        }
        let cut = line.cut.take_if(|(left, _)| *left <= bytes.len());
        line.cut.iter_mut().for_each(|(left, _)| *left -= bytes.len());
        let is_whole = cut.is_none_or(|(left, _)| left == bytes.len()) && !line.soiled;
        cut.into_iter().for_each(|(left, _)| bytes.truncate(left));
        // A client may act on a message before its last byte, but it needn't.
        let partial = meaning.and_then(|meaning| match meaning {
            Meaning::Response(..) | Meaning::Garbled(..) => None,
            Meaning::Request(..) => Some(Meaning::News),
            Meaning::Task(tag, pause, _) => Some(Meaning::Continuation(tag, pause)),
            _ => Some(meaning),
        });
        while bytes.len() > 1 && self.net.roll(4) == 3 {
            let rest = bytes.split_off(1 + self.net.roll(bytes.len() - 1));
            let chunk = std::mem::replace(&mut bytes, rest);
            self.feed(wire, |channel| Input::data(channel, chunk), partial);
        }
        self.feed(wire, |it| Input::data(it, bytes), if is_whole { meaning } else { partial });
        if let Some((_, ending)) = cut {
            self.end_wire(wire, ending);
        }
    }

    pub(crate) fn end_wire(&mut self, wire: WireId, ending: Ending) {
        let line = &mut self.net.wires[wire];
        match ending {
            _ if !line.is_up() => {}
            Ending::Stall => line.stalled = true,
            _ if !self.setup.is_http() => self.die(wire, ending),
            Ending::Clean if line.has_head => {
                line.ended = true;
                self.free_worker(wire);
                self.feed(wire, Input::ended, Some(Meaning::Loss));
            }
            Ending::Clean | Ending::Reset => {
                line.ended = true;
                self.free_worker(wire);
                self.feed(wire, |it| Input::failed(it, "connection reset"), Some(Meaning::Loss));
            }
        }
    }

    /// Says whether there was a channel to end.
    pub(super) fn sever(&mut self, index: usize, ending: Ending) -> bool {
        let mut open = self.net.open_wires();
        open.retain(|&it| self.net.wires[it].is_up() && self.net.wires[it].side == Side::Session);
        open.get(index % open.len().max(1)).map(|&wire| self.end_wire(wire, ending)).is_some()
    }

    /// Input for a channel that was released is delivered all the same, and must do no harm.
    pub(super) fn deliver(&mut self, wire: WireId, input: Input, meaning: Option<Meaning>) {
        let now = self.now();
        let line = &mut self.net.wires[wire];
        let (side, released) = (line.side, line.released);
        line.writing &= input != Input::written(line.channel);
        if !released {
            match (input.status(), input.bytes()) {
                (Some(status), _) => {
                    trace!(self, "input    {side:?} {:?} {status}", input.channel())
                }
                (_, Some(bytes)) => {
                    trace!(self, "input    {side:?} {:?} {bytes:?}", input.channel())
                }
                _ => trace!(self, "input    {side:?} {input:?}"),
            }
        }
        if let Some(oauth) = &mut self.oauth {
            match side {
                Side::Session => oauth.machine.observe(&input),
                Side::Oauth => return oauth.machine.handle_input(now, input),
            }
        }
        if let Some(meaning) = meaning.filter(|_| !released) {
            self.record(wire, meaning);
        }
        if !released {
            self.ledger.queue_may_have_moved();
        }
        // A line break, or the end of the output, may complete a message that lacked one.
        let ends_line = input.bytes().is_some_and(|it| it.contains(&b'\n'));
        if self.net.wires[wire].soiled && (ends_line || matches!(meaning, Some(Meaning::Loss))) {
            self.ledger.pending().into_iter().for_each(|tag| self.ledger.may_have_progressed(tag));
        }
        self.session.handle_input(now, input);
    }

    fn record(&mut self, wire: WireId, meaning: Meaning) {
        let Wire { stream, resumes, tag, .. } = self.net.wires[wire];
        match meaning {
            Meaning::Response(tag, id) => self.ledger.responded(tag, id),
            Meaning::Garbled(tag, id, shows_id) => self.ledger.garbled(tag, id, shows_id),
            Meaning::Continuation(tag, pause) => self.ledger.continued(tag, pause),
            Meaning::Task(tag, pause, task) => {
                // The client may have released the channel, and its driver not have heard yet.
                if !self.is_behind && self.now() >= self.lag_ends {
                    self.ledger.task_made(tag, task);
                }
                return self.record(wire, Meaning::Continuation(tag, pause));
            }
            Meaning::Logged(tag, pause) => self.ledger.may_continue(tag, pause),
            Meaning::Progress(tag) => self.ledger.may_have_progressed(tag),
            Meaning::Refusal(tag, sure) => {
                tag.into_iter().for_each(|it| self.ledger.refused(it, sure))
            }
            Meaning::Deflection(sure) => {
                self.ledger.deflected(resumes);
                tag.into_iter().for_each(|tag| self.ledger.refused(tag, sure));
            }
            Meaning::Accepted => {
                tag.into_iter()
                    .for_each(|it| self.ledger.calls[it].carriers.retain(|&it| it != wire));
            }
            Meaning::Loss => self.ledger.lost(wire),
            Meaning::Request(..) if !self.setup.is_http() && self.net.wires[wire].stalled => {}
            Meaning::Request(tag, job, number) => {
                self.ledger.requested(format!("{job}.{number}"), tag)
            }
            Meaning::News => {}
        }
        if let (
            Some(stream),
            Meaning::Continuation(..) | Meaning::Progress(_) | Meaning::Request(..) | Meaning::News,
        ) = (stream, meaning)
        {
            self.ledger.heard(stream);
        }
    }
}
