use mcp_sansio::{Action, Event, Input, Instant, Session};

trait Host {
    fn now(&self) -> Instant;
    fn perform(&mut self, action: Action);
    /// May use the session, to answer a question or to make a call.
    fn take(&mut self, event: Event, session: &mut Session);
    /// Blocks until there is input, or until the deadline. Returns all that has arrived.
    fn wait(&mut self, deadline: Option<Instant>) -> Vec<Input>;
}

fn turn(session: &mut Session, host: &mut impl Host) {
    // Taking an event can lead to an action, so wait only when there is neither.
    loop {
        let now = host.now();
        if session.poll_timeout().is_some_and(|deadline| deadline <= now) {
            // An answer may have come in time, while this loop was kept from running.
            host.wait(Some(now)).into_iter().for_each(|input| session.handle_input(now, input));
        }
        session.handle_timeout(now);
        if let Some(action) = session.poll_action() {
            host.perform(action);
        } else if let Some(event) = session.poll_event() {
            host.take(event, session);
        } else {
            break;
        }
    }
    for input in host.wait(session.poll_timeout()) {
        session.handle_input(host.now(), input);
    }
}
