//! What the server says, which is its owner's choice.

use mcp_sansio::Instant;
use serde_json::Value;

use super::faults::Status;
use super::message::Message;
use super::visit::Visit;
use super::work::{Tag, Work};

/// The content of a server. JSON passes as text, so that a script decides every byte.
///
/// Questions are counted by how many are `left`, the present one included.
pub trait Script {
    /// What the owner puts on the agenda for itself.
    type Alarm;

    /// The call that a message belongs to, as the client hands it out.
    fn recognize(&mut self, message: &Message) -> Option<Tag>;

    /// A message has reached the server.
    fn receive(&mut self, _: &Message) {}

    fn wants_credentials(&self) -> bool {
        false
    }

    fn admit(&self, _now: Instant, _: &Visit) -> Result<(), Status> {
        Ok(())
    }

    /// The members of the capabilities, and the handshake's further members, each after a comma.
    fn greeting(&self, is_modern: bool) -> (&str, &str);

    /// The items of the listing of tools.
    fn tools(&self) -> String;

    /// What the server will report, of that which a `subscriptions/listen` wants.
    fn acknowledge(&self, wanted: &Value) -> String;

    fn work(&self, tag: Tag) -> Work;

    /// The members of a progress notification, but for the token.
    fn progress(&self, tag: Tag, beats_left: u32) -> String;

    /// The `method` and `params` members of a request to the client, or of a task's question.
    fn question(&self, tag: Option<Tag>, left: u8, is_polled: bool) -> String;

    /// The members of `inputRequests` in an input round, counted from zero.
    fn round(&self, tag: Option<Tag>, round: u8) -> String;

    /// The client has replied to a [`question`](Self::question), with a `result` or an `error`.
    fn take_answer(&mut self, _: Option<Tag>, _left: u8, _reply: &Value) {}

    /// The call's `result`, or its `error`. A task's may be asked for again.
    fn outcome(&mut self, tag: Option<Tag>) -> Result<String, String>;
}
