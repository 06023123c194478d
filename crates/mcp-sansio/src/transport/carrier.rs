//! The verbs that pipes and HTTP have in common.

use alloc::boxed::Box;
use alloc::string::String;
use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};

use super::context::Context;
use super::http::Http;
use super::pipe::Pipe;
use super::{Link, Listening, Outgoing, Parting, Report, Ticket};
use crate::config::Target;
use crate::{Action, Channel, Config, Credential, Error, Input, Instant, Secrets, Url, Version};

/// What [`Transport`](super::Transport) asks of a pipe or of HTTP. Its methods of the same names say
/// what each means. The defaults are right for a pipe.
pub(super) trait Carrier: fmt::Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    fn open(&mut self, cx: &mut Context, over_sse: bool);

    fn leave(&mut self, cx: &mut Context, parting: Parting);

    fn send(&mut self, cx: &mut Context, message: Outgoing);

    fn withdraw(&mut self, cx: &mut Context, ticket: Ticket) -> bool;

    fn handle_input(&mut self, cx: &mut Context, input: Input);

    fn handle_timeout(&mut self, cx: &mut Context);

    fn poll_timeout(&self) -> Option<Instant>;

    fn poll_action(&mut self, cx: &mut Context) -> Option<Action>;

    fn has_action(&self) -> bool;

    fn peek_write(&self) -> Option<(Channel, &[u8])>;

    fn is_quiet(&self) -> bool;

    fn stderr(&self) -> Option<String>;

    fn finish(&mut self, cx: &mut Context, ticket: Ticket) {
        self.withdraw(cx, ticket);
    }

    fn listen(&mut self, cx: &mut Context) {
        cx.report(Report::Listening(Listening::Up));
    }

    fn hurry(&mut self, _: &mut Context) {}

    fn agree(&mut self, _: Link, _: Version) {}

    fn authorize(&mut self, _: &mut Context, _: Result<Credential, Error>) {}

    fn forget_credential(&mut self, _: &mut Context) {}

    fn is_one_stream(&self, _: Link) -> bool {
        true
    }

    fn is_stateful(&self, _: Link) -> bool {
        true
    }

    fn add_secrets(&self, secrets: Secrets) -> Secrets {
        secrets
    }
}

/// The only way to the HTTP transport's code. A program that never makes one links none of it.
#[derive(Clone, Copy)]
pub(crate) struct MakeHttp(fn(&Url, &Config) -> Box<dyn Carrier>);

impl MakeHttp {
    pub(crate) const NEW: Self = Self(|url, config| Box::new(Http::new(url.clone(), config)));
}

/// Leaves out the function's address, which differs from run to run.
impl fmt::Debug for MakeHttp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

pub(super) fn new(config: &Config) -> Box<dyn Carrier> {
    match &config.target {
        Target::Process => Box::new(Pipe::new(true)),
        Target::Streams => Box::new(Pipe::new(false)),
        Target::Http(url, _, MakeHttp(make)) => make(url, config),
    }
}
