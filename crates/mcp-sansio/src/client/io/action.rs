//! What the core asks its embedder to do.

use bytes::Bytes;

use crate::io::Channel;
use crate::wire::HttpRequest;

/// I/O to perform. Report what comes of it with [`Input`](crate::Input)s.
///
/// A channel begins with `Open` or `Http` and ends with exactly one `Release`. Never retry, follow
/// a redirect or time out: the core does all three. An action added later is only ever emitted
/// after an opt-in in the [`Config`](crate::Config), so a `_ => {}` arm is safe.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Launch the server, or open the byte streams. Answer with `opened` or `not_sent`. Then report
    /// stdout as `data` and `ended`, and for a process also `stderr`, `stderr_ended` and `exited`.
    Open(Channel),
    /// Write all the bytes to the server's input. Answer with `written`, `not_sent` if none of them
    /// went, or `failed`. No other write comes until then. Keep reading meanwhile.
    Write(Channel, Bytes),
    /// Send the request once. Answer with `opened` on having a connection, then `head`, any `data`,
    /// and `ended`. Or stop at `not_sent` if no byte of the request went, or else at `failed`.
    Http(Channel, HttpRequest),
    /// Close the server's input, dropping any write that is under way. Keep reading.
    CloseInput(Channel),
    /// Ask the server's whole process group to exit (`SIGTERM`). Keep reading.
    Terminate(Channel),
    /// Forget the channel now: kill the process group, or abort the exchange unless it has ended.
    /// Later input for it is ignored.
    Release(Channel),
}
