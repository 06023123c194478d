//! The protocol's messages as Rust types, the same for every revision.
//!
//! A constructor such as [`Request::call_tool`](crate::Request::call_tool) fixes the type of the
//! result, and [`FromResult`] decodes it. Questions and notifications decode in the same way.
//!
//! ```
//! use mcp_sansio::Json;
//! use mcp_sansio::model::{CallToolResult, FromResult};
//!
//! let json: Json = serde_json::from_str(r#"{"content": "No such city", "isError": "true"}"#)?;
//! let mut repairs = Vec::new();
//! let result = CallToolResult::from_result(&json, &mut |repair| repairs.push(repair))?;
//!
//! assert_eq!(result.text(), "No such city");
//! assert!(result.is_error);
//! assert_eq!(repairs.len(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What is kept
//!
//! Unknown members are kept in each type's `extra`, and unknown kinds and enum values in an `Other`
//! variant, so a message that is decoded and serialized again says what it said. Schemas and
//! structured content stay raw, as slices of the message.
//!
//! # What is repaired
//!
//! `null` means absent, but for the `structuredContent` of a result that has a `resultType`, as those of
//! 2026-07-28 do. Each of these is reported as a [`Diagnostic`](crate::Diagnostic):
//!
//! | The server wrote | It is read as |
//! |---|---|
//! | `[]` for an object, `{}`, `""` or `false` for a list | the empty one |
//! | one item, or an object with the keys `"0"`, `"1"`…, for a list | a list |
//! | `"7"`, `"true"` or `1` for a number or a boolean; a number for a string | that value |
//! | a key, an enum value or a kind in another case or style, such as `is_error` | that name |
//! | a list of one item, for a value that is no list | the item |
//! | a string of JSON, for an object or a list other than content | that JSON |
//! | any other value for the `text` of a block or a resource | its JSON, as text |
//! | `true` for a server's capability | `{}` |
//! | half of a surrogate pair | U+FFFD |
//! | a bare string for a content block, or a block with `text` and no `type` | a text block |
//! | nothing for a member with an obvious default | the default |
//! | an optional member that makes no sense | absent, and kept in `extra` |
//! | a content block that makes no sense | [`Content::Other`] |
//! | a part of a resource that makes no sense | a blank part, whose [`bytes`](ResourceContents::bytes) fail |
//! | any other item of a list that makes no sense | left out |
//!
//! Base64 may have line breaks, no padding or the URL-safe alphabet, and may be a `data:` URL.
//!
//! # What is refused
//!
//! A reply that would only look whole is [`InvalidReply`](crate::ErrorKind::InvalidReply):
//!
//! - a tool's result with no `content`, `structuredContent` or `isError`, or whose `isError` makes no sense
//! - one that has only a false `isError` or a `null` `structuredContent`, and unknown members
//! - a prompt with no `messages`, or with one that makes no sense
//! - a resource with no `contents`
//! - a listing with unknown members in place of its items
//!
//! # Serde
//!
//! Every type can be saved with `serde_json` and loaded again, alone or inside a type of your own, and
//! then equals what it was. `Deserialize` makes the same repairs and reports none.
//!
//! Under `tag`, `untagged` and `flatten` nothing is repaired, since that would let nearly any value
//! match any variant. There a value that would need a repair is refused, and an enum's value is taken
//! as it is spelled. A [`Content::Other`] that has no `type` gets one when it is saved outside its
//! message: `{"type": "mcp-sansio/untyped", "block": …}`.

mod binary;
mod codec;
mod common;
mod completion;
mod content;
mod elicitation;
mod listing;
mod notifications;
mod prompts;
mod resources;
mod roots;
mod sampling;
mod server;
mod tasks;
mod tools;

pub use codec::{FromResult, Members};
pub use common::{Annotations, CacheScope, Icon, IconTheme, ResultType, Role};
pub use completion::{
    CompleteArgument, CompleteContext, CompleteRequest, CompleteResult, Completion, Reference,
    ReferenceKind,
};
pub use content::{
    Content, EmbeddedResource, MediaContent, TextContent, ToolResultContent, ToolUseContent,
};
pub use elicitation::{
    ElicitAction, ElicitMode, ElicitRequest, ElicitResult, ElicitationComplete, ElicitationRequired,
};
pub use listing::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListTasksResult,
    ListToolsResult,
};
pub use notifications::{LogLevel, LogMessage, Progress};
pub use prompts::{GetPromptResult, Prompt, PromptArgument, PromptMessage};
pub use resources::{ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
pub use roots::{ListRootsResult, Root};
pub use sampling::{
    CreateMessageRequest, CreateMessageResult, IncludeContext, MessageContent, ModelHint,
    ModelPreferences, SamplingMessage, StopReason, ToolChoice, ToolChoiceMode,
};
pub use server::{
    ClientCapabilities, Implementation, ListCapability, ResourcesCapability, ServerCapabilities,
    ServerInfo,
};
pub use tasks::{Task, TaskOutcome, TaskStatus};
pub use tools::{CallToolResult, TaskSupport, Tool, ToolAnnotations, ToolExecution};
