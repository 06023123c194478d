//! The requests whose body or token is still awaited.

use alloc::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::gate;
use crate::io::Channel;
use crate::server::auth::Principal;
use crate::server::config::Limits;
use crate::server::incoming::Sender;
use crate::server::io::RequestHead;
use crate::server::refusal::Refusal;
use crate::server::transport::report::Report;
use crate::wire::{Frame, FrameBuffer};

pub(super) struct Uploads {
    limits: Limits,
    uploads: BTreeMap<Channel, Upload>,
    by_size: BTreeSet<(usize, Channel)>,
    bytes: usize,
}

struct Upload {
    head: RequestHead,
    body: FrameBuffer,
    size: usize,
    is_whole: bool,
    awaits_verdict: bool,
}

impl Uploads {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, uploads: BTreeMap::new(), by_size: BTreeSet::new(), bytes: 0 }
    }

    pub(super) fn entries(&self) -> usize {
        self.uploads.len() + self.by_size.len()
    }

    pub(super) fn begin(&mut self, channel: Channel, head: RequestHead, awaits_verdict: bool) {
        let body = FrameBuffer::new(self.limits.message_bytes);
        self.uploads
            .insert(channel, Upload { head, body, size: 0, is_whole: false, awaits_verdict });
    }

    /// Gives the size of the body so far, or 0 if none is awaited.
    pub(super) fn push(&mut self, channel: Channel, bytes: Bytes) -> Result<usize, Refusal> {
        let Some(upload) = self.uploads.get_mut(&channel).filter(|it| !it.is_whole) else {
            return Ok(0);
        };
        self.by_size.remove(&(upload.size, channel));
        upload.size += bytes.len();
        self.bytes += bytes.len();
        self.by_size.insert((upload.size, channel));
        upload
            .body
            .push(bytes)
            .map_or(Ok(upload.size), |_| Err(gate::too_large(self.limits.message_bytes)))
    }

    /// The largest, if they hold too much together. So those who send the most pay for it.
    pub(super) fn excess(&self) -> Option<Channel> {
        self.by_size
            .last()
            .filter(|_| self.bytes > self.limits.upload_bytes())
            .map(|&(_, channel)| channel)
    }

    pub(super) fn end(&mut self, channel: Channel) -> Option<Report> {
        self.uploads.get_mut(&channel)?.is_whole = true;
        self.arrival(channel)
    }

    pub(super) fn awaits_verdict(&self, channel: Channel) -> bool {
        self.uploads.get(&channel).is_some_and(|upload| upload.awaits_verdict)
    }

    pub(super) fn allow(&mut self, channel: Channel, principal: Principal) -> Option<Report> {
        let upload = self.uploads.get_mut(&channel)?;
        (upload.head.principal, upload.awaits_verdict) = (Some(principal), false);
        self.arrival(channel)
    }

    pub(super) fn remove(&mut self, channel: Channel) {
        self.take(channel);
    }

    fn arrival(&mut self, channel: Channel) -> Option<Report> {
        self.uploads.get(&channel).filter(|upload| upload.is_whole && !upload.awaits_verdict)?;
        let Upload { head: RequestHead { verb, headers, principal, .. }, mut body, .. } =
            self.take(channel)?;
        let Frame::Whole(body) = body.finish() else { return None };
        Some(Report::Arrived(channel, verb, Sender { headers, principal }, body))
    }

    fn take(&mut self, channel: Channel) -> Option<Upload> {
        let upload = self.uploads.remove(&channel)?;
        self.by_size.remove(&(upload.size, channel));
        self.bytes -= upload.size;
        Some(upload)
    }
}
