//! The machine's surface. Each input is matched with the step that waits for it; `steps` decides.

use alloc::boxed::Box;
use alloc::string::String;
use core::time::Duration;
use core::{fmt, mem};

use mcp_sansio::{Challenge, Channel, Error, Input, Instant, Url};

use crate::challenge::BearerChallenge;
use crate::net::Recorder;
use crate::record::Account;
use crate::steps::{self, Answer, Context, Next, Step};
use crate::{OAuthAction, OAuthConfig, OAuthEvent, Record};

/// Gets credentials for one MCP server.
///
/// Call [`request`](Self::request) for each [`AuthNeeded`](mcp_sansio::Event::AuthNeeded) of the
/// session and [`cancel`](Self::cancel) when it is withdrawn, and let the machine
/// [`observe`](Self::observe) the session's inputs. After feeding anything in, drain
/// [`poll_action`](Self::poll_action) and [`poll_event`](Self::poll_event).
///
/// Any order of calls is legal: an answer that nothing waits for is ignored.
pub struct Authorizer {
    /// `None` when idle.
    step: Option<Box<dyn Step>>,
    caller: Caller,
    context: Context,
    recorder: Option<Recorder>,
}

/// Who waits for an outcome.
enum Caller {
    Nobody,
    Waiting,
    /// Its attempt begins once a cancelled one has brought its tokens to safety.
    Queued(Wish),
}

enum Wish {
    Credential(Option<BearerChallenge>),
    Revocation(Box<Account>),
}

impl Authorizer {
    /// A machine for the server at this URL. `seed` must be secret, unguessable, and used once.
    pub fn new(server: Url, config: OAuthConfig, seed: [u8; 32]) -> Self {
        let context = Context::new(server, config, seed);
        Self { step: None, caller: Caller::Nobody, context, recorder: None }
    }

    /// Adds one of the user's headers for the server, since a gateway in front of it may want them
    /// on OAuth's paths too. They go to the server's origin and no other.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.context.gateway.add_header(name, value);
        self
    }

    /// From now on, writes each HTTP exchange down for [`poll_record`](Self::poll_record).
    pub fn start_recording(&mut self) {
        self.recorder.get_or_insert_with(|| Recorder::new(&self.context.server));
    }

    /// The next line to add to the session's [recording](mcp_sansio::Session), without its newline.
    /// Polling an action can add one, so drain this last.
    ///
    /// Only the fields that are known to be harmless are left readable, so no line has a code, a
    /// verifier, a token or a client's secret.
    pub fn poll_record(&mut self) -> Option<String> {
        self.recorder.as_mut()?.pop()
    }

    /// Asks for a credential, in place of any earlier request. Unless it is cancelled, it gets
    /// exactly one [`OAuthEvent::Completed`]. `unix_time` is what the wall clock shows at `now`.
    pub fn request(&mut self, now: Instant, unix_time: Duration, challenge: Option<&Challenge>) {
        self.queue(now, unix_time, Wish::Credential(challenge.map(BearerChallenge::read)));
    }

    /// Has the provider revoke the tokens of a record that was [logged out](Record::logged_out), if
    /// it offers that (RFC 7009). It is a [`request`](Self::request) that needs only
    /// [`OAuthAction::Http`], waits 5 s at most for each reply, and brings an empty credential.
    pub fn revoke(&mut self, now: Instant, unix_time: Duration, record: Record) {
        self.queue(now, unix_time, Wish::Revocation(record.0));
    }

    /// Gives up the request, and any login with it.
    ///
    /// A refresh, the trade of a code, or a save that is under way runs on until
    /// [idle](Self::is_idle): the provider may already have replaced the stored refresh token, and
    /// to lose the new one is to be logged out.
    pub fn cancel(&mut self) {
        self.caller = Caller::Nobody;
        self.context.events.retain(|event| !matches!(event, OAuthEvent::Completed(_)));
        if self.step.take_if(|step| !step.must_finish()).is_some() {
            self.context.abandon();
        }
    }

    /// Says that the store's record has been logged out, so that tokens which the store never took are
    /// dropped too. Tell [the session](mcp_sansio::Session::forget_credential) as well.
    pub fn handle_log_out(&mut self) {
        if self.context.config.logs_in() {
            self.context.memory.log_out();
        }
    }

    /// Whether the [`OAuthAction::Http`] on this channel goes to a provider that the user configured,
    /// which may be at any address.
    pub fn is_trusted(&self, channel: Channel) -> bool {
        let exchange = self.step.as_ref().and_then(|step| step.exchange());
        self.context.outbox.awaits(channel) && exchange.is_some_and(|it| it.is_trusted())
    }

    /// Takes note of an input of the session's. That is how the machine tells a token that has
    /// expired from one that never worked, and learns of cookies and DPoP nonces.
    pub fn observe(&mut self, input: &Input) {
        self.context.observe(input);
    }

    /// Adds a DPoP proof to a request of the session's, if it bears a token that needs one.
    ///
    /// # Errors
    /// Those of the [`Signer`](crate::Signer).
    #[cfg(feature = "dpop")]
    pub fn prove(
        &mut self,
        unix_time: Duration,
        request: &mut mcp_sansio::HttpRequest,
    ) -> Result<(), Error> {
        let header = request.headers().find(|(name, _)| name.eq_ignore_ascii_case("Authorization"));
        let token =
            header.and_then(|(_, value)| value.strip_prefix("DPoP ")).map(crate::text::Secret::new);
        match (&self.context.prover, token) {
            (Some(prover), Some(token)) => {
                prover.prove(request, Some(&token), self.context.entropy.draw(), unix_time)
            }
            _ => Ok(()),
        }
    }

    /// Feeds in what came of an [`OAuthAction::Http`].
    pub fn handle_input(&mut self, now: Instant, input: Input) {
        self.recorder.iter_mut().for_each(|recorder| recorder.input(now, &input));
        self.answer(now, input.channel(), Answer::Http(&input));
    }

    /// Feeds in what the store holds, for an [`OAuthAction::Load`] or an [`OAuthAction::Lock`].
    pub fn handle_loaded(&mut self, now: Instant, channel: Channel, record: Option<Record>) {
        self.answer(now, channel, Answer::Loaded(record));
    }

    /// Says that an [`OAuthAction::Save`] is done.
    pub fn handle_saved(&mut self, now: Instant, channel: Channel) {
        self.answer(now, channel, Answer::Saved);
    }

    /// Says at which URI an [`OAuthAction::Listen`] will receive the redirect.
    pub fn handle_listening(&mut self, now: Instant, channel: Channel, redirect_uri: &str) {
        self.answer(now, channel, Answer::Listening(redirect_uri));
    }

    /// Feeds in the address that an [`OAuthAction::Login`] led to: whole, or from its path or its query
    /// on. A [stray](crate::Verdict::Stray) one changes nothing.
    pub fn handle_redirect(&mut self, now: Instant, channel: Channel, redirect: &str) {
        self.answer(now, channel, Answer::Redirect(redirect));
    }

    /// Feeds in the token that an [`OAuthAction::Assertion`] asked for.
    pub fn handle_assertion(&mut self, now: Instant, channel: Channel, assertion: &str) {
        self.answer(now, channel, Answer::Assertion(assertion));
    }

    /// Says that an action can't be done, or that its lock or listener is lost.
    pub fn handle_failure(&mut self, now: Instant, channel: Channel, error: Error) {
        if self.context.outbox.awaits(channel) || self.context.outbox.holds(channel) {
            self.advance(now, |step, context| step.failed(context, error));
        }
    }

    /// Feeds in the time.
    pub fn handle_timeout(&mut self, now: Instant) {
        if self.poll_timeout().is_some_and(|deadline| deadline <= now) {
            self.advance(now, |step, context| {
                let error = step.timeout_error(context);
                step.failed(context, error)
            });
        }
    }

    /// The next work to do.
    pub fn poll_action(&mut self) -> Option<OAuthAction> {
        let (action, now) = (self.context.outbox.poll()?, self.context.clock.now());
        match (&mut self.recorder, &action) {
            (Some(it), OAuthAction::Http(channel, request)) => it.request(now, *channel, request),
            (Some(it), OAuthAction::Release(channel)) => it.end(now, *channel, None),
            _ => {}
        }
        Some(action)
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<OAuthEvent> {
        let event = self.context.events.pop_front()?;
        if matches!(event, OAuthEvent::Completed(Ok(_))) {
            self.context.memory.hand_over();
        }
        Some(event)
    }

    /// When to call [`handle_timeout`](Self::handle_timeout). `None` when idle, and while a person
    /// logs in, which the session limits.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.context.outbox.deadline()
    }

    /// Whether nothing is under way, so that the machine can be dropped with no loss.
    pub fn is_idle(&self) -> bool {
        self.step.is_none()
    }

    fn queue(&mut self, now: Instant, unix_time: Duration, wish: Wish) {
        self.cancel();
        self.context.clock.set(now, unix_time);
        self.caller = Caller::Queued(wish);
        self.begin_if_idle();
    }

    fn answer(&mut self, now: Instant, channel: Channel, answer: Answer<'_>) {
        if self.context.outbox.awaits(channel) {
            self.advance(now, |step, context| step.answered(context, answer));
        }
    }

    fn advance(
        &mut self,
        now: Instant,
        take: impl FnOnce(Box<dyn Step>, &mut Context) -> Result<Next, Error>,
    ) {
        let Some(step) = self.step.take() else { return };
        self.context.clock.advance(now);
        let next = take(step, &mut self.context);
        self.follow(next);
        self.begin_if_idle();
    }

    fn begin_if_idle(&mut self) {
        if self.step.is_some() || !matches!(self.caller, Caller::Queued(_)) {
            return;
        }
        let Caller::Queued(wish) = mem::replace(&mut self.caller, Caller::Waiting) else { return };
        let next = match wish {
            Wish::Credential(challenge) => steps::begin(&mut self.context, challenge),
            Wish::Revocation(account) => steps::revoke(&mut self.context, *account),
        };
        self.follow(next);
    }

    fn follow(&mut self, next: Result<Next, Error>) {
        let wanted = matches!(self.caller, Caller::Waiting);
        let outcome = match next {
            Ok(Next::Wait(step)) if wanted || step.must_finish() => return self.step = Some(step),
            Ok(Next::Wait(_)) => return self.context.abandon(),
            Ok(Next::Done(credential)) => Ok(credential),
            Err(error) => Err(error),
        };
        match &outcome {
            Ok(_) => self.context.outbox.release_all(),
            Err(_) => self.context.abandon(),
        }
        if wanted {
            self.caller = Caller::Nobody;
            self.context.events.push_back(OAuthEvent::Completed(outcome));
        } else if let Err(error) = outcome {
            self.context.report(&error);
        }
    }
}

impl fmt::Debug for Authorizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authorizer")
            .field("server", &self.context.server)
            .field("waits_for", &self.step.as_ref().map_or("nothing", |step| step.waits_for()))
            .finish_non_exhaustive()
    }
}
