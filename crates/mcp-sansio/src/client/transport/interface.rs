//! What the session asks of a transport.

use alloc::string::String;
use core::panic::{RefUnwindSafe, UnwindSafe};

use crate::base::{Error, Instant};
use crate::client::context::Context;
use crate::client::io::{Action, Credential};
use crate::client::outgoing::{Leave, LinkId, MessageId, Outgoing};
use crate::client::report::{Listening, Properties, Report};
use crate::io::{Channel, Input};
use crate::protocol::Version;
use crate::secrets::Secrets;

/// Carries messages over one link at a time, and answers with [`Report`](crate::client::report::Report)s.
///
/// A message stays in the transport until `poll_action` hands its bytes out. So one that is withdrawn
/// before then is provably unsent. The provided methods are right for a pipe.
pub(crate) trait Transport: Send + Sync + UnwindSafe + RefUnwindSafe {
    fn properties(&self) -> Properties;

    /// Begins a new link, the last one having been left. `Opened` or `Lost` follows.
    fn open(&mut self, cx: &mut Context, link: LinkId, over_sse: bool);

    /// Leaves the current link. If each request has its own exchange, those under way run on.
    fn leave(&mut self, cx: &mut Context, leave: Leave);

    /// The embedder has dropped every channel, for this reason.
    fn abort(&mut self, cx: &mut Context, cause: &Error);

    fn send(&mut self, cx: &mut Context, message: Outgoing);

    /// Stops work on a message. Says whether it is certain not to have run.
    fn withdraw(&mut self, cx: &mut Context, message: MessageId) -> bool;

    fn handle_input(&mut self, cx: &mut Context, input: Input);

    /// Acts on deadlines that have come. No other method does.
    fn handle_timeout(&mut self, cx: &mut Context);

    /// Goes on shutting down the links that have been left, as far as nothing uses them any more.
    fn tidy(&mut self, cx: &mut Context);

    fn poll_timeout(&self) -> Option<Instant>;

    /// The next action that carries a message. All others are queued in the context, and go first.
    fn poll_action(&mut self, cx: &mut Context) -> Option<Action>;

    fn has_action(&self) -> bool;

    /// The next action, if it is the write of the only message that waits.
    fn peek_write(&self) -> Option<(Channel, &[u8])>;

    /// Whether every channel has been released.
    fn is_quiet(&self) -> bool;

    /// What is known of why this message has had no response, or without one, why the link is not open.
    fn clue(&self, cx: &Context, message: Option<MessageId>) -> Option<String>;

    /// Whether the server has shown that it is at work on a request.
    fn is_taken_up(&self, _: MessageId) -> bool {
        false
    }

    /// Whether one more message that takes room may be sent.
    fn has_room(&self) -> bool {
        true
    }

    /// Forgets a request that has its response.
    fn finish(&mut self, cx: &mut Context, message: MessageId) {
        self.withdraw(cx, message);
    }

    /// Like [`withdraw`](Self::withdraw), but a response that comes after all is still reported.
    fn abandon(&mut self, cx: &mut Context, message: MessageId) -> bool {
        self.withdraw(cx, message)
    }

    /// Something has come that the request's call can use, so its stream is worth resuming.
    fn note_use(&mut self, _: &mut Context, _: MessageId) {}

    /// Starts listening for messages outside any request, and reports how that goes.
    fn listen(&mut self, cx: &mut Context) {
        cx.report(Report::Listening(Listening::Up));
    }

    fn stop_listening(&mut self, _: &mut Context) {}

    /// Gives whatever is still under way on any link no more than the shutdown grace.
    fn hurry(&mut self, _: &mut Context) {}

    /// Notes the revision that `initialize` has settled on.
    fn agree(&mut self, _: LinkId, _: Version) {}

    /// Ends the wait that `AuthNeeded` began.
    fn authorize(&mut self, _: &mut Context, _: Result<Credential, Error>) {}

    /// Stops sending the credential, and asks for one before the next request.
    fn forget_credential(&mut self, _: &mut Context) {}

    /// Whether all of a link's responses come on one stream, where only their ids tell them apart.
    fn is_one_stream(&self, _: LinkId) -> bool {
        true
    }

    /// Whether the server can be keeping state for a link.
    fn is_stateful(&self, _: LinkId) -> bool {
        true
    }

    /// Adds the credentials, cookies and session ids that a server may echo.
    fn add_secrets(&self, secrets: Secrets) -> Secrets {
        secrets
    }
}
