//! Runs the machine with no session, on the caller's thread, for work that involves no person.

use std::task::Poll;
use std::time::{Duration, SystemTime};

use mcp_sansio::{Error, ErrorKind, Instant};
use mcp_sansio_oauth::{Authorizer, OAuthAction, OAuthEvent, Record, check_address};

use super::key;
use super::settings::{OnErrand, url_of};
use crate::Server;
use crate::auth::OAuthConfig;
use crate::channels::Channels;
use crate::http::{AddressRule, Purpose};
use crate::reactor::{Lent, block_for, may_block};

/// A machine for `server`, which has the user's headers.
pub(super) fn machine(server: &Server, config: OAuthConfig) -> Result<Authorizer, Error> {
    let machine = Authorizer::new(url_of(server)?.clone(), config, key::random_seed()?);
    Ok(server.headers().fold(machine, |machine, (name, value)| machine.with_header(name, value)))
}

pub(super) fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Blocks until the request that `machine` was given at [`Instant::ZERO`] has ended. It may read
/// `record`, but not change the store.
pub(super) fn run(
    mut machine: Authorizer,
    server: &Server,
    record: Option<&Record>,
    on_errand: Option<&OnErrand>,
) -> Result<(), Error> {
    if !may_block() {
        let message = "this would block the thread that does the client's I/O";
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    let (began, mut http) = (std::time::Instant::now(), Channels::new(server.clone()));
    on_errand.inspect(|_| machine.start_recording());
    loop {
        let now = Instant::ZERO + began.elapsed();
        machine.handle_timeout(now);
        while let Some(action) = machine.poll_action() {
            match action {
                OAuthAction::Http(channel, request) => {
                    let rule =
                        (!machine.is_trusted(channel)).then_some(check_address as AddressRule);
                    http.send(channel, request, Purpose::Login(rule), None);
                }
                OAuthAction::Load(channel) => machine.handle_loaded(now, channel, record.cloned()),
                OAuthAction::Release(channel) => http.perform(mcp_sansio::Action::Release(channel)),
                _ => {}
            }
        }
        while let Some((line, hook)) = machine.poll_record().zip(on_errand) {
            hook(&line);
        }
        while let Some(event) = machine.poll_event() {
            if let OAuthEvent::Completed(outcome) = event {
                return outcome.map(drop);
            }
        }
        let mut inputs = Vec::new();
        block_for(machine.poll_timeout().map_or(Duration::ZERO, |due| due - now), |cx| {
            Lent::default().during(|| http.poll(cx, Instant::ZERO + began.elapsed(), &mut inputs));
            if inputs.is_empty() { Poll::Pending } else { Poll::Ready(()) }
        });
        let now = Instant::ZERO + began.elapsed();
        inputs.into_iter().for_each(|input| machine.handle_input(now, input));
    }
}
