//! JSON-RPC messages, and their framing as lines or server-sent events, for either role.
//!
//! This is the code with which a [`Session`](crate::Session) reads and writes, but it needs none. A
//! [`LineDecoder`] or an [`SseDecoder`] cuts a stream into frames, [`Message::decode`] reads a frame,
//! and [`Message::encode`] and [`SseEncoder`] write one. Here a server answers two lines:
//!
//! ```
//! use mcp_sansio::codec::{LineDecoder, Message};
//! use mcp_sansio::Json;
//!
//! let mut input = bytes::Bytes::from(concat!(
//!     r#"{"jsonrpc":"2.0","id":"7","method":"ping"}"#, "\n",
//!     r#"{"jsonrpc":"2.0","id":8,"method":5}"#, "\n",
//! ));
//! let (mut lines, mut output) = (LineDecoder::new(1 << 20), Vec::new());
//! while let Some(line) = lines.decode(&mut input) {
//!     for message in Message::decode(line?) {
//!         let reply = match message {
//!             Ok(Message::Request { id, .. }) => Some(Message::response(id, Ok(Json::default()))),
//!             Ok(_) => None,
//!             Err(error) => error.reply(),
//!         };
//!         output.extend(reply.iter().flat_map(Message::encode_line));
//!     }
//! }
//! assert_eq!(str::from_utf8(&output)?, concat!(
//!     r#"{"jsonrpc":"2.0","id":"7","result":{}}"#, "\n",
//!     r#"{"jsonrpc":"2.0","id":8,"error":{"code":-32600,"message":"the message names no method"}}"#, "\n",
//! ));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod error;
mod id;
mod lines;
mod message;
mod sse;

pub use decode::Messages;
pub use error::DecodeError;
pub use id::Id;
pub use lines::LineDecoder;
pub use message::Message;
pub use sse::{SseDecoder, SseEncoder, SseEvent};
